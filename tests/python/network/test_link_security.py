"""Logins, rights and TLS on links, and mistakes in their settings."""

import contextlib
import shutil
from urllib.parse import quote

import pytest

from support.api import Api, basic
from support.broker import refusal, unused_host
from support.certificates import Authority
from support.client import texts
from support.logins import Amqp, Stomp
from support.network import await_link_error, await_view, link_to, view
from support.secured import password_of, rule, users

pytestmark = pytest.mark.trunkline_only

SETTINGS = (
    users(root="admins", link="links", plain="")
    + rule("queue://>", "topic://>", read="admins", write="admins", admin="admins")
    + rule("topic://ActiveMQ.Advisory.>", "topic://open.>", read="links")
    + rule("queue://inbox", write="links")
)


def login(user, password=None):
    return f"duplex=true&userName={user}&password={quote(password or password_of(user))}"


@pytest.fixture
def hub(new_broker, tmp_path):
    (tmp_path / "hub.toml").write_text(SETTINGS)
    return new_broker("--name", "hub", "--config", tmp_path / "hub.toml")


@pytest.mark.parametrize(
    ("options", "cause"),
    [("duplex=true", "refused"), (login("link", "guessed"), "refused"), (login("plain"), "may not link brokers")],
)
def test_a_link_needs_a_login_that_may_link(hub, new_broker, options, cause):
    spoke = new_broker("--name", "spoke", *link_to(hub, options=options))
    await_link_error(spoke, cause)
    assert view(spoke, "hub") == view(hub, "spoke", basic("root", password_of("root"))) == {}
    assert "guessed" not in spoke.output() + hub.output()


def test_a_link_carries_only_what_its_user_may_read_and_write(hub, new_broker, connect_to, cleanup):
    spoke = new_broker("--name", "spoke", *link_to(hub, options=login("link")))
    root, outsider = Stomp(hub.host, "root", password_of("root")), connect_to(spoke)
    cleanup.callback(root.close)
    root.subscribe("/queue/>")
    outsider.subscribe("/topic/>")
    await_view(hub, "spoke", basic("root", password_of("root")), subscriptions=1)
    outsider.send("/queue/vault", "stays")
    cleanup.enter_context(contextlib.closing(Amqp(spoke.host))).put("queue://inbox", "goes", user_id=b"root")
    arrived = root.receive()
    assert (arrived.body, arrived.headers["JMSXUserID"]) == (b"goes", "link")
    assert Api(spoke).texts("vault") == ["stays"]
    root.send("/topic/secret", "hidden")
    root.send("/topic/open.news", "shown")
    bodies = (message for message in iter(outsider.receive, None) if "Advisory" not in message.headers["destination"])
    assert texts([next(bodies)]) == ["shown"]


def test_request_and_reply_cross_between_two_secured_brokers(hub, new_broker, tmp_path, cleanup):
    spoke = new_broker("--config", tmp_path / "hub.toml", *link_to(hub, options=login("root")))
    requester, responder = (
        cleanup.enter_context(contextlib.closing(Stomp(at.host, "root", password_of("root")))) for at in (hub, spoke)
    )
    responder.subscribe("/queue/requests")
    requester.subscribe("/temp-queue/replies")
    requester.put("queue://requests", "question", reply_to="/temp-queue/replies")
    responder.put(responder.receive().headers["reply-to"], "answer")
    assert requester.get() == "answer"


def test_tls_checks_both_certificates(new_broker, connect_to, authority, tmp_path):
    host = unused_host()
    listeners = ["--listen", f"ssl://{host}:61616?needClientAuth=true", "--listen", f"stomp://{host}:61613"]
    identity, trust = authority.issue("hub", host=host), ["--tls-client-ca", authority.certificate]
    hub = new_broker("--name", "hub", *listeners, *identity.flags, *trust, host=host, ports=[61616, 61613])
    own, stranger = authority.issue("spoke").flags, Authority(tmp_path).certificate

    def spoke(ca, *flags):
        return new_broker("--network", f"static:(ssl://{host}:61616)?ca={ca}", *flags)

    await_link_error(spoke(stranger, *own), "invalid peer certificate")
    await_link_error(spoke(authority.certificate), "CertificateRequired")
    await_link_error(new_broker(*link_to(hub)), "check the port, and tcp:// or ssl://")
    connect_to(spoke(authority.certificate, *own)).send("/queue/work", "sealed")
    reader = connect_to(hub)
    reader.subscribe("/queue/work")
    assert texts(reader.take(1)) == ["sealed"]


def test_a_copy_of_a_brokers_data_is_refused(pair, new_broker, tmp_path):
    a, b = pair
    b.stop()
    shutil.copytree(b.data, tmp_path / "copy")
    b.start()
    await_link_error(new_broker(*link_to(b), data=tmp_path / "copy"), "copies of one")
    await_view(a, "B")
    shutil.rmtree(tmp_path / "copy")


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("static:(tcp://127.0.0.2)?password=hush", "does not end in a port"),
        ("static:(tcp://127.0.0.2:61616)?password=hush&dulpex=true", "unknown option"),
        ("static:(ssl://127.0.0.2:61616)?password=hush", "the connector's `ca`"),
    ],
)
def test_a_mistake_is_named_without_the_password(tmp_path, uri, cause):
    (tmp_path / "broker.toml").write_text(f'network = ["{uri}"]\n')
    for flags in (["--network", uri], ["--config", "broker.toml"]):
        complaint = refusal(tmp_path, "--bind", unused_host(), *flags)
        assert cause in complaint
        assert "hush" not in complaint
