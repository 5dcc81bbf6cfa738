"""Queues: order, sharing, prefetch, priority, expiry and browsing."""

import itertools
import time

import pytest

from support.client import DEAD_LETTERS, Refused, texts
from support.versions import latest, only, since_1_1
from support.waiting import wait_until

either_persistence = pytest.mark.parametrize("persistent", ["true", "false"])


def numbers(count):
    return [str(number) for number in range(count)]


def browse(client, queue, **headers):
    subscription = client.subscribe(queue, browser="true", **headers)
    seen = list(itertools.takewhile(lambda message: "browser" not in message.headers, iter(client.receive, None)))
    client.unsubscribe(subscription)
    return texts(seen)


@either_persistence
def test_queue_keeps_messages_in_order_and_gives_each_once(connect, queue, persistent):
    connect().send_all(queue, numbers(100), persistent=persistent)
    consumer = connect()
    assert texts(consumer.drain(queue, persistent=persistent)) == numbers(100)
    assert consumer.drain(queue) == []


def test_consumers_take_turns(connect, client, queue):
    consumers = [connect(), connect()]
    for consumer in consumers:
        consumer.subscribe(queue)
        consumer.send(f"{queue}.other", "")  # ActiveMQ opens the prefetch window only after the receipt.
    client.send_all(queue, numbers(10))
    shares = sorted(texts(consumer.take(5)) for consumer in consumers)
    assert shares == [numbers(10)[0::2], numbers(10)[1::2]]


def test_subscriptions_on_one_connection_are_told_apart(client, queue):
    subscriptions = {client.subscribe(f"{queue}.{part}"): f"{queue}.{part}" for part in "ab"}
    for destination in subscriptions.values():
        client.send(destination, destination)
    assert {message.headers["subscription"]: message.body.decode() for message in client.take(2)} == subscriptions


def test_unsubscribe_stops_delivery(connect, client, queue):
    client.unsubscribe(client.subscribe(queue))
    client.send(queue, "for another")
    assert texts(connect().drain(queue)) == ["for another"]


def test_subscriptions_may_share_an_id_and_the_newest_ends_first(connect, client, queue):
    for destination in (queue, f"{queue}.newer"):
        client.confirm(client.stomp.subscribe, destination, id="1")
    client.send(f"{queue}.newer", "to the newer")
    assert texts(client.take(1)) == ["to the newer"]
    client.unsubscribe("1")
    client.send(f"{queue}.newer", "for another")
    client.send(queue, "to the older")
    assert texts(client.take(1)) == ["to the older"]
    assert texts(connect().drain(f"{queue}.newer")) == ["for another"]


@only("1.0")
def test_1_0_needs_no_subscription_id(connect, client, queue):
    client.confirm(client.stomp.subscribe, queue)
    client.send(queue, "first")
    assert "subscription" not in client.receive().headers
    client.confirm(client.stomp.unsubscribe, destination=queue)
    client.send(queue, "second")
    assert texts(connect().drain(queue)) == ["second"]


def test_name_without_a_prefix_is_a_queue(client, name, queue):
    client.send(name, "plain")
    [message] = client.drain(queue)
    assert message.headers["destination"] == queue


def test_queue_and_topic_of_one_name_are_separate(client, queue, topic):
    client.send(topic, "for the topic")
    assert client.drain(queue) == []


def test_prefetch_limits_what_a_consumer_holds(connect, client, queue):
    client.send_all(queue, numbers(5))
    client.subscribe(queue, {"activemq.prefetchSize": 2}, ack="client-individual")
    assert texts(client.take(2)) == ["0", "1"]
    assert texts(connect().drain(queue)) == ["2", "3", "4"]


def test_each_ack_makes_room_for_the_next(client, queue):
    client.send_all(queue, numbers(5))
    client.subscribe(queue, {"activemq.prefetchSize": 1}, ack="client")
    for expected in numbers(5):
        message = client.receive()
        assert message.body.decode() == expected
        client.ack(message)


def test_auto_ack_flows_past_the_prefetch(client, queue):
    client.send_all(queue, numbers(20))
    client.subscribe(queue, {"activemq.prefetchSize": 1})
    assert texts(client.take(20)) == numbers(20)


@either_persistence
def test_higher_priority_comes_first_and_equals_keep_their_order(client, queue, persistent):
    sent = [(priority, turn) for turn in range(2) for priority in (4, 0, 9, 1, 8, 5, 2, 7, 3, 6)]
    for priority, turn in sent:
        client.send(queue, f"{priority} {turn}", priority=priority, persistent=persistent)
    client.subscribe(queue)
    expected = sorted(sent, key=lambda message: -message[0])
    assert texts(client.take(len(sent))) == [f"{priority} {turn}" for priority, turn in expected]


@latest
def test_priority_holds_over_a_long_backlog(client, queue):
    client.send_all(queue, numbers(3000), priority=1)
    client.send(queue, "urgent", priority=9)
    client.subscribe(queue, {"activemq.prefetchSize": 1}, ack="client")
    assert client.receive().body == b"urgent"


def test_message_that_has_expired_is_not_delivered(client, queue):
    client.send(queue, "stale", expires=1)
    client.send(queue, "fresh", expires=int(time.time() + 3600) * 1000)
    assert texts(client.drain(queue)) == ["fresh"]


@latest
def test_only_persistent_messages_that_expire_become_dead_letters(client, name, queue):
    expires_ms = int(time.time() * 1000) + 300
    client.send(queue, "transient", expires=expires_ms, label=name)
    client.send(queue, "persistent", expires=expires_ms, label=name, persistent="true")
    wait_until(lambda: time.time() * 1000 > expires_ms + 1, "the messages to expire")
    assert client.drain(queue, persistent="true") == []

    client.subscribe(DEAD_LETTERS, selector=f"label = '{name}'")
    dead = client.receive()
    assert dead.body == b"persistent"
    assert (dead.headers["original-destination"], dead.headers["expires"]) == (queue, "0")
    assert dead.headers["originalExpiration"] == str(expires_ms)
    assert client.until_marker(DEAD_LETTERS, label=name, persistent="true") == []


@since_1_1
def test_browser_shows_messages_and_leaves_them(client, queue):
    client.send_all(queue, numbers(5))
    assert browse(client, queue) == numbers(5)
    left = client.drain(queue)
    assert texts(left) == numbers(5)
    assert not any("redelivered" in message.headers for message in left)


@since_1_1
def test_browsing_ends_with_a_marker(client, queue):
    subscription = client.subscribe(queue, browser="true")
    end = client.receive()
    assert end.headers == {"browser": "end", "subscription": subscription, "destination": queue, "message-id": "0"}
    assert end.body == b""


@since_1_1
def test_browser_applies_its_selector(client, queue):
    for colour in ("red", "blue", "red"):
        client.send(queue, colour, colour=colour)
    assert browse(client, queue, selector="colour = 'red'") == ["red", "red"]


@latest
def test_browser_shows_messages_that_await_an_ack(connect, client, queue):
    client.send(queue, "held")
    client.subscribe(queue, ack="client")
    client.receive()
    assert browse(connect(), queue) == ["held"]


@only("1.0")
def test_browsing_is_refused_in_1_0(client, queue):
    with pytest.raises(Refused, match=r"(?i)brows"):
        client.subscribe(queue, browser="true")
