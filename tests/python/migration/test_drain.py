"""`trunkline drain`, from a real ActiveMQ, with kills at each step of its exchange."""

import base64
import contextlib
import json
import re
import time

import pytest

from support import loose_openwire
from support.api import Api
from support.broker import PEER_PORTS, ROOT, Broker, trunkline
from support.client import texts
from support.drain import Move
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("it moves messages into Trunkline")

PERSISTENT = {"persistent": "true"}
HOUR_MS = 3_600_000
LEDGER = "Trunkline.Drain"
LEDGER_SOURCE = (ROOT / "crates/trunkline/src/drain/ledger.rs").read_text()
LEDGER_VERSION = int(re.search(r"const VERSION: u32 = (\d+);", LEDGER_SOURCE)[1])


def is_removal(frame):
    return b"REMOVE" in frame


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    quick = {"ACTIVEMQ_JAVA_OPTS": "-Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
    broker = Broker(tmp_path_factory.mktemp("old"), kind="activemq", ports=PEER_PORTS["activemq"], environment=quick)
    with contextlib.closing(broker):
        broker.start()
        yield broker


@pytest.fixture
def move_to(old, cleanup):
    return lambda new: cleanup.enter_context(contextlib.closing(Move(old, new)))


@pytest.fixture
def new(new_broker):
    return new_broker()


def fill(client, destination, bodies, **headers):
    transaction = client.begin()
    client.send_all(destination, bodies, PERSISTENT, transaction=transaction, **headers)
    client.commit(transaction)


def resume(connect_to, broker, name, topic, **headers):
    client = connect_to(broker, headers={"client-id": name})
    client.subscribe(topic, {"activemq.subscriptionName": "backlog"}, **headers)
    return client


def schedules(broker):
    return {job["body"]["text"]: job for job in Api(broker).request("GET", "/api/v1/schedules").json()["items"]}


def test_messages_keep_their_ids_headers_and_order_and_pass_by_routes(
    old, new_broker, move_to, connect_to, tmp_path, name
):
    (tmp_path / "routes.toml").write_text(f'[[route]]\nfrom = "{name}.a"\nto = "{name}.b"\nkeep = true\n')
    new, sender = new_broker("--config", tmp_path / "routes.toml"), connect_to(old)
    headers = {"correlation-id": "c", "type": "t", "reply-to": "/queue/r", "colour": "red"}
    headers["expires"] = str(int(time.time() * 1000) + HOUR_MS)
    grouped = PERSISTENT | {"JMSXGroupID": "g"}
    for number in range(12):
        # Both queues get a message of the same id.
        sender.send(f"/queue/{name}.a,/queue/{name}.b", f"m{number}", headers | grouped, priority=str(number % 3))
    holder = connect_to(old)
    holder.subscribe(f"/queue/{name}.a", ack="client")
    originals = holder.take(12)

    move = move_to(new)
    summary = move.finish("--wait", "200ms", status=1)
    assert [left["what"] for left in summary["left"]] == [f"queue {name}.a"]
    holder.disconnect()
    assert move.finish()["messages"] == 12

    def facts(messages):
        keys = [*headers, "message-id", "priority", "timestamp", "persistent"]
        return {message.body: [message.headers[key] for key in keys] for message in messages}

    in_group = Api(new).request("GET", f"/api/v1/queues/{name}.a/messages?selector=JMSXGroupID%3D%27g%27")
    assert len(in_group.json()["items"]) == 12
    # The marker that ends the reading of `a` is routed to `b`.
    for queue in "ba":
        moved = connect_to(new).drain(f"/queue/{name}.{queue}", priority="0")
        assert texts(moved) == [f"m{number}" for start in (2, 1, 0) for number in range(start, 12, 3)]
        assert facts(moved) == facts(originals)
    assert sender.drain(f"/queue/{name}.a") == []
    assert LEDGER not in Api(new).request("GET", "/api/v1/queues").text


def test_duplicate_ids_drop_nothing_that_is_moved_and_count_afterwards(old, new, move_to, connect_to, queue):
    fill(connect_to(old), queue, ["first", "second"], _AMQ_DUPL_ID="1")
    assert move_to(new).finish()["messages"] == 2
    client = connect_to(new)
    client.send(queue, "again", PERSISTENT, _AMQ_DUPL_ID="1")
    assert texts(client.drain(queue)) == ["first", "second"]


def test_each_subscription_gets_its_own_backlog_and_goes_to_its_user(
    old, new_broker, move_to, connect_to, tmp_path, name, topic
):
    users = '[security]\noperators = ["user:root"]\n'
    users += "".join(f'[[security.user]]\nname = "{user}"\npassword = "secret"\n' for user in ("root", "app"))
    (tmp_path / "users.toml").write_text(users)
    new, sender = new_broker("--config", tmp_path / "users.toml"), connect_to(old)
    resume(connect_to, old, f"{name}-red", topic, selector="colour = 'red'").disconnect()
    sender.send(topic, "early", PERSISTENT, colour="red")
    resume(connect_to, old, f"{name}-all", topic).disconnect()
    for colour in "blue", "red":
        sender.send(topic, colour, PERSISTENT, colour=colour)

    move = move_to(new)
    refused = move.finish("--user", "app", "--password", "secret", status=1)
    assert refused["messages"] == 0
    assert any("operator" in left["cause"] for left in refused["left"])
    assert move.finish("--user", "root", "--password", "secret")["messages"] == 4
    for suffix, selector, expected in [("red", {"selector": "colour = 'red'"}, "early"), ("all", {}, "blue")]:
        client = connect_to(new, headers={"client-id": f"{name}-{suffix}", "login": "app", "passcode": "secret"})
        client.subscribe(topic, {"activemq.subscriptionName": "backlog"} | selector)
        assert texts(client.until_marker(topic, colour="red"))[:2] == [expected, "red"]
        client.disconnect()


def test_kills_lose_and_repeat_nothing_while_a_consumer_takes_the_messages(old, new, move_to, connect_to, queue):
    bodies = [str(number) for number in range(8000)]
    fill(connect_to(old), queue, bodies)
    move, consumer = move_to(new), connect_to(new)
    consumer.subscribe(queue)
    move.interrupt(move.new, passes=False)
    move.interrupt(move.new, passes=False)
    move.interrupt(move.new, passes=True)
    move.interrupt(move.old, passes=False)
    move.interrupt(move.old, passes=True)
    move.interrupt(move.old, passes=True, kills_broker=True)
    move.finish()
    assert texts(consumer.until_marker(queue)) == bodies


def test_a_subscription_survives_kills_of_the_drain_and_of_trunkline(old, new, move_to, connect_to, name, topic):
    bodies = [str(number) for number in range(2500)]
    resume(connect_to, old, name, topic).disconnect()
    fill(connect_to(old), topic, bodies)
    move = move_to(new)
    move.interrupt(move.new, passes=True, kills_broker=True)
    move.interrupt(move.old, passes=False)
    move.interrupt(move.old, passes=True)
    move.finish()
    assert texts(resume(connect_to, new, name, topic).until_marker(topic)) == bodies


def test_schedules_keep_their_times_and_one_that_fires_meanwhile_comes_once(old, new, move_to, connect_to, queue):
    sender, start_ms = connect_to(old), time.time() * 1000
    sender.send(queue, "later", PERSISTENT, AMQ_SCHEDULED_DELAY=str(HOUR_MS))
    sender.send(queue, "yearly", PERSISTENT, AMQ_SCHEDULED_CRON="0 0 29 2 *")
    repeats = {"AMQ_SCHEDULED_DELAY": "1", "AMQ_SCHEDULED_PERIOD": str(2 * HOUR_MS), "AMQ_SCHEDULED_REPEAT": "3"}
    sender.send(queue, "repeating", PERSISTENT | repeats)
    watcher = connect_to(old)
    watcher.subscribe(queue, ack="client")
    assert texts(watcher.take(1)) == ["repeating"]
    sender.send(queue, "soon", PERSISTENT, AMQ_SCHEDULED_DELAY="3000")

    move = move_to(new)
    move.interrupt(move.old, at=is_removal, passes=False)
    assert texts(watcher.take(1)) == ["soon"]
    end_ms = time.time() * 1000
    watcher.disconnect()
    move.interrupt(move.old, at=is_removal, passes=True, count=2)
    assert move.finish()["schedules"] == 3

    assert texts(connect_to(new).drain(queue)) == ["repeating", "soon"]
    jobs = wait_until(lambda: schedules(new), "the schedules")
    assert sorted(jobs) == ["later", "repeating", "yearly"]
    slack_ms = time.time() * 1000 - end_ms
    for body, wait_ms in ("later", HOUR_MS), ("repeating", 2 * HOUR_MS):
        assert start_ms - 1100 <= jobs[body]["due_ms"] - wait_ms <= end_ms + slack_ms
    assert jobs["repeating"]["properties"]["AMQ_SCHEDULED_REPEAT"]["value"] == 2
    assert move.finish()["schedules"] == 0


def sample_records(version):
    """What a drain of that version left when it was killed: two jobs, a firing of one, and a batch of two messages."""
    records = json.loads((ROOT / f"tests/samples/drain-{version}.json").read_text())
    return [(json.loads(it["head"]), base64.b64decode(it["attachment"])) for it in records]


def store(wire, records, **changes):
    for head, attachment in records:
        body = json.dumps(head | changes).encode() + b"\n" + attachment
        wire.confirm("SEND", PERSISTENT | {"destination": f"/queue/{LEDGER}", "content-length": len(body)}, body)


def test_the_newest_sample_has_each_kind_of_record():
    kinds = re.findall(r"^    (\w+)", re.search(r"enum Record \{(.*?)\n\}", LEDGER_SOURCE, re.S)[1], re.M)
    assert {kind for head, _ in sample_records(LEDGER_VERSION) for kind in head["record"]} == set(map(str.lower, kinds))


@pytest.mark.parametrize("version", range(1, LEDGER_VERSION + 1))
def test_the_records_of_each_version_are_followed(old, new, move_to, connect_to, wire_to, version):
    move = move_to(new)
    store(wire_to(new).login(), sample_records(version), source=move.old.url.removeprefix("tcp://"))
    with contextlib.closing(loose_openwire.Peer(old)) as sender:
        sender.open("sample")
        sender.produce("sample", "sample.moved", ["first", "second", "third"])
    move.finish()

    assert texts(connect_to(new).drain("/queue/sample.moved")) == ["third"]
    assert connect_to(new).drain("/queue/sample.due") == []
    jobs = wait_until(lambda: schedules(new), "the schedules")
    assert {body: job["properties"]["colour"]["value"] for body, job in jobs.items()} == {"leap day": "red"}
    assert LEDGER not in Api(new).request("GET", "/api/v1/queues").text


def test_a_newer_record_is_refused_before_anything_moves(old, new, move_to, connect_to, wire_to, queue):
    records, wire = sample_records(LEDGER_VERSION), wire_to(new).login()
    store(wire, records)
    store(wire, records[:1], version=LEDGER_VERSION + 1, record="of a kind that is yet to come")
    connect_to(old).send(queue, "stays", PERSISTENT)
    before = Api(new).browse(LEDGER)
    result = trunkline(*move_to(new).arguments)
    assert (result.returncode, "from a newer Trunkline" in result.stderr) == (1, True)
    assert Api(new).browse(LEDGER) == before
    assert texts(connect_to(old).drain(queue)) == ["stays"]


def test_brokers_in_the_wrong_order_are_refused(old, new):
    result = trunkline("drain", new.url, "--to", old.url)
    assert result.returncode == 1
    assert "is not ActiveMQ" in result.stderr
