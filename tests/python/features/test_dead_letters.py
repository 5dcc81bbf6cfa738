"""Where poison and expired messages go, and redelivery by the broker."""

import pytest

from support.client import DEAD_LETTERS, texts
from support.site import HOUR_MS, ONE_BY_ONE, headers_of, now_ms, plainly, without_restart

pytestmark = pytest.mark.trunkline_only("sets policies")
QUEUE = "/queue/q"


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        ([], "ActiveMQ.DLQ"),
        (['dead_letter = "own"'], "ActiveMQ.DLQ.Queue.q"),
        (['dead_letter_queue = "graveyard"'], "graveyard"),
        (['dead_letter = "own"', 'dead_letter_prefix = "DLQ."'], "DLQ.q"),
    ],
    ids=["shared", "own", "named", "prefixed"],
)
def test_poison_keeps_its_id_and_says_where_it_was_and_why(policy, lines, name):
    site = policy(*lines)
    expires = now_ms() + HOUR_MS
    site.send(QUEUE, "poison", expires=expires)
    [poison] = site.consume(QUEUE, verb="nack")
    site.interrupt()
    [dead] = site.browse(f"/queue/{name}")
    facts = headers_of(dead, "message-id", "original-destination", "originalExpiration", "expires")
    assert facts == [poison.headers["message-id"], QUEUE, str(expires), "0"]
    assert "NACK" in dead.headers["dlqDeliveryFailureCause"]
    assert site.holds(QUEUE) == []


@without_restart
def test_topic_has_its_own_dead_letter_queue(policy):
    site = policy('dead_letter = "own"', match="topic://t")
    subscriber = site.durable("/topic/t", **ONE_BY_ONE)
    site.send("/topic/t", "poison")
    site.settle("nack", subscriber, subscriber.receive())
    assert site.holds("/queue/ActiveMQ.DLQ.Topic.t") == ["poison"]


def test_discard_keeps_no_dead_letter(policy):
    site = policy('dead_letter = "discard"')
    site.send(QUEUE, "poison")
    site.consume(QUEUE, verb="nack")
    site.interrupt()
    assert site.holds(QUEUE) + site.holds(DEAD_LETTERS) == []


@pytest.mark.parametrize(("setting", "dead"), [("true", ["stale"]), ("false", [])])
def test_dead_letter_expired(policy, setting, dead):
    site = policy(f"dead_letter_expired = {setting}")
    site.send(QUEUE, "stale", expires=now_ms() + 100, AMQ_REPORT_TO="reports")
    site.interrupt()
    site.await_held("/queue/reports")
    assert (site.holds(QUEUE), site.holds(DEAD_LETTERS)) == ([], dead)


@pytest.mark.parametrize(("setting", "dead"), [("true", [["true", "NON_PERSISTENT"]]), ("false", [])])
def test_dead_letter_non_persistent(policy, setting, dead):
    site = policy(f"dead_letter_non_persistent = {setting}")
    site.send(QUEUE, "poison", persistent="false")
    site.consume(QUEUE, verb="nack")
    site.interrupt()
    assert [headers_of(message, "persistent", "originalDeliveryMode") for message in site.browse(DEAD_LETTERS)] == dead


def test_message_rejected_in_the_dead_letter_queue_stays_there(serve):
    site = serve()
    site.send(QUEUE, "poison")
    site.consume(QUEUE, verb="nack")
    site.consume(DEAD_LETTERS, verb="nack")
    site.interrupt()
    assert site.holds(DEAD_LETTERS) == ["poison"]


def test_broker_redelivers_with_back_off_and_then_gives_up(policy):
    site = policy("redelivery_attempts = 2", 'redelivery_delay = "100ms"', "redelivery_multiplier = 3")
    site.send(QUEUE, "poison")
    start_ms = now_ms()
    for waited_ms in (0, 100, 400):
        assert site.holds(DEAD_LETTERS) == []
        assert texts(site.consume(QUEUE, verb="nack")) == ["poison"]
        assert now_ms() >= start_ms + waited_ms
        site.interrupt()
    assert (site.holds(QUEUE), site.holds(DEAD_LETTERS)) == ([], ["poison"])


@plainly
def test_redelivery_waits_no_longer_than_its_maximum(policy):
    waits = ['redelivery_delay = "20ms"', "redelivery_multiplier = 100", 'redelivery_delay_max = "50ms"']
    site = policy("redelivery_attempts = 4", *waits)
    site.send(QUEUE, "poison")
    assert texts(site.consume(QUEUE, 5, verb="nack")) == ["poison"] * 5
    assert site.holds(DEAD_LETTERS) == ["poison"]


def test_others_flow_while_a_message_waits_for_redelivery(policy):
    site = policy("redelivery_attempts = 1", 'redelivery_delay = "1h"')
    site.send(QUEUE, "poison")
    site.consume(QUEUE, verb="nack")
    site.interrupt()
    assert site.listen(QUEUE).until_marker(QUEUE) == []
    assert site.holds(DEAD_LETTERS) == []


@without_restart
def test_broker_redelivers_to_the_one_subscriber_that_rejected(policy):
    site = policy("redelivery_attempts = 1", 'redelivery_delay = "20ms"', match="topic://t")
    other, subscriber = site.listen("/topic/t"), site.listen("/topic/t", ONE_BY_ONE)
    site.send("/topic/t", "poison")
    for _ in range(2):
        assert site.holds(DEAD_LETTERS) == []
        site.settle("nack", subscriber, subscriber.receive())
    assert site.holds(DEAD_LETTERS) == ["poison"]
    assert texts(other.until_marker("/topic/t", persistent="true")) == ["poison"]
