"""The limits on clients that fail over, other brokers, standbys and the database: each is met, and then passed."""

import contextlib
import signal
import socket
import struct
import subprocess
import time

import pytest

from support import talkers
from support.api import Api
from support.client import unique_name
from support.edges import KB, MB, Limits
from support.group import Group
from support.loose_openwire import BEGIN, COMMIT, NULL, Peer, message_id, nested, text
from support.postgresql import Postgres
from support.waiting import PATIENCE_SECONDS, wait_until
from support.wire import frame

pytestmark = [
    pytest.mark.trunkline_only("they are Trunkline's limits"),
    pytest.mark.usefixtures("private_network"),
    pytest.mark.slow,
]

limit = Limits()
CONSUMER, TRANSACTION, ACK, INDIVIDUAL = 5, 7, 22, b"\4"
MULTICAST_GROUP = "239.255.2.3", 6155
SNAPSHOT = "caught up by a snapshot"
PERSISTENT = {"destination": "/queue/q", "persistent": "true"}


class Reconnected(Peer):
    def __init__(self, broker):
        super().__init__(broker)
        self.name = unique_name()
        self.open(self.name, is_reconnection=True)

    def transaction(self, number):
        return nested(111, struct.pack(">q", number), nested(120, text(self.name)))

    def step(self, transaction, operation, number=1):
        fields = nested(120, text(self.name)), self.transaction(transaction), bytes([operation])
        return self.succeeds(TRANSACTION, *fields, number=number)


@limit("individual acknowledgements of a transaction that NMS replays after a failover | 1,024", 1024)
def replayed_acknowledgements(trial, count):
    peer = trial.keep(Reconnected(trial.serve()))
    queue, consumer = nested(100, text(peer.name)), nested(122, text(peer.name), struct.pack(">qq", 1, 1))

    def acknowledge_all():
        for number in range(1, count + 1):
            ends = NULL, message_id(peer.name, number), struct.pack(">i", 1)
            assert peer.succeeds(ACK, queue, peer.transaction(1), consumer, INDIVIDUAL, *ends, NULL)

    assert peer.succeeds(CONSUMER, consumer, NULL, queue, struct.pack(">i", count), bytes(18))
    assert peer.step(1, BEGIN)
    acknowledge_all()
    peer.produce(peer.name, peer.name, "m" * count)
    peer.await_dispatches(count)
    acknowledge_all()
    return peer.step(1, COMMIT)


@limit("replayed transactions of a connection that are checked for lost acknowledgements | 1,024", 1024)
def checked_transactions(trial, count):
    """A command is missing before the last one's commit, so that fails if it is checked."""
    peer = trial.keep(Reconnected(trial.serve()))
    assert all(peer.step(number, BEGIN, 10 + number) for number in range(1, count + 1))
    return not peer.step(count, COMMIT, 12 + count)


def listener_for(trial):
    listener = trial.keep(socket.create_server(("127.0.0.1", 0)))
    listener.settimeout(PATIENCE_SECONDS)
    return listener, listener.getsockname()[1]


@limit("an announcement | 8 KB", 8 * KB, page="finding-brokers")
def announcement(trial, size):
    """A link to a broker that is announced after it shows that it has been read."""
    trial.broker = None
    group, sender = f"g{size}", trial.keep(socket.socket(type=socket.SOCK_DGRAM))
    api = Api(trial.serve("", "--network", f"multicast://default?group={group}&announce=false&interface=127.0.0.1"))
    ports = [listener_for(trial)[1] for _ in range(2)]

    def dialled():
        for port, padded_size in zip(ports, (size, 0), strict=True):
            start, end = f"{group}.ActiveMQ-4.alive.%", f"%tcp://127.0.0.1:{port}"
            sender.sendto((start.ljust(padded_size - len(end), "n") + end).encode(), MULTICAST_GROUP)
        time.sleep(0.1)
        return {link["address"].rpartition(":")[2] for link in api.get("/network")["links"]}

    wait_until(lambda: str(ports[1]) in dialled(), "a link")
    found = dialled()
    assert found <= set(map(str, ports))
    return str(ports[0]) in found


@limit("a bridge queue's unconfirmed messages | 256 in each direction", 256, page="other-brokers")
def unconfirmed_sends(trial, count):
    """The other broker takes the connection, and confirms nothing."""
    trial.broker = None
    listener, port = listener_for(trial)
    queue = f"q{count}"
    api = Api(trial.serve(f'[[bridge_queue]]\nqueue = "{queue}"\nuri = "stomp://127.0.0.1:{port}"\ndirection = "out"'))
    wire = trial.open(talkers.Stomp).wire
    for _ in range(count):
        wire.confirm("SEND", {"destination": f"/queue/{queue}"})
    remote, received = trial.keep(listener.accept()[0]), b""
    remote.settimeout(PATIENCE_SECONDS)
    remote.sendall(frame("CONNECTED", {"version": "1.2"}))
    while received.count(b"SEND\n") < 256:
        received += remote.recv(MB)
    return api.get(f"/queues/{queue}")["in_flight"] == count


@limit("log kept for a follower that is away; for one that answers | 128 MB", 120, step=60)
def kept_log(trial, megabytes):
    """The log's growth is followed in steps, so the edge is not sharp."""
    (directory := trial.directory / str(megabytes)).mkdir()
    with contextlib.closing(Group("replicated", directory)) as group:
        leader, away = group.start().active(), group.standby()
        wait_until(lambda: lags(leader) == [0] * 3, "all nodes to follow")
        away.stop()
        wait_until(lambda: not all(node["reachable"] for node in Api(leader).get("/cluster")["nodes"]), "its absence")
        wire = trial.keep(talkers.Stomp(leader.host)).wire
        for _ in range(megabytes):
            wire.confirm("SEND", PERSISTENT | {"content-length": MB}, bytes(MB))
            time.sleep(0.03)
        earlier_count = away.output().count(SNAPSHOT)
        away.start()
        wait_until(lambda: lags(leader) == [0] * 3, "it to catch up")
        return away.output().count(SNAPSHOT) == earlier_count


def lags(leader):
    return [node["lag"] for node in Api(leader).get("/cluster")["nodes"]]


@limit.cases()
def test_a_limit_is_met_at_its_value_and_refused_past_it(trial, edge):
    trial.check(edge)


def test_a_seventeenth_standby_does_not_make_the_others_introduce_themselves_for_ever(trial):
    active = trial.keep(Group("directory", trial.directory, size=18)).start().active()
    wait_until(lambda: active.output().count("made itself known") >= 17, "the standbys")
    # Ten times the pause after which one that has lost its connection comes again.
    time.sleep(1)
    assert active.output().count("made itself known") == 17


@pytest.fixture
def database(trial):
    (postgres := trial.keep(Postgres(trial.directory))).start("-c", "fsync=off")
    group = trial.keep(Group("database", trial.directory, size=1, postgres=postgres)).start()
    wire = trial.keep(talkers.Stomp(group.active().host)).wire
    wire.confirm("SEND", PERSISTENT)
    return postgres, group, wire


def test_clients_are_kept_for_a_minute_while_the_database_restarts(database):
    postgres, _, wire = database
    postgres.stop()
    started = time.monotonic()
    wire.socket.settimeout(2 * 60)
    assert wire.is_closed_by_broker()
    assert 55 < time.monotonic() - started < 65


def test_a_statement_is_sent_again_after_five_seconds_and_then_after_ten(trial, database):
    postgres, group, wire = database
    command = ["psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", postgres.url()]
    locker = trial.cleanup.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    locker.stdin.write(f'BEGIN; LOCK "{group.schema}".trunkline_batches IN SHARE MODE;\n'.encode())
    locker.stdin.flush()
    assert b"LOCK TABLE\n" in locker.stdout
    seen, times = set(), []

    def is_sent_again():
        waiting = set(postgres.sql("SELECT pid FROM pg_locks WHERE NOT granted").split()) - seen
        seen.update(waiting)
        time.sleep(0.1)
        return waiting

    wire.write(frame("SEND", PERSISTENT | {"receipt": 1}))
    for _ in range(3):
        wait_until(is_sent_again, "a statement")
        times.append(time.monotonic())
    assert [times[1] - times[0], times[2] - times[1]] == pytest.approx([5, 10], abs=2)
    locker.stdin.close()
    wire.expect("RECEIPT")
    assert Api(group.active()).get("/queues/q")["depth"] == 2


def test_a_request_on_a_node_that_steps_down_is_answered_five_seconds_later(trial):
    """The node steps down after two seconds without its followers."""
    leader = (group := trial.keep(Group("replicated", trial.directory)).start()).active()
    (api := Api(leader)).send("q", "first")
    for node in set(group.nodes) - {leader}:
        node.process.send_signal(signal.SIGSTOP)
    started = time.monotonic()
    answer = api.request("PUT", "/api/v1/queues/new")
    assert (answer.status, time.monotonic() - started) == (503, pytest.approx(7, abs=2))
