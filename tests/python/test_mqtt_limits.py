"""MQTT at the limits that an operator sets."""

import pytest
from paho.mqtt.packettypes import PacketTypes as Type

pytestmark = pytest.mark.trunkline_only("it needs Trunkline's configuration")


@pytest.fixture
def configured(new_broker, tmp_path):
    def make(text):
        (tmp_path / "trunkline.toml").write_text(text)
        return new_broker("--config", tmp_path / "trunkline.toml")

    return make


def inboxes_of_one(when_full):
    return f'[[policy]]\nmatch = "topic://Trunkline.Inbox"\nmax_messages = 1\nwhen_full = "{when_full}"\n'


@pytest.mark.parametrize("level", ["5"])
def test_a_full_session_delays_only_the_messages_for_it(configured, raw):
    broker = configured(inboxes_of_one("block"))
    subscriber, publisher = raw(broker).resume("subscriber"), raw(broker).resume("publisher")
    subscriber.subscribe("full")
    publisher.publish("full", b"fits", 1, 1)
    publisher.expect_ack(Type.PUBACK, 1)
    for flags in (0, 8):
        publisher.publish("full", b"waits", 2, 2, flags)
    publisher.publish("other", b"passes", 1, 3)
    publisher.expect_ack(Type.PUBACK, 3)
    publisher.ping()
    subscriber.ack(Type.PUBACK, subscriber.receive().id)
    assert publisher.expect_ack(Type.PUBREC, 2) == 0
    waited = subscriber.receive()
    subscriber.ack(Type.PUBACK, waited.id)
    publisher.publish("full", b"next")
    assert [waited.payload, subscriber.receive().payload] == [b"waits", b"next"]


@pytest.mark.parametrize("level", ["3.1.1", "5"])
def test_a_refused_message_is_never_confirmed(configured, raw):
    broker = configured(inboxes_of_one("reject"))
    client = raw(broker).resume("subscriber")
    client.subscribe("full")
    client.disconnect()
    publisher = raw(broker).connect("publisher")
    publisher.publish("full", qos=1)
    assert publisher.expect_ack(Type.PUBACK, 1) == 0
    publisher.publish("full", qos=0)
    publisher.ping()
    publisher.publish("full", qos=2)
    if publisher.is_v5:
        assert publisher.expect_ack(Type.PUBREC, 1) == 0x97
    else:
        with pytest.raises(ConnectionError):
            publisher.read()
