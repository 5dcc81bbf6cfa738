"""The three ack modes, NACK, and what comes back flagged as redelivered."""

import pytest

from support.client import DEAD_LETTERS, Refused, texts
from support.versions import latest, only, since_1_1


def hold(client, queue, ack, **headers):
    """Sends a, b and c, and receives them without acknowledging."""
    client.send_all(queue, "abc", **headers)
    subscription = client.subscribe(queue, ack=ack)
    return subscription, client.take(3)


def redelivered(messages):
    return [message.headers.get("redelivered") for message in messages]


def test_auto_ack_needs_no_ack(connect, client, queue):
    _, messages = hold(client, queue, "auto")
    assert redelivered(messages) == [None] * 3
    assert "ack" not in messages[0].headers
    client.disconnect()
    assert connect().drain(queue) == []


def test_client_ack_covers_all_earlier_messages(connect, client, queue):
    _, messages = hold(client, queue, "client")
    client.ack(messages[1])
    client.disconnect()
    assert texts(connect().drain(queue)) == ["c"]


def test_individual_ack_covers_one_message(connect, client, queue):
    _, messages = hold(client, queue, "client-individual")
    client.ack(messages[1])
    client.disconnect()
    assert texts(connect().drain(queue)) == ["a", "c"]


def test_client_ack_covers_only_its_own_subscription(connect, client, queue):
    hold(client, f"{queue}.other", "client")
    _, messages = hold(client, queue, "client")
    client.ack(messages[2])
    client.disconnect()
    assert texts(connect().drain(f"{queue}.other")) == ["a", "b", "c"]


def test_only_1_2_has_an_ack_header(client, version, queue):
    _, messages = hold(client, queue, "client")
    assert ("ack" in messages[0].headers) == (version == "1.2")


@pytest.mark.parametrize("ending", ["unsubscribe", "disconnect", "drop"])
def test_unacknowledged_messages_come_back_in_order_and_flagged(connect, client, queue, ending):
    subscription, first = hold(client, queue, "client")
    if ending == "unsubscribe":
        client.unsubscribe(subscription)
    else:
        getattr(client, ending)()
    successor = connect()
    successor.subscribe(queue)
    again = successor.take(3)
    assert [message.headers["message-id"] for message in again] == [message.headers["message-id"] for message in first]
    assert redelivered(again) == ["true"] * 3


def test_message_beyond_the_prefetch_is_not_flagged(connect, client, queue):
    client.send_all(queue, "ab")
    client.subscribe(queue, {"activemq.prefetchSize": 1}, ack="client")
    client.receive()
    client.disconnect()
    again = connect().drain(queue)
    assert texts(again) == ["a", "b"]
    assert redelivered(again) == ["true", None]


def test_second_ack_of_a_message_is_refused(client, queue):
    _, messages = hold(client, queue, "client-individual")
    client.ack(messages[0])
    with pytest.raises(Refused, match="ACK"):
        client.ack(messages[0])
    client.ack(messages[1])


@since_1_1
def test_nack_makes_a_persistent_message_a_dead_letter(connect, client, name, queue):
    _, messages = hold(client, queue, "client-individual", persistent="true", label=name)
    client.nack(messages[1])
    client.disconnect()

    inspector = connect()
    assert texts(inspector.drain(queue, persistent="true")) == ["a", "c"]
    inspector.subscribe(DEAD_LETTERS, selector=f"label = '{name}'")
    dead = inspector.receive()
    assert dead.body == b"b"
    assert dead.headers["message-id"] == messages[1].headers["message-id"]
    assert dead.headers["original-destination"] == queue


@since_1_1
def test_nack_discards_a_message_that_is_not_persistent(connect, client, name, queue):
    _, messages = hold(client, queue, "client", label=name)
    client.nack(messages[0])
    client.disconnect()

    inspector = connect()
    assert texts(inspector.drain(queue)) == ["b", "c"]
    inspector.subscribe(DEAD_LETTERS, selector=f"label = '{name}'")
    assert inspector.until_marker(DEAD_LETTERS, label=name, persistent="true") == []


@latest
def test_nack_in_client_mode_covers_one_message(connect, client, queue):
    _, messages = hold(client, queue, "client")
    client.nack(messages[1])
    client.disconnect()
    assert texts(connect().drain(queue)) == ["a", "c"]


@since_1_1
def test_nack_makes_room_in_the_prefetch(client, queue):
    client.send_all(queue, "ab")
    client.subscribe(queue, {"activemq.prefetchSize": 1}, ack="client-individual")
    client.nack(client.receive())
    assert client.receive().body == b"b"


@only("1.0")
def test_nack_is_refused_in_1_0(client, queue):
    subscription, messages = hold(client, queue, "client")
    client.stomp.send_frame("NACK", {"message-id": messages[0].headers["message-id"], "subscription": subscription})
    with pytest.raises(Refused, match="NACK"):
        client.answer()
    client.ack(messages[0])
