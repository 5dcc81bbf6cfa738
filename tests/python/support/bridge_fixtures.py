"""Fixtures for tests of the DDS bridge."""

import json

import pytest

from support.dds import PEERS


def values(messages):
    return [json.loads(message.body) for message in messages]


def numbers(messages):
    """The `value` of each interop::Reading."""
    return [value["value"] for value in values(messages)]


@pytest.fixture
def new_bridge(new_broker, domain, tmp_path_factory):
    """Starts a broker in the test's domain, with the peers' IDL files unless `idl` is false."""

    def make(settings="", *options, idl=True):
        path = tmp_path_factory.mktemp("settings") / "trunkline.toml"
        path.write_text(settings)
        return new_broker("--dds-domain", str(domain), "--config", path, *(["--dds-idl", PEERS] * idl), *options)

    return make


@pytest.fixture
def bridge(new_bridge):
    return new_bridge()


@pytest.fixture
def bridged(connect_to, bridge):
    """A STOMP client of the bridge."""
    return connect_to(bridge)
