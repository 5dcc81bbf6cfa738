"""Fixtures for brokers that have users."""

import contextlib
import shutil

import pytest

from support.broker import Broker
from support.logins import PROTOCOLS
from support.secured import Secured, rule, users

SERVICES = ("topic://ActiveMQ.Scheduler.Management", "topic://Trunkline.Journal.Replay")
CONFIGURATION = "".join(
    [
        users(boss="admins", reader="readers", writer="writers", maker="makers", nobody="", ann="apps", bob="apps"),
        rule("queue://>", "topic://>", read="admins", write="admins", admin="admins"),
        rule("queue://shared.>", "topic://shared.>", read="readers", write="writers", admin="makers"),
        rule("queue://shared.made.>", "topic://shared.made.>", write="user:maker"),
        rule("queue://open.>", "topic://open.>", read="*", write="*", admin="*"),
        rule("queue://home.{user}.>", "topic://home.{user}.>", read="apps", write="apps", admin="apps"),
        rule(*SERVICES, write="apps"),
        rule("queue://Journal.>", read="apps"),
        rule("topic://VirtualTopic.>", write="writers", admin="writers"),
        rule("queue://Consumer.{user}.>", read="apps", admin="apps"),
        '[security.temporary]\nread = "apps"\nwrite = "apps"\nadmin = "apps"\n',
        '[[policy]]\nmatch = "*.*.logged.>"\njournal_age = "1h"\n',
    ]
)


@pytest.fixture(scope="session")
def ruled_broker(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ruled")
    (directory / "trunkline.toml").write_text(CONFIGURATION)
    with contextlib.closing(Broker(directory, ["--config", "trunkline.toml"])) as broker:
        broker.start()
        yield broker
    shutil.rmtree(broker.data)


@pytest.fixture
def ruled(ruled_broker, cleanup):
    """The shared broker with the users and rules above."""
    return Secured(ruled_broker, cleanup)


@pytest.fixture
def secure(new_broker, cleanup, tmp_path):
    """Starts a broker of the test's own. Its configuration is `trunkline.toml` in `tmp_path`."""

    def start(configuration="", *options, **settings):
        (tmp_path / "trunkline.toml").write_text(configuration)
        return Secured(new_broker("--config", tmp_path / "trunkline.toml", *options, **settings), cleanup)

    return start


@pytest.fixture(params=PROTOCOLS)
def protocol(request):
    return request.param
