"""The replicated mode as an operator meets it. crates/cluster simulates its rarer turns."""

import contextlib
import shutil
import signal

import pytest

from support.api import HTTP_PORT, Api
from support.broker import Broker, refusal, unused_host
from support.certificates import Authority
from support.client import texts
from support.commands import Cli, fails, succeeds
from support.group import is_ready, probe
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("it starts clusters of Trunklines")

CLUSTER_PORT = 61619


@pytest.fixture
def new_node(tmp_path_factory, cleanup):
    """Starts a node on `host` that lists `hosts`."""

    def make(host, hosts, *options, data=None):
        options = ["--cluster", ",".join(hosts), *options]
        node = Broker(tmp_path_factory.mktemp("node"), options, host=host, data=data, ports=[HTTP_PORT])
        cleanup.callback(shutil.rmtree, node.data, ignore_errors=True)
        cleanup.enter_context(contextlib.closing(node)).start()
        return node

    return make


def three_hosts():
    return [unused_host() for _ in range(3)]


def address(node):
    return f"{node.host}:{CLUSTER_PORT}"


def leader_of(nodes):
    """Waits until just these nodes vote, and each has all that is committed."""

    def look():
        if not (leader := next(filter(is_ready, nodes), None)):
            return None
        rows = Api(leader).get("/cluster")["nodes"]
        caught_up = [
            row["address"] for row in rows if row["role"] != "learner" and row["reachable"] and row["lag"] == 0
        ]
        return sorted(caught_up) == sorted(map(address, nodes)) and len(rows) == len(nodes) and leader

    return wait_until(look, "a whole cluster")


def row_of(node, asked):
    return next(row for row in Api(asked).get("/cluster")["nodes"] if row["address"] == address(node))


def test_a_cluster_is_changed_while_it_runs(new_node, connect_to):
    hosts = ["127.0.0.1", unused_host(), unused_host()]
    nodes = [new_node(host, hosts) for host in hosts]
    leader = leader_of(nodes)
    assert f"{address(leader)} is the leader" in succeeds("cluster", "status")
    away, other = (node for node in nodes if node is not leader)

    away.stop(signal.SIGKILL)
    # The last is larger than any request or piece of a snapshot.
    bodies = ["one", "two", "3" * 3_000_000]
    connect_to(leader).send_all("/queue/orders", bodies, persistent="true")
    wait_until(lambda: not row_of(away, other)["reachable"], "the node to be missed")
    assert row_of(away, other)["lag"] >= len(bodies)
    metrics = Api(leader).request("GET", "/metrics").text
    assert f'trunkline_cluster_node_reachable{{node="{address(away)}"}} 0' in metrics
    assert "would answer" in Cli(leader).fails("cluster", "remove", other.host, "--yes")
    assert "does not answer" in Cli(leader).fails("cluster", "transfer", away.host)
    assert "is none of the nodes" in Cli(leader).fails("cluster", "rm", "nobody", "--yes")

    shutil.rmtree(away.data)
    away.start()
    away.wait_for_output("caught up by a snapshot")
    added = new_node(unused_host(), hosts)
    added.wait_for_output(f"trunkline cluster add {address(added)}")
    Cli(other)("cluster", "add", added.host)
    leader_of([*nodes, added])
    assert Cli(other).json("cluster", "transfer", added.host)["leader"] == address(added)
    assert len(Cli(other).json("cluster", "remove", leader.host, "--yes")["nodes"]) == 3
    assert leader.stop() == 0
    other.stop(signal.SIGKILL)
    # Neither node that is left had these messages when they were confirmed.
    active = wait_until(lambda: next(filter(is_ready, [away, added]), None), "a leader")
    assert texts(connect_to(active).drain("/queue/orders", persistent="true")) == bodies


def test_a_single_node_becomes_a_cluster_and_a_single_node_again(new_broker, new_node, connect_to, tmp_path):
    hosts = three_hosts()
    single = new_broker(host=hosts[2])
    Api(single).send("orders", "from before")
    assert "is not a node of a cluster" in Cli(single).fails("cluster", "status")
    assert single.stop() == 0

    nodes = [new_node(host, hosts, data=single.data if host == single.host else None) for host in hosts]
    Api(leader_of(nodes)).send("orders", "replicated")
    leader_of(nodes)
    assert nodes[2].stop() == 0
    successor = wait_until(lambda: next(filter(is_ready, nodes[:2]), None), "a leader")
    assert Api(successor).texts("orders") == ["from before", "replicated"]

    assert "belongs to a cluster" in refusal(tmp_path, "--data", single.data, "--bind", single.host)
    elsewhere = ["--bind", unused_host(), "--cluster", ",".join(hosts)]
    assert f"that of the node at {address(single)}" in refusal(tmp_path, "--data", single.data, *elsewhere)
    succeeds("cluster", "detach", "--data", single.data, "--yes")
    single.start()
    assert texts(connect_to(single).drain("/queue/orders")) == ["from before", "replicated"]


def test_only_its_own_nodes_with_their_own_certificates_get_in(new_node, authority, tmp_path):
    def tls(host, issuer=authority):
        identity = issuer.issue(f"node-{host}", host=host)
        files = {"certificate": identity.certificate, "key": identity.key, "ca": authority.certificate}
        return [f"--cluster-{name}={path}" for name, path in files.items()]

    hosts = three_hosts()
    nodes = [new_node(host, hosts, *tls(host)) for host in hosts]
    leader = leader_of(nodes)
    Api(leader).send("orders", "ours")
    (gone := next(node for node in nodes if node is not leader)).stop()

    foreign = new_node(gone.host, [gone.host], *tls(gone.host))
    wait_until(lambda: is_ready(foreign), "a cluster of one")
    foreign.stop()
    for options, cause in [
        (tls(gone.host, Authority(tmp_path, "other")), "UnknownIssuer"),
        (tls(leader.host), "not valid for name"),
        ([], "TLS"),
    ]:
        stranger = new_node(gone.host, hosts, *options)
        wait_until(lambda cause=cause: cause in (row_of(gone, leader)["problem"] or ""), cause)
        assert probe(stranger, "/readyz") == 503
        assert Api(stranger).get("/cluster")["cluster"] is None
        stranger.stop()
    options = ["--bind", gone.host, "--cluster", ",".join(hosts), *tls(gone.host)]
    assert "another cluster" in refusal(tmp_path, "--data", foreign.data, *options)
    assert Api(leader).texts("orders") == ["ours"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('cluster = ["mq1", "mq2", "mq3"]', "mq1:61619 is not a loopback address"),
        ('cluster = "127.0.0.1, 127.0.0.1:61619"', "listed twice"),
        ('[cluster]\nnodes = ["mq1"]\nca = "ca.crt"', "needs both"),
        ('[cluster]\nca = "ca.crt"', "no nodes"),
        ('cluster = "127.0.0.1"\nstore = "postgres://127.0.0.1/mq"', "cannot be used with a database"),
        ('cluster = "127.0.0.1"\n[[separate_store]]\nname = "a"\nmatch = "a"', "with [[separate_store]]"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, settings, cause):
    (file := tmp_path / "trunkline.toml").write_text(settings)
    assert cause in fails("check", file)
