"""stomp.py behind blocking calls: each waits for its receipt, so a test reads from top to bottom."""

import itertools
import queue
import socket
import threading
import uuid

import stomp

from support.broker import STOMP_PORT
from support.waiting import PATIENCE_SECONDS

CONNECTIONS = {"1.0": stomp.Connection10, "1.1": stomp.Connection11, "1.2": stomp.Connection12}
DEAD_LETTERS = "/queue/ActiveMQ.DLQ"


class Refused(Exception):
    """The broker answered with an ERROR frame."""

    def __init__(self, frame):
        super().__init__(frame.headers.get("message", ""))
        self.frame = frame


class Disconnected(Exception):
    """The connection ended while an answer was due."""


def unique_name():
    return f"t{uuid.uuid4().hex[:12]}"


def texts(messages):
    return [message.body.decode() for message in messages]


class Inbox(stomp.ConnectionListener):
    """Hands frames from stomp.py's thread to the test's."""

    def __init__(self):
        self.messages = queue.SimpleQueue()
        self.answers = queue.SimpleQueue()
        self.closed = threading.Event()
        self.on_message = self.messages.put
        self.on_connected = self.on_receipt = self.on_error = self.answers.put

    def on_disconnected(self):
        self.closed.set()
        self.messages.put(None)
        self.answers.put(None)


def _next(frames, what):
    try:
        frame = frames.get(timeout=PATIENCE_SECONDS)
    except queue.Empty:
        raise TimeoutError(f"no {what} came") from None
    if frame is None:
        raise Disconnected(f"the connection closed before the next {what}")
    return frame


class Client:
    """Headers are given as a dict, or as keywords where the name allows it."""

    def __init__(self, host, version, port=STOMP_PORT, **settings):
        self.version = version
        self.inbox = Inbox()
        self.connected = None
        self.stomp = CONNECTIONS[version](
            [(host, port)], try_loopback_connect=False, auto_decode=False, auto_content_length=False, **settings
        )
        self.stomp.set_listener("inbox", self.inbox)
        self._ids = map(str, itertools.count(1))

    def connect(self, headers=None):
        self.stomp.connect(headers=headers)
        self.connected = self.answer()
        self.stomp.transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def answer(self):
        frame = _next(self.inbox.answers, "answer")
        if frame.cmd == "ERROR":
            raise Refused(frame)
        return frame

    def confirm(self, operation, *arguments, **keywords):
        """Calls a method of stomp.py with a receipt, and waits for that."""
        receipt = next(self._ids)
        operation(*arguments, receipt=receipt, **keywords)
        assert self.answer().headers["receipt-id"] == receipt

    def send(self, destination, body, headers=None, **more):
        self.confirm(self.stomp.send, destination, body, headers=headers, **more)

    def send_all(self, destination, bodies, headers=None, **more):
        """Pipelines the sends; the last one's receipt covers them all."""
        *others, last = bodies
        for body in others:
            self.stomp.send(destination, body, headers=headers, **more)
        self.send(destination, last, headers, **more)

    def subscribe(self, destination, headers=None, **more):
        subscription = f"s{next(self._ids)}"
        self.confirm(self.stomp.subscribe, destination, id=subscription, headers=headers, **more)
        return subscription

    def unsubscribe(self, subscription, headers=None):
        self.confirm(self.stomp.unsubscribe, id=subscription, headers=headers)

    def ack(self, message, transaction=None):
        self.confirm(self.stomp.ack, *self._reference(message), transaction=transaction)

    def nack(self, message, transaction=None):
        self.confirm(self.stomp.nack, *self._reference(message), transaction=transaction)

    def _reference(self, message):
        names = {"1.0": ["message-id"], "1.1": ["message-id", "subscription"], "1.2": ["ack"]}[self.version]
        return [message.headers[name] for name in names]

    def begin(self):
        transaction = f"tx{next(self._ids)}"
        self.confirm(self.stomp.begin, transaction)
        return transaction

    def commit(self, transaction):
        self.confirm(self.stomp.commit, transaction)

    def abort(self, transaction):
        self.confirm(self.stomp.abort, transaction)

    def receive(self):
        return _next(self.inbox.messages, "message")

    def take(self, count):
        return [self.receive() for _ in range(count)]

    def until_marker(self, destination, headers=None, **more):
        """Sends a marker and returns what arrives before it, which proves that nothing else was on its way."""
        marker = unique_name()
        self.send(destination, marker, headers, **more)
        return list(itertools.takewhile(lambda message: message.body != marker.encode(), iter(self.receive, None)))

    def drain(self, destination, **marker_headers):
        """Consumes all that a queue holds."""
        subscription = self.subscribe(destination)
        messages = self.until_marker(destination, **marker_headers)
        self.unsubscribe(subscription)
        return messages

    def disconnect(self):
        # stomp.py's own `disconnect` reports the close before the receipt, so a missing receipt would go unseen.
        self.confirm(lambda **headers: self.stomp.send_frame("DISCONNECT", headers))
        self.drop()

    def drop(self):
        """Cuts the connection with no DISCONNECT, as a crashed client would."""
        self.stomp.transport.disconnect_socket()

    def wait_closed(self):
        assert self.inbox.closed.wait(PATIENCE_SECONDS), "the broker kept the connection open"
