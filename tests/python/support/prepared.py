"""Leaves a prepared XA branch behind, as a transaction manager that crashes does."""

import contextlib
import struct

from support.loose_openwire import BEGIN, END, PREPARE, Peer, blob, nested, text


def prepare_branch(broker, name, queue, bodies):
    """Returns the branch's id, as the management API has it."""
    connection, xid = nested(120, text(name)), nested(112, struct.pack(">i", 1), blob(name.encode()), blob(b"b"))
    with contextlib.closing(Peer(broker)) as peer:
        peer.open(name)
        assert peer.succeeds(7, connection, xid, bytes([BEGIN]))
        peer.produce(name, queue, bodies, xid)
        for step in (END, PREPARE):
            assert peer.succeeds(7, connection, xid, bytes([step]))
    return f"1:{name.encode().hex()}:62"
