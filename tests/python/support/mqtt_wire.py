"""MQTT on a bare socket, for packets that Paho will not send or does not show."""

import struct
from dataclasses import dataclass

from paho.mqtt.packettypes import PacketTypes as Type
from paho.mqtt.properties import Properties, VariableByteIntegers

from support.broker import MQTT_PORT
from support.mqtt_client import properties
from support.wire import Wire

PROTOCOLS = {"3.1": b"\0\6MQIsdp\3", "3.1.1": b"\0\4MQTT\4", "5": b"\0\4MQTT\5"}


def short(number):
    return struct.pack(">H", number)


def field(text):
    data = text.encode() if isinstance(text, str) else text
    return short(len(data)) + data


def packet(first_byte, *parts):
    body = b"".join(parts)
    return bytes([first_byte]) + VariableByteIntegers.encode(len(body)) + body


@dataclass
class Published:
    topic: str
    payload: bytes
    qos: int
    id: int
    duplicate: bool
    retain: bool
    properties: Properties


class MqttWire(Wire):
    def __init__(self, host, level):
        super().__init__(host, MQTT_PORT)
        self.level = level
        self.is_v5 = level == "5"

    def _properties(self, packet_type, values):
        return properties(packet_type, values).pack() if self.is_v5 else b""

    def _split_properties(self, packet_type, data):
        found = Properties(packet_type)
        return found, data[found.unpack(data)[1] :] if self.is_v5 and data else data

    def connect_packet(self, client_id, *, clean=True, keep_alive=0, will=None, will_flags=0x08, **values):
        """`will` is a topic, a payload and properties."""
        flags, tail = clean << 1, b""
        if will:
            flags |= 0x04 | will_flags
            tail = self._properties(Type.WILLMESSAGE, will[2]) + field(will[0]) + field(will[1])
        head = PROTOCOLS[self.level] + bytes([flags]) + short(keep_alive) + self._properties(Type.CONNECT, values)
        return packet(0x10, head, field(client_id), tail)

    def connect(self, client_id, **settings):
        self.write(self.connect_packet(client_id, **settings))
        body = self.expect(Type.CONNACK)
        assert body[1] == 0
        self.session_present = bool(body[0])
        self.granted = self._split_properties(Type.CONNACK, body[2:])[0]
        return self

    def resume(self, client_id, **settings):
        return self.connect(client_id, clean=False, **{"SessionExpiryInterval": 3600} | settings)

    def read(self):
        first_byte, length = self.read_bytes(1)[0], self.read_bytes(1)
        while length[-1] & 0x80:
            length += self.read_bytes(1)
        return first_byte, self.read_bytes(VariableByteIntegers.decode(length)[0])

    def expect(self, packet_type):
        first_byte, body = self.read()
        assert first_byte >> 4 == packet_type, (first_byte, body)
        return body

    def expect_ack(self, packet_type, packet_id):
        """Returns the reason code."""
        body = self.expect(packet_type)
        assert body[:2] == short(packet_id)
        return body[2] if body[2:] else 0

    def ack(self, packet_type, packet_id, reason=b""):
        self.write(packet(packet_type << 4 | (2 if packet_type == Type.PUBREL else 0), short(packet_id), reason))

    def subscribe(self, topic_filter, options=1):
        """Returns the reason code."""
        self.write(packet(0x82, short(1), self._properties(Type.SUBSCRIBE, {}), field(topic_filter), bytes([options])))
        return self.expect(Type.SUBACK)[-1]

    def publish_packet(self, topic, payload=b"", qos=0, packet_id=1, flags=0, **values):
        head = field(topic) + (short(packet_id) if qos else b"") + self._properties(Type.PUBLISH, values)
        return packet(0x30 | qos << 1 | flags, head, payload)

    def publish(self, *arguments, **values):
        self.write(self.publish_packet(*arguments, **values))

    def receive(self):
        first_byte, body = self.read()
        assert first_byte >> 4 == Type.PUBLISH, (first_byte, body)
        qos, end = first_byte >> 1 & 3, 2 + int.from_bytes(body[:2])
        packet_id, rest = (int.from_bytes(body[end : end + 2]), body[end + 2 :]) if qos else (0, body[end:])
        found, payload = self._split_properties(Type.PUBLISH, rest)
        return Published(body[2:end].decode(), payload, qos, packet_id, first_byte & 8 > 0, first_byte & 1 > 0, found)

    def ping(self):
        """Fails if any other packet comes first."""
        self.write(packet(0xC0))
        self.expect(Type.PINGRESP)

    def disconnect(self, reason=0, **values):
        self.write(packet(0xE0, bytes([reason]) * self.is_v5, self._properties(Type.DISCONNECT, values)))
        self.expect_end()

    def expect_end(self, reason=None):
        """The broker closes the connection, after a DISCONNECT with `reason` if the version has those."""
        if self.is_v5 and reason is not None:
            assert self.expect(Type.DISCONNECT)[0] == reason
        assert self.is_closed_by_broker()
