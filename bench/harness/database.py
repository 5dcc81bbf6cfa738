"""The PostgreSQL server that a broker keeps its messages in. Each broker gets a new one, with the stock settings."""

import contextlib
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness.workspace import ROOT, SCRATCH, BenchError

_PLACE = "127.0.0.1/postgres?user=trunkline&password=test-password"
# By the name of each peer that can use it.
OPTIONS = {"trunkline": ("--store", f"postgres://{_PLACE}"), "activemq": ("--jdbc", f"jdbc:postgresql://{_PLACE}")}


@contextlib.contextmanager
def running() -> Iterator[None]:
    with tempfile.TemporaryDirectory(dir=SCRATCH) as directory:
        log = Path(directory, "output.log")
        command = [str(ROOT / "scripts/peers/postgresql"), f"{directory}/data", "127.0.0.1"]
        with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
            try:
                while "ready to accept connections" not in log.read_text():
                    if server.poll() is not None:
                        raise BenchError(f"PostgreSQL did not start:\n{log.read_text()[-2000:]}")
                    time.sleep(0.01)
                yield
            finally:
                server.send_signal(signal.SIGQUIT)
