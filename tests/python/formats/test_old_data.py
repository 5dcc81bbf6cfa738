"""What any released version has stored opens whole."""

import contextlib
import json
import subprocess

import CosNotifyChannelAdmin as admins
import pytest
from CosNaming import NamingContextExt
from paho.mqtt.packettypes import PacketTypes

from formats import filling, kinds, sample
from formats.filling import PERSISTENT, stomp
from formats.journal import Journal
from formats.sample import DOMAIN, ROUNDS, api_of
from support import channel_clients as events
from support import core, talkers
from support.api import Api, at
from support.client import texts
from support.commands import succeeds
from support.dds import Peer, reading
from support.federate import Federate
from support.group import is_ready
from support.logins import NotAdmitted, Stomp
from support.postgresql import Postgres
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("they are Trunkline's own files")


def test_the_current_version_has_a_sample_of_every_kind(tmp_path):
    """If it fails, raise FORMAT_VERSION in crates/store and crates/postgres, and run scripts/make-sample."""
    version = kinds.current_version()
    assert sample.versions() == list(range(1, version + 1))
    assert kinds.database_version() == version >= max(kinds.layouts())
    journal = Journal(sample.unpack(version, tmp_path) / "directory/data")
    assert kinds.in_journal(journal) == kinds.in_source()


def shows_its_contents(broker):
    expected = json.loads((broker.directory / "contents.json").read_text())
    assert sample.shaped_like(expected, sample.contents(api_of(broker))) == expected
    assert " ERROR " not in broker.output()


def check_queues(broker, name):
    api = api_of(broker)
    api.post(at("transactions", f"1:{f'{name}-branch'.encode().hex()}:62", "commit"))
    with stomp(broker) as client:

        def drain(queue):
            return texts(client.drain(f"/queue/{name}.{queue}", persistent="true", priority=0))

        client.send(f"/queue/{name}.once", "the second", PERSISTENT, AMQ_DUPLICATE_ID="id")
        client.send(f"/queue/{name}.latest", "newest", PERSISTENT, key="k")
        assert [drain(it) for it in ("once", "latest", "prepared")] == [["the first"], ["newest"], ["prepared"]]
        assert (drain("certified"), len(drain("reports"))) == (["certified"], 1)
        assert client.drain(f"/queue/{name}.core", persistent="true")[4].body == b"large " * 25_000
    with contextlib.closing(talkers.Core(broker.host)) as talker:
        for number, colour in enumerate(["red", "red", "red", "blue"]):
            anycast = b"\1\0\0\0\2" + core.simple("_AMQ_ROUTING_TYPE") + b"\3\1"
            properties = anycast + core.simple("colour") + b"\x0a" + core.simple(colour)
            talker.wire.write(core.send(f"{name}.address", str(number), properties=properties))
            core.expect(talker.wire, core.DONE)
    # It has a selector, and keeps the last two.
    assert api.texts(f"{name}.bound") == ["1", "2"]


def check_topics(broker, name):
    with pytest.raises(NotAdmitted):
        Stomp(broker.host, client_id=name)
    with stomp(broker, name) as client:
        topic = f"/topic/{name}.quotes"
        client.subscribe(topic, {"activemq.subscriptionName": "watching", "selector": filling.WATCHING})
        for price in (49, 52):
            client.send(topic, f"SUN at {price}", PERSISTENT, symbol="SUN", price=price)
        assert texts(client.take(2)) == ["SUN at 51", "SUN at 52"]
        for kept in ("recovered", "retained"):
            client.subscribe(f"/topic/{name}.{kept}", {"activemq.retroactive": "true"})
            assert texts(client.take(1)) == [kept]


def check_mqtt(broker, name):
    with filling.mqtt_session(broker, name) as wire:
        again = wire.receive()
        assert (wire.session_present, again.payload, again.duplicate) == (True, b"unanswered", True)
        wire.ack(PacketTypes.PUBREL, 7)
        assert wire.expect_ack(PacketTypes.PUBCOMP, 7) == 0
        for topic in (f"{name}/mqtt/b", f"{name}/shared"):
            wire.publish(topic, b"new")
            assert wire.receive().topic == topic


def check_corba(broker, name):
    root = filling.corba_object(broker, "NameService", NamingContextExt)
    consumer = root.resolve_str(f"{name}.context/consumer")._narrow(admins.StructuredProxyPullSupplier)
    supplier = root.resolve_str(f"{name}.context/supplier")._narrow(admins.StructuredProxyPushConsumer)
    events.send(supplier, events.event("filtered", {"unwanted": 1}), events.event("urgent", {"urgent": 1}))
    assert events.drain(consumer) == ["urgent", "structured", "any"]


def check_hla(broker, name):
    with contextlib.closing(Federate(broker.host, name, "north")) as federate:
        federate.expect("ok")
        federate.do("restore noon")
        federate.expect("InitiateFederateRestore")
        federate.do("restored")
        federate.expect("FederationRestored")
        federate.do("update bus - Fuel=01")
        federate.do("achieve ready")


def works(broker):
    shows_its_contents(broker)
    assert "far" in [it["name"] for it in api_of(broker).get("/network")["brokers"]]
    with contextlib.closing(Peer("cyclone", DOMAIN)) as peer:
        for name in ROUNDS:
            for check in (check_queues, check_topics, check_mqtt, check_corba, check_hla):
                check(broker, name)
            assert reading(1, text=name) in peer.reader(name, durable=True).values(1)


def test_a_data_directory(unpacked, started):
    succeeds("store", "verify", "--data", unpacked / "directory/data")
    works(started(sample.node(unpacked / "directory")))


def test_a_backup(unpacked, started):
    directory = unpacked / "directory"
    (directory / "data").rename(directory / "original")
    succeeds("restore", directory / "backup.trunkline", "--data", directory / "data")
    shows_its_contents(started(sample.node(directory)))


def test_a_database(unpacked, started, cleanup, tmp_path):
    (postgres := cleanup.enter_context(contextlib.closing(Postgres(tmp_path)))).start()
    load = ["psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file", unpacked / "database/dump.sql", postgres.url()]
    subprocess.run(load, check=True, stdout=subprocess.DEVNULL)
    broker = started(sample.node(unpacked / "database", "--store", postgres.url()))
    wait_until(lambda: is_ready(broker), "the lease")
    shows_its_contents(broker)


def test_work_that_was_under_way_is_finished(unpacked, started):
    Journal(unpacked / "directory/data").cut_after_note(b"replay/")
    api = api_of(started(sample.node(unpacked / "directory")))
    wait_until(lambda: api.get("/queues", search="late.replayed")["items"], "the replay")
    assert api.texts("late.replayed") == ["journalled"]


def test_a_removal_of_schedules_that_was_under_way_is_finished(unpacked, started):
    Journal(unpacked / "directory/data").cut_after_note(b"unschedule/")
    api = api_of(started(sample.node(unpacked / "directory")))
    wait_until(
        lambda: [it["body"]["text"] for it in api.get("/schedules")["items"]] == ["scheduled"] * 2, "the removal"
    )


def test_a_cluster(unpacked, started):
    nodes = [started(node) for node in sample.cluster(unpacked / "cluster")]
    assert Api(wait_until(lambda: next(filter(is_ready, nodes), None), "a leader")).texts("replicated") == list(ROUNDS)


def test_the_outbox_of_a_peer(unpacked):
    assert succeeds("receive", "outbox", "--count", 1, "--url", f"dds://{DOMAIN}?data={unpacked / 'peer'}") == "kept\n"


def test_a_recording(unpacked):
    with contextlib.closing(Peer("cyclone", DOMAIN)) as peer:
        reader = peer.reader("Recorded")
        succeeds("dds", "replay", unpacked / "recording/run.mcap", "--readers", 1, "--domain", DOMAIN)
        assert sorted(reader.values(2), key=str) == [reading(1, text="recorded"), reading(2, sensor=2)]
