"""DDS beside Cyclone. The peer's subscriber stands in the broker's place, and a second process loads it."""

import re
import statistics
import subprocess

from harness.broker import Broker
from harness.generators import Figures
from harness.scenario import Scenario, Settings
from harness.workspace import BenchError

_SIZES = {"128": 128, "1m": 1 << 20}


def _load(subscriber: Broker, mode: str, size: int, settings: Settings) -> str:
    seconds = settings.warm_up_seconds + settings.seconds + 1.5
    command = [*subscriber.peer.dds_program, "-D", str(seconds), mode, "size", str(size)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=seconds + 60)
    if done.returncode != 0:
        raise BenchError(f"the load failed:\n{done.stdout[-1000:]}{done.stderr[-1000:]}")
    return done.stdout


def _median(pattern: str, text: str, settings: Settings) -> float:
    """Both programs report every second. The last report may be of a part of one."""
    reports = [float(value) for value in re.findall(pattern, text)]
    measured = reports[round(settings.warm_up_seconds) : -1]
    if not measured:
        raise BenchError(f"too few reports came:\n{text[-1000:]}")
    return statistics.median(measured)


def _stream(name: str, size: int) -> Scenario:
    def measure(subscriber: Broker, settings: Settings) -> Figures:
        earlier = len(subscriber.output())
        _load(subscriber, "pub", size, settings)
        reports = subscriber.output()[earlier:]
        if re.search(r"lost [1-9]", reports):
            raise BenchError(f"samples were lost:\n{reports[-1000:]}")
        # The rate in samples has too few digits for large ones.
        megabits = _median(r"kS/s ([\d.]+) Mb/s \(", reports, settings)
        return {"per_s": megabits * 1e6 / 8 / size}

    return Scenario(f"dds:stream{name}", f"one reliable writer to one reader, {size:,} bytes", "dds", measure)


def _latency(name: str, size: int) -> Scenario:
    def measure(subscriber: Broker, settings: Settings) -> Figures:
        reports = _load(subscriber, "ping", size, settings)
        return {f"p{rank}_us": _median(rf"{rank}% +([\d.]+)us", reports, settings) for rank in (50, 99)}

    return Scenario(f"dds:ping{name}", f"half of a round trip, {size:,} bytes", "dds", measure)


DDS_SCENARIOS = [kind(name, size) for kind in (_stream, _latency) for name, size in _SIZES.items()]
