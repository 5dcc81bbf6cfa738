"""A group as a node of a network, which is both dialled and dialling."""

import signal

import pytest

from support.api import Api
from support.group import MODES
from support.link_faults import FORWARDING, check_forwarding
from support.network import link_to

pytestmark = pytest.mark.trunkline_only


@pytest.mark.parametrize("mode", MODES)
def test_links_fail_over_with_their_messages(mode, new_group, new_broker, connect_to):
    last = new_broker("--name", "last")
    group = new_group(mode, "--name", "group", *link_to(last, options=FORWARDING))
    nodes = ",".join(node.url for node in group.nodes)
    first = new_broker("--name", "first", "--network", f"masterslave:({nodes})?{FORWARDING}")
    active = group.active()

    def fail_over():
        nonlocal active
        victim = active
        victim.stop(signal.SIGKILL)
        active = group.active(other_than=victim)
        victim.start()

    check_forwarding(first, last, connect_to, [fail_over] * 2)
    assert [broker["name"] for broker in Api(last).get("/network")["brokers"]] == ["last", "first", "group"]
