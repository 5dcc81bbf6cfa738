"""A destination's limits, and what happens at them."""

import threading

import pytest

from support.client import DEAD_LETTERS, Refused, texts
from support.site import ONE_BY_ONE, plainly, without_restart, without_transaction
from support.waiting import wait_until
from support.wire import frame

pytestmark = pytest.mark.trunkline_only("sets policies")
QUEUE = "/queue/q"
TOPIC = "/topic/t"
STALLED = ONE_BY_ONE | {"activemq.prefetchSize": 1}
# Either holds two of the bodies.
LIMITS = pytest.mark.parametrize("limit", ["max_messages = 2", 'max_bytes = "25KB"'], ids=["messages", "bytes"])
A, B, C = (letter * 10_000 for letter in "abc")


def receipts(client, count):
    return {client.answer().headers["receipt-id"] for _ in range(count)}


def is_accepted(site, destination, body):
    try:
        site.send(destination, body)
    except Refused:
        return False
    return True


@LIMITS
def test_reject_refuses_until_there_is_room(policy, limit):
    site = policy(limit, 'when_full = "reject"')
    site.send_each(QUEUE, [A, B])
    site.interrupt()
    with pytest.raises(Refused, match="full"):
        site.send(QUEUE, "refused" + C)
    site.consume(QUEUE)
    site.send(QUEUE, C)
    assert site.holds(QUEUE) == [B, C]


@LIMITS
@pytest.mark.parametrize(("choice", "held", "dead"), [("drop-oldest", [B, C], []), ("dead-letter", [A, B], [C])])
def test_overflow(policy, limit, choice, held, dead):
    site = policy(limit, f'when_full = "{choice}"')
    site.send_each(QUEUE, [A, B])
    site.interrupt()
    site.send(QUEUE, C)
    site.interrupt()
    assert (site.holds(QUEUE), site.holds(DEAD_LETTERS)) == (held, dead)


def test_drop_oldest_starts_with_the_lowest_priority(policy):
    site = policy("max_messages = 3", 'when_full = "drop-oldest"')
    for body, priority in [("urgent", 9), ("old", 1), ("young", 1), ("new", 4)]:
        site.send(QUEUE, body, priority=priority)
    site.interrupt()
    assert site.holds(QUEUE) == ["urgent", "new", "young"]


@without_restart
def test_unacknowledged_messages_count(policy):
    site = policy("max_messages = 1", 'when_full = "reject"')
    consumer = site.listen(QUEUE, ONE_BY_ONE)
    site.send(QUEUE, "a")
    message = consumer.receive()
    assert not is_accepted(site, QUEUE, "b")
    site.settle("ack", consumer, message)
    assert is_accepted(site, QUEUE, "c")


@without_transaction
def test_rejected_commit_is_rolled_back_whole(policy):
    site = policy("max_messages = 1", 'when_full = "reject"')
    transaction = site.client.begin()
    for queue in ("/queue/other", QUEUE):
        site.client.send(queue, "rolled back", persistent="true", transaction=transaction)
    site.send(QUEUE, "first")
    with pytest.raises(Refused, match="full"):
        site.client.commit(transaction)
    site.interrupt()
    assert site.holds(QUEUE) + site.holds("/queue/other") == ["first"]


@without_restart
def test_message_over_the_size_limit_is_refused(policy):
    site = policy('max_message_size = "5KB"')
    assert [is_accepted(site, QUEUE, body) for body in (A, "small")] == [False, True]
    assert site.holds(QUEUE) == ["small"]


def test_message_over_the_size_limit_is_dead_lettered(policy):
    site = policy('max_message_size = "5KB"', 'when_full = "dead-letter"')
    site.send_each(QUEUE, [A, "small"])
    site.interrupt()
    assert (site.holds(QUEUE), site.holds(DEAD_LETTERS)) == (["small"], [A])


@without_transaction
def test_blocked_send_holds_up_no_acknowledgement_and_no_other_destination(policy):
    site = policy("max_messages = 1")
    site.send(QUEUE, "a")
    site.send("/queue/other", "waiting")
    site.interrupt()
    client = site.connect()
    for body in "bc":
        client.stomp.send(QUEUE, body, persistent="true", receipt=body)
    client.send("/queue/free", "passes", persistent="true")
    client.subscribe("/queue/other", **ONE_BY_ONE)
    client.ack(client.receive())
    assert [site.holds(queue) for queue in (QUEUE, "/queue/free", "/queue/other")] == [["a"], ["passes"], []]

    client.subscribe(QUEUE, **ONE_BY_ONE)
    for held, admitted in ("ab", "bc"):
        message = client.receive()
        assert texts([message]) == [held]
        client.stomp.ack(message.headers["ack"], receipt="ack")
        assert receipts(client, 2) == {"ack", admitted}
    client.disconnect()
    site.interrupt()
    assert site.holds(QUEUE) == ["c"]


@plainly
def test_blocked_commit_waits_as_a_whole_and_may_overshoot(policy):
    site = policy("max_messages = 1")
    site.send(QUEUE, "a")
    producer = site.connect()
    transaction = producer.begin()
    for queue, body in [("/queue/other", "x"), (QUEUE, "b"), (QUEUE, "c")]:
        producer.send(queue, body, persistent="true", transaction=transaction)
    producer.stomp.commit(transaction, receipt="commit")
    producer.send("/queue/free", "passes")
    assert site.holds("/queue/other") == []
    site.consume(QUEUE)
    assert receipts(producer, 1) == {"commit"}
    assert (site.holds(QUEUE), site.holds("/queue/other")) == (["b", "c"], ["x"])


def flood(wire, count):
    for number in range(count):
        wire.write(frame("SEND", {"destination": QUEUE, "number": number, "content-length": 1 << 20}, bytes(1 << 20)))


@plainly
def test_consumer_with_too_much_waiting_is_refused_and_can_still_acknowledge(policy, wire_to):
    site = policy("max_messages = 1")
    site.send(QUEUE, "a")
    wire = wire_to(site.broker).login()
    wire.confirm("SUBSCRIBE", {"destination": QUEUE, "id": 1} | ONE_BY_ONE)
    message = wire.expect("MESSAGE")
    flood(wire, 20)
    assert "full" in wire.expect("ERROR").headers["message"]
    wire.write(frame("ACK", {"id": message.headers["ack"]}))
    assert next(answer for answer in iter(wire.read, None) if answer.command == "MESSAGE").headers["number"] == "0"


@plainly
def test_producer_with_too_much_waiting_is_slowed_and_loses_nothing(policy, wire_to):
    site = policy("max_messages = 1")
    passed_the_limit = threading.Event()

    def produce(wire):
        flood(wire, 16)
        passed_the_limit.set()
        flood(wire, 16)

    producer = threading.Thread(target=produce, args=[wire_to(site.broker).login()])
    producer.start()
    wait_until(passed_the_limit.is_set, "the first sends")
    consumer = wire_to(site.broker).login()
    consumer.confirm("SUBSCRIBE", {"destination": QUEUE, "id": 1})
    assert [int(consumer.expect("MESSAGE").headers["number"]) for _ in range(32)] == [*range(16)] * 2
    producer.join()


@without_restart
@pytest.mark.parametrize(
    ("choice", "healthy_gets", "stalled_gets", "dead"),
    [("reject", "abc", "abc", ""), ("drop-oldest", "abcde", "ade", ""), ("dead-letter", "abcde", "abc", "de")],
)
def test_policy_applies_to_a_stalled_subscriber_at_its_quota(policy, choice, healthy_gets, stalled_gets, dead):
    site = policy("max_messages = 3", f'when_full = "{choice}"', match="topic://t")
    stalled, healthy = site.listen(TOPIC, STALLED), site.listen(TOPIC)
    assert "".join(texts(healthy.receive() for body in "abcde" if is_accepted(site, TOPIC, body))) == healthy_gets
    for body in stalled_gets:
        message = stalled.receive()
        assert texts([message]) == [body]
        stalled.ack(message)
    assert stalled.until_marker(TOPIC) == []
    assert site.holds(DEAD_LETTERS) == list(dead)


@plainly
def test_producer_blocked_by_a_stalled_subscriber_goes_on_when_that_leaves(policy):
    site = policy("max_messages = 2", match="topic://t")
    stalled = site.listen(TOPIC, STALLED)
    site.send_each(TOPIC, "ab")
    site.client.stomp.send(TOPIC, "c", receipt="blocked")
    site.send("/queue/free", "passes")
    stalled.drop()
    assert receipts(site.client, 1) == {"blocked"}


def test_abandoned_subscription_is_removed_with_its_messages(policy):
    site = policy('subscription_timeout = "300ms"', "max_messages = 1", 'when_full = "reject"', match="topic://t")
    abandoned = site.durable(TOPIC, **ONE_BY_ONE)
    site.send(TOPIC, "fills it")
    assert not is_accepted(site, TOPIC, "no room")
    abandoned.disconnect()
    site.interrupt()
    wait_until(lambda: is_accepted(site, TOPIC, "for nobody"), "the subscription to go")
    site.send(QUEUE, "on disk, and so is the removal before it")
    site.interrupt()
    assert site.durable(TOPIC).until_marker(TOPIC) == []
