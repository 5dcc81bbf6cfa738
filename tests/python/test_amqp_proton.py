"""AMQP as applications use it, through Qpid Proton."""

import uuid

import pytest
from proton import Described, Message, Terminus, symbol, ulong
from proton.reactor import Container, Copy, DurableSubscription, LinkOption, Selector
from proton.utils import BlockingConnection, LinkDetached

from support.amqp import AMQP_PORT
from support.waiting import PATIENCE_SECONDS

pytestmark = pytest.mark.trunkline_only("Debian's ActiveMQ is built without AMQP")


class Topic(LinkOption):
    def apply(self, link):
        (link.source if link.is_receiver else link.target).capabilities.put_object(symbol("topic"))


@pytest.fixture
def connect_amqp(broker, cleanup):
    def connect(to=broker, container_id=None, port=AMQP_PORT, **options):
        container = Container()
        container.container_id = container_id or str(uuid.uuid4())
        connection = BlockingConnection(f"{to.host}:{port}", PATIENCE_SECONDS, container, **options)
        cleanup.callback(connection.close)
        return connection

    return connect


@pytest.fixture
def amqp(connect_amqp):
    return connect_amqp()


def send(connection, address, *messages, options=None):
    sender = connection.create_sender(address, name=str(uuid.uuid4()), options=options)
    for message in messages:
        sender.send(message if isinstance(message, Message) else Message(message))


def take(receiver):
    message = receiver.receive()
    receiver.accept()
    return message


def bodies(receiver, count):
    return [take(receiver).body for _ in range(count)]


@pytest.mark.parametrize("options", [{"sasl_enabled": False}, {"allowed_mechs": "ANONYMOUS"}, {"port": 61616}])
def test_a_message_keeps_all_that_it_says(connect_amqp, name, options):
    amqp = connect_amqp(**options)
    fields = {
        "body": {"list": [1, 2.5, None], ulong(7): uuid.uuid4()},
        "id": uuid.uuid4(),
        "correlation_id": ulong(9),
        "subject": "näme",
        "reply_to": "elsewhere",
        "durable": True,
        "priority": 200,
        "group_id": "group",
        "group_sequence": 3,
        "properties": {"big": 1 << 40, "flag": True},
        "annotations": {symbol("x-opt-note"): "kept"},
    }
    send(amqp, name, Message(**fields))
    received = take(amqp.create_receiver(name))
    assert {field: getattr(received, field) for field in fields} == fields


def test_a_large_message_passes(amqp, name):
    body = bytes(range(256)) * 20_000
    send(amqp, name, body)
    assert take(amqp.create_receiver(name)).body == body


def test_a_topic_is_named_by_capability_or_by_prefix(connect_amqp, amqp, name):
    subscribers = [amqp.create_receiver(name, options=Topic()), amqp.create_receiver(f"topic://{name}")]
    send(amqp, name, "to the queue")
    send(amqp, name, "one", options=Topic())
    send(amqp, f"topic://{name}", "two")
    assert [bodies(subscriber, 2) for subscriber in subscribers] == [["one", "two"]] * 2
    assert bodies(connect_amqp().create_receiver(f"queue://{name}"), 1) == ["to the queue"]


def test_a_reply_reaches_a_dynamic_node_through_the_relay(connect_amqp, amqp, name):
    replies = amqp.create_receiver(None, dynamic=True)
    address = replies.remote_source.address
    send(amqp, name, Message("ping", reply_to=address))
    server = connect_amqp()
    send(server, None, Message("pong", address=take(server.create_receiver(name)).reply_to))
    assert take(replies).body == "pong"
    replies.close()
    with pytest.raises(LinkDetached, match="amqp:not-found"):
        send(server, address, "too late")


def test_priority_expiry_selectors_and_browsing(amqp, name):
    def message(body, **fields):
        return Message(body, properties={"n": len(body)}, **fields)

    send(
        amqp, name, message("low", priority=1), message("expired", expiry_time=1), message("high", priority=9, ttl=600)
    )
    browser = amqp.create_receiver(name, name="browser", options=Copy())
    assert [browser.receive().body for _ in range(2)] == ["high", "low"]
    assert take(amqp.create_receiver(name, name="picky", options=Selector("n = 3"))).body == "low"
    assert 0 < take(amqp.create_receiver(name)).ttl <= 600


def test_a_delayed_message_is_overtaken(amqp, name):
    send(amqp, name, Message("late", annotations={symbol("x-opt-delivery-delay"): 1500}), "early")
    assert bodies(amqp.create_receiver(name), 2) == ["early", "late"]


def test_a_rejected_message_is_dead_lettered_with_its_cause(amqp, name):
    send(amqp, name, Message("poison", durable=True, id=name, properties={"mine": name}, expiry_time=4e9))
    receiver = amqp.create_receiver(name)
    receiver.receive()
    receiver.reject()
    dead = take(amqp.create_receiver("ActiveMQ.DLQ", options=Selector(f"mine = '{name}'")))
    assert (dead.body, dead.id, dead.expiry_time) == ("poison", name, 0)
    assert "rejected" in dead.properties["dlqDeliveryFailureCause"]


def test_what_was_confirmed_survives_sigkill(connect_amqp, new_broker, name):
    broker, topic = new_broker(), f"topic://{name}"
    amqp = connect_amqp(broker, "container")
    amqp.create_receiver(topic, name="kept", options=DurableSubscription())
    send(amqp, topic, Message("published", durable=True))
    send(amqp, name, *(Message(body, durable=True) for body in ("taken", "held", "waiting")))
    consumer = connect_amqp(broker)
    assert take(consumer.create_receiver(name)).body == "taken"
    consumer.close()
    amqp.close()
    broker.restart()
    amqp = connect_amqp(broker, "container")
    assert bodies(amqp.create_receiver(name), 2) == ["held", "waiting"]
    subscriber = amqp.create_receiver(topic, name="kept", options=DurableSubscription())
    assert subscriber.remote_source.durability == Terminus.DELIVERIES
    assert take(subscriber).body == "published"


def test_group_is_named_by_the_field_or_by_the_jms_property(amqp, name):
    receivers = [amqp.create_receiver(name, credit=10, name=link) for link in "ab"]
    by_property = {"properties": {"JMSXGroupID": "g"}}
    send(amqp, name, Message("1", group_id="g"), Message("2", **by_property), Message("3", **by_property))
    send(amqp, name, Message("4", group_id="h"))
    assert (bodies(receivers[0], 3), bodies(receivers[1], 1)) == (["1", "2", "3"], ["4"])


@pytest.mark.parametrize("version", ["1.2"])
def test_a_body_that_jms_lacks_survives_another_protocol(amqp, client, name):
    described = Described(symbol("example:point"), [1, 2])
    sent = [described, Described(ulong(7), "text"), [described], {"at": described}, {1: "one"}, 42, True]
    send(amqp, name, *sent)
    client.subscribe(f"/queue/{name}")
    for message in client.take(len(sent)):
        headers = {"JMS_AMQP_NATIVE": message.headers["JMS_AMQP_NATIVE"], "content-length": len(message.body)}
        client.send(f"/queue/{name}.back", message.body, headers)
    assert bodies(amqp.create_receiver(f"{name}.back"), len(sent)) == sent


def test_a_jms_client_is_told_the_kind_of_a_reply_to(connect_amqp, amqp, name):
    kind, note, topic = symbol("x-opt-jms-reply-to"), symbol("x-opt-note"), f"topic://{name}"
    jms = connect_amqp(properties={symbol("product"): "QpidJMS"}).create_receiver(topic)
    other = amqp.create_receiver(topic)
    temporary = amqp.create_receiver(None, dynamic=True).remote_source.address
    for reply_to, sent, added in [
        ("plain", {}, {kind: 0}),
        ("topic://replies", {note: "kept"}, {kind: 1}),
        (temporary, {}, {kind: 2}),
        ("plain", {kind: 1}, {}),
        ("plain", {symbol("x-opt-reply-type"): "topic"}, {}),
    ]:
        send(amqp, topic, Message("request", reply_to=reply_to, annotations=sent or None))
        marked = take(jms)
        assert (marked.annotations, marked.reply_to, marked.body) == (sent | added, reply_to, "request")
        assert (take(other).annotations or {}) == sent


def test_a_consumers_option_is_applied_or_refused(amqp, name):
    send(amqp, name, "stays")
    assert take(amqp.create_receiver(f"{name}?consumer.browser=true&consumer.prefetchSize=5")).body == "stays"
    assert take(amqp.create_receiver(name)).body == "stays"
    with pytest.raises(LinkDetached, match=r"amqp:invalid-field.*consumer\.exclusiv"):
        amqp.create_receiver(f"{name}?consumer.exclusiv=true")
