"""SIGKILL on either side of a link, and a broker that stays away."""

import pytest

from support.api import Api
from support.commands import Cli
from support.link_faults import DURABLE, FORWARDING, check_forwarding
from support.network import await_view, link_to, view

pytestmark = pytest.mark.trunkline_only


def test_kills_under_load_lose_and_repeat_nothing(new_broker, connect_to):
    last = new_broker("--name", "last")
    middle = new_broker("--name", "middle", *link_to(last, options=FORWARDING))
    first = new_broker("--name", "first", *link_to(middle, options=FORWARDING))
    check_forwarding(first, last, connect_to, [first.restart, middle.restart, last.restart] * 2)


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
