"""Fixtures of the tests of networks."""

import pytest

from support.network import await_view, link_to


@pytest.fixture
def pair(new_broker):
    """A, and B with a duplex link to it."""
    a = new_broker("--name", "A")
    b = new_broker("--name", "B", *link_to(a))
    await_view(a, "B")
    return a, b
