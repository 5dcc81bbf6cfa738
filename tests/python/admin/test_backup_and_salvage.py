"""Backups of a running broker, and what can be saved from real damage."""

import concurrent.futures
import contextlib
import hashlib
import json
import shutil
import signal
import threading

import pytest

from support.api import Api
from support.broker import Broker, refusal, trunkline
from support.client import Client, texts
from support.commands import Cli, fails, succeeds
from support.prepared import prepare_branch
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("Trunkline's own files")
EARLY = [f"early-{number:04}" for number in range(200)]
LATE = [f"late-{number:04}" for number in range(200)]
BALLAST = b"x" * (1 << 20)


def fingerprint(directory):
    return {it.name: (it.stat().st_mtime_ns, hashlib.sha1(it.read_bytes()).digest()) for it in directory.iterdir()}


def find(data, text):
    """The segment and the offset of a message's body."""
    places = ((it, it.read_bytes().find(text.encode())) for it in sorted(data.glob("segment-*")))
    return next(place for place in places if place[1] >= 0)


def overwrite(path, offset, content=b"\xff\x00\xff"):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


@pytest.fixture
def serve(new_broker, cleanup):
    """Starts a broker on a directory that is removed afterwards."""

    def start(data):
        cleanup.callback(shutil.rmtree, data)
        return Api(new_broker(data=data))

    return start


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """EARLY is in a checkpoint and LATE comes after it, in a segment of its own and with a queue of its own."""
    with contextlib.closing(Broker(tmp_path_factory.mktemp("stopped"))) as broker:
        broker.start()
        client = Client(broker.host, "1.2")
        client.connect()
        client.send_all("/queue/early", EARLY, persistent="true")
        transaction = client.begin()
        client.send("/queue/together", "in a transaction", persistent="true", transaction=transaction)
        client.commit(transaction)
        client.disconnect()
        wait_until(lambda: list(broker.data.glob("checkpoint-*")), "a checkpoint")
        broker.restart(signal.SIGTERM)
        client = Client(broker.host, "1.2")
        client.connect()
        client.send_all("/queue/late", LATE, persistent="true")
        client.disconnect()
        assert broker.stop() == 0
    for spare in broker.data.glob("segment-*"):
        if spare.stat().st_size > 1 << 20:
            spare.unlink()
    return broker.data


@pytest.fixture
def data(stopped, tmp_path):
    return shutil.copytree(stopped, tmp_path / "data")


@pytest.fixture
def salvaged(data, tmp_path, serve):
    """Checks that the damage is found and the original is left alone, and gives the report and the new broker."""

    def salvage():
        before = fingerprint(data)
        verified = trunkline("store", "verify", "--data", data, "--json")
        report = json.loads(succeeds("store", "salvage", "--data", data, "--to", tmp_path / "new", "--json"))
        assert (verified.returncode, json.loads(verified.stdout)["faults"]) == (1, report["faults"])
        assert fingerprint(data) == before
        assert "is sound" in succeeds("store", "verify", tmp_path / "new")
        return report, serve(tmp_path / "new")

    return salvage


def test_flipped_bytes_cost_only_their_own_messages(data, salvaged, tmp_path, connect_to):
    places = [find(data, EARLY[100]), find(data, LATE[100])]
    for place in places:
        overwrite(*place)
    assert "store salvage" in refusal(tmp_path, "--data", shutil.copytree(data, tmp_path / "tried"))
    assert f"damage: {places[0][0]} at offset " in fails("store", "verify", data)
    report, api = salvaged()
    for (path, offset), fault in zip(places, report["faults"], strict=True):
        assert fault["file"] == str(path)
        assert offset - 400 < fault["offset"] < offset
        assert fault["first_lost"] == fault["last_lost"]
    assert {"name": "queue://early", "messages": 199, "lost": 1} in report["queues"]
    api.broker.restart()
    client = connect_to(api.broker)
    for name, bodies in (("early", EARLY), ("late", LATE)):
        assert texts(client.drain(f"/queue/{name}", persistent="true")) == bodies[:100] + bodies[101:]


@pytest.mark.parametrize("damage", ["checkpoint", "no checkpoint", "no manifest", "one manifest", "declaration"])
def test_no_message_depends_on_the_files_that_describe_it(data, salvaged, tmp_path, damage):
    (checkpoint,) = data.glob("checkpoint-*")
    if damage == "checkpoint":
        overwrite(checkpoint, 100)
        assert "store salvage" in refusal(tmp_path, "--data", shutil.copytree(data, tmp_path / "tried"))
    elif damage == "no checkpoint":
        checkpoint.unlink()
    elif damage == "declaration":
        overwrite(find(data, LATE[0])[0], find(data, "late")[1])
    else:
        overwrite(data / "manifest-a", 40)
        if damage == "no manifest":
            (data / "manifest-b").unlink()
    api = salvaged()[1]
    assert (api.texts("early", limit=1000), api.texts("late", limit=1000)) == (EARLY, LATE)
    is_commit_kept = "together" in [it["name"] for it in api.get("/queues", only="-empty")["items"]]
    assert api.texts("together" if is_commit_kept else "Salvaged.Uncertain") == ["in a transaction"]


def test_a_missing_segment(data, salvaged, tmp_path):
    segment = find(data, EARLY[0])[0]
    segment.unlink()
    assert "store verify" in refusal(tmp_path, "--data", data)
    report, api = salvaged()
    assert [(it["file"], it["reason"]) for it in report["faults"]] == [(str(segment), "the file is missing")]
    assert (report["lost"], api.texts("early"), api.texts("late", limit=1000)) == (201, [], LATE)


def test_a_prepared_branch_keeps_the_messages_that_can_be_read(new_broker, serve, tmp_path):
    broker = new_broker()
    xid = prepare_branch(broker, "manager", "q", ["first", "second", "third"])
    broker.stop()
    overwrite(*find(broker.data, "second"))
    assert "branches: 1 message lost" in succeeds("store", "salvage", broker.data, "--to", tmp_path / "new")
    api = serve(tmp_path / "new")
    api.post(f"/transactions/{xid}/commit")
    assert api.texts("q") == ["first", "third"]


def test_a_torn_tail_is_not_damage(new_broker):
    api = Api(new_broker())
    for text in ("whole", "torn"):
        api.send("q", text)
    assert "in use" in fails("store", "verify", api.broker.data)
    api.broker.stop(signal.SIGKILL)
    overwrite(*find(api.broker.data, "torn"), bytes(3 * 4096))
    assert succeeds("store", "verify", api.broker.data).startswith("torn tail: ")


def test_salvage_and_verify_refuse_the_wrong_directories(data, tmp_path):
    before = fingerprint(data)
    for target in (data, tmp_path):
        assert "is not empty" in fails("store", "salvage", data, "--to", target)
    assert "holds no journal" in fails("store", "salvage", tmp_path, "--to", tmp_path / "new")
    assert "No such file" in fails("store", "verify", tmp_path / "new")
    assert (fingerprint(data), list(tmp_path.iterdir())) == (before, [data])


def test_a_stalled_backup_holds_up_nothing_and_stays_whole(new_broker, connect_to, cleanup, serve, tmp_path):
    broker = new_broker()
    api, client, consumer = Api(broker), connect_to(broker), connect_to(broker)
    headers = {"persistent": "true", "content-length": len(BALLAST)}
    client.send_all("/queue/kept", EARLY, persistent="true")
    client.send_all("/queue/ballast", [BALLAST] * 60, headers)
    first, download = find(broker.data, EARLY[0])[0], cleanup.enter_context(contextlib.closing(api.connect()))
    download.request("POST", "/api/v1/backup")
    response, archive = download.getresponse(), b""
    api.post("/queues/ballast/purge")
    assert texts(consumer.drain("/queue/kept", persistent="true")) == EARLY
    while first.exists():
        client.send_all("/queue/ballast", [BALLAST] * 10, headers)
        api.post("/queues/ballast/purge")
        archive += response.read(1 << 20)
    (tmp_path / "archive").write_bytes(archive + response.read())
    succeeds("restore", tmp_path / "archive", "--data", tmp_path / "new")
    (tmp_path / "archive").unlink()
    assert "is sound" in succeeds("store", "verify", tmp_path / "new")
    restored = serve(tmp_path / "new")
    assert (restored.texts("kept", limit=1000), restored.get("/queues/ballast")["depth"]) == (EARLY, 60)


def test_a_backup_under_traffic_has_all_that_was_confirmed_and_the_users(new_broker, connect_to, serve, tmp_path):
    broker, confirmed, stop, archive = new_broker(), [], threading.Event(), tmp_path / "archive"
    (broker.data / "users.new").write_text('version = 1\n[[user]]\nname = "root"\npassword = "secret"\n')
    (broker.data / "users.new").rename(broker.data / "users.toml")
    client, login = (
        connect_to(broker, headers={"login": "root", "passcode": "secret"}),
        ["--user=root", "--password=secret"],
    )

    def send():
        while not stop.is_set():
            client.send("/queue/q", str(len(confirmed)), persistent="true")
            confirmed.append(str(len(confirmed)))

    with concurrent.futures.ThreadPoolExecutor() as pool, contextlib.ExitStack() as ending:
        sending = pool.submit(send)
        ending.callback(stop.set)
        before = wait_until(lambda: len(confirmed) > 50 and len(confirmed), "traffic")
        Cli(broker, *login)("backup", archive)
    sending.result()
    assert "in use" in fails("restore", archive, "--data", broker.data)
    succeeds("restore", archive, "--data", tmp_path / "new")
    users = tmp_path / "new/users.toml"
    assert users.read_bytes() == (broker.data / "users.toml").read_bytes()
    assert users.stat().st_mode & 0o777 == archive.stat().st_mode & 0o777 == 0o600
    found = [it["body"]["text"] for it in Cli(serve(tmp_path / "new").broker, *login).json("queue", "browse", "q")]
    assert len(found) >= before
    assert found == confirmed[: len(found)]


def test_a_bad_archive_leaves_nothing_behind(data, tmp_path, serve):
    archive, bad = tmp_path / "archive", tmp_path / "bad"
    succeeds("backup", archive, "--data", data)
    whole = archive.read_bytes()
    for content, cause in (
        (whole[:-1], "cut short"),
        (whole.replace(b"late-0100", b"late-0101"), "fails its checksum"),
        (whole[:8] + b"\2" + whole[9:], "use a newer Trunkline"),
        (b"", "not a backup"),
    ):
        bad.write_bytes(content)
        assert cause in fails("restore", bad, "--data", tmp_path / "new/data")
        assert not (tmp_path / "new").exists()
    assert "is not empty" in fails("restore", archive, "--data", data)
    assert "is not a backup" in fails("backup", data / "manifest-a", "--data", data)
    assert "holds no journal" in fails("backup", archive, "--data", tmp_path)
    assert (archive.read_bytes(), sorted(tmp_path.iterdir())) == (whole, [archive, bad, data])

    (data / "incomplete").touch()
    assert "has not finished" in refusal(tmp_path, "--data", data)
    succeeds("restore", archive, "--data", data)
    assert serve(data).texts("late", limit=1000) == LATE


def test_a_backup_of_a_damaged_journal_says_so(data, tmp_path):
    overwrite(*find(data, EARLY[100]))
    assert "fails its checksum" in fails("backup", tmp_path / "archive", "--data", data)
    assert "store salvage" in fails("restore", tmp_path / "archive", "--data", tmp_path / "new")
    assert "queue://early: 199 messages saved, 1 lost" in succeeds("store", "salvage", tmp_path / "new")
