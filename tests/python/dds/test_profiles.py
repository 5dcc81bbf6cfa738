"""QoS profiles on the command line."""

import json

import pytest

from support.dds import PEERS, reading

PROFILES = PEERS / "profiles.xml"


def test_qos_lists_profiles_and_prints_what_one_gives_a_topic(dds):
    listing = dds("qos", "--qos", PROFILES)
    assert listing.output() == "Fleet::Base\nFleet::Kept\n"
    assert "profiles.xml:13:9: <batch> is another vendor's" in listing.errors()
    assert "<depth>2</depth>" in dds("qos", "Tracks", "--qos", PROFILES).output()
    assert "<datawriter_qos>" not in dds("qos", "Other", "--qos", PROFILES).output()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_invalid_profile_is_refused_with_its_position_however_it_was_saved(dds, tmp_path, encoding):
    path = tmp_path / "bad.xml"
    path.write_text(PROFILES.read_text().replace("KEEP_LAST", "KEEP_LATS"), encoding=encoding, newline="\r\n")
    assert f'{path}:12:18: <kind> is "KEEP_LATS_HISTORY_QOS", but must be' in dds("sub", "T", "--qos", path).refusal()


def test_sub_reads_with_the_profile(dds, cyclone):
    outside, inside = cyclone.writer("T", durable=True), cyclone.writer("T", durable=True, partitions=["fleet"])
    outside.write(reading(1))
    inside.write(reading(2))
    assert dds("sub", "T", "--count", 1, "--qos", PROFILES).values() == [reading(2)]
    assert outside.status.get("matched", 0) == 0


def test_pub_writes_with_the_profile(dds, cyclone):
    reader = cyclone.reader("T", partitions=["fleet"])
    pub = dds("pub", "T", "-", "--qos", PROFILES, "--profile", "Kept")
    pub.send(json.dumps(reading(1)))
    assert reader.values(1) == [reading(1)]
    assert cyclone.reader("T", partitions=["fleet"], durable=True).values(1) == [reading(1)]
    assert 'no profile is named "Lost"' in dds("pub", "T", "{}", "--qos", PROFILES, "--profile", "Lost").refusal()
