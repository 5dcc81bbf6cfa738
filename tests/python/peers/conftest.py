import contextlib

import pytest

from support.broker import TRUNKLINE
from support.dds import Command


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.trunkline_only("ActiveMQ has no DDS"))


@pytest.fixture
def start(cleanup):
    return lambda *command: cleanup.enter_context(contextlib.closing(Command(*command)))


@pytest.fixture
def peer(domain, start):
    """Starts `trunkline send` or `receive` in the test's domain, with `options` in its URL."""
    return lambda *arguments, options="": start(TRUNKLINE, *arguments, "--url", f"dds://{domain}{options}")
