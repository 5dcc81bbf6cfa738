"""WebSocket, frame by frame. tests/node has the clients that browsers use."""

import http.client
import struct

import pytest
import websocket
from websocket import ABNF

from support.broker import WEBSOCKET_PORT
from support.waiting import PATIENCE_SECONDS
from support.wire import frame

pytestmark = pytest.mark.trunkline_only("Debian's ActiveMQ has no WebSocket connector")

CONNECT = frame("CONNECT", {"accept-version": "1.2"})


@pytest.fixture
def open_to(cleanup):
    def make(broker, subprotocols=("v12.stomp",), scheme="ws", **options):
        url = f"{scheme}://{broker.host}:{WEBSOCKET_PORT}/any/path"
        opened = websocket.create_connection(
            url, PATIENCE_SECONDS, subprotocols=subprotocols, http_no_proxy=["*"], **options
        )
        cleanup.callback(opened.shutdown)
        return opened

    return make


def login(opened, connect=CONNECT):
    opened.send(connect)
    assert opened.recv().startswith("CONNECTED\n")
    return opened


@pytest.fixture
def socket(open_to, broker):
    return login(open_to(broker))


@pytest.mark.parametrize(
    ("offered", "agreed"), [(["v10.stomp", "v12.stomp", "other"], "v12.stomp"), (["stomp"], "stomp"), (None, None)]
)
def test_the_best_subprotocol_is_agreed_or_the_first_bytes_decide(open_to, broker, offered, agreed):
    assert login(open_to(broker, offered)).subprotocol == agreed


def test_each_message_is_one_whole_frame_and_text_where_it_can_be(socket, client, queue):
    bodies = ["é".encode(), b"\xff\xfe", b"a\0\n\nb", b"", "€".encode() * 200_000, b"last"]
    for body in bodies:
        client.send(queue, body, {"content-length": len(body)} if b"\0" in body or b"\xff" in body else {})
    socket.send(frame("SUBSCRIBE", {"destination": queue, "id": "1"}))
    for body in bodies:
        opcode, data = socket.recv_data()
        assert opcode == (ABNF.OPCODE_BINARY if b"\xff" in body else ABNF.OPCODE_TEXT)
        assert data.startswith(b"MESSAGE\n")
        assert data.partition(b"\n\n")[2] == body + b"\0"


def test_frames_may_be_split_over_messages_and_fragments(socket, client, queue):
    sent = frame("SEND", {"destination": queue, "receipt": "1"}, "€uro".encode())
    socket.send(sent[:10])
    socket.send_frame(ABNF.create_frame(sent[10:-5], ABNF.OPCODE_TEXT, fin=0))
    socket.ping(b"between")
    socket.send_frame(ABNF.create_frame(sent[-5:], ABNF.OPCODE_CONT))
    answers = dict(socket.recv_data(control_frame=True) for _ in range(2))
    assert answers == {ABNF.OPCODE_PONG: b"between", ABNF.OPCODE_TEXT: b"RECEIPT\nreceipt-id:1\n\n\0"}
    assert [message.body for message in client.drain(queue)] == ["€uro".encode()]


def test_an_idle_connection_gets_pongs_and_heart_beats(socket, open_to, broker):
    socket.ping(b"there?")
    assert socket.recv_data(control_frame=True) == (ABNF.OPCODE_PONG, b"there?")
    beating = login(open_to(broker), frame("CONNECT", {"accept-version": "1.2", "heart-beat": "0,100"}))
    assert beating.recv() == "\n"


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        pytest.param(b"\x88\x80mask", 1000, id="close"),
        pytest.param(b"\x88\x85\0\0\0\0\x03\xe9bye", 1001, id="close with a code"),
        pytest.param(b"\x88\x81\0\0\0\0\x03", 1002, id="close with half a code"),
        pytest.param(b"\x88\x82\0\0\0\0\x03\xed", 1002, id="close with a reserved code"),
        pytest.param(b"\x88\x83\0\0\0\0\x03\xe8\xff", 1007, id="close with a reason that is not UTF-8"),
        pytest.param(b"\x81\x01\n", 1002, id="unmasked"),
        pytest.param(b"\xc1\x80mask", 1002, id="reserved bit"),
        pytest.param(b"\x80\x80mask", 1002, id="stray continuation"),
        pytest.param(b"\x89\xfe\x01\x00mask", 1002, id="long ping"),
        pytest.param(b"\x81\x81\0\0\0\0\xff", 1007, id="not UTF-8"),
        pytest.param(b"\x82\xff" + struct.pack("!Q", 2**63) + b"mask", 1009, id="huge"),
    ],
)
def test_the_closing_frame_gives_the_cause(socket, sent, code):
    socket.sock.sendall(sent)
    closing = socket.recv_frame()
    assert (closing.opcode, closing.data[:2]) == (ABNF.OPCODE_CLOSE, struct.pack("!H", code))


@pytest.mark.parametrize(
    ("subprotocol", "opening", "answer"),
    [
        ("mqtt", b"\x10\x0c\0\4MQTT\4\2\0\0\0\0", b"\x20\x02\0\0"),
        ("amqp", b"AMQP\0\1\0\0", b"AMQP\0\1\0\0"),
    ],
    ids=["mqtt", "amqp"],
)
def test_a_binary_protocol_takes_no_text_messages(open_to, broker, subprotocol, opening, answer):
    binary, textual = open_to(broker, [subprotocol]), open_to(broker, [subprotocol])
    binary.send_binary(opening)
    assert binary.recv() == answer
    textual.send(opening, ABNF.OPCODE_TEXT)
    assert textual.recv_frame().data[:2] == struct.pack("!H", 1003)


def status_of(broker, headers):
    upgrade = {"Upgrade": "WebSocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "a"}
    connection = http.client.HTTPConnection(broker.host, WEBSOCKET_PORT, timeout=PATIENCE_SECONDS)
    connection.request("GET", "/", headers=upgrade | headers)
    status = connection.getresponse().status
    connection.close()
    return status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 101),
        ({"Host": "mq.example:61614", "Origin": "https://MQ.example"}, 101),
        ({"Host": "[::1]:61614", "Origin": "http://localhost:3000"}, 101),
        ({"Host": "mq.example", "Origin": "https://mq.example.other.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-WebSocket-Protocol": "chat"}, 400),
        ({"Upgrade": ""}, 426),
        ({"Sec-WebSocket-Version": "8"}, 426),
        ({f"header-{number}": "x" for number in range(200)}, 431),
    ],
)
def test_a_request_is_answered_with(broker, headers, status):
    assert status_of(broker, headers) == status


def test_more_origins_can_be_allowed(new_broker, tmp_path):
    (tmp_path / "trunkline.toml").write_text('[websocket]\nallowed_origins = ["https://App.example:443/"]')
    broker = new_broker("--config", tmp_path / "trunkline.toml")
    origins = ["https://app.example", "http://app.example", "https://app.example:8443"]
    assert [status_of(broker, {"Origin": origin}) for origin in origins] == [101, 403, 403]
    assert status_of(new_broker("--allow-origin", "*"), {"Origin": "https://other.example"}) == 101


def test_wss_carries_a_large_message(listening, open_to, authority, queue):
    broker = listening(f"wss:{WEBSOCKET_PORT}", options=authority.server.flags)
    socket, body = login(open_to(broker, scheme="wss", sslopt={"context": authority.context()})), "x" * 1_000_000
    socket.send(frame("SEND", {"destination": queue}, body.encode()))
    socket.send(frame("SUBSCRIBE", {"destination": queue, "id": "1"}))
    assert socket.recv().endswith(f"\n\n{body}\0")
