"""An HLA federate on the model Traffic.xml, as a process that does what it is told."""

import contextlib
import queue
import subprocess
import threading

from support.broker import ROOT, TRUNKLINE
from support.waiting import PATIENCE_SECONDS

MODEL = ROOT / "tests/hla/Traffic.xml"
SCRIPTED = TRUNKLINE.with_name("examples") / "scripted"


class Federate:
    """`crates/federate/examples/scripted.rs` has its commands. It gives up waiting once the RTI has been killed."""

    def __init__(self, host, federation, name, is_same_life=lambda: True):
        command = [SCRIPTED, f"{host}:15164", federation, name, MODEL]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, bufsize=1
        )
        self._lines, self._passed, self._is_same_life = queue.SimpleQueue(), [], is_same_life
        self._reader = threading.Thread(target=lambda: [*map(self._lines.put, self._process.stdout)], daemon=True)
        self._reader.start()

    def expect(self, start):
        for _ in range(PATIENCE_SECONDS * 10):
            for line in self._passed:
                if line.startswith(start):
                    self._passed.remove(line)
                    return line.strip()
            if not self._is_same_life():
                break
            with contextlib.suppress(queue.Empty):
                self._passed.append(self._lines.get(timeout=0.1))
        raise ConnectionError(f"no {start!r} after {self._passed}")

    def do(self, command, answers="ok"):
        print(command, file=self._process.stdin)
        self.expect(answers)

    def close(self):
        self._process.kill()
        self._process.wait()
        self._reader.join()
        self._process.stdout.close()
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.close()
