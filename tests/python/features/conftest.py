"""Fixtures for the core's features, which are the same in every STOMP version."""

import pytest

from support.site import MODES, SIGNALS, Site


@pytest.fixture(params=MODES.values())
def mode(request):
    return request.param


@pytest.fixture
def site(request, mode, new_broker, connect_to):
    """The default configuration. Other tests may share the broker, so names must be unique."""
    return Site(new_broker() if mode in SIGNALS else request.getfixturevalue("broker"), mode, connect_to)


@pytest.fixture
def serve(mode, new_broker, connect_to, tmp_path):
    """Starts a broker of the test's own with this configuration."""

    def start(configuration="", *options, **settings):
        path = tmp_path / "trunkline.toml"
        path.write_text(configuration)
        return Site(new_broker("--config", path, *options, **settings), mode, connect_to)

    return start


@pytest.fixture
def policy(serve):
    """Starts a broker with one policy, by default for the queue `q`."""
    return lambda *lines, match="q": serve("\n".join(["[[policy]]", f'match = "{match}"', *lines]))
