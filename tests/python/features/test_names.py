"""Wildcards, composite destinations and virtual topics."""

import pytest

from support.client import DEAD_LETTERS, Refused, texts
from support.site import ONE_BY_ONE, plainly, without_restart


def test_wildcard_consumer_serves_existing_and_later_queues(site, queue):
    site.send(f"{queue}.a.x", "existing")
    site.send(f"{queue}.a.b.x", "too deep")
    site.interrupt()
    consumer = site.listen(f"{queue}.*.x")
    site.send(f"{queue}.b.x", "later")
    received = {message.headers["destination"]: message.body for message in consumer.take(2)}
    assert received == {f"{queue}.a.x": b"existing", f"{queue}.b.x": b"later"}
    assert site.holds(f"{queue}.a.b.x") == ["too deep"]


@without_restart
@pytest.mark.parametrize(("pattern", "matched"), [(".*", [".a"]), (".>", ["", ".a", ".a.b"])])
def test_wildcard_on_topics(site, topic, pattern, matched):
    subscriber = site.listen(topic + pattern)
    for suffix in ("", ".a", ".a.b", "x.a"):
        site.send(topic + suffix, f"to {suffix}")
    assert texts(subscriber.until_marker(f"{topic}.a", persistent="true")) == [f"to {suffix}" for suffix in matched]


def test_durable_wildcard_subscription_keeps_messages_of_later_topics(site, topic, name):
    site.durable(f"{topic}.>", name).disconnect()
    site.interrupt()
    site.send(f"{topic}.new", "kept")
    site.interrupt()
    assert texts(site.durable(f"{topic}.>", name).take(1)) == ["kept"]


def test_composite_send_reaches_each_member_once(site, queue, topic, name):
    site.durable(topic, name).disconnect()
    site.send(f"{queue}.a,{queue}.b,{topic}", "all")
    site.consume(f"{queue}.a")
    site.interrupt()
    assert (site.holds(f"{queue}.a"), site.holds(f"{queue}.b")) == ([], ["all"])
    assert texts(site.durable(topic, name).until_marker(topic, persistent="true")) == ["all"]


@plainly
def test_composite_consumer_gets_what_is_sent_to_each_member(site, queue):
    consumer = site.listen(f"{queue}.a,{queue}.b")
    site.client.send(f"{queue}.a", "a")
    site.client.send(f"{queue}.b", "b")
    assert sorted(texts(consumer.take(2))) == ["a", "b"]


@pytest.mark.differs(
    "A STOMP subscription with a receipt gets what waits in a composite's queues; ActiveMQ wakes none of them."
)
def test_composite_consumer_serves_each_member(site, queue):
    site.send(f"{queue}.a", "a")
    site.send(f"{queue}.b", "b")
    assert sorted(texts(site.consume(f"{queue}.a,{queue}.b", 2))) == ["a", "b"]
    site.interrupt()
    assert site.holds(f"{queue}.a") + site.holds(f"{queue}.b") == []


@pytest.mark.trunkline_only("sets a policy")
def test_composite_send_is_atomic(policy):
    site = policy("max_messages = 1", 'when_full = "reject"')
    site.send("/queue/q", "fills it")
    with pytest.raises(Refused):
        site.send("/queue/a,/queue/q,/queue/z", "all or none")
    site.interrupt()
    assert site.holds("/queue/a") + site.holds("/queue/q") + site.holds("/queue/z") == ["fills it"]


def test_virtual_topic_feeds_every_existing_consumer_queue(site, name):
    topic = f"/topic/VirtualTopic.{name}"
    first, second, late = (f"/queue/Consumer.{group}.VirtualTopic.{name}" for group in "ABC")
    for queue in (first, second):
        site.listen(queue, ONE_BY_ONE).disconnect()
    site.interrupt()
    subscriber = site.listen(topic)
    site.send(topic, "event")
    assert texts(subscriber.take(1)) == ["event"]
    site.interrupt()
    assert [site.holds(queue) for queue in (first, second, late)] == [["event"], ["event"], []]


@pytest.mark.trunkline_only("configures virtual topics")
def test_configured_virtual_topics_replace_the_convention(serve):
    site = serve('[[virtual_topic]]\nmatch = "events.>"\nprefix = "Worker.*."\n[[virtual_topic]]\nmatch = "logs"\n')
    queues = ["Worker.A.events.eu", "Consumer.A.logs", "Consumer.A.events.eu", "Consumer.A.VirtualTopic.T"]
    for queue in queues:
        site.listen(f"/queue/{queue}").disconnect()
    for topic in ("events.eu", "logs", "VirtualTopic.T"):
        site.send(f"/topic/{topic}", topic)
    site.interrupt()
    assert [site.holds(f"/queue/{queue}") for queue in queues] == [["events.eu"], ["logs"], [], []]


def test_wildcard_consumer_of_virtual_topics_has_a_queue_that_collects(site, name):
    topic = f"/topic/VirtualTopic.{name}"
    wide, narrow, other = (f"/queue/Consumer.{group}.VirtualTopic.{name}.{rest}" for group, rest in ("A>", "A*", "B>"))
    for queue in (narrow, wide, other):
        site.listen(queue, ONE_BY_ONE).disconnect()
    site.interrupt()
    for suffix in (".a", "x.a", ".a.b", ".c"):
        site.send(topic + suffix, suffix)
    site.interrupt()
    for queue, bodies in ((wide, [".a", ".a.b", ".c"]), (narrow, [".a", ".c"]), (other, [".a", ".a.b", ".c"])):
        consumer = site.listen(queue, ONE_BY_ONE)
        assert texts(consumer.take(len(bodies))) == bodies


@pytest.mark.differs("A wildcard consumer gets a virtual topic's message once; ActiveMQ gives it one from each queue.")
@without_restart
def test_wildcard_consumer_of_virtual_topics_gets_a_message_once(site, name):
    topic, queue = f"/topic/VirtualTopic.{name}", f"/queue/Consumer.A.VirtualTopic.{name}"
    site.listen(f"{queue}.a").disconnect()
    consumer = site.listen(f"{queue}.>")
    site.send(f"{topic}.a", "has a queue")
    site.send(f"{topic}.b", "has none")
    assert texts(consumer.until_marker(f"{topic}.b", persistent="true")) == ["has a queue", "has none"]


@pytest.mark.parametrize("rest", ["a", ">"])
def test_retroactive_consumer_of_a_virtual_topic_starts_with_the_retained_message(site, name, rest):
    site.send(f"/topic/VirtualTopic.{name}.a", "kept", {"ActiveMQ.Retain": "true"})
    site.interrupt()
    consumer = site.listen(f"/queue/Consumer.A.VirtualTopic.{name}.{rest}", {"activemq.retroactive": "true"})
    assert texts(consumer.until_marker(f"/topic/VirtualTopic.{name}.a", persistent="true")) == ["kept"]


@pytest.mark.trunkline_only("sets policies and routes")
@pytest.mark.parametrize("persistent", ["true", "false"])
def test_queues_of_a_virtual_topic_have_their_own_policies_and_routes(serve, persistent):
    site = serve(
        '[[policy]]\nmatch = "Consumer.A.>"\npriority = 9\njournal_age = "1h"\n'
        '[[route]]\nfrom = "Consumer.B.>"\nto = ["routed", "topic://VirtualTopic.T"]\n'
    )
    changed, routed, plain = (f"/queue/Consumer.{group}.VirtualTopic.T" for group in "ABC")
    for queue in (changed, routed, plain):
        site.listen(queue).disconnect()
    site.interrupt()
    site.send("/topic/VirtualTopic.T", "event", persistent=persistent)
    queues = (changed, "/queue/Journal.Queue.Consumer.A.VirtualTopic.T", routed, "/queue/routed", plain, DEAD_LETTERS)
    priorities = [[message.headers["priority"] for message in site.browse(queue)] for queue in queues]
    assert priorities == [["9"], ["9"], [], ["4"], ["4"], ["4"]]
