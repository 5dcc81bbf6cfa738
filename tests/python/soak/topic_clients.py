"""An MQTT publisher, and durable subscribers on MQTT and STOMP that are away most of the time."""

import contextlib
import random
import socket
import time

from paho.mqtt import client as paho

from soak.queue_clients import QUIET_SECONDS, SENDS_PER_VISIT, next_message
from support.broker import MQTT_PORT
from support.client import Client, unique_name
from support.waiting import PATIENCE_SECONDS

MQTT_SESSION, STOMP_SUBSCRIPTION = "the MQTT session", "the durable subscription"


class Mqtt:
    """Paho without its thread, so that a lost connection raises in the caller."""

    def __init__(self, host, client_id, *, keep):
        self.paho = paho.Client(paho.CallbackAPIVersion.VERSION2, client_id, clean_session=not keep)
        self.paho.connect(host, MQTT_PORT)
        self.paho.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def run_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if (outcome := self.paho.loop(QUIET_SECONDS)) != paho.MQTT_ERR_SUCCESS or time.monotonic() > deadline:
                raise ConnectionError(f"no answer: {paho.error_string(outcome)}")

    def close(self):
        if random.random() < 0.5:
            self.paho.disconnect()
        elif connection := self.paho.socket():
            connection.close()


def publish(host, ledger):
    with contextlib.closing(Mqtt(host, unique_name(), keep=False)) as client:
        client.run_until(client.paho.is_connected)
        for _ in range(SENDS_PER_VISIT):
            body = ledger.new_body("mqtt")
            sending = client.paho.publish("soak/news", body, random.choice([1, 2]))
            client.run_until(sending.is_published)
            ledger.confirm(body, MQTT_SESSION, STOMP_SUBSCRIPTION)


def resume_session(host, ledger):
    with contextlib.closing(Mqtt(host, "soak", keep=True)) as client:
        granted = []
        client.paho.on_subscribe = lambda *_: granted.append(True)
        client.paho.on_message = lambda _client, _data, it: ledger.receive("mqtt", MQTT_SESSION, it.payload.decode())
        client.paho.subscribe("soak/news", 1)
        client.run_until(lambda: granted)
        until = time.monotonic() + 4 * QUIET_SECONDS
        client.run_until(lambda: time.monotonic() > until)


def resume_subscription(host, ledger):
    client = Client(host, "1.2")
    client.connect({"client-id": "soak-stomp"})
    try:
        client.subscribe("/topic/soak.news", {"activemq.subscriptionName": "news"}, ack="client-individual")
        while message := next_message(client):
            ledger.receive("stomp", STOMP_SUBSCRIPTION, body := message.body.decode())
            client.ack(message)
            ledger.settle(STOMP_SUBSCRIPTION, [body])
        client.disconnect()
    finally:
        client.drop()
