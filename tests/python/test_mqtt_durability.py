"""What MQTT has confirmed survives SIGKILL. Mosquitto, which saves only when it stops, is stopped in good order."""

import signal

import pytest
from paho.mqtt.packettypes import PacketTypes as Type

from support.broker import KIND

pytestmark = pytest.mark.parametrize("level", ["3.1.1", "5"])


@pytest.fixture
def own(new_broker):
    return new_broker()


def crash(broker):
    broker.restart(signal.SIGTERM if KIND == "mosquitto" else signal.SIGKILL)


def test_sessions_and_their_messages_survive(own, paho, raw):
    kept = paho("kept", keep=True, to=own).subscribe("a/+", 1).subscribe("b", 1).subscribe("dropped")
    kept.unsubscribe("dropped")
    kept.disconnect()
    raw(own).resume("discarded").disconnect()
    raw(own).connect("discarded").subscribe("b")
    publisher = paho(to=own)
    for number, topic in enumerate(["a/1", "b", "a/2"]):
        publisher.publish(topic, number)
    for number in (3, 4):
        crash(own)
        paho(to=own).publish("b", number, 2)
    publisher = paho(to=own)
    publisher.publish("dropped", "not subscribed")
    kept = paho("kept", keep=True, to=own)
    assert kept.session_present
    assert [int(message.payload) for message in kept.rest()] == [0, 1, 2, 3, 4]
    assert not raw(own).resume("discarded").session_present


@pytest.mark.unlike_mosquitto("Mosquitto 2.0.11 loses shared subscriptions at a restart")
def test_a_shared_subscription_survives_with_the_sessions_that_have_it(own, paho):
    paho("kept", keep=True, to=own).subscribe("$share/group/t").disconnect()
    paho(to=own).publish("t", "before")
    crash(own)
    paho(to=own).publish("t", "after")
    assert paho("kept", keep=True, to=own).texts(2) == ["before", "after"]


def test_retained_messages_and_their_removal_survive(own, paho):
    publisher = paho(to=own)
    for topic, payload, qos in [("zero", "0", 0), ("a", "old", 1), ("a", "new", 2), ("b", "x", 1), ("b", "", 1)]:
        publisher.publish(topic, payload, qos, retain=True)
    crash(own)
    greeting = paho(to=own).subscribe("+", 2).rest()
    assert sorted((each.topic, each.payload, each.qos, each.retain) for each in greeting) == [
        ("a", b"new", 2, True),
        ("zero", b"0", 0, True),
    ]


def test_a_qos_2_message_from_a_client_is_passed_on_once(own, paho, raw):
    paho("subscriber", keep=True, to=own).subscribe("t", 2).disconnect()
    for payload, flags, is_released in [(b"first", 0, False), (b"first", 8, True), (b"second", 0, True)]:
        publisher = raw(own).resume("publisher")
        publisher.publish("t", payload, 2, 7, flags)
        assert publisher.expect_ack(Type.PUBREC, 7) == 0
        if is_released:
            publisher.ack(Type.PUBREL, 7)
            assert publisher.expect_ack(Type.PUBCOMP, 7) == 0
        crash(own)
    assert [message.payload for message in paho("subscriber", keep=True, to=own).rest()] == [b"first", b"second"]


def test_deliveries_to_a_client_go_on_where_they_were(own, paho, raw):
    client, publisher = raw(own).resume("subscriber"), paho(to=own)
    client.subscribe("t", 2)
    for payload, qos in [("received", 2), ("unanswered", 2), ("plain", 1)]:
        publisher.publish("t", payload, qos)
    received, *others = (client.receive() for _ in range(3))
    client.ack(Type.PUBREC, received.id)
    client.expect_ack(Type.PUBREL, received.id)
    crash(own)
    client = raw(own).resume("subscriber")
    client.expect_ack(Type.PUBREL, received.id)
    for before in others:
        again = client.receive()
        assert (again.payload, again.id, again.qos, again.duplicate) == (before.payload, before.id, before.qos, True)
    client.ack(Type.PUBCOMP, received.id)
    client.ack(Type.PUBACK, others[1].id)
    client.ack(Type.PUBREC, others[0].id)
    client.expect_ack(Type.PUBREL, others[0].id)
    crash(own)
    client = raw(own).resume("subscriber")
    client.expect_ack(Type.PUBREL, others[0].id)
    client.publish("t", b"next")
    assert client.receive().payload == b"next"


def test_the_will_of_a_connection_that_a_crash_ended_is_published(own, paho, raw):
    paho("watcher", keep=True, to=own).subscribe("status").disconnect()
    raw(own).connect("polite", will=("status", "cancelled", {})).disconnect()
    raw(own).connect("device", will=("status", "offline", {}))
    crash(own)
    watcher = paho("watcher", keep=True, to=own)
    assert [message.payload for message in [watcher.receive(), *watcher.rest()]] == [b"offline"]
