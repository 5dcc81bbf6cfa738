"""The scenarios behind Trunkline's promises about large backlogs, slow clients and many destinations."""

import functools
import time
from collections.abc import Callable
from pathlib import Path

from harness.broker import Broker
from harness.generators import Figures, Outcome, generate
from harness.large import LARGE
from harness.scenario import Scenario, Settings
from harness.workspace import BenchError

_LITTLE_MEMORY = ("--memory-limit", "128MB")
_FULL_QUEUE = ("--config", str(Path(__file__).with_name("full.toml")))
# Two segments of the journal, and twice the one small message that stays.
DISK_MB_MAX = (2 * (64 << 20) + 2 * 1024) / 1e6
_DISK_SECONDS_MAX = 60


def _load(broker: Broker, *arguments: object) -> Outcome:
    return generate(broker, "stomp", "promise", *arguments)


def _spill(kind: str, broker: Broker, settings: Settings) -> Figures:
    figures = _load(broker, "spill", kind, settings.scaled(settings.backlog_messages)).figures
    del figures["per_s"]
    return figures | {"peak_mb": broker.peak_resident_mb()}


def _disk(broker: Broker, settings: Settings) -> Figures:
    generate(broker, "stomp", "fill", 1)
    _load(broker, "pass", settings.scaled(4000))
    start = time.monotonic()
    while (disk_mb := broker.disk_mb()) >= DISK_MB_MAX and time.monotonic() - start < _DISK_SECONDS_MAX:
        time.sleep(0.25)
    waited_seconds = time.monotonic() - start
    broker.restart()
    generate(broker, "stomp", "drain", 1)
    return {"disk_mb": disk_mb, "shrink_s": waited_seconds}


def _needle(broker: Broker, settings: Settings) -> Figures:
    figures = _load(broker, "needle", settings.scaled(1_000_000) + 1).figures
    return {name: figures[name] for name in ("match_s", "pause_ms", "per_s")}


def _compare(broker: Broker, figure: str, base: Callable[[], Outcome], strained: Callable[[], Outcome]) -> Figures:
    """Each of the two loads gets a new broker."""
    before = base().figures[figure]
    if before == 0:
        raise BenchError("the load is too small to measure; raise --scale")
    broker.restart(keep_data=False)
    after = strained().figures[figure]
    return {f"base_{figure}": before, figure: after, f"{figure}_ratio": after / before}


def _full(broker: Broker, settings: Settings) -> Figures:
    def load(waiting: int) -> Outcome:
        return _load(broker, "blocked", waiting, settings.scaled(100_000))

    return _compare(broker, "per_s", lambda: load(0), lambda: load(settings.scaled(10_000)))


def _stalled(broker: Broker, settings: Settings) -> Figures:
    def load(*flags: str) -> Outcome:
        return generate(broker, "stomp", "flow", settings.warm_up_seconds, settings.seconds, 1, 2, "transient", *flags)

    return _compare(broker, "per_s", load, lambda: load("--stalled")) | {"peak_mb": broker.peak_resident_mb()}


def _flat(kind: str, broker: Broker, settings: Settings) -> Figures:
    def load(count: int) -> Outcome:
        if kind == "scheduled":
            return _load(broker, "spill", kind, settings.scaled(10 * count))
        return _load(broker, "crowd", kind, settings.scaled(count), settings.scaled(1_000_000))

    return _compare(broker, "cpu_us", lambda: load(10_000), lambda: load(100_000))


def _connections(kind: str, broker: Broker, settings: Settings) -> Figures:
    count = settings.scaled(10_000)
    # The first connection pays for code and threads that all of them share.
    before_mb = _load(broker, "idle", kind, 1).resident_mb
    return {"each_kb": (_load(broker, "idle", kind, count).resident_mb - before_mb) * 1000 / count}


def _promise(name: str, description: str, measure: Callable[..., Figures], options: tuple[str, ...] = ()) -> Scenario:
    """The second half of a name is the first argument of `measure`."""
    return Scenario(name, description, "stomp", functools.partial(measure, *name.split(":")[1:]), promise=options)


PROMISES = [
    _promise("spill:transient", "a backlog that is not persistent, in 128 MB", _spill, _LITTLE_MEMORY),
    _promise("spill:scheduled", "the same, of scheduled messages", _spill, _LITTLE_MEMORY),
    _promise("spill:priority", "the same, of ten priorities", _spill, _LITTLE_MEMORY),
    _promise("spill:durable", "the same, for a durable subscriber that is offline", _spill, _LITTLE_MEMORY),
    _promise("disk", "disk in use after 4 GB have passed one old message", _disk),
    _promise("needle", "a selector's only match is behind a million; another consumer flows", _needle, _LITTLE_MEMORY),
    _promise("full", "round trips while 10,000 of the connection's sends wait, against none", _full, _FULL_QUEUE),
    _promise("stalled", "a topic's rate with a subscriber that never reads, against none", _stalled, _LITTLE_MEMORY),
    _promise("flat:queues", "cost per message with 100,000 queues, against a tenth", _flat),
    _promise("flat:groups", "the same, with message groups", _flat),
    _promise("flat:subscriptions", "the same, with selectors on one topic", _flat),
    _promise("flat:consumers", "the same, with selectors on one queue", _flat),
    _promise("flat:scheduled", "the same, with a million scheduled messages", _flat),
    _promise("connections:stomp", "memory for each of 10,000 idle connections", _connections),
    _promise("connections:openwire", "the same, opened as the Java client does", _connections),
    LARGE,
]
