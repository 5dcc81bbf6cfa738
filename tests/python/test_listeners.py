"""Listeners as URIs: schemes, options, addresses, detection and the PROXY protocol."""

import socket
import struct

import pytest

from support.broker import OPENWIRE_PORT, STOMP_PORT, WEBSOCKET_PORT, is_listening, refusal, unused_host
from support.client import Refused, texts
from support.waiting import wait_until
from support.wire import Wire, frame

pytestmark = pytest.mark.trunkline_only("about Trunkline's own settings")

CONNECT = frame("CONNECT", {"accept-version": "1.2"})


def is_greeted_in_openwire(wire):
    return wire.read_bytes(13).endswith(b"\x01ActiveMQ")


def is_served(wire):
    try:
        wire.login()
    except ConnectionError:
        return False
    return True


def test_the_list_in_the_file_replaces_the_defaults(new_broker, wire_to, tmp_path):
    host, config = unused_host(), tmp_path / "trunkline.toml"
    config.write_text(f'listeners = ["nio://{host}:7001", "STOMP+NIO://{host}:7002/"]')
    broker = new_broker(arguments=["--config", config], host=host, ports=[7001, 7002])
    assert is_greeted_in_openwire(wire_to(broker, 7001))
    assert is_served(wire_to(broker, 7002))
    assert not any(is_listening(host, port) for port in (OPENWIRE_PORT, STOMP_PORT, WEBSOCKET_PORT))


@pytest.mark.parametrize("source", ["flags", "environment"])
def test_the_list_in_the_file_is_replaced_by(new_broker, tmp_path, source):
    config, uris = tmp_path / "trunkline.toml", ["tcp://0.0.0.0:7002", "stomp://0.0.0.0:7003"]
    config.write_text('listeners = "tcp://0.0.0.0:7001"')
    flags = [f"--listen={uri}" for uri in uris] if source == "flags" else []
    environment = {"TRUNKLINE_LISTEN": " ".join(uris)} if source == "environment" else {}
    broker = new_broker("--config", config, *flags, environment=environment, ports=[7002, 7003])
    assert not is_listening(broker.host, 7001)
    assert not is_listening(unused_host(), 7002), "--bind did not move it"


def test_a_uri_pasted_from_activemq_xml_works_and_its_idle_options_are_named(listening, wire_to):
    options = "maximumConnections=1000&amp;wireFormat.maxFrameSize=104857600&amp;transport.soWriteTimeout=500"
    broker = listening(f"stomp:7001?{options}")
    assert is_served(wire_to(broker, 7001))
    broker.wait_for_output("soWriteTimeout")


@pytest.mark.parametrize(
    ("uri", "advice"),
    [
        ("stmop://localhost:1", "`stomp`"),
        ("stomps://localhost:1", "`stomp+ssl`"),
        ("stomp+tls://localhost:1", "`+ssl`"),
        ("localhost:61616", "tcp://"),
        ("tcp://localhost", "port"),
        ("tcp://localhost:70000", "65535"),
        ("tcp://::1:61616", "[::1]"),
        ("tcp://0.0.0.0:${port}", "placeholder"),
        ("tcp://localhost:1?maximumConection=5", "`maximumConnections`"),
        ("tcp://localhost:1?maximumConnections=many", "whole number"),
        ("tcp://localhost:1?maximumConnections=1&maximumConnections=2", "two values"),
        ("tcp://localhost:1?needClientAuth=true", "no TLS"),
        ("ssl://localhost:1?transport.needClientAuht=true", "`needClientAuth`"),
        ("ssl://localhost:1?needClientAuth=yes", "true or false"),
        ("ssl://localhost:1?trace=true;needClientAuth=true", "between options"),
        ("ssl://localhost:1?transport.verifyHostName=true", "not supported"),
        ("ssl://localhost:1?transport.enabledProtocols=TLSv1.1", "TLSv1.2"),
        ("ssl://localhost:1?transport.enabledCipherSuites=SSL_RSA_WITH_RC4_128_SHA", "TLS_AES_128_GCM_SHA256"),
        ("auto://localhost:1?auto.protocols=default,stop", "`stomp`"),
    ],
)
def test_a_bad_uri_is_shown_with_its_line_and_advice(tmp_path, uri, advice):
    (tmp_path / "bad.toml").write_text(f'listeners = [\n  "tcp://localhost:2",\n  "{uri}",\n]\n')
    complaint = refusal(tmp_path, "--config", "bad.toml")
    assert "bad.toml:3:" in complaint
    assert advice in complaint.replace(uri, "")


@pytest.mark.parametrize("port", [WEBSOCKET_PORT, 1883, 5672])
def test_a_default_port_that_is_taken_is_named(tmp_path, port):
    host = unused_host()
    with socket.create_server((host, port)):
        complaint = refusal(tmp_path, "--bind", host)
    assert f"{host}:{port}" in complaint
    assert "--listen" in complaint


@pytest.mark.parametrize(
    ("listener", "toml"), [("stomp:7001?maximumConnections=2", ""), ("stomp:7001", "limits.connections = 2")]
)
def test_connections_beyond_the_limit_are_closed_until_one_leaves(listening, wire_to, tmp_path, listener, toml):
    (tmp_path / "trunkline.toml").write_text(toml)
    broker = listening(listener, options=["--config", tmp_path / "trunkline.toml"])

    def admitted():
        wire = wire_to(broker, 7001)
        return wire if is_served(wire) else None

    first, second = (wait_until(admitted, "a free place") for _ in range(2))
    assert admitted() is None
    broker.wait_for_output("maximumConnections")
    first.close()
    wait_until(admitted, "the freed place")
    second.confirm("SEND", {"destination": "/queue/still-served"})


def test_max_frame_size_limits_only_its_own_listener(listening, connect_to, queue):
    broker = listening("stomp:7001?wireFormat.maxFrameSize=1000", "stomp:7002")
    limited = connect_to(broker, port=7001)
    limited.send(queue, "x" * 1000)
    connect_to(broker, port=7002).send(queue, "x" * 1001)
    with pytest.raises(Refused, match="1000"):
        limited.send(queue, "x" * 1001)


@pytest.mark.parametrize("hosts", [["[::]"], ["0.0.0.0", "[::]"]], ids=["one socket", "a socket each"])
def test_ipv6_and_ipv4_share_a_port(new_broker, hosts):
    broker = new_broker(
        arguments=["--allow-anonymous", *(f"--listen=stomp://{host}:7001" for host in hosts)], ports=[7001]
    )
    broker.wait_for_output("[::]:7001")
    for host in ("::1", broker.host):
        wire = Wire(host, 7001)
        assert is_served(wire)
        wire.close()


def test_port_61616_recognises_stomp(broker, connect, queue):
    connect(port=OPENWIRE_PORT).send(queue, "detected")
    assert texts(connect().drain(queue)) == ["detected"]


def test_a_client_that_waits_is_greeted_in_openwire(broker, wire_to):
    assert is_greeted_in_openwire(wire_to(broker, OPENWIRE_PORT))


def test_detection_waits_for_the_rest_of_an_opening(broker, wire_to):
    slow = wire_to(broker, OPENWIRE_PORT, preface=CONNECT[:3])
    assert is_served(wire_to(broker, OPENWIRE_PORT))
    slow.write(CONNECT[3:])
    slow.expect("CONNECTED")


@pytest.mark.parametrize(
    ("first", "reason"),
    [(b"\x16\x03\x01", "a TLS handshake"), (b"GET / HTTP/1.1", "an HTTP request"), (CONNECT, "CONN")],
)
def test_an_opening_that_the_listener_does_not_serve_is_named(listening, wire_to, first, reason):
    broker = listening("auto:7001?auto.protocols=default")
    assert wire_to(broker, 7001, preface=first).is_closed_by_broker()
    broker.wait_for_output(reason)


def binary_header(command, family, block):
    return b"\r\n\r\n\0\r\nQUIT\n" + struct.pack("!BBH", command, family, len(block)) + block


@pytest.mark.parametrize(
    ("header", "peer"),
    [
        (b"PROXY TCP4 192.0.2.1 192.0.2.2 7 9\r\n", "192.0.2.1:7"),
        (b"PROXY TCP6 2001:db8::1 2001:db8::2 7 9\r\n", "[2001:db8::1]:7"),
        (b"PROXY UNKNOWN\r\n", "127.0."),
        (binary_header(0x21, 0x11, bytes([192, 0, 2, 1, 192, 0, 2, 2, 0, 7, 0, 9]) + b"\x04\0\1x"), "192.0.2.1:7"),
        (binary_header(0x21, 0x21, (b"\x20\x01\x0d\xb8" + bytes(12)) * 2 + bytes([0, 7, 0, 9])), "[2001:db8::]:7"),
        (binary_header(0x20, 0, b""), "127.0."),
    ],
    ids=["v1", "v1 IPv6", "v1 unknown", "v2", "v2 IPv6", "v2 local"],
)
def test_a_proxy_header_gives_the_clients_address(listening, wire_to, header, peer):
    broker = listening("auto:7001?proxyProtocol=true")
    wire = wire_to(broker, 7001, preface=header + CONNECT + frame("NONSENSE"))
    wire.expect("CONNECTED")
    broker.wait_for_output(f"peer={peer}")


def test_a_proxy_header_is_required_where_it_is_on_and_refused_elsewhere(listening, wire_to):
    broker = listening("stomp:7001?proxyProtocol=true", "auto:7002")
    bad = [b"", b"PROXY TCP4 nowhere\r\n", b"PROXY " + b"x" * 200, binary_header(0x21, 0x11, b"short")]
    assert not any(is_served(wire_to(broker, 7001, preface=header)) for header in bad)
    assert not is_served(wire_to(broker, 7002, preface=b"PROXY UNKNOWN\r\n"))


def test_the_handshake_timeout_covers_every_layer(listening, wire_to, authority, tmp_path):
    (tmp_path / "trunkline.toml").write_text('limits.handshake_timeout = "300ms"')
    listeners = ["stomp:7001?proxyProtocol=true", "ssl:7002", "ws:7003", "auto:7004"]
    broker = listening(*listeners, options=["--config", tmp_path / "trunkline.toml", *authority.server.flags])
    halves = {7001: b"PROXY TCP4", 7002: b"\x16\x03\x01", 7003: b"GET / HTTP/1.1\r\n", 7004: b"CONN"}
    wires = [wire_to(broker, port, preface=sent) for port, half in halves.items() for sent in (b"", half)]
    assert all(wire.is_closed_by_broker() for wire in wires)
