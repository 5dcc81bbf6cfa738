"""`dds://` between processes, with a plain Cyclone application, and with a broker in the domain."""

import json
import signal
import subprocess
import sys
from pathlib import Path

from support.broker import ROOT, TRUNKLINE
from support.client import texts
from support.secured import rule, users
from support.waiting import wait_until

CYCLONE = (sys.executable, Path(__file__).with_name("plain_cyclone.py"))
WAITING = "waiting for a consumer"
# For a peer that has to find the others at once, even on a busy machine.
PATIENT = "?discoveryWait=1500"


def is_waiting(sender):
    return sender.wait_until(lambda: WAITING in sender.errors(), "the sender to say that it waits")


def test_send_and_receive_meet_in_either_order(private_network, start):
    first = start(TRUNKLINE, "send", "--url", "dds://0", "orders", "early")
    is_waiting(first)
    receiver = start(TRUNKLINE, "receive", "--url", "dds://0", "orders", "--count", 2)
    first.output()
    start(TRUNKLINE, "send", "--url", "dds://0", "orders", "late").output()
    assert receiver.output() == "early\nlate\n"


def test_send_fails_if_its_message_is_lost(peer):
    interrupted, expired = peer("send", "orders", "a"), peer("send", "orders", "b", "--ttl", "50ms")
    assert "expired" in expired.refusal()
    is_waiting(interrupted)
    interrupted.process.send_signal(signal.SIGTERM)
    assert interrupted.finish() != 0


def test_a_directory_keeps_a_message_after_its_sender_has_gone(peer, tmp_path):
    options = f"?data={tmp_path}"
    peer("send", "orders", "kept", options=options).output()
    holder = peer("receive", "other", options=options)
    assert peer("receive", "orders", "--count", 1).output() == "kept\n"
    assert "in use by another process" in peer("send", "orders", "x", options=options).refusal()
    holder.kill()


def test_a_stopped_consumers_messages_go_to_another(peer):
    stopped = peer("receive", "orders", options="?lease=1000")
    peer("send", "orders", "first").output()
    stopped.process.send_signal(signal.SIGSTOP)
    sender = peer("send", "orders", "second")
    assert peer("receive", "orders", "--count", 1).output() == "second\n"
    sender.output()


def test_a_queue_keeps_its_order_while_packets_are_lost(peer, packet_loss):
    receiver = peer("receive", "orders", "--count", 2000)
    peer("send", "orders", "x" * 2000, "--count", 2000).output()
    assert len(receiver.output().splitlines()) == 2000
    assert packet_loss() > 0


def test_a_plain_cyclone_application_subscribes_and_publishes(peer, start, domain):
    reader = start(*CYCLONE, domain, "read", "news")
    assert reader.values(1) == ["ready"]
    options = ("--property", "size:int=7", "--correlation-id", "c", "--ttl", "1m")
    peer("send", "topic://news", "héllo", *options, options=PATIENT).output()
    assert reader.values(2)[1] == ["héllo", {"size": 7}, "c", 60_000]

    receiver = peer("receive", "topic://colours", "--selector", "colour = 'blue'", "--count", 1)
    start(*CYCLONE, domain, "write", "colours")
    assert receiver.output() == "a blue one\n"


def test_a_c_application_on_the_published_idl_takes_part(peer, new_bridge, connect_to, start, domain, tmp_path):
    subprocess.check_call(["idlc", ROOT / "idl/trunkline.idl"], cwd=tmp_path)
    source = Path(__file__).with_name("plain_cyclone.c")
    subprocess.check_call(["cc", "-Wall", "-Werror", "-I.", "trunkline.c", source, "-o", "app", "-lddsc"], cwd=tmp_path)
    client = connect_to(new_bridge("", "--name", "north"))
    client.subscribe("/topic/answers", selector="size = 7")
    application = start(tmp_path / "app", domain)
    application.wait_until(lambda: "north\n" in application.lines, "the broker's announcement")
    peer("send", "topic://questions", "hello", "--property", "size:int=7", options=PATIENT).output()
    assert texts(client.take(1)) == ["HELLO"]


def test_a_durable_subscription_outlasts_its_subscriber_and_a_crash_of_the_broker(peer, bridge):
    def receive(*options):
        return peer("receive", "topic://news", "--durable", "d", "--client-id", "c", *options, options=PATIENT)

    assert "no message came" in receive("--timeout", "1ms").refusal()
    peer("send", "topic://news", "kept", options=PATIENT).output()
    bridge.restart()
    assert receive("--count", 1).output() == "kept\n"
    bridge.stop()
    assert "none is there" in receive().refusal()


def test_bench_finds_nothing_lost_repeated_or_out_of_order(peer):
    for destination in ("queue://bench", "topic://bench"):
        report = json.loads(peer("bench", "--json", "--destination", destination, "-n", 3000, "--persistent").output())
        assert report["received"]["messages"] == 3000


def test_a_broker_takes_and_serves_a_queue_and_keeps_it_across_a_crash(peer, bridge, connect_to):
    peer("send", "orders", "from a peer", "--count", 2).output()
    bridge.restart()
    assert peer("receive", "orders", "--count", 1).output() == "from a peer\n"
    client = connect_to(bridge)
    assert texts(client.drain("/queue/orders")) == ["from a peer"]
    client.send("/queue/answers", "from STOMP")
    assert peer("receive", "answers", "--count", 1).output() == "from STOMP\n"


def test_two_brokers_give_a_peers_publication_to_each_subscriber_once(peer, new_bridge, connect_to, start, domain):
    clients = [connect_to(new_bridge()) for _ in range(2)]
    for client in clients:
        client.subscribe("/topic/news")
    reader = start(*CYCLONE, domain, "read", "news")
    reader.values(1)
    peer("send", "topic://news", "from a peer", options=PATIENT).output()
    for client in clients:
        assert texts(client.until_marker("/topic/news")) == ["from a peer"]
    bodies = [body for body, *_ in reader.values(4)[1:]]
    assert bodies[0] == "from a peer"
    assert len(set(bodies)) == 3


def test_a_broker_with_users_gives_peers_only_the_rights_of_its_dds_user(peer, new_bridge):
    security = users(ann="") + rule("queue://open", read="*", write="*", admin="*")
    closed = new_bridge(security)
    sender = peer("send", "open", "hello")
    is_waiting(sender)
    wait_until(lambda: "dds.user" in closed.output(), "the broker to say what is missing")
    closed.stop()

    new_bridge('[dds]\nuser = "peers"\n' + security)
    sender.output()
    assert peer("receive", "open", "--count", 1).output() == "hello\n"
    is_waiting(peer("send", "secret", "hello"))


def test_a_plain_cyclone_application_sees_an_announcement_until_its_broker_is_killed(bridge, bridged, start, domain):
    bridged.send("/queue/orders", "x")
    reader = start(*CYCLONE, domain, "brokers")
    found = reader.wait_until(lambda: [line for line in reader.lines if "orders" in line], "the queue")
    assert bridge.url in json.loads(found[0])["urls"]
    bridge.stop(signal.SIGKILL)
    reader.wait_until(lambda: '"gone"\n' in reader.lines, "the announcement to go")
