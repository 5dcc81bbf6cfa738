"""The documented time-outs, side by side: each thing outlasts most of its time, and ends soon after it.

A case is a generator. It prepares, yields just before its time begins, and returns once the thing has ended.
"""

import contextlib
import dataclasses
import functools
import signal
import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import core, giop, talkers
from support.broker import OPENWIRE_PORT, ROOT, STOMP_PORT, trunkline
from support.client import unique_name
from support.edges import MB, Limits
from support.group import Group
from support.loose_openwire import blob
from support.network import await_view, link_to, view
from support.waiting import wait_until
from support.wire import Wire, frame

pytestmark = [pytest.mark.trunkline_only("they are Trunkline's limits"), pytest.mark.slow]

limit, cluster_limit = Limits(), Limits()
EARLIEST_SHARE = 0.8
# For timers that are looked at now and then, and for a busy machine.
LATEST_SHARE, SLACK_SECONDS = 1.2, 5
LONGEST_SECONDS = 150
HANDSHAKE = "handshake | `limits.handshake_timeout`, 10 s"
SILENCE = "silence | 1.5 times OpenWire's inactivity period; twice STOMP's heart-beat interval"
CORE_SILENCE = "silence | the client's `connectionTTL`; 60 s until it has named one"
HTTP_WAIT = "the wait for a request, for more of its body, or for the peer to read | 30 s"
DDS_SILENCE = "setting up a connection, or silence on it | 5 s"
LINK = "connecting; the handshake; silence | 3 s; 10 s; 10 s"
TUNNEL_PORT, DDS_PORT, CLUSTER_PORT = 8080, 7300, 61619
_starting = threading.Lock()


def own_broker(trial, *settings):
    with _starting:
        return dataclasses.replace(trial, broker=None).serve(*settings)


def read_to_end(connection):
    connection.settimeout(LONGEST_SECONDS)
    with contextlib.suppress(ConnectionError):
        while connection.recv(1 << 16):
            pass


def falls_silent(trial, port, last_words=b"", host=None):
    yield
    read_to_end(trial.keep(Wire(host or trial.broker.host, port, last_words)).socket)


for kind in (talkers.Stomp, talkers.WebSocket, talkers.Mqtt, talkers.Amqp, talkers.OpenWire, talkers.Core):
    case = functools.partial(falls_silent, port=kind.port, last_words=kind.greeting[:-2])
    case.__name__ = f"{kind.__name__.lower()}_handshake"
    limit(HANDSHAKE, 10)(case)


@limit("the time to start a session, and to log in where there are users | `limits.handshake_timeout`", 10)
def hla_handshake(trial):
    return falls_silent(trial, talkers.Hla.port)


@limit("time until the first message begins, or with users until one is admitted", 10, page="corba")
def corba_handshake(trial):
    return falls_silent(trial, talkers.Corba.port)


@limit(SILENCE, 20)
def stomp_silence(trial):
    return falls_silent(trial, STOMP_PORT, frame("CONNECT", {"accept-version": "1.2", "heart-beat": "10000,0"}))


@limit(SILENCE, 24)
def openwire_silence(trial):
    periods = {b"MaxInactivityDuration": 16_000, b"MaxInactivityDurationInitalDelay": 1}
    options = b"".join(struct.pack(f">H{len(it)}sBq", len(it), it, 6, value) for it, value in periods.items())
    greeting = b"\1ActiveMQ" + struct.pack(">i", 12) + blob(struct.pack(">I", 2) + options)
    login = struct.pack(">Bi?BB?H1s", 3, 1, True, 1, 120, True, 1, b"s") + b"\1\0\1s" + bytes(9)
    return falls_silent(trial, OPENWIRE_PORT, b"".join(struct.pack(">I", len(it)) + it for it in (greeting, login)))


@limit("keep-alive intervals | 10 ms to one year", 300 * 0.01)
def shortest_keep_alive(trial):
    """It asks for one each millisecond, and waits for 300."""
    yield
    trial.keep(Wire(trial.broker.host, STOMP_PORT)).login(headers={"heart-beat": "0,1"}).read_bytes(300)


@limit("wait for a client id that is in use, or for room under a user's limit | 250 ms", 0.25)
def client_id_in_use(trial):
    headers = {"accept-version": "1.2", "client-id": unique_name()}
    trial.keep(Wire(trial.broker.host, STOMP_PORT)).login(headers=headers)
    yield from falls_silent(trial, STOMP_PORT, frame("CONNECT", headers))


@limit("time for a closing connection to take its last replies | 10 s", 10)
def last_replies(trial):
    """It reads nothing, and so learns of the end only when a write fails."""
    talker = trial.open(talkers.Stomp)
    topic = talker.consume(unique_name())
    assert all(trial.send(topic, b"x" * MB) for _ in range(16))
    yield
    talker.wire.write(frame("DISCONNECT", {"receipt": 1}))
    with contextlib.suppress(ConnectionError):
        wait_until(lambda: talker.wire.write(b"\n"), "a write to fail")


@limit(CORE_SILENCE, 60)
def core_silence(trial):
    yield
    read_to_end(trial.open(talkers.Core).socket)


@limit(CORE_SILENCE, 20)
def core_named_silence(trial):
    talker = trial.open(talkers.Core)
    yield
    talker.wire.write(core.packet(core.PING, 0, struct.pack(">q", 20_000)))
    read_to_end(talker.socket)


@limit("an XA branch that is not prepared | its session's time-out", 15)
def core_branch(trial):
    wire, start, set_timeout = trial.keep(Wire(trial.broker.host, OPENWIRE_PORT, b"ARTEMIS")), 51, 63
    settings = struct.pack(">qi2xi???i?x", core.CHANNEL, 136, 102_400, True, False, False, -1, False)
    wire.write(core.packet(core.CREATE_SESSION, 1, core.text(unique_name()) + settings))
    core.expect(wire, core.CREATED)
    wire.write(core.packet(set_timeout, core.CHANNEL, struct.pack(">i", 15)))
    yield
    wire.write(core.packet(start, core.CHANNEL, struct.pack(">iI1sI1s", 1, 1, b"q", 1, b"g")))
    trial.broker.wait_for_output("has timed out")


@limit(HTTP_WAIT, 30)
def http_request(trial):
    return falls_silent(trial, talkers.Http.port, talkers.Http.greeting)


@limit(HTTP_WAIT, 30)
def http_body(trial):
    head = b"POST /api/v1/subscriptions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"
    return falls_silent(trial, talkers.Http.port, head + b"{")


@limit(
    "sockets of an HTTP listener | 4 times `maximumConnections`; each may idle for 120 s", 120, page="openwire-http-udp"
)
def tunnel_socket(trial):
    listeners = [f"openwire+http://:{TUNNEL_PORT}", "tcp://:61616", "stomp://:61613", "mqtt://:1883", "http://:8161"]
    broker = own_broker(trial, "", *(f"--listen={it}" for it in listeners))
    yield from falls_silent(trial, TUNNEL_PORT, b"OPTIONS / HTTP/1.1\r\n\r\n", broker.host)


@limit("silence within a message | 60 s", 60, page="corba")
def corba_silence(trial):
    talker = trial.open(talkers.Corba)
    yield
    talker.wire.write(talker.request() + talker.greeting)
    read_to_end(talker.socket)


def listener(trial):
    (server := trial.keep(socket.create_server(("127.0.0.1", 0)))).settimeout(LONGEST_SECONDS)
    return server, server.getsockname()[1]


@limit("an unused connection to a client | 60 s", 60, page="corba")
def corba_unused(trial):
    client, channel, (server, port) = trial.keep(giop.Giop.to(trial.broker.host)), unique_name(), listener(trial)
    client.proxy(channel, "push", "consumer", "127.0.0.1", port, b"consumer")
    client.result(client.request(client.proxy(channel, "push", "supplier"), "push").put("Ii", 3, 7))
    request = (line := trial.keep(giop.Giop(server.accept()[0]))).receive()
    yield
    line.send(giop.REPLY, line.reply(request))
    read_to_end(line.socket)


@limit(DDS_SILENCE, 5, page="dds-transports")
def dds_setup(trial):
    return falls_silent(trial, DDS_PORT, b"", "127.0.0.1")


@limit(DDS_SILENCE, 5, page="dds-transports")
def dds_silence(trial):
    return falls_silent(trial, DDS_PORT, b"TrunklineDDS\1\0" + bytes(range(12)), "127.0.0.1")


@limit("a call of a service | 10 s", 10)
def ros_call(trial):
    wire = trial.open(talkers.Stomp).wire
    wire.confirm("SUBSCRIBE", {"destination": "/temp-queue/replies", "id": 1})
    yield
    wire.write(frame("SEND", {"destination": "/topic/ros.nobody", "reply-to": "/temp-queue/replies"}, b"{}"))
    assert "ros_error" in wire.expect("MESSAGE").headers


@limit("the wait for a broker, of a subscription that needs one | until 2 s after", 2, page="jms-over-dds")
def peer_without_broker(trial):
    yield
    assert "none is there" in trunkline("receive", "topic://t", "--shared", "s", "--url", "dds://1").stderr


def is_never_answered(trial, settings):
    """The broker dials at its start, so the time is that of its second try."""
    server, port = listener(trial)
    own_broker(trial, settings.format(port))
    server.accept()[0].close()
    connection = trial.keep(server.accept()[0])
    yield
    read_to_end(connection)


@limit(LINK, 10, page="networks")
def link_handshake(trial):
    return is_never_answered(trial, '[[network]]\nuri = "static:(tcp://127.0.0.1:{})"')


@limit("the other broker's handshake | 30 s", 30, page="other-brokers")
def bridge_queue_handshake(trial):
    return is_never_answered(trial, '[[bridge_queue]]\nqueue = "q"\nuri = "amqp://127.0.0.1:{}"')


@limit(LINK, 10, page="networks")
def link_silence(trial):
    far = own_broker(trial, "", "--name=far")
    await_view(near := own_broker(trial, "", *link_to(far)), "far")
    yield
    far.process.send_signal(signal.SIGSTOP)
    while view(near, "far").get("reachable"):
        time.sleep(0.1)


def group(trial):
    with _starting:
        (directory := trial.directory / unique_name()).mkdir()
        return trial.keep(Group("replicated", directory))


@cluster_limit("a majority's wait for the other nodes of a new cluster | 10 s", 10)
def forming(trial):
    (nodes := group(trial)).nodes[0].start()
    yield
    nodes.nodes[1].start()
    nodes.active()


@cluster_limit("silence of a majority | 2 s", 2)
def majority_silence(trial):
    leader = (nodes := group(trial).start()).active()
    client = trial.keep(talkers.Stomp(leader.host))
    client.wire.confirm("SEND", {"destination": "/queue/q", "persistent": "true"})
    yield
    for node in set(nodes.nodes) - {leader}:
        node.process.send_signal(signal.SIGSTOP)
    read_to_end(client.socket)


@cluster_limit("silence of the leader | 0.8 to 1 s", 0.8)
def leader_silence(trial):
    leader = (nodes := group(trial).start()).active()
    yield
    leader.process.send_signal(signal.SIGSTOP)
    nodes.active(other_than=leader)


@cluster_limit("a connection between nodes, with its handshake | 1 s", 1)
def node_handshake(trial):
    yield from falls_silent(trial, CLUSTER_PORT, b"", group(trial).start().active().host)


def check_side_by_side(trial, edges):
    def seconds_of(edge):
        next(case := edge.accepts(trial))
        started = time.monotonic()
        next(case, None)
        return time.monotonic() - started

    assert not [edge.row for edge in edges if f"\n| {edge.row}" not in (ROOT / f"docs/{edge.page}.md").read_text()]
    with ThreadPoolExecutor(len(edges)) as pool:
        runs = [(edge, pool.submit(seconds_of, edge)) for edge in edges]
    misses = []
    for edge, run in runs:
        outcome = run.exception() or run.result()
        print(line := f"{edge.accepts.__name__}: {outcome!r} for {edge.value} s")
        if run.exception() or not EARLIEST_SHARE * edge.value <= outcome <= LATEST_SHARE * edge.value + SLACK_SECONDS:
            misses.append(line)
    assert not misses, "\n".join(misses)


@pytest.mark.usefixtures("private_network")
def test_a_connection_or_a_call_ends_at_its_time(trial):
    trial.serve(f'[dds]\ndomain = 0\nlisten = ["tcp://127.0.0.1:{DDS_PORT}"]', message_bytes=MB)
    check_side_by_side(trial, limit.edges())
    assert trial.send(), "the broker no longer serves"


def test_a_cluster_acts_at_its_times(trial):
    check_side_by_side(trial, cluster_limit.edges())
