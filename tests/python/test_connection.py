"""Opening and closing a STOMP connection, receipts and heart-beats."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.client import Refused, texts
from support.versions import latest, since_1_1
from support.waiting import PATIENCE_SECONDS
from support.wire import frame


def test_connected_names_the_version_session_and_server(client, version):
    headers = client.connected.headers
    assert headers["version"] == version
    assert headers["session"]
    assert "/" in headers["server"]


@pytest.mark.parametrize(
    ("offer", "agreed"), [("1.0,1.1,1.2", "1.2"), ("1.2,1.0", "1.2"), ("1.0,1.1", "1.1"), ("1.1,9.9", "1.1")]
)
def test_highest_common_version_is_chosen(wire, offer, agreed):
    wire.write(frame("CONNECT", {"accept-version": offer}))
    assert wire.expect("CONNECTED").headers["version"] == agreed


def test_no_offer_means_1_0(wire):
    wire.write(frame("CONNECT"))
    assert wire.expect("CONNECTED").headers["version"] == "1.0"


@pytest.mark.parametrize("login", [{}, {"login": "anyone"}, {"login": "admin", "passcode": "anything"}], ids=str)
def test_any_login_or_none_is_admitted(connect, queue, login):
    client = connect(login)
    client.send(queue, "admitted")
    assert texts(client.drain(queue)) == ["admitted"]


def test_client_id_is_the_session_and_is_unique(connect, name, queue):
    first = connect({"client-id": name})
    assert first.connected.headers["session"] == name
    with pytest.raises(Refused, match=name):
        connect({"client-id": name})
    first.send(queue, "unharmed")


def test_client_id_is_free_again_after_disconnect(connect, name):
    connect({"client-id": name}).disconnect()
    assert connect({"client-id": name}).connected.headers["session"] == name


def test_pipelined_receipts_come_in_order(client, queue):
    receipts = [f"r{number}" for number in range(50)]
    for receipt in receipts:
        client.stomp.send(queue, "body", receipt=receipt)
    assert [client.answer().headers["receipt-id"] for _ in receipts] == receipts


def test_every_pipelined_persistent_send_gets_its_receipt(client, queue):
    receipts = {f"r{number}" for number in range(50)}
    for receipt in receipts:
        client.stomp.send(queue, "body", receipt=receipt, persistent="true")
    assert {client.answer().headers["receipt-id"] for _ in receipts} == receipts


def test_disconnect_receipt_covers_earlier_sends(connect, queue):
    producer = connect()
    producer.stomp.send(queue, "last words", persistent="true")
    producer.disconnect()
    assert texts(connect().drain(queue, persistent="true")) == ["last words"]


def test_stomp_py_leaves_a_with_block_cleanly(client, queue):
    with client.stomp as connection:
        connection.send(queue, "body")
    assert not client.stomp.is_connected()


def test_subscribe_receipt_comes_before_the_first_message(wire, queue):
    wire.login().confirm("SEND", {"destination": queue}, b"waiting")
    wire.write(frame("SUBSCRIBE", {"destination": queue, "id": "1", "receipt": "subscribed"}))
    assert [wire.read().command, wire.read().command] == ["RECEIPT", "MESSAGE"]


@since_1_1
def test_heart_beats_are_off_unless_asked_for(client):
    assert client.connected.headers["heart-beat"] == "0,0"


@since_1_1
def test_broker_agrees_to_the_heart_beats_asked_for(connect):
    assert connect(heartbeats=(20_000, 30_000)).connected.headers["heart-beat"] == "30000,20000"


@since_1_1
def test_broker_sends_heart_beats_on_a_quiet_connection(wire, version):
    wire.login(version, {"heart-beat": "0,100"})
    assert wire.read_bytes(4) == b"\n" * 4


@latest
def test_stomp_py_with_heart_beats_sees_the_brokers(connect, queue):
    client = connect(heartbeats=(10_000, 100), heart_beat_receive_scale=100)
    beats = threading.Semaphore(0)
    client.inbox.on_heartbeat = beats.release
    for _ in range(3):
        assert beats.acquire(timeout=PATIENCE_SECONDS)
    client.send(queue, "still here")


def test_client_that_beats_outlives_one_that_is_silent(wire_to, broker, queue):
    beating = wire_to(broker).login("1.2", {"heart-beat": "1000,100"})
    silent = wire_to(broker).login("1.2", {"heart-beat": "1500,0"})
    with ThreadPoolExecutor() as pool:
        closed = pool.submit(silent.is_closed_by_broker)
        while not closed.done():
            beating.write(beating.read_bytes(1))  # Each of the broker's beats is answered with one.
    assert closed.result()
    beating.confirm("SEND", {"destination": queue})


@since_1_1
def test_messages_of_a_silent_client_go_to_another(client, wire, version, queue):
    client.send(queue, "held")
    wire.login(version, {"heart-beat": "1000,0"})
    wire.write(frame("SUBSCRIBE", {"destination": queue, "id": "1", "ack": "client"}))
    wire.expect("MESSAGE")
    client.subscribe(queue)
    assert client.receive().headers["redelivered"] == "true"
