"""Destinations whose messages lie in journals of their own."""

import contextlib
import json
import shutil
import threading

import pytest
from stomp.exception import NotConnectedException

from support.broker import refusal
from support.client import Disconnected, texts
from support.commands import Cli, fails, succeeds
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("it is about Trunkline's store")

QUEUES = ("orders.eu", "audit", "plain")


class Site:
    def __init__(self, directory, new_broker):
        self.settings, self.far = directory / "trunkline.toml", directory / "far"
        self.settings.write_text(
            f'[[separate_store]]\nname = "orders"\nmatch = "orders.>"\ndirectory = "{self.far}"\n'
            '[[separate_store]]\nname = "audit"\nmatch = ["queue://audit", "topic://audit"]\n'
        )
        self.broker = new_broker("--config", self.settings)
        self.data = self.broker.data


@pytest.fixture
def site(tmp_path, new_broker):
    yield Site(tmp_path, new_broker)
    shutil.rmtree(tmp_path)


def send_to_all(client, body):
    transaction = client.begin()
    for queue in QUEUES:
        client.stomp.send(f"/queue/{queue}", f"{body} for {queue}", persistent="true", transaction=transaction)
    client.commit(transaction)


def held(client):
    return [[text.split()[0] for text in texts(client.drain(f"/queue/{queue}"))] for queue in QUEUES]


def queues_in(directory):
    content = b"".join(path.read_bytes() for path in directory.glob("segment-*"))
    return [queue for queue in QUEUES if f"x for {queue}".encode() in content]


def test_a_transaction_across_stores_is_whole_after_sigkill(site, connect_to):
    confirmed = []

    def commit_until_killed(client, round_number):
        with contextlib.suppress(Disconnected, OSError, NotConnectedException):
            for number in range(100_000):
                send_to_all(client, body := f"{round_number}-{number}")
                confirmed.append(body)

    for round_number in (1, 2, 3):
        sender = threading.Thread(target=commit_until_killed, args=(connect_to(site.broker), round_number))
        sender.start()
        wait_until(lambda enough=20 * round_number: len(confirmed) > enough, "commits")
        site.broker.restart()
        sender.join()
    first, *others = held(connect_to(site.broker))
    assert others == [first, first]
    assert [body for body in first if body in confirmed] == confirmed


def test_messages_lie_apart_and_the_tools_reach_them(site, connect_to, new_broker, tmp_path):
    send_to_all(connect_to(site.broker), "x")
    Cli(site.broker)("backup", tmp_path / "running")
    assert site.broker.stop() == 0
    assert [queues_in(it) for it in (site.far, site.data / "stores/audit", site.data)] == [[it] for it in QUEUES]
    succeeds("backup", tmp_path / "stopped", "--data", site.data)
    assert "the journal is sound" in succeeds("store", "verify", site.data)

    segment = next(path for path in site.far.glob("segment-*") if b"x for" in path.read_bytes())
    segment.write_bytes(segment.read_bytes().replace(b"x for", b"y for"))
    assert str(segment) in fails("store", "verify", site.data)
    report = json.loads(succeeds("store", "salvage", site.data, "--to", tmp_path / "salvaged", "--json"))
    assert str(segment) in [fault["file"] for fault in report["faults"]]
    assert held(connect_to(new_broker(data=tmp_path / "salvaged"))) == [[], ["x"], ["x"]]
    assert report["lost"] == 1

    for archive in ("running", "stopped"):
        succeeds("restore", tmp_path / archive, "--data", restored := tmp_path / f"from-{archive}")
        assert held(connect_to(new_broker("--config", site.settings, data=restored))) == [["x"]] * 3


def test_a_store_is_never_mistaken_or_forgotten(site, connect_to, tmp_path):
    send_to_all(connect_to(site.broker), "x")
    assert site.broker.stop() == 0
    assert "another store's messages" in refusal(tmp_path, "--config", site.settings, "--data", "other")
    away = site.far.rename(tmp_path / "away")
    assert "its journal is not there" in refusal(tmp_path, "--config", site.settings, "--data", site.data)
    away.rename(site.far)
    site.settings.write_text("")
    site.broker.start()
    assert "stays until it is drained" in site.broker.output()
    assert held(connect_to(site.broker)) == [["x"]] * 3


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('name = "../up"\nmatch = "q"', "letters, digits"),
        ('name = "a"', "`match` is missing"),
        ('name = "a"\nmatch = "q"\n[[separate_store]]\nname = "A"\nmatch = "r"', "another store has this name"),
        ('name = "a"\nmatch = "q"\ndirectory = "trunkline-data"', "a directory of its own"),
    ],
)
def test_mistakes_are_named(tmp_path, settings, cause):
    (tmp_path / "trunkline.toml").write_text(f"[[separate_store]]\n{settings}\n")
    assert cause in refusal(tmp_path, "--config", "trunkline.toml")
