"""Forwards bursts of persistent messages from one broker to another, with a fault in the middle of each."""

import itertools
import os

from support.api import Api
from support.client import texts
from support.network import await_view
from support.waiting import wait_until

# Small batches, so that a burst takes many.
FORWARDING = "static=work&prefetchSize=20"
DURABLE = {"activemq.subscriptionName": "all"}
OWNER = {"client-id": "owner"}
BURST = 300


def depth(broker):
    return sum(it["depth"] for it in Api(broker).get("/queues")["items"] if it["name"] == "work")


def check_forwarding(first, last, connect_to, faults):
    """`last` is named so. Each fault strikes once while messages flow; NETWORK_ROUNDS says how many times instead."""
    owner = connect_to(last, headers=OWNER)
    owner.subscribe("/topic/news", DURABLE)
    owner.disconnect()
    await_view(first, "last", subscriptions=1)

    sent = []
    for fault in faults * int(os.environ.get("NETWORK_ROUNDS", "1")):
        wait_until(lambda: send_burst(connect_to(first), last, sent) < len(sent), "a burst to be caught on its way")
        fault()

    # The markers take the same way, so they come behind whatever is repeated.
    sender, owner = connect_to(first), connect_to(last, headers=OWNER)
    for destination, headers in (("/queue/work", None), ("/topic/news", DURABLE)):
        sender.send(destination, "end", persistent="true")
        owner.subscribe(destination, headers)
        received = list(iter(lambda: texts(owner.take(1))[0], "end"))
        jumps = [pair for pair in itertools.pairwise(map(int, received)) if pair[1] != pair[0] + 1]
        assert received == sent, f"{destination} has {len(received)} of {len(sent)}, and jumps at {jumps}"


def send_burst(sender, last, sent):
    """Returns how many messages have arrived in all, once some of this burst have."""
    before, transaction = len(sent), sender.begin()
    sent += map(str, range(before, before + BURST))
    for destination in ("/queue/work", "/topic/news"):
        sender.send_all(destination, sent[before:], persistent="true", transaction=transaction)
    wait_until(lambda: depth(last) >= before, "the last burst to arrive")
    sender.commit(transaction)
    return wait_until(lambda: (arrived := depth(last)) > before and arrived, "the burst to begin to arrive")
