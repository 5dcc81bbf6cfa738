"""omniORBpy runs in the tests' own process. `scripts/install-deps omniorb` installs it, with the services' stubs."""

import contextlib

import CosNotifyChannelAdmin
import pytest
from omniORB import CORBA

from support.api import Api
from support.broker import PORTS, Broker
from support.corba import CORBA_PORT, the_orb


@pytest.fixture(scope="session")
def orb():
    return the_orb()


@pytest.fixture(scope="session")
def corba_broker(tmp_path_factory):
    """Shared by all the tests that need no restart and no settings."""
    broker = Broker(tmp_path_factory.mktemp("corba"), ["--corba"], ports=(*PORTS, CORBA_PORT))
    with contextlib.closing(broker):
        broker.start()
        yield broker


@pytest.fixture
def new_corba_broker(new_broker, tmp_path_factory):
    """Starts a broker for this test alone, with the text of a configuration file."""

    def make(configuration="", *options):
        path = tmp_path_factory.mktemp("settings") / "trunkline.toml"
        path.write_text(configuration)
        return new_broker("--corba", "--config", path, *options, ports=(*PORTS, CORBA_PORT))

    return make


@pytest.fixture
def locate(orb):
    """The object that a broker has under a key. It has yet to be narrowed."""
    return lambda broker, key, version="1.2": orb.string_to_object(
        f"corbaloc:iiop:{version}@{broker.host}:{CORBA_PORT}/{key}"
    )


@pytest.fixture
def channel_at(locate):
    return lambda broker, name: locate(broker, name)._narrow(CosNotifyChannelAdmin.EventChannel)


@pytest.fixture
def channel(channel_at, corba_broker, name):
    """A new channel of the shared broker."""
    channel = channel_at(corba_broker, name)
    yield channel
    with contextlib.suppress(CORBA.OBJECT_NOT_EXIST):
        channel.destroy()


@pytest.fixture
def api(corba_broker):
    return Api(corba_broker)


@pytest.fixture
def proxies(api, name):
    """What the management API says of the proxies of `channel`'s consumers, or of its suppliers."""

    def of_side(side):
        [shown] = [it for it in api.get("/corba/channels")["items"] if it["name"] == name]
        return [proxy for proxy in shown["proxies"] if proxy["side"] == side]

    return of_side
