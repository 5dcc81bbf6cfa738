"""OpenWire over HTTP and UDP, with requests that no stock client makes. tests/java has the stock clients."""

import base64
import contextlib
import gzip
import http.client
import re
import socket
import struct

import pytest

from support.broker import Broker, refusal
from support.client import unique_name
from support.waiting import PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.trunkline_only("about Trunkline's own guards")

PACKAGE = "org.apache.activemq.command"
RESET = b"\0\0\0\x01\x7f"
CONFIG = """
listeners = [
  "tcp://:61616", "stomp://:61613", "mqtt://:1883", "http://:8161", "udp://:61616",
  "openwire+http://:8080?wireFormat.maxFrameSize=1MB",
  "http://:8082", "http://:8083?openwire=false",
  "openwire+http://:8084?transport.readCheckTime=200", "http://:8085?transport.readCheckTime=200",
  "openwire+http://:8081?transport.readCheckTime=3000&maximumConnections=1",
]
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tunnels")
    (directory / "trunkline.toml").write_text(CONFIG)
    with contextlib.closing(Broker(directory, ["--config", "trunkline.toml"])) as broker:
        broker.start()
        yield broker


def command(name, fields=""):
    head = "<commandId>1</commandId><responseRequired>true</responseRequired>"
    return f"<{PACKAGE}.{name}>{head}{fields}</{PACKAGE}.{name}>".encode()


def message(content):
    producer = "<producerId><connectionId>c</connectionId></producerId>"
    data = f"<data>{base64.b64encode(content).decode()}</data><length>{len(content)}</length>"
    return command(
        "ActiveMQBytesMessage",
        f"<messageId>{producer}<producerSequenceId>1</producerSequenceId></messageId><content>{data}</content>"
        f'<destination class="{PACKAGE}.ActiveMQQueue"><string>{unique_name()}</string></destination>',
    )


class Tunnel:
    def __init__(self, server, port=8080):
        self.address, self.id = (server.host, port), unique_name()

    def request(self, method, body=None, source=None, **headers):
        connection = http.client.HTTPConnection(*self.address, timeout=PATIENCE_SECONDS, source_address=source)
        with contextlib.closing(connection):
            headers = {"clientID": self.id} | {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method, "/", body, headers)
            response = connection.getresponse()
            response.body = response.read()
            return response

    def poll(self):
        response = self.request("GET")
        assert (response.status, response.body[:4]) == (200, struct.pack(">I", len(response.body) - 4))
        return response.body[4:].decode()

    def next_command(self):
        """A poll gets a keep-alive when the broker is slow."""
        return wait_until(lambda: "KeepAliveInfo" not in (text := self.poll()) and text, "a command")

    def open(self):
        self.cookie = self.request("HEAD").headers["Set-Cookie"].split(";")[0]
        assert "BrokerInfo" in self.next_command()
        self.request("POST", command("ConnectionInfo", f"<connectionId><value>{self.id}</value></connectionId>"))
        assert self.next_command().startswith(f"<{PACKAGE}.Response>")
        return self


@pytest.mark.parametrize(
    ("body", "headers", "cause"),
    [
        (b"<com.example.Thing/>", {}, "class com.example.Thing"),
        (command("RemoveInfo", '<objectId class="com.example.Thing"/>'), {}, "class com.example.Thing"),
        (b'<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', {}, "document type"),
        (b"\xff\xfe", {}, "not UTF-8"),
        (b"", {}, "no element"),
        (gzip.compress(b"<a/>")[:-1], {"Content_Type": "application/x-gzip"}, "not gzip"),
    ],
    ids=["root", "field", "entity", "encoding", "empty", "gzip"],
)
def test_a_bad_command_is_named_and_ends_only_its_tunnel(server, body, headers, cause):
    tunnel, other = Tunnel(server).open(), Tunnel(server).open()
    response = tunnel.request("POST", body, **headers)
    assert (response.status, cause in response.body.decode(), cause in response.headers["Refusal"]) == (400, True, True)
    server.wait_for_output(cause)
    assert tunnel.request("GET").status == 404
    assert other.request("POST", message(b"on")).status == 200
    assert f"<{PACKAGE}.Response>" in other.poll()


def test_a_command_that_the_session_refuses_is_answered_as_over_tcp(server):
    tunnel = Tunnel(server).open()
    assert tunnel.request("POST", command("Response")).status == 200
    assert re.search("ConnectionError.*only a broker sends", tunnel.poll())


def test_sizes_are_bounded_before_and_after_inflating(server):
    tunnel = Tunnel(server).open()
    assert tunnel.request("POST", Content_Length=str(1 << 40)).status == 413
    assert tunnel.request("POST", gzip.compress(bytes(5 << 20)), Content_Type="application/x-gzip").status == 413
    assert tunnel.request("POST", message(bytes((2 << 20) + 1))).status == 200
    assert "ExceptionResponse" in tunnel.poll()
    assert tunnel.request("POST", gzip.compress(message(b"fits")), Content_Type="application/x-gzip").status == 200
    assert f"<{PACKAGE}.Response>".encode() in gzip.decompress(tunnel.request("GET", Accept_Encoding="gzip").body)


def test_knowing_a_client_id_does_not_give_its_tunnel(server):
    tunnel = Tunnel(server).open()
    assert tunnel.request("HEAD").status == 400
    assert tunnel.request("GET", source=("127.9.9.9", 0)).status == 403
    assert tunnel.request("POST", message(b"mine"), Cookie=tunnel.cookie).status == 200
    assert tunnel.request("POST", message(b"theirs")).status == 403
    assert tunnel.request("GET", source=("127.9.9.9", 0), Cookie=tunnel.cookie).status == 200


def test_web_pages_and_other_requests_are_refused(server):
    tunnel = Tunnel(server)
    assert tunnel.request("HEAD", Origin="https://example.com").status == 403
    assert (tunnel.request("GET").status, tunnel.request("PUT").status) == (404, 405)
    assert tunnel.request("OPTIONS").headers["Accepts-Encoding"] == "gzip"


def test_a_client_that_stops_polling_loses_its_place(server):
    first, second = Tunnel(server, 8081).open(), Tunnel(server, 8081)
    assert "KeepAliveInfo" in first.poll()
    assert second.request("HEAD").status == 503
    wait_until(lambda: second.request("HEAD").status == 200, "the first client to be dropped")
    assert first.request("GET").status == 404
    server.wait_for_output("the client stopped polling")


@pytest.mark.parametrize("port", [8084, 8085])
def test_a_socket_whose_answers_are_never_read_is_closed(server, port):
    requests = b"GET / HTTP/1.1\r\nclientID: nobody\r\n\r\n" * 1000
    with socket.create_connection((server.host, port), PATIENCE_SECONDS) as deaf, pytest.raises(ConnectionError):
        wait_until(lambda: deaf.sendall(requests), "a write to fail")
    assert Tunnel(server, port).request("OPTIONS").status == 200


@pytest.mark.parametrize("port", [8161, 8083])
def test_the_management_port_points_to_the_right_scheme(server, port):
    assert Tunnel(server, port).request("HEAD").status == 400
    server.wait_for_output("openwire+http")


def status_of(host, port, path, **headers):
    with contextlib.closing(http.client.HTTPConnection(host, port, timeout=PATIENCE_SECONDS)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status


def test_http_on_another_port_serves_both(server):
    tunnel = Tunnel(server, 8082).open()
    assert tunnel.request("OPTIONS").headers["Accepts-Encoding"] == "gzip"
    assert status_of(server.host, 8082, "/healthz") == 200
    assert status_of(server.host, 8082, "/api/v1/queues", clientID=tunnel.id) == 200
    assert status_of(server.host, 8080, "/api/v1/queues") == 400


def test_a_standby_opens_no_tunnel_until_it_takes_over(tmp_path, cleanup):
    nodes = []
    for name in ("active", "standby"):
        (tmp_path / name).mkdir()
        node = Broker(tmp_path / name, ["--listen", "http://:8082"], data=tmp_path / "data", ports=[8082])
        cleanup.enter_context(contextlib.closing(node)).start()
        nodes.append(node)
    Tunnel(nodes[0], 8082).open()
    assert Tunnel(nodes[1], 8082).request("HEAD").status == 503
    assert nodes[0].stop() == 0
    wait_until(lambda: status_of(nodes[1].host, 8082, "/readyz") == 200, "the standby to take over")
    wait_until(lambda: Tunnel(nodes[1], 8082).request("HEAD").status == 200, "a tunnel to be admitted")
    Tunnel(nodes[1], 8082).open()


def test_stray_datagrams_get_no_more_than_they_bring(server):
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(PATIENCE_SECONDS)
        client.connect((server.host, 61616))
        for noise in (b"", RESET, b"\xff" * 5000):
            client.send(noise)
        client.send(struct.pack(">IBiB", 6, 15, 7, 0))
        assert client.recv(9000) == RESET
        server.wait_for_output("a datagram is not OpenWire")
        client.send(struct.pack(">IBiB", 6, 15, 1, 1))
        # Until it echoes one, it gets nothing but keep-alives.
        assert [(len(datagram), datagram[4]) for datagram in (client.recv(9000), client.recv(9000))] == [(10, 10)] * 2


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("udp+ssl://:1", "no TLS over UDP"),
        ("udp://:1?proxyProtocol=true", "no PROXY header"),
        ("udp://:1?wireFormat.version=2", "from 6 to 12"),
        ("tcp://:1?openwire=false", "http and https"),
        ("tcp://:1?exceptionClasses=javax", "openwire+http"),
    ],
)
def test_mistakes_in_a_listener_are_named(tmp_path, uri, cause):
    assert cause in refusal(tmp_path, "--listen", uri)
