"""A running broker, and what the kernel says that it uses."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.peers import Peer
from harness.workspace import SCRATCH, BenchError

# Allows for the recovery of a large backlog.
START_SECONDS_MAX = 300


class Broker:
    def __init__(self, peer: Peer, directory: Path, options: Sequence[str]) -> None:
        self.peer = peer
        self.data = directory / "data"
        self._command = [*peer.command(self.data), *options]
        self._log = directory / "output.log"
        self.launch()

    def launch(self) -> None:
        self.has_served = False
        with self._log.open("ab") as log:
            self.launched_at = time.monotonic()
            self._process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def wait_until_listening(self) -> None:
        for port in self.peer.ports.values():
            while not _accepts(port):
                self._require_alive()
                if time.monotonic() - self.launched_at > START_SECONDS_MAX:
                    raise BenchError(f"{self.peer.name} did not listen on port {port}")
                time.sleep(0.001)
        self.start_seconds = time.monotonic() - self.launched_at

    @property
    def pid(self) -> int:
        return self._process.pid

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def restart(self, *, keep_data: bool = True) -> None:
        self.kill()
        if not keep_data:
            shutil.rmtree(self.data)
        self.launch()
        self.wait_until_listening()

    def output(self) -> str:
        self._require_alive()
        return self._log.read_text()

    def disk_mb(self) -> float:
        blocks = 0
        for path in self.data.rglob("*"):
            with contextlib.suppress(FileNotFoundError):
                blocks += path.stat().st_blocks
        return blocks * 512 / 1e6

    def cpu_seconds(self) -> float:
        self._require_alive()
        return cpu_seconds_of(self._process.pid)

    def resident_mb(self) -> float:
        return self._status_mb("VmRSS")

    def peak_resident_mb(self) -> float:
        return self._status_mb("VmHWM")

    def _status_mb(self, field: str) -> float:
        kibibytes = self._proc("status").partition(f"{field}:")[2].split()[0]
        return int(kibibytes) * 1024 / 1e6

    def _proc(self, name: str) -> str:
        self._require_alive()
        return Path(f"/proc/{self._process.pid}/{name}").read_text()

    def _require_alive(self) -> None:
        if (status := self._process.poll()) is not None:
            raise BenchError(f"{self.peer.name} exited with {status}:\n{self._log.read_text()[-2000:]}")


def cpu_seconds_of(pid: int) -> float:
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user_ticks, system_ticks = after_name[11:13]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(peer: Peer, options: Sequence[str] = ()) -> Iterator[Broker]:
    """Starts a peer on an empty data directory."""
    with tempfile.TemporaryDirectory(dir=SCRATCH) as directory:
        broker = Broker(peer, Path(directory), options)
        try:
            broker.wait_until_listening()
            yield broker
        finally:
            broker.kill()
