"""A packet that breaks MQTT's rules gets the reason code that the standard names, and ends only its connection."""

import pytest
from paho.mqtt.packettypes import PacketTypes as Type

from support.mqtt_wire import PROTOCOLS, field, packet, short

MALFORMED, PROTOCOL_ERROR = 0x81, 0x82
DISALLOWED = "\x01\t\n\x1f\x7f\x9f\ufdd0\ufdef\ufffe\uffff\U0001fffe\U0010ffff"
own_code = pytest.mark.unlike_mosquitto("Mosquitto 2.0.11 gives another reason code or none, or lets it pass")


def case(title, data, reason, *marks):
    return pytest.param(data, reason, id=title, marks=marks)


def publish(properties):
    return packet(0x30, field("t"), bytes([len(properties)]), properties)


def subscribe(options, topic_filter="t", properties=b"\0"):
    return packet(0x82, short(1), properties, field(topic_filter), bytes([options]))


@pytest.mark.parametrize("level", ["5"])
@pytest.mark.parametrize(
    ("data", "reason"),
    [
        case("reserved type", b"\0\0", MALFORMED, own_code),
        case("length of five bytes", b"\x30\xff\xff\xff\xff\x01", MALFORMED, own_code),
        case("padded length", b"\xc0\x80\0", MALFORMED, own_code),
        case("padded length of properties", packet(0x30, field("t"), b"\x80\0"), MALFORMED, own_code),
        case("padded subscription id", subscribe(0, properties=b"\x03\x0b\x81\0"), MALFORMED, own_code),
        case("PUBACK reason", packet(0x40, short(1), b"\x01"), PROTOCOL_ERROR, own_code),
        case("PUBREL reason", packet(0x62, short(1), b"\x80"), PROTOCOL_ERROR, own_code),
        case("DISCONNECT reason", packet(0xE0, b"\x05"), PROTOCOL_ERROR, own_code),
        case("QoS 3", packet(0x36, field("t"), short(1), b"\0"), MALFORMED),
        case("topic not UTF-8", packet(0x30, field(b"\xed\xa0\x80"), b"\0"), MALFORMED),
        case("topic with null", packet(0x30, field("a\0"), b"\0"), MALFORMED),
        case("topic with a tab", packet(0x30, field("a\tb"), b"\0"), MALFORMED),
        case("filter with a tab", subscribe(0, "a\tb"), MALFORMED),
        case("property with a tab", publish(b"\x03" + field("a\tb")), MALFORMED, own_code),
        case("topic past the end", packet(0x30, short(9), b"t"), MALFORMED),
        case("wildcard in topic", packet(0x30, field("a/+"), b"\0"), 0x90, own_code),
        case("empty topic", packet(0x30, field(""), b"\0"), PROTOCOL_ERROR),
        case("packet id 0", packet(0x32, field("t"), short(0), b"\0"), PROTOCOL_ERROR),
        case("unknown property", publish(b"\x7f\0"), MALFORMED),
        case("misplaced property", publish(b"\x24\0"), MALFORMED),
        case("repeated property", publish(b"\x01\0\x01\0"), PROTOCOL_ERROR, own_code),
        case("subscription id from a client", publish(b"\x0b\x01"), PROTOCOL_ERROR, own_code),
        case("wildcard in response topic", publish(b"\x08" + field("#")), PROTOCOL_ERROR, own_code),
        case("alias 0", publish(b"\x23\0\0"), 0x94, own_code),
        case("alias too high", publish(b"\x23\xff\xff"), 0x94),
        case("alias not set", packet(0x30, field(""), b"\x03\x23\0\x01"), PROTOCOL_ERROR),
        case("too large", b"\x30\xff\xff\xff\x7f", 0x95, own_code),
        case("SUBSCRIBE flags", b"\x80" + subscribe(0)[1:], MALFORMED),
        case("no filter", packet(0x82, short(1), b"\0"), PROTOCOL_ERROR, own_code),
        case("reserved option", subscribe(0x40), MALFORMED),
        case("retain handling 3", subscribe(0x30), PROTOCOL_ERROR, own_code),
        case("no local when shared", subscribe(0x04, "$share/g/t"), PROTOCOL_ERROR, own_code),
        case("subscription id 0", subscribe(0, properties=b"\x02\x0b\0"), PROTOCOL_ERROR, own_code),
        case("CONNECT of no version", packet(0x10, b"\0\4MQTT\x09\2\0\0", field("again")), PROTOCOL_ERROR, own_code),
        case("second CONNECT", packet(0x10, b"\0\4MQTT\5\2\0\0\0", field("again")), PROTOCOL_ERROR, own_code),
        case("a server's packet", packet(0xD0), PROTOCOL_ERROR, own_code),
        case("AUTH without a method", packet(0xF0), PROTOCOL_ERROR, own_code),
        case("expiry after none", packet(0xE0, b"\0\x05\x11\0\0\0\x01"), PROTOCOL_ERROR),
    ],
)
def test_version_5_is_told_why(raw, name, data, reason):
    bystander, offender = raw().connect(f"{name}-bystander"), raw().connect(name)
    offender.write(data)
    offender.expect_end(reason)
    bystander.ping()


@pytest.mark.parametrize("level", ["3.1.1"])
@pytest.mark.parametrize(
    "data",
    [
        packet(0x30, field("a/#")),
        packet(0x30, field("")),
        packet(0x60, short(1)),
        packet(0xF0),
        subscribe(3, properties=b""),
        subscribe(0, "a/#/b", b""),
        packet(0xA2, short(1)),
    ],
    ids=["wildcard", "empty topic", "PUBREL flags", "AUTH", "QoS 3", "bad filter", "no filter"],
)
def test_version_3_is_closed_without_a_word(raw, name, data):
    client = raw().connect(name)
    client.write(data)
    with pytest.raises(ConnectionError):
        client.read()


@pytest.mark.parametrize("level", ["5"])
@pytest.mark.parametrize(
    ("data", "reason"),
    [
        case("not CONNECT", packet(0xC0), None),
        case("unknown protocol", packet(0x10, field("HTTP"), b"\4\2\0\0", field("c")), None),
        case("unknown level", packet(0x10, field("MQTT"), b"\6\2\0\0", field("c")), 1),
        case("reserved flag", packet(0x10, field("MQTT"), b"\4\3\0\0", field("c")), None),
        case("password alone", packet(0x10, field("MQTT"), b"\4\x42\0\0", field("c"), field("p")), None),
        case("no id to keep", packet(0x10, field("MQTT"), b"\4\0\0\0", field("")), 2),
        case("no id to keep in 3.1", packet(0x10, field("MQIsdp"), b"\3\0\0\0", field("")), 2),
        case("will QoS alone", packet(0x10, field("MQTT"), b"\5\x0a\0\0\0", field("c")), MALFORMED, own_code),
        case("receive maximum 0", packet(0x10, field("MQTT"), b"\5\2\0\0\3\x21\0\0", field("c")), 0x82, own_code),
        case("method", packet(0x10, field("MQTT"), b"\5\2\0\0\4\x15", field("x"), field("c")), 0x8C),
        case("will topic", packet(0x10, field("MQTT"), b"\5\6\0\0\0\0\0\0", field("#"), field("")), 0x90, own_code),
        case("too large", b"\x10\xff\xff\xff\x01\0\4MQTT\5", 0x95, own_code),
    ],
)
def test_a_bad_connect_is_refused(raw, data, reason):
    client = raw()
    client.write(data)
    if reason is not None:
        assert client.expect(Type.CONNACK)[:2] == bytes([0, reason])
    with pytest.raises(ConnectionError):
        client.read()


def test_text_that_a_subscriber_may_hang_up_at_ends_only_its_sender(raw, name):
    subscriber = raw().connect(name)
    subscriber.subscribe(f"{name}/#")
    for number, letter in enumerate(DISALLOWED):
        text, sender = f"{name}/a{letter}b", f"{name}-{number}"
        places = [(text, {})]
        if subscriber.is_v5:
            values = [("ContentType", text), ("ResponseTopic", text)]
            values += [("UserProperty", [pair]) for pair in ((text, "value"), ("name", text))]
            places += [(name, dict([value])) for value in values]
        for topic, properties in places:
            publisher, testator = raw().connect(sender), raw()
            publisher.publish(topic, b"bad", qos=1, flags=1, **properties)
            publisher.expect_end()
            testator.write(testator.connect_packet(sender, will=(topic, b"bad", properties)))
            testator.expect_end()
    # These border on the disallowed ones.
    topic = f"{name}/ ~\xa0\ufdcf\ufdf0\ufeff\ufffd\U0001f600"
    raw().connect(f"{name}-good").publish(topic, b"good")
    message = subscriber.receive()
    assert (message.topic, message.payload) == (topic, b"good")


@pytest.mark.unlike_mosquitto("Mosquitto refuses control characters in every string")
def test_a_client_id_and_a_user_name_may_hold_control_characters(raw, level, name):
    client = raw()
    client.write(packet(0x10, PROTOCOLS[level], b"\x82\0\0", b"\0" * client.is_v5, field(f"{name}\n"), field("a\tb")))
    assert client.expect(Type.CONNACK)[1] == 0


@pytest.mark.unlike_mosquitto("Mosquitto refuses control characters in every string")
@pytest.mark.parametrize("level", ["5"])
def test_the_properties_of_an_acknowledgement_may_hold_control_characters(raw, name):
    client = raw().connect(name)
    client.subscribe(name)
    raw().connect(f"{name}-sender").publish(name, b"x", qos=1)
    properties = b"\x1f" + field("Error\n\tat") + b"\x26" + field("trace") + field("a\n")
    client.ack(Type.PUBACK, client.receive().id, bytes([0x80, len(properties)]) + properties)
    client.ping()


@own_code
@pytest.mark.parametrize("level", ["5"])
def test_version_5_refuses_a_request_and_goes_on(raw, name):
    client = raw().connect(name)
    assert [client.subscribe(text) for text in ("a/#/b", "$share/g", "/" * 300, name)] == [0x8F, 0x8F, 0x8F, 1]
    client.publish("/" * 300, qos=1)
    assert client.expect_ack(Type.PUBACK, 1) == 0x90
    client.ack(Type.PUBREL, 5)
    assert client.expect_ack(Type.PUBCOMP, 5) == 0x92
    client.ack(Type.PUBREC, 5)
    assert client.expect_ack(Type.PUBREL, 5) == 0x92


@own_code
@pytest.mark.parametrize("level", ["5"])
def test_passing_the_brokers_receive_maximum_or_keep_alive_is_named(raw, name):
    silent, hasty = raw().connect(f"{name}-silent", keep_alive=1), raw().connect(name)
    most = hasty.granted.ReceiveMaximum
    hasty.write(b"".join(packet(0x34, field(name), short(number + 1), b"\0") for number in range(most + 1)))
    for number in range(most):
        hasty.expect_ack(Type.PUBREC, number + 1)
    hasty.expect_end(0x93)
    silent.expect_end(0x8D)
