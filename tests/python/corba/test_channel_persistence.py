"""What survives SIGKILL, and consumers that go away."""

import contextlib
import time

import CosEventChannelAdmin
import CosNotifyChannelAdmin as admins
import CosNotifyComm
import CosNotifyFilter
import CosNotifyFilter__POA
import pytest
from omniORB import CORBA

from support import giop
from support.api import Api
from support.broker import unused_host
from support.channel_clients import (
    FIFO,
    PERSISTENT,
    SEQUENCE,
    STRUCTURED,
    at,
    body_of,
    drain,
    event,
    event_types,
    new_filter,
    new_mapping,
    properties,
    pull_consumer,
    pull_supplier,
    push_consumer,
    push_supplier,
    restart,
    send,
    servant,
    short,
    type_names,
    values_of,
)
from support.waiting import wait_until


def test_objects_connections_and_events_survive(new_corba_broker, channel_at):
    broker = new_corba_broker()
    factory = channel_at(broker, "first")._get_MyFactory()
    channel, number = factory.create_channel(properties(**PERSISTENT), properties(MaxSuppliers=5))
    admin, admin_id = channel.new_for_consumers(admins.OR_OP)
    admin.add_filter(new_filter(channel, "$n == 0"))
    pulled, pushed, supplier = pull_consumer(admin), push_consumer(channel, OrderPolicy=FIFO), push_supplier(channel)
    pulled.add_filter(kept_filter := new_filter(channel, "$n > 2"))
    pulled._set_priority_filter(new_mapping(channel, short(0), "$n == 4", short(9)))
    source, gone = pull_supplier(channel), push_consumer(channel)
    supplier.offer_change(event_types("A::a"), [])
    pushed.suspend_connection()
    send(supplier, *(event(n, {"n": n}) for n in range(5)), event("lost", {"n": 9}, EventReliability=0))
    gone.disconnect_structured_push_supplier()
    for _ in range(2):
        restart(broker, channel)

    assert factory.get_all_channels() == [number]
    assert values_of(channel.get_admin())["MaxSuppliers"] == 5
    assert channel.get_consumeradmin(admin_id).get_proxy_supplier(pulled.number)._is_equivalent(pulled)
    assert channel.for_consumers().obtain_notification_push_supplier(STRUCTURED)[1] > gone.number
    assert (gone._non_existent(), len(kept_filter.get_all_constraints())) == (True, 1)
    assert type_names(pulled.obtain_offered_types(admins.ALL_NOW_UPDATES_OFF)) == ["A::a"]
    with pytest.raises(CosEventChannelAdmin.AlreadyConnected):
        supplier.connect_structured_push_supplier(None)
    send(supplier, event(5, {"n": 1}), event(6, {"n": 4}))
    assert drain(pulled) == [4, 6, 0, 3]
    source.client.supply.put(7)
    assert pushed.client.events.empty()
    pushed.resume_connection()
    assert pushed.client.bodies(8) == list(range(8))

    channel.destroy()
    restart(broker, factory)
    assert (channel._non_existent(), Api(broker).get("/subscriptions")["items"]) == (True, [])


def test_only_what_is_persistent_survives_with_what_it_needs(new_corba_broker, channel_at):
    broker = new_corba_broker()
    channel = channel_at(broker, "mixed")
    (needed, _), (unneeded, _) = (channel.new_for_consumers(admins.AND_OP) for _ in range(2))
    lasting, passing, supplier = (
        pull_consumer(needed, ConnectionReliability=1),
        pull_consumer(needed),
        push_supplier(channel),
    )
    lasting.add_filter(new_filter(channel, "$n > 0"))
    send(supplier, event("delivered", {"n": 1}, EventReliability=1))
    assert drain(lasting) == ["delivered"]
    start = time.time() + 1
    send(supplier, event("lost", {"n": 1}), event("kept", {"n": 1}, EventReliability=1))
    send(supplier, *(event(f"timed {n}", {"n": n}, EventReliability=1, StartTime=at(start)) for n in (0, 1)))
    restart(broker, channel)
    assert [it._non_existent() for it in (needed, lasting, unneeded, passing, supplier)] == [False] * 2 + [True] * 3
    assert [body_of(lasting.pull_structured_event()) for _ in range(2)] == ["kept", "timed 1"]


def test_a_persistent_push_returns_only_after_its_sync(new_corba_broker, channel_at):
    broker = new_corba_broker()
    channel = channel_at(broker, "synced")
    channel.set_qos(properties(**PERSISTENT))
    consumer, supplier = pull_consumer(channel), push_supplier(channel)

    def sync_count():
        lines = Api(broker).request("GET", "/metrics").text.splitlines()
        return next(int(line.split()[-1]) for line in lines if "sync" in line and "_count" in line)

    before = sync_count()
    send(supplier, *range(100))
    assert sync_count() - before >= 100
    restart(broker, channel)
    assert drain(consumer) == list(range(100))


def unreachable(orb):
    """A reference to a consumer at an address where nothing listens."""
    address = f"corbaloc:iiop:1.2@{unused_host()}:9/consumer"
    return orb.string_to_object(address)._unchecked_narrow(CosNotifyComm.StructuredPushConsumer)


def test_a_dead_consumer_is_dropped_unless_it_is_persistent(new_corba_broker, channel_at, orb):
    broker = new_corba_broker("[corba]\ncall_retries = 1\n")
    channel, dead = channel_at(broker, "dead"), {}
    for reliability in (0, 1):
        dead[reliability], _ = channel.for_consumers().obtain_notification_push_supplier(STRUCTURED)
        dead[reliability].set_qos(properties(ConnectionReliability=reliability))
        dead[reliability].connect_structured_push_consumer(unreachable(orb))
    alive = push_consumer(channel)
    send(push_supplier(channel), *range(20))
    assert alive.client.bodies(20) == list(range(20))
    wait_until(dead[0]._non_existent, "the proxy to go")
    wait_until(lambda: Api(broker).get("/corba/channels")["items"][0]["proxies"][0]["failure"], "a failure to show")
    successor = servant("StructuredPushConsumer")
    dead[1].connect_structured_push_consumer(successor._this())
    assert successor.bodies(20) == list(range(20))


def test_an_event_that_a_persistent_consumer_keeps_refusing_is_dead_lettered(new_corba_broker, channel_at):
    def choke(received):
        if body_of(received) == "poison":
            attempts.append(received)
            raise CORBA.UNKNOWN

    broker, attempts = new_corba_broker("[corba]\ncall_retries = 2\n"), []
    channel = channel_at(broker, "poisoned")
    channel.set_qos(properties(**PERSISTENT))
    consumer = push_consumer(channel, on_push=choke)
    send(push_supplier(channel), "poison", "next")
    assert (consumer.client.bodies(1), len(attempts)) == (["next"], 3)
    assert Api(broker).texts("ActiveMQ.DLQ") == ['"poison"']


def await_dead_letters(broker, *texts):
    wait_until(lambda: any(it["name"] == "ActiveMQ.DLQ" for it in Api(broker).get("/queues")["items"]), "a dead letter")
    wait_until(lambda: Api(broker).texts("ActiveMQ.DLQ") == [f'"{text}"' for text in texts], "the dead letters")


def place_of(orb, reference):
    """The port and the object key."""
    data = bytes.fromhex(orb.object_to_string(reference).removeprefix("IOR:"))
    return giop.In(data, "><"[data[0]], 1).place()


def test_a_pulled_event_that_the_code_set_cannot_hold_is_dead_lettered_alone(new_corba_broker, channel_at, orb):
    broker = new_corba_broker()
    channel = channel_at(broker, "latin")
    channel.set_qos(properties(**PERSISTENT))
    consumer = pull_consumer(channel, SEQUENCE)
    send(push_supplier(channel), "one", "two", "три", "four", "five")
    with contextlib.closing(giop.Giop.to(broker.host)) as latin:
        pulls = [latin.request(place_of(orb, consumer)[1], "pull_structured_events").put("i", 10) for _ in range(2)]
        before, refusal = (latin.call(pull) for pull in pulls)
    assert (before.get("I"), b"two" in before.data, refusal.fault()) == (2, True, "DATA_CONVERSION")
    await_dead_letters(broker, "три")
    assert [body_of(it) for it in consumer.pull_structured_events(10)] == ["four", "five"]


def test_a_pulled_batch_stays_within_what_omniorb_takes_by_default(channel):
    consumer, sizes = pull_consumer(channel, SEQUENCE), [900_000, 1_500_000, 3_000_000]
    send(push_supplier(channel), *("x" * size for size in sizes))
    batches = [[len(body_of(it)) for it in consumer.pull_structured_events(10)] for _ in range(2)]
    assert batches == [sizes[:1], sizes[1:2]]
    assert [len(body_of(it)) for it in consumer.pull_structured_events(10)] == sizes[2:]


@pytest.mark.parametrize("kind", [CORBA.TC_string, CORBA.TC_wstring], ids=["string", "wstring"])
def test_a_pushed_event_that_giop_1_0_cannot_hold_is_dead_lettered_alone(new_corba_broker, channel_at, orb, kind):
    broker, client = new_corba_broker(), servant("SequencePushConsumer")
    channel = channel_at(broker, "old")
    channel.set_qos(properties(EventReliability=1, MaximumBatchSize=3))
    poa = orb.resolve_initial_references("omniINSPOA")
    poa.the_POAManager.activate()
    poa.activate_object_with_id(key := f"old-{kind.kind()}".encode(), client)
    address = f"corbaloc:iiop:1.0@127.0.0.1:{place_of(orb, poa.id_to_reference(key))[0]}/{key.decode()}"
    proxy, _ = channel.for_consumers().obtain_notification_push_supplier(SEQUENCE)
    proxy.connect_sequence_push_consumer(
        orb.string_to_object(address)._unchecked_narrow(CosNotifyComm.SequencePushConsumer)
    )
    send(push_supplier(channel), "one", CORBA.Any(kind, "два"), "three")
    assert [body_of(it) for _ in range(2) for it in client.receive()] == ["one", "three"]
    await_dead_letters(broker, "два")


def test_an_event_that_a_clients_filter_fails_on_is_not_lost(new_corba_broker, channel_at):
    class Brittle(CosNotifyFilter__POA.Filter):
        def match_structured(self, received):
            if body_of(received) == "good":
                return True
            raise CosNotifyFilter.UnsupportedFilterableData if body_of(received) == "odd" else CORBA.INTERNAL

    broker = new_corba_broker()
    channel = channel_at(broker, "brittle")
    channel.set_qos(properties(**PERSISTENT))
    consumer, filtered = pull_consumer(channel), push_supplier(channel)
    for holder in (consumer, filtered):
        holder.add_filter(Brittle()._this())
    consumer.add_filter(new_filter(channel, "$.remainder_of_body == 'wanted'"))
    with pytest.raises(CORBA.TRANSIENT):
        send(filtered, "unconfirmed")
    send(push_supplier(channel), "odd", "bad", "wanted", "good")
    assert drain(consumer) == ["wanted", "good"]
    await_dead_letters(broker, "bad")
