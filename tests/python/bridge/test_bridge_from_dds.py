"""Samples reach the subscribers of dds.*, with no configuration."""

import json
import signal
import time

import pytest

from support.bridge_fixtures import numbers, values
from support.dds import reading

TOPIC = "/topic/dds.T"


def test_a_sample_is_json_with_typed_properties(bridged, foreign):
    bridged.subscribe(TOPIC, selector="value > 10")
    before_ms = time.time() * 1000
    foreign.writer("T").write(reading(9), reading(11, sensor=7, text="é\n"), readers=1)
    message = bridged.receive()
    assert json.loads(message.body) == reading(11, sensor=7, text="é\n")
    wanted = {"sensor": "7", "value": "11", "text": "é\n", "dds_instance_state": "alive", "JMSXGroupID": "7"}
    assert wanted.items() <= message.headers.items()
    assert int(message.headers["timestamp"]) == int(message.headers["dds_source_timestamp"]) // 10**6 >= before_ms - 1


def test_the_type_comes_from_the_network_and_enums_are_named(new_bridge, connect_to, cyclone):
    writer = cyclone.writer("T", "NestedKey")
    client = connect_to(new_bridge(idl=False))
    client.subscribe(TOPIC, selector="colour = 'BLUE'")
    red, blue = ({"place": {"x": 1, "y": 2.5}, "colour": colour, "value": 3} for colour in ("RED", "BLUE"))
    writer.write(red, blue, readers=1)
    message = client.receive()
    assert json.loads(message.body) == blue
    assert json.loads(message.headers["JMSXGroupID"]) == {"place": blue["place"], "colour": "BLUE"}


def test_a_key_that_is_text_is_the_group_as_it_is(bridged, cyclone):
    bridged.subscribe(TOPIC)
    name = 'C:\\"é"'
    cyclone.writer("T", "TextKey").write({"name": name, "value": 1}, readers=1)
    assert bridged.receive().headers["JMSXGroupID"] == name


def test_an_unknown_type_is_logged_with_what_to_do(new_bridge, connect_to, fastdds):
    bridge = new_bridge(idl=False)
    connect_to(bridge).subscribe(TOPIC)
    fastdds.writer("T")
    bridge.wait_for_output("--dds-idl")
    assert "interop::Reading" in bridge.output()


def test_the_end_of_an_instance_carries_its_key(bridged, foreign):
    bridged.subscribe(TOPIC)
    writer = foreign.writer("T")
    writer.write(reading(1, sensor=1), reading(2, sensor=2), readers=1)
    writer.dispose(reading(0, sensor=1))
    writer.unregister(reading(0, sensor=2))
    ends = bridged.take(4)[2:]
    assert values(ends) == [{"sensor": 1}, {"sensor": 2}]
    assert [end.headers["dds_instance_state"] for end in ends] == ["disposed", "no_writers"]
    assert [end.headers.get("value") for end in ends] == [None, None]


def test_the_reader_comes_and_goes_with_the_subscribers_and_each_first_one_gets_history(bridged, foreign):
    writer = foreign.writer("T", durable=True)
    writer.write(reading(1), reading(2))
    for _ in range(2):
        subscription = bridged.subscribe(TOPIC)
        assert numbers(bridged.take(2)) == [1, 2]
        writer.wait_for_status(matched=1)
        bridged.unsubscribe(subscription)
        writer.wait_for_status(matched=0)


@pytest.mark.parametrize("pattern", ["dds.>", ">"])
def test_a_wildcard_reaches_topics_that_are_found_later(bridged, cyclone, pattern):
    bridged.subscribe(f"/topic/{pattern}", selector="dds_instance_state = 'alive'")
    for name in ("A", "fleet/a"):
        cyclone.writer(name).write(reading(1), readers=1)
        assert bridged.receive().headers["destination"] == f"/topic/dds.{name}"


def test_a_name_that_would_be_a_wildcard_or_a_list_is_escaped(bridged, fastdds):
    bridged.subscribe("/topic/dds.>")
    fastdds.writer("a.*.b,c").write(reading(1), readers=1)
    assert bridged.receive().headers["destination"] == "/topic/dds.a.%2A.b%2Cc"


@pytest.mark.parametrize("first_is_reliable", [False, True])
def test_writers_of_each_kind_side_by_side_deliver_once(bridged, cyclone, first_is_reliable):
    bridged.subscribe(TOPIC)
    kinds = [
        {"reliable": first_is_reliable},
        {"reliable": not first_is_reliable},
        {"durable": True},
        {"partitions": ["a", "b"]},
        {"partitions": ["c*"]},
        {"strength": 1},
    ]
    writers = []
    for sensor, qos in enumerate(kinds):
        writers.append(cyclone.writer("T", **qos))
        writers[-1].write(*(reading(value, sensor) for value in range(20)), readers=1)
        assert values(bridged.take(20)) == [reading(value, sensor) for value in range(20)]
    for sensor, writer in enumerate(writers):
        writer.write(reading(20, sensor))
        assert values([bridged.receive()]) == [reading(20, sensor)]
    assert bridged.until_marker("/topic/dds.T") == []


@pytest.mark.parametrize("strong_is_reliable", [True, False])
def test_only_the_owner_of_an_instance_is_heard(bridged, cyclone, strong_is_reliable):
    strong, weak = cyclone.writer("T", strength=9, reliable=strong_is_reliable), cyclone.writer("T", strength=1)
    bridged.subscribe(TOPIC)
    strong.write(reading(1), readers=1)
    assert numbers([bridged.receive()]) == [1]
    weak.write(reading(2), reading(3, sensor=2), readers=1)
    assert numbers([bridged.receive()]) == [3]


def test_ten_thousand_samples_keep_their_order_while_a_fifth_of_the_packets_is_lost(bridged, foreign, packet_loss):
    bridged.subscribe(TOPIC)
    writer = foreign.writer("T", durable=True)
    writer.write(*(reading(value, sensor=value % 7) for value in range(10_000)), readers=1)
    assert numbers(bridged.take(10_000)) == list(range(10_000))
    assert packet_loss() > 0


def test_large_samples_cross_whole(bridged, foreign):
    bridged.subscribe(TOPIC)
    sent = [reading(value, text=letter * 2**20) for value, letter in enumerate("abc")]
    foreign.writer("T").write(*sent, readers=1)
    received = bridged.take(3)
    assert values(received) == sent
    assert "text" not in received[0].headers


def test_a_killed_writer_leaves_its_instances_and_its_successor_is_heard(bridged, dds_peer, vendor):
    bridged.subscribe(TOPIC)
    first = dds_peer(vendor, lease_ms=2000)
    first.writer("T").write(reading(1), readers=1)
    assert numbers([bridged.receive()]) == [1]
    first.kill()
    assert bridged.receive().headers["dds_instance_state"] == "no_writers"
    dds_peer(vendor).writer("T").write(reading(2), readers=1)
    assert numbers([bridged.receive()]) == [2]


@pytest.mark.parametrize(
    ("old", "old_value", "new", "new_value"),
    [
        ("Reading", reading(1), "Misreading", reading(1.5)),
        ("Growing", {"id": 1, "name": "", "path": []}, "Grown", {"id": 1, "name": "", "path": [], "extra": 5}),
    ],
)
def test_a_peer_may_come_back_with_another_type(bridged, dds_peer, old, old_value, new, new_value):
    bridged.subscribe(TOPIC)
    for kind, value in ((old, old_value), (new, new_value)):
        peer = dds_peer("cyclone")
        peer.writer("T", kind).write(value, readers=1)
        assert values([bridged.receive()]) == [value]
        peer.kill()


@pytest.mark.parametrize("durable", [False, True])
def test_a_durable_subscription_collects_across_a_restart(bridge, connect_to, cyclone, durable):
    def subscribe():
        client = connect_to(bridge, headers={"client-id": "collector"})
        client.subscribe(TOPIC, {"activemq.subscriptionName": "all"})
        return client

    subscribe().disconnect()
    writer = cyclone.writer("T", durable=durable)
    writer.write(reading(1), readers=1)
    writer.wait_for_acknowledgement()
    bridge.stop(signal.SIGTERM)
    writer.wait_for_status(matched=0)
    bridge.start()
    writer.write(reading(2), readers=1)
    writer.wait_for_acknowledgement()
    received = subscribe().take(2)
    assert numbers(received) == [1, 2]
    assert received[0].headers["persistent"] == "true"


@pytest.mark.parametrize("durable", [False, True])
def test_a_durable_subscription_has_what_was_acknowledged_before_a_kill(bridge, connect_to, dds_peer, vendor, durable):
    def subscribe():
        client = connect_to(bridge, headers={"client-id": "collector"})
        client.subscribe(TOPIC, {"activemq.subscriptionName": "all"})
        return client

    # The bridge's reader is older than the need to keep anything.
    connect_to(bridge).subscribe(TOPIC)
    writer = dds_peer(vendor).writer("T", durable=durable)
    writer.write(readers=1)
    subscribe().disconnect()
    writer.write(*map(reading, range(1000)))
    writer.wait_for_acknowledgement()
    bridge.restart(signal.SIGKILL)
    # The old writer still counts the killed reader, so a volatile one cannot tell when the new reader is there.
    (writer if durable else dds_peer(vendor).writer("T")).write(reading(1000), readers=1)
    assert numbers(subscribe().take(1001)) == list(range(1001))


def test_a_full_subscription_holds_back_its_writer_and_no_other(new_bridge, connect_to, dds_peer):
    bridge = new_bridge('[[policy]]\nmatch = "topic://dds.T"\nmax_messages = 100\nwhen_full = "block"\n')
    slow, other, count = connect_to(bridge), connect_to(bridge), 10_000
    slow.subscribe(TOPIC, {"activemq.prefetchSize": "100"}, ack="client")
    other.subscribe("/topic/dds.Other")
    writer = dds_peer("cyclone").writer("T")
    finished = writer.peer._done + 1
    sent = [reading(value, text="x" * 400) for value in range(count)]
    writer.peer.command(wait=False, do="write", id=writer.id, values=sent, readers=1)
    received = slow.take(100)
    dds_peer("cyclone").writer("Other").write(reading(1), readers=1)
    assert numbers([other.receive()]) == [1]
    assert writer.peer._done < finished
    while len(received) < count:
        slow.ack(received[-1])
        received += slow.take(100)
    assert numbers(received) == list(range(count))
