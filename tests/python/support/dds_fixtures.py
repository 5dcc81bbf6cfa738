"""Fixtures for tests with real DDS peers. They need `scripts/install-deps venv fastdds nftables`."""

import contextlib
import itertools
import json
import os
import subprocess

import pytest

from support.broker import is_network_private
from support.dds import Peer

# The ports of higher domains are among those that the system hands out. Domain 0 is left for the tests of the defaults.
_domains = itertools.cycle(range(1, 101))
PORTS_PER_DOMAIN = 250


@pytest.fixture(scope="session")
def private_network():
    if not is_network_private():
        pytest.fail("DDS tests send multicast and drop packets: run them under scripts/isolated")


@pytest.fixture
def domain(private_network):
    return next(_domains)


@pytest.fixture
def dds_peer(domain, cleanup):
    """Starts a `Peer` in the test's domain."""
    return lambda vendor, domain=domain, **settings: cleanup.enter_context(
        contextlib.closing(Peer(vendor, domain, **settings))
    )


@pytest.fixture
def cyclone(dds_peer):
    return dds_peer("cyclone")


@pytest.fixture
def fastdds(dds_peer):
    return dds_peer("fastdds")


@pytest.fixture(params=["cyclone", "fastdds"])
def vendor(request):
    return request.param


@pytest.fixture
def foreign(dds_peer, vendor):
    """A test runs once with each vendor's peer."""
    return dds_peer(vendor)


@pytest.fixture
def packet_loss(domain, monkeypatch):
    """Drops a fifth of the datagrams of the test's domain, at random. It is a function that counts those dropped."""
    if os.geteuid() != 0:
        pytest.skip("only root may filter packets")
    monkeypatch.setenv("TRUNKLINE_DDS_SHARED_MEMORY", "off")
    first, table = 7400 + PORTS_PER_DOMAIN * domain, f"inet loss{domain}"
    rule = f"udp dport {first}-{first + PORTS_PER_DOMAIN - 1} numgen random mod 5 0 counter name dropped drop"

    def nft(command):
        return subprocess.check_output(["/usr/sbin/nft", "--json", command])

    nft(f"add table {table}; add counter {table} dropped")
    nft(f"add chain {table} input {{ type filter hook input priority 0; }}; add rule {table} input {rule}")
    yield lambda: json.loads(nft(f"list counter {table} dropped"))["nftables"][-1]["counter"]["packets"]
    nft(f"delete table {table}")
