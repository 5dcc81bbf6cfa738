"""Quality of service and administrative properties."""

import time

import CosNotification as notification
import CosNotifyChannelAdmin as admins
import pytest
from omniORB import CORBA

from support.channel_clients import (
    ANY,
    DEADLINE,
    FIFO,
    LIFO,
    PRIORITY,
    SEQUENCE,
    at,
    body_of,
    drain,
    event,
    properties,
    pull_consumer,
    pull_supplier,
    push_consumer,
    push_supplier,
    seconds,
    send,
    values_of,
)
from support.waiting import wait_until

EVERY = {
    "ConnectionReliability": 1,
    "Priority": -5,
    "Timeout": seconds(7),
    "StartTimeSupported": False,
    "StopTimeSupported": False,
    "MaxEventsPerConsumer": 9,
    "OrderPolicy": DEADLINE,
    "DiscardPolicy": LIFO,
    "MaximumBatchSize": 4,
    "PacingInterval": seconds(2),
}


def has(holder, **wanted):
    return values_of(properties(**wanted)).items() <= values_of(holder.get_qos()).items()


def unconnected(admin):
    return admin.obtain_notification_push_supplier(SEQUENCE)[0]


def refusals(operation, **wanted):
    with pytest.raises((notification.UnsupportedQoS, notification.UnsupportedAdmin)) as caught:
        operation(properties(**wanted))
    errors = getattr(caught.value, "qos_err", None) or caught.value.admin_err
    return {
        it.name: (it.code, it.available_range.low_val.value(), it.available_range.high_val.value()) for it in errors
    }


def test_every_property_is_set_at_every_level(channel):
    admin, _ = channel.new_for_consumers(admins.AND_OP)
    proxy = unconnected(admin)
    for holder in (proxy, admin, channel):
        assert has(holder, Priority=0, OrderPolicy=PRIORITY, MaximumBatchSize=1, StartTimeSupported=True)
        holder.set_qos(properties(**EVERY))
        holder.set_qos(holder.get_qos())
        assert has(holder, **EVERY)


def test_new_objects_inherit_and_the_default_admins_follow_the_channel(channel):
    default, (earlier, _) = channel.for_consumers(), channel.new_for_consumers(admins.AND_OP)
    earlier_proxy = unconnected(default)
    channel.for_suppliers().set_qos(properties(Priority=8))
    channel.set_qos(properties(EventReliability=1, **EVERY))
    later, _ = channel.new_for_consumers(admins.AND_OP)
    assert all(
        has(it, EventReliability=1, **EVERY) for it in (default, unconnected(default), later, unconnected(later))
    )
    assert has(push_supplier(channel), **EVERY | {"Priority": 8})
    assert all(has(it, EventReliability=1, Priority=0) for it in (earlier, earlier_proxy))


def test_what_cannot_be_honoured_is_named_and_nothing_is_set(channel):
    wanted = {"Priority": 1, "Colour": 1, "OrderPolicy": LIFO, "MaximumBatchSize": "many", "StartTime": at(1)}
    assert refusals(channel.set_qos, **wanted) == refusals(channel.validate_qos, **wanted)
    assert refusals(channel.set_qos, **wanted) == {
        "Colour": (notification.BAD_PROPERTY, None, None),
        "OrderPolicy": (notification.BAD_VALUE, 0, 3),
        "MaximumBatchSize": (notification.BAD_TYPE, 1, 2**31 - 1),
        "StartTime": (notification.UNSUPPORTED_PROPERTY, None, None),
    }
    assert refusals(push_consumer(channel).set_qos, EventReliability=1, ConnectionReliability=1) == dict.fromkeys(
        ("EventReliability", "ConnectionReliability"), (notification.UNAVAILABLE_VALUE, 0, 0)
    )
    others = {it.name for it in channel.validate_qos(properties(Priority=1))}
    assert (others, has(channel, Priority=0)) == ({*EVERY, "EventReliability"} - {"Priority"}, True)
    create = channel._get_MyFactory().create_channel
    assert list(refusals(lambda qos: create(qos, []), Priority=-32768)) == ["Priority"]
    for operation in (channel.set_admin, lambda limits: create([], limits)):
        assert refusals(operation, MaxConsumers=-1) == {"MaxConsumers": (notification.BAD_VALUE, 0, 2**31 - 1)}


def test_an_events_properties_can_be_validated(channel):
    validate = push_supplier(channel, StopTimeSupported=False).validate_event_qos
    assert {it.name for it in validate(properties(Priority=1, StartTime=at(1)))} == {"EventReliability", "Timeout"}
    assert {
        name: code for name, (code, *_) in refusals(validate, EventReliability=1, StopTime=at(1), OrderPolicy=1).items()
    } == {
        "EventReliability": notification.UNAVAILABLE_VALUE,
        "StopTime": notification.UNAVAILABLE_PROPERTY,
        "OrderPolicy": notification.UNSUPPORTED_PROPERTY,
    }


def mixed_events():
    return [
        event("a", Priority=5, Timeout=seconds(900)),
        event("b", Priority=32767),
        event("c", Priority=5, StopTime=at(time.time() + 600)),
        event("d", Priority=-32767, Timeout=seconds(700)),
        event("e", Priority=6),
    ]


@pytest.mark.parametrize(("policy", "expected"), [(FIFO, "abcde"), (PRIORITY, "beacd"), (DEADLINE, "cdabe")])
def test_events_leave_in_the_order_asked_for_even_if_they_waited_already(channel, policy, expected):
    pulled, pushed = pull_consumer(channel, OrderPolicy=policy), push_consumer(channel)
    pushed.suspend_connection()
    send(push_supplier(channel), *mixed_events())
    pushed.set_qos(properties(OrderPolicy=policy))
    pushed.resume_connection()
    assert drain(pulled) == pushed.client.bodies(5) == list(expected)


@pytest.mark.parametrize(("policy", "kept"), [(FIFO, "cde"), (LIFO, "abc"), (PRIORITY, "bce"), (DEADLINE, "abe")])
@pytest.mark.parametrize("limit", ["MaxEventsPerConsumer", "MaxQueueLength"])
def test_a_full_queue_discards_as_asked(channel, limit, policy, kept):
    (channel.set_admin if limit == "MaxQueueLength" else channel.set_qos)(properties(**{limit: 3}))
    consumer = pull_consumer(channel, OrderPolicy=FIFO, DiscardPolicy=policy)
    send(push_supplier(channel), *mixed_events())
    assert drain(consumer) == list(kept)


def test_a_lower_limit_discards_at_once_and_concerns_one_consumer(channel):
    limited, other = pull_consumer(channel), pull_consumer(channel)
    send(push_supplier(channel), *range(5))
    limited.set_qos(properties(MaxEventsPerConsumer=2))
    assert (drain(limited), drain(other)) == ([3, 4], [0, 1, 2, 3, 4])


def test_a_full_channel_rejects_pushes_and_stops_pulling(channel):
    channel.set_admin(properties(MaxQueueLength=2, RejectNewEvents=True))
    consumer, supplier = pull_consumer(channel), push_supplier(channel)
    send(supplier, 0, 1)
    with pytest.raises(CORBA.IMP_LIMIT):
        send(supplier, "refused")
    pulled = pull_supplier(channel).client
    for number in range(2, 6):
        pulled.supply.put(number)
    wait_until(lambda: pulled.supply.qsize() == 3, "one event to be pulled")
    assert [body_of(consumer.pull_structured_event()) for _ in range(6)] == list(range(6))


@pytest.mark.parametrize(("limit", "attach"), [("MaxConsumers", pull_consumer), ("MaxSuppliers", push_supplier)])
def test_the_number_of_clients_is_limited(channel, limit, attach):
    channel.set_admin(properties(**{limit: 1}))
    first = attach(channel, ANY)
    with pytest.raises(admins.AdminLimitExceeded) as caught:
        attach(channel)
    assert values_of([caught.value.admin_property_err]) == {limit: 1}
    is_consumer = attach is pull_consumer
    plain = channel.for_consumers() if is_consumer else channel.for_suppliers()
    with pytest.raises(CORBA.IMP_LIMIT):
        getattr(plain, "obtain_push_supplier" if is_consumer else "obtain_push_consumer")()
    first.disconnect_pull_supplier() if is_consumer else first.disconnect_push_consumer()
    attach(channel)


def test_a_proxys_priority_stands_in_for_an_events(channel):
    consumer, plain, urgent = (
        pull_consumer(channel, Priority=3),
        push_supplier(channel),
        push_supplier(channel, Priority=9),
    )
    send(plain, event("two", Priority=2), "three", event("four", Priority=4))
    send(urgent, event("one", Priority=1), "nine")
    assert drain(consumer) == ["nine", "four", "three", "two", "one"]


def test_events_expire_by_their_own_times_or_by_a_proxys_timeout(channel, proxies):
    plain, hasty = pull_consumer(channel), pull_consumer(channel, Timeout=seconds(0.01))
    patient = pull_consumer(channel, StopTimeSupported=False)
    timed = [event("stopped", StopTime=at(time.time() - 1)), event("timed out", Timeout=seconds(0.01))]
    send(push_supplier(channel), *timed, event("lasting", Timeout=seconds(600)), "plain")
    send(push_supplier(channel, Timeout=seconds(0.01)), "by its supplier")
    wait_until(lambda: [it["counts"]["expired"] for it in proxies("consumer")] == [3, 4, 2], "events to expire")
    assert [drain(it) for it in (plain, hasty, patient)] == [
        ["lasting", "plain"],
        ["lasting"],
        ["stopped", "lasting", "plain"],
    ]


def test_an_event_waits_for_its_start_time_where_that_is_supported(channel):
    consumer, impatient = pull_consumer(channel), pull_consumer(channel, StartTimeSupported=False)
    supplier, start = push_supplier(channel), time.time() + 0.3
    send(supplier, event("never", StartTime=at(start + 3600)), event("soon", StartTime=at(start)))
    assert (body_of(consumer.pull_structured_event()), time.time() >= start) == ("soon", True)
    send(push_supplier(channel, StartTimeSupported=False), event("ignored", StartTime=at(start + 3600)))
    assert (drain(consumer), drain(impatient)) == (["ignored"], ["never", "soon", "ignored"])


def batches(consumer, count):
    return [[body_of(each) for each in consumer.client.receive()] for _ in range(count)]


def test_a_batch_leaves_when_it_is_full_or_its_interval_is_over(channel):
    consumer, supplier = push_consumer(channel, SEQUENCE, MaximumBatchSize=3), push_supplier(channel)
    send(supplier, *range(7), event("urgent", Priority=1))
    sent = batches(consumer, 2)
    assert ([len(batch) for batch in sent], consumer.client.events.empty()) == ([3, 3], True)
    started = time.monotonic()
    consumer.set_qos(properties(PacingInterval=seconds(0.2)))
    sent += batches(consumer, 1)
    assert time.monotonic() - started >= 0.2
    assert [body for batch in sent for body in batch if body != "urgent"] == list(range(7))


def test_a_pull_waits_out_the_interval_for_a_full_batch(channel):
    consumer = pull_consumer(channel, SEQUENCE, MaximumBatchSize=3, PacingInterval=seconds(0.2))
    send(push_supplier(channel), *range(4))
    assert len(consumer.pull_structured_events(10)) == 3
    started = time.monotonic()
    assert (len(consumer.pull_structured_events(10)), time.monotonic() - started >= 0.2) == (1, True)


def test_a_batch_of_large_events_stays_within_what_orbs_accept(channel):
    consumer = pull_consumer(channel, SEQUENCE)
    send(push_supplier(channel), *["x" * 300_000] * 10)
    sizes = [len(consumer.try_pull_structured_events(10)[0]) for _ in range(4)]
    assert sizes == [4, 4, 2, 0]
