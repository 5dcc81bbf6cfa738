"""`trunkline drain`, from a real Artemis whose port takes only Core."""

import contextlib
import subprocess
from pathlib import Path

import pytest

from support.api import Api, at
from support.broker import OPENWIRE_PORT, ROOT, Broker
from support.drain import Move

pytestmark = pytest.mark.trunkline_only("it moves messages into Trunkline")

HOUR_MS = 3_600_000
# The types of Core's packets, and the consumer that takes management's replies.
ACKNOWLEDGE, COMMIT, MANAGEMENT = 81, 43, 1


def commits_of_backlogs():
    last = [b""]

    def matches(frame):
        before, last[0] = last[0], frame
        return frame[4] == COMMIT and before[4] == ACKNOWLEDGE and int.from_bytes(before[13:21], "big") != MANAGEMENT

    return matches


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    quick = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
    broker = Broker(tmp_path_factory.mktemp("artemis"), kind="artemis", ports=[OPENWIRE_PORT], environment=quick)
    with contextlib.closing(broker):
        broker.start()
        yield broker


@pytest.fixture(scope="module")
def core():
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{ROOT}/target/jars/artemis/*"]
    command = [*java, Path(__file__).with_name("CoreClient.java")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:

        def ask(verb, broker, *words, options=""):
            print(verb, broker.url + options, *words, file=client.stdin, flush=True)
            answer = client.stdout.readline()
            assert answer.endswith("\n")
            assert "Exception" not in answer
            return answer.strip().split("\t")

        yield ask


def bodies(described):
    return [text[1:].split(",")[0] for text in described]


def moved(summary, kind):
    return {entry["name"]: entry["moved"] for entry in summary[kind]}


def test_queues_and_subscriptions_are_found_and_arrive_as_they_were(old, new_broker, core, cleanup, name):
    new = new_broker()
    sent = core("assort", old, name) + core("assort", old, name, options="?compressLargeMessage=true")
    core("bind", old, f"{name}-bound")
    core("address", old, f"{name}-bound", 3)
    for verb in ("durable", "shared"):
        core(verb, old, f"{name}-news")
    core("publish", old, f"{name}-news", 3)
    core("delay", old, f"{name}-later", 1, HOUR_MS)

    move = cleanup.enter_context(contextlib.closing(Move(old, new)))
    summary = move.finish()
    assert moved(summary, "queues").items() >= {name: 8, f"{name}-bound.queue": 2, f"{name}-later": 0}.items()
    assert moved(summary, "subscriptions") == {f"{name}-news.own\\.one": 2, f"{name}-news-all": 3}
    assert (summary["schedules"], move.finish()["messages"]) == (1, 0)

    assert core("take", new, name, 8) == sent
    assert bodies(core("durable", new, f"{name}-news", 2)) == ["m1", "m2"]
    assert bodies(core("shared", new, f"{name}-news", 3)) == ["m0", "m1", "m2"]
    core("address", new, f"{name}-bound", 2)
    assert bodies(core("take", new, f"{name}-bound::{name}-bound.queue", 3)) == ["m1", "m2", "m1"]
    assert [job["body"]["text"] for job in Api(new).get("/schedules")["items"]] == ["m0"]


def test_kills_at_each_commit_lose_and_repeat_nothing(old, new_broker, core, cleanup, name):
    new = new_broker()
    core("fill", old, name, 4500)
    core("delay", old, name, 1, HOUR_MS)
    move = cleanup.enter_context(contextlib.closing(Move(old, new)))
    move.arguments += ["--queue", name]
    move.interrupt(move.new, passes=False)
    move.interrupt(move.new, passes=True)
    early = bodies(core("take", new, name, 500))
    move.interrupt(move.old, passes=False, at=commits_of_backlogs())
    move.interrupt(move.old, passes=True, at=commits_of_backlogs())
    move.interrupt(move.new, passes=True, count=2, kills_broker=True)
    move.interrupt(move.old, passes=False, at=commits_of_backlogs(), kills_broker=True)
    assert move.finish()["complete"]
    assert early + bodies(core("take", new, name, 4000)) == [f"m{number}" for number in range(4500)]
    Api(new).await_counts(at("queues", name), depth=0)
    assert len(Api(new).get("/schedules")["items"]) == 1


def test_what_cannot_be_moved_is_named_and_stays(old, new_broker, core, cleanup, tmp_path, name):
    (tmp_path / "small.toml").write_text('[limits]\nmessage_size = "1MB"\n')
    small, new = new_broker("--config", tmp_path / "small.toml"), new_broker()
    core("shared", old, name)
    core("postpone", old, name, 1, HOUR_MS)
    sent = core("assort", old, f"{name}-big")
    move = cleanup.enter_context(contextlib.closing(Move(old, small)))
    named = ["--queue", f"{name}-all", "--queue", f"{name}-big", "--queue", "absent"]
    left = {entry["what"]: entry["cause"] for entry in move.finish(*named, status=1)["left"]}
    assert "1 messages are scheduled" in left[f"subscription {name}-all"]
    assert "limit" in left[f"queue {name}-big"]
    assert "none of this name" in left["queue absent"]
    first = core("take", small, f"{name}-big", 2)
    cleanup.enter_context(contextlib.closing(Move(old, new))).finish("--queue", f"{name}-big")
    assert first + core("take", new, f"{name}-big", 2) == sent
    # So that another test's drain of everything leaves nothing.
    core("forget", old, f"{name}-all")
