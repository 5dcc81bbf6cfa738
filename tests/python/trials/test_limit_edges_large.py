"""The limits that take hundreds of megabytes to reach: each is met, and has its effect one past it."""

import contextlib
import socket
import struct
import threading
import zlib

import pytest

from support import core, talkers
from support.api import Api
from support.broker import trunkline
from support.core import CHANNEL, packet, simple
from support.edges import MB, Limits
from support.network import await_view, link_to
from support.waiting import PATIENCE_SECONDS, wait_until
from support.wire import frame

pytestmark = pytest.mark.trunkline_only("they are Trunkline's limits")

limit = Limits(slow=True)
SEND_LARGE, SEND_CHUNK = 72, 73
LARGEST = '[limits]\nmessage_size = "250MB"\n'


def stream(trial, queue, body, *, is_compressed=False):
    wire = trial.open(talkers.Core, message_bytes=1024 * MB, peak_megabytes=1200).wire
    properties = [simple("_AMQ_ROUTING_TYPE") + b"\3\1"] + [simple("_AMQ_LARGE_COMPRESSED") + b"\2\1"] * is_compressed
    head = bytes(8) + b"\1" + simple(queue) + b"\0\4\1" + bytes(16) + b"\4\1" + struct.pack(">I", len(properties))
    wire.write(packet(SEND_LARGE, CHANNEL, head + b"".join(properties)))
    for start in range(0, len(body), MB // 2):
        piece, is_last = body[start : start + MB // 2], start + MB // 2 >= len(body)
        end = struct.pack(">?q?qi", not is_last, len(body), is_last, 1, 0)
        wire.write(packet(SEND_CHUNK, CHANNEL, struct.pack(">I", len(piece)) + piece + end))
    core.expect(wire, core.DONE)


def is_delivered(trial, queue, size):
    """Over STOMP. If it is not, it must be among the dead letters."""
    assert trial.send(f"/queue/{queue}", b"end")
    wire = trial.open(talkers.Stomp).wire
    wire.write(frame("SUBSCRIBE", {"destination": f"/queue/{queue}", "id": 1}))
    if (body := wire.expect("MESSAGE").body) == b"end":
        Api(trial.broker).await_counts("/queues/ActiveMQ.DLQ", depth=1)
    return body == bytes(size)


@limit("a body that is held whole | 250 MB", 250 * MB, page="large-messages")
def whole_body(trial, size):
    stream(trial, queue := f"q{size}", bytes(size))
    return is_delivered(trial, queue, size)


@limit("a body that the broker inflates | 128 MB", 128 * MB, page="large-messages")
def inflated_body(trial, size):
    stream(trial, queue := f"q{size}", zlib.compress(bytes(size), 1), is_compressed=True)
    return is_delivered(trial, queue, size)


def send_zeros(wire, destination, size):
    wire.confirm("SEND", {"destination": destination, "persistent": "true", "content-length": size}, bytes(size))


@limit("a message that a bridge queue fetches over AMQP | 128 MB", 128 * MB - 1024, page="other-brokers", step=1024)
def bridged_message(trial, size):
    """The limit counts AMQP's sections too. A message that is not fetched stays where it is."""
    remote, queue = trial.serve(message_bytes=250 * MB, peak_megabytes=1200), f"q{size}"
    send_zeros(trial.open(talkers.Stomp).wire, f"/queue/{queue}", size)
    bridge = f'[[bridge_queue]]\nqueue = "{queue}"\nuri = "amqp://{remote.host}:5672"\ndirection = "in"\n'
    local = trial.start(LARGEST + bridge, peak_megabytes=1200)

    def has_left():
        return Api(remote).get(f"/queues/{queue}")["depth"] == 0

    wait_until(lambda: has_left() or "larger than 134217728 bytes" in local.output(), "the bridge to try it")
    local.stop()
    return has_left()


@limit("an answer that the command line reads; a backup has no limit | 2 GB", 2048 * MB)
def command_line_answer(trial, size):
    """It is no JSON, so the command fails either way, but for another cause."""
    listener = trial.keep(socket.create_server(("127.0.0.1", 0)))
    listener.settimeout(PATIENCE_SECONDS)

    def answer():
        with listener.accept()[0] as connection, contextlib.suppress(ConnectionError):
            connection.recv(1 << 16)
            connection.sendall(f"HTTP/1.1 200 OK\r\nContent-Length: {size}\r\n\r\n".encode())
            for sent in range(0, size, MB):
                connection.sendall(bytes(min(MB, size - sent)))

    (server := threading.Thread(target=answer)).start()
    result = trunkline("queue", "list", "--json", "--url", f"http://127.0.0.1:{listener.getsockname()[1]}")
    server.join()
    assert "not the API's" in result.stderr or "above the limit of 2 GB" in result.stderr, result.stderr
    return "not the API's" in result.stderr


@limit.cases()
def test_a_limit_is_met_at_its_value_and_refused_past_it(trial, edge):
    trial.check(edge)


@pytest.mark.slow
def test_the_largest_message_crosses_a_link_behind_others_that_wait_for_the_disk(new_broker, tmp_path, cleanup):
    """A link that waits for the disk is given all of these at once, which is more than a frame."""
    (configuration := tmp_path / "largest.toml").write_text(LARGEST)
    far = new_broker("--config", configuration, "--name", "far")
    near = new_broker("--config", configuration, "--memory-limit", "4GB", *link_to(far))
    await_view(near, "far")
    sender, receiver = (cleanup.enter_context(contextlib.closing(talkers.Stomp(it.host))).wire for it in (near, far))
    sizes = [MB] * 11 + [250 * MB]
    for size in sizes:
        send_zeros(sender, "/queue/q", size)
    receiver.write(frame("SUBSCRIBE", {"destination": "/queue/q", "id": 1}))
    assert [len(receiver.expect("MESSAGE").body) for _ in sizes] == sizes
    assert "above the limit" not in far.output()
