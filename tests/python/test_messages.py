"""What a message looks like when it arrives: bodies, headers and their escapes."""

import random
import time

import pytest

from support.client import texts
from support.versions import latest, only, since_1_1
from support.wire import frame


@pytest.fixture
def round_trip(client, queue):
    client.subscribe(queue)

    def run(body="body", headers=None, **more):
        client.send(queue, body, headers, **more)
        return client.receive()

    return run


def test_plain_message_has_the_default_headers(client, queue):
    subscription = client.subscribe(queue)
    before_ms = int(time.time() * 1000)
    client.send(queue, "hello")
    headers = client.receive().headers
    assert before_ms <= int(headers.pop("timestamp")) <= time.time() * 1000
    assert headers.pop("message-id").startswith("ID:")
    assert headers == {"destination": queue, "subscription": subscription, "expires": "0", "priority": "4"}


def test_message_ids_are_unique_across_connections(connect, queue):
    for _ in range(2):
        connect().send_all(queue, ["a", "b"])
    assert len({message.headers["message-id"] for message in connect().drain(queue)}) == 4


def test_standard_and_custom_headers_arrive_unchanged(round_trip):
    headers = {
        "correlation-id": "order-17",
        "reply-to": "/topic/answers",
        "type": "invoice",
        "priority": "7",
        "persistent": "true",
        "expires": "99999999999999",
        "timestamp": "1234567",
        "content-type": "application/json;charset=utf-8",
        "city": "Zürich 東京",
        "empty": "",
    }
    arrived = round_trip(headers=headers).headers
    assert {name: arrived.get(name) for name in headers} == headers


def test_sender_cannot_set_the_brokers_headers(round_trip):
    forged = {"message-id": "forged", "subscription": "forged", "redelivered": "true", "JMSXUserID": "forged"}
    arrived = round_trip(headers=forged).headers
    assert "forged" not in arrived.values()
    assert not {"redelivered", "receipt"} & arrived.keys()


def test_persistent_false_is_not_shown(round_trip):
    assert "persistent" not in round_trip(persistent="false").headers


@pytest.mark.parametrize("text", ["", "two\n\nparagraphs\r\n", "naïve 東京 🚂"], ids=["empty", "lines", "unicode"])
def test_body_without_content_length_is_text(round_trip, text):
    message = round_trip(text)
    assert message.body.decode() == text
    assert "content-length" not in message.headers


@pytest.mark.parametrize("body", [b"", b"\0", bytes(range(256))], ids=["empty", "nul", "every byte"])
def test_body_with_content_length_is_bytes(round_trip, body):
    message = round_trip(body, {"content-length": len(body)})
    assert message.body == body
    assert message.headers["content-length"] == str(len(body))


@latest
def test_amq_msg_type_chooses_bytes_without_a_length(round_trip):
    assert round_trip("four", {"amq-msg-type": "bytes"}).headers["content-length"] == "4"


@pytest.mark.parametrize("persistent", ["true", "false"])
def test_large_body_arrives_whole(wire, queue, persistent):
    body = random.Random(1).randbytes(8 << 20)
    wire.login().confirm("SEND", {"destination": queue, "persistent": persistent, "content-length": len(body)}, body)
    wire.confirm("SUBSCRIBE", {"destination": queue, "id": "1"})
    assert wire.expect("MESSAGE").body == body


@since_1_1
def test_escaped_header_values_survive(round_trip):
    value = "colon: newline\n backslash\\ not-an-escape\\n"
    assert round_trip(note=value).headers["note"] == value


@latest
def test_carriage_return_survives_in_1_2(round_trip):
    assert round_trip(note="a\rb\r").headers["note"] == "a\rb\r"


@since_1_1
def test_spaces_around_a_value_are_kept(round_trip):
    assert round_trip(note=" padded ").headers["note"] == " padded "


@only("1.0")
def test_spaces_around_a_value_are_trimmed_in_1_0(round_trip):
    assert round_trip(note=" padded ").headers["note"] == "padded"


@pytest.mark.parametrize(("reader", "written"), [("1.0", r"a:b\d"), ("1.1", r"a\cb\\d"), ("1.2", r"a\cb\\d")])
def test_header_is_escaped_for_the_readers_version(connect_to, broker, wire, queue, reader, written):
    connect_to(broker).send(queue, "body", note=r"a:b\d")
    wire.login(reader).confirm("SUBSCRIBE", {"destination": queue, "id": "1"})
    assert wire.expect("MESSAGE").headers["note"] == written


@pytest.mark.differs("A newline in a header stays escaped for a STOMP 1.0 reader; ActiveMQ lets it start a new header.")
def test_newline_in_a_value_cannot_add_a_header_for_a_1_0_reader(connect_to, broker, queue):
    connect_to(broker, "1.2").send(queue, "body", note="text\nadded:yes")
    [message] = connect_to(broker, "1.0").drain(queue)
    assert "added" not in message.headers
    assert message.body == b"body"


@latest
def test_header_line_without_a_colon_has_an_empty_value(client, wire, queue):
    wire.login().write(f"SEND\ndestination:{queue}\nflag\nreceipt:1\n\n\0".encode())
    wire.expect("RECEIPT")
    assert client.drain(queue)[0].headers["flag"] == ""


def test_first_of_a_repeated_header_counts(round_trip):
    assert round_trip(colour=("red", "blue")).headers["colour"] == "red"


@only("1.0", "1.2")
def test_lines_may_end_with_crlf(client, wire, version, queue):
    wire.write(f"CONNECT\r\naccept-version:{version}\r\n\r\n\0".encode())
    wire.expect("CONNECTED")
    wire.write(f"\r\n\r\nSEND\r\ndestination:{queue}\r\nnote:clean\r\nreceipt:1\r\n\r\nbody\0".encode())
    wire.expect("RECEIPT")
    [message] = client.drain(queue)
    assert (message.headers["note"], message.body) == ("clean", b"body")


@latest
def test_frames_may_arrive_a_byte_at_a_time(client, wire, queue):
    wire.login()
    first = frame("SEND", {"destination": queue, "content-length": 3}, b"a\0b")
    for byte in first + b"\n\n" + frame("SEND", {"destination": queue, "receipt": "1"}, b"second"):
        wire.write(bytes([byte]))
    wire.expect("RECEIPT")
    assert texts(client.drain(queue)) == ["a\0b", "second"]
