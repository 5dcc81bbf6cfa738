"""Certificates, anonymous clients, what follows a login, and floods of them."""

import contextlib
import socket
import time

import pytest
import websocket
from proton import ConnectionException, SSLDomain, symbol

from support.amqp import AMQP_HEADER, AMQP_PORT, SASL_HEADER, Peer
from support.broker import MQTT_PORT, OPENWIRE_PORT, STOMP_PORT, WEBSOCKET_PORT
from support.logins import PROTOCOLS, Amqp, Denied, Mqtt5, NotAdmitted
from support.secured import change_user, password_of, rule, users
from support.waiting import PATIENCE_SECONDS
from support.wire import frame

pytestmark = pytest.mark.trunkline_only("ActiveMQ is configured in another way")

TLS = {"stomp": STOMP_PORT, "mqtt": MQTT_PORT, "amqp": AMQP_PORT}
OWN = rule("topic://{user}", read="*", write="*", admin="*")


def connect(user, password):
    return frame("CONNECT", {"accept-version": "1.2", "login": user, "passcode": password})


def test_a_certificate_logs_in_as_its_user(secure, authority, wire_to, cleanup):
    listeners = [f"--listen={scheme}+ssl://localhost:{port}?wantClientAuth=true" for scheme, port in TLS.items()]
    known = '[[security.user]]\nname = "app"\ncertificates = "CN=app, O=Example"\n'
    flags = [*authority.server.flags, "--tls-client-ca", authority.certificate, *listeners]
    site = secure(known + users(ann="") + OWN, *flags, ports=TLS.values())
    app, other = authority.issue("app"), authority.issue("other")

    wire_to(site.broker, tls=authority.context(app)).login().confirm("SEND", {"destination": "/topic/app"})
    mqtt = site.login(None, Mqtt5, tls=authority.context(app))
    mqtt.put("topic://app", "own")
    with pytest.raises(Denied):
        mqtt.put("topic://ann", "another's")
    domain = SSLDomain(SSLDomain.MODE_CLIENT)
    domain.set_credentials(str(app.certificate), str(app.key), None)
    domain.set_peer_authentication(SSLDomain.ANONYMOUS_PEER)
    amqp = Amqp(f"amqps://{site.broker.host}", ssl_domain=domain, allowed_mechs="EXTERNAL")
    cleanup.enter_context(contextlib.closing(amqp)).put("topic://app", "own")
    site.audited(event="login", outcome="ok", user="app", method="certificate", protocol="AMQP")

    for identity in (other, None):
        for user, password in ((None, None), ("app", "any")):
            with pytest.raises(NotAdmitted):
                site.login(user, Mqtt5, password, tls=authority.context(identity))
    site.login("ann", Mqtt5, tls=authority.context(other)).put("topic://ann", "by password")
    peer = Peer(site.broker.host, authority.context(other))
    cleanup.callback(peer.drop)
    assert list(peer.greet(SASL_HEADER).expect("sasl_mechanisms").mechanisms) == ["PLAIN"]
    peer.send("sasl_init", mechanism=symbol("EXTERNAL"), response=b"app")
    assert peer.expect("sasl_outcome").code == 1


def test_anonymous_clients_have_the_rights_of_their_groups(secure):
    public = rule("topic://public", read="guests", write="guests", admin="guests")
    site = secure('[security]\nanonymous_groups = "guests"\n' + users(ann="") + public, "--allow-anonymous")
    for protocol in PROTOCOLS:
        guest = site.login(None, protocol)
        guest.put("topic://public", "hello")
        with pytest.raises(Denied):
            guest.listen("topic://private")
        with pytest.raises(NotAdmitted):
            site.login("ann", protocol, "wrong")
    site.login(None, Amqp, sasl_enabled=False).put("topic://public", "hello")


def test_amqp_has_no_way_round_sasl(ruled, cleanup):
    skipping, anonymous = Peer(ruled.broker.host), Peer(ruled.broker.host)
    cleanup.callback(skipping.drop)
    cleanup.callback(anonymous.drop)
    skipping.socket.sendall(AMQP_HEADER)
    assert skipping.read(9) == SASL_HEADER
    assert list(anonymous.greet(SASL_HEADER).expect("sasl_mechanisms").mechanisms) == ["PLAIN"]
    anonymous.send("sasl_init", mechanism=symbol("ANONYMOUS"))
    assert anonymous.expect("sasl_outcome").code == 1
    assert anonymous.read(1) == b""


def test_what_is_pipelined_behind_a_login_waits_for_it(secure, wire_to):
    site = secure()
    change_user(site.broker.data, "add", "ann")
    for password, answers in (("wrong", ["ERROR"]), (password_of("ann"), ["CONNECTED", "RECEIPT"])):
        wire = wire_to(site.broker)
        wire.write(connect("ann", password) + frame("SEND", {"destination": "q", "receipt": "r"}, password.encode()))
        assert [wire.read().command for _ in answers] == answers
    assert [message.body.decode() for message in site.login("ann").drain("/queue/q")] == [password_of("ann")]


@pytest.mark.parametrize(("password", "answer"), [("wrong", "ERROR"), (password_of("ann"), "CONNECTED")])
def test_stomp_over_websocket_logs_in(ruled, password, answer):
    url = f"ws://{ruled.broker.host}:{WEBSOCKET_PORT}"
    with contextlib.closing(websocket.create_connection(url, PATIENCE_SECONDS, http_no_proxy=["*"])) as opened:
        opened.send(connect("ann", password))
        assert opened.recv().startswith(answer)


def test_a_stranger_cannot_make_the_broker_hold_much(ruled, wire_to):
    wire = wire_to(ruled.broker, OPENWIRE_PORT)
    offer = b"\1ActiveMQ" + (12).to_bytes(4) + b"\0"
    wire.offer(len(offer).to_bytes(4) + offer + (50 << 20).to_bytes(4) + bytes(3 << 20))
    ruled.broker.wait_for_output("before its login")


def test_a_flood_of_guesses_is_refused_and_harms_nobody_else(secure, cleanup):
    site = secure()
    change_user(site.broker.data, "add", "ann")
    ann = site.login("ann")
    for number in range(60):
        guess = socket.create_connection((site.broker.host, STOMP_PORT), PATIENCE_SECONDS, ("127.1.0.9", 0))
        cleanup.enter_context(guess).sendall(connect("ann", f"guess {number}"))
    assert site.audited(event="login", outcome="refused", reason="too many logins have failed; try again later")
    ann.send_all("/queue/q", ["flows"] * 100)
    assert len(site.login("ann").drain("/queue/q")) == 100


def test_messages_flow_while_a_storm_of_logins_waits_to_be_hashed(secure, cleanup):
    site, storm = secure('[limits]\nhandshake_timeout = "10m"\n'), 600
    change_user(site.broker.data, "add", "ann")
    ann = site.login("ann")
    ann.listen("queue://q")
    addresses = [(f"127.2.{number // 200}.{number % 200 + 1}", 0) for number in range(storm)]
    guesses = [socket.create_connection((site.broker.host, STOMP_PORT), PATIENCE_SECONDS, it) for it in addresses]
    for number, guess in enumerate(guesses):
        cleanup.enter_context(guess).sendall(connect("ann", f"guess {number}"))
    site.audited(event="login", outcome="refused")
    for number in range(20):
        ann.put("queue://q", str(number))
        assert ann.get() == str(number)
    site.login("ann")
    assert sum(entry["outcome"] == "refused" for entry in site.audit()) < storm


def test_a_user_has_only_so_many_connections(secure):
    limits = '[[security.limit]]\nconnections = 0\n[[security.limit]]\nfor = "user:ann"\nconnections = 2\n'
    limits += '[[security.limit]]\nfor = "free"\nconnections = 100\n'
    site = secure(users(ann="", bob="free") + limits, "--allow-anonymous")
    with pytest.raises((ConnectionException, NotAdmitted)):
        Amqp(site.broker.host, sasl_enabled=False).close()
    first, _ = site.login("ann"), site.login("ann", Mqtt5)
    for protocol in PROTOCOLS:
        with pytest.raises(NotAdmitted):
            site.login("ann", protocol)
        site.login("bob", protocol)
    first.disconnect()
    site.login("ann")


def test_a_users_connections_share_a_rate_and_lose_nothing(secure):
    site = secure(users(ann="") + "[[security.limit]]\nmessages_per_second = 200\n")
    senders, started = [site.login("ann"), site.login("ann")], time.monotonic()
    for sender in senders:
        sender.send_all("/queue/q", map(str, range(160)))
    # The first 200 are the burst. A loaded machine only makes this longer.
    assert time.monotonic() - started >= 0.55
    assert [int(message.body) for message in senders[0].drain("/queue/q")] == [*range(160)] * 2
