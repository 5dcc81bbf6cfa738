"""`trunkline dds pub`."""

import json
import os
import signal

from support.dds import IDL, reading

BODY = json.dumps(reading(1))


def test_it_suits_every_reader_and_each_gets_the_sample_once(dds, dds_peer, cyclone):
    kinds = [
        {},
        {"reliable": False},
        {"durable": True},
        {"deadline_ms": 100},
        {"lease_ms": 5000, "liveliness": "topic"},
        {"by_source": True},
        {"partitions": ["fleet"]},
        {"partitions": ["dep?t*"]},
        {"partitions": ["*"]},
        {"xcdr": 2},
        {"strength": 0},
    ]
    readers = [cyclone.reader("T", **qos) for qos in kinds]
    readers += [dds_peer("cyclone").reader("T", xcdr=1) for _ in range(3)]
    pub = dds("pub", "T", BODY)
    assert pub.output() + pub.errors() == ""
    for reader in readers:
        reader.wait_for_status(matched=0)
    assert [reader.values(1) for reader in readers] == [[reading(1)]] * len(readers)
    assert not [sample for reader in readers for sample in reader.samples if sample["change"] == "disposed"]


def test_it_reaches_a_best_effort_reader_with_a_type_from_idl(dds, foreign):
    reader = foreign.reader("T", reliable=False)
    dds("pub", "T", BODY, "--idl", IDL).output()
    assert reader.values(1) == [reading(1)]


def test_it_outranks_the_owner_of_an_instance(dds, cyclone):
    reader = cyclone.reader("T", strength=0)
    cyclone.writer("T", strength=50).write(reading(0), readers=1)
    dds("pub", "T", BODY).output()
    assert reader.values(2) == [reading(0), reading(1)]


def test_it_takes_lines_from_standard_input_up_to_a_bad_one(dds, foreign):
    reader, values = foreign.reader("T"), [reading(number) for number in range(3000)]
    pub = dds("pub", "T", "-", "--idl", IDL)
    pub.send("\ufeff" + "\r\n".join(map(json.dumps, values)) + '\r\n\r\n{"sensor": 1}')
    assert "line 3002 of standard input: field `value`" in pub.refusal()
    assert reader.values(len(values)) == values


def test_a_body_that_does_not_fit_fails_with_the_name_of_the_field(dds, cyclone):
    reader = cyclone.reader("T")
    bodies = {"value": reading("seven"), "sensor": reading(1, sensor=2**31), "colour": reading(1) | {"colour": 1}}
    pubs = {field: dds("pub", "T", json.dumps(body)) for field, body in bodies.items()}
    for field, pub in pubs.items():
        assert f"`{field}`" in pub.refusal()
    assert reader.samples == []


def test_it_gives_advice_when_there_is_no_reader_or_no_type(dds, fastdds):
    fastdds.reader("Readings")
    misspelt, untyped = dds("pub", "Raedings", BODY, "--timeout", 2), dds("pub", "Readings", BODY)
    assert 'did you mean "Readings"?' in misspelt.refusal()
    assert "--idl" in untyped.refusal()


def test_pub_and_sub_meet_when_only_one_has_the_type(dds, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/unit.idl").write_text("enum Unit { METRE, FOOT };")
    idl = tmp_path / "length.idl"
    idl.write_text(
        "#include <unit.idl>\nstruct Amount { long n; Unit unit; }; struct Length { Amount amount; wstring note; };"
    )
    typed, value = ("--idl", idl, "-I", tmp_path / "parts"), {"amount": {"n": 3, "unit": "FOOT"}, "note": "é😀"}
    subs = [dds("sub", "A", "--count", 1, *typed), dds("sub", "B", "--count", 1)]
    for pub in [dds("pub", "A", json.dumps(value)), dds("pub", "B", json.dumps(value), *typed)]:
        pub.output()
    assert [sub.values() for sub in subs] == [[value]] * 2


def test_pub_and_sub_fetch_the_type_and_deliver_though_packets_are_lost(packet_loss, dds, cyclone):
    values = [reading(number, text="x" * 3000) for number in range(100)]
    reader = cyclone.reader("Up")
    pub, sub = dds("pub", "Up", "-", "--timeout", 40), dds("sub", "Down", "--count", len(values))
    cyclone.writer("Down").write(*values, readers=1)
    pub.send("\n".join(map(json.dumps, values)))
    pub.output()
    assert reader.values(len(values)) == sub.values() == values
    assert packet_loss() > 0


def test_it_fails_if_a_reliable_reader_never_acknowledges(dds, dds_peer, cyclone):
    frozen = dds_peer("cyclone", lease_ms=8000)
    readers, pub = [cyclone.reader("T"), frozen.reader("T")], dds("pub", "T", "-")
    pub.send(BODY)
    assert [reader.values(1) for reader in readers] == [[reading(1)]] * 2
    frozen.process.send_signal(signal.SIGSTOP)
    os.waitpid(frozen.process.pid, os.WUNTRACED)
    pub.send(json.dumps(reading(2)))
    assert pub.refusal().count("reader 0110") == 1
    assert "did not acknowledge" in pub.errors()
    assert readers[0].values(2) == [reading(1), reading(2)]


def test_a_union_may_be_the_type_of_a_topic(dds, cyclone):
    value = {"discriminator": 2, "words": "two"}
    reader = cyclone.reader("Up", "Choice")
    cyclone.writer("Down", "Choice", durable=True).write(value)
    pub, sub = dds("pub", "Up", json.dumps(value)), dds("sub", "Down", "--count", 1)
    pub.output()
    assert reader.values(1) == sub.values() == [value]
