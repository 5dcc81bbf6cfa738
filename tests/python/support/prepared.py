"""Leaves a prepared XA branch behind, as a transaction manager that crashes does."""

import struct

from support.loose_openwire import BEGIN, END, NULL, PREPARE, blob, connected, nested, text


def prepare_branch(broker, name, queue, bodies):
    """Returns the branch's id, as the management API has it."""
    connection, xid = nested(120, text(name)), nested(112, struct.pack(">i", 1), blob(name.encode()), blob(b"b"))
    producer, destination = nested(123, text(name), struct.pack(">qq", 1, 1)), nested(100, text(queue))
    with connected(broker) as succeeds:

        def call(kind, *fields):
            assert succeeds(kind, *fields), kind

        call(3, connection, text(name), bytes(9))
        call(4, nested(121, text(name), struct.pack(">q", 1)))
        call(6, producer, destination, bytes(6))
        call(7, connection, xid, bytes([BEGIN]))
        for number, body in enumerate(bodies, 1):
            message_id = nested(110, NULL, producer, struct.pack(">qq", number, 0))
            persistent = bytes(7) + struct.pack(">?qB", True, 0, 4) + bytes(10)
            call(24, producer, destination, xid, NULL, message_id, persistent, blob(body.encode()), bytes(38))
        for step in (END, PREPARE):
            call(7, connection, xid, bytes([step]))
    return f"1:{name.encode().hex()}:62"
