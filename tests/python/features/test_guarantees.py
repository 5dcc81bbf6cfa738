"""At most, at least and exactly once, and the reports of certified delivery."""

import pytest

from support.client import DEAD_LETTERS, Refused, texts
from support.site import ONE_BY_ONE, headers_of, now_ms, plainly, without_restart, without_transaction

pytestmark = pytest.mark.trunkline_only("sets policies")
QUEUE = "/queue/q"
REPORTS = "/queue/reports"
EXACTLY_ONCE = 'delivery = "exactly-once"'


@pytest.mark.parametrize(
    ("delivery", "again"), [("at-most-once", []), ("at-least-once", ["x"]), ("exactly-once", ["x"])]
)
def test_unacknowledged_message(policy, delivery, again):
    site = policy(f'delivery = "{delivery}"')
    site.send(QUEUE, "x")
    consumer = site.listen(QUEUE, ONE_BY_ONE)
    message = consumer.receive()
    if site.mode == "transaction":
        consumer.ack(message, consumer.begin())
    site.interrupt()
    if site.mode in ("plain", "transaction"):
        consumer.disconnect()
    assert texts(site.listen(QUEUE).until_marker(QUEUE, persistent="true")) == again


def test_at_most_once_keeps_what_was_not_delivered_and_takes_acknowledgements(policy):
    site = policy('delivery = "at-most-once"')
    site.send_each(QUEUE, "ab")
    site.interrupt()
    assert texts(site.consume(QUEUE, 2)) == ["a", "b"]


@pytest.mark.parametrize(
    ("setting", "header"),
    [
        ("", "AMQ_DUPLICATE_ID"),
        ("", "_AMQ_DUPL_ID"),
        ('duplicate_id = "order"', "order"),
        ('duplicate_id = "JMSCorrelationID"', "correlation-id"),
    ],
)
def test_resend_is_confirmed_and_dropped_even_after_consumption(policy, setting, header):
    site = policy(EXACTLY_ONCE, setting)
    site.send(QUEUE, "consumed", {header: "1"})
    site.consume(QUEUE)
    site.send(QUEUE, "waiting", {header: "2"})
    site.interrupt()
    for number in "123":
        site.send(QUEUE, f"again {number}", {header: number}, by=site.connect())
    site.send_each(QUEUE, ["no id", "no id"])
    assert site.holds(QUEUE) == ["waiting", "again 3", "no id", "no id"]


def test_window_holds_the_last_ids(policy):
    site = policy(EXACTLY_ONCE, "duplicate_window = 2")
    for number in "123":
        site.send(QUEUE, number, AMQ_DUPLICATE_ID=number)
    site.interrupt()
    for number in "321":
        site.send(QUEUE, number, AMQ_DUPLICATE_ID=number)
    assert site.holds(QUEUE) == list("1231")


@without_transaction
def test_one_id_in_open_transactions_gives_one_message(policy):
    site = policy(EXACTLY_ONCE)
    transactions = [site.client.begin(), site.client.begin()]
    for transaction in transactions:
        site.client.send_all(QUEUE, "xx", AMQ_DUPLICATE_ID="1", persistent="true", transaction=transaction)
    for transaction in transactions:
        site.client.commit(transaction)
    site.interrupt()
    assert site.holds(QUEUE) == ["x"]


@without_restart
def test_id_of_a_refused_message_is_not_remembered(policy):
    site = policy(EXACTLY_ONCE, "max_messages = 1", 'when_full = "reject"')
    site.send(QUEUE, "first")
    with pytest.raises(Refused):
        site.send(QUEUE, "second", AMQ_DUPLICATE_ID="2")
    site.consume(QUEUE)
    site.send(QUEUE, "second", AMQ_DUPLICATE_ID="2")
    assert site.holds(QUEUE) == ["second"]


@without_restart
def test_ids_are_checked_for_each_queue_that_asks(policy):
    site = policy(EXACTLY_ONCE, match="q.*")
    for queue in ["q.a", "q.b", "other"] * 2:
        site.send(f"/queue/{queue}", "x", AMQ_DUPLICATE_ID="1")
    assert [len(site.holds(f"/queue/{queue}")) for queue in ("q.a", "q.b", "other")] == [1, 1, 2]


@pytest.mark.parametrize(
    ("setting", "verb", "event"),
    [("", "ack", "consumed"), ("", "nack", "dead-lettered"), ('dead_letter = "discard"', "nack", "dropped")],
)
def test_report_of_a_settled_message(policy, setting, verb, event):
    site = policy(setting)
    site.send(QUEUE, "x", AMQ_REPORT_TO="reports")
    site.interrupt()
    assert site.holds(REPORTS) == []
    [message] = site.consume(QUEUE, verb=verb)
    site.interrupt()
    [report] = site.browse(REPORTS)
    facts = headers_of(report, "AMQ_REPORT", "AMQ_REPORT_DESTINATION", "correlation-id", "persistent")
    assert facts == [event, "queue://q", message.headers["message-id"], "true"]
    assert ("AMQ_REPORT_CAUSE" in report.headers) == (event != "consumed")


def test_report_of_expiry(serve):
    site = serve()
    site.send(QUEUE, "x", AMQ_REPORT_TO="queue://reports", expires=now_ms() + 100)
    site.interrupt()
    [dead] = site.await_held(DEAD_LETTERS)
    site.interrupt()
    [report] = site.browse(REPORTS)
    assert headers_of(report, "AMQ_REPORT", "correlation-id") == ["expired", dead.headers["message-id"]]


@pytest.mark.parametrize("setting", ['max_messages = 1\nwhen_full = "drop-oldest"', 'last_value_key = "key"'])
def test_report_of_a_message_that_gives_way(policy, setting):
    site = policy(setting)
    site.send(QUEUE, "old", AMQ_REPORT_TO="reports", key="k")
    site.interrupt()
    site.send(QUEUE, "new", key="k")
    site.interrupt()
    assert [report.headers["AMQ_REPORT"] for report in site.browse(REPORTS)] == ["dropped"]


@without_transaction
def test_acknowledgement_that_is_not_committed_is_not_reported(serve):
    site = serve()
    site.send(QUEUE, "x", AMQ_REPORT_TO="reports")
    consumer = site.listen(QUEUE, ONE_BY_ONE)
    consumer.ack(consumer.receive(), consumer.begin())
    site.interrupt()
    assert site.holds(REPORTS) == []


@without_restart
def test_each_subscription_reports(serve):
    site = serve()
    subscribers = [site.listen("/topic/t"), site.listen("/topic/t")]
    listener = site.listen("/topic/reports")
    site.send("/topic/t", "x", AMQ_REPORT_TO="topic://reports", persistent="false")
    assert [texts(subscriber.take(1)) for subscriber in subscribers] == [["x"], ["x"]]
    facts = [headers_of(report, "AMQ_REPORT", "AMQ_REPORT_DESTINATION", "persistent") for report in listener.take(2)]
    assert facts == [["consumed", "topic://t", None]] * 2


@plainly
@pytest.mark.parametrize("target", ["", "reports.>"])
def test_invalid_report_destination_is_refused(serve, target):
    with pytest.raises(Refused, match="AMQ_REPORT_TO"):
        serve().send(QUEUE, "x", AMQ_REPORT_TO=target)
