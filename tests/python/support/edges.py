"""Tables of documented limits. Each case is a function that says whether so much is accepted."""

import contextlib
from dataclasses import dataclass

import pytest

from support import talkers
from support.api import Api
from support.broker import ROOT, trunkline
from support.client import unique_name
from support.wire import Wire, frame

KB, MB = 1 << 10, 1 << 20
MESSAGE_BYTES = 100 * KB


def name_of(size):
    return unique_name().ljust(size, "n")


@dataclass
class Edge:
    page: str
    row: str
    value: int
    step: int
    accepts: object


class Limits:
    def __init__(self, *, slow=False):
        self._cases, self._are_slow = [], slow

    def __call__(self, row, value, *, page="limits", step=1, slow=False):
        """`row` is how the limit's line in that page of the docs starts. `step` more than `value` is refused."""

        def register(accepts):
            marks = [pytest.mark.slow] * (slow or self._are_slow)
            self._cases.append(pytest.param(Edge(page, row, value, step, accepts), id=accepts.__name__, marks=marks))
            return accepts

        return register

    def edges(self):
        return [case.values[0] for case in self._cases]

    def cases(self):
        return pytest.mark.parametrize("edge", self._cases)


@dataclass
class Trial:
    start: object
    cleanup: contextlib.ExitStack
    directory: object
    broker: object = None

    def check(self, edge):
        assert f"\n| {edge.row}" in (ROOT / f"docs/{edge.page}.md").read_text()
        assert edge.accepts(self, edge.value), "refused at the limit"
        assert not edge.accepts(self, edge.value + edge.step), "accepted past the limit"
        assert not self.broker or self.send(), "the broker no longer serves"

    def serve(self, configuration="", *options, message_bytes=MESSAGE_BYTES, **settings):
        """The first call starts the broker."""
        if not self.broker:
            self.broker = self.start(f"[limits]\nmessage_size = {message_bytes}\n{configuration}", *options, **settings)
        return self.broker

    def open(self, kind, **settings):
        return self.keep(kind(self.serve(**settings).host))

    def keep(self, connection):
        return self.cleanup.enter_context(contextlib.closing(connection))

    def stomp(self, *frames, **settings):
        """Whether the last frame, which has a receipt, is confirmed and no other is refused."""
        wire = self.open(talkers.Stomp, **settings).wire
        wire.offer(b"".join(frames))
        return wire.read().command == "RECEIPT"

    def send(self, destination="/queue/q", body=b"", **headers):
        return self.stomp(frame("SEND", {"destination": destination, "receipt": 1} | headers, body))

    def http(self, *request):
        return Api(self.serve()).request(*request).status < 400

    def serve_tunnels(self, **settings):
        """OpenWire over HTTP takes the management API's port."""
        listeners = ["tcp://:61616", "stomp://:61613", "mqtt://:1883", "openwire+http://:8161"]
        return self.serve("", *(f"--listen={it}" for it in listeners), **settings)

    def answers_head(self, port, start, size):
        """Whether an HTTP request is answered with 200, if one more header gives its head this size."""
        wire = self.keep(Wire(self.serve().host, port))
        wire.offer((start + b"X: ").ljust(size - 4, b"x") + b"\r\n\r\n")
        with contextlib.suppress(ConnectionError):
            return wire.read_bytes(12) == b"HTTP/1.1 200"
        return False

    def file(self, name, content):
        (path := self.directory / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    def runs(self, *arguments):
        """A crash is no refusal."""
        result = trunkline(*arguments)
        assert result.returncode in (0, 1, 2), result.stderr[-1000:]
        return result.returncode == 0

    def checks(self, content):
        return self.runs("check", self.file("trunkline.toml", content))
