"""Each reason why a message can be stuck is named, for the queue and for the message."""

import pytest

from support.api import Failed, at
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("Trunkline's own API")
ONE_AT_A_TIME = {"ack": "client-individual", "activemq.prefetchSize": "1"}


@pytest.fixture
def why(api, name):
    """The findings for the queue, or for one of its messages, by code."""

    def ask(message=None):
        diagnosis = api.get(at("queues", name, *(["messages", message] if message else []), "why"))
        assert all(finding["text"] for finding in diagnosis["findings"])
        return {finding["code"]: finding for finding in diagnosis["findings"]}

    return ask


def test_nothing_is_stuck_in_an_empty_queue(api, name, why):
    api.put(f"/queues/{name}")
    assert api.get(f"/queues/{name}/why") == {"summary": "Nothing is stuck: it is empty.", "findings": []}
    with pytest.raises(Failed, match="404 not_found"):
        why("unknown")


def test_no_consumer_no_matching_selector_and_paused(api, client, name, queue, why):
    sent = api.send(name, "x")
    assert [*why()] == [*why(sent)] == ["no_consumer"]
    client.subscribe(queue, {"selector": "region = 'eu'"})
    assert [*why()] == [*why(sent)] == ["no_matching_selector"]
    api.post(f"/queues/{name}/pause")
    assert [*why()] == [*why(sent)] == ["paused"]


def test_a_full_prefetch_and_who_holds_since_when(api, connect, name, queue, why):
    first, second, _ = (api.send(name, text) for text in "abc")
    before_ms, consumer = api.get("/status")["now_ms"], connect({"client-id": f"{name}-slow"})
    consumer.subscribe(queue, **ONE_AT_A_TIME)
    consumer.receive()
    findings = why()
    assert [(code, it["messages"]) for code, it in findings.items()] == [
        ("prefetch_full", 2),
        ("held_unacknowledged", 1),
    ]
    assert [*why(second)] == ["prefetch_full"]
    held = why(first)["held_unacknowledged"]
    assert f"{name}-slow (STOMP from 127." in held["text"]
    assert before_ms <= held["since_ms"] <= api.get("/status")["now_ms"]
    assert api.get(f"/connections/{held['connection']}")["client_id"] == f"{name}-slow"


@pytest.mark.parametrize(
    ("code", "options", "fields"),
    [("exclusive_consumer", {"activemq.exclusive": "true"}, {}), ("group_owned", {}, {"group_id": "g"})],
)
def test_an_owner_keeps_messages_from_an_idle_consumer(api, connect, name, queue, why, code, options, fields):
    owner = connect({"client-id": name})
    owner.subscribe(queue, options, **ONE_AT_A_TIME)
    _, waiting = (api.send(name, text, **fields) for text in "ab")
    owner.receive()
    connect().subscribe(queue)
    assert [*why(waiting)] == [code, "prefetch_full"]
    assert why()[code]["client_id"] == name


def test_an_open_transaction_that_has_consumed_or_sent(api, connect, name, queue, why):
    sent, client = api.send(name, "x"), connect({"client-id": name})
    client.subscribe(queue, **ONE_AT_A_TIME)
    transaction = client.begin()
    client.ack(client.receive(), transaction)
    assert "consumed 1 message" in why()["open_transaction"]["text"]
    assert [*why(sent)] == ["open_transaction"]
    assert api.browse(name)[0]["state"] == "in_transaction"
    client.commit(transaction)
    client.send(queue, "y", transaction=client.begin())
    assert "sent 1 message" in why()["open_transaction"]["text"]
    (listed,) = api.get("/transactions", search=name)["items"]
    assert (listed["sends"], listed["prepared"], listed["destinations"]) == (1, False, [f"queue://{name}"])


def test_scheduled(api, name, why):
    sent = api.send(name, "x", delay_ms=3_600_000)
    assert [*why()] == [*why(sent)] == ["scheduled"]
    assert why(sent)["scheduled"]["due_ms"] == api.get(at("schedules", sent))["due_ms"]


def test_blocked_by_a_limit(configured, connect_to):
    api = configured('[[policy]]\nmatch = "small"\nmax_messages = 1')
    api.send("small", "a")
    connect_to(api.broker).stomp.send("/queue/small", "b")
    api.await_counts("/queues/small", full=True, blocked_producers=1)
    findings = api.get("/queues/small/why")["findings"]
    assert [finding["code"] for finding in findings] == ["no_consumer", "blocked_by_limit"]
    api.post("/queues/small/purge")
    wait_until(lambda: api.texts("small") == ["b"], "the blocked send")
