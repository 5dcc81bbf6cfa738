"""Artemis's Core protocol on a bare socket, for what the stock clients never send. tests/java/artemis has those."""

import struct

import pytest

from support.broker import OPENWIRE_PORT
from support.client import texts
from support.core import (
    CHANNEL,
    CREATE_SESSION,
    CREATED,
    DONE,
    EXCEPTION,
    PING,
    REATTACH,
    SEND,
    expect,
    packet,
    read,
    send,
    simple,
    text,
)

pytestmark = pytest.mark.trunkline_only("ActiveMQ Classic does not speak Core")

XA_START, XA_END, XA_COMMIT, XA_RESULT, XA_SET_TIMEOUT, XA_TIMEOUT_SET = 51, 52, 53, 55, 63, 64
XID = struct.pack(">iI1sI1s", 1, 1, b"q", 1, b"g")


def open_session(wire, name, channel=CHANNEL, version=136, xa=False):
    fields = text(name) + struct.pack(">qi2xi???i?x", channel, version, 102_400, xa, not xa, not xa, -1, False)
    wire.write(packet(CREATE_SESSION, 1, fields))
    return read(wire)


@pytest.fixture
def greet(wire_to, broker):
    def make(target=broker):
        wire = wire_to(target, OPENWIRE_PORT)
        wire.write(b"ARTEMIS")
        return wire

    return make


@pytest.fixture
def session(greet, name):
    wire = greet()
    assert open_session(wire, f"session-{name}")[0] == CREATED
    return wire


@pytest.mark.parametrize(
    ("kind", "channel", "named"),
    [(125, 3, b"CLUSTER_CONNECT (type 125)"), (-16, 0, b"FEDERATION"), (7, CHANNEL, b"UNKNOWN (type 7)")],
)
def test_unsupported_packet_is_refused_by_name_and_the_session_goes_on(session, queue, kind, channel, named):
    session.write(packet(kind, channel, b"whatever"))
    assert named in expect(session, EXCEPTION)
    session.write(send(queue, "after"))
    expect(session, DONE)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (struct.pack(">Ibq", 0x7FFFFFFF, SEND, CHANNEL), b"above the limit"),
        (struct.pack(">I", 2), b"no room for a type"),
        (packet(SEND, CHANNEL, b"\x7f\0\0\0"), b"SESS_SEND (type 71) is malformed: the body"),
        (send("q", "", properties=b"\1\x7f\xff\xff\xff"), b"the name of a property"),
        (send("q", "", properties=b"\1\0\0\0\1" + simple("a") + b"\x63"), b"unknown code 99"),
    ],
    ids=["huge", "tiny", "body", "count", "type"],
)
def test_malformed_packet_gets_its_cause_and_loses_nothing(session, connect_to, broker, queue, bad, cause):
    session.write(send(queue, "before", awaited=False) + bad)
    assert cause in expect(session, EXCEPTION)
    assert session.is_closed_by_broker()
    assert texts(connect_to(broker).drain(queue)) == ["before"]


def test_nothing_is_sent_without_a_session(greet, connect_to, broker, queue):
    wire = greet()
    wire.write(send(queue, "stray"))
    assert b"no session is open" in expect(wire, EXCEPTION)
    assert connect_to(broker).drain(queue) == []


def test_sessions_need_a_free_channel_and_a_known_version(session, greet):
    assert b"in use" in open_session(session, "the second")[1]
    assert b"older than" in open_session(greet(), "very old one", version=100)[1]
    assert open_session(greet(), "from the future", version=200) == (CREATED, struct.pack(">i", 136))


def test_packets_may_come_a_byte_at_a_time(session, connect_to, broker, queue):
    for byte in send(queue, "slow"):
        session.write(bytes([byte]))
    expect(session, DONE)
    assert texts(connect_to(broker).drain(queue)) == ["slow"]


def test_silent_client_is_dropped_after_its_own_time(session):
    session.write(packet(PING, 0, struct.pack(">q", 100)))
    # The echo, and the broker's own pings.
    with pytest.raises(ConnectionError):
        [expect(session, PING) for _ in range(10)]


def test_client_that_comes_back_replaces_its_half_open_connection(session, greet, name):
    wire = greet()
    wire.write(packet(REATTACH, 1, text(f"session-{name}") + bytes(4)))
    read(wire)
    assert open_session(wire, "its new name")[0] == CREATED
    assert session.is_closed_by_broker()


def test_client_that_reconnects_at_once_does_not_reach_a_killed_broker(new_broker, greet):
    for _ in range(5):
        broker = new_broker()
        wire = greet(broker)
        open_session(wire, "a session")
        broker.process.kill()
        assert wire.is_closed_by_broker()
        with pytest.raises(ConnectionRefusedError):
            greet(broker)


def test_message_over_the_limit_is_refused_or_ends_a_connection_that_would_not_hear(new_broker, tmp_path, greet):
    config = tmp_path / "trunkline.toml"
    config.write_text('[limits]\nmessage_size = "100KB"\n')
    wire = greet(new_broker("--config", config))
    open_session(wire, "a session")
    wire.write(send("q", "x" * 100_000))
    assert b"size of the message" in expect(wire, EXCEPTION)
    wire.write(send("q", "x" * 100_000, awaited=False))
    assert wire.is_closed_by_broker()


def test_branch_that_outlasts_its_time_is_rolled_back(new_broker, greet, connect_to, queue):
    broker = new_broker()
    wire = greet(broker)
    open_session(wire, "a session", xa=True)
    wire.write(packet(XA_SET_TIMEOUT, CHANNEL, struct.pack(">i", 1)) + packet(XA_START, CHANNEL, XID))
    expect(wire, XA_TIMEOUT_SET)
    expect(wire, XA_RESULT)
    wire.write(send(queue, "late", awaited=False))
    broker.wait_for_output("has timed out")
    wire.write(send(queue, "later", awaited=False))
    wire.write(packet(XA_END, CHANNEL, XID + b"\0") + packet(XA_COMMIT, CHANNEL, XID + b"\1"))
    assert [struct.unpack_from(">?i", expect(wire, XA_RESULT)) for _ in range(2)] == [(True, 106), (True, -4)]
    assert connect_to(broker).drain(queue) == []
