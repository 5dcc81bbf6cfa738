"""SIGKILL on either side of a link, and a node that is a group. NETWORK_KILLS raises the number of kills."""

import os
import signal

import pytest

from support.api import Api
from support.broker import unused_host
from support.client import texts
from support.commands import Cli
from support.network import await_view, link_to, view
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only

KILLS = int(os.environ.get("NETWORK_KILLS", "6"))
BURST = 300
DURABLE = {"activemq.subscriptionName": "all"}


def test_kills_under_load_lose_and_repeat_nothing(new_broker, connect_to):
    last = new_broker("--name", "C")
    middle = new_broker("--name", "B", *link_to(last, options="static=work&prefetchSize=20"))
    first = new_broker("--name", "A", *link_to(middle, options="static=work&prefetchSize=20"))
    owner = connect_to(last, headers={"client-id": "owner"})
    owner.subscribe("/topic/news", DURABLE)
    owner.disconnect()
    await_view(first, "C", subscriptions=1)

    sent, kills_in_flight = [], 0
    for kill in range(KILLS):
        bodies = [f"{kill} {number}" for number in range(BURST)]
        sender = connect_to(first)
        transaction = sender.begin()
        for destination in ("/queue/work", "/topic/news"):
            sender.send_all(destination, bodies, persistent="true", transaction=transaction)
        arrived = len(sent)
        wait_until(lambda arrived=arrived: depth(last, "work") == arrived, "the last burst to arrive")
        sender.commit(transaction)
        sent += bodies
        wait_until(lambda arrived=arrived: depth(last, "work") > arrived, "the burst to begin to arrive")
        victim = (first, middle, last)[kill % 3]
        victim.stop(signal.SIGKILL)
        kills_in_flight += sum(depth(it, "work") for it in (first, middle) if it is not victim) > 0
        victim.start()

    for broker in (first, middle):
        wait_until(lambda broker=broker: depth(broker, "work") == 0, "the queue to be forwarded")
        await_view(broker, "C", waiting_messages=0)
    assert kills_in_flight > 0
    owner = connect_to(last, headers={"client-id": "owner"})
    assert texts(owner.drain("/queue/work")) == sent
    owner.subscribe("/topic/news", DURABLE)
    assert texts(owner.until_marker("/topic/news")) == sent


def depth(broker, queue):
    return sum(it["depth"] for it in Api(broker).get("/queues")["items"] if it["name"] == queue)


def test_a_link_follows_a_group_to_its_next_active_node(new_broker, connect_to):
    active = new_broker("--name", "group")
    standby_host = unused_host()
    uri = f"masterslave:(tcp://{standby_host}:61616,{active.url})?duplex=true"
    edge = new_broker("--name", "edge", "--network", uri)
    owner = connect_to(active, headers={"client-id": "owner"})
    owner.subscribe("/topic/news", DURABLE)
    await_view(edge, "group", subscriptions=1)
    identity = view(edge, "group")["id"]
    active.stop(signal.SIGKILL)
    connect_to(edge).send_all("/topic/news", ["1", "2"], persistent="true")
    successor = new_broker("--name", "group", host=standby_host, data=active.data)
    owner = connect_to(successor, headers={"client-id": "owner"})
    owner.subscribe("/topic/news", DURABLE)
    assert texts(owner.take(2)) == ["1", "2"]
    await_view(edge, "group", id=identity, waiting_messages=0)


def test_operators_see_a_broker_that_has_gone_and_forget_it(pair, connect_to):
    a, b = pair
    cli, api = Cli(a), Api(a)
    connect_to(b, headers={"client-id": "owner"}).subscribe("/topic/news", DURABLE)
    await_view(a, "B", subscriptions=1)
    assert [(link["peer"], link["up"], link["dialled"]) for link in cli.json("network")["links"]] == [
        ("B", True, False)
    ]
    assert 'peer="B"} 1\n' in api.request("GET", "/metrics").text
    assert "can be reached" in cli.fails("network", "forget", "B")
    assert "no broker" in cli.fails("network", "forget", "Z")
    b.stop()
    await_view(a, "B", reachable=False)
    connect_to(a).send("/topic/news", "waits", persistent="true")
    assert view(a, "B")["waiting_messages"] == 1
    assert "UNREACHABLE" in cli("network")
    cli("network", "forget", "B")
    assert view(a, "B") == {}
