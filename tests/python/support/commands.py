"""Runs the program's commands as a script does, and as a person at a terminal does."""

import json
import os
import pty
import select
import subprocess
import termios

from support.api import HTTP_PORT
from support.broker import TRUNKLINE, trunkline
from support.waiting import PATIENCE_SECONDS


def succeeds(*arguments):
    result = trunkline(*arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def fails(*arguments):
    """Returns all that the command prints."""
    result = trunkline(*arguments)
    assert result.returncode in (1, 2), result.stdout + result.stderr
    assert "error: " in result.stderr
    return result.stdout + result.stderr


class Cli:
    """The management commands, aimed at one broker."""

    def __init__(self, broker, *login):
        self.flags = ["--url", f"http://{broker.host}:{HTTP_PORT}", *login]

    def __call__(self, *arguments):
        return succeeds(*arguments, *self.flags)

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def fails(self, *arguments):
        return fails(*arguments, *self.flags)


class Terminal:
    def __init__(self, *arguments):
        self.screen = ""
        self._keyboard, device = pty.openpty()
        termios.tcsetwinsize(device, (24, 120))
        command, environment = [TRUNKLINE, *arguments], os.environ | {"TERM": "xterm"}
        self.process = subprocess.Popen(command, stdin=device, stdout=device, stderr=device, env=environment)
        os.close(device)

    def wait_for(self, text):
        while text not in self.screen:
            assert select.select([self._keyboard], [], [], PATIENCE_SECONDS)[0], f"no {text!r} in {self.screen!r}"
            self.screen += os.read(self._keyboard, 65536).decode(errors="replace")

    def type(self, text):
        os.write(self._keyboard, text.encode())

    def status(self):
        return self.process.wait(PATIENCE_SECONDS)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)
