"""MQTT sessions: resumption, take-over, wills and keep-alive."""

import pytest
from paho.mqtt.packettypes import PacketTypes as Type


def test_a_kept_session_collects_messages_in_order_until_a_clean_start(paho, level, name):
    first = paho(name, keep=True).subscribe(f"{name}/0", 1).subscribe(f"{name}/1", 1)
    assert not first.session_present
    first.disconnect()
    publisher = paho()
    for number in range(30):
        publisher.publish(f"{name}/{number % 2}", number)
    second = paho(name, keep=True)
    assert second.session_present or level == "3.1"
    assert [int(message.payload) for message in second.rest()] == list(range(30))
    second.disconnect()
    publisher.publish(f"{name}/0", "discarded")
    clean = paho(name)
    publisher.publish(f"{name}/0", "not subscribed")
    assert (clean.session_present, clean.rest()) == (False, [])
    clean.disconnect()
    assert not paho(name, keep=True).session_present


def test_a_subscription_at_qos_0_is_kept_but_collects_nothing(raw, paho, name):
    first = raw().resume(name)
    first.subscribe(name, 0)
    first.disconnect()
    publisher = paho()
    publisher.publish(name, "missed", 0)
    publisher.rest()
    second = raw().resume(name)
    publisher.publish(name, "heard")
    assert second.receive().payload == b"heard"


def test_unfinished_deliveries_are_resumed_in_order_with_their_ids(raw, paho, name):
    first, publisher = raw().resume(name), paho()
    first.subscribe(name, 2)
    for number, qos in enumerate([1, 2, 1, 2, 1]):
        publisher.publish(name, number, qos)
    sent = [first.receive() for _ in range(5)]
    first.ack(Type.PUBACK, sent[0].id)
    first.ack(Type.PUBREC, sent[1].id)
    first.expect_ack(Type.PUBREL, sent[1].id)
    first.disconnect()
    publisher.publish(name, "later")
    second = raw().resume(name)
    second.expect_ack(Type.PUBREL, sent[1].id)
    again = [second.receive() for _ in range(4)]
    assert [(each.payload, each.id, each.qos, each.duplicate) for each in again[:3]] == [
        (each.payload, each.id, each.qos, True) for each in sent[2:]
    ]
    assert (again[3].payload, again[3].duplicate) == (b"later", False)
    assert again[3].id not in [each.id for each in sent[1:]]


def test_a_repeated_qos_2_message_is_passed_on_once_until_it_is_released(raw, paho, name):
    subscriber = paho().subscribe(name, 2)
    for attempts in ([0, 8], [8]):
        publisher = raw().resume(name)
        for flags in attempts:
            publisher.publish(name, b"once", 2, 7, flags)
            publisher.expect_ack(Type.PUBREC, 7)
    publisher.ack(Type.PUBREL, 7)
    publisher.expect_ack(Type.PUBCOMP, 7)
    publisher.publish(name, b"new", 2, 7)
    publisher.expect_ack(Type.PUBREC, 7)
    publisher.ack(Type.PUBREL, 7)
    publisher.expect_ack(Type.PUBCOMP, 7)
    assert [message.payload for message in subscriber.rest()] == [b"once", b"new"]


@pytest.mark.unlike_mosquitto("Mosquitto 2.0.11 gives no reason, and keeps back the will")
def test_a_second_connection_takes_over(raw, paho, name):
    watcher = paho().subscribe(f"{name}/will")
    first = raw().resume(name, will=(f"{name}/will", "replaced", {}))
    first.subscribe(name)
    second = raw().resume(name)
    first.expect_end(0x8E)
    assert watcher.texts(1) == ["replaced"]
    watcher.publish(name, "to the new one")
    assert second.receive().payload == b"to the new one"


def test_a_will_is_published_unless_the_client_disconnects(raw, paho, name):
    watcher = paho().subscribe(name, 2)
    raw().connect(name, will=(name, "polite", {})).disconnect()
    raw().connect(name, will=(name, "lost", {}), will_flags=0x30).close()
    will = watcher.receive()
    assert (will.payload, will.qos, will.retain) == (b"lost", 2, False)
    kept = paho().subscribe(name).receive()
    assert (kept.payload, kept.retain) == (b"lost", True)
    breaker = raw().connect(name, will=(name, "rude", {}))
    breaker.write(b"\0\0")
    assert watcher.texts(1) == ["rude"]


@pytest.mark.parametrize("level", ["5"])
def test_a_silent_client_is_dropped_and_its_will_published(raw, paho, name):
    watcher = paho().subscribe(name)
    silent = raw().connect(name, keep_alive=1, will=(name, "silent", {}))
    assert watcher.texts(1) == ["silent"]
    silent.expect_end()


@pytest.mark.parametrize("level", [pytest.param("3.1", marks=pytest.mark.unlike_mosquitto("it refuses")), "3.1.1", "5"])
def test_clients_without_ids_do_not_replace_each_other(raw):
    clients = [raw().connect("") for _ in range(2)]
    for client in clients:
        client.ping()
    if clients[0].is_v5:
        assert len({client.granted.AssignedClientIdentifier for client in clients}) == 2


@pytest.mark.parametrize("level", ["3.1.1"])
def test_packets_may_follow_connect_at_once_and_arrive_in_pieces(raw, name):
    client = raw()
    for byte in client.connect_packet(name) + client.publish_packet(name, b"x", 1, 9):
        client.write(bytes([byte]))
    assert client.expect(Type.CONNACK) == b"\0\0"
    client.expect_ack(Type.PUBACK, 9)
