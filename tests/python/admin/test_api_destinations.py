"""Lists, counts, pausing, subscriptions and connections."""

import re
import signal

import jsonschema
import pytest
from proton import ConnectionException
from proton.utils import BlockingConnection

from support.amqp import AMQP_PORT
from support.api import Failed, at
from support.client import texts
from support.waiting import PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.trunkline_only("Trunkline's own API")
PERSISTENT = {"persistent": "true"}
BY_ONE = {"ack": "client-individual"}
# What a selector from STOMP starts with, as in ActiveMQ.
AS_STOMP_READS = "convert_string_expressions:"


def test_every_described_route_is_served(api):
    description = api.description()
    operations = [(path, *operation) for path, methods in description["paths"].items() for operation in methods.items()]
    assert len({operation["operationId"] for *_, operation in operations}) == len(operations) > 40
    for path, method, _ in operations:
        # An unknown field stops each at its input, so nothing changes.
        answer = api.request(method.upper(), re.sub(r"\{\w+\}", "0", path) + "?nonsense=1")
        assert (answer.status, answer.json()["code"]) == (400, "invalid"), (method, path)
    for schema in description["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
    assert api.request("GET", "/api/v1/nonsense").json()["code"] == "not_found"
    assert api.request("PATCH", "/api/v1/status").json()["code"] == "wrong_method"


@pytest.mark.parametrize("odd", ["a/b", "a b+c", "%2F?#&=", "é漢😀", "<b>\"'\\", "line\nbreak", "{x}:;"])
def test_a_name_may_hold_anything(api, name, odd):
    name += odd
    assert api.put(at("queues", name))["name"] == name
    api.send(name, "hello")
    assert [queue["name"] for queue in api.get("/queues", search=name.upper())["items"]] == [name]
    assert api.get("/queues/-", queue=name)["depth"] == 1
    api.delete(at("queues", name))
    with pytest.raises(Failed, match="404 not_found"):
        api.get(at("queues", name))


@pytest.mark.parametrize("bad", ["a,b", "a.*", "a.>"])
def test_only_one_destination_is_created(api, bad):
    with pytest.raises(Failed, match="400 invalid"):
        api.put(at("queues", bad))


def test_lists_are_searched_sorted_and_paged(api, name):
    for number, depth in enumerate([2, 0, 3, 1]):
        api.put(f"/queues/{name}.{number}")
        for _ in range(depth):
            api.send(f"{name}.{number}", "x")

    def listed(**query):
        page = api.get("/queues", search=name, **query)
        return "".join(queue["name"][-1] for queue in page["items"]), page["total"], page["next_offset"]

    assert listed() == ("0123", 4, None)
    assert listed(sort="-depth", limit=3) == ("203", 4, 3)
    assert listed(sort="-depth", limit=3, offset=3) == ("1", 4, None)
    assert listed(only="-empty", sort="depth") == ("302", 3, None)
    with pytest.raises(Failed, match=r"dept.*the choices are: name.*depth"):
        listed(sort="dept")


@pytest.mark.parametrize("persistent", ["true", "false"])
def test_a_queues_counts_follow_its_messages(api, connect, name, queue, persistent):
    path, producer, consumer = f"/queues/{name}", connect(), connect()
    consumer.subscribe(queue, {"activemq.prefetchSize": "3"}, **BY_ONE)
    producer.send_all(queue, "abcde", persistent=persistent)
    first, second, third = consumer.take(3)
    api.await_counts(path, depth=5, in_flight=3, enqueued=5, dispatched=3, dequeued=0, consumers=1)
    assert api.get(path)["bytes"] == sum(message["size_bytes"] for message in api.browse(name))

    transaction = consumer.begin()
    consumer.ack(first, transaction)
    consumer.send(queue, "f", persistent=persistent, transaction=transaction)
    api.await_counts(path, depth=5, enqueued=5, dequeued=0)
    consumer.commit(transaction)
    api.await_counts(path, depth=5, enqueued=6, dequeued=1)

    consumer.ack(second)
    consumer.nack(third)
    consumer.disconnect()
    api.send(name, "brief", time_to_live_ms=1)
    api.await_counts(path, depth=3, in_flight=0, enqueued=7, dequeued=4, expired=1, rejected=1, consumers=0)


def test_a_topics_counts_follow_its_subscriptions(api, connect, name):
    path, topic, producer = f"/topics/{name}.a", f"/topic/{name}.a", connect()
    producer.send(topic, "unheard")
    plain, wide, durable = connect(), connect(), connect({"client-id": name})
    plain.subscribe(topic)
    wide.subscribe(f"/topic/{name}.*")
    durable.subscribe(topic, {"activemq.subscriptionName": "kept"})
    durable.disconnect()
    producer.send(topic, "a")
    producer.send(topic, "b", PERSISTENT)
    assert texts(plain.take(2)) == texts(wide.take(2)) == ["a", "b"]
    api.await_counts(path, enqueued=3, dequeued=4, depth=2, consumers=2, subscriptions=3, offline_subscriptions=1)
    plain.disconnect()
    api.await_counts(path, enqueued=3, dequeued=4, consumers=1)


def test_totals_never_fall_and_the_depth_outlives_a_restart(configured, connect_to):
    api = configured()
    client = connect_to(api.broker)
    for destination in ("/queue/gone", "/queue/kept", "/topic/t"):
        client.send_all(destination, "abc", PERSISTENT)
    api.post("/queues/gone/delete", limit=1)
    api.delete("/queues/gone")
    api.delete("/topics/t")

    def totals():
        return [api.get("/status")["totals"][name] for name in ("depth", "enqueued", "dequeued", "queues")]

    assert totals() == [3, 9, 1, 1]
    api.broker.restart()
    assert totals() == [3, 0, 0, 1]
    assert len(connect_to(api.broker).drain("/queue/kept")) == 3
    api.await_counts("/queues/kept", depth=0, bytes=0, enqueued=1, dequeued=4)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_pause_outlives_a_restart(configured, connect_to, stop):
    api = configured()
    for name in ("paused", "resumed", "deleted"):
        api.put(f"/queues/{name}")
        api.post(f"/queues/{name}/pause")
    api.post("/queues/resumed/resume")
    api.delete("/queues/deleted")
    api.broker.restart(stop)
    api.put("/queues/deleted")
    assert [queue["name"] for queue in api.get("/queues", only="paused")["items"]] == ["paused"]
    client = connect_to(api.broker)
    client.subscribe("/queue/paused")
    client.send("/queue/paused", "plain")
    client.send("/queue/paused", "stored", PERSISTENT)
    api.await_counts("/queues/paused", depth=2, dispatched=0)
    api.post("/queues/paused/resume")
    assert texts(client.take(2)) == ["plain", "stored"]


def test_a_queue_with_a_consumer_is_not_deleted(api, client, name, queue):
    client.subscribe(queue)
    with pytest.raises(Failed, match=r"409 conflict.*close its consumers"):
        api.delete(f"/queues/{name}")


def test_a_durable_subscription_is_created_browsed_and_deleted(api, connect, name, topic):
    wanted = {"client_id": name, "name": "kept", "topic": name, "selector": f"{AS_STOMP_READS}n > 1"}
    path = f"/subscriptions/{api.post('/subscriptions', **wanted)['id']}"
    with pytest.raises(Failed, match="409 conflict"):
        api.post("/subscriptions", **wanted | {"selector": None})
    for number in range(4):
        api.post(f"/topics/{name}/messages", text=str(number), properties={"n": number})
    (listed,) = api.get("/subscriptions", search=name, only="durable,-active")["items"]
    assert (listed["name"], listed["depth"]) == ("kept", 2)
    assert [message["body"]["text"] for message in api.get(f"{path}/messages")["items"]] == ["2", "3"]
    assert api.post(f"{path}/move", to=name, limit=1)["affected"] == 1
    assert api.texts(name) == ["2"]

    subscriber = connect({"client-id": name})
    subscriber.subscribe(topic, {"activemq.subscriptionName": "kept", "selector": "n > 1"})
    assert subscriber.receive().body == b"3"
    with pytest.raises(Failed, match="409 conflict"):
        api.delete(path)
    subscriber.disconnect()
    api.delete(path)
    assert api.get("/subscriptions", search=name)["total"] == 0


def test_closing_a_connection_returns_what_it_holds(api, connect, name, queue):
    holder = connect({"client-id": name})
    holder.subscribe(queue, **BY_ONE)
    holder.send(queue, "held")
    holder.receive()
    (listed,) = api.get("/connections", search=name)["items"]
    assert (listed["protocol"], listed["sent"], listed["delivered"]) == ("STOMP", 1, 1)
    (consumer,) = api.get(f"/connections/{listed['id']}")["consumer_list"]
    assert (consumer["destination"], consumer["credit"], consumer["unacknowledged"]) == (f"queue://{name}", 999, 1)
    api.delete(f"/connections/{listed['id']}")
    holder.wait_closed()
    assert api.get("/connections", search=name)["total"] == 0
    assert [(message["state"], message["deliveries"]) for message in api.browse(name)] == [("waiting", 1)]


def test_an_mqtt_session_is_shown_with_its_topics_and_closed(api, paho, level, name):
    client = paho(name, keep=True).subscribe(f"{name}/a")
    client.publish(f"{name}/a", "x")
    client.receive()
    api.await_counts(f"/topics/{name}.a", enqueued=1, dequeued=1, consumers=1)
    (connection,) = api.get("/connections", search=name)["items"]
    api.delete(f"/connections/{connection['id']}")
    assert client.wait_for_end() == ("Administrative action" if level == "5" else "Unspecified error")
    api.post(f"/topics/{name}.a/messages", text="kept")
    (session,) = api.get("/subscriptions", search=name)["items"]
    assert (session["topic"], session["active"], session["enqueued"]) == (f"{name}.a", False, 2)


def test_an_amqp_producer_is_counted_and_told_why_it_is_closed(api, name):
    connection = BlockingConnection(f"{api.broker.host}:{AMQP_PORT}", PATIENCE_SECONDS)
    connection.create_sender(name)
    api.await_counts(f"/queues/{name}", producers=1)
    (listed,) = api.get("/connections", search=connection.container.container_id)["items"]
    assert [it["destination"] for it in api.get(f"/connections/{listed['id']}")["producer_list"]] == [f"queue://{name}"]
    api.delete(f"/connections/{listed['id']}")
    with pytest.raises(ConnectionException, match="an operator closed"):
        connection.wait(lambda: False)
    api.await_counts(f"/queues/{name}", producers=0)


def test_the_history_shows_rates_and_latencies(api, client, queue):
    start_ms = api.get("/status")["now_ms"]
    client.subscribe(queue)
    client.send(queue, "timed", PERSISTENT)
    client.receive()
    for field in ("enqueued_per_second", "delivery_p99_ms", "sync_p50_ms"):
        wait_until(
            lambda field=field: any(it[field] for it in api.get("/history", since_ms=start_ms)["samples"]), field
        )
