"""The limits on OpenWire's structures and texts, over TCP, HTTP and UDP: each is met, and refused one past it."""

import contextlib
import functools
import http.client
import socket
import struct
from pathlib import Path

import pytest

from support import loose_openwire, talkers
from support.api import HTTP_PORT, Api
from support.broker import OPENWIRE_PORT
from support.client import unique_name
from support.edges import MB, Limits, name_of
from support.loose_openwire import NULL, blob, bytes_message, message_id, nested, producer_id, text
from support.secured import users
from support.waiting import PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.trunkline_only("they are Trunkline's limits")

limit = Limits(slow=True)
tunnel_limit = functools.partial(limit, page="openwire-http-udp")
CONNECTION, SHUTDOWN, MESSAGE, HOLDER, ARRAY, TEMPORARY_QUEUE, BROKER_ID = 3, 11, 24, 32, 33, 102, 124
LEAF = nested(SHUTDOWN, bytes(5))


def carries(trial, structure):
    """A message may carry any structure, as an advisory does."""
    talker = trial.open(talkers.OpenWire)
    message = bytes_message(talker.name, "q")
    with contextlib.suppress(ConnectionError):
        return talker.peer.succeeds(MESSAGE, message[:-37], structure, message[-36:])
    return False


@limit("nested structures in a frame | 16 deep", 16)
def nesting(trial, depth):
    return carries(trial, nested(HOLDER, bytes(9)) * (depth - 1) + LEAF)


def array(items):
    return nested(ARRAY, bytes(9), struct.pack(">?H", True, len(items)), *items)


@limit("structures in a frame | 100,000", 100_000)
def structures(trial, count):
    """The message's destination and ids are four, and the arrays five."""
    trial.serve(peak_megabytes=256)
    leaves = [LEAF] * (count - 9)
    return carries(trial, array([array(leaves[start::4]) for start in range(4)]))


@limit("an exception's class name or text | 16,000 bytes", 16_000)
def exception_text(trial, size):
    talker = trial.open(talkers.OpenWire)

    def complaint_bytes(name_bytes):
        name = name_of(name_bytes)
        message = bytes_message(talker.name, name).replace(nested(100, text(name)), nested(TEMPORARY_QUEUE, text(name)))
        assert not talker.peer.succeeds(MESSAGE, message)
        # After the header and the exception's class.
        at = 15 + int.from_bytes(talker.peer.last_frame[12:14])
        return int.from_bytes(talker.peer.last_frame[at : at + 2])

    return complaint_bytes(size - complaint_bytes(100) + 100) == size


@limit("a message id from another protocol | 16,000 bytes", 16_000)
def foreign_id(trial, size):
    consumer, queue, given = trial.open(talkers.OpenWire), unique_name(), "ID:".ljust(size, "i")
    trial.open(talkers.Amqp).peer.put(queue, "body", id=given)
    consumer.consume(queue)
    consumer.peer.await_dispatches(1)
    return given.encode() in consumer.peer.dispatches[0]


@limit("separate runs of sequence numbers remembered for a producer | 1,024", 1024)
def sequence_runs(trial, count):
    """The first message is sent again after a failover, and dropped if it is remembered."""
    name, queue = unique_name(), unique_name()

    def send(numbers, is_reconnection):
        with contextlib.closing(loose_openwire.Peer(trial.serve())) as peer:
            peer.open(name, is_reconnection)
            for number in numbers:
                header = producer_id(name), nested(100, text(queue)), NULL, NULL, message_id(name, number)
                persistent = bytes(7) + struct.pack(">?qB", True, 0, 4) + bytes(10)
                assert peer.succeeds(MESSAGE, *header, persistent, blob(b"x"), bytes(38))

    send(range(1, 2 * count, 2), False)
    send([1], True)
    return Api(trial.broker).get(f"/queues/{queue}")["depth"] == count


def is_all_read(connection):
    """Whether the system holds nothing more that this socket sent."""
    port = f":{connection.getsockname()[1]:04X}"
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    unsent = [row[4][:8] for row in rows if row[1].endswith(port)]
    return not any(int(it, 16) for it in unsent + [row[4][9:] for row in rows if row[2].endswith(port)])


@limit("input before a login, on a broker with users | 2 MB", 2 * MB)
def input_before_login(trial, size):
    """That is what it holds of a login, before the last byte comes."""
    settings = '[security]\nallow_anonymous = true\nanonymous_groups = ["admins"]\n' + users(alice="apps")
    peer = trial.keep(loose_openwire.Peer(trial.serve(settings, message_bytes=4 * MB)))
    path = struct.pack(">?H", True, 64) + nested(BROKER_ID, text("b" * 32_700)) * 64
    start = struct.pack(">IBi?", size - 3, CONNECTION, 1, True) + nested(120, text(unique_name()))
    start += text(unique_name()) + bytes(2) + path + bytes(5)
    login = start + text("a" * (size - len(start) - 2))
    with contextlib.suppress(ConnectionError):
        peer.socket.sendall(login[:-1])
        wait_until(lambda: is_all_read(peer.socket), "the broker to read")
        peer.socket.sendall(login[-1:])
        while (kind := peer.next_kind()) not in loose_openwire.RESPONSES:
            pass
        return loose_openwire.RESPONSES[kind]
    return False


def serve_also(trial, listener):
    listeners = ["tcp://:61616", "stomp://:61613", "mqtt://:1883", "http://:8161", listener]
    return trial.serve('handshake_timeout = "600s"', *(f"--listen={it}" for it in listeners))


def tunnel(trial, port):
    return trial.keep(http.client.HTTPConnection(trial.broker.host, port, timeout=PATIENCE_SECONDS))


def status(connection, method, body=None, client_id="any"):
    connection.request(method, "/", body, {"clientID": client_id})
    (response := connection.getresponse()).read()
    return response.status


@tunnel_limit("its objects, with references followed | 2,048, nested 16 deep", 16)
def tunnel_nesting(trial, depth):
    trial.serve_tunnels()
    package, client_id, connection = "org.apache.activemq.command", unique_name(), tunnel(trial, HTTP_PORT)
    inside = f'<data class="{package}.DataResponse">' * depth + "</data>" * depth
    assert status(connection, "HEAD", None, client_id) == 200
    return status(connection, "POST", f"<{package}.DataResponse>{inside}</{package}.DataResponse>", client_id) == 200


@tunnel_limit("sockets of an HTTP listener | 4 times `maximumConnections`", 4 * 5)
def tunnel_sockets(trial, count):
    """Those of the first try are still open in the second."""
    more = 1 if trial.broker else count
    serve_also(trial, "openwire+http://:8080?maximumConnections=5").wait_for_output(":8080")
    with contextlib.suppress(ConnectionError):
        return all(status(tunnel(trial, 8080), "OPTIONS") == 200 for _ in range(more))
    return False


@tunnel_limit("UDP addresses that have not echoed yet | 1,024", 1024)
def unverified_addresses(trial, count):
    """Those of the first try still wait in the second."""
    numbers = [count] if trial.broker else range(count)
    (broker := serve_also(trial, f"udp://:{OPENWIRE_PORT}")).wait_for_output("over UDP is listening")

    def is_answered(number):
        with socket.socket(type=socket.SOCK_DGRAM) as client:
            client.bind(("127.0.0.1", 20_000 + number))
            client.settimeout(0.1)
            first_is_missing = struct.pack(">IBi?ii", 14, 65, 1, False, 1, 1)
            client.sendto(first_is_missing, (broker.host, OPENWIRE_PORT))
            for _ in range(10 * PATIENCE_SECONDS):
                with contextlib.suppress(TimeoutError):
                    return bool(client.recv(4096))
                if "have yet to answer" in broker.output():
                    return False
        raise TimeoutError("neither an answer nor a refusal")

    return all(map(is_answered, numbers))


@limit.cases()
def test_a_limit_is_met_at_its_value_and_refused_past_it(trial, edge):
    trial.check(edge)
