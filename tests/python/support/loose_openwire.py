"""Just enough of loose OpenWire 12 to leave a transaction as a client does when it crashes or fails over."""

import socket
import struct

from support.broker import OPENWIRE_PORT
from support.waiting import PATIENCE_SECONDS

NULL = b"\0"
BEGIN, PREPARE, COMMIT, END = 0, 1, 2, 7
DISPATCH = 21
RESPONSES = {30: True, 34: True, 31: False}


def text(value):
    return struct.pack(">?H", True, len(value)) + value.encode()


def blob(content):
    return struct.pack(">?I", True, len(content)) + content


def nested(kind, *fields):
    return bytes([1, kind]) + b"".join(fields)


def producer_id(name):
    return nested(123, text(name), struct.pack(">qq", 1, 1))


def message_id(name, number):
    return nested(110, NULL, producer_id(name), struct.pack(">qq", number, 0))


def bytes_message(name, destination, content=b"", properties=NULL, *, is_topic=False, is_compressed=False):
    """The fields of a non-persistent one."""
    header = producer_id(name), nested(100 + is_topic, text(destination)), NULL, NULL, message_id(name, 1)
    middle = bytes(7), struct.pack(">?qB", False, 0, 4), bytes(10), blob(content), properties
    return b"".join([*header, *middle, bytes(2), bytes([is_compressed]), bytes(34)])


class Peer:
    def __init__(self, broker):
        self.socket = socket.create_connection((broker.host, OPENWIRE_PORT), PATIENCE_SECONDS)
        self._input, self.dispatches = self.socket.makefile("rb"), []
        self._send(b"\1ActiveMQ" + struct.pack(">i", 12) + blob(bytes(4)))

    def _send(self, frame):
        self.socket.sendall(struct.pack(">I", len(frame)) + frame)

    def next_kind(self):
        if not (frame := self._input.read(int.from_bytes(self._input.read(4)))):
            raise ConnectionResetError
        if frame[0] == DISPATCH:
            self.dispatches.append(frame)
        self.last_frame = frame
        return frame[0]

    def succeeds(self, kind, *fields, number=1):
        self._send(struct.pack(">Bi?", kind, number, True) + b"".join(fields))
        while (answer := self.next_kind()) not in RESPONSES:
            pass
        return RESPONSES[answer]

    def open(self, name, is_reconnection=False):
        """A connection with one session and one producer."""
        assert self.succeeds(3, nested(120, text(name)), text(name), bytes(7), bytes([is_reconnection]), NULL)
        assert self.succeeds(4, nested(121, text(name), struct.pack(">q", 1)))
        assert self.succeeds(6, producer_id(name), NULL, bytes(6))

    def produce(self, name, queue, bodies, transaction=NULL):
        persistent = bytes(7) + struct.pack(">?qB", True, 0, 4) + bytes(10)
        for number, body in enumerate(bodies, 1):
            header = (producer_id(name), nested(100, text(queue)), transaction, NULL, message_id(name, number))
            assert self.succeeds(24, *header, persistent, blob(body.encode()), bytes(38))

    def await_dispatches(self, count):
        while len(self.dispatches) < count:
            self.next_kind()

    def close(self):
        self._input.close()
        self.socket.close()
