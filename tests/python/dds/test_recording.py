"""`trunkline dds record` and `replay`. The official Python library reads the recordings, and writes the bags."""

import contextlib
import json
import signal
import struct
import time

import pytest
from mcap.exceptions import McapError
from mcap.reader import make_reader
from mcap.records import Message
from mcap.stream_reader import StreamReader
from mcap.writer import CompressionType, Writer

from support.dds import IDL, reading
from support.dds_values import VALUES
from support.ros import SHARE, Node

RULE = "=" * 80


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.mcap"


def messages(path):
    with path.open("rb") as file:
        return list(make_reader(file, validate_crcs=True).iter_messages(log_time_order=False))


def count_so_far(path):
    count = 0
    with contextlib.suppress(McapError, struct.error, FileNotFoundError), path.open("rb") as file:
        for record in StreamReader(file).records:
            count += isinstance(record, Message)
    return count


def stop(record, path, count):
    record.wait_until(lambda: count_so_far(path) >= count, f"{count} messages to be in the file")
    record.process.send_signal(signal.SIGINT)
    assert record.output() == ""


def write_bag(path, channels, compression=CompressionType.ZSTD):
    """A channel is its topic, its schema's name, encoding and text, its metadata, and its times and payloads."""
    with path.open("wb") as file:
        writer = Writer(file, compression=compression)
        writer.start("ros2")
        for topic, (name, encoding, text), metadata, payloads in channels:
            schema = writer.register_schema(name, encoding, text.encode())
            channel = writer.register_channel(topic, "cdr", schema, metadata)
            for nanoseconds, payload in payloads:
                writer.add_message(channel, nanoseconds, payload, nanoseconds)
        writer.finish()


def cdr_string(text):
    return b"\0\1\0\0" + struct.pack("<I", len(text) + 1) + text.encode() + b"\0"


def test_every_type_is_recorded_and_replayed_with_no_idl(dds, dds_peer, path):
    values, source = VALUES["cyclone"], dds_peer("cyclone")
    record = dds("record", path, "--count", len(values))
    for kind, writer in {kind: source.writer(kind, kind, xcdr=2) for kind in values}.items():
        writer.write(values[kind], readers=1)
    record.output()
    source.finish()
    recorded = messages(path)
    assert {
        (schema.name, schema.encoding, channel.topic, channel.message_encoding) for schema, channel, _ in recorded
    } == {(f"interop::{kind}", "omgidl", kind, "cdr") for kind in values}
    assert [channel.topic for _, channel, _ in sorted(recorded, key=lambda one: one[2].log_time)] == [
        channel.topic for _, channel, _ in recorded
    ]
    sink = dds_peer("cyclone")
    readers = {kind: sink.reader(kind, kind, xcdr=2) for kind in values}
    dds("replay", path, "--rate", "max").output()
    assert {kind: reader.values(1)[0] for kind, reader in readers.items()} == values


def test_keys_ends_and_policies_survive(dds, dds_peer, foreign, path):
    policies = {"durable": True, "partitions": ["fleet"], "strength": 7, "deadline_ms": 60_000}
    writer = foreign.writer("T", **policies)
    record = dds("record", path, "T", "--idl", IDL)
    values = [reading(number, sensor=number) for number in range(3)]
    writer.write(*values, readers=1)
    writer.dispose(values[1])
    stop(record, path, 4)
    foreign.finish()
    assert [channel.topic for _, channel, _ in messages(path)] == ["T", "T", "T", "T@disposed"]

    replay = dds("replay", path, "--linger", 60)
    replay.wait_until(lambda: "replayed 3 samples" in replay.errors(), "the replay")
    (listed,) = json.loads(dds("ls", "--json").output())["topics"][0]["writers"]
    assert listed.items() >= {"durability": "transient_local", "strength": 7, "deadline_ms": 60_000}.items()
    late = dds_peer("cyclone").reader("T", **policies)
    late.peer.wait_until(lambda: values[0] in late.values() and values[2] in late.values(), "the kept samples")
    assert len(late.ended("disposed")) == 1


def test_an_instance_that_lost_its_writers_loses_them_again(dds, dds_peer, path):
    source = dds_peer("cyclone")
    record = dds("record", path, "T*")
    writer = source.writer("T")
    source.writer("Unwanted", durable=True).write(reading(9))
    writer.write(reading(1), readers=1)
    writer.unregister(reading(1))
    writer.write(reading(2, sensor=2))
    stop(record, path, 3)
    source.finish()
    recorded = [channel.topic for _, channel, _ in messages(path)]
    assert recorded == ["T", "T@no_writers", "T"]
    sub = dds("sub", "T", "--lifecycle", "--count", 3)
    dds("replay", path, "--readers", 1).output()
    assert sub.values() == [reading(1), {"@no_writers": {"sensor": 1}}, reading(2, sensor=2)]


def test_a_killed_recording_replays_and_so_does_one_cut_anywhere(dds, dds_peer, path):
    source, values = dds_peer("cyclone"), [reading(number) for number in range(2000)]
    writer, record = source.writer("T", depth=5000), dds("record", path, "T")
    writer.write(*values[:1000], readers=1)
    record.wait_until(lambda: count_so_far(path) == 1000, "the first samples to be in the file")
    first_part = path.stat().st_size
    writer.write(*values[1000:])
    record.wait_until(lambda: count_so_far(path) == 2000, "all samples to be in the file")
    record.kill()
    source.finish()
    sink, whole = dds_peer("cyclone"), path.read_bytes()
    for size, count in [(len(whole), 2000), (first_part + 60, 1000)]:
        path.write_bytes(whole[:size])
        reader, replay = sink.reader("T"), dds("replay", path, "--rate", "max")
        replay.output()
        assert "was cut short" in replay.errors()
        assert reader.values(count) == values[:count]
        reader.close()

    path.write_bytes(whole[: first_part + 60] + bytes(20) + whole[first_part + 80 :])
    assert "cannot be read before byte" in dds("replay", path).refusal()


@pytest.mark.parametrize(("rate", "seconds"), [(1, 0.6), (0.5, 1.2)])
def test_pauses_and_timestamps_are_kept(dds, tmp_path, path, rate, seconds):
    start, schema = 1_700_000_000 * 10**9, ("Note", "omgidl", "struct Note { string text; };")
    write_bag(path, [("T", schema, {}, [(start, cdr_string("a")), (start + 600_000_000, cdr_string("b"))])])
    again = tmp_path / "again.mcap"
    record, before = dds("record", again, "--count", 2), time.time_ns()
    dds("replay", path, "--rate", rate, "--readers", 1, *["--original-timestamps"] * (rate == 1)).output()
    record.output()
    first, second = (message for *_, message in messages(again))
    if rate == 1:
        assert (first.publish_time, second.publish_time) == (start, start + 600_000_000)
    else:
        assert before < first.publish_time < second.publish_time
    # Not from the first one, which a busy machine may hold up.
    assert second.log_time - before >= seconds * 1e9


@pytest.mark.parametrize("compression", [CompressionType.ZSTD, CompressionType.LZ4, CompressionType.NONE])
def test_a_ros_bag_reaches_a_node(dds, domain, cleanup, path, compression):
    latched = {"offered_qos_profiles": "- history: 3\n  depth: 0\n  reliability: 1\n  durability: 1\n"}
    string = ("std_msgs/msg/String", "ros2msg", "# A comment.\nstring data")
    lacking = ("pkg/msg/Lacking", "ros2msg", "other/Thing thing")
    write_bag(path, [("/chatter", string, latched, [(1, cdr_string("hello"))]), ("/odd", lacking, {}, [])], compression)
    middleware = "fastdds" if compression == CompressionType.LZ4 else "cyclone"
    node = cleanup.enter_context(contextlib.closing(Node(middleware, domain)))
    node.command("subscribe", "/chatter", qos="latched")
    replay = dds("replay", path)
    assert node.wait_for("heard", 1) == ["hello"]
    replay.output()
    assert '"/odd" is left out: pkg/msg/Lacking:1:1: the bag lacks the definition of other/msg/Thing' in replay.errors()


@pytest.mark.parametrize("middleware", ["cyclone", "fastdds"])
def test_a_ros_topic_is_recorded_as_a_bag(dds, domain, cleanup, monkeypatch, path, middleware):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(SHARE.parent))
    with contextlib.closing(Node(middleware, domain)) as talker:
        talker.command("advertise", "/chatter", qos="latched")
        record = dds("record", path, "rt/*", "--count", 1)
        talker.publish("/chatter", "hello")
        record.output()
    with path.open("rb") as file:
        assert make_reader(file).get_header().profile == "ros2"
    ((schema, channel, message),) = messages(path)
    assert (schema.name, schema.encoding, schema.data) == ("std_msgs/msg/String", "ros2msg", b"string data\n")
    assert (channel.topic, message.data[4:14]) == ("/chatter", cdr_string("hello")[4:])
    assert "  reliability: 1\n  durability: 1\n" in channel.metadata["offered_qos_profiles"]
    listener = cleanup.enter_context(contextlib.closing(Node(middleware, domain)))
    listener.command("subscribe", "/chatter", qos="latched")
    dds("replay", path, "--readers", 1).output()
    assert listener.wait_for("heard", 1) == ["hello"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("ros2msg", f"Inner inner\n{RULE}\nMSG: pkg/Inner\nint32 LIMIT=3\nstring name\n"),
        (
            "ros2idl",
            f'{RULE}\nIDL: pkg/msg/Outer\n#include "pkg/msg/Inner.idl"\n'
            "module pkg { module msg { struct Outer { pkg::msg::Inner inner; }; }; };\n"
            f"{RULE}\nIDL: pkg/msg/Inner\nmodule pkg {{ module msg {{ struct Inner {{ string name; }}; }}; }};\n",
        ),
    ],
    ids=["msg", "idl"],
)
def test_the_definitions_within_a_bag_are_used(dds, path, encoding, text):
    write_bag(path, [("/a/b", ("pkg/msg/Outer", encoding, text), {}, [(1, b"\0\1\0\0"), (2, cdr_string("x"))])])
    sub, replay = dds("sub", "rt/a/b", "--count", 1), dds("replay", path, "/a/*", "--readers", 1)
    assert sub.values() == [{"inner": {"name": "x"}}]
    assert "1 samples do not fit their schemas" in replay.refusal()


def test_what_cannot_be_done_is_refused_with_its_cause(dds, path):
    assert "cannot read" in dds("replay", path).refusal()
    path.write_text("SQLite format 3")
    assert "is not an MCAP file" in dds("replay", path).refusal()
    assert "--force replaces it" in dds("record", path).refusal()
    assert path.read_text() == "SQLite format 3"
    dds("record", path, "--force", "--duration", "10ms").output()
    assert messages(path) == []
    assert "No space left" in dds("record", "/dev/full", "--force").refusal()
    write_bag(path, [("T", ("Note", "omgidl", "struct Note { string text; };"), {"trunkline.format": "2"}, [])])
    assert "needs a later Trunkline" in dds("replay", path).refusal()
    write_bag(path, [("T", ("interop::Reading", "omgidl", f'#include "{IDL}"'), {}, [])])
    assert "must hold all its types itself" in dds("replay", path).refusal()
    assert 'its topics are: "T"' in dds("replay", path, "U").refusal()
