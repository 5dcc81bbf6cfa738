"""A bare socket, for bytes that stomp.py will not send or does not show."""

import contextlib
import socket
from dataclasses import dataclass

from support.waiting import PATIENCE_SECONDS


@dataclass
class Frame:
    """Header values are as they were on the wire, escapes included."""

    command: str
    headers: dict[str, str]
    body: bytes


def frame(command, headers=None, body=b""):
    lines = "".join(f"{name}:{value}\n" for name, value in (headers or {}).items())
    return f"{command}\n{lines}\n".encode() + body + b"\0"


class Wire:
    def __init__(self, host, port, preface=b"", tls=None, source=None):
        """`preface` goes out in the clear, before the handshake of the SSL context `tls`. `source` is its own host."""
        self.socket = socket.create_connection((host, port), PATIENCE_SECONDS, source and (source, 0))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.sendall(preface)
        if tls is not None:
            self.socket = tls.wrap_socket(self.socket, server_hostname="localhost")
        self._reader = self.socket.makefile("rb")

    def write(self, data):
        self.socket.sendall(data)

    def offer(self, data):
        """Writes bytes that the broker may refuse before it has read them all."""
        with contextlib.suppress(ConnectionError):
            self.write(data)

    def read_bytes(self, count):
        data = self._reader.read(count)
        if len(data) < count:
            raise ConnectionError("the broker closed the connection")
        return data

    def _read_line(self):
        line = self._reader.readline()
        if not line.endswith(b"\n"):
            raise ConnectionError("the broker closed the connection")
        return line[:-1].decode()

    def read(self):
        while not (command := self._read_line()):
            pass
        headers = {}
        while line := self._read_line():
            name, _, value = line.partition(":")
            headers.setdefault(name, value)
        if "content-length" not in headers:
            return Frame(command, headers, b"".join(iter(lambda: self.read_bytes(1), b"\0")))
        body = self.read_bytes(int(headers["content-length"]))
        assert self.read_bytes(1) == b"\0"
        return Frame(command, headers, body)

    def expect(self, command):
        answer = self.read()
        assert answer.command == command, answer
        return answer

    def login(self, version="1.2", headers=None):
        self.write(frame("CONNECT", {"accept-version": version, "host": "localhost"} | (headers or {})))
        self.expect("CONNECTED")
        return self

    def confirm(self, command, headers, body=b""):
        self.write(frame(command, headers | {"receipt": "confirm"}, body))
        self.expect("RECEIPT")

    def is_closed_by_broker(self):
        """Reads on until the broker hangs up, or patience runs out."""
        try:
            self._reader.read()
        except ConnectionResetError:
            pass
        except TimeoutError:
            return False
        return True

    def close(self):
        self._reader.close()
        self.socket.close()
