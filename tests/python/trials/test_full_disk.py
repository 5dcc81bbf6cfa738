"""A disk that fills under each protocol. tests/python/test_storage.py has a large one under STOMP."""

import contextlib
import subprocess

import pytest

from support import senders
from support.api import Api
from support.client import Refused, texts
from support.disk import small_disk
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("ActiveMQ leaves a send unanswered")

DISK_MEGABYTES = 24


@pytest.fixture
def on_disk(cleanup, tmp_path):
    """The prefix of a command that sees the disk."""
    return cleanup.enter_context(small_disk(tmp_path / "disk", DISK_MEGABYTES))


@pytest.fixture
def cramped(capped, on_disk, tmp_path):
    return lambda: capped(data=tmp_path / "disk/data", prefix=on_disk)


def fill(client, queue, **headers):
    """With ever smaller messages, until not even a short one fits. Returns those that were taken."""
    taken = []
    for size in (200_000, 5000, 100):
        with contextlib.suppress(Refused):
            while len(taken) < 10_000:
                client.send(queue, body := f"{len(taken):<{size}}", **headers)
                taken.append(body)
            pytest.fail("the disk never filled")
    return taken


def is_taken(sender, text):
    with contextlib.suppress(*sender.errors):
        sender.send(text)
        return True
    return False


@pytest.mark.slow
def test_each_protocol_is_refused_and_goes_on_after_a_drain(cramped, connect_to, cleanup):
    broker = cramped()
    connected = [cleanup.enter_context(contextlib.closing(kind(broker))) for kind in senders.ALL]
    assert all(is_taken(sender, "before") for sender in connected)
    client = connect_to(broker)
    taken = fill(client, "/queue/filling", persistent="true")
    # A checkpoint may free a little more.
    for sender in connected:
        wait_until(lambda sender=sender: not is_taken(sender, "x" * 90_000), f"{sender} to be refused")
    assert Api(broker).request("GET", "/readyz").status == 200
    client.subscribe("/queue/filling")
    assert texts(client.take(len(taken))) == taken
    for sender in connected:
        wait_until(lambda sender=sender: is_taken(sender, "after"), f"{sender} to be served")
    broker.restart()
    for kind, count in [(senders.Stomp, len(connected) - 1), (senders.Mqtt, 1)]:
        assert sorted(text for text in kind.stored(broker) if text[0] != "x") == ["after"] * count + ["before"] * count


def test_non_persistent_messages_fill_memory_and_then_the_disk(cramped, connect_to):
    client = connect_to(broker := cramped())
    taken = []
    with pytest.raises(Refused, match=r"(?i)disk|space|memory"):  # noqa: PT012
        for number in range(1000):
            client.send("/queue/filling", body := f"{number:<200000}")
            taken.append(body)
    client.subscribe("/queue/filling")
    assert texts(client.take(len(taken))) == taken
    with contextlib.closing(senders.Stomp(broker)) as sender:
        wait_until(lambda: is_taken(sender, "room again"), "the space to be reclaimed")


@pytest.mark.parametrize("killed", [False, True], ids=["running", "killed"])
def test_another_program_takes_the_last_byte(cramped, on_disk, connect_to, tmp_path, killed):
    broker, other = cramped(), tmp_path / "disk/other"
    client = connect_to(broker)
    client.send("/queue/filling", "first", persistent="true")
    subprocess.run([*on_disk, "cp", "/dev/zero", other], stderr=subprocess.DEVNULL)
    taken = ["first", *fill(client, "/queue/filling", persistent="true")]
    if killed:
        broker.restart()
        client = connect_to(broker)
    client.subscribe("/queue/filling")
    assert texts(client.take(len(taken))) == taken
    subprocess.run([*on_disk, "rm", other], check=True)
    with contextlib.closing(senders.Stomp(broker)) as sender:
        wait_until(lambda: is_taken(sender, "x" * 3_000_000), "the space to be used")
