"""The limits of DDS's types, connections and peers: each is met, and refused just past it."""

import contextlib
import functools
import json
import struct
import subprocess

import pytest

from support import talkers
from support.broker import TRUNKLINE, trunkline
from support.client import unique_name
from support.edges import KB, MB, Limits
from support.waiting import PATIENCE_SECONDS, wait_until
from support.wire import Wire

pytestmark = [pytest.mark.trunkline_only("they are Trunkline's limits"), pytest.mark.usefixtures("private_network")]

limit = Limits(slow=True)
peer_limit, match_limit, transport_limit = (
    functools.partial(limit, page=it) for it in ("jms-over-dds", "dds-type-matching", "dds-transports")
)
PEER_NAMES = "the name of a queue, a subscription or a client | 4,096 bytes"
TOPIC_TYPE = "one topic's type | 4,096 named types, 4 MiB of objects, 64 levels, names of 256 bytes"
DDS_PORT = 7300


def waits(*arguments):
    """Whether a command gets as far as to wait for something to come."""
    result = trunkline(*arguments, "--timeout", "1s")
    assert result.returncode in (1, 2), result.stderr
    return "came" in result.stderr


@peer_limit(PEER_NAMES, 4096)
def peer_queue_name(trial, size):
    return waits("receive", "q" * size, "--url", "dds://0")


@peer_limit(PEER_NAMES, 4096)
def peer_client_id(trial, size):
    return waits("receive", "q", "--url", "dds://0", "--client-id", "c" * size)


@peer_limit(PEER_NAMES, 4096)
def peer_subscription_name(trial, size):
    trial.serve("", "--dds-domain=0")
    return waits("receive", "topic://t", "--url", "dds://0", "--shared", "s" * size)


@peer_limit("a topic's selector | 60,000 bytes", 60_000)
def peer_selector(trial, size):
    return waits("receive", "topic://t", "--url", "dds://0", "--selector", "a = '".ljust(size - 1, "x") + "'")


@peer_limit("a message | 100 MB", 100 * MB - KB, step=KB)
def peer_message(trial, size):
    """Its headers count too."""
    command = [TRUNKLINE, "send", "topic://t", "-", "--non-persistent", "--url", "dds://0"]
    result = subprocess.run(command, input=b"x" * size, capture_output=True, timeout=PATIENCE_SECONDS)
    assert result.returncode == 0 or b"above the limit" in result.stderr, result.stderr
    return result.returncode == 0


@limit("a type's default value, arrays included | 256 MB", 256 * MB, page="dds-types")
def default_value(trial, size):
    return waits("dds", "sub", "t", "--idl", trial.file("a.idl", f"struct T {{ octet a[{size}]; }};"), "--type", "T")


def is_learnt(trial, idl):
    """Whether a peer can tell the type `T` of a reader."""
    topic = unique_name()
    command = [TRUNKLINE, "dds", "sub", topic, "--idl", trial.file("a.idl", idl), "--type", "T"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as reader:
        try:
            wait_until(lambda: topic in trunkline("dds", "ls").stdout, "the reader")
            return trial.runs("dds", "type", topic)
        finally:
            reader.terminate()


@match_limit(TOPIC_TYPE, 4096)
def named_types(trial, count):
    parts = "".join(f"struct S{it} {{ long a{it}; }};" for it in range(1, count))
    return is_learnt(trial, parts + "struct T {" + "".join(f"S{it} m{it};" for it in range(1, count)) + "};")


@match_limit(TOPIC_TYPE, 64)
def type_levels(trial, depth):
    parts = "".join(f"struct S{it + 1} {{ S{it} a; }};" for it in range(1, depth - 1))
    return is_learnt(trial, f"struct S1 {{ long a; }}; {parts} struct T {{ S{depth - 1} a; }};")


@match_limit(TOPIC_TYPE, 256)
def member_name(trial, size):
    return is_learnt(trial, f"struct T {{ long {'a' * size}; }};")


@limit("a string member that is also a property | 4,096 bytes", 4096, page="bridge")
def bridged_property(trial, size):
    trial.serve("", "--dds-domain=0")
    wire, topic = trial.open(talkers.Stomp).wire, unique_name()
    wire.confirm("SUBSCRIBE", {"destination": f"/topic/dds.{topic}", "id": 1})
    types = ["--idl", trial.file("a.idl", "struct T { string s; };"), "--type", "T"]
    command = [TRUNKLINE, "dds", "pub", topic, "-", *types]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as writer:
        writer.communicate(json.dumps({"s": "x" * size}), PATIENCE_SECONDS)
    message = wire.expect("MESSAGE")
    assert len(json.loads(message.body)["s"]) == size
    return "s" in message.headers


def dial(trial):
    broker = trial.serve(f'[dds]\ndomain = 0\nlisten = ["tcp://127.0.0.1:{DDS_PORT}"]')
    wire = wait_until(functools.partial(try_to_connect, trial), f"{broker.host} to listen")
    wire.write(hello := b"TrunklineDDS\1\0" + unique_name()[-12:].encode())
    wire.read_bytes(len(hello))
    return wire


def try_to_connect(trial):
    with contextlib.suppress(ConnectionRefusedError):
        return trial.keep(Wire("127.0.0.1", DDS_PORT))
    return None


@transport_limit("a datagram on a connection | 64 KB", 64 * KB)
def datagram(trial, size):
    """Silence would end the connection too, so it is kept up until the broker has sent three more frames."""
    wire = dial(trial)
    with contextlib.suppress(ConnectionError):
        wire.write(struct.pack("<I", size) + bytes(size))
        signs_of_life = 0
        while signs_of_life < 3:
            wire.write(bytes(4))
            signs_of_life += not wire.read_bytes(int.from_bytes(wire.read_bytes(4), "little"))
        return True
    return False


@limit.cases()
def test_a_limit_is_met_at_its_value_and_refused_past_it(trial, edge):
    trial.check(edge)
