"""The limits of logins, OpenWire, Core, AMQP and MQTT: each is met at its value, and refused one past it."""

import contextlib
import functools
import http.client
import struct
import zlib

import pytest
from paho.mqtt.packettypes import PacketTypes

from support import amqp, core, mqtt_wire, talkers
from support.api import HTTP_PORT, Api
from support.broker import OPENWIRE_PORT
from support.client import unique_name
from support.edges import KB, MB, MESSAGE_BYTES, Limits, name_of
from support.loose_openwire import BEGIN, blob, bytes_message, nested, text
from support.waiting import PATIENCE_SECONDS
from support.wire import Wire

pytestmark = pytest.mark.trunkline_only("they are Trunkline's limits")

limit = Limits(slow=True)
amqp_limit, mqtt_limit, tunnel_limit = (
    functools.partial(limit, page=it) for it in ("amqp", "mqtt", "openwire-http-udp")
)


def unless_closed(accepts):
    @functools.wraps(accepts)
    def guarded(*arguments, **settings):
        with contextlib.suppress(ConnectionError):
            return accepts(*arguments, **settings)
        return False

    return guarded


@limit("a password or a token | 64 KB", 64 * KB)
def password(trial, size):
    """The second user's password is right too."""
    users = "".join(f'[[security.user]]\nname = "u{it}"\npassword = "{"p" * it}"\n' for it in (size, size + 1))
    peer = amqp.Peer(trial.serve(f'[security]\nallow_anonymous = true\nanonymous_groups = ["admins"]\n{users}').host)
    trial.cleanup.callback(peer.drop)
    peer.greet(amqp.SASL_HEADER).expect("sasl_mechanisms")
    peer.send("sasl_init", mechanism=amqp.symbol("PLAIN"), response=b"\0u%d\0" % size + b"p" * size)
    return peer.expect("sasl_outcome").code == 0


@limit("a message | `limits.message_size` (100 MB, at most 250 MB) and 1 MB", MESSAGE_BYTES + MB - KB, step=KB)
def openwire_body(trial, size):
    talker = trial.open(talkers.OpenWire)
    return talker.peer.succeeds(24, bytes_message(talker.name, "q", bytes(size)))


@limit("a frame | `limits.message_size` and 2 MB", MESSAGE_BYTES + 2 * MB)
@unless_closed
def openwire_frame(trial, size):
    """Its message is refused either way, which is an answer."""
    talker = trial.open(talkers.OpenWire)
    talker.peer.succeeds(24, bytes_message(talker.name, "q", bytes(size - 6 - len(bytes_message(talker.name, "q")))))
    return True


@limit("the handshake's frame | under 64 KB", 64 * KB - 1)
@unless_closed
def openwire_handshake(trial, size):
    wire = trial.keep(Wire(trial.serve().host, OPENWIRE_PORT))
    options = struct.pack(">IH", 1, 1) + b"x\x0a" + struct.pack(">I", size - 30) + bytes(size - 30)
    wire.write(struct.pack(">I", size) + b"\1ActiveMQ" + struct.pack(">i", 12) + blob(options))
    broker_info = 2
    while wire.read_bytes(int.from_bytes(wire.read_bytes(4)))[0] != broker_info:
        pass
    return True


def takes_property(trial, value):
    talker = trial.open(talkers.OpenWire)
    return talker.peer.succeeds(24, bytes_message(talker.name, "q", b"", blob(struct.pack(">IH", 1, 1) + b"p" + value)))


@limit("nested lists and maps | 64 deep", 64)
def openwire_nesting(trial, depth):
    return takes_property(trial, b"\x0c\0\0\0\1" * depth + b"\0")


@limit("values in the properties, or in a body | 4,194,304", 4 * MB)
def openwire_values(trial, count):
    """The list is a value too."""
    trial.serve(message_bytes=8 * MB, peak_megabytes=1024)
    return takes_property(trial, b"\x0c" + struct.pack(">I", count - 1) + bytes(count - 1))


@limit("a compressed body, once inflated | 128 MB", 128 * MB)
def openwire_inflation(trial, size):
    talker, queue = trial.open(talkers.OpenWire, message_bytes=MB, peak_megabytes=1024), unique_name()
    content = struct.pack(">I", size) + zlib.compress(bytes(size), 1)
    assert talker.peer.succeeds(24, bytes_message(talker.name, queue, content, is_compressed=True))
    return len(Api(trial.broker).request("GET", f"/api/message/{queue}?type=queue&readTimeout=0").body) == size


@limit("an XID's global id or branch qualifier | 1,024 bytes", 1024)
def branch_qualifier(trial, size):
    talker, xid = trial.open(talkers.OpenWire), nested(112, struct.pack(">i", 1), blob(b"g"), blob(bytes(size)))
    return talker.peer.succeeds(7, nested(120, text(talker.name)), xid, bytes([BEGIN]))


@limit("a body that comes in one packet | `limits.message_size`", MESSAGE_BYTES)
def core_body(trial, size):
    (wire := trial.open(talkers.Core).wire).write(core.send_bytes("q", size))
    return core.read(wire)[0] == core.DONE


@limit("a packet | `limits.message_size` and 1 MB", MESSAGE_BYTES + MB)
@unless_closed
def core_packet(trial, size):
    """Its message is refused either way."""
    talker = trial.open(talkers.Core)
    talker.wire.write(core.send_bytes("q", size - len(core.send_bytes("q", 0))) + talker.request())
    while core.read(talker.wire)[0] != core.PING:
        pass
    return True


def takes_metadata(wire, value):
    """From 4,095 characters on, a string is its length and then UTF-16."""
    long = struct.pack(">I", len(value)) + core.simple(value)
    wire.write(
        core.packet(
            106, core.CHANNEL, core.text("nine-long") + (core.text(value) if len(value) < 4095 else long) + b"\1"
        )
    )
    return core.read(wire)[0] == core.DONE


@limit("unique metadata | 16 for a session", 16)
def core_metadata(trial, count):
    wire = trial.open(talkers.Core).wire
    return all(takes_metadata(wire, name_of(40)) for _ in range(count))


@limit("unique metadata | 16 for a session, each of 65,535 bytes", 65_535)
def core_metadata_size(trial, size):
    return takes_metadata(trial.open(talkers.Core).wire, name_of(size - 9))


@amqp_limit("a malformed message, or values nested more than 64 deep", 64)
def amqp_nesting(trial, depth):
    value = b"\x40"
    for _ in range(depth):
        value = struct.pack(">BII", 0xD0, len(value) + 4, 1) + value
    peer = trial.open(talkers.Amqp).peer
    return peer.outcome(peer.sender("q"), b"\x00\x53\x77" + value).kind == "accepted"


@amqp_limit("a bad frame header, or a frame above 1 MiB", MB)
@unless_closed
def amqp_frame(trial, size):
    peer = trial.open(talkers.Amqp, message_bytes=2 * MB).peer
    transfer = amqp.encode(amqp.make("transfer", handle=peer.sender("q"), id=0, tag=b"0", format=0))
    body_bytes = size - len(peer.frame(transfer)) - 8
    peer.socket.sendall(peer.frame(transfer + b"\x00\x53\x75\xb0" + struct.pack(">I", body_bytes) + bytes(body_bytes)))
    return peer.next().kind == "disposition"


def holds_unfinished(trial, sizes):
    peer = trial.open(talkers.Amqp).peer
    for handle, size in [(peer.sender("q"), size) for size in sizes]:
        peer.transfer(handle, bytes(size // 2), more=True)
        peer.send("transfer", bytes(size - size // 2), handle=handle, more=True)
    peer.flow(echo=True)
    return peer.next().kind == "flow"


@amqp_limit("a message above the broker's size limit plus 1 MiB", MESSAGE_BYTES + MB)
def amqp_message(trial, size):
    return holds_unfinished(trial, [size])


@amqp_limit("unfinished messages on one connection above four times that limit", 4 * (MESSAGE_BYTES + MB))
def amqp_unfinished(trial, size):
    return holds_unfinished(trial, [MB] * 4 + [size - 4 * MB])


def mqtt(trial, level="5", **settings):
    return trial.keep(mqtt_wire.MqttWire(trial.serve(**settings).host, level))


def publishes(wire, *packets):
    wire.offer(b"".join(packets) + wire.publish_packet("t", b"", 1, 65_535))
    while (answer := wire.read())[0] >> 4 == PacketTypes.PUBREC:
        pass
    return answer[0] >> 4 == PacketTypes.PUBACK and answer[1] == b"\xff\xff"


@mqtt_limit("packet size | the broker's largest message", MESSAGE_BYTES)
def mqtt_packet(trial, size):
    wire = mqtt(trial).connect(unique_name())
    return publishes(wire, wire.publish_packet("t", bytes(size - 8)))


@mqtt_limit("size of CONNECT | 1 MB", MB)
@unless_closed
def mqtt_connect(trial, size):
    wire, name, pairs = mqtt(trial), unique_name(), [("k", "v" * 65_000)] * 16
    pairs.append(("k", "v" * (size - 6 - len(wire.connect_packet(name, UserProperty=pairs)))))
    wire.write(wire.connect_packet(name, UserProperty=pairs))
    return wire.expect(PacketTypes.CONNACK)[1] == 0


@mqtt_limit("the broker's receive maximum | 4,096", 4096)
def mqtt_unreleased(trial, count):
    """The message that shows that the others were taken is one of them."""
    wire = mqtt(trial).connect(unique_name())
    return publishes(wire, *(wire.publish_packet("t", b"", 2, it) for it in range(1, count)))


@mqtt_limit("deliveries in flight | 1,024", 1024)
def mqtt_in_flight(trial, count):
    """A delivery that is due leaves before the answer to a second ping."""
    wire, topic = mqtt(trial).connect(unique_name()), unique_name()
    wire.subscribe(topic)
    sender = mqtt(trial).connect(unique_name())
    for number in range(1, count + 1):
        sender.publish(topic, b"", 1, number)
        sender.expect_ack(PacketTypes.PUBACK, number)
    for _ in range(count - 1):
        wire.receive()
    for _ in range(2):
        wire.write(mqtt_wire.packet(0xC0))
        if wire.read()[0] >> 4 == PacketTypes.PUBLISH:
            return True
    return False


@mqtt_limit("topic aliases set by the client | 1,024", 1024)
def mqtt_alias(trial, alias):
    wire = mqtt(trial).connect(unique_name())
    return publishes(wire, wire.publish_packet("t", TopicAlias=alias))


@mqtt_limit("topic aliases set by the broker | 256", 256)
def mqtt_own_aliases(trial, count):
    wire, topic = mqtt(trial).connect(unique_name(), TopicAliasMaximum=1000), unique_name()
    wire.subscribe(f"{topic}/#", 0)
    wire.write(b"".join(wire.publish_packet(f"{topic}/{it}") for it in range(count)))
    return all(hasattr(wire.receive().properties, "TopicAlias") for _ in range(count))


@mqtt_limit("subscriptions of a session, and filters in a request | 100,000", 100_000)
def mqtt_subscriptions(trial, count):
    wire = mqtt(trial, message_bytes=4 * MB, peak_megabytes=1024).connect(unique_name())
    wire.write(mqtt_wire.packet(0x82, b"\0\1\0", *(mqtt_wire.field(f"t{it}") + b"\0" for it in range(1, count))))
    assert not any(wire.expect(PacketTypes.SUBACK)[3:])
    return wire.subscribe("last", 0) == 0


@mqtt_limit("levels in a topic or filter | 256", 256)
def mqtt_topic_levels(trial, count):
    (wire := mqtt(trial).connect(unique_name())).publish("/".join("l" * count), b"", 1)
    first_byte, body = wire.read()
    return first_byte >> 4 == PacketTypes.PUBACK and body[2:3] < b"\x80"


@mqtt_limit("levels in a topic or filter | 256", 256)
def mqtt_filter_levels(trial, count):
    return mqtt(trial).connect(unique_name()).subscribe("/".join("+" * count), 0) == 0


def tunnels(trial, client_id, body=None):
    def request(method, content=None):
        connection = trial.keep(
            http.client.HTTPConnection(trial.serve_tunnels().host, HTTP_PORT, timeout=PATIENCE_SECONDS)
        )
        connection.request(method, "/", content, {"clientID": client_id})
        return connection.getresponse().status == 200

    return request("HEAD") and (body is None or request("POST", body))


def posts(trial, inside, attributes="", size=0):
    name = "org.apache.activemq.command.KeepAliveInfo"
    return tunnels(trial, unique_name(), f"<{name}{attributes}>{inside}</{name}>".ljust(size))


@tunnel_limit("a request's head; a `clientID` | 64 KB; 1 KB", KB)
def tunnel_client_id(trial, size):
    return tunnels(trial, name_of(size))


@tunnel_limit("a request's head; a `clientID` | 64 KB; 1 KB", 64 * KB)
def tunnel_head(trial, size):
    trial.serve_tunnels()
    return trial.answers_head(HTTP_PORT, b"OPTIONS / HTTP/1.1\r\n", size)


@tunnel_limit("a command's XML, before and after inflating | 1.5 times [a frame](limits.md#openwire); 3 MB", 3 * MB)
@unless_closed
def tunnel_command(trial, size):
    return posts(trial, "", size=size)


@tunnel_limit("its elements, besides those of properties and exceptions | 2,048", 2048)
def tunnel_elements(trial, count):
    return posts(trial, "<a/>" * (count - 1))


@tunnel_limit("its elements, besides those of properties and exceptions | 2,048, nested 512 deep", 512)
def tunnel_depth(trial, depth):
    return posts(trial, "<a>" * (depth - 1) + "</a>" * (depth - 1))


@tunnel_limit(
    "its elements, besides those of properties and exceptions | 2,048, nested 512 deep, with tags of 2", 2 * KB
)
def tunnel_tag(trial, size):
    return posts(trial, f"<{'a' * size}/>")


@limit.cases()
def test_a_limit_is_met_at_its_value_and_refused_past_it(trial, edge):
    trial.check(edge)
