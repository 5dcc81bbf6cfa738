"""Real clients on linked brokers. The simulation in crates/network covers the rules of forwarding."""

import contextlib
import os
import subprocess

import pytest

from support.api import Api
from support.broker import ROOT, TRUNKLINE, unused_host
from support.client import texts
from support.commands import succeeds
from support.logins import Amqp, Mqtt5, Stomp
from support.network import await_view, link_to
from support.waiting import PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.trunkline_only


def test_every_protocol_reaches_every_other_across_a_link(pair, cleanup):
    a, _ = pair
    protocols = (Stomp, Amqp, Mqtt5)
    senders, readers = ([cleanup.enter_context(contextlib.closing(it(at.host))) for it in protocols] for at in pair)
    for reader, pattern in zip(readers, ("news.today", "news.*", "news.>"), strict=True):
        reader.listen(f"topic://{pattern}")
    await_view(a, "B", subscriptions=3)
    for number, sender in enumerate(senders):
        sender.put("topic://news.today", f"news {number}")
    succeeds("send", "topic://news.today", "news 3", "--url", a.url)
    for reader in readers:
        assert sorted(reader.get() for _ in range(4)) == [f"news {number}" for number in range(4)]
    readers[1].put("queue://answers", "back")
    assert succeeds("receive", "queue://answers", "--count", "1", "--url", a.url) == "back\n"


@pytest.mark.parametrize("kind", ["queue", "topic"])
def test_request_and_reply_cross_two_links(pair, new_broker, connect_to, kind):
    a, b = pair
    requester, responder = connect_to(a), connect_to(new_broker("--name", "C", *link_to(b)))
    responder.subscribe("/queue/requests")
    requester.subscribe(f"/temp-{kind}/replies")
    requester.send("/queue/requests", "question", {"reply-to": f"/temp-{kind}/replies"})
    responder.send(responder.receive().headers["reply-to"], "answer")
    assert texts(requester.take(1)) == ["answer"]


def test_an_amqp_reply_crosses_to_a_dynamic_node(pair, cleanup):
    requester, responder = (cleanup.enter_context(contextlib.closing(Amqp(at.host))) for at in pair)
    responder.listen("queue://requests")
    replies = requester.connection.create_receiver(None, dynamic=True)
    requester.put("queue://requests", "question", reply_to=replies.remote_source.address)
    responder.put(responder.receive().reply_to, "answer", relay=True)
    assert replies.receive().body == "answer"


def test_an_mqtt_session_collects_from_another_broker_while_its_own_is_down(pair, cleanup):
    a, b = pair
    with contextlib.closing(Mqtt5(b.host, client_id="sensor", keep=True)) as first:
        first.listen("topic://orders.*")
    await_view(a, "B", subscriptions=1)
    b.stop()
    cleanup.enter_context(contextlib.closing(Mqtt5(a.host))).put("topic://orders.new", "kept")
    b.start()
    assert cleanup.enter_context(contextlib.closing(Mqtt5(b.host, client_id="sensor", keep=True))).get() == "kept"


def test_a_large_message_and_a_report_cross(pair, connect_to):
    sender, reader = map(connect_to, pair)
    reader.subscribe("/queue/large")
    sender.subscribe("/queue/reports")
    body = "x" * (12 << 20)
    sender.send("/queue/large", body, {"AMQ_REPORT_TO": "/queue/reports", "persistent": "true"})
    assert texts(reader.take(1)) == [body]
    assert sender.receive().headers["AMQ_REPORT"] == "consumed"
    assert sender.until_marker("/queue/reports") == []


def test_the_file_sets_up_static_forwarding_into_a_route_and_a_full_queue_holds_up_no_other(
    new_broker, connect_to, tmp_path
):
    (tmp_path / "a.toml").write_text(
        'name = "A"\n[[route]]\nfrom = "out.routed"\nto = "sorted"\n[[policy]]\nmatch = "small"\nmax_messages = 5\n'
    )
    a = new_broker("--config", tmp_path / "a.toml")
    (tmp_path / "b.toml").write_text(
        f'name = "B"\n[[network]]\nuri = "static:({a.url})"\nstatic = ["out.>", "small"]\nexclude = "out.private"\n'
    )
    b = new_broker("--config", tmp_path / "b.toml")
    sender = connect_to(b)
    sender.send_all("/queue/small", [str(number) for number in range(20)])
    sender.send("/queue/out.private", "stays")
    Api(b).await_counts("/queues/small", depth=15)
    sender.send("/queue/out.routed", "goes")
    reader = connect_to(a)
    reader.subscribe("/queue/sorted")
    assert texts(reader.take(1)) == ["goes"]
    assert Api(b).texts("out.private") == ["stays"]
    reader.subscribe("/queue/small")
    assert texts(reader.take(20)) == [str(number) for number in range(20)]


def test_a_batch_gets_into_a_subscription_that_would_reject_it_whole(new_broker, connect_to, tmp_path):
    (tmp_path / "a.toml").write_text('[[policy]]\nmatch = "topic://small"\nmax_messages = 5\nwhen_full = "reject"\n')
    a = new_broker("--name", "A", "--config", tmp_path / "a.toml")
    b = new_broker(*link_to(a))
    reader, sender, bodies = connect_to(a), connect_to(b), [str(number) for number in range(20)]
    reader.subscribe("/topic/small")
    await_view(b, "A", subscriptions=1)
    transaction = sender.begin()
    sender.send_all("/topic/small", bodies, transaction=transaction)
    sender.commit(transaction)
    assert texts(reader.take(20)) == bodies


def count_subscriptions(api):
    return sum(broker["subscriptions"] for broker in api.get("/network")["brokers"])


def test_a_mesh_of_twenty_brokers(new_broker, connect_to):
    hosts = [unused_host() for _ in range(20)]

    def start(at):
        peers = ",".join(f"tcp://{hosts[(at + step) % 20]}:61616" for step in (-1, -4))
        return new_broker("--name", f"n{at}", "--network", f"static:({peers})?duplex=true", host=hosts[at])

    brokers = [start(at) for at in range(20)]
    clients = [connect_to(broker) for broker in brokers]
    for client in clients:
        client.subscribe("/topic/news")
    for api in map(Api, brokers):
        wait_until(lambda api=api: count_subscriptions(api) == 20, "all subscriptions to be known")
    expected = [f"{at} {number}" for at in range(20) for number in range(3)]
    for at, client in enumerate(clients):
        client.send_all("/topic/news", expected[3 * at : 3 * at + 3], persistent="true")
        client.send("/queue/work", str(at), persistent="true")
    for client in clients:
        assert sorted(texts(client.take(60))) == sorted(expected)
    clients[7].subscribe("/queue/work")
    assert sorted(map(int, texts(clients[7].take(20)))) == list(range(20))
    assert all(client.inbox.messages.empty() for client in clients)


@pytest.mark.parametrize("shape", ["concentrator", "hub-and-spokes", "tree", "mesh", "complete-graph"])
def test_example(shape):
    result = subprocess.run(
        [ROOT / "examples/networks/run", shape],
        env=os.environ | {"TRUNKLINE_BIN": str(TRUNKLINE)},
        capture_output=True,
        encoding="utf-8",
        timeout=2 * PATIENCE_SECONDS,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "\nHello from 127.1.0.1\n" in result.stdout
