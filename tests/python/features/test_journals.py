"""Journal queues, and replay from them."""

from datetime import UTC, datetime

import pytest

from support.client import Refused, texts
from support.site import HOUR_MS, now_ms, plainly
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("sets policies")
QUEUE = "/queue/q"
JOURNAL = "/queue/Journal.Queue.q"
REPLAY = "/topic/Trunkline.Journal.Replay"
FOR_A_WEEK = 'journal_age = "7d"'


def instant_between_arrivals():
    before_ms = now_ms()
    wait_until(lambda: now_ms() > before_ms + 2, "the clock to move on")
    return before_ms + 1


def as_text(milliseconds):
    return f"{datetime.fromtimestamp(milliseconds // 1000, UTC):%Y-%m-%dT%H:%M:%S}.{milliseconds % 1000:03}Z"


def test_journal_keeps_every_message_consumed_or_not(policy):
    site = policy(FOR_A_WEEK)
    site.send(QUEUE, "a")
    site.consume(QUEUE)
    site.send(QUEUE, "b", priority=9, expires=now_ms() + 50)
    site.await_held("/queue/ActiveMQ.DLQ")
    site.send(QUEUE, "c")
    site.interrupt()
    assert (site.holds(JOURNAL), site.holds(QUEUE)) == (["a", "b", "c"], ["c"])


def test_journal_of_a_topic_with_no_subscriber_is_replayed(policy):
    site = policy(FOR_A_WEEK, match="topic://t")
    site.send_each("/topic/t", "ab")
    site.interrupt()
    assert site.holds("/queue/Journal.Topic.t") == ["a", "b"]
    subscriber = site.listen("/topic/t")
    site.send(REPLAY, "", destination_name="topic://t")
    assert texts(subscriber.take(2)) == ["a", "b"]


@plainly
def test_journal_cannot_be_consumed(policy):
    site = policy(FOR_A_WEEK)
    site.send(QUEUE, "a")
    with pytest.raises(Refused, match=r"(?i)journal"):
        site.listen(JOURNAL)
    assert texts(site.listen("/queue/>").until_marker(QUEUE, persistent="true")) == ["a"]
    assert site.holds(JOURNAL)[0] == "a"


def test_journal_size_drops_the_oldest(policy):
    site = policy('journal_size = "25KB"')
    bodies = [letter * 10_000 for letter in "abcd"]
    site.send_each(QUEUE, bodies)
    site.interrupt()
    wait_until(lambda: site.holds(JOURNAL) == bodies[2:], "the journal to be trimmed")
    assert site.holds(QUEUE) == bodies


def test_journal_age_drops_the_copy_only(policy):
    site = policy('journal_age = "200ms"')
    site.send(QUEUE, "a", AMQ_REPORT_TO="reports")
    site.interrupt()
    wait_until(lambda: site.holds(JOURNAL) == [], "the copy to age")
    assert site.holds(QUEUE) + site.holds("/queue/ActiveMQ.DLQ") + site.holds("/queue/reports") == ["a"]


def test_replay_makes_new_messages_that_are_not_journalled_again(policy):
    site = policy(FOR_A_WEEK)
    site.send_each(QUEUE, "ab", expires=now_ms() + HOUR_MS, colour="red")
    old_ids = [message.headers["message-id"] for message in site.consume(QUEUE, 2)]
    site.interrupt()
    site.send(REPLAY, "", destination_name="q")
    site.await_held(QUEUE, 2)
    site.interrupt()
    copies = site.browse(QUEUE)
    assert [copy.headers["AMQ_REPLAY_OF"] for copy in copies] == old_ids
    assert [(copy.headers["expires"], copy.headers["colour"]) for copy in copies] == [("0", "red")] * 2
    assert len({*old_ids, *(copy.headers["message-id"] for copy in copies)}) == 4
    assert texts(copies) == site.holds(JOURNAL) == ["a", "b"]


@pytest.mark.parametrize("spell", [str, as_text])
def test_replay_of_a_span_to_another_destination(policy, spell):
    site = policy(FOR_A_WEEK)
    instants = []
    for body in "abc":
        site.send(QUEUE, body)
        instants.append(spell(instant_between_arrivals()))
    site.interrupt()
    spans = {"b": {"from": instants[0], "until": instants[1]}, "a": {"until": instants[0]}, "bc": {"from": instants[0]}}
    for expected, span in spans.items():
        site.send(REPLAY, "", span | {"reply-to": f"/queue/{expected}"}, destination_name="q")
        assert texts(site.await_held(f"/queue/{expected}", len(expected))) == list(expected)
    assert site.holds(QUEUE) == list("abc")


@plainly
@pytest.mark.parametrize(
    ("request_headers", "cause"),
    [
        ({}, "destination_name"),
        ({"destination_name": "x"}, "journal"),
        ({"destination_name": "q", "from": "now"}, "from"),
    ],
)
def test_invalid_replay_is_refused(policy, request_headers, cause):
    site = policy(FOR_A_WEEK)
    site.send(QUEUE, "a")
    with pytest.raises(Refused, match=cause):
        site.send(REPLAY, "", request_headers)
