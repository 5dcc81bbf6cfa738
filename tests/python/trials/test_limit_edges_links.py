"""The limits of networks, clusters and a shared database: each is met, and refused one past it."""

import socket
import struct
import subprocess

import pytest

from support.api import Api
from support.broker import TRUNKLINE, unused_host
from support.edges import KB, MB, Limits
from support.group import Group
from support.waiting import PATIENCE_SECONDS, wait_until
from support.wire import Wire

pytestmark = [pytest.mark.trunkline_only("they are Trunkline's limits"), pytest.mark.usefixtures("private_network")]

limit = Limits(slow=True)
CLUSTER_PORT = 61619
MULTICAST_GROUP = "239.255.2.3", 6155


@limit("a frame | 1 MB before the login", MB, page="networks")
def link_frame(trial, size):
    """The frame is only announced, so the link fails either way, but for another cause."""
    listener = trial.keep(socket.create_server(("127.0.0.1", 0)))
    listener.settimeout(PATIENCE_SECONDS)
    trial.broker = None
    api = Api(trial.serve("", "--network", f"static:(tcp://127.0.0.1:{listener.getsockname()[1]})"))
    connection = trial.keep(listener.accept()[0])
    connection.sendall(struct.pack(">I", size))
    connection.shutdown(socket.SHUT_WR)
    return "closed during" in wait_until(lambda: api.get("/network")["links"][0]["error"], "the link to fail")


def mute_port(trial):
    return trial.keep(socket.create_server(("127.0.0.1", 0), backlog=4096)).getsockname()[1]


@limit("brokers heard by one multicast connector | 256", 256, page="finding-brokers")
def heard_brokers(trial, count):
    """The end of the first link shows that the announcements before it have been read."""
    trial.broker = None
    group, sender = f"g{count}", trial.keep(socket.socket(type=socket.SOCK_DGRAM))
    uri = f"multicast://default?group={group}&announce=false&keepAliveInterval=60000&interface=127.0.0.1"
    api, ports = Api(trial.serve("", "--network", uri)), [mute_port(trial) for _ in range(count)]

    def is_dialled(port):
        return f"127.0.0.1:{port}" in api.request("GET", "/api/v1/network").text

    def announce(state, port):
        sender.sendto(f"{group}.ActiveMQ-4.{state}.%localhost%tcp://127.0.0.1:{port}".encode(), MULTICAST_GROUP)

    for port in ports[:-1]:
        wait_until(lambda port=port: announce("alive", port) or is_dialled(port), "a link")
    announce("alive", ports[-1])
    announce("dead", ports[0])
    wait_until(lambda: not is_dialled(ports[0]), "a link to go")
    return is_dialled(ports[-1])


@limit("connections to the cluster's port | 256; a first frame of 4 KB", 4 * KB)
def cluster_greeting(trial, size):
    """It is no greeting, so it is refused either way, but for another cause."""
    (directory := trial.directory / str(size)).mkdir()
    node = trial.keep(Group("replicated", directory, size=1)).start().active()
    trial.keep(Wire(node.host, CLUSTER_PORT, struct.pack(">I", size) + b"\xff" * size))
    node.wait_for_output("refused a connection")
    return "does not speak the protocol" not in node.output()


@limit("nodes with `--store` and the same `--data` | 64", 64)
def database_nodes(trial, count):
    """They wait for a database that is not up. Those of the first try still do in the second."""
    (database := trial.keep(socket.socket())).bind(("127.0.0.1", 0))
    data, store = trial.directory / "data", f"postgres://user@127.0.0.1:{database.getsockname()[1]}/database"

    def starts(number):
        command = [TRUNKLINE, "serve", "--data", data, "--bind", unused_host(), "--store", store]
        with (log := trial.directory / f"{number}.log").open("w") as output:
            node = trial.cleanup.enter_context(subprocess.Popen(command, stdout=output, stderr=output))
        trial.cleanup.callback(node.kill)
        wait_until(lambda: node.poll() is not None or "is listening" in log.read_text(), "a node to start")
        return node.poll() is None

    return all(map(starts, [count] if data.exists() else range(count)))


@limit.cases()
def test_a_limit_is_met_at_its_value_and_refused_past_it(trial, edge):
    trial.check(edge)
