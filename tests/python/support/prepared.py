"""Leaves a prepared XA branch behind, as a transaction manager that crashes does. It speaks loose OpenWire 12."""

import socket
import struct

from support.broker import OPENWIRE_PORT
from support.waiting import PATIENCE_SECONDS

NULL = b"\0"
BEGIN, PREPARE, END = 0, 1, 7
RESPONSES = {30: True, 34: True, 31: False}


def _text(text):
    return struct.pack(">?H", True, len(text)) + text.encode()


def _bytes(content):
    return struct.pack(">?I", True, len(content)) + content


def _nested(kind, *fields):
    return bytes([1, kind]) + b"".join(fields)


def prepare_branch(broker, name, queue, bodies):
    """Returns the branch's id, as the management API has it."""
    connection, xid = _nested(120, _text(name)), _nested(112, struct.pack(">i", 1), _bytes(name.encode()), _bytes(b"b"))
    producer, destination = _nested(123, _text(name), struct.pack(">qq", 1, 1)), _nested(100, _text(queue))
    with socket.create_connection((broker.host, OPENWIRE_PORT), PATIENCE_SECONDS) as peer, peer.makefile("rb") as read:

        def send(frame):
            peer.sendall(struct.pack(">I", len(frame)) + frame)

        def call(kind, *fields):
            send(struct.pack(">Bi?", kind, 1, True) + b"".join(fields))
            while (answer := read.read(int.from_bytes(read.read(4))))[0] not in RESPONSES:
                pass
            assert RESPONSES[answer[0]], answer

        send(b"\1ActiveMQ" + struct.pack(">i", 12) + _bytes(bytes(4)))
        call(3, connection, _text(name), bytes(9))
        call(4, _nested(121, _text(name), struct.pack(">q", 1)))
        call(6, producer, destination, bytes(6))
        call(7, connection, xid, bytes([BEGIN]))
        for number, body in enumerate(bodies, 1):
            message_id = _nested(110, NULL, producer, struct.pack(">qq", number, 0))
            persistent = bytes(7) + struct.pack(">?qB", True, 0, 4) + bytes(10)
            call(24, producer, destination, xid, NULL, message_id, persistent, _bytes(body.encode()), bytes(38))
        for step in (END, PREPARE):
            call(7, connection, xid, bytes([step]))
    return f"1:{name.encode().hex()}:62"
