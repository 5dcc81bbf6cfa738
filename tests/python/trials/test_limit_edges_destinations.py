"""The limits that policies and clients set, and those on looking into destinations: each is met, and passed."""

import functools
import json
import math
import struct

import pytest

from support import amqp, mqtt_wire, talkers
from support.api import Api
from support.client import unique_name
from support.edges import KB, MB, Limits
from support.wire import frame

pytestmark = pytest.mark.trunkline_only("they are Trunkline's limits")

limit = Limits(slow=True)
policy_limit, selector_limit = (functools.partial(limit, page=it) for it in ("policies", "selectors"))
BROWSING = "what one page of browsing reads; what it holds | 50,000 messages or 256 MB; 16 MB"


def with_policy(trial, settings):
    trial.serve(f'[[policy]]\nmatch = "queue://limited.>"\n{settings}')
    return f"/queue/limited.{unique_name()}"


@policy_limit("`max_messages`", 100)
def most_messages(trial, count):
    queue = with_policy(trial, 'max_messages = 100\nwhen_full = "reject"')
    return all(trial.send(queue) for _ in range(count))


@policy_limit("`max_consumers`", 100)
def most_consumers(trial, count):
    queue = with_policy(trial, "max_consumers = 100")
    return all(trial.stomp(frame("SUBSCRIBE", {"destination": queue, "id": 1, "receipt": 1})) for _ in range(count))


@policy_limit("`max_message_size`", 10 * KB)
def largest_message(trial, size):
    return trial.send(with_policy(trial, 'max_message_size = "10KB"'), b"x" * size)


@limit("the client's maximum packet size | as it says", 1000, page="mqtt")
def mqtt_client_packet(trial, size):
    wire, topic = trial.keep(mqtt_wire.MqttWire(trial.serve().host, "5")), unique_name()
    wire.connect(unique_name(), MaximumPacketSize=1000).subscribe(topic, 0)
    wire.publish(topic, bytes(size - 1 - len(wire.publish_packet(topic))))
    wire.publish(topic, b"next")
    return wire.receive().payload != b"next"


@limit("more than 250,000 links on a connection", 250_000, page="amqp")
def amqp_links(trial, count):
    """Proton would take long over so many, so one request is the pattern of all, and answers are only told apart."""
    peer, mark, attached, ended = trial.open(talkers.Amqp, peak_megabytes=1024).peer, 0x7A7A7A7A, 0x12, 0x17
    ends = {"source": amqp.make("source"), "target": amqp.make("target", address="q"), "initial_count": 0}
    pattern = peer.frame(amqp.encode(amqp.make("attach", name="nnnnnnnn", handle=mark, role=amqp.SENDER, **ends)))
    for start in range(0, count, 1000):
        batch = range(start, min(start + 1000, count))
        requests = (pattern.replace(b"nnnnnnnn", b"%08d" % it).replace(b"zzzz", struct.pack(">I", it)) for it in batch)
        peer.socket.sendall(b"".join(requests))
        for _ in batch:
            while (kind := peer.read(int.from_bytes(peer.read(4)) - 4)[6]) not in (attached, ended):
                pass
            if kind == ended:
                return False
    return True


def finds_last(trial, count, body=b""):
    """Whether the first page of a search has the last of so many messages."""
    headers = {"destination": f"/queue/{(queue := unique_name())}", "persistent": "true"}
    last = frame("SEND", headers | {"wanted": "yes", "receipt": 1}, body)
    assert trial.stomp(frame("SEND", headers, body) * (count - 1), last, message_bytes=MB)
    return bool(Api(trial.broker).browse(queue, selector="wanted = 'yes'"))


@limit(BROWSING, 50_000)
def browsed_messages(trial, count):
    return finds_last(trial, count)


@limit(BROWSING, 256 * MB, step=MB)
def browsed_bytes(trial, size):
    return finds_last(trial, size // MB, b"x" * MB)


@limit(BROWSING, 16 * MB, step=MB)
def page_bytes(trial, size):
    queue = unique_name()
    trial.serve(message_bytes=MB, peak_megabytes=256)
    assert all(trial.send(f"/queue/{queue}", b"x" * MB) for _ in range(size // MB))
    return len(Api(trial.broker).browse(queue)) == size // MB


@limit("beans that one Jolokia bulk looks at | 500,000", 500_000, step=1000)
def jolokia_beans(trial, count):
    """The broker's own bean counts as a thousand."""
    api, search = Api(trial.serve("", "--name", "b")), {"type": "search"}
    bulk = [search | {"mbean": "org.apache.activemq:type=Broker,brokerName=b"}] * (count // 1000)
    return {it["status"] for it in api.request("POST", "/api/jolokia", json.dumps(bulk)).json()} == {200}


@limit("destinations in one request for statistics | 100,000", 100_000)
def statistics(trial, count):
    """Those of the first try are still there in the second."""
    numbers = range(count - 1 if trial.broker else 0, count)
    lists = (",".join(f"s.{it}" for it in numbers[at : at + 500]) for at in range(0, len(numbers), 500))
    trial.serve(peak_megabytes=1024)
    assert all(trial.send(f"/queue/{names}") for names in lists)
    return trial.send("/queue/ActiveMQ.Statistics.Destination.s.*", **{"reply-to": "/topic/nobody"})


def matches(trial, selector, body="", **properties):
    api, queue = Api(trial.serve(message_bytes=MB)), unique_name()
    api.send(queue, body, properties=properties)
    return bool(api.browse(queue, selector=selector))


@selector_limit("backtracking, for look-around and back-references | 100,000 steps", 100_000)
def backtracking(trial, count):
    """It goes back once for each letter."""
    return matches(trial, "REGEX('(?:(?=x)x)*?z', a)", a="x" * count + "z")


@selector_limit("XPath evaluation | about a million steps", 900_000, step=300_000)
def xpath_steps(trial, count):
    """Each element looks at each."""
    return matches(trial, "XPATH 'count(/a/b[count(../b) > 0]) > 0'", f"<a>{'<b/>' * math.isqrt(count)}</a>")


@limit("a message's delivery count | 65,535", 65_535)
def delivery_count(trial, count):
    """Deliveries are given back unread, since Proton would take long over so many."""
    peer, queue, mark, transfer = trial.open(talkers.Amqp).peer, unique_name(), 0x7A7A7A7A, 0x14
    peer.put(queue, "body")
    peer.receiver(queue, credit=count + 1)
    failed = {"settled": True, "state": amqp.make("modified", failed=True)}
    pattern = peer.frame(amqp.encode(amqp.make("disposition", role=amqp.RECEIVER, first=mark, **failed)))
    for number in range(count):
        while peer.read(int.from_bytes(peer.read(4)) - 4)[6] != transfer:
            pass
        peer.socket.sendall(pattern.replace(b"zzzz", struct.pack(">I", number)))
    return peer.get().message.delivery_count == count


@limit.cases()
def test_a_limit_is_met_at_its_value_and_refused_past_it(trial, edge):
    trial.check(edge)
