"""One real ActiveMQ for all tests of links to it. Its own connectors dial addresses where tests start Trunklines."""

import contextlib
import shutil

import pytest

from support.broker import PEER_PORTS, Broker, unused_host
from support.links import LOGIN, MULTICAST, StockClient

RETRY = "useExponentialBackOff=false&initialReconnectDelay=200"
# The attributes of each of ActiveMQ's connectors.
CONNECTORS = {
    "one-way": "staticallyIncludedDestinations=[queue://pushed.>]",
    "duplex": "duplex=true excludedDestinations=[queue://private.>]",
    "login": "duplex=true userName={} password={}".format(*LOGIN),
}


@contextlib.contextmanager
def running(directory, **variables):
    variables["JAVA_OPTS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx1g"
    environment = {f"ACTIVEMQ_{name}": value for name, value in variables.items()}
    broker = Broker(directory, kind="activemq", ports=PEER_PORTS["activemq"], environment=environment)
    with contextlib.closing(broker):
        broker.start()
        yield broker
    shutil.rmtree(broker.data)


@pytest.fixture(scope="package")
def activemq(private_network, tmp_path_factory):
    dialled = {name: unused_host() for name in CONNECTORS}
    lines = [f"static:(tcp://{dialled[name]}:61616)?{RETRY} name={name} {rest}" for name, rest in CONNECTORS.items()]
    on_loopback = "joinNetworkInterface=lo&networkInterface=lo"
    with running(
        tmp_path_factory.mktemp("activemq"),
        NAME="A",
        LOGIN=":".join(LOGIN),
        NETWORK="\n".join([*lines, f"{MULTICAST}-heard&{on_loopback} name=multicast"]),
        DISCOVERY=f"{MULTICAST}-announced&{on_loopback}",
    ) as broker:
        broker.dialled = dialled
        yield broker


@pytest.fixture
def second_activemq(activemq, tmp_path_factory):
    """Linked to the first, with ActiveMQ's default TTL for `near.>` and a longer one for `far.>`."""
    lines = [
        f"static:({activemq.url}) name={name} duplex=true networkTTL={ttl} "
        f"dynamicallyIncludedDestinations=[queue://{name}.>,topic://{name}.>]"
        for name, ttl in (("near", 1), ("far", 3))
    ]
    with running(tmp_path_factory.mktemp("second"), NAME="A2", NETWORK="\n".join(lines)) as broker:
        yield broker


@pytest.fixture(scope="package")
def java():
    with contextlib.closing(StockClient()) as client:
        yield client
