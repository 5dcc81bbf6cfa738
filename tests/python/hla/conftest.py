"""RTIs in a DDS domain, and federates that do what they are told."""

import contextlib
import json
import queue
import subprocess
import threading
from pathlib import Path

import pytest

from support.broker import ROOT, TRUNKLINE
from support.waiting import PATIENCE_SECONDS

MODELS = sorted((ROOT / "crates/fom/tests/models").glob("*.xml"))


class Program:
    def __init__(self, *command):
        words = [str(word) for word in command]
        self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        self.passed = []
        self._lines = queue.SimpleQueue[str]()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                self._lines.put(line.rstrip("\n"))

    def expect(self, start=""):
        """Takes the first line that starts so. Those before it stay in `passed`."""
        while not (found := [line for line in self.passed if line.startswith(start)]):
            try:
                self.passed.append(self._lines.get(timeout=PATIENCE_SECONDS))
            except queue.Empty:
                pytest.fail(f"no {start!r} after {self.passed}")
        self.passed.remove(found[0])
        return found[0]

    def sample(self):
        return json.loads(self.expect("{"))

    def close(self):
        self.process.kill()
        self.process.wait()
        assert self.process.stdin
        self.process.stdin.close()


class Federate(Program):
    """`crates/federate/examples/scripted.rs` has its commands."""

    def do(self, *commands):
        for command in commands:
            print(command, file=self.process.stdin)
            assert self.expect(("ok", "error")) == "ok", command

    def register(self, kind, name):
        self.do(f"reserve {name}")
        self.expect("ObjectInstanceNameReservationSucceeded")
        self.do(f"register {kind} {name}")

    def keep_time(self):
        for command, answer in [("regulate", "TimeRegulationEnabled"), ("constrain", "TimeConstrainedEnabled")]:
            self.do(command)
            self.expect(answer)


@pytest.fixture
def models():
    return MODELS


@pytest.fixture
def start(cleanup):
    return lambda *command, kind=Program: cleanup.enter_context(contextlib.closing(kind(*command)))


@pytest.fixture
def new_rti(new_bridge):
    return lambda: new_bridge("", "--hla", idl=False)


@pytest.fixture
def rti(new_rti):
    return new_rti()


@pytest.fixture
def join(start):
    def join(rti, name, models=MODELS):
        program = Path(TRUNKLINE).with_name("examples") / "scripted"
        federate = start(program, f"{rti.host}:15164", "Harbour", name, *models, kind=Federate)
        federate.expect("ok")
        return federate

    return join


@pytest.fixture
def watch(start, domain):
    """Reads a topic of the federation with `trunkline dds sub`."""
    return lambda path: start(TRUNKLINE, "dds", "sub", f"hla/Harbour/{path}", "--lifecycle", "--domain", domain)
