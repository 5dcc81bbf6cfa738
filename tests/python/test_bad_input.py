"""Frames that are wrong. A mistaken request is refused; a broken frame also ends its connection, and no other."""

import random
import struct

import pytest

from support.broker import OPENWIRE_PORT, PORTS
from support.client import Refused, texts
from support.versions import latest, since_1_1
from support.wire import frame

STAYS_OPEN = "A STOMP frame that comes before CONNECT ends the connection; ActiveMQ 5.17 reads on."
NO_ERROR_FRAME = "A `priority` or `expires` that is no number gets an ERROR frame; ActiveMQ hangs up without one."


@pytest.fixture
def bystander(connect_to, broker, queue):
    """Returns a check that a client who was connected all along, and a message it had sent, came to no harm."""
    client = connect_to(broker)
    client.send(queue, "unharmed")
    return lambda: texts(client.drain(queue)) == ["unharmed"]


@pytest.mark.parametrize(
    ("command", "headers", "cause"),
    [
        ("SEND", {}, "destination"),
        ("SEND", {"destination": "/queue/refused", "transaction": "unknown"}, "transaction"),
        ("SUBSCRIBE", {"id": "1"}, "destination"),
        ("UNSUBSCRIBE", {"id": "unknown"}, "subscription"),
        ("ACK", {}, "ACK"),
        ("ACK", {"id": "ID:x-1:1", "message-id": "ID:x-1:1:1:1", "subscription": "unknown"}, "ACK"),
        ("BEGIN", {}, "transaction"),
        ("COMMIT", {"transaction": "unknown"}, "transaction"),
        ("ABORT", {"transaction": "unknown"}, "transaction"),
    ],
)
def test_mistaken_request_is_refused_and_the_connection_stays(client, queue, command, headers, cause):
    client.stomp.send_frame(command, headers | {"receipt": "mistake"})
    with pytest.raises(Refused, match=f"(?i){cause}") as refusal:
        client.answer()
    assert refusal.value.frame.headers["receipt-id"] == "mistake"
    client.send(queue, "still connected")


@since_1_1
def test_subscription_needs_an_id(client, queue):
    client.stomp.send_frame("SUBSCRIBE", {"destination": queue})
    with pytest.raises(Refused, match=r"\bid\b"):
        client.answer()


@latest
@pytest.mark.differs(NO_ERROR_FRAME)
@pytest.mark.parametrize("header", ["priority", "expires"])
def test_header_that_must_be_a_number_is_named(client, queue, header):
    with pytest.raises(Refused, match=header):
        client.send(queue, "body", {header: "soon"})


def send_with(headers, body=b""):
    return frame("SEND", {"destination": "/queue/refused"} | headers, body)


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(send_with({"content-length": "many"}), id="length is no number"),
        pytest.param(send_with({"content-length": 2}, b"longer"), id="body longer than its length"),
        pytest.param(send_with({"content-length": 2**31 - 1}), id="length of 2 GB"),
        pytest.param(send_with({"content-length": 2**70}), id="length past 64 bits"),
        pytest.param(b"A" * (2 << 20), id="endless command"),
        pytest.param(b"SEND\nnote:" + b"a" * (2 << 20), id="endless header"),
        pytest.param(send_with({f"h{number}": "" for number in range(20_000)}), id="too many headers"),
        pytest.param(frame("SHOUT"), id="unknown command"),
        pytest.param(frame("MESSAGE"), id="server's command"),
        pytest.param(
            send_with({"content-length": -1}),
            id="negative length",
            marks=pytest.mark.differs("A negative `content-length` gets an ERROR frame; ActiveMQ 5.17 sends none."),
        ),
    ],
)
def test_broken_frame_gets_an_error_and_ends_that_connection_alone(wire, bystander, data):
    wire.login().offer(data)
    assert wire.expect("ERROR").headers["message"]
    assert wire.is_closed_by_broker()
    assert bystander()


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(frame("CONNECT", {"accept-version": "9.9"}), id="no common version"),
        pytest.param(frame("CONNECT", {"accept-version": "1.2", "heart-beat": "often"}), id="bad heart-beat"),
        pytest.param(send_with({}), id="send before connect", marks=pytest.mark.differs(STAYS_OPEN)),
    ],
)
def test_bad_handshake_gets_an_error_and_is_closed(wire, data):
    wire.offer(data)
    assert wire.expect("ERROR").headers["message"]
    assert wire.is_closed_by_broker()


def test_frame_cut_short_delivers_nothing(wire, bystander, queue):
    wire.login().write(frame("SEND", {"destination": queue, "content-length": 100}, b"half"))
    wire.close()
    assert bystander()


def test_sends_before_a_broken_frame_are_kept(connect_to, broker, wire, queue):
    wire.login().write(frame("SEND", {"destination": queue}, b"kept") + send_with({"content-length": "many"}))
    wire.expect("ERROR")
    consumer = connect_to(broker)
    consumer.subscribe(queue)
    assert consumer.receive().body == b"kept"


@pytest.mark.parametrize("port", PORTS)
def test_random_bytes_harm_nobody(wire_to, broker, bystander, port):
    for seed in range(20):
        wire = wire_to(broker, port)
        wire.offer(random.Random(seed).randbytes(4096))
        wire.close()
    assert bystander()


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(struct.pack(">ib", 1, 99), id="unknown type"),
        pytest.param(struct.pack(">ib8si?", 14, 1, b"NotMagic", 12, False), id="wrong magic"),
        pytest.param(struct.pack(">ib", 2**31 - 1, 1), id="size of 2 GB"),
    ],
)
def test_broken_openwire_frame_ends_that_connection_alone(wire_to, broker, bystander, data):
    wire = wire_to(broker, OPENWIRE_PORT)
    wire.offer(data)
    assert wire.is_closed_by_broker()
    assert bystander()
