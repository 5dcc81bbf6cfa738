"""Sending, browsing, moving and deleting messages."""

import base64

import pytest

from support.api import Failed, at
from support.client import texts
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("Trunkline's own API")
PERSISTENT = {"persistent": "true"}
BY_ONE = {"ack": "client-individual"}


def fill(api, name, count):
    return [api.send(name, str(number), properties={"n": number}) for number in range(count)]


def test_a_message_keeps_its_headers_and_types(api, client, name, queue):
    typed = {
        "short": {"type": "short", "value": 7},
        "float": {"type": "float", "value": 0.1},
        "huge": {"type": "long", "value": str(2**63 - 1)},
        "char": {"type": "char", "value": "é"},
    }
    headers = {"correlation_id": "c", "reply_to": "topic://r", "type": "t", "group_id": "g", "priority": 7}
    sent = api.send(name, "héllo", properties=typed | {"plain": 3, "flag": True}, time_to_live_ms=600_000, **headers)
    message = api.get(at("queues", name, "messages", sent))
    assert {field: message[field] for field in headers} == headers
    plain = {"plain": {"type": "int", "value": 3}, "flag": {"type": "boolean", "value": True}}
    assert message["properties"] == typed | plain
    assert message["expires_ms"] == message["received_ms"] + 600_000
    cut = api.browse(name, body_bytes=2)[0]["body"]
    assert (cut["text"], cut["truncated"], cut["size_bytes"]) == ("h", True, 6)
    client.subscribe(queue)
    received = client.receive()
    assert (received.body.decode(), received.headers["message-id"], received.headers["short"]) == ("héllo", sent, "7")


def test_bytes_and_maps_are_shown(api, name):
    encoded = base64.b64encode(bytes(range(256))).decode()
    api.post(f"/queues/{name}/messages", base64=encoded)
    api.post(f"/queues/{name}/messages", map={"a": 1})
    bodies = [(it["body"]["type"], it["body"]["text"], it["body"]["base64"]) for it in api.browse(name)]
    assert bodies == [("bytes", None, encoded), ("map", '{"a":1}', None)]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"text": "a", "base64": "YQ=="}, "several bodies"),
        ({"priority": 10}, "not a priority"),
        ({"properties": {"p": {"type": "byte", "value": 300}}}, '"p" is not valid'),
        ({"properties": {"AMQ_SCHEDULED_CRON": "soon"}}, "AMQ_SCHEDULED_CRON"),
        ({"txet": "a"}, "unknown field `txet`"),
        ({"persistent": "yes"}, "persistent: invalid type"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(api, name, fields, cause):
    with pytest.raises(Failed, match=f"400 invalid.*{cause}"):
        api.post(f"/queues/{name}/messages", **fields)


def test_browsing_pages_through_a_backlog_on_disk(configured, connect_to):
    api = configured('memory_limit = "1MB"')
    client, count = connect_to(api.broker), 3000
    for number in range(count):
        client.stomp.send("/queue/deep", str(number), headers={"persistent": str(number % 2 == 0).lower(), "n": number})
    client.send("/queue/deep", "urgent", priority="9")
    seen, cursor = [], "0"
    while cursor:
        page = api.get("/queues/deep/messages", cursor=cursor, limit=1000)
        seen, cursor = seen + page["items"], page["next_cursor"]
    assert [message["body"]["text"] for message in seen] == ["urgent", *map(str, range(count))]
    for offset in 1, 512, 513, 514, 1700, 2500, count, count + 1, 2 * count:
        assert api.texts("deep", offset=offset, limit=2) == list(map(str, range(count)))[offset - 1 : offset + 1]
    assert api.texts("deep", selector="n IN ('5', '2999')") == ["5", "2999"]
    assert api.get(at("queues", "deep", "messages", seen[-1]["id"]), cursor=seen[-1]["cursor"]) == seen[-1]
    assert api.get("/status")["memory_used_bytes"] < 1 << 20
    api.await_counts("/queues/deep", depth=count + 1, dispatched=0)
    with pytest.raises(Failed, match="400 invalid_selector"):
        api.browse("deep", selector="n = ")
    client.subscribe("/queue/deep", {"activemq.prefetchSize": 50}, ack="client-individual", selector="n > 900")
    client.take(50)
    for offset in 900, 930, 2500:
        assert api.texts("deep", offset=offset, limit=1) == [str(offset - 1)]


def test_chosen_messages_are_moved_copied_and_deleted(api, name):
    ids, other, path = fill(api, name, 8), f"{name}.other", f"/queues/{name}"
    assert api.post(f"{path}/move", to=other, selector="n < 3", limit=2)["affected"] == 2
    assert api.post(f"{path}/copy", to=f"queue://{other}", ids=[ids[7], "unknown"])["affected"] == 1
    assert api.post(f"{path}/delete", ids=[ids[3], ids[5]])["state"] == "done"
    assert api.texts(name) == ["2", "4", "6", "7"]
    moved = api.browse(other)
    assert [message["id"] for message in moved] == [ids[0], ids[1], ids[7]]
    assert {message["original_destination"] for message in moved} == {f"queue://{name}"}
    assert api.post(f"{path}/copy", to=name)["affected"] == 4
    assert len({message["id"] for message in api.browse(name)}) == 8
    for action, choice in [("delete", {}), ("move", {}), ("move", {"to": name}), ("move", {"to": "a.*"})]:
        with pytest.raises(Failed, match="400 invalid"):
            api.post(f"{path}/{action}", **choice)


def test_what_a_consumer_holds_is_purged_but_not_moved(api, client, name, queue):
    fill(api, name, 5)
    client.subscribe(queue, {"activemq.prefetchSize": "2"}, **BY_ONE)
    held = client.take(2)
    job = api.post(f"/queues/{name}/move", to=f"{name}.other", limit=1)
    assert (job["affected"], job["skipped_in_flight"]) == (1, 2)
    assert api.post(f"/queues/{name}/purge")["affected"] == 4
    api.await_counts(f"/queues/{name}", depth=0, in_flight=0, dequeued=5)
    client.ack(held[0])
    api.send(name, "after")
    assert client.receive().body == b"after"
    api.await_counts(f"/queues/{name}", depth=1, in_flight=1, dequeued=5)


def test_a_move_to_a_topic_that_nobody_hears_loses_nothing(api, name):
    fill(api, name, 2)
    api.post("/subscriptions", name=name, topic=name, selector="n = 0")
    job = api.post(f"/queues/{name}/move", to=f"topic://{name}")
    assert (job["state"], job["affected"], api.texts(name)) == ("failed", 1, ["1"])
    assert "would be lost" in job["failure"]["error"]


def test_a_deleted_certified_message_is_reported(api, name):
    api.send(name, "x", properties={"AMQ_REPORT_TO": f"{name}.reports"})
    api.post(f"/queues/{name}/purge")
    assert api.browse(f"{name}.reports")[0]["properties"]["AMQ_REPORT"]["value"] == "dropped"


def test_dead_letters_go_back_to_where_they_came_from(configured, connect_to):
    api = configured()
    client = connect_to(api.broker)
    for name in ("a", "b"):
        api.send(name, f"from {name}")
        subscription = client.subscribe(f"/queue/{name}", **BY_ONE)
        client.nack(client.receive())
        client.unsubscribe(subscription)
    api.send("ActiveMQ.DLQ", "from nowhere")
    assert api.get("/status")["totals"]["dead_letters"] == 3
    job = api.post("/queues/ActiveMQ.DLQ/redrive")
    assert (job["affected"], job["skipped_no_origin"]) == (2, 1)
    api.broker.restart()
    assert [api.texts(name) for name in ("a", "b", "ActiveMQ.DLQ")] == [["from a"], ["from b"], ["from nowhere"]]
    (back,) = api.browse("a")
    assert (back["properties"], back["original_destination"], back["deliveries"]) == ({}, None, 0)


@pytest.mark.parametrize("when_full", ["block", "reject"])
def test_a_move_stops_at_a_full_target_and_loses_nothing(configured, when_full):
    api = configured(f'[[policy]]\nmatch = "small"\nmax_messages = 2\nwhen_full = "{when_full}"')
    fill(api, "large", 4)
    job = api.post("/queues/large/move", to="small")
    assert (job["state"], job["affected"], job["failure"]["code"]) == ("failed", 2, "full")
    assert (api.texts("small"), api.texts("large")) == (["0", "1"], ["2", "3"])
    assert api.get("/jobs")["items"] == [job]


def test_a_long_move_is_followed_and_a_crash_leaves_each_message_in_one_place(configured, connect_to):
    api, count = configured(), 20_000
    connect_to(api.broker).send_all("/queue/from", map(str, range(count)), PERSISTENT)
    path = f"/jobs/{api.post('/queues/from/move', to='to', wait_ms=0)['id']}"
    job = wait_until(lambda: (job := api.get(path))["affected"] and job, "the move to begin")
    assert job["total"] == count
    api.broker.restart()
    client = connect_to(api.broker)
    moved = texts(client.drain("/queue/to"))
    assert len(moved) >= job["affected"]
    left = api.post("/queues/from/copy", to="copies", wait_ms=0)
    cancelled = api.delete(f"/jobs/{left['id']}")
    assert cancelled["state"] in ("cancelled", "done")
    assert moved + texts(client.drain("/queue/from")) == list(map(str, range(count)))


def test_a_message_that_is_being_moved_is_counted_once(configured, connect_to):
    api, count = configured(), 10_000
    client = connect_to(api.broker)
    client.send_all("/queue/from", map(str, range(count)))
    # Queues that are counted between the two leave time for messages to move.
    client.send_all(",".join(f"/queue/other{number}" for number in range(50)), ["x"])
    path = f"/jobs/{api.post('/queues/from/move', to='to', wait_ms=0)['id']}"
    sums = set()
    while not sums or api.get(path)["state"] == "running":
        sums.add(api.get("/status")["totals"]["depth"])
        sums.add(sum(queue["depth"] for queue in api.get("/queues")["items"]))
    assert sums == {count + 50}
    counts = [api.get(f"/queues/{name}")[field] for name in ("from", "to") for field in ("enqueued", "dequeued")]
    assert counts == [count, count, count, 0]


def test_schedules_are_listed_and_cancelled(configured):
    api = configured()
    first, second = (api.send("later", text, delay_ms=3_600_000) for text in "ab")
    jobs = api.get("/schedules")["items"]
    assert [(job["id"], job["state"], job["destination"]) for job in jobs] == [
        (first, "scheduled", "queue://later"),
        (second, "scheduled", "queue://later"),
    ]
    assert api.get(at("schedules", first))["due_ms"] == jobs[0]["received_ms"] + 3_600_000
    api.delete(at("schedules", first))
    api.broker.restart()
    assert [job["id"] for job in api.get("/schedules")["items"]] == [second]
    assert api.get("/status")["totals"]["scheduled"] == 1
    with pytest.raises(Failed, match="404 not_found"):
        api.delete(at("schedules", first))
