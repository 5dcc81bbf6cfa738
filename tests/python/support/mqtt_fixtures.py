"""Fixtures of the MQTT tests. Each client talks to the shared broker, unless it is given another as `to`."""

import contextlib

import pytest

from support.mqtt_client import LEVELS, Paho
from support.mqtt_wire import MqttWire


@pytest.fixture(params=LEVELS)
def level(request):
    """A test runs once for each MQTT version, unless it parametrizes `level` itself."""
    return request.param


@pytest.fixture
def paho(request, cleanup, level):
    def make(*arguments, to=None, **settings):
        host = (to or request.getfixturevalue("broker")).host
        return cleanup.enter_context(contextlib.closing(Paho(host, level, *arguments, **settings)))

    return make


@pytest.fixture
def raw(request, cleanup, level):
    def make(to=None):
        host = (to or request.getfixturevalue("broker")).host
        return cleanup.enter_context(contextlib.closing(MqttWire(host, level)))

    return make
