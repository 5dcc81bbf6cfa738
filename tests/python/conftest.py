"""Fixtures of the acceptance suite.

BROKER=activemq aims it at real ActiveMQ, leaving out the tests marked `differs` or `trunkline_only`;
`--differences` lists the former. BROKER=mosquitto aims the MQTT tests at Mosquitto, leaving out those marked
`unlike_mosquitto` or `trunkline_only`. TRUNKLINE_BIN names the program (default: target/debug/trunkline).
"""

import contextlib
import shutil

import pytest

from support.broker import KIND, PEER_PORTS, STOMP_PORT, Broker
from support.certificates import Authority
from support.client import CONNECTIONS, Client, unique_name
from support.wire import Wire

pytest_plugins = ["support.bridge_fixtures", "support.dds_fixtures", "support.mqtt_fixtures"]


def pytest_addoption(parser):
    parser.addoption("--differences", action="store_true", help="list the intended differences from ActiveMQ, and stop")
    parser.addoption("--run-differences", action="store_true", help="run the `differs` tests on ActiveMQ too")


def pytest_configure(config):
    if KIND not in ("trunkline", *PEER_PORTS):
        raise pytest.UsageError(f"BROKER must be trunkline, activemq or mosquitto, not {KIND!r}")


def suits_peer(item, run_differences):
    marks = {mark.name for mark in item.iter_markers()}
    is_mosquitto = KIND == "mosquitto"
    differs = ("unlike_mosquitto" if is_mosquitto else "differs") in marks and not run_differences
    return item.path.name.startswith("test_mqtt") == is_mosquitto and "trunkline_only" not in marks and not differs


def pytest_collection_modifyitems(config, items):
    if config.getoption("differences"):
        reasons = {mark.args[0] for item in items for mark in item.iter_markers("differs")}
        print("", *(f"- {reason}" for reason in sorted(reasons)), sep="\n")
        pytest.exit(f"listed {len(reasons)} differences", returncode=0)
    if KIND in PEER_PORTS:
        left_out = [item for item in items if not suits_peer(item, config.getoption("run_differences"))]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """The broker that `connect` and `wire` talk to, shared by all the tests that need no restart."""
    directory = tmp_path_factory.mktemp("shared")
    # A connection that should be closed for a bad first frame must not merely run into this timeout.
    (directory / "trunkline.toml").write_text('[limits]\nhandshake_timeout = "600s"\n')
    with contextlib.closing(Broker(directory, ["--config", "trunkline.toml"])) as broker:
        broker.start()
        yield broker


@pytest.fixture
def new_broker(tmp_path_factory, cleanup):
    """Starts a broker for this test alone; takes the arguments of `Broker`."""

    def make(*options, **settings):
        broker = Broker(tmp_path_factory.mktemp("broker"), options, **settings)
        # Each journal prepares tens of megabytes, which would add up to gigabytes a run. The broker's output stays.
        for name in ("data", "trunkline-data"):
            cleanup.callback(shutil.rmtree, broker.directory / name, ignore_errors=True)
        cleanup.callback(broker.close)
        broker.start()
        return broker

    return make


@pytest.fixture
def listening(new_broker):
    """Starts a broker on listeners of its own, written as `scheme:port?options`."""

    def make(*listeners, options=(), **settings):
        flags = [f"--listen={listener.replace(':', '://0.0.0.0:', 1)}" for listener in listeners]
        ports = [int(listener.partition("?")[0].partition(":")[2]) for listener in listeners]
        return new_broker(*flags, *options, ports=ports, **settings)

    return make


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(params=CONNECTIONS)
def version(request):
    """A test runs once for each STOMP version, unless it parametrizes `version` itself."""
    return request.param


@pytest.fixture
def connect_to(cleanup):
    def make(broker, version="1.2", headers=None, **settings):
        client = Client(broker.host, version, **settings)
        cleanup.callback(client.drop)
        client.connect(headers)
        return client

    return make


@pytest.fixture
def connect(connect_to, broker, version):
    return lambda headers=None, **settings: connect_to(broker, version, headers, **settings)


@pytest.fixture
def client(connect):
    return connect()


@pytest.fixture
def wire_to(cleanup):
    return lambda broker, port=STOMP_PORT, **layers: cleanup.enter_context(
        contextlib.closing(Wire(broker.host, port, **layers))
    )


@pytest.fixture
def wire(wire_to, broker):
    return wire_to(broker)


@pytest.fixture
def name():
    return unique_name()


@pytest.fixture
def queue(name):
    return f"/queue/{name}"


@pytest.fixture
def topic(name):
    return f"/topic/{name}"
