"""What the tests of links to other brokers share."""

import queue
import subprocess
import threading
from pathlib import Path

from support.api import Api, at
from support.client import texts, unique_name
from support.waiting import PATIENCE_SECONDS, wait_until

PERSISTENT = {"persistent": "true"}
LOGIN = ("link", "s3cret")
MULTICAST = "multicast://default?group=trunkline-test"
PROBE = "probe"


def links_up(broker, count, headers=None):
    def up():
        return [link for link in Api(broker, headers).get("/network")["links"] if link["up"]]

    wait_until(lambda: len(up()) == count, f"{count} links of {broker.host} to be up")
    return up()


def await_consumers(broker, queue_name, count):
    api = Api(broker)
    api.put(at("queues", queue_name))
    api.await_counts(at("queues", queue_name), consumers=count)


def await_route(sender, receiver, topic, **headers):
    """Publishes until a subscriber's demand has crossed, and leaves nothing of that on its way."""
    wait_until(
        lambda: sender.send(topic, PROBE, **headers) or not receiver.inbox.messages.empty(), f"demand for {topic}"
    )
    sender.send(topic, "last", **headers)
    skip_probes(receiver)


def skip_probes(receiver):
    while receiver.receive().body != b"last":
        pass


def through_end(sender, receiver, destination, **headers):
    """All that reaches the receiver before a last message, which shows that nothing else was on its way."""
    sender.send(destination, "end", **headers)
    return list(iter(lambda: texts([receiver.receive()])[0], "end"))


class StockClient:
    """ActiveMQ's own Java client, which `StockClient.java` drives a line at a time."""

    def __init__(self):
        program = Path(__file__).with_name("StockClient.java")
        options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", "/usr/share/activemq/lib/*"]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(["java", *options, program], stdin=pipe, stdout=pipe, text=True, bufsize=1)
        self.answers = queue.SimpleQueue()
        threading.Thread(target=lambda: [*map(self.answers.put, self.process.stdout)], daemon=True).start()

    def ask(self, *words):
        print(*words, file=self.process.stdin)
        return self.answers.get(timeout=PATIENCE_SECONDS).strip()

    def close(self):
        self.process.kill()
        self.process.wait()


def dialling(activemq, options="duplex=true", name=None):
    return ["--name", name or unique_name(), "--network", f"static:({activemq.url})?{options}"]
