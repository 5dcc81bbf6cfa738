"""Policies that take both sides. Each test runs in both directions, against Trunkline's Rust API."""

import pytest

from support.dds import reading


def was_alive(reader, since):
    return any(status.get("alive") for status in reader.statuses[since:])


def revive(writer, reader):
    """It writes until that shows, since a busy peer may look at its status only after the lease has run out again."""
    mark = len(reader.statuses) - 1
    reader.peer.wait_until(lambda: writer.write(reading(1), readers=1) or was_alive(reader, mark), "a live writer")


def test_liveliness_of_each_kind_is_lost_and_regained(source, sink):
    kinds = ("automatic", "participant", "topic")
    writers = [source.writer(kind, liveliness=kind, lease_ms=800) for kind in kinds]
    automatic, *manual = readers = [sink.reader(kind, liveliness=kind, lease_ms=800) for kind in kinds]
    for reader in readers:
        reader.wait_for_status(matched=1)

    def stays_alive_unwritten_for_two_leases():
        # A stall of either peer can cost it its lease, and Cyclone then takes only a sample for a sign of life.
        if automatic.status["not_alive"]:
            revive(writers[0], automatic)
        for _ in range(2):
            for writer, reader in zip(writers[1:], manual, strict=True):
                revive(writer, reader)
            for reader in manual:
                reader.wait_for_status(alive=0, not_alive=1)
        return (automatic.status["alive"], automatic.status["not_alive"]) == (1, 0)

    sink.wait_until(stays_alive_unwritten_for_two_leases, "the automatic writer to stay alive")


def test_a_deadline_is_matched_and_missed(source, sink):
    writer = source.writer("T", deadline_ms=100)
    demanding, content = sink.reader("T", deadline_ms=99), sink.reader("T", deadline_ms=100)
    writer.write(reading(1), readers=1)
    content.values(1)
    sink.wait_until(lambda: content.status.get("deadlines_missed", 0) >= 2, "two missed deadlines")
    assert (demanding.status["matched"], writer.status["matched"]) == (0, 1)


def test_the_strongest_writer_owns_an_instance(source, sink):
    weak, strong, reader = source.writer("T", strength=1), source.writer("T", strength=2), sink.reader("T", strength=0)
    reader.wait_for_status(matched=2)
    strong.write(reading(1), readers=1)
    reader.values(1)
    weak.write(reading(2), reading(3, sensor=2), readers=1)
    assert reader.values(2) == [reading(1), reading(3, sensor=2)]


def test_partitions_meet_by_name_and_by_pattern(source, sink):
    outside, *inside = (sink.reader("T", partitions=names) for names in (["depot"], ["x", "fleet"], ["fl*"]))
    source.writer("T", partitions=["fleet"]).write(reading(1), readers=2)
    assert [reader.values(1) for reader in inside] == [[reading(1)]] * 2
    assert outside.status["matched"] == 0


@pytest.mark.parametrize(
    "sides", [("trunkline", "fastdds"), ("fastdds", "trunkline"), ("cyclone", "trunkline")], ids="-".join
)
def test_a_content_filter_passes_only_what_it_names(source, sink):
    writer, reader = source.writer("T"), sink.reader("T", filter="value > 6 AND text = 'yes'")
    writer.write(*(reading(value, text=text) for value in range(10) for text in ("no", "yes")), readers=1)
    assert reader.values(3) == [reading(value, text="yes") for value in (7, 8, 9)]
    writer.wait_for_acknowledgement()


@pytest.mark.parametrize("vendor", ["fastdds"])
def test_two_patterns_meet_where_fast_dds_says_so(source, sink):
    reader = sink.reader("T", partitions=["*"])
    source.writer("T")
    source.writer("T", partitions=["fl*"]).write(reading(1), readers=1)
    assert reader.values(1) == [reading(1)]
    reader.wait_for_status(matched=1)


@pytest.mark.parametrize("vendor", ["cyclone"])
def test_a_bracket_is_a_plain_character_where_cyclone_says_so(source, sink):
    outside, inside = (sink.reader("T", partitions=[name]) for name in ("zone1-a", "zone[1]-a"))
    source.writer("T", partitions=["zone[1]-*"]).write(reading(1), readers=1)
    assert inside.values(1) == [reading(1)]
    assert outside.status["matched"] == 0


@pytest.mark.parametrize("sides", [("cyclone", "trunkline")], ids="-".join)
def test_one_writer_keeps_all_alive_that_are_manual_by_participant(source, sink):
    qos = {"liveliness": "participant", "lease_ms": 300}
    busy, _, _ = source.writer("busy", **qos), source.writer("quiet", **qos), sink.reader("busy", **qos)
    reader = sink.reader("quiet", **qos)
    reader.wait_for_status(alive=0, not_alive=1)
    revive(busy, reader)
