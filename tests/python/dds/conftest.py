import contextlib

import pytest

from support.broker import TRUNKLINE
from support.dds import Command


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.trunkline_only("ActiveMQ has no DDS"))


@pytest.fixture
def dds(domain, cleanup):
    """Starts `trunkline dds` in the test's domain."""
    return lambda *arguments: cleanup.enter_context(
        contextlib.closing(Command(TRUNKLINE, "dds", *arguments, "--domain", domain))
    )


@pytest.fixture(params=["to_foreign", "from_foreign"])
def sides(request, vendor):
    """The vendors of a writer and a reader, of which one is Trunkline."""
    return ("trunkline", vendor) if request.param == "to_foreign" else (vendor, "trunkline")


@pytest.fixture
def source(dds_peer, sides):
    return dds_peer(sides[0])


@pytest.fixture
def sink(dds_peer, sides):
    return dds_peer(sides[1])
