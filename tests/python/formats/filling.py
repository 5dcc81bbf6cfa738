"""Real clients store one of everything. A new kind of record gets its step here, and its check in the tests."""

import contextlib
import functools
import subprocess

import CosNotifyChannelAdmin as admins
import proton
from CosNaming import NameComponent, NamingContextExt
from omniORB import any as anys
from paho.mqtt.packettypes import PacketTypes

from faults.load import SMALL_JVM
from formats.sample import DOMAIN, PASSWORD, USER, api_of
from support import channel_clients as events
from support.api import at
from support.broker import ROOT
from support.corba import CORBA_PORT, the_orb
from support.dds import Peer, reading
from support.federate import Federate
from support.links import await_route
from support.logins import Amqp, Stomp
from support.mqtt_wire import MqttWire, field, packet
from support.prepared import prepare_branch

CONFIGURATION = """
[security]
allow_anonymous = true
anonymous_groups = ["admins"]

[[separate_store]]
name = "apart"
match = "queue://*.apart"

[[policy]]
match = "*.once"
delivery = "exactly-once"

[[policy]]
match = "*.latest"
last_value_key = "key"

[[policy]]
match = "*.journalled"
journal_size = "1MB"

[[policy]]
match = "topic://*.recovered"
recover_count = 2
"""
CENTURY_MS = 100 * 365 * 86_400_000
FOR_EVER = 0xFFFFFFFF
WATCHING = "symbol = 'SUN' AND price > LATEST(symbol = 'MS', price)"
PERSISTENT = {"persistent": "true"}


def stomp(broker, client_id=None):
    return contextlib.closing(Stomp(broker.host, USER, PASSWORD, client_id))


@functools.cache
def _java_class_path():
    classes, source = ROOT / "target/sample", ROOT / "tests/java/formats/SampleMessages.java"
    path = f"{classes}:/usr/share/activemq/lib/*:/usr/share/java/slf4j-nop.jar:{ROOT}/target/jars/artemis/*"
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", path, "-d", classes, source], check=True)
    return path


def java(broker, name):
    subprocess.run(["java", *SMALL_JVM, "-cp", _java_class_path(), "SampleMessages", broker.url, name], check=True)


def queues(broker, name):
    api = api_of(broker)
    with stomp(broker) as client:

        def send(queue, body, **headers):
            client.send(f"/queue/{name}.{queue}", body, PERSISTENT | headers)

        for number in range(4):
            send("stomp", f"stomp {number} €", priority=number, colour="red")
        subscription = client.subscribe(f"/queue/{name}.stomp", ack="client-individual")
        consumed, rejected, *_ = client.take(4)
        client.ack(consumed)
        client.nack(rejected)
        client.unsubscribe(subscription)
        send("apart", "in a separate store")
        send("once", "the first", AMQ_DUPLICATE_ID="id")
        send("latest", "old", key="k"), send("latest", "new", key="k")
        send("journalled", "journalled")
        send("certified", "certified", AMQ_REPORT_TO=f"{name}.reports", expires=2 * CENTURY_MS)
        send("due", "scheduled", AMQ_SCHEDULED_DELAY=CENTURY_MS, AMQ_SCHEDULED_PERIOD=1000, AMQ_SCHEDULED_REPEAT=2)
        send("dropped", "gone with its queue")
        transaction = client.begin()
        send("committed", "committed", transaction=transaction)
        client.commit(transaction)
    api.delete(at("queues", f"{name}.dropped"))
    api.send(f"{name}.paused", "from the API", persistent=True)
    api.post(at("queues", f"{name}.paused", "pause"))
    prepare_branch(broker, f"{name}-branch", f"{name}.prepared", ["prepared"])
    with contextlib.closing(Amqp(broker.host)) as amqp:
        for body in ["text", b"\0bytes", {"map": [1, 2.5]}, [proton.symbol("list")]]:
            amqp.put(f"{name}.amqp", body, durable=True, subject="subject", properties={"n": 1}, correlation_id="c")


def topics(broker, name):
    with stomp(broker, name) as client:
        topic = f"/topic/{name}.quotes"
        client.unsubscribe(client.subscribe(topic, {"activemq.subscriptionName": "watching", "selector": WATCHING}))
        client.send(topic, "MS", PERSISTENT, symbol="MS", price=50)
        client.send(topic, "SUN at 51", PERSISTENT, symbol="SUN", price=51)
        client.send(f"/topic/{name}.recovered", "recovered", PERSISTENT)
        client.send(f"/topic/{name}.retained", "retained", PERSISTENT | {"ActiveMQ.Retain": "true"})


def mqtt_session(broker, name, **settings):
    wire = MqttWire(broker.host, "5")
    connect = wire.connect_packet(f"{name}-mqtt", clean=False, SessionExpiryInterval=FOR_EVER, **settings)
    body = bytearray(connect[2:])
    body[7] |= 0xC0  # A user and a password follow.
    wire.write(packet(0x10, body, field(USER), field(PASSWORD)))
    wire.session_present, code = wire.expect(PacketTypes.CONNACK)[:2]
    assert code == 0
    return contextlib.closing(wire)


def mqtt(broker, name):
    """A session that leaves in the middle of QoS 2, both ways."""
    with mqtt_session(broker, name, will=(f"{name}/will", "gone", {"WillDelayInterval": FOR_EVER - 1})) as wire:
        wire.subscribe(f"{name}/mqtt/#", 2), wire.subscribe(f"$share/group/{name}/shared")
        with contextlib.closing(MqttWire(broker.host, "5").connect("publisher")) as publisher:
            publisher.publish(f"{name}/mqtt/a", b"unanswered", 2, ContentType="text/plain", UserProperty=("k", "v"))
            publisher.expect(PacketTypes.PUBREC)
        assert wire.receive().payload == b"unanswered"
        wire.publish(f"{name}/quiet", b"unreleased", 2, packet_id=7)
        wire.expect_ack(PacketTypes.PUBREC, 7)


def corba_object(broker, key, interface):
    found = the_orb().string_to_object(f"corbaloc:iiop:1.2@{broker.host}:{CORBA_PORT}/{key}")
    # The first call to an address may find the connection to a broker that has gone.
    with contextlib.suppress(Exception):
        found._non_existent()
    return found._narrow(interface)


def corba(broker, name):
    channel = corba_object(broker, name, admins.EventChannel)
    channel.set_qos(events.properties(**events.PERSISTENT))
    admin, _ = channel.new_for_consumers(admins.AND_OP)
    consumer, _ = admin.obtain_notification_pull_supplier(events.STRUCTURED)
    consumer.connect_structured_pull_consumer(None)
    consumer.add_filter(events.new_filter(channel, "not exist $unwanted"))
    consumer._set_priority_filter(events.new_mapping(channel, events.short(0), "exist $urgent", events.short(9)))
    supplier, _ = channel._get_default_supplier_admin().obtain_notification_push_consumer(events.STRUCTURED)
    supplier.connect_structured_push_supplier(None)
    events.send(supplier, events.event("structured", {"n": 1}))
    plain = channel.for_suppliers().obtain_push_consumer()
    plain.connect_push_supplier(None)
    plain.push(anys.to_any("any"))
    context = corba_object(broker, "NameService", NamingContextExt).bind_new_context([NameComponent(name, "context")])
    context.bind([NameComponent("consumer", "")], consumer)
    context.bind([NameComponent("supplier", "")], supplier)


def dds(broker, name):
    with contextlib.closing(Peer("cyclone", DOMAIN)) as peer:
        writer = peer.writer(name, durable="persistent")
        writer.write(reading(1, text=name), reading(2, sensor=2), readers=1)
        writer.dispose(reading(2, sensor=2))
        writer.wait_for_acknowledgement()
        writer.close()
        peer.reader(name, durable=True).values(1)


def hla(broker, name):
    with contextlib.closing(Federate(broker.host, name, "north")) as federate:
        federate.expect("ok")
        federate.do("declare Vehicle Speed Fuel")
        federate.do("reserve bus")
        federate.expect("ObjectInstanceNameReservationSucceeded")
        for command in [
            "register Vehicle bus",
            "place bus Speed Lane 1 5",
            "listen Honk",
            "announce ready",
            "regulate",
        ]:
            federate.do(command)
        federate.expect("TimeRegulationEnabled")
        federate.do("save noon")
        federate.expect("InitiateFederateSave")
        federate.do("saved")
        federate.expect("FederationSaved")


def network(broker, far, name):
    """Each broker sends to a subscription on the other."""
    with stomp(broker, f"{name}-near") as near, contextlib.closing(Stomp(far.host, client_id=f"{name}-far")) as other:
        for client, side in [(near, "near"), (other, "far")]:
            client.subscribe(f"/topic/{name}.{side}", {"activemq.subscriptionName": side})
        for sender, side, reader in [(other, "near", near), (near, "far", other)]:
            await_route(sender, reader, f"/topic/{name}.{side}", **PERSISTENT)


def activemq(broker, peer, name):
    """Each broker has a durable subscription that the other serves."""
    for side, (home, away) in {"here": (broker, peer), "there": (peer, broker)}.items():
        with stomp(home, f"{name}-{side}") as reader, stomp(away) as sender:
            reader.subscribe(topic := f"/topic/{name}.{side}", {"activemq.subscriptionName": side})
            await_route(sender, reader, topic)


def errands(broker, name):
    """These two are over in a moment, so a test cuts the journal just after the record that begins each."""
    with stomp(broker) as client:
        client.send(f"/queue/{name}.due", "unscheduled", AMQ_SCHEDULED_DELAY=CENTURY_MS // 2)
        span = {"ACTION_START_TIME": 0, "ACTION_END_TIME": CENTURY_MS * 5 // 4}
        client.send("/topic/ActiveMQ.Scheduler.Management", "", span, AMQ_SCHEDULER_ACTION="REMOVEALL")
        reply_to = {"reply-to": f"/queue/{name}.replayed"}
        client.send("/topic/Trunkline.Journal.Replay", "", reply_to, destination_name=f"{name}.journalled")
    api_of(broker).put(at("queues", f"{name}.replayed"))
    api_of(broker).await_counts(at("queues", f"{name}.replayed"), depth=1)
