"""The other two nodes of a cluster. The broker that is measured is listed first, so it founds the cluster and leads."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.broker import Broker
from harness.peers import Peer
from harness.workspace import SCRATCH

_HOSTS = ("127.0.0.1", "127.0.0.2", "127.0.0.3")


def _node_options(host: str) -> tuple[str, ...]:
    return ("--bind", host, "--cluster", ",".join(_HOSTS))


# By the name of each peer that takes part. ActiveMQ has no replicated store, and runs alone.
OPTIONS = {"trunkline": _node_options(_HOSTS[0]), "activemq": ()}


@contextlib.contextmanager
def followers(peer: Peer) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        nodes = []
        for host in _HOSTS[1:] if OPTIONS[peer.name] else ():
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=SCRATCH)))
            nodes.append(Broker(peer, directory, _node_options(host)))
            stack.callback(nodes[-1].kill)
        yield
        for node in nodes:
            # It fails if the node has exited, in which case fewer than three were measured.
            node.output()
