"""Messages to dds.* reach DDS readers, with no configuration."""

import json
import signal
import time

import pytest
from proton import Delivery, Message
from proton.reactor import Selector
from proton.utils import BlockingConnection

from support.amqp import AMQP_PORT
from support.bridge_fixtures import numbers, values
from support.client import Refused
from support.dds import reading
from support.waiting import PATIENCE_SECONDS, wait_until

TOPIC = "/topic/dds.T"


def body(value, sensor=1, text=""):
    return json.dumps(reading(value, sensor, text))


def discovered(peer, client, kind="Reading", topic="T", **qos):
    """A reader that the bridge knows, since it knows a writer that the peer made later."""
    reader, name = peer.reader(topic, kind, **qos), f"Probe{len(peer._endpoints)}"
    subscription = client.subscribe(f"/topic/dds.{name}")
    probe = peer.writer(name)
    probe.write(readers=1)
    client.unsubscribe(subscription)
    return reader


def test_the_first_message_to_a_discovered_reader_arrives(bridged, foreign):
    reader = discovered(foreign, bridged)
    assert reader.status["matched"] == 0
    bridged.send(TOPIC, body(1, text="é"))
    encoded = body(2).encode()
    bridged.send(TOPIC, encoded, {"content-length": len(encoded)})
    assert reader.values(2) == [reading(1, text="é"), reading(2)]


def test_a_sender_that_does_not_wait_loses_nothing(bridge, bridged, connect_to, cyclone):
    reader, hasty = discovered(cyclone, bridged, reliable=False), connect_to(bridge)
    for value in range(3):
        hasty.stomp.send(TOPIC, body(value))
    hasty.stomp.send_frame("DISCONNECT")
    assert reader.values(3) == [reading(value) for value in range(3)]


@pytest.mark.parametrize(
    ("text", "headers", "named"),
    [
        ('{"sensor": 1, "value": "fast", "text": ""}', {}, "`value`"),
        ('{"sensor": 1, "text": ""}', {}, "`value`"),
        ('{"sensor": 1, "value": 1, "text": "", "speed": 3}', {}, "speed"),
        ('{"value": 1}', {"dds_instance_state": "disposed"}, "`sensor`"),
        (body(1), {"dds_instance_state": "gone"}, "dds_instance_state"),
    ],
)
def test_a_message_that_does_not_fit_is_refused_and_reaches_nobody(
    bridge, bridged, connect_to, cyclone, text, headers, named
):
    reader = discovered(cyclone, bridged)
    bridged.subscribe(TOPIC)
    with pytest.raises(Refused, match=named):
        connect_to(bridge).send(TOPIC, text, headers)
    connect_to(bridge).send(TOPIC, body(2))
    assert values([bridged.receive()]) == reader.values(1) == [reading(2)]


def test_a_reader_of_an_unknown_type_gets_the_sender_advice(new_bridge, connect_to, fastdds):
    bridge = new_bridge(idl=False)
    connect_to(bridge).subscribe("/topic/dds.Later")
    fastdds.reader("T")
    fastdds.writer("Later")
    bridge.wait_for_output("Later is unknown")
    with pytest.raises(Refused, match=r"interop::Reading.*--dds-idl"):
        connect_to(bridge).send(TOPIC, body(1))


def test_without_a_reader_it_is_a_plain_topic_whose_last_values_serve_a_durable_one(bridged, cyclone):
    bridged.subscribe(TOPIC)
    bridged.send_all(TOPIC, ["no JSON", body(1)])
    assert bridged.take(2)[0].body == b"no JSON"
    assert cyclone.reader("T", durable=True).values(1) == [reading(1)]


def test_a_later_durable_reader_gets_the_last_value_of_each_instance(bridged, foreign, dds_peer):
    first = discovered(foreign, bridged, durable=True)
    sent = [reading(value, sensor=value % 2) for value in range(100)]
    bridged.send_all(TOPIC, map(json.dumps, sent))
    assert sorted(first.values(100), key=lambda value: value["value"]) == sent
    later = dds_peer("cyclone").reader("T", durable=True)
    wait_until(lambda: sent[-1] in later.values(), "the history")
    assert sorted(later.values(2), key=lambda value: value["value"]) == sent[-2:]


def test_a_sender_disposes_and_unregisters_by_key(bridged, foreign):
    reader = discovered(foreign, bridged)
    bridged.send_all(TOPIC, [body(1, sensor=1), body(2, sensor=2)])
    reader.values(2)
    bridged.send(TOPIC, '{"sensor": 1}', dds_instance_state="disposed")
    bridged.send(TOPIC, '{"sensor": 2}', dds_instance_state="no_writers")
    assert reader.ended("disposed") == [reading(1, sensor=1)]
    assert reader.ended("no_writers") == [reading(2, sensor=2)]


def test_an_unused_writer_goes_without_disposing(new_bridge, connect_to, cyclone):
    client = connect_to(new_bridge('[dds]\nidle_timeout = "200ms"\n'))
    reader = discovered(cyclone, client)
    client.send(TOPIC, body(1))
    reader.wait_for_status(matched=1)
    client.disconnect()
    reader.wait_for_status(matched=0)
    assert reader.ended("no_writers") == [reading(1)]
    assert "disposed" not in [sample["change"] for sample in reader.samples]


def test_readers_that_ask_for_more_and_more_each_get_every_message_once(bridged, cyclone):
    kinds = [
        {"reliable": False},
        {"partitions": ["a", "b"]},
        {"partitions": ["c*"]},
        {"deadline_ms": 60_000},
        {"lease_ms": 30_000, "liveliness": "topic"},
        {"by_source": True},
        {"xcdr": 2},
        {"strength": 0},
        {"durable": True},
    ]
    readers = []
    for value, qos in enumerate(kinds):
        readers.append(discovered(cyclone, bridged, **qos))
        bridged.send(TOPIC, body(value))
        for first, reader in enumerate(readers):
            assert reader.values(value + 1 - first) == [reading(one) for one in range(first, value + 1)], kinds[first]


@pytest.mark.parametrize("scope", ["Instance", "Topic", "Group"])
def test_a_reader_that_asks_for_coherent_and_ordered_access_is_served(bridged, cyclone, scope):
    reader = discovered(cyclone, bridged, presentation=scope)
    bridged.send(TOPIC, body(1))
    assert reader.values(1) == [reading(1)]


def test_amqp_crosses_both_ways_and_a_misfit_is_rejected(bridge, bridged, cyclone, cleanup):
    connection = BlockingConnection(f"{bridge.host}:{AMQP_PORT}", PATIENCE_SECONDS)
    cleanup.callback(connection.close)
    receiver = connection.create_receiver("topic://dds.In", options=Selector("value > 1"))
    cyclone.writer("In").write(reading(1), reading(2, sensor=7), readers=1)
    message = receiver.receive()
    assert (json.loads(message.body), message.group_id) == (reading(2, sensor=7), "7")
    assert (message.properties["value"], message.properties["dds_instance_state"]) == (2, "alive")

    reader, sender = discovered(cyclone, bridged), connection.create_sender("topic://dds.T")
    refused = sender.send(Message(reading("fast")), error_states=[])
    assert refused.remote_state == Delivery.REJECTED
    assert "`value`" in refused.remote.condition.description
    for content in (body(1), body(2).encode(), reading(3)):
        sender.send(Message(content))
    assert reader.values(3) == [reading(1), reading(2), reading(3)]


def test_a_reader_that_matches_two_writers_gets_each_message_once(bridged, cyclone, dds_peer):
    readers = [discovered(cyclone, bridged, xcdr=version) for version in (1, 2)]
    readers.append(discovered(dds_peer("cyclone"), bridged))
    for value in range(3):
        bridged.send(TOPIC, body(value))
        assert [reader.values(value + 1)[value:] for reader in readers] == [[reading(value)]] * 3


def test_a_reader_that_its_process_shows_two_writers_is_logged(bridge, bridged, cyclone):
    readers = [discovered(cyclone, bridged, **qos) for qos in ({"xcdr": 1}, {"xcdr": 2}, {})]
    bridged.send(TOPIC, body(1))
    assert [reader.values(1) for reader in readers[:2]] == [[reading(1)]] * 2
    bridge.wait_for_output("may get each message twice")


def test_manual_liveliness_is_kept_up(bridged, cyclone):
    reader = discovered(cyclone, bridged, lease_ms=1500, liveliness="topic", deadline_ms=1000)
    bridged.send(TOPIC, body(1))
    wait_until(lambda: reader.status["deadlines_missed"] >= 2, "more than a lease to pass")
    # Nothing more is written, so a writer that was left to lapse would stay so.
    reader.wait_for_status(alive=1)


def test_a_transaction_is_written_at_its_commit_or_refused_whole(bridge, bridged, connect_to, cyclone):
    reader, spoiled = discovered(cyclone, bridged), connect_to(bridge)
    transaction = spoiled.begin()
    spoiled.send_all(TOPIC, [body(1), body("two")], transaction=transaction)
    with pytest.raises(Refused, match="`value`"):
        spoiled.commit(transaction)
    aborted, committed = bridged.begin(), bridged.begin()
    bridged.send(TOPIC, body(3), transaction=aborted)
    bridged.send_all(TOPIC, [body(5), body(6)], transaction=committed)
    bridged.send(TOPIC, body(4))
    bridged.abort(aborted)
    bridged.commit(committed)
    assert reader.values(3) == [reading(4), reading(5), reading(6)]
    # Now that the type is known, the send itself is refused.
    transaction = bridged.begin()
    with pytest.raises(Refused, match="`value`"):
        bridged.send(TOPIC, body("two"), transaction=transaction)


def test_a_transaction_may_be_larger_than_what_usually_waits_for_readers(bridged, fastdds):
    reader, transaction = discovered(fastdds, bridged), bridged.begin()
    bridged.send_all(TOPIC, map(body, range(9000)), transaction=transaction)
    bridged.commit(transaction)
    assert reader.values(9000) == [reading(value) for value in range(9000)]


def test_a_scheduled_message_is_written_when_it_is_due(bridged, cyclone):
    reader = discovered(cyclone, bridged)
    bridged.send(TOPIC, body(1), AMQ_SCHEDULED_DELAY="50")
    assert reader.values(1) == [reading(1)]


def test_nothing_echoes_with_two_brokers_in_the_domain(new_bridge, connect_to, cyclone):
    here, there = connect_to(new_bridge()), connect_to(new_bridge())
    writer = cyclone.writer("T", partitions=["apart"])
    # The oldest reader is exclusive, so each broker's writer needs a new reader in the other broker.
    readers = [cyclone.reader("T", strength=0), cyclone.reader("T")]
    for client in (here, there):
        client.subscribe(TOPIC, {"activemq.prefetchSize": "100"})
    writer.write(reading(0), readers=2)
    for value, sender in enumerate([None, here, there, here]):
        if sender:
            sender.send(TOPIC, body(value, sensor=value))
        assert numbers([here.receive(), there.receive()]) == [value, value]
    writer.write(reading(4))
    assert numbers([here.receive(), there.receive()]) == [4, 4]
    assert [sorted(value["value"] for value in reader.values(3)) for reader in readers] == [[1, 2, 3]] * 2


def test_ten_thousand_messages_keep_their_order_while_a_fifth_of_the_packets_is_lost(bridged, foreign, request):
    reader = discovered(foreign, bridged)
    dropped = request.getfixturevalue("packet_loss")
    bridged.send_all(TOPIC, map(body, range(10_000)))
    assert reader.values(10_000) == [reading(value) for value in range(10_000)]
    assert dropped() > 0


def test_large_messages_cross_whole(bridged, foreign):
    reader = discovered(foreign, bridged)
    sent = [reading(value, text=letter * 2**20) for value, letter in enumerate("abc")]
    bridged.send_all(TOPIC, map(json.dumps, sent))
    assert reader.values(3) == sent


def test_a_reader_may_come_back_with_another_type(bridged, dds_peer):
    for kind, value in (("Reading", 1), ("Misreading", 1.5)):
        peer = dds_peer("cyclone")
        reader = discovered(peer, bridged, kind)
        bridged.send(TOPIC, body(value))
        assert reader.values(1) == [reading(value)]
        peer.kill()


def test_a_stalled_reader_holds_back_its_senders_and_no_others(bridge, bridged, connect_to, cyclone):
    reader, sender, count = discovered(cyclone, bridged), connect_to(bridge), 60
    sender.send(TOPIC, body(0))
    reader.values(1)
    cyclone.process.send_signal(signal.SIGSTOP)
    for value in range(1, count):
        sender.stomp.send(TOPIC, body(value, text="x" * 2**19), receipt=str(value))
    bridged.subscribe("/topic/dds.Other")
    assert bridged.until_marker("/topic/dds.Other") == []
    # Longer than other writers wait for a silent reader.
    time.sleep(5)
    assert sender.inbox.answers.qsize() < count - 1
    cyclone.process.send_signal(signal.SIGCONT)
    assert [value["value"] for value in reader.values(count)] == list(range(count))
    assert [sender.answer().headers["receipt-id"] for _ in range(1, count)] == list(map(str, range(1, count)))


@pytest.mark.parametrize("level", ["3.1.1", "5"])
def test_mqtt_crosses_both_ways(bridge, bridged, paho, cyclone):
    reader, client = discovered(cyclone, bridged, partitions=["out"]), paho(to=bridge)
    client.subscribe("dds/#")
    cyclone.writer("T").write(reading(1), readers=1)
    message = client.receive()
    assert (message.topic, json.loads(message.payload)) == ("dds/T", reading(1))
    client.publish("dds/T", body(2))
    assert reader.values(1) == [reading(2)]
