"""Persistent messages when nobody waits for them one by one: pipelined, and on a timetable during compaction."""

import contextlib
import struct
import threading
import time
from pathlib import Path

from harness.broker import Broker
from harness.generators import Figures, generate, run_generator
from harness.scenario import Scenario, Settings
from harness.workspace import JARS, ROOT, BenchError

# A p99.9 needs more samples than a rate does, and several of the brokers' checkpoints.
_PACED_LENGTHS = 6
_PACED_BODY_BYTES = 1024
_LOOK_SECONDS = 0.25
# A segment's magic, version, generation and checksum, and the word after them (docs/storage.md).
_SEGMENT_START = struct.Struct("<8sIQII")


def _pipelined(protocol: str) -> Scenario:
    def measure(broker: Broker, settings: Settings) -> Figures:
        timing = (str(settings.warm_up_for(broker, protocol)), str(settings.seconds))
        if protocol != "core":
            return generate(broker, protocol, "pipelined", *timing).figures
        program = ("java", "-cp", f"{JARS}/artemis/*", ROOT / "bench/core/PipelinedLoad.java")
        return run_generator(broker, [*program, *timing]).figures

    description = "one producer of persistent messages, with 1,000 unconfirmed"
    return Scenario(f"{protocol}:pipelined", description, protocol, measure, is_alone=True)


def _compacted_segments(data: Path) -> dict[int, int]:
    """Their sizes, by generation. Only a compacted segment has a frame straight after its header."""
    found = {}
    for path in data.glob("segment-*"):
        with contextlib.suppress(FileNotFoundError, struct.error), path.open("rb", buffering=0) as file:
            magic, _, generation, _, first_word = _SEGMENT_START.unpack(file.read(_SEGMENT_START.size))
            if magic == b"TRNKSEGM" and first_word != 0:
                found[generation] = path.stat().st_size
    return found


def _compaction(broker: Broker, settings: Settings) -> Figures:
    first_seen_at: dict[int, float] = {}
    sizes: dict[int, int] = {}
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.wait(_LOOK_SECONDS):
            sizes.update(_compacted_segments(broker.data))
            first_seen_at.update(dict.fromkeys(sizes.keys() - first_seen_at.keys(), time.monotonic()))

    timing = (settings.warm_up_for(broker, "stomp"), _PACED_LENGTHS * settings.seconds, settings.seconds)
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        outcome = generate(broker, "stomp", "paced", *timing, "--body-bytes", _PACED_BODY_BYTES)
    finally:
        is_over.set()
        watcher.join()
    if broker.peer.name != "trunkline":
        return outcome.figures
    # One that was first seen at the first look may have been written before.
    written = [sizes[generation] for generation, at in first_seen_at.items() if at > outcome.began_at + _LOOK_SECONDS]
    if not written:
        raise BenchError("no segment was compacted during the measurement; raise --seconds")
    return outcome.figures | {"compactions": len(written), "compacted_mb": sum(written) / 1e6}


PERSISTENCE_SCENARIOS = [
    *map(_pipelined, ("stomp", "jetstream", "core")),
    Scenario(
        "compaction",
        "time to a confirmation at half of the peak rate, while a tenth of the 1 KB messages stay",
        "stomp",
        _compaction,
        is_alone=True,
        only_on=("trunkline", "activemq"),
    ),
]
