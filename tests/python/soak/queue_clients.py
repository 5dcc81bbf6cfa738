"""Clients of six kinds share one queue, so that each gets what any other has sent."""

import contextlib
import http.client
import queue
import random
import subprocess

import websocket
from proton import Message, Timeout
from proton.utils import BlockingConnection

from faults.load import SMALL_JVM
from support.amqp import AMQP_PORT
from support.api import HTTP_PORT
from support.broker import ROOT, WEBSOCKET_PORT
from support.client import Client, Disconnected, unique_name
from support.waiting import PATIENCE_SECONDS
from support.wire import frame

QUEUE = "soak.work"
SENDS_PER_VISIT, RECEIPTS_PER_VISIT = 8, 30
QUIET_SECONDS = 0.05
JMS_CLIENTS = {
    "openwire": ("org.apache.activemq.ActiveMQConnectionFactory", "/usr/share/activemq/lib/*"),
    "core": ("org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory", f"{ROOT}/target/jars/artemis/*"),
}


def visit(name, link, ledger, is_sending):
    """Connects, sends, consumes and leaves: mostly in good order, and sometimes holding a message."""
    with contextlib.closing(link()) as connection:
        for _ in range(SENDS_PER_VISIT * is_sending):
            connection.send(body := ledger.new_body(name))
            ledger.confirm(body, QUEUE)
        for _ in range(RECEIPTS_PER_VISIT):
            if (body := connection.receive()) is None:
                break
            if is_sending and connection.can_give_back and random.random() < 0.02:
                break
            ledger.receive(name, QUEUE, body)
            if connection.acknowledge():
                ledger.settle(QUEUE, [body])


class Link:
    """One connection. `acknowledge` says whether the broker has confirmed it."""

    can_give_back = True


class Stomp(Link):
    def __init__(self, host):
        self._client, self._message = Client(host, random.choice(["1.0", "1.1", "1.2"])), None
        self._client.connect()
        self._client.subscribe(f"/queue/{QUEUE}", {"activemq.prefetchSize": 3}, ack="client-individual")

    def send(self, body):
        self._client.send(f"/queue/{QUEUE}", body, persistent="true")

    def receive(self):
        self._message = next_message(self._client)
        return self._message and self._message.body.decode()

    def acknowledge(self):
        self._client.ack(self._message)
        return True

    def close(self):
        self._client.drop()


def next_message(stomp_client):
    try:
        message = stomp_client.inbox.messages.get(timeout=QUIET_SECONDS)
    except queue.Empty:
        return None
    if message is None:
        raise Disconnected("the connection closed")
    return message


class WebSocket(Link):
    def __init__(self, host):
        url, options = f"ws://{host}:{WEBSOCKET_PORT}/", {"http_no_proxy": ["*"], "skip_utf8_validation": True}
        self._socket = websocket.create_connection(url, PATIENCE_SECONDS, subprotocols=["v12.stomp"], **options)
        self._messages, self._headers = [], {}
        self._request("CONNECT", {"accept-version": "1.2"})
        self._request("SUBSCRIBE", {"destination": f"/queue/{QUEUE}", "id": 1, "ack": "client-individual"})

    def _request(self, command, headers, body=b""):
        self._socket.send(frame(command, headers | {"receipt": 1}, body))
        while (answer := self._socket.recv_data()[1].decode()).startswith("MESSAGE"):
            self._messages.append(answer)
        assert answer.startswith(("CONNECTED", "RECEIPT")), answer

    def send(self, body):
        self._request("SEND", {"destination": f"/queue/{QUEUE}", "persistent": "true"}, body.encode())

    def receive(self):
        if not self._messages:
            # A round trip, in which some may arrive.
            self._request("SEND", {"destination": "/topic/soak.nobody"})
        if not self._messages:
            return None
        head, _, body = self._messages.pop(0).partition("\n\n")
        self._headers = dict(line.split(":", 1) for line in head.splitlines()[1:])
        return body.removesuffix("\0")

    def acknowledge(self):
        self._request("ACK", {"id": self._headers["ack"].replace("\\c", ":")})
        return True

    def close(self):
        self._socket.shutdown()


class Amqp(Link):
    def __init__(self, host):
        self._connection = BlockingConnection(f"{host}:{AMQP_PORT}", PATIENCE_SECONDS)
        self._sender = self._connection.create_sender(QUEUE)
        self._receiver = self._connection.create_receiver(QUEUE, credit=3)

    def send(self, body):
        self._sender.send(Message(body, durable=True))

    def receive(self):
        with contextlib.suppress(Timeout):
            return self._receiver.receive(QUIET_SECONDS).body
        return None

    def acknowledge(self):
        self._receiver.accept()
        return False

    def close(self):
        self._connection.close()


class Rest(Link):
    can_give_back = False

    def __init__(self, host):
        self._connection = http.client.HTTPConnection(host, HTTP_PORT, timeout=PATIENCE_SECONDS)

    def _request(self, method, query, body=None):
        self._connection.request(
            method, f"/api/message/{QUEUE}?type=queue&{query}", body, {"Content-Type": "text/plain"}
        )
        response = self._connection.getresponse()
        text = response.read().decode()
        assert response.status in (200, 204), text
        return text or None

    def send(self, body):
        self._request("POST", "JMSDeliveryMode=persistent", body)

    def receive(self):
        return self._request("GET", f"readTimeout={QUIET_SECONDS * 1000:.0f}")

    def acknowledge(self):
        return False

    def close(self):
        self._connection.close()


class Jvm:
    """Runs tests/java/soak/SoakClient.java, which lists its commands."""

    def __init__(self, protocol, broker):
        factory, jars = JMS_CLIENTS[protocol]
        class_path, source = f"{jars}:/usr/share/java/slf4j-nop.jar", ROOT / "tests/java/soak/SoakClient.java"
        options = "?jms.redeliveryPolicy.maximumRedeliveries=-1" if protocol == "openwire" else ""
        command = ["java", *SMALL_JVM, "-cp", class_path, source, factory, broker.url + options, QUEUE]
        with (broker.directory / f"{protocol}.log").open("w") as errors:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True, bufsize=1
            )

    def do(self, *words):
        print(*words, file=self._process.stdin)
        outcome, _, rest = self._process.stdout.readline().rstrip("\n").partition(" ")
        if outcome != "ok":
            raise ConnectionError(f"{words[0]}: {rest or 'the JVM has ended'}")
        return rest or None

    def close(self):
        self._process.kill()
        self._process.communicate()


class Jms(Link):
    def __init__(self, jvm):
        self._jvm = jvm
        jvm.do("open")
        jvm.do("echo", unique_name())

    def send(self, body):
        self._jvm.do("send", body)

    def receive(self):
        return self._jvm.do("receive", round(QUIET_SECONDS * 1000))

    def acknowledge(self):
        self._jvm.do("commit")
        return True

    def close(self):
        self._jvm.do("close")
