"""What MQTT 5 adds."""

import pytest
from paho.mqtt.packettypes import PacketTypes as Type

pytestmark = pytest.mark.parametrize("level", ["5"])


@pytest.fixture
def let_pass(raw, paho, name):
    """Waits until so many seconds have passed on the broker's own timers, by means of a delayed will."""

    def wait(seconds):
        clock = f"{name}/clock"
        watcher = paho().subscribe(clock)
        raw().resume(f"{name}-clock", will=(clock, "", {"WillDelayInterval": seconds})).close()
        watcher.receive()

    return wait


def test_properties_pass_unchanged_also_when_retained(paho, name):
    values = {
        "PayloadFormatIndicator": 1,
        "ContentType": "text/plain",
        "ResponseTopic": "answers/1",
        "CorrelationData": b"\0\xff",
        "UserProperty": [("k", "2"), ("a", ""), ("k", "1")],
    }
    client = paho().subscribe(name)
    client.publish(name, "x", retain=True, **values)
    for message in (client.receive(), paho().subscribe(name).receive()):
        assert {key: getattr(message.properties, key) for key in values} == values


def test_messages_expire_and_show_what_time_remains(paho, let_pass, name):
    paho(name, keep=True).subscribe(name).disconnect()
    publisher = paho()
    publisher.publish(name, "long", MessageExpiryInterval=1000)
    publisher.publish(name, "short", retain=True, MessageExpiryInterval=1)
    let_pass(2)
    [message] = paho(name, keep=True).rest()
    assert message.payload == b"long"
    assert 800 < message.properties.MessageExpiryInterval < 1000
    assert paho().subscribe(name).rest() == []


def test_a_session_lasts_as_long_as_connect_or_disconnect_says(raw, let_pass, name):
    raw().resume(f"{name}-none", SessionExpiryInterval=0).disconnect()
    raw().resume(f"{name}-short", SessionExpiryInterval=1).disconnect()
    raw().resume(f"{name}-ended").disconnect(SessionExpiryInterval=0)
    raw().resume(f"{name}-prolonged", SessionExpiryInterval=1).disconnect(SessionExpiryInterval=600)
    connected = raw().resume(f"{name}-connected", SessionExpiryInterval=1)
    connected.subscribe(name, 0)
    let_pass(3)
    present = [
        each for each in ("none", "short", "ended", "prolonged") if raw().resume(f"{name}-{each}").session_present
    ]
    assert present == ["prolonged"]
    connected.publish(name, b"alive")
    assert connected.receive().payload == b"alive"


def test_a_delayed_will_is_cancelled_by_a_return(raw, paho, let_pass, name):
    watcher = paho().subscribe(name)
    raw().resume(name, will=(name, "cancelled", {"WillDelayInterval": 2})).close()
    raw().resume(name)
    let_pass(3)
    assert watcher.rest() == []


@pytest.mark.unlike_mosquitto("Mosquitto 2.0.11 holds a delayed will past the end of its session")
def test_a_delayed_will_is_published_when_its_session_ends(raw, paho, name):
    watcher, delay = paho().subscribe(name), {"WillDelayInterval": 3600}
    for expiry in (0, 1):
        raw().connect(f"{name}-{expiry}", will=(name, "expired", delay), SessionExpiryInterval=expiry).close()
        assert watcher.texts(1) == ["expired"]
    raw().resume(name, will=(name, "resumed", delay))
    raw().resume(name, will=(name, "replaced", delay))
    raw().connect(name)
    assert [message.payload for message in watcher.rest()] == [b"replaced"]


def test_disconnect_can_ask_for_the_will(raw, paho, name):
    watcher = paho().subscribe(name)
    will = (name, "asked for", {"UserProperty": ("k", "v"), "MessageExpiryInterval": 600})
    raw().connect(name, will=will).disconnect(0x04)
    message = watcher.receive()
    assert (message.payload, message.properties.UserProperty) == (b"asked for", [("k", "v")])
    assert 500 < message.properties.MessageExpiryInterval <= 600


def test_a_client_may_set_and_change_topic_aliases(raw, paho, name):
    subscriber, publisher = paho().subscribe(f"{name}/+"), raw().connect(name)
    for topic in (f"{name}/a", "", f"{name}/b", ""):
        publisher.publish(topic, TopicAlias=publisher.granted.TopicAliasMaximum)
    messages = [subscriber.receive() for _ in range(4)]
    assert [message.topic[-1] for message in messages] == list("aabb")
    assert not any(hasattr(message.properties, "TopicAlias") for message in messages)


@pytest.mark.unlike_mosquitto("Mosquitto 2.0.11 sets no aliases")
def test_the_broker_sets_as_many_aliases_as_the_client_allows(raw, name):
    client = raw().connect(name, TopicAliasMaximum=1)
    client.subscribe(f"{name}/+", 0)
    for tail in "abab":
        client.publish(f"{name}/{tail}")
    shown = [
        (each.topic[-1:], getattr(each.properties, "TopicAlias", 0)) for each in (client.receive() for _ in "abab")
    ]
    assert shown == [("a", 1), ("b", 0), ("", 1), ("b", 0)]


@pytest.mark.unlike_mosquitto("Mosquitto 2.0.11 frees a place at PUBREC")
def test_no_more_is_in_flight_than_the_receive_maximum(raw, paho, name):
    client, publisher = raw().connect(name, ReceiveMaximum=2), paho()
    client.subscribe(name, 2)
    for number in range(4):
        publisher.publish(name, number, 2)
    first, second = client.receive(), client.receive()
    client.ack(Type.PUBREC, first.id)
    client.expect_ack(Type.PUBREL, first.id)
    client.ping()
    client.ack(Type.PUBCOMP, first.id)
    assert client.receive().payload == b"2"
    client.ping()
    client.ack(Type.PUBREC, second.id, b"\x80")
    assert client.receive().payload == b"3"


def test_a_message_too_large_for_one_client_skips_only_that_one(raw, paho, name):
    small, large = raw().connect(name, MaximumPacketSize=200), paho().subscribe(name)
    small.subscribe(name)
    large.publish(name, "x" * 200)
    large.publish(name, "fits")
    assert small.receive().payload == b"fits"
    assert large.texts(2) == ["x" * 200, "fits"]


def test_a_message_names_the_subscriptions_that_match(paho, name):
    client = paho(name, keep=True).subscribe(f"{name}/+", identifier=1).subscribe(f"{name}/a", identifier=268_435_455)
    client.subscribe(f"{name}/b", identifier=3).disconnect()
    paho().publish(f"{name}/a")
    messages = paho(name, keep=True).rest()
    assert sorted(each for message in messages for each in message.properties.SubscriptionIdentifier) == [
        1,
        268_435_455,
    ]


def test_no_local_leaves_out_only_the_clients_own_messages(paho, name):
    client = paho().subscribe(f"{name}/#", noLocal=True).subscribe(f"{name}/both")
    client.publish(f"{name}/a", "own")
    client.publish(f"{name}/both", "own, by the other filter")
    paho().publish(f"{name}/a", "foreign")
    assert [message.payload for message in client.rest()] == [b"own, by the other filter", b"foreign"]


def test_retain_options(paho, name):
    client = paho().subscribe(name, retainAsPublished=True)
    client.publish(name, "kept", retain=True)
    client.publish(name, "passing")
    assert [message.retain for message in client.rest()] == [True, False]
    for handling, expected in [(0, [1, 1]), (1, [1, 0]), (2, [0, 0])]:
        late = paho()
        assert [len(late.subscribe(name, retainHandling=handling).rest()) for _ in range(2)] == expected


@pytest.mark.parametrize("qos", range(3))
def test_each_shared_subscription_gives_a_message_to_one_member(paho, name, qos):
    members = [paho(f"{name}-{keep}", keep=keep).subscribe(f"$share/a/{name}/+", qos) for keep in (False, True)]
    other, publisher = paho().subscribe(f"$share/b/{name}/+", qos, identifier=5), paho()
    for number in range(10):
        publisher.publish(f"{name}/x", number, qos)
    copies = [other.receive() for _ in range(10)]
    assert [(int(each.payload), each.qos, each.properties.SubscriptionIdentifier) for each in copies] == [
        (number, qos, [5]) for number in range(10)
    ]
    assert sorted(members[0].texts(5) + members[1].texts(5)) == list("0123456789")


@pytest.mark.unlike_mosquitto("Mosquitto 2.0.11 sends retained messages to a shared subscription")
def test_a_shared_subscription_lasts_while_a_session_has_it(paho, name):
    share, publisher = f"$share/group/{name}", paho()
    paho(name, keep=True).subscribe(share).disconnect()
    publisher.publish(name, "waited", retain=True)
    member = paho(name, keep=True)
    assert member.texts(1) == ["waited"]
    member.unsubscribe(share)
    publisher.publish(name, "nobody's")
    late = paho().subscribe(share)
    publisher.publish(name, "new")
    assert late.texts(1) == ["new"]


@pytest.mark.unlike_mosquitto("Mosquitto drops what a departed member had not acknowledged")
def test_a_departed_members_message_goes_to_another_only_at_qos_1(raw, paho, name):
    share, publisher, first = f"$share/group/{name}", paho(), raw().resume(name)
    first.subscribe(share, 2)
    publisher.publish(name, "exactly once", 2)
    begun = first.receive()
    publisher.publish(name, "at least once", 1)
    first.receive()
    second = paho().subscribe(share, 2)
    first.close()
    assert [message.payload for message in [second.receive(), *second.rest()]] == [b"at least once"]
    again = raw().resume(name).receive()
    assert (again.payload, again.id, again.duplicate) == (b"exactly once", begun.id, True)


@pytest.mark.trunkline_only("Mosquitto offers aliases to all")
def test_a_client_that_may_send_messages_again_is_offered_no_aliases(raw, name):
    assert not hasattr(raw().resume(name).granted, "TopicAliasMaximum")


@pytest.mark.trunkline_only("Mosquitto has no STOMP")
@pytest.mark.parametrize("version", ["1.2"])
def test_text_that_stops_a_client_is_not_made_a_property(paho, client, name):
    subscriber = paho().subscribe(name)
    unsafe = {f"p{at}": f"a{letter}b" for at, letter in enumerate("\n\t\x7f\x85\ufdd0\ufeff\uffff\U0001fffe")}
    client.send(f"/topic/{name}", "x", unsafe | {"a\tb": "name", "content-type": "a\tb", "safe": "é😀"})
    properties = subscriber.receive().properties
    assert properties.UserProperty == [("safe", "é😀")]
    assert not hasattr(properties, "ContentType")


@pytest.mark.trunkline_only("Mosquitto has no STOMP")
@pytest.mark.parametrize("version", ["1.2"])
def test_text_that_stops_a_client_is_escaped_in_a_topic(paho, client, name):
    subscriber = paho().subscribe(f"{name}/#")
    client.send(f"/topic/{name}.a\tb\x85\uffff.%09é", "x", {"reply-to": "/topic/a\tb"})
    message = subscriber.receive()
    assert message.topic == f"{name}/a%09b%C2%85%EF%BF%BF/%09é"
    assert not hasattr(message.properties, "ResponseTopic")


@pytest.mark.trunkline_only("Mosquitto has no STOMP")
def test_a_property_without_a_name_is_no_stomp_header(paho, wire, name):
    paho().publish(f"$jms/queue/{name}", "x", UserProperty=[("", "nameless"), ("named", "kept")])
    wire.write(f"CONNECT\n\n\0SUBSCRIBE\ndestination:{name}\n\n\0".encode())
    frames = b""
    while frames.count(b"\0") < 2:
        frames += wire.read_bytes(1)
    assert b"\nnamed:kept\n" in frames
    assert b"nameless" not in frames
