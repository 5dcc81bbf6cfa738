"""The object layer's mapping, as plain readers see the airspace example."""

import contextlib
import json
import sys
from pathlib import Path

import pytest

from support.dds import PEERS, PROGRAMS, Command, Process

AIRSPACE = Path(PROGRAMS["trunkline"][0]).with_name("airspace")


@pytest.fixture
def airspace(domain, cleanup):
    def start():
        process = cleanup.enter_context(contextlib.closing(Process("env", f"DOMAIN={domain}", AIRSPACE, "--stay")))
        process.wait_until(lambda: any("has moved" in line for line in process.lines), "the example's last line")
        return process

    return start


def by_name(objects):
    """The graph with names in place of identities. A dangling reference is a KeyError."""
    names = {int(oid): value.get("name") or value["callsign"] for oid, value in objects.items()}

    def links(value):
        if "callsign" in value:
            return names[value["radar"]]
        return [names[track] for track in value["tracks"]], {
            one["key"]: names[one["value"]] for one in value["neighbours"]
        }

    return {names[int(oid)]: links(value) for oid, value in objects.items()}


@pytest.mark.parametrize("is_late", [False, True])
def test_a_plain_cyclone_reader_follows_the_graph(airspace, domain, cleanup, is_late):
    example = airspace() if is_late else None
    reader = cleanup.enter_context(contextlib.closing(Command(sys.executable, PEERS / "cyclone_objects.py", domain)))
    reader.values(1)
    example = example or airspace()

    def wait_for(graph, disposed):
        def seen():
            return [(by_name(line["objects"]), line["disposed"]) for line in reader.values(1)]

        reader.wait_until(lambda: seen()[-1] == (graph, disposed), str(graph))

    both = {"north": (["SK 263"], {}), "south": (["ferry"], {"up": "north"}), "ferry": "south", "SK 263": "north"}
    wait_for(both, 0)
    assert 9000 in [value.get("height") for value in reader.values(1)[-1]["objects"].values()]
    example.send("")
    wait_for({"south": (["ferry"], {}), "ferry": "south"}, 2)
    example.send("")
    wait_for({}, 4)


def test_the_topics_offer_their_types(airspace, dds, cyclone):
    airspace()
    [sample] = cyclone.reader("Radar", kind=None, durable=True).values(1)[:1]
    assert sample["value"]["name"] in ("north", "south")
    flight = json.loads(dds("sub", "Flight", "--count", 1).output())
    assert (flight["state"], flight["value"]["callsign"], flight["value"]["height"]) == ("LIVE", "SK 263", 9000)
