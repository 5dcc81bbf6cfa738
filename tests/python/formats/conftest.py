import contextlib
import shutil

import pytest

from formats import sample


@pytest.fixture(params=sample.versions())
def unpacked(request, tmp_path, private_network):
    """A copy of each version's sample."""
    yield sample.unpack(request.param, tmp_path / "sample")
    shutil.rmtree(tmp_path / "sample")


@pytest.fixture
def started(unpacked, cleanup):
    def start(broker):
        cleanup.enter_context(contextlib.closing(broker)).start()
        return broker

    yield start
    cleanup.close()
