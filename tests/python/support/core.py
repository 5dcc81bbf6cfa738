"""The packets of Artemis's Core protocol, for a bare socket."""

import itertools
import struct

PING, EXCEPTION, DONE, CREATE_SESSION, CREATED, REATTACH, SEND = 10, 20, 21, 30, 31, 32, 71
CHANNEL = 10
_correlation_ids = itertools.count(1)


def packet(kind, channel, fields=b""):
    return struct.pack(">Ibq", 9 + len(fields), kind, channel) + fields


def text(value):
    """A Java string of 9 to 4,094 characters."""
    return struct.pack(">IH", len(value), len(value)) + value.encode()


def simple(value):
    return struct.pack(">I", 2 * len(value)) + value.encode("utf-16-le")


def send(queue, body, awaited=True, properties=None):
    body = b"\1" + simple(body)
    if properties is None:
        properties = b"\1\0\0\0\1" + simple("_AMQ_ROUTING_TYPE") + b"\3\1"
    head = bytes(8) + b"\1" + simple(queue.removeprefix("/queue/")) + b"\0\3\1" + bytes(16) + b"\4" + properties
    sent = struct.pack(">?qi", awaited, next(_correlation_ids), 0)
    return packet(SEND, CHANNEL, struct.pack(">I", len(body) + 13) + body + head + sent)


def send_bytes(topic, size):
    rest = send(topic, "", properties=b"\1\0\0\0\1" + simple("_AMQ_ROUTING_TYPE") + b"\3\0")[22:]
    return packet(SEND, CHANNEL, struct.pack(">I", size + 13) + bytes(size) + rest)


def read(wire):
    size, kind, _ = struct.unpack(">Ibq", wire.read_bytes(13))
    return kind, wire.read_bytes(size - 9)


def expect(wire, kind):
    found, fields = read(wire)
    assert found == kind, fields
    return fields
