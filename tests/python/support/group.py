"""Brokers of which one is active at a time, in each mode of high availability."""

import http.client
import shutil

from support.api import HTTP_PORT
from support.broker import Broker, unused_host
from support.client import unique_name
from support.waiting import wait_until
from support.wall_clock import WallClock

MODES = ("replicated", "directory", "database")
# A node that is stopped by a signal takes the connection and never answers.
PROBE_SECONDS = 0.5


def probe(node, path):
    """The status, or None if there is no answer."""
    connection = http.client.HTTPConnection(node.host, HTTP_PORT, timeout=PROBE_SECONDS)
    try:
        connection.request("GET", path)
        return connection.getresponse().status
    except (OSError, http.client.HTTPException):
        return None
    finally:
        connection.close()


def is_ready(node):
    return probe(node, "/readyz") == 200


class Group:
    """In the mode `unshared` each node has its own data, so all are active: it is what a checker must catch."""

    def __init__(self, mode, directory, options=(), *, size=None, postgres=None, own_clocks=False, **store_options):
        self.mode, self.postgres, self.nodes, self.clocks = mode, postgres, [], {}
        hosts = [unused_host() for _ in range(size or (3 if mode == "replicated" else 2))]
        self.schema = unique_name()
        for number, host in enumerate(hosts):
            (home := directory / f"node{number}").mkdir()
            own, data = [], directory / "data" if mode == "directory" else None
            if mode == "replicated":
                own = ["--cluster", ",".join(hosts)]
            elif mode == "database":
                own = ["--store", postgres.url(self.database_host(number), schema=self.schema, **store_options)]
            clock = WallClock(home) if own_clocks else None
            environment = clock and clock.environment
            node = Broker(home, [*own, *options], host=host, data=data, ports=[HTTP_PORT], environment=environment)
            self.nodes.append(node)
            self.clocks[node] = clock

    def database_host(self, number):
        """Where the database has several addresses each node uses its own, so that one node can be cut off."""
        return self.postgres.hosts[number % len(self.postgres.hosts)]

    def start(self):
        for node in self.nodes:
            node.start()
        return self

    def active(self, other_than=None):
        candidates = [node for node in self.nodes if node is not other_than]
        return wait_until(lambda: next(filter(is_ready, candidates), None), "a node to become active")

    def standby(self):
        active = self.active()
        return next(node for node in self.nodes if node is not active)

    def close(self):
        for node in self.nodes:
            node.close()
        for node in self.nodes:
            shutil.rmtree(node.data, ignore_errors=True)
