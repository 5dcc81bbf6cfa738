"""Links to a real ActiveMQ that need connectors of their own: kills, shapes, lists, logins and multicast."""

import itertools

import pytest

from support.api import Api, at, basic
from support.broker import trunkline
from support.client import texts
from support.links import (
    LOGIN,
    MULTICAST,
    PERSISTENT,
    PROBE,
    await_consumers,
    await_route,
    dialling,
    links_up,
    through_end,
)

pytestmark = pytest.mark.trunkline_only("it links Trunkline to ActiveMQ")


def test_no_confirmed_message_is_lost_when_either_broker_is_killed(activemq, new_broker, connect_to, name, queue):
    broker = new_broker(*dialling(activemq, "duplex=true&prefetchSize=20"))
    bodies = [str(number) for number in range(400)]
    back = f"{queue}.back"
    connect_to(broker).send_all(queue, bodies, PERSISTENT)
    connect_to(activemq).send_all(back, bodies, PERSISTENT)

    def consume(at_broker, destination):
        client = connect_to(at_broker)
        client.subscribe(destination, {"activemq.prefetchSize": "1"}, ack="client")
        client.receive()
        return client

    # Consumers that acknowledge nothing draw the messages across, and each kill comes while they cross.
    for victim in broker, activemq:
        holders = [consume(activemq, queue), consume(broker, back)]
        victim.restart()
        for holder in holders:
            holder.drop()
    for at_broker, destination in (activemq, queue), (broker, back):
        receiver, missing = connect_to(at_broker), set(bodies)
        receiver.subscribe(destination)
        while missing:
            missing.discard(receiver.receive().body.decode())


def test_messages_pass_through_activemq_and_trunklines_as_far_as_their_ttl(
    activemq, new_broker, connect_to, name, queue
):
    near, short = new_broker(*dialling(activemq)), new_broker(*dialling(activemq, "networkTTL=1"))
    gate = new_broker(*dialling(activemq))
    far = new_broker(*dialling(gate))
    receiver = connect_to(far)
    receiver.subscribe(queue)
    connect_to(near).send(queue, "three links", PERSISTENT)
    assert texts(receiver.take(1)) == ["three links"]

    connect_to(activemq).subscribe(f"{queue}.direct")
    await_consumers(short, f"{name}.direct", 1)
    await_consumers(short, name, 0)


def test_a_network_of_activemqs_is_joined_at_one_broker_or_at_both(
    activemq, second_activemq, new_broker, connect_to, name
):
    edge, there = new_broker(*dialling(activemq)), connect_to(second_activemq)
    for prefix, source in ("near", activemq), ("far", edge):
        there.subscribe(f"/queue/{prefix}.{name}")
        connect_to(source).send(f"/queue/{prefix}.{name}", prefix, PERSISTENT)
        assert texts(there.take(1)) == [prefix]
    # The first ActiveMQ would not pass these on, so they must not be sent to it.
    await_consumers(edge, f"near.{name}", 0)

    both = new_broker(*dialling(activemq), *dialling(second_activemq)[2:])
    links_up(both, 2)
    await_consumers(both, f"far.{name}", 1)

    for number, (source, target) in enumerate([(both, second_activemq), (second_activemq, both)]):
        sender, receiver, topic = connect_to(source), connect_to(target), f"/topic/far.{name}.{number}"
        receiver.subscribe(topic)
        await_route(sender, receiver, topic)
        bodies = [str(number) for number in range(200)]
        sender.send_all(topic, bodies)
        # The second path from ActiveMQ may open at any time, and what takes it may overtake, probes too.
        arrivals = (text for text in iter(lambda to=receiver: texts([to.receive()])[0], None) if text != PROBE)
        assert sorted(itertools.islice(arrivals, len(bodies)), key=int) == bodies
        assert set(through_end(sender, receiver, topic)) <= {PROBE}


def test_two_connectors_share_the_work_without_being_named(activemq, new_broker, connect_to, queue, topic):
    lists = [f"duplex=true&dynamicallyIncludedDestinations={kind}://>" for kind in ("queue", "topic")]
    broker = new_broker(*dialling(activemq, lists[0]), *dialling(activemq, lists[1])[2:])
    sender, receiver = connect_to(activemq), connect_to(broker)
    for destination in queue, topic:
        receiver.subscribe(destination)
        await_route(sender, receiver, destination)
    assert all(link["messages_received"] > 0 for link in links_up(broker, 2))


def test_what_activemq_forwards_statically_comes_to_rest(activemq, new_broker, connect_to, name):
    broker = new_broker(*dialling(activemq, "duplex=false"), host=activemq.dialled["one-way"])
    links_up(broker, 2)
    there, queue = connect_to(activemq), f"/queue/pushed.{name}"
    there.subscribe(queue, {"activemq.prefetchSize": "1"}, ack="client")
    await_consumers(broker, f"pushed.{name}", 1)
    connect_to(broker).send_all(queue, ["1", "2", "3"], PERSISTENT)
    Api(broker).await_counts(at("queues", f"pushed.{name}"), depth=0, enqueued=3)
    there.send(queue, "unasked", PERSISTENT)
    # It crosses once, and returns to where the consumers are.
    Api(broker).await_counts(at("queues", f"pushed.{name}"), depth=0, enqueued=4)
    there.drop()
    successor = connect_to(activemq)
    successor.subscribe(queue)
    assert sorted(texts(successor.take(4))) == ["1", "2", "3", "unasked"]
    assert Api(broker).get(at("queues", f"pushed.{name}"))["enqueued"] == 4


def test_lists_of_destinations_hold_whoever_has_the_connector(activemq, new_broker, connect_to, name):
    options = f"excludedDestinations=queue://private.>&staticallyIncludedDestinations=queue://static.{name}"
    dials, dialled = new_broker(*dialling(activemq, options)), new_broker(host=activemq.dialled["duplex"])
    there = connect_to(activemq)
    connect_to(dials).send(f"/queue/static.{name}", "unasked", PERSISTENT)
    Api(dials).await_counts(at("queues", f"static.{name}"), depth=0)
    for prefix in "private", "public", "static":
        there.subscribe(f"/queue/{prefix}.{name}")
    assert texts(there.take(1)) == ["unasked"]
    for broker in dials, dialled:
        await_consumers(broker, f"public.{name}", 1)
        await_consumers(broker, f"private.{name}", 0)


def test_a_selector_that_activemq_cannot_read_does_not_break_the_link(activemq, new_broker, connect_to, queue):
    receiver, sender = connect_to(new_broker(*dialling(activemq))), connect_to(activemq)
    receiver.subscribe(queue, selector="body.size > 1")
    sender.send_all(queue, ['{"size":1}', '{"size":2}'])
    assert texts(receiver.take(1)) == ['{"size":2}']


def test_trunkline_logs_in_to_activemq(activemq, new_broker, connect_to, queue):
    user, password = LOGIN
    refused = new_broker(*dialling(activemq, f"userName={user}&password=wrong"))
    refused.wait_for_output("password is invalid")
    receiver = connect_to(new_broker(*dialling(activemq, f"duplex=true&userName={user}&password={password}")))
    receiver.subscribe(queue)
    connect_to(activemq).send(queue, "let in")
    assert texts(receiver.take(1)) == ["let in"]


def test_activemq_must_log_in(activemq, new_broker, connect_to, tmp_path_factory, queue):
    def secured(host):
        data = tmp_path_factory.mktemp("secured") / "data"
        assert trunkline("user", "add", LOGIN[0], "--password", LOGIN[1], "--data", data).returncode == 0
        return new_broker(host=host, data=data)

    anonymous, known = secured(activemq.dialled["duplex"]), secured(activemq.dialled["login"])
    anonymous.wait_for_output("the client was refused")
    assert links_up(anonymous, 0, basic(*LOGIN)) == []
    receiver = connect_to(known, headers={"login": LOGIN[0], "passcode": LOGIN[1]})
    receiver.subscribe(queue)
    connect_to(activemq).send(queue, "let in")
    assert texts(receiver.take(1)) == ["let in"]


def test_each_finds_the_other_by_multicast(activemq, listening):
    listeners = [f"auto:61616?discoveryUri={MULTICAST}-heard", "http:8161"]
    broker = listening(*listeners, options=["--name", "B", "--network", f"{MULTICAST}-announced"])
    assert sorted((link["peer"], link["dialled"]) for link in links_up(broker, 2)) == [("A", False), ("A", True)]


def test_durable_namesakes_that_come_without_client_ids_all_collect(activemq, new_broker, connect_to, name):
    def subscriber(letter):
        client = connect_to(activemq, headers={"client-id": name + letter})
        client.subscribe(f"/topic/{name}.{letter}", {"activemq.subscriptionName": "same"})
        return client

    sender = connect_to(new_broker(*dialling(activemq)))
    for letter in "ab":
        client = subscriber(letter)
        await_route(sender, client, f"/topic/{name}.{letter}")
        client.disconnect()
    for letter in "ab":
        sender.send(f"/topic/{name}.{letter}", letter, PERSISTENT)
        assert texts(subscriber(letter).take(1)) == [letter]
