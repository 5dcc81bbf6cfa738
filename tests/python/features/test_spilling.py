"""Backlogs of several times the memory limit come back whole. `scripts/bench` measures memory and time at full size."""

import pytest

from support.site import modes, plainly, without_transaction
from support.wire import frame

pytestmark = pytest.mark.trunkline_only("sets --memory-limit")
COUNT, SIZE = 6000, 1024
QUEUE, TOPIC = "/queue/q", "/topic/t"
PERSISTENT = {"persistent": "true"}


@pytest.fixture
def site(serve):
    return serve("", "--memory-limit", "1MB")


@pytest.fixture
def fill(site, wire_to):
    def send(destination, headers_for):
        wire = wire_to(site.broker).login()
        shared = {"destination": destination, "content-length": SIZE}
        if site.mode == "transaction":
            wire.confirm("BEGIN", {"transaction": 1})
            shared["transaction"] = 1
        wire.write(b"".join(frame("SEND", shared | headers_for(number), body(number)) for number in range(COUNT)))
        wire.confirm("COMMIT" if site.mode == "transaction" else "BEGIN", {"transaction": 1})

    return send


@pytest.fixture
def subscribe(site, wire_to):
    def open_subscription(destination, headers=None, login=None):
        wire = wire_to(site.broker).login(headers=login)
        wire.confirm("SUBSCRIBE", {"destination": destination, "id": 1} | (headers or {}))
        return wire

    return open_subscription


def body(number):
    return b"%08d" % number * (SIZE // 8)


def expect(wire, numbers):
    for number in numbers:
        assert wire.expect("MESSAGE").body == body(number)


@modes("plain", "transaction")
def test_non_persistent(fill, subscribe):
    fill(QUEUE, lambda _: {})
    expect(subscribe(QUEUE), range(COUNT))


def test_mixed_priority(site, fill, subscribe):
    fill(QUEUE, lambda number: PERSISTENT | {"priority": number % 10})
    site.interrupt()
    expect(subscribe(QUEUE), sorted(range(COUNT), key=lambda number: -(number % 10)))


def test_scheduled(site, fill, subscribe):
    fill(QUEUE, lambda number: PERSISTENT | {"AMQ_SCHEDULED_DELAY": 500 + number * 7 % 500})
    site.interrupt()
    consumer = subscribe(QUEUE)
    assert sorted(consumer.expect("MESSAGE").body for _ in range(COUNT)) == [*map(body, range(COUNT))]


def test_offline_durable_subscriber(site, fill, subscribe):
    site.durable(TOPIC, "d").disconnect()
    fill(TOPIC, lambda _: PERSISTENT)
    site.interrupt()
    expect(subscribe(TOPIC, {"activemq.subscriptionName": "d"}, {"client-id": "d"}), range(COUNT))


@without_transaction
def test_only_match_is_at_the_back_while_another_consumer_flows(site, fill, subscribe):
    fill(QUEUE, lambda number: PERSISTENT | {"last": str(number == COUNT - 1).lower()})
    site.interrupt()
    other = subscribe(QUEUE, {"selector": "last = 'false'"})
    expect(other, [0])
    expect(subscribe(QUEUE, {"selector": "last = 'true'"}), [COUNT - 1])
    expect(other, range(1, COUNT - 1))


@plainly
def test_stalled_subscriber_holds_up_nobody_and_loses_nothing(fill, subscribe):
    stalled, healthy = subscribe(TOPIC), subscribe(TOPIC)
    for _ in range(3):  # More than the buffers of a socket hold.
        fill(TOPIC, lambda _: {})
        expect(healthy, range(COUNT))
    expect(stalled, [*range(COUNT)] * 3)
