"""A bare connection of each protocol, logged in, for tests that decide when each byte is written and read."""

import socket
import struct

import websocket

from support import amqp, core, giop, loose_openwire, mqtt_wire
from support.api import HTTP_PORT
from support.broker import MQTT_PORT, OPENWIRE_PORT, STOMP_PORT, WEBSOCKET_PORT
from support.client import unique_name
from support.corba import CORBA_PORT
from support.loose_openwire import nested, text
from support.waiting import PATIENCE_SECONDS
from support.wire import Wire, frame

HLA_PORT = 15164
WIDE = 1 << 30


class Talker:
    """`request` gives bytes that are answered. `consume` takes all that is sent to the destination that it returns."""

    def __init__(self, host):
        self.wire = Wire(host, self.port)
        self.socket = self.wire.socket
        self.open()

    def open(self):
        pass

    def close(self):
        self.wire.close()


class Stomp(Talker):
    port, greeting = STOMP_PORT, frame("CONNECT", {"accept-version": "1.2", "host": "a-long-name" * 9})

    def open(self):
        self.wire.login()

    def request(self):
        return frame("SEND", {"destination": "/topic/nobody", "receipt": "r" * 1000})

    def consume(self, name):
        self.wire.confirm("SUBSCRIBE", {"destination": f"/topic/{name}", "id": 1})
        return f"/topic/{name}"


class WebSocket(Stomp):
    port, greeting = WEBSOCKET_PORT, b"GET / HTTP/1.1\r\nUpgrade: websocket\r\nHost: " + b"h" * 100

    def open(self):
        url = "ws://{}:{}/".format(*self.socket.getpeername())
        self._client = websocket.create_connection(url, PATIENCE_SECONDS, socket=self.socket)
        self._client.send(Stomp.greeting)
        assert self._client.recv().startswith("CONNECTED")

    def request(self):
        return websocket.ABNF.create_frame(super().request(), websocket.ABNF.OPCODE_TEXT).format()

    def consume(self, name):
        self._client.send(frame("SUBSCRIBE", {"destination": f"/topic/{name}", "id": 1, "receipt": 1}))
        assert self._client.recv().startswith("RECEIPT")
        return f"/topic/{name}"


class Mqtt(Talker):
    port, greeting = MQTT_PORT, mqtt_wire.packet(0x10, b"\0\4MQTT\4\2\0\0", mqtt_wire.field("c" * 100))

    def __init__(self, host):
        self.wire = mqtt_wire.MqttWire(host, "3.1.1").connect(unique_name())
        self.socket = self.wire.socket

    def request(self):
        return mqtt_wire.packet(0xC0)

    def consume(self, name):
        self.wire.subscribe(name, 0)
        return f"/topic/{name}"


class Amqp(Talker):
    port, greeting = amqp.AMQP_PORT, amqp.AMQP_HEADER + amqp.Peer.frame(bytes(100))

    def __init__(self, host):
        self.peer = amqp.Peer(host).open()
        self.socket, self.close = self.peer.socket, self.peer.drop

    def request(self):
        windows = {"incoming_window": WIDE, "outgoing_window": WIDE, "next_incoming_id": 0, "next_outgoing_id": 0}
        return self.peer.frame(amqp.encode(amqp.make("flow", **windows, echo=True)))

    def consume(self, name):
        self.peer.receiver(name, credit=WIDE)
        return f"/queue/{name}"


class OpenWire(Talker):
    port, greeting = OPENWIRE_PORT, struct.pack(">I", 200) + b"\1ActiveMQ" + bytes(100)

    def __init__(self, host):
        self.host, self.name = host, unique_name()
        self.peer = loose_openwire.Peer(self)
        self.peer.open(self.name)
        self.socket, self.close = self.peer.socket, self.peer.close

    def request(self):
        """A keep-alive that asks for an answer."""
        return struct.pack(">IBi?", 6, 10, 1, True)

    def consume(self, name):
        consumer = nested(122, text(self.name), struct.pack(">qq", 1, 1))
        assert self.peer.succeeds(
            5, consumer, b"\0", nested(100, text(name)), struct.pack(">ii?", WIDE, 0, 1), bytes(13)
        )
        return f"/queue/{name}"


class Core(Talker):
    port, greeting = OPENWIRE_PORT, b"ARTEMIS" + core.packet(core.CREATE_SESSION, 1, bytes(100))

    def open(self):
        self.wire.write(b"ARTEMIS")
        assert self.open_session(core.CHANNEL)

    def open_session(self, channel):
        settings = struct.pack(">qi2xi???i?x", channel, 136, 102_400, False, True, True, -1, False)
        self.wire.write(core.packet(core.CREATE_SESSION, 1, core.text(unique_name()) + settings))
        return core.read(self.wire)[0] == core.CREATED

    def request(self):
        return core.packet(core.PING, 0, struct.pack(">q", 600_000))

    def consume(self, name):
        self.wire.write(core.send(name, "This makes the queue."))
        core.expect(self.wire, core.DONE)
        self.wire.write(core.packet(40, core.CHANNEL, bytes(8) + core.simple(name) + struct.pack(">???i", 0, 0, 1, 0)))
        assert core.read(self.wire)[0] != core.EXCEPTION
        self.wire.write(core.packet(67, core.CHANNEL) + core.packet(70, core.CHANNEL, struct.pack(">qi", 0, -1)))
        return f"/queue/{name}"


class Http(Talker):
    port, greeting = HTTP_PORT, b"GET /healthz HTTP/1.1\r\nX-Long: " + b"x" * 100

    def request(self):
        return b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"


class Corba(Talker):
    port, greeting = CORBA_PORT, b"GIOP\1\2\0\0" + struct.pack(">I", 200) + bytes(100)

    def request(self):
        body = giop.Out().put("IH", 1, 0).octets(b"NameService").data
        return b"GIOP\1\2\0" + struct.pack(">BI", giop.LOCATE, len(body)) + body


class Hla(Talker):
    _HEADER = struct.Struct(">IIQII")
    port, greeting = HLA_PORT, _HEADER.pack(200, 0, 0, 1 << 31, 1) + bytes(100)

    def open(self):
        self.wire.write(self._HEADER.pack(28, 0, 0, 1 << 31, 1) + struct.pack(">I", 1))
        self._session, self._sequence = self._HEADER.unpack_from(self.wire.read_bytes(28))[2], 0

    def request(self):
        """A call to connect, which from the second on is answered with an exception."""
        self._sequence += 1
        return self._HEADER.pack(26, self._sequence, self._session, 1 << 31, 20) + b"\x0a\x00"


CONSUMERS = [Stomp, WebSocket, Mqtt, Amqp, OpenWire, Core]
ALL = [*CONSUMERS, Http, Corba, Hla]


def has_ended(connection):
    """Whether the broker has closed it. What it sent is thrown away."""
    connection.setblocking(False)
    try:
        while connection.recv(1 << 16):
            pass
    except BlockingIOError:
        return False
    except ConnectionError:
        pass
    return True


def connect(host, port):
    return socket.create_connection((host, port), PATIENCE_SECONDS)
