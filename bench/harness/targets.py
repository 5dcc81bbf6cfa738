"""The figures that Trunkline is meant to reach."""

import operator
from dataclasses import dataclass
from typing import Literal

from harness.promises import DISK_MB_MAX, PROMISES

_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Target:
    scenario: str
    figure: str
    relation: Literal["<", "<=", ">", ">="]
    bound: float
    # With a rival product, the bound is on the ratio of Trunkline's figure to the rival's.
    rival: str | None = None
    # Given where the rival speaks another protocol.
    rival_scenario: str | None = None
    # The peer that is ours.
    subject: str = "trunkline"

    @property
    def more_is_better(self) -> bool:
        return self.relation.startswith(">")

    def is_met_by(self, value: float) -> bool:
        return bool(_RELATIONS[self.relation](value, self.bound))


def _promises(family: str) -> list[str]:
    return [promise.name for promise in PROMISES if promise.name.startswith(f"{family}:")]


# The rows of the first table in docs/performance.md.
HEADLINE = [
    Target("stomp:stream", "per_s", ">=", 1.5, "nats", "nats:stream"),
    Target("stomp:stream", "per_s", ">=", 10, "activemq"),
    Target("stomp:fanout", "per_s", ">=", 1, "nats", "nats:fanout"),
    Target("stomp:fanout", "per_s", ">=", 10, "activemq"),
    Target("mqtt:stream", "per_s", ">=", 1.5, "nats", "nats:stream"),
    Target("mqtt:stream", "per_s", ">=", 6, "mosquitto"),
    Target("mqtt:fanout", "per_s", ">=", 1.5, "nats", "nats:fanout"),
    Target("mqtt:fanout", "per_s", ">=", 6, "mosquitto"),
    Target("stomp:durable16", "per_s", ">=", 8, "activemq"),
    Target("stomp:durable16", "per_s", ">=", 4, "rabbitmq-quorum"),
    Target("stomp:durable16", "per_s", ">=", 4, "rabbitmq-classic"),
    Target("stomp:durable1", "per_s", ">=", 1.5, "activemq"),
    Target("stomp:durable1", "each_us", "<=", 1.3, "trunkline", "floor"),
    Target("stomp:pipelined", "per_s", ">=", 2, "jetstream", "jetstream:pipelined"),
    Target("core:pipelined", "per_s", ">", 1, "artemis"),
    Target("stomp:rtt", "p50_us", "<=", 0.9, "nats", "nats:rtt"),
    Target("stomp:rtt", "p50_us", "<=", 0.6, "activemq"),
    Target("stomp:rtt", "p99_us", "<=", 1, "nats", "nats:rtt"),
    Target("stomp:rtt", "p99_us", "<=", 0.8, "activemq"),
    Target("mqtt:rtt", "p50_us", "<=", 1.15, "mosquitto"),
    Target("compaction", "p999_us", "<=", 0.2, "activemq"),
    Target("jms:stream", "per_s", ">", 1, "activemq"),
    Target("jms:stream", "cpu_us", "<=", 0.2, "activemq"),
    Target("jms:durable16", "per_s", ">=", 3, "activemq"),
    Target("idle", "rss_mb", "<", 15),
    Target("idle", "start_ms", "<=", 50),
]

TARGETS = [
    *HEADLINE,
    Target("postgresql", "per_s", ">=", 3, "activemq"),
    Target("replicated", "per_s", ">", 1, "activemq"),
    Target("amqp:stream", "cpu_us", "<=", 1 / 3, "artemis"),
    Target("amqp:durable16", "cpu_us", "<=", 1 / 3, "artemis"),
    Target("core:durable16", "per_s", ">=", 2, "artemis"),
    Target("core:durable16", "cpu_us", "<=", 1 / 3, "artemis"),
    Target("core:durable16", "rss_mb", "<=", 0.1, "artemis"),
    *(
        Target(name, "per_s", ">=", 0.95, "trunkline", subject="trunkline-secured")
        for name in ("stomp:stream", "stomp:fanout", "stomp:durable16", "jms:durable16", "mqtt:stream")
    ),
    Target("stomp:rtt", "p50_us", "<=", 1.05, "trunkline", subject="trunkline-secured"),
    *(Target(f"dds:stream{size}", "per_s", ">=", 1.5, "cyclone", subject="trunkline-dds") for size in ("128", "1m")),
    *(
        Target(f"dds:ping{size}", figure, "<=", 1, "cyclone", subject="trunkline-dds")
        for size in ("128", "1m")
        for figure in ("p50_us", "p99_us")
    ),
    *(
        Target("dds:discovery", figure, "<", 1, "cyclone", subject="trunkline-dds")
        for figure in ("discovery_s", "all_mb")
    ),
    *(Target("shm:ping", "large_p50_ratio", "<=", 2, subject=f"trunkline-{mode}") for mode in ("shm", "polling")),
    *(Target("shm:ping", figure, "<", 5, subject="trunkline-polling") for figure in ("p50_us", "large_p50_us")),
    *(
        Target("shm:ping", figure, "<", 1, rival, subject="trunkline-shm")
        for rival in ("cyclone-shm", "fastdds-shm")
        for figure in ("p50_us", "large_p50_us")
    ),
    Target("dds:instances", "write_ns_ratio", "<=", 2, subject="trunkline-dds"),
    # Where the federates are the limit, the target on CPU time stands in for the one on the rate.
    *(
        target
        for name in ("hla:updates", "hla:advances")
        for target in (
            Target(name, "per_s", ">=", 2, "portico", subject="trunkline-hla"),
            Target(name, "cpu_us", "<=", 1 / 3, "portico", subject="trunkline-hla"),
        )
    ),
    Target("corba:push", "per_s", ">=", 2, "omnievents", subject="trunkline-corba"),
    Target("corba:push", "cpu_us", "<=", 1 / 3, "omnievents", subject="trunkline-corba"),
    Target("client:confirmed", "per_s", ">=", 200_000),
    Target("client:vm", "per_s", ">=", 3_000_000),
    Target("client:peers", "per_s", ">=", 10, "activemq", "jms:stream"),
    Target("client:peers-rtt", "p50_us", "<", 0.5, "activemq", "jms:rtt"),
    Target("bridge", "per_s", ">=", 200_000),
    Target("bridge", "per_s", ">=", 10, "activemq"),
    Target("backlog", "peak_mb", "<", 256),
    Target("backlog", "fill_per_s", ">", 100_000),
    Target("backlog", "drain_per_s", ">", 100_000),
    Target("backlog", "recovery_s", "<=", 10),
    *(Target(name, "peak_mb", "<", 256) for name in _promises("spill")),
    Target("spill:scheduled", "held_percent", ">=", 100),
    Target("disk", "disk_mb", "<", DISK_MB_MAX),
    Target("large", "peak_mb", "<", 128),
    Target("needle", "match_s", "<=", 5),
    *(Target(name, "each_kb", "<", 20) for name in _promises("connections")),
    # These promises ("keeps flowing", "not slowed", "flat") name no figure. The bounds allow for noise and caches.
    Target("needle", "pause_ms", "<=", 100),
    Target("full", "per_s_ratio", ">=", 0.9),
    Target("stalled", "per_s_ratio", ">=", 0.9),
    *(Target(name, "cpu_us_ratio", "<=", 1.5) for name in _promises("flat")),
]
