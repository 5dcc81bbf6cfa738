"""Just enough of loose OpenWire 12 to leave a transaction as a client does when it crashes or fails over."""

import contextlib
import socket
import struct

from support.broker import OPENWIRE_PORT
from support.waiting import PATIENCE_SECONDS

NULL = b"\0"
BEGIN, PREPARE, COMMIT, END = 0, 1, 2, 7
RESPONSES = {30: True, 34: True, 31: False}


def text(value):
    return struct.pack(">?H", True, len(value)) + value.encode()


def blob(content):
    return struct.pack(">?I", True, len(content)) + content


def nested(kind, *fields):
    return bytes([1, kind]) + b"".join(fields)


@contextlib.contextmanager
def connected(broker):
    """Gives a function that sends a command, and tells whether it succeeded."""
    with socket.create_connection((broker.host, OPENWIRE_PORT), PATIENCE_SECONDS) as peer, peer.makefile("rb") as read:

        def send(frame):
            peer.sendall(struct.pack(">I", len(frame)) + frame)

        def succeeds(kind, *fields, number=1):
            send(struct.pack(">Bi?", kind, number, True) + b"".join(fields))
            while answer := read.read(int.from_bytes(read.read(4))):
                if answer[0] in RESPONSES:
                    return RESPONSES[answer[0]]
            raise ConnectionResetError

        send(b"\1ActiveMQ" + struct.pack(">i", 12) + blob(bytes(4)))
        yield succeeds
