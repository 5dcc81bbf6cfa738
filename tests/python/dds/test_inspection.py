"""`trunkline dds ls`, `why` and `type`."""

import json

import pytest

from support.broker import trunkline
from support.dds import reading
from support.waiting import wait_until


@pytest.fixture
def look(dds):
    """Starts a command. Its result is what it prints, from a run for which the peers answered in time."""

    def start(*arguments, showing):
        first = [dds(*arguments)]

        def output():
            text = (first.pop() if first else dds(*arguments)).output()
            return all(part in text for part in showing) and text

        return lambda: wait_until(output, f"{arguments} to show {showing}")

    return start


def test_ls_lists_the_others_and_their_topics(look, cyclone, fastdds):
    writer = cyclone.writer("Readings", durable=True, partitions=["fleet"], deadline_ms=250)
    fastdds.reader("Readings", reliable=False, partitions=["fleet"])
    fastdds.writer("Odd\x1b[2J", "Derived")
    writer.wait_for_status(matched=1)
    both = ("Cyclone DDS", "Fast DDS")
    as_json = look("ls", "--json", "--interface", "lo", "--peer", "127.0.0.1", showing=both)
    listing = json.loads(as_json())
    vendors = {participant["guid"]: participant["vendor"] for participant in listing["participants"]}
    assert sorted(vendors.values()) == ["Cyclone DDS", "Fast DDS"]
    odd, readings = listing["topics"]
    assert (odd["name"], odd["type"], odd["readers"]) == ("Odd\x1b[2J", "interop::Derived", [])
    [writer], [reader] = readings["writers"], readings["readers"]
    assert (vendors[writer["participant"]], vendors[reader["participant"]]) == ("Cyclone DDS", "Fast DDS")
    assert (writer["durability"], writer["partitions"], writer["deadline_ms"]) == ("transient_local", ["fleet"], 250)
    assert reader["reliability"] == "best_effort"

    text = look("ls", showing=both)()
    assert "Readings  interop::Reading" in text
    assert "Odd\\u001b[2J" in text


def test_ls_is_on_domain_zero_and_leaves_itself_out(private_network):
    assert json.loads(trunkline("dds", "ls", "--json").stdout) == {"domain": 0, "participants": [], "topics": []}


def test_why_names_the_policy_the_partition_or_the_member(look, cyclone):
    cases = {
        "reliability: the writer offers best effort, but the reader requests reliable": ({"reliable": False}, {}),
        "durability:": ({}, {"durable": True}),
        "deadline:": ({"deadline_ms": 200}, {"deadline_ms": 100}),
        "liveliness:": ({}, {"lease_ms": 100}),
        "ownership:": ({"strength": 1}, {}),
        "destination order:": ({}, {"by_source": True}),
        "data representation:": ({"xcdr": 2}, {"xcdr": 1}),
        'partition: the writer is in ["a"], and the reader in ["b"]': ({"partitions": ["a"]}, {"partitions": ["b"]}),
        "type: member `value`": ({}, {"kind": "Misreading"}),
    }
    for number, (offered, requested) in enumerate(cases.values()):
        cyclone.writer(f"T{number}", **offered)
        cyclone.reader(f"T{number}", **requested)
    whys = [look("why", f"T{number}", showing=["match"]) for number in range(len(cases))]
    for expected, why in zip(cases, whys, strict=True):
        _, _, verdict, reason = why().splitlines()
        assert verdict == "  do not match:"
        assert reason.strip().startswith(expected)


def test_why_tells_of_a_match_a_missing_side_and_a_similar_name(look, cyclone, fastdds):
    cyclone.writer("Both")
    fastdds.reader("Both")
    cyclone.writer("rt/chatter")
    both = look("why", "Both", showing=["match"])
    lonely, absent = look("why", "rt/chatter", showing=["Cyclone"]), look("why", "chatter", showing=["rt/"])
    assert "\n  match." in both()
    assert "has no reader" in lonely()
    assert absent() == '"chatter" has no writer and no reader.\nhint: did you mean "rt/chatter"?\n'


def test_type_prints_idl_that_serves_for_a_peer_that_offers_none(dds, cyclone, fastdds, tmp_path):
    cyclone.writer("A")
    reader = fastdds.reader("B")
    (tmp_path / "learned.idl").write_text(dds("type", "A").output())
    dds("pub", "B", json.dumps(reading(1)), "--idl", tmp_path / "learned.idl").output()
    assert reader.values(1) == [reading(1)]


def test_a_wrong_option_is_named(dds):
    assert 'no IPv4 interface "nowhere0"' in dds("ls", "--interface", "nowhere0").refusal()
    assert "missing.idl" in dds("sub", "T", "--idl", "missing.idl").refusal()
    assert "0 to 232" in trunkline("dds", "ls", "--domain", 233).stderr


def test_types_are_fetched_from_each_participant_of_a_cyclone_process(dds, look, cyclone):
    cyclone.writer("T", apart=True)
    cyclone.reader("T", "Misreading", apart=True)
    assert "type: member `value`" in look("why", "T", showing=["match"])()
    assert dds("type", "T").output().count("struct ") == 2
