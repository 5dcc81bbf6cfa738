"""Which consumer of a queue gets a message, and in which order."""

import pytest

from support.client import texts
from support.site import ONE_BY_ONE, plainly, without_restart

EXCLUSIVE = {"activemq.exclusive": "true"}
WINDOW_OF_ONE = ONE_BY_ONE | {"activemq.prefetchSize": 1}
FIRST = "JMSXGroupFirstForConsumer"
marks_handover = pytest.mark.differs("A STOMP consumer sees JMSXGroupFirstForConsumer; ActiveMQ leaves it out.")
configured = pytest.mark.trunkline_only("sets a policy")


def check_takeover(site, queue, first, second):
    site.send_each(queue, "abcd")
    assert texts(first.take(4)) == list("abcd")
    first.disconnect()
    site.send(queue, "after")
    assert texts(second.take(1)) == ["after"]


@without_restart
def test_exclusive_consumer_gets_everything_until_it_leaves(site, queue):
    plain = site.listen(queue)
    check_takeover(site, queue, site.listen(queue, EXCLUSIVE), plain)


@plainly
def test_exclusive_consumer_of_highest_priority_wins(site, queue):
    low = site.listen(queue, EXCLUSIVE)
    check_takeover(site, queue, site.listen(queue, EXCLUSIVE | {"activemq.priority": 5}), low)


@configured
@without_restart
def test_policy_makes_every_consumer_exclusive(policy):
    site = policy("exclusive = true")
    check_takeover(site, "/queue/q", site.listen("/queue/q"), site.listen("/queue/q"))


@without_restart
def test_lower_consumer_is_served_only_while_the_higher_has_no_room(site, queue):
    low = site.listen(queue)
    high = site.listen(queue, ONE_BY_ONE | {"activemq.priority": 5, "activemq.prefetchSize": 2})
    site.send_each(queue, "abc")
    assert (texts(high.take(2)), texts(low.take(1))) == (["a", "b"], ["c"])


@marks_handover
@without_restart
def test_group_stays_with_its_owner_until_that_leaves(site, queue):
    owner = site.listen(queue)
    site.send(queue, "a", JMSXGroupID="g")
    assert FIRST in owner.receive().headers
    heir = site.listen(queue)
    site.send_each(queue, "bcd", JMSXGroupID="g")
    assert [FIRST in message.headers for message in owner.take(3)] == [False] * 3
    owner.disconnect()
    site.send(queue, "e", JMSXGroupID="g")
    message = heir.receive()
    assert (message.body, message.headers[FIRST]) == (b"e", "true")


@pytest.mark.differs("An exclusive consumer takes over the groups of others; on ActiveMQ they stand still.")
@without_restart
def test_exclusive_consumer_takes_over_groups(site, queue):
    owner = site.listen(queue)
    site.send(queue, "a", JMSXGroupID="g")
    assert texts(owner.take(1)) == ["a"]
    exclusive = site.listen(queue, EXCLUSIVE)
    site.send(queue, "b", JMSXGroupID="g")
    assert texts(exclusive.take(1)) == ["b"]


@marks_handover
@without_restart
def test_negative_sequence_closes_a_group(site, queue):
    consumer = site.listen(queue)
    for sequence in (1, -1, 1):
        site.send(queue, "x", JMSXGroupID="g", JMSXGroupSeq=sequence)
        assert (FIRST in consumer.receive().headers) == (sequence == 1)


@pytest.mark.differs("A busy owner of a group holds up no other group; ActiveMQ stops after a page of 200 messages.")
def test_busy_owner_blocks_no_other_group(site, queue):
    site.client.send_all(queue, map(str, range(3000)), JMSXGroupID="busy", persistent="true")
    site.send(queue, "other", JMSXGroupID="free")
    site.interrupt()
    busy = site.listen(queue, WINDOW_OF_ONE)
    first = busy.receive()
    assert texts(site.listen(queue).take(1)) == ["other"]
    busy.ack(first)
    assert texts([first, busy.receive()]) == ["0", "1"]


@configured
@pytest.mark.parametrize(("prioritized", "order"), [("true", "951"), ("false", "195")])
def test_prioritized(policy, prioritized, order):
    site = policy(f"prioritized = {prioritized}")
    for priority in "195":
        site.send("/queue/q", priority, priority=priority)
    site.interrupt()
    assert [message.headers["priority"] for message in site.consume("/queue/q", 3)] == list(order)


@configured
def test_last_value_replaces_the_waiting_one_and_goes_to_the_back(policy):
    site = policy('last_value_key = "symbol"')
    site.send("/queue/q", "A1", symbol="A")
    site.send("/queue/q", "B1", symbol="B")
    site.send_each("/queue/q", ["no key", "no key"])
    site.interrupt()
    site.send("/queue/q", "A2", symbol="A")
    site.interrupt()
    assert site.holds("/queue/q") == ["B1", "no key", "no key", "A2"]


@configured
@without_restart
def test_last_value_leaves_a_delivered_message_with_its_consumer(policy):
    site = policy('last_value_key = "symbol"')
    consumer = site.listen("/queue/q", WINDOW_OF_ONE)
    site.send("/queue/q", "A1", symbol="A")
    delivered = consumer.receive()
    site.send_each("/queue/q", ["A2", "A3"], symbol="A")
    consumer.ack(delivered)
    assert texts([delivered, consumer.receive()]) == ["A1", "A3"]
