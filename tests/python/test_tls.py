"""TLS: the forms of its files, client certificates, and reloading."""

import shutil
import ssl

import pytest
from paho.mqtt import publish, subscribe

from support.broker import refusal, unused_host
from support.certificates import Authority, Identity, make_identity, openssl
from support.client import Client, texts
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("about Trunkline's own settings")

PORT = 7001


@pytest.fixture
def is_served(wire_to):
    def attempt(broker, context, port=PORT, preface=b""):
        try:
            wire_to(broker, port, tls=context, preface=preface).login()
        except (ssl.SSLError, ConnectionError):
            return False
        return True

    return attempt


@pytest.mark.parametrize("scheme", ["stomp+ssl", "stomp+nio+ssl", "auto+ssl"])
def test_stomp_py_exchanges_small_and_large_messages(listening, authority, cleanup, queue, scheme):
    host = unused_host()
    broker = listening(f"{scheme}:{PORT}", options=authority.issue(host, host=host).flags, host=host)
    client = Client(broker.host, "1.2", PORT)
    cleanup.callback(client.drop)
    client.stomp.set_ssl([(broker.host, PORT)], ca_certs=authority.certificate)
    client.connect()
    assert isinstance(client.stomp.transport.socket, ssl.SSLSocket)
    bodies = ["small", "0123456789" * 300_000]
    client.send_all(queue, bodies)
    client.subscribe(queue)
    assert texts(client.take(2)) == bodies


@pytest.mark.parametrize(("scheme", "transport"), [("mqtt+ssl", "tcp"), ("auto+ssl", "tcp"), ("wss", "websockets")])
def test_paho_connects_with_a_client_certificate(listening, authority, scheme, transport):
    flags = [*authority.server.flags, "--tls-client-ca", authority.certificate]
    broker = listening(f"{scheme}:{PORT}?needClientAuth=true", options=flags)
    settings = {"hostname": broker.host, "port": PORT, "transport": transport}
    settings["tls"] = authority.context(authority.issue("device"))
    publish.single("a/b", b"\xff" * 100_000, qos=1, retain=True, **settings)
    assert subscribe.simple("a/b", **settings).payload == b"\xff" * 100_000


def pem(identity):
    return identity.certificate.read_text() + identity.key.read_text()


FORMS = {
    "one PEM file": lambda server: pem(server).encode(),
    "BOM, CRLF and indents": lambda server: pem(server).replace("\n", " \r\n  ").encode("utf-8-sig"),
    "UTF-16": lambda server: pem(server).encode("utf-16"),
    "joined without a line end": lambda server: pem(server).replace("-\n-", "--").encode(),
    "traditional key": lambda server: (
        openssl("pkey", "-traditional", "-in", server.key) + server.certificate.read_bytes()
    ),
    "PKCS#12": lambda server: server.pkcs12(" sécret "),
    "old PKCS#12": lambda server: server.pkcs12(" sécret ", "-legacy"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_certificate_may_be(listening, authority, is_served, tmp_path, form):
    (tmp_path / "identity").write_bytes(FORMS[form](authority.server))
    config = tmp_path / "trunkline.toml"
    config.write_text(f'[tls]\ncertificate = "{tmp_path / "identity"}"\npassword = " sécret "', encoding="utf-8")
    assert is_served(listening(f"stomp+ssl:{PORT}", options=["--config", config]), authority.context())


def test_a_chain_in_any_order_is_sent_whole(listening, authority, is_served, tmp_path):
    intermediate = Authority(tmp_path, "intermediate", issuer=authority)
    server = intermediate.issue("rsa", key=["-newkey", "rsa:2048"])
    server.certificate.write_text(intermediate.certificate.read_text() + server.certificate.read_text())
    assert is_served(listening(f"stomp+ssl:{PORT}", options=server.flags), authority.context())


@pytest.mark.parametrize("curve", ["P-256", "P-384"])
def test_a_key_may_lack_its_public_part_as_keytools_does(listening, authority, is_served, curve):
    server = authority.issue(f"bare-{curve}", key=["-newkey", "ec", "-pkeyopt", f"ec_paramgen_curve:{curve}"])
    server.key.write_bytes(openssl("ec", "-no_public", "-in", server.key))
    server.certificate.write_text(authority.certificate.read_text() + server.certificate.read_text())
    assert is_served(listening(f"stomp+ssl:{PORT}", options=server.flags), authority.context())


def encrypted_key(server):
    return server.certificate.read_bytes() + openssl("pkey", "-in", server.key, "-aes128", "-passout", "pass:secret")


FAULTS = {
    "keytool -importkeystore": lambda authority: b"\xfe\xed\xfe\xed\0\0\0\2",
    "encrypted": lambda authority: encrypted_key(authority.server),
    "password is wrong": lambda authority: authority.server.pkcs12("another"),
    "no private key": lambda authority: authority.server.certificate.read_bytes(),
    "no certificate": lambda authority: authority.server.key.read_bytes(),
    "matches no certificate": lambda authority: authority.certificate.read_bytes() + authority.server.key.read_bytes(),
    "not valid PEM": lambda authority: pem(authority.server)[:200].encode(),
    "neither a certificate nor a key": lambda authority: b"",
}


@pytest.mark.parametrize("cause", FAULTS)
def test_an_unusable_file_is_named_with_the_cause(authority, tmp_path, cause):
    (tmp_path / "identity").write_bytes(FAULTS[cause](authority))
    flags = ["--tls-certificate=identity", "--tls-password=secret"]
    complaint = refusal(tmp_path, f"--listen=ssl://{unused_host()}:{PORT}", *flags)
    assert "identity" in complaint
    assert cause in complaint
    assert not (tmp_path / "trunkline-data").exists()


def test_a_missing_setting_is_named(authority, tmp_path):
    listen = f"--listen=ssl://{unused_host()}:{PORT}?needClientAuth=true"
    assert "--tls-certificate" in refusal(tmp_path, listen)
    assert "--tls-client-ca" in refusal(tmp_path, listen, *authority.server.flags)


def test_client_certificates_are_needed_or_wanted(listening, authority, is_served, tmp_path):
    pinned, stranger = (make_identity(tmp_path, name) for name in ("pinned", "stranger"))
    trusted = tmp_path / "trusted.pem"
    trusted.write_text(authority.certificate.read_text() + pinned.certificate.read_text())
    listeners = ["stomp+ssl:7001?transport.needClientAuth=true", "stomp+ssl:7002?wantClientAuth=true"]
    broker = listening(*listeners, options=[*authority.server.flags, "--tls-client-ca", trusted, "--log-level=debug"])
    contexts = [authority.context(client) for client in (authority.issue("app"), pinned, None, stranger)]
    assert [is_served(broker, context, 7001) for context in contexts] == [True, True, False, False]
    assert [is_served(broker, context, 7002) for context in contexts] == [True, True, True, False]
    broker.wait_for_output('subject="CN=app,O=Example"')


def test_versions_and_cipher_suites_can_be_restricted(listening, authority, is_served):
    listeners = [
        "stomp+ssl:7001",
        "stomp+ssl:7002?transport.enabledProtocols=TLSv1.3",
        "stomp+ssl:7003?transport.enabledCipherSuites=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,SSL_RSA_WITH_RC4_128_SHA",
        "stomp+ssl:7004?transport.enabledCipherSuites=TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
    ]
    broker, context = listening(*listeners, options=authority.server.flags), authority.context()
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("ECDHE-ECDSA-AES128-GCM-SHA256")
    assert [is_served(broker, context, port) for port in range(7001, 7005)] == [True, False, True, False]


def test_tls_follows_a_proxy_header(listening, authority, is_served):
    broker = listening(f"stomp+ssl:{PORT}?proxyProtocol=true", options=authority.server.flags)
    assert is_served(broker, authority.context(), preface=b"PROXY TCP4 192.0.2.1 192.0.2.2 7 9\r\n")


def test_a_client_without_tls_is_closed_and_the_log_says_why(listening, authority, is_served):
    broker = listening(f"stomp+ssl:{PORT}", options=authority.server.flags)
    assert not is_served(broker, None)
    broker.wait_for_output("instead of a TLS handshake")


def test_new_files_take_effect_only_when_they_are_good(listening, authority, is_served, wire_to, tmp_path, queue):
    live, renewed = Identity(tmp_path / "live.crt", tmp_path / "live.key"), Authority(tmp_path)
    shutil.copy(authority.server.certificate, live.certificate)
    shutil.copy(authority.server.key, live.key)
    broker = listening(f"stomp+ssl:{PORT}", options=live.flags)
    established = wire_to(broker, PORT, tls=authority.context()).login()

    shutil.copy(renewed.server.certificate, live.certificate)
    broker.wait_for_output("matches no certificate")
    assert is_served(broker, authority.context())

    shutil.copy(renewed.server.key, live.key)
    wait_until(lambda: is_served(broker, renewed.context()), "the new certificate")
    assert not is_served(broker, authority.context())
    established.confirm("SEND", {"destination": queue})
