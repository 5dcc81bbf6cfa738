"""How brokers find each other by multicast, and how failover clients hear of them."""

import pytest

from support.api import Api
from support.broker import refusal
from support.client import texts
from support.links import MULTICAST, links_up
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("it is about Trunkline's networks")

UPDATES = "updateClusterClients=true"


@pytest.fixture
def named(listening):
    def make(name, options, *flags):
        return listening(f"auto:61616?{options}", "http:8161", options=["--name", name, *flags])

    return make


@pytest.fixture
def clients(java, cleanup):
    def connect(broker, count):
        for _ in range(count):
            assert java.ask("connect", f"failover:({broker.url})?randomize=false&maxReconnectDelay=100") == "done"

    cleanup.callback(java.ask, "close")
    return connect


def joining(broker):
    return ["--network", f"static:({broker.url})?duplex=true"]


def await_clients(java, expected):
    wait_until(lambda: java.ask("brokers") == expected, f"the clients to be on {expected}")


def test_brokers_of_one_group_link_up_and_part(private_network, new_broker, connect_to, queue):
    def member(name, group):
        return new_broker("--name", name, "--network", f"{MULTICAST}-{group}")

    other, quiet = member("other", "other"), member("quiet", "own&announce=false")
    first, second = member("A", "own"), member("B", "own")
    assert sorted((it["peer"], it["dialled"]) for it in links_up(first, 3)) == [
        ("B", False),
        ("B", True),
        ("quiet", False),
    ]
    assert links_up(other, 0) == []
    receiver = connect_to(second)
    receiver.subscribe(queue)
    connect_to(quiet).send(queue, "found")
    assert texts(receiver.take(1)) == ["found"]
    second.stop()
    wait_until(lambda: len(Api(first).get("/network")["links"]) == 1, "the broker that has left to be forgotten")


def test_a_client_fails_over_to_a_broker_that_it_was_told_of(named, java, clients):
    first = named("A", f"{UPDATES}&updateClusterFilter=B.*,other")
    named("hidden", "", *joining(first))
    second = named("B2", "", *joining(first))
    links_up(first, 2)
    clients(first, 3)
    await_clients(java, "A A A")
    # The list follows a link by a moment.
    listed = ",".join(sorted([first.url, second.url]))
    wait_until(lambda: java.ask("told").split() == [listed] * 3, "the clients to hear of B2 alone")
    first.stop()
    await_clients(java, "B2 B2 B2")
    java.ask("close")


def test_clients_are_spread_when_a_broker_joins_and_leaves(named, java, clients):
    options = f"{UPDATES}&rebalanceClusterClients=true&updateClusterClientsOnRemove=true"
    first = named("A", options)
    clients(first, 4)
    second = named("B", options, *joining(first))
    await_clients(java, "A A B B")
    second.stop()
    await_clients(java, "A A A A")
    java.ask("close")


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--listen=tcp://127.0.0.1:0?discoveryUri=multicast://127.0.0.1", "no IPv4 multicast group"),
        ("--listen=tcp://127.0.0.1:0?updateClusterFilter=(", "not a regular expression"),
        ("--listen=stomp://127.0.0.1:0?updateClusterClients=true", "serves no OpenWire"),
        ("--network=multicast://default?grup=a", "the options are"),
    ],
)
def test_a_mistake_is_named(tmp_path, flag, cause):
    assert cause in refusal(tmp_path, flag)
