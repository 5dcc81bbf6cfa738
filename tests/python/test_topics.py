"""Topics, and durable subscriptions to them."""

import pytest

from support.client import Refused, texts
from support.versions import latest


@pytest.fixture
def durable(name):
    # In STOMP 1.0, ActiveMQ removes a subscription only if it is named like the client.
    return {"activemq.subscriptionName": name}


@pytest.fixture
def owner(connect, name):
    """Connects with the client id that owns the durable subscription."""
    return lambda: connect({"client-id": name})


@pytest.fixture
def subscribe_and_leave(owner, durable):
    def run(topic, **headers):
        subscriber = owner()
        subscriber.subscribe(topic, durable, **headers)
        subscriber.disconnect()

    return run


@pytest.fixture
def catch_up(owner, durable):
    """Resumes the durable subscription, and returns what it had kept. The marker is red, to pass selectors."""

    def run(topic, **headers):
        subscriber = owner()
        subscriber.subscribe(topic, durable, **headers)
        kept = subscriber.until_marker(topic, persistent="true", colour="red")
        subscriber.disconnect()
        return texts(kept)

    return run


def test_every_subscriber_gets_every_message(connect, client, topic):
    subscribers = [connect() for _ in range(3)]
    for subscriber in subscribers:
        subscriber.subscribe(topic)
    client.send_all(topic, "abc")
    assert [texts(subscriber.take(3)) for subscriber in subscribers] == [["a", "b", "c"]] * 3


def test_topic_keeps_nothing_for_later_subscribers(client, topic):
    client.send(topic, "missed", persistent="true")
    client.subscribe(topic)
    assert client.until_marker(topic) == []


def test_two_subscriptions_on_one_connection_each_get_a_copy(client, topic):
    subscriptions = {client.subscribe(topic), client.subscribe(topic)}
    client.send(topic, "twice")
    assert {message.headers["subscription"] for message in client.take(2)} == subscriptions


def test_no_local_hides_the_connections_own_messages(connect, client, topic):
    client.subscribe(topic, {"activemq.noLocal": "true"})
    client.send(topic, "own")
    connect().send(topic, "foreign")
    assert client.receive().body == b"foreign"


@latest
def test_slow_subscriber_loses_nothing(connect, client, topic):
    slow = connect()
    slow.subscribe(topic, {"activemq.prefetchSize": 100}, ack="client")
    sent = [str(number) for number in range(2000)]
    client.send_all(topic, sent)
    received = []
    while len(received) < len(sent):
        received += slow.take(100)
        slow.ack(received[-1])
    assert texts(received) == sent


def test_durable_subscription_keeps_messages_while_away(client, subscribe_and_leave, catch_up, topic):
    subscribe_and_leave(topic)
    client.send_all(topic, "abc", persistent="true")
    assert catch_up(topic) == ["a", "b", "c"]
    assert catch_up(topic) == []


def test_selector_applies_while_away(client, subscribe_and_leave, catch_up, topic):
    subscribe_and_leave(topic, selector="colour = 'red'")
    for colour in ("blue", "red"):
        client.send(topic, colour, colour=colour, persistent="true")
    assert catch_up(topic, selector="colour = 'red'") == ["red"]


@latest
def test_changed_selector_starts_afresh(client, subscribe_and_leave, catch_up, topic):
    subscribe_and_leave(topic, selector="colour = 'red'")
    client.send(topic, "old", colour="red", persistent="true")
    assert catch_up(topic, selector="colour <> 'blue'") == []


@latest
def test_changed_topic_starts_afresh(client, subscribe_and_leave, catch_up, topic):
    subscribe_and_leave(topic)
    client.send(topic, "old", persistent="true")
    assert catch_up(f"{topic}.other") == []


def test_unacknowledged_messages_are_kept(client, owner, durable, catch_up, topic):
    subscriber = owner()
    subscriber.subscribe(topic, durable, ack="client")
    client.send_all(topic, "ab", persistent="true")
    subscriber.ack(subscriber.take(2)[0])
    subscriber.disconnect()
    assert catch_up(topic) == ["b"]


def test_plain_unsubscribe_only_pauses(client, owner, durable, catch_up, topic):
    subscriber = owner()
    subscriber.unsubscribe(subscriber.subscribe(topic, durable))
    client.send(topic, "kept", persistent="true")
    subscriber.disconnect()
    assert catch_up(topic) == ["kept"]


def test_unsubscribe_with_the_name_removes_it(client, owner, durable, subscribe_and_leave, catch_up, topic):
    subscribe_and_leave(topic)
    client.send(topic, "discarded", persistent="true")
    remover = owner()
    remover.unsubscribe("any", durable)
    remover.disconnect()
    assert catch_up(topic) == []


def test_active_subscription_cannot_be_removed_or_joined(owner, durable, topic):
    subscriber = owner()
    subscription = subscriber.subscribe(topic, durable)
    with pytest.raises(Refused, match=r"in use|active"):
        subscriber.unsubscribe(subscription, durable)
    with pytest.raises(Refused, match=r"in use|active"):
        subscriber.subscribe(topic, durable)
    assert subscriber.until_marker(topic) == []


def test_removing_an_unknown_subscription_is_refused(owner, durable, name):
    with pytest.raises(Refused, match=name):
        owner().unsubscribe("any", durable)


@latest
def test_subscription_belongs_to_its_client_id(connect, name, durable, subscribe_and_leave, catch_up, topic):
    subscribe_and_leave(topic)
    stranger = connect({"client-id": f"{name}-stranger"})
    stranger.send(topic, "for the owner", persistent="true")
    stranger.subscribe(topic, durable)
    assert stranger.until_marker(topic, persistent="true") == []
    assert catch_up(topic)[0] == "for the owner"


def test_queue_cannot_be_subscribed_to_durably(owner, durable, queue):
    with pytest.raises(Refused, match=r"(?i)durabl"):
        owner().subscribe(queue, durable)
