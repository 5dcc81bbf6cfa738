"""From DDS to STOMP. Trunkline joins the domain itself, and ActiveMQ has a bridge in Python in front of it."""

import contextlib
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.broker import Broker
from harness.generators import Figures, generate
from harness.peers import CYCLONE_ON_LOOPBACK
from harness.scenario import Scenario, Settings
from harness.workspace import RELEASE, ROOT, BenchError, build_release, install

_PYTHON = ROOT / "target/venv/bin/python"


def prepare() -> None:
    build_release("trunkline-dds-positions")
    if not _PYTHON.exists() or subprocess.run([_PYTHON, "-c", "import cyclonedds, stomp"]).returncode != 0:
        install("venv")


@contextlib.contextmanager
def _beside(*command: str | Path) -> Iterator[None]:
    """Runs a program that must outlast the load."""
    with tempfile.TemporaryFile("w+") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            yield
        finally:
            status = process.poll()
            process.kill()
            if status is not None:
                output.seek(0)
                raise BenchError(f"{command[-1]} exited with {status}:\n{output.read()[-2000:]}")


def _measure(broker: Broker, settings: Settings) -> Figures:
    with contextlib.ExitStack() as programs:
        if broker.peer.product != "trunkline":
            script = ROOT / "bench/dds/python_bridge.py"
            programs.enter_context(_beside("env", f"CYCLONEDDS_URI={CYCLONE_ON_LOOPBACK}", _PYTHON, script))
        programs.enter_context(_beside(RELEASE / "trunkline-dds-positions"))
        return generate(broker, "stomp", "bridged", settings.warm_up_seconds, settings.seconds, "dds.positions").figures


BRIDGE = Scenario(
    "bridge", "one reliable DDS writer to one STOMP subscriber, as JSON", "stomp", _measure, is_bridge=True
)
