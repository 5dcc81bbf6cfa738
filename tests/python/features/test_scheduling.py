"""Delays, repeats and cron, and the management of schedules."""

from datetime import datetime, timedelta, timezone

import pytest

from support.client import Refused, texts, unique_name
from support.site import HOUR_MS, modes, now_ms, plainly, without_restart, without_transaction

MANAGEMENT = "/topic/ActiveMQ.Scheduler.Management"
own_broker = pytest.mark.trunkline_only("needs a broker with no other schedules")


def manage(site, action, headers=None, **more):
    site.send(MANAGEMENT, "", headers, AMQ_SCHEDULER_ACTION=action, **more)


def jobs(site, count, **span):
    answers = f"/queue/{unique_name()}"
    manage(site, "BROWSE", {"reply-to": answers}, **span)
    return site.await_held(answers, count)


@pytest.fixture
def three_jobs(serve):
    site = serve()
    for hours in (1, 3, 5):
        site.send("/queue/q", f"{hours}h", AMQ_SCHEDULED_DELAY=hours * HOUR_MS)
    site.interrupt()
    return site


def between(first_hour, last_hour):
    return {"ACTION_START_TIME": now_ms() + first_hour * HOUR_MS, "ACTION_END_TIME": now_ms() + last_hour * HOUR_MS}


@pytest.mark.parametrize("persistent", ["true", "false"])
def test_delayed_message_comes_once_and_not_early(site, queue, persistent):
    sent_ms = now_ms()
    site.send(queue, "much later", AMQ_SCHEDULED_DELAY=HOUR_MS, persistent=persistent)
    # One that is not persistent would rightly be lost if it came due before the restart.
    site.interrupt()
    site.send(queue, "later", AMQ_SCHEDULED_DELAY=200, persistent=persistent)
    if persistent == "true":
        site.interrupt()
    [message] = site.consume(queue)
    assert now_ms() >= sent_ms + 200
    assert (message.body, "scheduledJobId" in message.headers) == (b"later", True)
    site.interrupt()
    assert site.holds(queue) == []


def test_repeat_gives_one_more_delivery_than_its_number(site, queue):
    site.send(queue, "tick", AMQ_SCHEDULED_PERIOD=100, AMQ_SCHEDULED_REPEAT=3)
    site.await_held(queue, 2)
    site.interrupt()
    site.await_held(queue, 4)
    site.send(queue, "end", AMQ_SCHEDULED_DELAY=200)
    *ticks, end = site.await_held(queue, 5)
    assert texts([*ticks, end]) == ["tick"] * 4 + ["end"]
    assert len({tick.headers["message-id"] for tick in ticks}) == 4
    assert len({tick.headers["scheduledJobId"] for tick in ticks}) == 1


@without_transaction
@pytest.mark.differs("`AMQ_SCHEDULED_REPEAT:-1` repeats without end; ActiveMQ refuses a negative count by hanging up.")
def test_endless_repeat_stops_when_it_is_removed(site, queue):
    site.send(queue, "tick", AMQ_SCHEDULED_PERIOD=50, AMQ_SCHEDULED_REPEAT=-1)
    site.interrupt()
    manage(site, "REMOVE", scheduledJobId=site.await_held(queue, 3)[0].headers["scheduledJobId"])
    site.interrupt()
    consumer = site.listen(queue)
    consumer.until_marker(queue, AMQ_SCHEDULED_DELAY=100, persistent="true")
    assert consumer.until_marker(queue, AMQ_SCHEDULED_DELAY=200, persistent="true") == []


@without_restart
def test_delayed_message_goes_to_the_subscribers_of_its_time(site, topic):
    subscriber = site.listen(topic)
    site.send(topic, "later", AMQ_SCHEDULED_DELAY=50)
    assert texts(subscriber.take(1)) == ["later"]


@plainly
def test_time_to_live_starts_anew(site, queue):
    sent_ms = now_ms()
    site.send(queue, "x", AMQ_SCHEDULED_DELAY=300, timestamp=sent_ms, expires=sent_ms + HOUR_MS)
    assert int(site.consume(queue)[0].headers["expires"]) >= sent_ms + HOUR_MS + 300


@own_broker
@modes("SIGKILL", "SIGTERM")
def test_schedule_is_stored_whatever_the_delivery_mode(serve):
    site = serve()
    site.send("/queue/q", "kept", AMQ_SCHEDULED_DELAY=HOUR_MS, persistent="false")
    site.interrupt()
    assert texts(jobs(site, 1)) == ["kept"]


@own_broker
def test_browse_shows_all_jobs_or_a_span(three_jobs):
    assert texts(jobs(three_jobs, 3)) == ["1h", "3h", "5h"]
    assert texts(jobs(three_jobs, 1, **between(2, 4))) == ["3h"]
    assert three_jobs.holds("/queue/q") == []


@own_broker
@pytest.mark.parametrize("how", ["by id", "by span", "all"])
def test_jobs_are_removed(three_jobs, how):
    site = three_jobs
    if how == "by id":
        manage(site, "REMOVE", scheduledJobId=jobs(site, 3)[1].headers["scheduledJobId"])
    else:
        manage(site, "REMOVEALL", **(between(2, 4) if how == "by span" else {}))
    site.interrupt()
    site.send("/queue/q", "7h", AMQ_SCHEDULED_DELAY=7 * HOUR_MS)
    left = ["7h"] if how == "all" else ["1h", "5h", "7h"]
    assert texts(jobs(site, len(left))) == left


@own_broker
@modes("plain")
def test_removal_that_is_rolled_back_removes_nothing(three_jobs):
    client = three_jobs.client
    transaction = client.begin()
    client.send(MANAGEMENT, "", AMQ_SCHEDULER_ACTION="REMOVEALL", transaction=transaction)
    client.abort(transaction)
    assert texts(jobs(three_jobs, 3)) == ["1h", "3h", "5h"]


@own_broker
def test_cron_is_read_in_the_time_zone_of_the_broker(serve):
    site = serve(environment={"TZ": "IST-5:30"})
    due = (datetime.now(timezone(timedelta(hours=5.5))) + timedelta(hours=2)).replace(second=0, microsecond=0)
    site.send("/queue/q", "daily", AMQ_SCHEDULED_CRON=f"{due.minute} {due.hour} * * *")
    site.interrupt()
    due_ms = int(due.timestamp() * 1000)
    assert texts(jobs(site, 1, ACTION_START_TIME=due_ms - 1000, ACTION_END_TIME=due_ms + 1000)) == ["daily"]


@pytest.mark.differs("An invalid schedule is refused with the name of its property.")
@without_restart
@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("AMQ_SCHEDULED_DELAY", "soon"),
        ("AMQ_SCHEDULED_DELAY", "-5"),
        ("AMQ_SCHEDULED_DELAY", "9" * 30),
        ("AMQ_SCHEDULED_PERIOD", "1.5"),
        ("AMQ_SCHEDULED_REPEAT", "-2"),
        ("AMQ_SCHEDULED_CRON", "* * *"),
        ("AMQ_SCHEDULED_CRON", "61 * * * *"),
        ("AMQ_SCHEDULED_CRON", "0 0 30 2 *"),
    ],
)
def test_invalid_schedule_is_refused_to_its_sender(site, queue, header, value):
    with pytest.raises(Refused, match=header):
        site.send(queue, "never", {header: value})
    site.send(queue, "still connected")
    assert site.holds(queue) == ["still connected"]


@pytest.mark.differs("A request that the scheduler cannot carry out is refused; ActiveMQ ignores it.")
@plainly
@pytest.mark.parametrize(
    ("action", "cause"), [("PAUSE", "REMOVEALL"), ("REMOVE", "scheduledJobId"), ("BROWSE", "reply-to")]
)
def test_invalid_management_request_is_refused(site, action, cause):
    with pytest.raises(Refused, match=cause):
        manage(site, action)
