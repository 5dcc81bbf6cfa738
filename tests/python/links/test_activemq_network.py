"""A Trunkline in a network with a real ActiveMQ, whichever of them dials."""

import contextlib
import shutil

import pytest

from support.api import Api
from support.broker import Broker
from support.client import texts, unique_name
from support.links import (
    PERSISTENT,
    await_consumers,
    await_route,
    dialling,
    links_up,
    skip_probes,
    through_end,
)
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("it links Trunkline to ActiveMQ")


@pytest.fixture(scope="module", params=["Trunkline dials duplex", "ActiveMQ dials duplex", "each dials one way"])
def linked(request, activemq, tmp_path_factory):
    options, host, count = {
        "Trunkline dials duplex": (dialling(activemq), None, 1),
        "ActiveMQ dials duplex": (["--name", unique_name()], activemq.dialled["duplex"], 1),
        "each dials one way": (dialling(activemq, "duplex=false"), activemq.dialled["one-way"], 2),
    }[request.param]
    with contextlib.closing(Broker(tmp_path_factory.mktemp("linked"), options, host=host)) as broker:
        broker.start()
        broker.link_count = count
        assert {(link["product"], link["peer"]) for link in links_up(broker, count)} == {("ActiveMQ", "A")}
        yield broker
    shutil.rmtree(broker.data)


@pytest.fixture(params=["to ActiveMQ", "from ActiveMQ"])
def ends(request, linked, activemq):
    """The producer's broker and the consumer's."""
    return (linked, activemq) if request.param == "to ActiveMQ" else (activemq, linked)


def test_a_queues_backlog_crosses_in_order_with_its_headers(ends, connect_to, queue):
    sender, receiver = map(connect_to, ends)
    bodies = [str(number) for number in range(1100)]
    sender.send(queue, "größe", PERSISTENT | {"correlation-id": "c", "priority": "7", "colour": "red"})
    sender.send_all(queue, bodies)
    receiver.subscribe(queue)
    first = receiver.receive()
    kept = [first.headers[name] for name in ("persistent", "correlation-id", "priority", "colour")]
    assert (texts([first]), kept) == (["größe"], ["true", "c", "7", "red"])
    assert through_end(sender, receiver, queue) == bodies


def test_what_a_selector_leaves_is_not_stranded(ends, connect_to, queue):
    sender, receiver = map(connect_to, ends)
    receiver.subscribe(queue, selector="colour = 'red'")
    for colour in "blue", "red":
        sender.send(queue, colour, PERSISTENT, colour=colour)
    assert through_end(sender, receiver, queue, colour="red") == ["red"]
    sender.subscribe(queue, selector="colour = 'blue'")
    assert texts(sender.take(1)) == ["blue"]


def test_a_queues_messages_follow_their_consumer_to_and_fro(ends, linked, connect_to, name, queue):
    connect_to(ends[0]).send_all(queue, ["1", "2", "3"], PERSISTENT)
    for broker in ends[1], ends[0], ends[1]:
        holder = connect_to(broker)
        holder.subscribe(queue, ack="client")
        assert sorted(texts(holder.take(3))) == ["1", "2", "3"]
        holder.disconnect()
        await_consumers(linked, name, 0)
    receiver = connect_to(ends[1])
    receiver.subscribe(queue)
    assert sorted(texts(receiver.take(3))) == ["1", "2", "3"]
    assert through_end(connect_to(ends[0]), receiver, queue) == []


def test_each_subscriber_on_either_side_gets_a_topics_message_once(ends, connect_to, name):
    sender, exact, wild, local = connect_to(ends[0]), connect_to(ends[1]), connect_to(ends[1]), connect_to(ends[0])
    topic = f"/topic/{name}.a"
    exact.subscribe(topic)
    await_route(sender, exact, topic)
    wild.subscribe(f"/topic/{name}.>", selector="colour = 'red'")
    await_route(sender, wild, f"/topic/{name}.b", colour="red")
    local.subscribe(topic)
    await_route(exact, local, topic)
    skip_probes(exact)
    for colour in "red", "blue", "red":
        sender.send(topic, colour, colour=colour)
    assert through_end(sender, exact, topic) == ["red", "blue", "red"]
    assert through_end(sender, wild, topic, colour="red") == ["red", "red"]
    assert texts(local.take(5)) == ["red", "blue", "red", "end", "end"]
    assert through_end(exact, local, topic) == []


def test_a_durable_subscription_collects_while_it_is_offline_and_trunkline_restarts(
    ends, linked, connect_to, name, topic
):
    def subscriber():
        client = connect_to(ends[1], headers={"client-id": name})
        return client, client.subscribe(topic, {"activemq.subscriptionName": name, "activemq.clientId": name})

    receiver, _ = subscriber()
    sender = connect_to(ends[0])
    await_route(sender, receiver, topic)
    receiver.disconnect()
    sender.send(topic, "offline", PERSISTENT)
    linked.stop()
    if ends[0] is not linked:
        sender.send(topic, "down", PERSISTENT)
    linked.start()
    sender = connect_to(ends[0])
    if ends[0] is linked:
        sender.send(topic, "down", PERSISTENT)
    receiver, subscription = subscriber()
    received = through_end(sender, receiver, topic, **PERSISTENT)
    # The stop may come between a message and its confirmation.
    assert [text for text in dict.fromkeys(received) if text != "last"] == ["offline", "down"]

    links_up(linked, linked.link_count)
    receiver.unsubscribe(subscription)
    receiver.unsubscribe(subscription, {"activemq.subscriptionName": name})
    receiver.disconnect()
    api = Api(linked)
    wait_until(lambda: api.get("/subscriptions", search=name)["total"] == 0, "the subscription to go")


@pytest.mark.parametrize("kind", ["queue", "topic"])
def test_the_stock_client_gets_its_reply(ends, linked, java, name, kind):
    # From ActiveMQ, a request on one link may overtake the news of its destination on the other.
    may_overtake = linked.link_count == 2 and ends[1] is linked
    answers = {java.ask("request", ends[0].url, ends[1].url, name, kind) for _ in range(3)}
    assert answers <= ({"49 true", "49 true early"} if may_overtake else {"49 true"})
    assert java.ask("close") == "done"
    api = Api(linked)
    wait_until(lambda: not any(it["temporary"] for it in api.get(f"/{kind}s")["items"]), "the temporary one to go")
