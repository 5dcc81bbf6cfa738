"""The broker keeps transient and persistent samples for late readers, and no reader gets one twice."""

import contextlib
import signal
import time

import pytest

from support.bridge_fixtures import numbers
from support.broker import TRUNKLINE
from support.dds import Command, reading
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("ActiveMQ has no DDS")

READINGS = [reading(value, sensor=value % 2) for value in range(6)]
LAST = reading(99, sensor=9)


def fill(writer, *values, readers=1, **options):
    writer.write(*values, readers=readers, **options)
    writer.wait_for_acknowledgement()
    return writer


def received(reader, count):
    """In the order of their writing. A reader takes instance by instance."""
    return sorted(reader.values(count), key=lambda value: value["value"])


def is_served(peer, values, topic="T", **qos):
    """A new reader gets exactly these, and so the service has seen to all the readers before it."""
    reader = peer.reader(topic, **{"durable": True} | qos)
    assert received(reader, len(values)) == values
    return reader


def has_nothing_more(reader, values, writer):
    """What a living writer sends now comes after anything that was on its way."""
    writer.write(LAST)
    wait_until(lambda: LAST in reader.values(), "the last sample")
    assert received(reader, 0) == [*values, LAST]


@pytest.mark.parametrize("durable", [True, "transient", "persistent"])
def test_late_readers_get_what_a_writer_left_even_after_sigkill(new_bridge, cyclone, dds_peer, durable):
    bridge = new_bridge(idl=False)
    fill(cyclone.writer("T", durable="persistent"), *READINGS, timestamp=1_234_567_890_123_456_789)
    # What is acknowledged is synced.
    bridge.stop(signal.SIGKILL)
    cyclone.kill()
    bridge.start()
    reader = is_served(dds_peer("cyclone"), READINGS, durable=durable)
    assert {sample.get("timestamp") for sample in reader.samples} == {1_234_567_890_123_456_789}


def test_nested_types_and_large_samples_come_back_from_the_log(new_bridge, cyclone, dds_peer):
    bridge = new_bridge(idl=False)
    nested = {"place": {"x": 1, "y": 2.5}, "colour": "BLUE", "value": 3}
    fill(cyclone.writer("N", "NestedKey", durable="persistent"), nested)
    fill(cyclone.writer("T", durable="persistent"), large := reading(1, text="x" * 1_000_000))
    cyclone.kill()
    bridge.restart()
    late = dds_peer("cyclone")
    is_served(late, [nested], "N", kind="NestedKey")
    is_served(late, [large])


def test_transient_samples_are_served_by_depth_and_end_with_the_broker(bridge, cyclone, dds_peer, vendor):
    for part in (READINGS[:3], READINGS[3:]):
        fill(cyclone.writer("T", durable="transient", kept=2), *part).close()
    is_served(dds_peer(vendor), READINGS[2:]).close()
    bridge.restart()
    fill(dds_peer("cyclone").writer("T", durable="transient"), LAST).close()
    is_served(dds_peer(vendor), [LAST])


def test_a_reader_of_the_living_writer_gets_nothing_again(new_bridge, cyclone, dds_peer, foreign):
    bridge = new_bridge()
    early, plain = foreign.reader("T", durable=True), cyclone.writer("T", durable=True)
    writer = cyclone.writer("T", durable="persistent")
    early.wait_for_status(matched=2)
    writer.wait_for_status(matched=2)
    fill(writer, *READINGS).close()
    first = is_served(dds_peer("cyclone"), READINGS, durable="persistent")
    bridge.restart()
    is_served(dds_peer("cyclone"), READINGS)
    has_nothing_more(early, READINGS, plain)
    assert received(first, 0) == READINGS


@pytest.mark.parametrize("durable", [True, "transient"])
def test_a_late_reader_of_a_living_writer_gets_each_once(bridged, cyclone, dds_peer, durable):
    bridged.subscribe("/topic/dds.T")
    writer = fill(cyclone.writer("T", durable="transient"), *READINGS, readers=2)
    reader = is_served(dds_peer("cyclone"), READINGS, durable=durable)
    writer.wait_for_status(matched=3)
    has_nothing_more(reader, READINGS, writer)
    assert not [sample for sample in reader.samples if sample["change"] != "written"]
    writer.close()
    reader.ended("no_writers", 3)
    assert len(reader.values()) == 7
    assert numbers(bridged.receive() for _ in range(7)) == [*range(6), 99]


def test_a_writer_that_serves_its_own_history_is_left_to_it_until_it_is_killed(bridge, dds_peer):
    own, values = dds_peer("trunkline"), [reading(value, sensor=value) for value in range(3)]
    fill(own.writer("T", durable="persistent"), *values)
    bridge.restart()
    reader = is_served(dds_peer("cyclone"), values)
    fill(dds_peer("cyclone").writer("Later", durable="transient"), LAST).close()
    is_served(dds_peer("cyclone"), [LAST], "Later")
    own.kill()
    is_served(dds_peer("trunkline"), values, durable="persistent")
    assert received(reader, 0) == values


def test_the_other_readers_of_a_process_are_passed_over(bridge, cyclone, foreign):
    fill(cyclone.writer("T", durable="transient"), *READINGS).close()
    volatile = foreign.reader("T")
    readers = [is_served(foreign, READINGS) for _ in range(3)]
    plain = cyclone.writer("T", durable=True)
    plain.wait_for_status(matched=4)
    # A volatile reader gets only what is written once it has matched.
    wait_until(lambda: plain.write(LAST) or volatile.values(), "the volatile reader to get a sample")
    assert {value["value"] for value in volatile.values()} == {LAST["value"]}
    assert [received(reader, 7)[:7] for reader in readers] == [[*READINGS, LAST]] * 3


def test_of_two_brokers_one_serves_and_the_other_takes_over(new_bridge, cyclone, dds_peer, monkeypatch):
    # As on two hosts: each broker here is killed the moment it has served, which shared memory may repeat.
    monkeypatch.setenv("TRUNKLINE_DDS_SHARED_MEMORY", "off")
    brokers = [new_bridge(), new_bridge()]
    fill(cyclone.writer("T", durable="persistent"), *READINGS, readers=2).close()
    readers = [is_served(dds_peer("cyclone"), READINGS, durable="persistent")]
    for broker in brokers:
        broker.stop(signal.SIGKILL)
        readers.append(is_served(dds_peer("cyclone"), READINGS))
        broker.start()
        readers.append(is_served(dds_peer("cyclone"), READINGS))
    assert [received(reader, 0) for reader in readers] == [READINGS] * 5


def test_disposals_are_kept_and_stopping_disposes_of_nothing(bridge, cyclone, dds_peer):
    for topic, cleanup_ms in (("Kept", 3_600_000), ("T", 0)):
        writer = fill(cyclone.writer(topic, durable="persistent", cleanup_ms=cleanup_ms), *READINGS[:2])
        writer.dispose(READINGS[0])
        writer.wait_for_acknowledgement()
        writer.close()
    bridge.restart()
    late = dds_peer("cyclone")
    kept, cleaned = is_served(late, READINGS[:2], "Kept"), is_served(late, READINGS[1:2])
    assert (kept.ended("disposed"), cleaned.ended("disposed")) == ([READINGS[0]], [None])
    assert bridge.stop() == 0
    assert (kept.ended("no_writers"), kept.ended("disposed")) == ([READINGS[1]], [READINGS[0]])


def test_partitions_limits_and_lifespans_apply(bridge, cyclone, dds_peer):
    fill(cyclone.writer("T", durable="transient", partitions=["east"], kept_limits=[2, -1, -1]), *READINGS).close()
    fill(cyclone.writer("T", durable="transient", partitions=["west"]), LAST).close()
    fleeting = cyclone.writer("T", durable="transient", partitions=["west"], lifespan_ms=60_000)
    fill(fleeting, READINGS[0], timestamp=time.time_ns() - 59_700_000_000).close()
    time.sleep(0.3)  # The rest of its lifespan.
    is_served(dds_peer("cyclone"), READINGS[4:], partitions=["e*"])
    is_served(dds_peer("cyclone"), [LAST], partitions=["west"])


def test_ownership_deadline_and_liveliness_are_the_real_writers(bridge, cyclone, dds_peer):
    policies = {"durable": "transient", "deadline_ms": 60_000, "lease_ms": 30_000}
    fill(cyclone.writer("T", strength=10, **policies), reading(1)).close()
    reader = is_served(dds_peer("cyclone"), [reading(1)], strength=0, **policies)
    reader.wait_for_status(matched=0, alive=0)
    weaker = cyclone.writer("T", strength=1, **policies)
    reader.wait_for_status(matched=1)
    weaker.write(reading(2), readers=2)
    assert reader.values(2) == [reading(1), reading(2)]


def test_a_history_arrives_in_order_with_a_fifth_of_the_packets_lost(bridge, cyclone, dds_peer, packet_loss):
    values = [reading(value) for value in range(2000)]
    fill(cyclone.writer("T", durable="persistent"), *values).close()
    assert dds_peer("cyclone").reader("T", durable="persistent").values(2000) == values
    assert packet_loss() > 0


def test_the_command_line_shows_what_is_kept(bridge, cyclone, domain, cleanup):
    settled_at = time.monotonic() + 1
    fill(cyclone.writer("T", durable="transient"), *READINGS).close()
    # Until then, a Trunkline reader counts as one that was there before the broker.
    wait_until(lambda: time.monotonic() > settled_at, "the broker's first second to pass")
    command = cleanup.enter_context(contextlib.closing(Command(TRUNKLINE, "dds", "sub", "T", "--domain", domain)))
    assert command.values(len(READINGS)) == READINGS


def test_a_best_effort_reader_is_served(bridge, cyclone, foreign):
    fill(cyclone.writer("T", durable="transient"), *READINGS).close()
    is_served(foreign, READINGS, reliable=False)
