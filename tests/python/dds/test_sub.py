"""`trunkline dds sub`."""

import contextlib
import json
import os
import pty
import signal
import subprocess

import pytest

from support.broker import TRUNKLINE
from support.dds import IDL, reading
from support.waiting import PATIENCE_SECONDS


@pytest.fixture
def sub_into(domain, cleanup):
    def start(output):
        # The domain comes before the subcommand here, and after it in the other tests.
        process = cleanup.enter_context(
            subprocess.Popen([TRUNKLINE, "dds", "--domain", str(domain), "sub", "T"], stdout=output)
        )
        cleanup.callback(process.kill)
        return process

    return start


def test_it_starts_before_any_writer_and_keeps_up_with_a_burst(dds, dds_peer):
    sub = dds("sub", "T", "--count", 10_000)
    sub.wait_until(lambda: "waiting for a writer" in sub.errors(), "the notice")
    values = [reading(number, sensor=number % 7) for number in range(10_000)]
    dds_peer("cyclone").writer("T").write(*values, readers=1)
    assert sub.values() == values


def test_it_suits_each_writer_that_comes_and_prints_each_sample_once(dds, foreign):
    kinds = [
        {"reliable": False},
        {},
        {"durable": True, "depth": 1},
        {"strength": 3},
        {"partitions": ["fleet"]},
        {"partitions": ["dep?t*"]},
        {"deadline_ms": 500, "lease_ms": 20_000, "liveliness": "topic"},
    ]
    sub, expected = dds("sub", "T", "--idl", IDL), []
    for sensor, qos in enumerate(kinds):
        values = [reading(number, sensor) for number in range(3)]
        writer = foreign.writer("T", **qos)
        # At its first match, which may be with a reader that was made for an earlier writer.
        for value in values:
            writer.write(value, readers=1)
            expected.append(value)
            assert sub.values(len(expected)) == expected
    sub.process.send_signal(signal.SIGINT)
    assert sub.values() == expected


def test_it_prints_what_a_durable_writer_kept_and_stops_at_the_count(dds, cyclone):
    cyclone.writer("T", durable=True).write(*map(reading, range(5)))
    sub = dds("sub", "T", "--count", 4)
    assert sub.output() == "".join(f'{{"sensor":1,"value":{number},"text":""}}\n' for number in range(4))
    assert sub.errors() == ""


def test_it_is_silent_about_instances_unless_asked(dds, cyclone):
    plain, told = dds("sub", "T", "--count", 3), dds("sub", "T", "--count", 5, "--lifecycle")
    writer = cyclone.writer("T")
    writer.write(reading(1), reading(2, sensor=2), readers=2)
    writer.dispose(reading(1))
    writer.unregister(reading(2, sensor=2))
    writer.write(reading(3))
    assert plain.values() == [reading(1), reading(2, sensor=2), reading(3)]
    assert told.values()[2:4] == [{"@disposed": {"sensor": 1}}, {"@no_writers": {"sensor": 2}}]


def test_it_keeps_to_the_partition_that_is_named(dds, cyclone):
    for number, name in enumerate(["depot", "fleet"]):
        cyclone.writer("T", durable=True, partitions=[name]).write(reading(number))
    sub = dds("sub", "T", "--partition", "fleet", "--count", 1)
    assert sub.values() == [reading(1)]


def test_it_ends_when_its_output_is_closed(cyclone, sub_into):
    cyclone.writer("T", durable=True).write(reading(1))
    sub = sub_into(subprocess.PIPE)
    assert json.loads(sub.stdout.readline()) == reading(1)
    sub.stdout.close()
    assert sub.wait(PATIENCE_SECONDS) == 0


def test_it_escapes_what_a_terminal_would_obey(cyclone, sub_into):
    value = reading(1, text="\x1b[2J\x9b2J\u202e")
    cyclone.writer("T", durable=True).write(value)
    screen, terminal = pty.openpty()
    sub_into(terminal)
    os.close(terminal)
    with contextlib.closing(os.fdopen(screen, encoding="utf-8")) as lines:
        line = lines.readline().strip()
    assert line.isascii()
    assert line.isprintable()
    assert json.loads(line) == value


def test_it_asks_for_idl_when_the_writer_offers_no_type(dds, fastdds):
    fastdds.writer("T")
    assert '"interop::Reading" with --idl' in dds("sub", "T").refusal()


def test_it_fails_when_no_sample_comes_in_time(dds):
    assert "no sample" in dds("sub", "T", "--timeout", "100ms").refusal()
