"""The ways to reach a destination other than by a plain send or subscription."""

import pytest
from proton.reactor import Copy

from support.client import Refused, texts
from support.logins import Amqp, Denied, Mqtt3, Mqtt5, NotAdmitted

pytestmark = pytest.mark.trunkline_only("ActiveMQ is configured in another way")

SCHEDULER = "/topic/ActiveMQ.Scheduler.Management"
REPLAY = "/topic/Trunkline.Journal.Replay"
LATER = {"AMQ_SCHEDULED_DELAY": "3600000"}


def test_browsing_is_reading(ruled, name):
    ruled.login("boss").send(f"/queue/shared.{name}", "kept")
    with pytest.raises(Denied):
        ruled.login("writer").subscribe(f"/queue/shared.{name}", browser="true")
    with pytest.raises(Denied):
        ruled.login("writer", Amqp).listen(f"shared.{name}", options=Copy())
    reader = ruled.login("reader")
    reader.subscribe(f"/queue/shared.{name}", browser="true")
    assert reader.get() == "kept"


def test_a_refused_send_undoes_its_transaction(ruled, name):
    ann = ruled.login("ann")
    transaction = ann.begin()
    ann.send(f"/queue/open.{name}", "half", transaction=transaction)
    with pytest.raises(Denied):
        ann.send(f"/queue/home.bob.{name}", "half", transaction=transaction)
    with pytest.raises(Denied, match="rolled back"):
        ann.commit(transaction)
    assert ann.drain(f"/queue/open.{name}") == []


def test_a_retained_message_is_set_cleared_and_read_by_right(ruled, name):
    topic, ann, bob = f"topic://home.ann.{name}", ruled.login("ann", Mqtt5), ruled.login("bob", Mqtt5)
    ann.put(topic, "kept", retain=True)
    for attempt in (lambda: bob.put(topic, "", retain=True), lambda: bob.listen(topic), lambda: bob.listen(">")):
        with pytest.raises(Denied):
            attempt()
    ann.listen(topic)
    assert ann.get() == "kept"


@pytest.mark.parametrize("protocol", [Mqtt3, Mqtt5])
def test_a_will_needs_the_right_to_write(ruled, protocol, name):
    topic, boss = f"topic://home.ann.{name}", ruled.login("boss")
    boss.listen(topic)
    with pytest.raises(NotAdmitted, match="Not authorized"):
        ruled.login("bob", protocol, will=topic)
    ruled.login("ann", protocol, will=topic).crash()
    assert boss.get() == "gone"
    assert boss.until_marker(f"/topic/home.ann.{name}") == []


def test_a_scheduled_message_is_checked_when_it_is_handed_over(ruled, name):
    with pytest.raises(Denied):
        ruled.login("bob").send(f"/queue/home.ann.{name}", "later", LATER)


def test_the_scheduler_shows_and_removes_nothing_of_others(ruled, name):
    ann, bob, boss = (ruled.login(user) for user in ("ann", "bob", "boss"))
    ann.send(f"/queue/home.ann.{name}", name, LATER)

    def jobs():
        boss.send(SCHEDULER, "", {"AMQ_SCHEDULER_ACTION": "BROWSE", "reply-to": f"/queue/{name}"})
        return [job.headers["scheduledJobId"] for job in boss.drain(f"/queue/{name}") if job.body == name.encode()]

    (job,) = jobs()
    removal = {"AMQ_SCHEDULER_ACTION": "REMOVE", "scheduledJobId": job}
    browse = {"AMQ_SCHEDULER_ACTION": "BROWSE", "reply-to": f"/queue/open.{name}"}
    for request in (browse, {"AMQ_SCHEDULER_ACTION": " removeAll"}, removal, removal | {"AMQ_SCHEDULED_DELAY": "1"}):
        with pytest.raises(Denied):
            bob.send(SCHEDULER, "", request)
    with pytest.raises(Denied):
        bob.send(f"/queue/open.{name},{SCHEDULER}", "", removal)
    with pytest.raises(Denied):
        bob.send(SCHEDULER, "", removal | {"scheduledJobId": "one to come"}, transaction=bob.begin())
    assert jobs() == [job]
    ann.send(SCHEDULER, "", removal)
    assert jobs() == []


def test_a_report_goes_only_where_its_sender_may_write(ruled, name):
    ann = ruled.login("ann")
    for target in (f"home.bob.{name}", SCHEDULER):
        with pytest.raises(Denied):
            ann.send(f"/queue/open.{name}", "certified", AMQ_REPORT_TO=target)
    ann.send(f"/queue/open.{name}", "certified", AMQ_REPORT_TO=f"home.ann.{name}")
    assert texts(ann.drain(f"/queue/open.{name}")) == ["certified"]


def test_a_journal_is_as_private_as_its_destination(ruled, name):
    source, ann, bob = f"home.ann.logged.{name}", ruled.login("ann"), ruled.login("bob")
    ann.send(f"/queue/{source}", "private")
    for journal in (source, "home.*.logged.>"):
        with pytest.raises(Denied):
            bob.subscribe(f"/queue/Journal.Queue.{journal}", browser="true")
    for user, target in ((bob, f"/queue/open.{name}"), (ann, f"/queue/home.bob.{name}"), (ann, SCHEDULER)):
        with pytest.raises(Denied):
            user.send(REPLAY, "", {"destination_name": source, "reply-to": target})
    ann.send(REPLAY, "", {"destination_name": source, "reply-to": f"/queue/open.{name}"})
    assert texts(bob.drain(f"/queue/open.{name}")) == ["private"]
    ann.subscribe(f"/queue/Journal.Queue.{source}", browser="true")
    assert ann.get() == "private"


def test_a_virtual_topic_is_written_as_a_topic_and_read_as_a_queue(ruled, name):
    topic, queue = f"topic://VirtualTopic.{name}", f"queue://Consumer.ann.VirtualTopic.{name}"
    ann, bob = ruled.login("ann"), ruled.login("bob")
    ann.listen(queue)
    for attempt in (lambda: bob.listen(queue), lambda: bob.listen(topic), lambda: ann.put(topic, "ann's")):
        with pytest.raises(Denied):
            attempt()
    ruled.login("writer").put(topic, "writer's")
    assert ann.get() == "writer's"


def test_advisories_need_a_right_except_those_of_temporary_destinations(ruled):
    nobody = ruled.login("nobody")
    nobody.subscribe("/topic/ActiveMQ.Advisory.TempQueue,/topic/ActiveMQ.Advisory.TempTopic")
    for topic in ("Connection", "Queue", "*", ">"):
        with pytest.raises(Denied):
            nobody.subscribe(f"/topic/ActiveMQ.Advisory.{topic}")
    with pytest.raises(Denied):
        nobody.send("/topic/ActiveMQ.Advisory.TempQueue", "forged")
    ruled.login("boss").subscribe("/topic/ActiveMQ.Advisory.Connection")


def test_a_temporary_queue_is_read_by_its_owner_and_written_by_right(ruled, name):
    ann, bob, nobody = (ruled.login(user) for user in ("ann", "bob", "nobody"))
    with pytest.raises(Denied):
        nobody.subscribe("/temp-queue/replies")
    ann.subscribe("/temp-queue/replies")
    ann.send(f"/queue/open.{name}", "request", {"reply-to": "/temp-queue/replies"})
    (request,) = bob.drain(f"/queue/open.{name}")
    with pytest.raises(Refused, match="another connection"):
        bob.subscribe(request.headers["reply-to"])
    with pytest.raises(Denied):
        nobody.send(request.headers["reply-to"], "nobody's")
    bob.send(request.headers["reply-to"], "bob's")
    assert ann.get() == "bob's"


def test_nobody_signs_with_anothers_name(ruled, name):
    topic, boss = f"topic://open.{name}", ruled.login("boss")
    amqp, mqtt, picky = ruled.login("bob", Amqp), ruled.login("bob", Mqtt5), ruled.login("bob")
    for listener in (boss, amqp, mqtt):
        listener.listen(topic)
    picky.subscribe(f"/topic/open.{name}", selector="JMSXUserID = 'boss' OR last = 'yes'")
    ruled.login("ann", Amqp).put(topic, "field", user_id=b"boss")
    ruled.login("ann", Amqp).put(topic, "property", properties={"JMSXUserID": "boss"})
    ruled.login("ann", Mqtt5).put(topic, "property", UserProperty=("JMSXUserID", "boss"))
    ruled.login("ann").send(f"/topic/open.{name}", "header", JMSXUserID="boss", last="yes")
    for signer in ("ann", "ann", "ann", None):
        assert boss.receive().headers.get("JMSXUserID") == signer
        message = amqp.receive()
        assert (message.user_id.decode() or None) == (message.properties or {}).get("JMSXUserID", signer) == signer
        pairs = getattr(mqtt.receive().properties, "UserProperty", [])
        assert [value for key, value in pairs if key == "JMSXUserID"] == ([signer] if signer else [])
    assert picky.get() == "header"
