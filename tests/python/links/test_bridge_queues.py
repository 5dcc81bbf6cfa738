"""Bridge queues, to a real ActiveMQ and to a second Trunkline, which has the AMQP that Debian's ActiveMQ lacks."""

import json

import pytest

from support.api import Api, at
from support.broker import refusal, trunkline, unused_host
from support.certificates import Authority
from support.client import texts
from support.links import LOGIN, PERSISTENT, through_end
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("it is about Trunkline's bridge queues")

PORTS = {"tcp": 61616, "stomp": 61613, "amqp": 5672}
LOCAL = "/queue/local"
BODIES = [str(number) for number in range(600)]


def table(**keys):
    return "[[bridge_queue]]\n" + "".join(f"{key} = {json.dumps(str(value))}\n" for key, value in keys.items())


@pytest.fixture
def bridging(new_broker, tmp_path):
    def make(*tables):
        (tmp_path / "bridge.toml").write_text("".join(tables))
        return new_broker("--config", tmp_path / "bridge.toml")

    return make


@pytest.fixture(params=["tcp to ActiveMQ", "stomp to ActiveMQ", "amqp to Trunkline"])
def remote(request):
    """A broker and its URI."""
    scheme, _, product = request.param.split()
    broker = request.getfixturevalue("activemq" if product == "ActiveMQ" else "broker")
    return broker, f"{scheme}://{broker.host}:{PORTS[scheme]}"


def flows(broker, direction):
    return [bridge[direction] for bridge in Api(broker).get("/bridge-queues")["items"]]


def test_the_local_queue_stands_for_the_remote_one(remote, bridging, connect_to, name, queue):
    broker = bridging(table(queue="local", uri=remote[1], remote=name))
    here, there, large = connect_to(broker), connect_to(remote[0]), "ü" * (1 << 20)
    headers = PERSISTENT | {"correlation-id": "c:1", "priority": "7", "colour": "red", "reply-to": "/queue/answers"}

    def cross(sender, receiver, source, target):
        sender.send(source, large, headers)
        subscription = receiver.subscribe(target)
        first = receiver.receive()
        assert (texts([first]) == [large], {key: first.headers.get(key) for key in headers}) == (True, headers)
        sender.send_all(source, BODIES)
        assert through_end(sender, receiver, source) == BODIES
        receiver.unsubscribe(subscription)

    cross(here, there, LOCAL, queue)
    cross(there, here, queue, LOCAL)
    crossed = len(BODIES) + 2
    wait_until(lambda: flows(broker, "receiving") == [{"up": False, "error": None, "messages": crossed}], "a pause")
    assert flows(broker, "sending") == [{"up": True, "error": None, "messages": crossed}]
    assert there.drain(queue) == []


def test_a_slow_consumer_leaves_the_backlog_where_it_is_and_gives_back_the_rest(
    remote, bridging, connect_to, name, queue
):
    broker = bridging(table(queue="local", uri=remote[1], remote=name))
    here, there, bodies = connect_to(broker), connect_to(remote[0]), [str(number) for number in range(1500)]
    there.send_all(queue, bodies)
    here.subscribe(LOCAL, {"activemq.prefetchSize": "1"}, ack="client")
    api = Api(broker)
    wait_until(lambda: api.get(at("queues", "local"))["depth"] > 256, "the bridge to fetch")
    here.disconnect()
    wait_until(lambda: not flows(broker, "receiving")[0]["up"], "the bridge to stop fetching")
    api.await_counts(at("queues", "local"), depth=0)
    assert flows(broker, "receiving")[0]["messages"] <= 2 * 256 + 1
    assert sorted(texts(there.drain(queue))) == sorted(bodies)


@pytest.mark.parametrize("scheme", PORTS)
def test_messages_wait_while_the_link_is_down_and_survive_kills(scheme, bridging, new_broker, connect_to):
    host = unused_host()
    uri = f"{scheme}://{host}"
    broker = bridging(table(queue="out", uri=uri, remote="far", direction="out"))
    connect_to(broker).send_all("/queue/out", BODIES, PERSISTENT)
    assert "refused" in wait_until(lambda: flows(broker, "sending")[0]["error"], "the failure to show")
    broker.restart()
    far = new_broker(host=host)
    wait_until(lambda: flows(broker, "sending")[0]["messages"], "messages to cross")
    far.restart()
    Api(broker).await_counts(at("queues", "out"), depth=0)

    fetching = bridging(table(queue="in", uri=uri, remote="far", direction="in"))
    wait_until(lambda: flows(fetching, "receiving")[0]["messages"], "messages to cross")
    fetching.restart()
    Api(far).await_counts(at("queues", "far"), depth=0)
    assert set(texts(connect_to(fetching).drain("/queue/in"))) == set(BODIES)


def test_tls_and_logins(authority, bridging, listening, connect_to, tmp_path):
    host, (user, password), data = unused_host(), LOGIN, tmp_path / "far"
    assert trunkline("user", "add", user, "--password", password, "--data", data).returncode == 0
    secure = {"ssl": 61617, "amqp+ssl": 5671, "stomp+ssl": 61612}
    listeners = [f"{scheme}:{port}" for scheme, port in secure.items()]
    far = listening(*listeners, "stomp:61613", options=authority.issue("far", host=host).flags, host=host, data=data)
    stranger = Authority(tmp_path, "stranger")
    good = {"remote": "far", "user": user, "password": password, "ca": authority.certificate}
    cases = {"good": good, "wrong": good | {"password": "wrong"}, "untrusted": good | {"ca": stranger.certificate}}
    queues = [(f"{case}.{scheme}", scheme, keys) for case, keys in cases.items() for scheme in secure]
    broker = bridging(*(table(queue=name, uri=f"{scheme}://{host}", **keys) for name, scheme, keys in queues))
    here, there = connect_to(broker), connect_to(far, headers={"login": user, "passcode": password})
    for name, _, _ in queues:
        here.send(f"/queue/{name}", name)
    there.subscribe("/queue/far")
    assert sorted(texts(there.take(3))) == sorted(f"good.{scheme}" for scheme in secure)
    wait_until(lambda: all(flow["error"] for flow in flows(broker, "sending")[3:]), "the refusals")
    errors = [flow["error"] for flow in flows(broker, "sending")[3:]]
    assert all("refused" in error for error in errors[:3]), errors
    assert all("certificate" in error.lower() for error in errors[3:]), errors
    assert [bridge["depth"] for bridge in Api(broker).get("/bridge-queues")["items"][3:]] == [1] * 6
    assert password not in broker.output()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table(queue="a"), "`uri` is missing"),
        (table(uri="tcp://far"), "`queue` is missing"),
        (table(queue="topic://a", uri="tcp://far"), "must be a queue"),
        (table(queue="a", uri="mqtt://far"), "no known scheme"),
        (table(queue="a", uri="tcp://far", direction="outward"), "did you mean `out`"),
        (table(queue="a", uri="tcp://far") + table(queue="a", uri="tcp://near"), "another [[bridge_queue]]"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    assert cause in refusal(tmp_path, "--config", "bad.toml")
