"""A client of each protocol that stores one text at a time, and raises one of its `errors` unless that is confirmed."""

import contextlib
import http.client

import proton
from paho.mqtt.packettypes import PacketTypes

from support import core, talkers
from support.api import Api
from support.client import Client, Disconnected, Refused, texts
from support.commands import succeeds
from support.logins import Amqp as AmqpClient
from support.mqtt_wire import MqttWire

QUEUE = "stored"


class Sender:
    errors = (AssertionError, ConnectionError)

    @staticmethod
    def stored(broker):
        return Api(broker).texts(QUEUE, limit=1000, body_bytes=100)

    def close(self):
        self._client.close()


class Stomp(Sender):
    errors = (Refused, Disconnected)

    def __init__(self, broker):
        self._client = Client(broker.host, "1.2")
        self._client.connect()

    def send(self, text):
        self._client.send(f"/queue/{QUEUE}", text, persistent="true")

    def close(self):
        self._client.drop()


class OpenWire(Sender):
    def __init__(self, broker):
        self._url = broker.url

    def send(self, text):
        succeeds("send", QUEUE, text, "--url", self._url)

    def close(self):
        pass


class Core(Sender):
    def __init__(self, broker):
        self._client = talkers.Core(broker.host)

    def send(self, text):
        self._client.wire.write(core.send(QUEUE, text))
        core.expect(self._client.wire, core.DONE)


class Amqp(Sender):
    errors = (AssertionError, proton.ProtonException)

    def __init__(self, broker):
        self._client = AmqpClient(broker.host)

    def send(self, text):
        self._client.put(QUEUE, text, durable=True)

    def close(self):
        # Proton waits for an answer from a broker that has been killed.
        self._client.connection.timeout = 0.1
        with contextlib.suppress(proton.ProtonException):
            self._client.close()


class Mqtt(Sender):
    def __init__(self, broker):
        Api(broker).put(f"/queues/Consumer.A.VirtualTopic.{QUEUE}")
        self._client = MqttWire(broker.host, "5").connect("sender")

    def send(self, text):
        self._client.publish(f"VirtualTopic/{QUEUE}", text.encode(), 1)
        assert self._client.expect_ack(PacketTypes.PUBACK, 1) < 0x80

    @staticmethod
    def stored(broker):
        with contextlib.closing(Stomp(broker)) as reader:
            return texts(reader._client.drain(f"/queue/Consumer.A.VirtualTopic.{QUEUE}", persistent="true"))


class Rest(Sender):
    errors = (AssertionError, ConnectionError, http.client.HTTPException)

    def __init__(self, broker):
        self._api = Api(broker)

    def send(self, text):
        target = f"/api/message/{QUEUE}?type=queue&JMSDeliveryMode=persistent"
        assert (answer := self._api.request("POST", target, text)).status == 200, answer.text

    def close(self):
        pass


ALL = [Stomp, OpenWire, Core, Amqp, Mqtt, Rest]
