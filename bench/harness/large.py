"""One message of a gigabyte, from an Artemis client through a SIGKILL to another."""

import subprocess
from pathlib import Path

from harness.broker import Broker
from harness.generators import Figures
from harness.scenario import Scenario, Settings
from harness.workspace import JARS, ROOT, BenchError, install


def prepare() -> None:
    install("artemis")


def _load(*arguments: object) -> tuple[float, str]:
    """Returns the seconds that it took, and the body's checksum."""
    program = ["java", "-cp", f"{JARS}/artemis/*", str(ROOT / "bench/large/LargeLoad.java")]
    done = subprocess.run([*program, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchError(f"the load failed:\n{done.stderr[-1000:]}")
    seconds, checksum = done.stdout.split()
    return float(seconds), checksum


def _measure(broker: Broker, settings: Settings) -> Figures:
    size_bytes = settings.scaled(1 << 30)
    send_seconds, sent = _load("send", size_bytes)
    peak_while_sending_mb = broker.peak_resident_mb()
    broker.restart()
    receive_seconds, received = _load("receive")
    if received != sent:
        raise BenchError("the body that came is not the one that was sent")
    return {
        "in_mb_per_s": size_bytes / 1e6 / send_seconds,
        "out_mb_per_s": size_bytes / 1e6 / receive_seconds,
        "peak_mb": max(peak_while_sending_mb, broker.peak_resident_mb()),
    }


LARGE = Scenario(
    "large",
    "a message of 1 GiB from an Artemis client, SIGKILL, restart, to another",
    None,
    _measure,
    promise=("--config", str(Path(__file__).with_name("large.toml"))),
)
