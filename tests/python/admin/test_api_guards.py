"""Logins, rights, cross-site requests, host names and bounds."""

import base64
import hashlib
import hmac
import json
import socket
import time

import pytest

from support.api import HTTP_PORT, Api, Failed, at, basic
from support.broker import is_listening
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("Trunkline's own API")
SECRET = "s" * 32
USERS = f"""
[security]
viewers = ["user:viewer"]
user = [
  {{ name = "root", password = "p", groups = ["admins"], certificates = ["CN=operator,O=Example"] }},
  {{ name = "viewer", password = "p" }},
  {{ name = "reader", password = "p" }},
  {{ name = "writer", password = "p" }},
  {{ name = "keeper", password = "p" }},
]
rule = [{{ match = "open.>", read = ["user:reader"], write = ["user:writer"], admin = ["user:keeper"] }}]
jwt = [{{ secret = "{SECRET}" }}]
"""
# Who besides the operator may make each request.
RIGHTS = [
    ("GET", "/api/v1/status", None, "viewer"),
    ("GET", "/metrics", None, "viewer"),
    ("GET", "/api/v1/connections", None, "viewer"),
    ("GET", "/api/v1/subscriptions", None, "viewer"),
    ("GET", "/api/v1/transactions", None, "viewer"),
    ("GET", "/admin/xml/subscribers.jsp", None, "viewer"),
    ("GET", "/api/v1/queues/private", None, "viewer"),
    ("GET", "/api/v1/queues/open.a/why", None, "viewer reader"),
    ("GET", "/api/v1/queues/open.a/messages", None, "reader"),
    ("GET", "/api/v1/queues/private/messages", None, ""),
    ("GET", "/api/message/open.a?type=queue&readTimeout=0", None, "reader"),
    ("GET", "/api/message/%3E?type=queue&readTimeout=0", None, ""),
    ("POST", "/api/message/open.a?type=queue", "body=x", "writer"),
    ("POST", "/api/message/open.a,private?type=queue", "body=x", ""),
    ("POST", "/api/v1/queues/open.a/messages", "{}", "writer"),
    ("POST", "/api/v1/queues/open.a/messages", '{"reply_to": "private"}', ""),
    ("POST", "/api/v1/queues/open.unmade/messages", "{}", ""),
    ("POST", "/api/v1/queues/open.a/move", '{"to": "private"}', ""),
    ("POST", "/api/v1/queues/private/copy", '{"to": "open.a"}', ""),
    ("POST", "/api/v1/queues/open.a/pause", None, "keeper"),
    ("POST", "/api/v1/queues/open.a/purge", None, "keeper"),
    ("PUT", "/api/v1/queues/open.new", None, "keeper"),
    ("DELETE", "/api/v1/queues/private", None, ""),
    ("POST", "/api/v1/subscriptions", '{"name": "n", "topic": "t"}', ""),
]


def token(claims):
    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    signed = b".".join(encode(json.dumps(part).encode()) for part in ({"alg": "HS256"}, claims))
    return (signed + b"." + encode(hmac.digest(SECRET.encode(), signed, hashlib.sha256))).decode()


def test_every_request_needs_a_login_and_its_right(configured):
    stranger = configured(USERS)
    users = {name: Api(stranger.broker, basic(name, "p")) for name in ("viewer", "reader", "writer", "keeper", "root")}
    for name in ("open.a", "private"):
        users["root"].send(name, "later", delay_ms=3_600_000)
    assert [stranger.request("GET", path).status for path in ("/healthz", "/readyz", "/")] == [200, 200, 401]
    assert stranger.request("GET", "/api/v1/me", headers=basic("root", "wrong")).status == 401

    reader = users["reader"]
    assert [queue["name"] for queue in reader.get("/queues")["items"]] == ["open.a"]
    assert "private" not in reader.request("GET", "/admin/xml/queues.jsp").text
    assert "private" not in reader.request("GET", "/api/jolokia/search/*:*").text
    (job,) = reader.get("/schedules")["items"]
    with pytest.raises(Failed, match="404"):
        reader.delete(at("schedules", job["id"]))

    for method, target, body, allowed in RIGHTS:
        refusal = stranger.request(method, target, body)
        assert (refusal.status, refusal.headers["WWW-Authenticate"][:5]) == (401, "Basic"), target
        for name, api in users.items():
            status = api.request(method, target, body).status
            assert status in ((200, 204) if name in [*allowed.split(), "root"] else (403,)), (name, method, target)

    def purges():
        entries = map(json.loads, (stranger.broker.data / "audit.log").read_text().split("\n")[:-1])
        return {(it["user"], it["outcome"] == "refused", it["target"]) for it in entries if it["event"] == "purge"}

    expected = {(name, name not in ("keeper", "root"), "queue://open.a") for name in users}
    wait_until(lambda: purges() == expected, "the audit log")


def test_a_token_and_a_certificate_log_in_over_tls(configured, authority):
    settings = f'listeners = ["https://0.0.0.0:8162?wantClientAuth=true"]\n{USERS}'
    broker = configured(
        settings, *authority.server.flags, "--tls-client-ca", authority.certificate, ports=[8162]
    ).broker
    assert not is_listening(broker.host, HTTP_PORT)
    bearer = {"Authorization": f"Bearer {token({'sub': 'robot', 'exp': int(time.time()) + 600})}"}
    assert Api(broker, bearer, 8162, authority.context()).get("/me") == {
        "user": "robot",
        "groups": [],
        "role": "client",
    }
    assert Api(broker, None, 8162, authority.context(authority.issue("operator"))).get("/me")["role"] == "operator"
    assert Api(broker, None, 8162, authority.context()).request("GET", "/api/v1/me").status == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://HOST:3000"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Referer": "http://evil.example/page"},
        {"User-Agent": "Mozilla/5.0", "Accept-Language": "en", "Accept": "image/*"},
    ],
)
def test_another_sites_page_changes_nothing(api, name, headers):
    headers = {header: value.replace("HOST", api.broker.host) for header, value in headers.items()}
    api.send(name, "kept")
    for method, target in [
        ("POST", f"/api/v1/queues/{name}/purge"),
        ("DELETE", f"/api/v1/queues/{name}"),
        ("GET", f"/api/message/{name}?type=queue"),
        ("POST", f"/api/message/{name}?type=queue&body=x"),
    ]:
        answer = api.request(method, target, headers=headers)
        assert (answer.status, answer.json()["code"]) == (403, "cross_site")
    assert api.texts(name) == ["kept"]
    read = api.request("GET", "/api/v1/status", headers=headers)
    assert (read.status, read.headers["Access-Control-Allow-Origin"]) == (200, None)


def test_own_and_allowed_pages_and_hosts_pass(configured):
    api = configured('[http]\nallowed_origins = "https://ops.example"', "--allow-host", "*.MQ.example:8161")
    for headers in (
        {"Origin": f"http://{api.broker.host}:{HTTP_PORT}"},
        {"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"},
        {"Origin": "https://ops.example", "Sec-Fetch-Site": "cross-site"},
        *({"Host": host} for host in ("localhost:8161", "[::1]:8161", "broker", "mq.ns.svc", "A.mq.example")),
    ):
        assert api.request("PUT", "/api/v1/queues/q", headers=headers).status == 200, headers
    for host in (
        "evil.example",
        "evil.example:8161",
        "localhost.evil.example",
        "127.0.0.1.evil.example",
        "xmq.example",
    ):
        for target in ("/api/v1/queues", "/metrics", "/api/jolokia/version", "/"):
            answer = api.request("GET", target, headers={"Host": host})
            assert (answer.status, answer.json()["code"]) == (403, "unknown_host")


@pytest.mark.parametrize("target", ["/", "/admin/", "/api/v1/status", "/nonsense", "/metrics", "/healthz"])
def test_every_answer_has_the_protective_headers(api, target):
    headers = api.request("GET", target).headers
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


def test_bodies_and_heads_are_bounded(configured):
    api = configured('[limits]\nmessage_size = "1KB"')
    api.send("q", "x" * 1024)
    with pytest.raises(Failed, match="413 too_large"):
        api.send("q", "x" * 1025)
    assert api.request("POST", "/api/message/q?type=queue", iter([b"x" * 600] * 2)).status == 413
    assert api.request("POST", "/api/v1/queues/q/move", b" " * (5 << 20)).status == 413
    assert api.request("GET", "/api/v1/status", headers={"X-Long": "x" * (1 << 20)}).status == 431
    with socket.create_connection((api.broker.host, HTTP_PORT)) as peer:
        peer.sendall(b"\x00\x01 no HTTP\r\n\r\n")
        assert peer.recv(12) == b"HTTP/1.1 400"
    assert api.get("/queues/q")["depth"] == 1
