"""Advisory topics, as a STOMP client reads them."""

import json

import pytest

from support.client import DEAD_LETTERS
from support.site import ONE_BY_ONE, now_ms, plainly, without_restart, without_transaction

ADVISORY = "/topic/ActiveMQ.Advisory"
pytestmark = pytest.mark.trunkline_only("ActiveMQ is run without XStream, which writes its advisories")


def next_about(listener, text):
    """The name and fields of the next command that mentions the text."""
    message = next(message for message in iter(listener.receive, None) if text.encode() in message.body)
    [command] = json.loads(message.body).items()
    return command


@plainly
def test_connections_are_announced_and_replayed(site, name):
    early = site.listen(f"{ADVISORY}.Connection")
    subject = site.connect({"client-id": name})
    late = site.listen(f"{ADVISORY}.Connection")
    for listener in (early, late):
        command, fields = next_about(listener, name)
        assert (command, fields["clientId"]) == ("ConnectionInfo", name)
    subject.disconnect()
    assert next_about(late, f'"{fields["connectionId"]["value"]}"')[0] == "RemoveInfo"


@plainly
@pytest.mark.parametrize("kind", ["Queue", "Topic"])
def test_consumers_are_counted_and_replayed(site, name, kind):
    destination = f"/{kind.lower()}/{name}"
    first = site.listen(destination)
    listener = site.listen(f"{ADVISORY}.Consumer.{kind}.{name}")
    events = listener.take(1)
    site.listen(destination)
    first.disconnect()
    events += listener.take(2)
    assert [event.headers["consumerCount"] for event in events] == ["1", "2", "1"]
    assert events[0].headers["originBrokerURL"].endswith(f"://{site.broker.host}:61616")
    assert [next(iter(json.loads(event.body))) for event in events] == ["ConsumerInfo", "ConsumerInfo", "RemoveInfo"]


@without_transaction
def test_destinations_are_announced_and_replayed(site, queue, name):
    site.send(f"{queue}.old", "x")
    site.interrupt()
    listener = site.listen(f"{ADVISORY}.Queue")
    site.send(f"{queue}.new", "x")
    for suffix in ("old", "new"):
        command, fields = next_about(listener, name)
        assert (command, fields["operationType"]) == ("DestinationInfo", 0)
        assert f"{name}.{suffix}" in str(fields["destination"])


@plainly
def test_advisory_in_xml(site, queue, name):
    listener = site.listen(f"{ADVISORY}.Consumer.Queue.{name}", transformation="jms-xml")
    site.listen(queue)
    message = listener.receive()
    assert (message.headers["transformation"], message.body[:14]) == ("jms-advisory-xml", b"<ConsumerInfo>")


@without_restart
def test_expiry_is_announced(site, queue, name):
    listener = site.listen(f"{ADVISORY}.Expired.Queue.{name}")
    site.send(queue, "x", expires=now_ms() + 100)
    expired = listener.receive().headers["orignalMessageId"]
    dead = site.listen(DEAD_LETTERS, selector=f"JMSMessageID = '{expired}'").receive()
    assert dead.headers["original-destination"] == queue


@without_restart
def test_dead_letter_is_announced(serve):
    site = serve()
    listener = site.listen(f"{ADVISORY}.MessageDLQd.Queue.q")
    site.send("/queue/q", "poison")
    [poison] = site.consume("/queue/q", verb="nack")
    assert listener.receive().headers["orignalMessageId"] == poison.headers["message-id"]


@plainly
@pytest.mark.parametrize("kind", ["Queue", "Topic"])
def test_slow_consumer_is_announced(serve, kind):
    site = serve()
    listener = site.listen(f"{ADVISORY}.SlowConsumer.{kind}.slow")
    site.listen(f"/{kind.lower()}/slow", ONE_BY_ONE | {"activemq.prefetchSize": 1})
    site.client.send_all(f"/{kind.lower()}/slow", ["x"] * 2000)
    assert listener.receive().headers["consumerId"]


@without_restart
def test_full_destination_is_announced(policy):
    site = policy("max_messages = 1", 'when_full = "drop-oldest"')
    listener = site.listen(f"{ADVISORY}.FULL.>")
    site.send_each("/queue/q", "ab")
    assert listener.receive().headers["destination"] == f"{ADVISORY}.FULL.Queue.q"


@without_transaction
def test_idle_destination_is_removed_and_a_used_one_stays(policy):
    site = policy('idle_timeout = "300ms"', match=">")
    site.send("/queue/holding", "kept")
    site.interrupt()
    consumer = site.listen("/queue/watched")
    listener = site.listen(f"{ADVISORY}.Queue")
    site.listen("/queue/idle").disconnect()
    _, fields = next_about(listener, '"operationType":1')
    assert fields["destination"]["string"] == "idle"
    assert consumer.until_marker("/queue/watched") == []
    assert site.holds("/queue/holding") == ["kept"]
