"""More messages than memory holds, and more than the disk holds."""

import itertools
import re
import signal

import pytest

from support.disk import small_disk
from support.waiting import wait_until
from support.wire import frame


def numbered_body(number, size):
    return (b"%08d" % number) * (size // 8)


def persistent_send(queue, number, size, **headers):
    headers |= {"destination": queue, "persistent": "true", "content-length": size}
    return frame("SEND", headers, numbered_body(number, size))


def consume_exactly(wire, queue, count, size):
    """Checks that the queue starts with `count` numbered bodies, and acknowledges them."""
    wire.confirm("SUBSCRIBE", {"destination": queue, "id": "1", "ack": "client", "activemq.prefetchSize": 200})
    for number in range(count):
        message = wire.expect("MESSAGE")
        assert message.body == numbered_body(number, size), f"message {number} of {count}"
        if number == count - 1:
            wire.confirm("ACK", {"id": message.headers["ack"]})
        elif number % 100 == 99:
            wire.write(frame("ACK", {"id": message.headers["ack"]}))
    wire.confirm("UNSUBSCRIBE", {"id": "1"})


@pytest.mark.trunkline_only("sets --memory-limit")
@pytest.mark.parametrize("interruption", [None, signal.SIGTERM, signal.SIGKILL], ids=["none", "SIGTERM", "SIGKILL"])
def test_backlog_larger_than_memory_comes_back_whole_and_in_order(new_broker, wire_to, connect_to, queue, interruption):
    count, size = 32_768, 2048  # Four times the limit.
    broker = new_broker("--memory-limit", "16MB")
    producer = wire_to(broker).login()
    for number in range(count - 1):
        producer.write(persistent_send(queue, number, size))
    producer.write(persistent_send(queue, count - 1, size, receipt="all"))
    producer.expect("RECEIPT")
    if interruption:
        broker.restart(interruption)
    consume_exactly(wire_to(broker).login(), queue, count, size)
    assert connect_to(broker).drain(queue) == []


@pytest.mark.differs("On a full disk, sends are refused and consumers drain; ActiveMQ leaves a send unanswered.")
@pytest.mark.parametrize("killed_when_full", [False, True], ids=["running", "killed when full"])
def test_full_disk_refuses_sends_loses_nothing_and_recovers(
    new_broker, wire_to, connect_to, cleanup, tmp_path, queue, killed_when_full
):
    disk_megabytes, size = 256, 256 << 10
    prefix = cleanup.enter_context(small_disk(tmp_path / "disk", disk_megabytes))
    broker = new_broker(data=tmp_path / "disk" / "data", prefix=prefix)
    producer = wire_to(broker).login()

    def try_send(number):
        producer.write(persistent_send(queue, number, size, receipt=number))
        return producer.read()

    for confirmed in itertools.count():
        assert confirmed * size <= disk_megabytes << 20, "more was confirmed than the disk can hold"
        if (answer := try_send(confirmed)).command != "RECEIPT":
            break
    assert (answer.command, answer.headers["receipt-id"]) == ("ERROR", str(confirmed))
    assert re.search(r"(?i)disk|space", answer.headers["message"])
    assert confirmed * size > (disk_megabytes << 20) / 4, "most of the disk went unused"

    if killed_when_full:
        broker.restart()
        producer = wire_to(broker).login()
    consume_exactly(wire_to(broker).login(), queue, confirmed, size)

    wait_until(lambda: try_send(0).command == "RECEIPT", "the space to be reclaimed")
    broker.restart()
    assert [message.body for message in connect_to(broker).drain(queue)] == [numbered_body(0, size)]
