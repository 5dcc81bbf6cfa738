"""One test body for four circumstances: plain, in transactions, across SIGKILL, and across a clean restart."""

import signal
import time

import pytest

from support.client import texts
from support.waiting import wait_until

SIGNALS = {"SIGKILL": signal.SIGKILL, "SIGTERM": signal.SIGTERM}
HOUR_MS = 3_600_000
ONE_BY_ONE = {"ack": "client-individual"}
_RESTARTS = pytest.mark.trunkline_only("restarts Trunkline, to recover from its log or its checkpoint")
MODES = {mode: pytest.param(mode, marks=[_RESTARTS] * (mode in SIGNALS)) for mode in ("plain", "transaction", *SIGNALS)}


def modes(*names):
    """Narrows a test, which otherwise runs in every mode."""
    return pytest.mark.parametrize("mode", [MODES[name] for name in names])


plainly = modes("plain")
without_restart = modes("plain", "transaction")
without_transaction = modes("plain", *SIGNALS)


def now_ms():
    return time.time_ns() // 1_000_000


def headers_of(message, *names):
    return [message.headers.get(name) for name in names]


class Site:
    """A broker and a client of it. Messages are persistent unless a test says otherwise."""

    def __init__(self, broker, mode, connect_to):
        self.broker = broker
        self.mode = mode
        self.connect = lambda headers=None: connect_to(broker, headers=headers)
        self.client = self.connect()

    def interrupt(self):
        """Marks a point where the modes that restart the broker do so. Other connections end there."""
        if self.mode in SIGNALS:
            self.broker.restart(SIGNALS[self.mode])
            self.client = self.connect()

    def send(self, destination, body, headers=None, *, by=None, **more):
        """In a transaction, the same send is first rolled back, which must leave no trace."""
        client = by or self.client
        headers = {"persistent": "true"} | (headers or {}) | more
        if self.mode != "transaction":
            client.send(destination, body, headers)
            return
        for end in (client.abort, client.commit):
            transaction = client.begin()
            client.send(destination, body, headers, transaction=transaction)
            end(transaction)

    def send_each(self, destination, bodies, headers=None, **more):
        for body in bodies:
            self.send(destination, body, headers, **more)

    def listen(self, destination, headers=None, **more):
        listener = self.connect()
        # As keywords, since stomp.py's default for `ack` would replace a header.
        listener.subscribe(destination, **(headers or {}) | more)
        return listener

    def durable(self, topic, name="durable", **headers):
        """Opens or resumes a durable subscription."""
        subscriber = self.connect({"client-id": name})
        subscriber.subscribe(topic, {"activemq.subscriptionName": name}, **headers)
        return subscriber

    def settle(self, verb, consumer, message):
        """Calls `ack` or `nack`."""
        transaction = consumer.begin() if self.mode == "transaction" else None
        getattr(consumer, verb)(message, transaction)
        if transaction:
            consumer.commit(transaction)

    def consume(self, queue, count=1, verb="ack"):
        consumer = self.listen(queue, ONE_BY_ONE)
        messages = []
        for _ in range(count):
            messages.append(consumer.receive())
            self.settle(verb, consumer, messages[-1])
        consumer.disconnect()
        return messages

    def browse(self, queue, **headers):
        """What a queue holds. Unlike a marker, it is not subject to the queue's policy."""
        subscription = self.client.subscribe(queue, browser="true", **headers)
        messages = []
        while (message := self.client.receive()).headers.get("browser") != "end":
            messages.append(message)
        self.client.unsubscribe(subscription)
        return messages

    def holds(self, queue, **headers):
        return texts(self.browse(queue, **headers))

    def await_held(self, queue, count=1):
        def enough():
            messages = self.browse(queue)
            return messages if len(messages) >= count else None

        return wait_until(enough, f"{count} message(s) in {queue}")
