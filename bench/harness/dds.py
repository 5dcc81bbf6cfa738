"""DDS beside other vendors. A peer's subscriber stands in the broker's place, and a second process loads it."""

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
    peer, arguments = subscriber.peer, ["-D", str(seconds), mode, "size", str(size)]
    if peer.product.startswith("trunkline"):
        loan = ["--loan"] if peer.dds_protocol == "shm" else []
        arguments = [mode, "--duration", f"{round(seconds * 1000)}ms", "--size", str(size), *loan]
    command = [*peer.dds_program, *arguments]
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


def _ping(subscriber: Broker, size: int, settings: Settings) -> Figures:
    reports = _load(subscriber, "ping", size, settings)
    return {f"p{rank}_us": _median(rf"{rank}% +([\d.]+)us", reports, settings) for rank in (50, 99)}


def _latency(name: str, size: int) -> Scenario:
    description = f"half of a round trip, {size:,} bytes"
    return Scenario(
        f"dds:ping{name}", description, "dds", lambda subscriber, settings: _ping(subscriber, size, settings)
    )


def _loans(subscriber: Broker, settings: Settings) -> Figures:
    small, large = (_ping(subscriber, size, settings) for size in (128, 4 << 20))
    ratio = large["p50_us"] / small["p50_us"]
    return {**small, **{f"large_{name}": value for name, value in large.items()}, "large_p50_ratio": ratio}


DDS_SCENARIOS = [
    *(kind(name, size) for kind in (_stream, _latency) for name, size in _SIZES.items()),
    Scenario("shm:ping", "half of a round trip of a loaned sample, 128 bytes and 4 MB (large)", "shm", _loans),
]
