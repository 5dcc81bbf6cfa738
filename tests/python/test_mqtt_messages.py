"""MQTT publishing and subscribing in every version: QoS, topics, filters and retained messages."""

import pytest
from paho.mqtt.packettypes import PacketTypes

from support.mqtt_client import Paho
from support.mqtt_wire import PROTOCOLS


def test_a_message_arrives_at_the_lower_of_both_qualities(paho, name):
    subscribers = [paho().subscribe(name, qos) for qos in range(3)]
    publisher = paho()
    for sent in range(3):
        publisher.publish(name, bytes([sent, 0, 255]), sent)
        for granted, subscriber in enumerate(subscribers):
            message = subscriber.receive()
            assert (message.topic, message.payload, message.qos) == (name, bytes([sent, 0, 255]), min(sent, granted))
            assert not message.retain
            assert not message.dup


@pytest.mark.parametrize("qos", range(3))
def test_messages_keep_their_order_across_topics(paho, name, qos):
    subscriber = paho().subscribe(f"{name}/0", qos).subscribe(f"{name}/1", qos)
    publisher = paho()
    for number in range(40):
        publisher.publish(f"{name}/{number % 2}", number, qos)
    assert subscriber.texts(40) == [str(number) for number in range(40)]


@pytest.mark.parametrize("level", ["3.1.1"])
def test_a_stream_longer_than_every_window_arrives_whole(raw, name):
    subscriber, publisher = raw().connect(f"{name}-s"), raw().connect(f"{name}-p")
    subscriber.subscribe(name, 0)
    publisher.write(b"".join(publisher.publish_packet(name, b"%d" % number) for number in range(5000)))
    assert [int(subscriber.receive().payload) for _ in range(5000)] == list(range(5000))


@pytest.mark.parametrize("level", ["5"])
def test_a_stream_at_qos_0_gives_way_to_the_window_of_a_later_subscription(raw, paho, name):
    client, publisher = raw().connect(name, ReceiveMaximum=1), paho()
    client.subscribe(f"{name}/stream", 0)
    client.write(client.publish_packet(f"{name}/stream") * 50)
    assert {client.receive().qos for _ in range(50)} == {0}
    client.subscribe(name, 1)
    for number in range(3):
        publisher.publish(name, number)
    for number in range(3):
        message = client.receive()
        assert int(message.payload) == number
        client.ping()
        client.ack(PacketTypes.PUBACK, message.id)


@pytest.mark.parametrize("size", [0, 127, 128, 16_384, 3_000_000])
@pytest.mark.parametrize("level", ["3.1.1", "5"])
def test_payloads_of_every_length_encoding(paho, name, size):
    client = paho().subscribe(name)
    client.publish(name, b"x" * size)
    assert client.receive().payload == b"x" * size


@pytest.mark.parametrize(
    ("topic_filter", "expected"),
    [
        ("#", ["", "/", "/a", "/a/", "/a/b", "//b", "/a/b/c", "/A"]),
        ("+", ["/", "/a", "/A"]),
        ("a/#", ["/a", "/a/", "/a/b", "/a/b/c"]),
        ("a/+", ["/a/", "/a/b"]),
        ("+/b", ["/a/b", "//b"]),
        ("+/+/#", ["/a/", "/a/b", "//b", "/a/b/c"]),
        ("", ["/"]),
    ],
)
@pytest.mark.parametrize("level", ["3.1.1"])
def test_wildcards_and_empty_levels(paho, name, topic_filter, expected):
    client = paho().subscribe(f"{name}/{topic_filter}")
    for suffix in ["", "/", "/a", "/a/", "/a/b", "//b", "/a/b/c", "/A"]:
        client.publish(name + suffix)
    assert [message.topic for message in client.rest()] == [name + suffix for suffix in expected]


@pytest.mark.parametrize("level", ["3.1.1"])
def test_characters_that_are_special_to_jms_are_plain(paho, name):
    topics = [f"{name}/{tail}" for tail in ["a.b", "a/b", "*", ">", "a,b", "a?b=c", " a ", "a", "%2C", ",", "é"]]
    topics += [f"/{name}", f" {name}"]
    client = paho()
    for topic in topics:
        client.subscribe(topic)
    everything = paho().subscribe(f"{name}/*")
    for topic in topics:
        client.publish(topic)
    assert [message.topic for message in client.rest()] == topics
    assert [message.topic for message in everything.rest()] == [f"{name}/*"]


@pytest.mark.parametrize("level", ["5"])
def test_a_wildcard_in_the_first_level_skips_dollar_topics_and_advisories(new_broker, paho):
    broker = new_broker()
    wide = paho(to=broker).subscribe("#").subscribe("+/x").subscribe("$share/group/+/x")
    named = paho(to=broker).subscribe("$data/#")
    named.publish("$data/x", "hidden", retain=True)
    assert named.texts(1) == ["hidden"]
    assert wide.subscribe("+/+").rest() == []


@pytest.mark.unlike_mosquitto("overlapping filters give one copy")
def test_overlapping_filters_give_one_copy_at_the_highest_quality(paho, name):
    client = paho().subscribe(f"{name}/#", 0).subscribe(f"{name}/+", 2).subscribe(f"{name}/a", 1)
    client.publish(f"{name}/a", qos=2)
    assert [message.qos for message in client.rest()] == [2]


def test_subscribing_again_replaces_and_unsubscribing_ends(paho, name):
    client = paho().subscribe(name, 2).subscribe(name, 0).subscribe(f"{name}/other")
    client.publish(name, qos=2)
    assert [message.qos for message in client.rest()] == [0]
    assert client.unsubscribe(name) == [0] * client.is_v5
    assert client.unsubscribe(name) == [0x11] * client.is_v5
    client.publish(name, "gone")
    client.publish(f"{name}/other", "stays")
    assert [message.payload for message in client.rest()] == [b"stays"]


def test_the_last_retained_message_of_each_topic_greets_a_subscription(paho, name):
    publisher, early = paho(), paho().subscribe(f"{name}/#")
    for topic, payload, qos in [("a", "old", 1), ("b", "zero", 0), ("a", "new", 2), ("c", "x", 1), ("c", "", 1)]:
        publisher.publish(f"{name}/{topic}", payload, qos, retain=True)
    publisher.publish(f"{name}/a", "passing")
    assert [message.retain for message in early.rest()] == [False] * 6
    late = paho()
    for _ in range(2):
        greeting = late.subscribe(f"{name}/+", 1).rest()
        assert sorted((each.payload, each.qos, each.retain) for each in greeting) == [(b"new", 1, 1), (b"zero", 0, 1)]


@pytest.mark.parametrize("level", ["5"])
def test_versions_reach_each_other(broker, paho, cleanup, name):
    old, new = Paho(broker.host, "3.1"), paho().subscribe(name)
    cleanup.callback(old.close)
    old.subscribe(name).publish(name, "from 3.1")
    new.publish(name, "from 5", UserProperty=("k", "v"), MessageExpiryInterval=600)
    assert old.texts(2) == new.texts(2) == ["from 3.1", "from 5"]


@pytest.mark.trunkline_only("Mosquitto has no STOMP")
@pytest.mark.parametrize("level", ["5"])
def test_a_topic_is_the_jms_topic_with_dots(broker, connect_to, paho, name):
    stomp, client = connect_to(broker), paho().subscribe(f"{name}/out/+")
    stomp.subscribe(f"/topic/{name}.v1/2.in")
    client.publish(f"{name}/v1.2/in", "request", UserProperty=("k", "v"), ResponseTopic=f"{name}/out/a,b")
    request = stomp.receive()
    assert (request.headers["k"], request.headers["persistent"]) == ("v", "true")
    stomp.send(request.headers["reply-to"], "answer", {"correlation-id": "7"})
    answer = client.receive()
    assert (answer.topic, answer.payload, answer.properties.CorrelationData) == (f"{name}/out/a,b", b"answer", b"7")


@pytest.mark.parametrize("level", ["3.1", "3.1.1"])
def test_a_bridge_gets_retain_flags_and_none_of_its_own_messages(raw, paho, level, name):
    bridge, protocol = raw(), PROTOCOLS[level]
    bridge.write(bridge.connect_packet(name).replace(protocol, protocol[:-1] + bytes([protocol[-1] | 0x80])))
    assert bridge.expect(PacketTypes.CONNACK) == b"\0\0"
    bridge.subscribe(name)
    bridge.publish(name, b"own")
    bridge.ping()
    paho().publish(name, "other", retain=True)
    message = bridge.receive()
    assert (message.payload, message.retain) == (b"other", True)
