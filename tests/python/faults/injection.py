"""The faults. Each is a block within which it lasts, and gives the node that another should replace, if any."""

import contextlib
import itertools
import os
import signal
import subprocess

from support.client import unique_name
from support.postgresql import FAST, IMMEDIATE, PORT

CLUSTER_PORT = 61619
_CLOCK_OFFSETS_SECONDS = itertools.cycle([3600, -30, 86_400, -3600, 5])


@contextlib.contextmanager
def _dropping(*rules):
    table = f"inet {unique_name()}"
    commands = [f"add table {table}", f"add chain {table} input {{ type filter hook input priority 0; }}"]
    commands += [f"add rule {table} input {rule} drop" for rule in rules]
    subprocess.run(["/usr/sbin/nft", "; ".join(commands)], check=True)
    try:
        yield
    finally:
        subprocess.run(["/usr/sbin/nft", f"delete table {table}"], check=True)


def _cutting(host, port):
    """Both ways, for every connection between that host and anybody that has the port at either end."""
    return _dropping(*(f"ip {end}addr {host} tcp {side}port {port}" for end in "sd" for side in "sd"))


@contextlib.contextmanager
def _stopped(nodes, signal_number):
    for node in nodes:
        node.process.send_signal(signal_number)
    for node in nodes:
        node.process.wait()
    yield
    for node in nodes:
        node.start()


@contextlib.contextmanager
def kill(group):
    with _stopped([node := group.active()], signal.SIGKILL):
        yield node


@contextlib.contextmanager
def terminate(group):
    with _stopped([node := group.active()], signal.SIGTERM):
        yield node


@contextlib.contextmanager
def kill_standby(group):
    with _stopped([group.standby()], signal.SIGKILL):
        yield None


@contextlib.contextmanager
def kill_all(group):
    with _stopped(group.nodes, signal.SIGKILL):
        yield None


@contextlib.contextmanager
def pause(group):
    (node := group.active()).process.send_signal(signal.SIGSTOP)
    # A process that is paused keeps its lock.
    yield None if group.mode == "directory" else node
    node.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def jump_clock(group):
    """It stays wrong, so the faults that follow meet nodes whose clocks disagree."""
    group.clocks[group.active()].set_ahead(next(_CLOCK_OFFSETS_SECONDS))
    yield None


@contextlib.contextmanager
def remove_lock(group):
    node = group.active()
    (node.data / "lock").unlink()
    yield node


@contextlib.contextmanager
def cut_clients(group):
    with _cutting(group.active().host, 61616):
        yield None


@contextlib.contextmanager
def isolate(group):
    """From its peers or its database. Its clients still reach it."""
    node = group.active()
    if group.mode == "database":
        cut = _cutting(group.database_host(group.nodes.index(node)), PORT)
    else:
        cut = _cutting(node.host, CLUSTER_PORT)
    with cut:
        yield node


@contextlib.contextmanager
def cut_one_link(group):
    """The leader and one follower, both of which the third node still reaches."""
    one, other = group.active().host, group.standby().host
    with _dropping(f"ip saddr {one} ip daddr {other}", f"ip saddr {other} ip daddr {one}"):
        yield None


@contextlib.contextmanager
def restart_database(group, how=FAST):
    group.postgres.stop(how)
    yield None
    group.postgres.start()


def crash_database(group):
    return restart_database(group, IMMEDIATE)


_ANYWHERE = [kill, terminate, kill_standby, kill_all, pause, cut_clients, jump_clock]
_BY_MODE = {
    "replicated": [*_ANYWHERE, isolate, cut_one_link],
    "directory": [*_ANYWHERE, remove_lock],
    "database": [*_ANYWHERE, isolate, restart_database, crash_database],
}


def possible(faults):
    """Only root may filter packets."""
    return [it for it in faults if os.geteuid() == 0 or it not in (cut_clients, isolate, cut_one_link)]


def faults_of(mode):
    return possible(_BY_MODE[mode])
