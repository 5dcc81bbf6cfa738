"""What is measured. A body has 128 bytes unless its scenario says otherwise."""

import time
from dataclasses import replace

from harness.bridge import BRIDGE
from harness.broker import Broker
from harness.client import CLIENT_SCENARIOS
from harness.corba import CORBA_SCENARIOS
from harness.dds import DDS_SCENARIOS
from harness.generators import Figures, generate
from harness.hla import HLA_SCENARIOS
from harness.persistence import PERSISTENCE_SCENARIOS
from harness.promises import PROMISES
from harness.scale import SCALE_SCENARIOS
from harness.scenario import Scenario, Settings
from harness.workspace import SCRATCH

# For each timed load: its description, the generator's command, and that command's last arguments.
_LOADS = {
    "stream": ("one producer to one consumer, not persistent", "flow", "1 1 transient"),
    "fanout": ("one producer to ten subscribers; counts deliveries", "flow", "1 10 transient"),
    "durable1": ("one producer that waits for each confirmation", "flow", "1 1 durable"),
    "durable16": ("sixteen producers that wait for each confirmation", "flow", "16 1 durable"),
    "rtt": ("one message at a time, from producer to consumer", "rtt", ""),
}
BODY_SIZES = {"1k": 1 << 10, "64k": 64 << 10, "1m": 1 << 20}


def _timed(protocol: str, load: str) -> Scenario:
    description, command, shape = _LOADS[load]

    def measure(broker: Broker, settings: Settings) -> Figures:
        warm_up_seconds = settings.warm_up_for(broker, protocol)
        figures = generate(broker, protocol, command, warm_up_seconds, settings.seconds, *shape.split()).figures
        if load == "durable1":
            figures["each_us"] = 1e6 / figures["per_s"]
        return figures | {"rss_mb": broker.resident_mb()}

    return Scenario(f"{protocol}:{load}", description, protocol, measure)


def _sized(protocol: str, load: str, size: str) -> Scenario:
    _, command, shape = _LOADS[load]

    def measure(broker: Broker, settings: Settings) -> Figures:
        # A JVM that has served small bodies has little left to compile.
        warm_up_seconds = settings.short_warm_up_seconds * (3 if broker.peer.is_jvm else 1)
        arguments = (warm_up_seconds, settings.seconds, *shape.split(), "--body-bytes", BODY_SIZES[size])
        figures = generate(broker, protocol, command, *arguments).figures
        return figures | {"mb_per_s": figures["per_s"] * BODY_SIZES[size] / 1e6}

    return Scenario(f"{protocol}:{load}-{size}", f"`{load}` with {BODY_SIZES[size]:,}-byte bodies", protocol, measure)


def _floor(broker: Broker, settings: Settings) -> Figures:
    figures = generate(broker, "stomp", "floor", settings.seconds, SCRATCH).figures
    return {name: figures[name] for name in ("round_trip_us", "sync_us", "each_us")}


def _idle(broker: Broker, _: Settings) -> Figures:
    time.sleep(1)  # What a broker allocates just after it listens counts too.
    return {"start_ms": broker.start_seconds * 1000, "rss_mb": broker.resident_mb()}


def _backlog(broker: Broker, settings: Settings) -> Figures:
    fill = generate(broker, "stomp", "fill", settings.scaled(settings.backlog_messages))
    peak_while_filling_mb = broker.peak_resident_mb()
    broker.restart()
    drain = generate(broker, "stomp", "drain", settings.scaled(settings.backlog_messages))
    return {
        "fill_per_s": fill.figures["per_s"],
        "drain_per_s": drain.figures["per_s"],
        "peak_mb": max(peak_while_filling_mb, broker.peak_resident_mb()),
        "recovery_s": drain.began_at - broker.launched_at,
    }


SCENARIOS = [
    Scenario("idle", "time until it listens, and memory a second later", None, _idle),
    *(_timed("stomp", load) for load in ("stream", "fanout", "rtt", "durable16", "durable1")),
    # Straight after what it is compared with, since a disk's speed drifts.
    Scenario("floor", "a bare round trip plus a bare fdatasync", "stomp", _floor, only_on=("trunkline",)),
    *(_timed("jms", load) for load in _LOADS),
    *(_timed(protocol, load) for protocol in ("amqp", "core") for load in ("stream", "durable16")),
    *(_timed(protocol, load) for protocol in ("mqtt", "nats") for load in ("stream", "fanout", "rtt")),
    *(_sized(protocol, "stream", size) for protocol in ("stomp", "nats") for size in BODY_SIZES),
    *(_sized("stomp", "durable16", size) for size in BODY_SIZES),
    *PERSISTENCE_SCENARIOS,
    replace(
        _timed("jms", "durable16"),
        name="replicated",
        description="sixteen JMS producers that wait for each confirmation, on three nodes; ActiveMQ on one",
        is_replicated=True,
    ),
    Scenario("backlog", "fill a queue, SIGKILL, restart, drain in order", "stomp", _backlog, is_backlog=True),
    *CLIENT_SCENARIOS,
    replace(
        _timed("jms", "durable16"),
        name="postgresql",
        description="sixteen JMS producers that wait for each confirmation, stored in PostgreSQL",
        in_database=True,
    ),
    *PROMISES,
    *DDS_SCENARIOS,
    *SCALE_SCENARIOS,
    *HLA_SCENARIOS,
    *CORBA_SCENARIOS,
    BRIDGE,
]
