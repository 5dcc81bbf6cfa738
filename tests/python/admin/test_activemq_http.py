"""Jolokia, the XML pages and the REST servlet, asked as their tools ask."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

import pytest

from support.api import HTTP_PORT, at, basic

pytestmark = pytest.mark.trunkline_only("Debian's ActiveMQ has no web console to compare with")
BROKER = "org.apache.activemq:type=Broker,brokerName=localhost"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def bean(name, kind="Queue"):
    return f"{BROKER},destinationType={kind},destinationName={name}"


def canonical(name):
    return f"org.apache.activemq:brokerName=localhost,destinationName={name},destinationType=Queue,type=Broker"


@pytest.fixture
def jolokia(api):
    def ask(request):
        if isinstance(request, str):
            answer = api.request("GET", "/api/jolokia/" + quote(request, safe="/:=,*!"))
        else:
            answer = api.request("POST", "/api/jolokia/", json.dumps(request), {"Origin": "http://localhost"})
        assert answer.status == 200
        return answer.json()

    return ask


def test_keda_reads_a_queues_size(api, name):
    api.send(name, "x")
    headers = basic("admin", "admin") | {"Origin": "http://elsewhere:8161", "Content-Type": "application/json"}
    answer = api.request("GET", f"/api/jolokia/read/{bean(name)}/QueueSize", headers=headers).json()
    assert isinstance(answer.pop("timestamp"), int)
    request = {"mbean": canonical(name), "attribute": "QueueSize", "type": "read"}
    assert answer == {"request": request, "value": 1, "status": 200}


def test_jolokia_reads_several_attributes_patterns_and_bulks(api, jolokia, name):
    api.send(f"{name}.a", "x")
    api.put(f"/queues/{name}.b")
    first, second = canonical(f"{name}.a"), canonical(f"{name}.b")
    assert jolokia(f"read/{first}/QueueSize,Name")["value"] == {"QueueSize": 1, "Name": f"{name}.a"}
    assert jolokia(f"read/{first}")["value"].items() >= {"EnqueueCount": 1, "Paused": False}.items()
    sizes = {first: {"QueueSize": 1}, second: {"QueueSize": 0}}
    assert jolokia(f"read/{bean(name + '.*')}/QueueSize")["value"] == sizes
    assert jolokia(f"search/*:destinationName={name}.?,*")["value"] == [first, second]
    assert {"objectName": first} in jolokia(f"read/{BROKER}/Queues")["value"]
    bulk = [
        {"type": "READ", "mbean": first, "attribute": ["QueueSize"]},
        {"type": "read", "mbean": BROKER, "attribute": "TransportConnectors", "path": "stomp"},
        {"type": "read", "mbean": f"{BROKER},service=Health", "attribute": "CurrentStatus"},
        {"type": "read", "mbean": bean("absent")},
        7,
    ]
    values = [{"QueueSize": 1}, f"stomp://{api.broker.host}:61613", "Good", None, None]
    assert [answer.get("value") for answer in jolokia(bulk)] == values
    assert jolokia("")["value"]["protocol"] == jolokia({"type": "version"})["value"]["protocol"]


def test_jolokia_takes_each_spelling_of_attributes_and_names(api, jolokia, name):
    api.send(name, "x")
    read = {"type": "read", "mbean": bean(name)}
    assert jolokia(read | {"attribute": "QueueSize,Name"})["value"] == {"QueueSize": 1, "Name": name}
    assert jolokia(read | {"attribute": [None]})["value"]["Name"] == name
    assert jolokia(f"read/{bean(name)}/*/Name")["value"] == name
    assert canonical(name) in jolokia(f"read/{BROKER}/Queues/*/objectName")["value"]
    pattern, config = f"*:destinationName={name},destinationType=Queue,*", {"config": {"canonicalNaming": False}}
    assert list(jolokia(read | config | {"mbean": pattern})["value"]) == [bean(name)]
    assert jolokia(read | config)["request"]["mbean"] == bean(name)
    assert api.request("GET", f"/api/jolokia/search/{pattern}?canonicalNaming=false").json()["value"] == [bean(name)]


def test_jolokia_finds_escaped_and_encoded_names(api, jolokia, name):
    api.send(f"{name}/a:b=c!", "x")
    assert jolokia(f"read/{bean(name + '!/a_b&amp;c!!')}/Name")["value"] == f"{name}/a:b=c!"


@pytest.mark.parametrize(
    ("request_", "status", "exception"),
    [
        (f"read/{bean('absent')}/QueueSize", 404, "javax.management.InstanceNotFoundException"),
        (f"read/{bean('absent.*')}", 404, "javax.management.InstanceNotFoundException"),
        ("read/org.apache.activemq:type=Broker,brokerName=other", 404, "javax.management.InstanceNotFoundException"),
        (f"read/{BROKER}/Nonsense", 404, "javax.management.AttributeNotFoundException"),
        ("read/nonsense", 400, "java.lang.IllegalArgumentException"),
        ("nonsense", 400, "java.lang.IllegalArgumentException"),
        (f"exec/{BROKER}/gc", 403, "java.lang.Exception"),
    ],
)
def test_jolokia_fails_within_a_200(jolokia, request_, status, exception):
    answer = jolokia(request_)
    assert (answer["status"], answer["error_type"]) == (status, exception)
    assert answer["error"].startswith(f"{exception} : ")


def test_telegraf_reads_the_xml_pages(api, name):
    odd = f"{name}<&\"'>\n"
    api.send(odd, "x")
    api.put(at("queues", f"{name}\x01"))
    api.post("/subscriptions", client_id=name, name=odd, topic=name, selector="1 < 2")
    api.post(f"/topics/{name}/messages")

    def row(page, attribute, value):
        root = ElementTree.fromstring(api.request("GET", f"/admin/xml/{page}.jsp").body)
        assert root.tag == page
        (found,) = (it for it in root.findall(page[:-1]) if it.get(attribute) == value)
        return found.attrib | found.find("stats").attrib

    counts = {"size": "1", "enqueueCount": "1", "dequeueCount": "0"}
    assert row("queues", "name", odd) == counts | {"name": odd, "consumerCount": "0"}
    assert row("topics", "name", name) == counts | {"name": name, "consumerCount": "1"}
    expected = {"subscriptionName": odd, "selector": "1 < 2", "active": "no", "pendingQueueSize": "1"}
    assert row("subscribers", "clientId", name).items() >= expected.items()


def test_a_form_is_sent_with_its_properties(api, client, name, queue):
    form = urlencode({"body": "héllo & bye", "region": "eu", "JMSCorrelationID": "c", "JMSPriority": "7"})
    answer = api.request("POST", f"/api/message/{name}?type=queue&JMSType=t", form, FORM)
    assert (answer.status, answer.text) == (200, "Message sent")
    client.subscribe(queue)
    message = client.receive()
    assert message.body.decode() == "héllo & bye"
    expected = {"region": "eu", "correlation-id": "c", "priority": "7", "type": "t", "persistent": "true"}
    assert message.headers.items() >= (expected | {"message-id": answer.headers["messageID"]}).items()


@pytest.mark.parametrize(
    ("body", "headers", "received_type"),
    [
        (b'{"a": "b=c"}', {"Content-Type": "application/json"}, "text/plain"),
        (b'{"a": "b=c"}', FORM, "text/plain"),
        (b"<a/>", {"Content-Type": "text/xml"}, "application/xml"),
        (b"\xff\x00", {}, "application/octet-stream"),
        (b"", {}, "text/plain"),
    ],
)
def test_a_raw_body_comes_back_as_it_was_sent(api, name, body, headers, received_type):
    query = urlencode({"destination": f"queue://{name}.a", "p": "1\r\nX: y", "Set-Cookie": "a=b", "Content-Length": 1})
    sent = api.request("POST", f"/api/message?{query}", body, headers)
    answer = api.request("GET", f"/api/message/{name}/a?type=queue&readTimeout=0")
    assert (answer.status, answer.body, answer.headers.get_content_type()) == (200, body, received_type)
    shown = [answer.headers[header] for header in ("id", "destination", "p", "X", "Set-Cookie")]
    assert shown == [sent.headers["messageID"], f"queue://{name}.a", "1  X: y", None, None]
    api.await_counts(f"/queues/{name}.a", depth=0)
    assert api.request("DELETE", f"/api/message/{name}.a?type=queue&readTimeout=10").status == 204


def test_a_receive_waits_and_takes_one_that_it_selects(api, name):
    api.send(name, "other")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.request, "GET", f"/api/message/{name}?type=queue", headers={"selector": "n = 1"})
        api.await_counts(f"/queues/{name}", consumers=1)
        for text in "ab":
            api.send(name, text, properties={"n": 1})
        assert waiting.result().text == "a"
    assert api.request("HEAD", f"/api/message/{name}?type=queue").status == 405
    api.await_counts(f"/queues/{name}", depth=2, dispatched=1, consumers=0)


def test_a_client_id_keeps_a_topics_consumer_between_requests(api, name):
    target = f"/api/message/{name}?clientId={name}&readTimeout=0"
    assert api.request("GET", target).status == 204
    for text in "ab":
        api.request("POST", f"/api/message/{name}", f"body={text}", FORM)
    assert [api.request("GET", target).text for _ in range(3)] == ["a", "b", ""]
    api.request("POST", f"/api/message?clientId={name}&action=unsubscribe")
    api.await_counts(f"/topics/{name}", consumers=0)


@pytest.mark.parametrize("leaves", ["while waiting", "within the body"])
def test_a_receiver_that_goes_away_loses_nothing(api, name, leaves):
    api.put(f"/queues/{name}")
    with socket.socket() as peer:
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        peer.connect((api.broker.host, HTTP_PORT))
        peer.sendall(f"GET /api/message/{name}?type=queue HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        api.await_counts(f"/queues/{name}", consumers=1)
        if leaves == "within the body":
            api.request("POST", f"/api/message/{name}?type=queue&JMSDeliveryMode=no", b"x" * (16 << 20))
            assert peer.recv(12) == b"HTTP/1.1 200"
    api.await_counts(f"/queues/{name}", consumers=0)
    if leaves == "while waiting":
        api.send(name, "x")
    api.await_counts(f"/queues/{name}", depth=1, in_flight=0)


def test_what_was_answered_outlives_a_crash(configured):
    api = configured('name = "prod"')
    assert api.request("POST", "/api/message/q?type=queue", "body=safe", FORM).status == 200
    api.broker.restart()
    assert (
        api.request("GET", f"/api/jolokia/read/{bean('q').replace('localhost', 'prod')}/QueueSize").json()["value"] == 1
    )
    assert api.request("GET", "/api/message/q?type=queue").text == "safe"


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("text/plain; charset=ISO-8859-1", b"caf\xe9 = 1"),
        ("application/x-www-form-urlencoded; charset=ISO-8859-1", b"body=caf%E9+%3D+1"),
        ("application/x-www-form-urlencoded", b"&body=caf%C3%A9+=+1&"),
    ],
)
def test_a_message_is_read_in_its_charset(api, name, content_type, body):
    api.request("POST", f"/api/message/{name}?type=queue", body, {"Content-Type": content_type})
    assert api.texts(name) == ["café = 1"]
