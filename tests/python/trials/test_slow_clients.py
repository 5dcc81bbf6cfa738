"""Clients of each protocol that never read, or that send a byte at a time."""

import contextlib
import itertools
import time

import pytest

from support import talkers
from support.api import Api
from support.client import texts
from support.secured import users
from support.waiting import PATIENCE_SECONDS
from support.wire import frame

pytestmark = pytest.mark.trunkline_only("it measures Trunkline's process")

# Twice what a broker here may ever hold.
FLOOD_BYTES = 192 << 20


def one_quick(kinds):
    return [kinds[0], *(pytest.param(kind, marks=pytest.mark.slow) for kind in kinds[1:])]


@pytest.fixture
def talk(cleanup):
    return lambda broker, kind: cleanup.enter_context(contextlib.closing(kind(broker.host)))


def serves_others(broker, connect_to):
    client = connect_to(broker)
    client.send("/queue/others", "served", persistent="true")
    return texts(client.drain("/queue/others", persistent="true")) == ["served"]


@pytest.mark.parametrize("kind", one_quick(talkers.CONSUMERS))
def test_a_consumer_that_never_reads_costs_little_memory(capped, talk, wire_to, connect_to, kind):
    broker = capped()
    talker = talk(broker, kind)
    destination, sender = talker.consume("stalled"), wire_to(broker).login()
    message = frame("SEND", {"destination": destination, "content-length": 1 << 16}, b"x" * (1 << 16))
    for _ in range(FLOOD_BYTES >> 16):
        sender.write(message)
    sender.confirm("SEND", {"destination": destination}, b"the last one")
    assert serves_others(broker, connect_to)
    received = 0
    while received < 32 << 20:
        received += len(data := talker.socket.recv(1 << 20))
        assert data, "the consumer was dropped"


def flood(talker):
    """Sends requests and reads nothing, until the broker stops reading or hangs up. It may also merge its answers."""
    talker.socket.settimeout(2)
    sent_bytes, batch = 0, b""
    with contextlib.suppress(TimeoutError, ConnectionError):
        while sent_bytes < FLOOD_BYTES:
            # Only HLA's requests are numbered.
            if not batch or isinstance(talker, talkers.Hla):
                batch = b"".join(talker.request() for _ in range(2000))
            talker.socket.sendall(batch)
            sent_bytes += len(batch)


@pytest.mark.parametrize("kind", one_quick(talkers.ALL))
def test_a_client_that_never_reads_its_answers_costs_little_memory(capped, talk, connect_to, kind):
    broker = capped()
    flood(talk(broker, kind))
    assert serves_others(broker, connect_to)


def trickle(streams, seconds_per_byte):
    """Sends each socket its bytes, one at a time and side by side. Returns those that the broker closed meanwhile."""
    closed = set()
    for at in range(max(map(len, streams.values()))):
        for connection, data in streams.items():
            if connection not in closed and at < len(data):
                with contextlib.suppress(ConnectionError):
                    connection.send(data[at : at + 1])
                closed |= {connection} if at < len(data) - 1 and talkers.has_ended(connection) else set()
        if len(closed) == len(streams):
            break
        time.sleep(seconds_per_byte)
    return closed


@pytest.mark.parametrize(
    ("kinds", "seconds_per_byte"),
    [
        ([it for it in talkers.ALL if it is not talkers.Http], 0.25),
        pytest.param(talkers.ALL, 1, marks=pytest.mark.slow),
    ],
)
def test_a_handshake_that_trickles_is_dropped(capped, cleanup, connect_to, kinds, seconds_per_byte):
    # Without users, CORBA has no handshake.
    broker = capped(users(alice="apps") + '[limits]\nhandshake_timeout = "2s"')
    opened = {cleanup.enter_context(talkers.connect(broker.host, kind.port)): kind for kind in kinds}
    closed = trickle({connection: kind.greeting[:-1] for connection, kind in opened.items()}, seconds_per_byte)
    assert [kind.__name__ for connection, kind in opened.items() if connection not in closed] == []


@pytest.mark.parametrize("seconds_per_byte", [0.002, pytest.param(1, marks=pytest.mark.slow)])
def test_a_request_that_trickles_is_answered(capped, talk, connect_to, seconds_per_byte):
    broker = capped()
    opened = [talk(broker, kind) for kind in talkers.ALL]
    for talker in opened:
        talker.socket.sendall(talker.request())
        assert talker.socket.recv(1 << 16)
    requests = {talker.socket: talker.request() for talker in opened}
    # HTTP allows a request's head 30 s.
    for connection, data in requests.items():
        connection.sendall(data[:-20])
    assert trickle({connection: data[-20:] for connection, data in requests.items()}, seconds_per_byte) == set()
    for talker in opened:
        talker.socket.settimeout(PATIENCE_SECONDS)
        assert talker.socket.recv(1), type(talker)
    assert serves_others(broker, connect_to)


def test_a_size_that_is_only_announced_costs_no_memory(capped, talk, connect_to):
    broker, size = capped(), 90 << 20
    beginnings = {
        talkers.Stomp: b"SEND\ndestination:/queue/q\ncontent-length:%d\n\n" % size,
        talkers.WebSocket: b"\x82\xff" + size.to_bytes(8) + bytes(4) + b"SEND\ndestination:/queue/q\n\n",
        talkers.Mqtt: b"\x30\x80\x80\x80\x2d\0\1q",
        talkers.OpenWire: size.to_bytes(4) + b"\x18",
        talkers.Core: size.to_bytes(4) + b"\x47" + (10).to_bytes(8),
        talkers.Http: b"POST /api/message/q HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % size,
        talkers.Corba: b"GIOP\1\2\0\0" + size.to_bytes(4),
    }
    # Together they announce several times the address space that the broker may have.
    for (kind, beginning), _ in itertools.product(beginnings.items(), range(60)):
        talk(broker, kind).socket.sendall(beginning + b"x" * 1000)
    assert serves_others(broker, connect_to)


@pytest.mark.slow
def test_a_message_that_is_never_read_over_http_goes_back(capped, cleanup, connect_to):
    broker = capped(peak_megabytes=256)
    connect_to(broker).send("/queue/q", "x" * (20 << 20), persistent="true")
    reader = cleanup.enter_context(talkers.connect(broker.host, talkers.Http.port))
    reader.sendall(b"GET /api/message/q?type=queue HTTP/1.1\r\nHost: localhost\r\n\r\n")
    Api(broker).await_counts("/queues/q", in_flight=1)
    Api(broker).await_counts("/queues/q", in_flight=0, depth=1)
