"""The Notification Service's objects: factories, admins, proxies, conversions, filters and event types."""

import itertools

import CosEventChannelAdmin
import CosEventComm
import CosNotifyChannelAdmin as admins
import CosNotifyComm
import CosNotifyFilter
import CosNotifyFilter__POA
import omniORB
import pytest
from omniORB import CORBA
from omniORB import any as anys

from support.channel_clients import (
    ANY,
    FORMS,
    SEQUENCE,
    STRUCTURED,
    body_of,
    constraint,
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
    seconds,
    send,
    servant,
    short,
    type_names,
    values_of,
)
from support.corba import plain
from support.waiting import wait_until


def test_the_factory_makes_and_finds_channels(channel, channel_at, corba_broker):
    factory = channel._get_MyFactory()
    made, number = factory.create_channel(properties(Priority=3), properties(MaxConsumers=7))
    assert (values_of(made.get_qos())["Priority"], values_of(made.get_admin())["MaxConsumers"]) == (3, 7)
    assert number in factory.get_all_channels()
    assert factory.get_event_channel(number)._is_equivalent(made)
    assert channel_at(corba_broker, f"channel-{number}").get_admin()[1].value.value() == 7
    made.destroy()
    assert number not in factory.get_all_channels()
    assert made._non_existent()
    with pytest.raises(admins.ChannelNotFound):
        factory.get_event_channel(number)


def test_a_destroyed_channels_name_can_be_used_anew(channel, channel_at, corba_broker, name):
    channel.set_qos(properties(Priority=3))
    channel.destroy()
    assert channel._non_existent()
    assert values_of(channel_at(corba_broker, name).get_qos())["Priority"] == 0


@pytest.mark.parametrize("key", ["a.*", "%3E", "a%2Cb", "%00n", "%ff", "x" * 256])
def test_a_key_that_is_no_single_topic_names_nothing(orb, corba_broker, key):
    assert orb.string_to_object(f"corbaloc:iiop:1.2@{corba_broker.host}:2809/{key}")._non_existent()


@pytest.mark.parametrize(("side", "part"), [("consumer", "supplier"), ("supplier", "consumer")])
def test_admins_and_proxies_are_found_by_id(channel, side, part):
    find_admin, all_admins = getattr(channel, f"get_{side}admin"), getattr(channel, f"get_all_{side}admins")
    admin, number = getattr(channel, f"new_for_{side}s")(admins.OR_OP)
    assert all_admins() == [0, number]
    assert find_admin(0)._is_equivalent(getattr(channel, f"for_{side}s")())
    assert (find_admin(number)._get_MyID(), admin._get_MyOperator()) == (number, admins.OR_OP)
    assert find_admin(0)._get_MyOperator() == admins.AND_OP
    assert admin._get_MyChannel().get_consumeradmin(0)._is_equivalent(channel.for_consumers())
    getattr(admin, f"obtain_push_{part}")()
    for style in ("push", "pull"):
        made = {form: getattr(admin, f"obtain_notification_{style}_{part}")(form) for form in FORMS}
        assert getattr(admin, f"_get_{style}_{part}s")() == [number for _, number in made.values()]
        for form, (_, proxy_id) in made.items():
            proxy = getattr(admin, f"get_proxy_{part}")(proxy_id)
            assert proxy._get_MyType() == getattr(admins, f"{style}_{FORMS[form]}".upper())
            assert proxy._get_MyAdmin()._is_equivalent(admin)
    with pytest.raises(admins.ProxyNotFound):
        getattr(admin, f"get_proxy_{part}")(999)
    admin.destroy()
    assert proxy._non_existent()
    with pytest.raises(admins.AdminNotFound):
        find_admin(number)


def test_destroying_an_admin_disconnects_its_clients_alone(channel):
    admin, _ = channel.new_for_consumers(admins.AND_OP)
    doomed, other = [push_consumer(admin, form) for form in FORMS], push_consumer(channel)
    admin.destroy()
    send(push_supplier(channel), "after")
    assert other.client.bodies(1) == ["after"]
    for proxy in doomed:
        proxy.client.await_disconnect()
    assert [proxy.client.disconnects for proxy in (*doomed, other)] == [1, 1, 1, 0]
    channel.for_consumers().destroy()
    other.client.await_disconnect()
    assert channel.for_consumers()._get_push_suppliers() == []


@pytest.mark.parametrize(("style", "form"), list(itertools.product(("push", "pull"), FORMS)))
def test_every_supplier_reaches_every_consumer(channel, style, form):
    pushed = {each: push_consumer(channel, each) for each in FORMS}
    pulled = {each: pull_consumer(channel, each) for each in FORMS}
    if style == "pull":
        pull_supplier(channel, form).client.supply.put(2.5)
    elif form == ANY:
        push_supplier(channel, form).push(anys.to_any(2.5))
    elif form == STRUCTURED:
        send(push_supplier(channel, form), 2.5)
    else:
        push_supplier(channel, form).push_structured_events([event(2.5)])
    as_any = [pushed[ANY].client.receive(), pulled[ANY].pull()]
    structured = [pushed[STRUCTURED].client.receive(), pulled[STRUCTURED].pull_structured_event()]
    structured += [*pushed[SEQUENCE].client.receive(), *pulled[SEQUENCE].pull_structured_events(5)]
    assert [body_of(each) for each in as_any + structured] == [2.5] * 6
    kinds = type_names(each.header.fixed_header.event_type for each in structured)
    assert kinds == ["::%ANY" if form == ANY else "Test::Event"] * 4
    expected = CORBA.TC_double if form == ANY else CORBA.TypeCode(CORBA.id(type(structured[0])))
    assert all(each.typecode().equal(expected) for each in as_any)


def test_an_event_is_not_wrapped_twice(channel):
    untyped, structured, chosen = pull_consumer(channel, ANY), pull_consumer(channel), pull_consumer(channel)
    chosen.add_filter(alarms := new_filter(channel, "$level == 3", "Telecom::Alarm"))
    send(push_supplier(channel), event("bare", kind="::%ANY"), event("link down", {"level": 3}, "Telecom::Alarm"))
    assert untyped.pull().value() == "bare"
    wrapped = untyped.pull()
    assert alarms.match(wrapped)
    push_supplier(channel, ANY).push(wrapped)
    assert (drain(structured), drain(chosen)) == (["bare", "link down", "link down"], ["link down"] * 2)
    assert plain(untyped.pull()) == plain(wrapped)


def test_a_structured_event_arrives_whole_and_a_batch_in_order(channel):
    consumer, batches = pull_consumer(channel), pull_consumer(channel, SEQUENCE)
    sent = event("body", {"a": 1, "b": [1.5]}, "Telecom::Alarm", "the name", Priority=2, Own="field")
    push_supplier(channel, SEQUENCE).push_structured_events([sent, *map(event, range(5))])
    assert repr(consumer.pull_structured_event()) == repr(sent)
    pulls = [batches.pull_structured_events(4), *(batches.try_pull_structured_events(4)[0] for _ in range(2))]
    assert [[body_of(each) for each in batch] for batch in pulls] == [["body", 0, 1, 2], [3, 4], []]


def test_the_event_service_shares_the_channel_and_its_admins_filters(channel):
    channel.for_consumers().add_filter(new_filter(channel, "$ > 1"))
    consumer, supplier = channel.for_consumers().obtain_pull_supplier(), push_supplier(channel, ANY)
    consumer.connect_pull_consumer(None)
    for number in (1, 2):
        supplier.push(anys.to_any(number))
    assert consumer.pull().value() == 2
    with pytest.raises(CosEventChannelAdmin.AlreadyConnected):
        supplier.connect_any_push_supplier(None)
    with pytest.raises(CosEventComm.Disconnected):
        send(channel.for_suppliers().obtain_notification_push_consumer(STRUCTURED)[0], 1)


def test_suspending_holds_events_back(channel):
    consumer, witness, supplier = push_consumer(channel), push_consumer(channel), push_supplier(channel)
    with pytest.raises(admins.NotConnected):
        channel.for_consumers().obtain_notification_push_supplier(ANY)[0].suspend_connection()
    with pytest.raises(admins.ConnectionAlreadyActive):
        consumer.resume_connection()
    consumer.suspend_connection()
    with pytest.raises(admins.ConnectionAlreadyInactive):
        consumer.suspend_connection()
    send(supplier, *range(50))
    assert (witness.client.bodies(50), consumer.client.events.empty()) == (list(range(50)), True)
    consumer.resume_connection()
    assert consumer.client.bodies(50) == list(range(50))


def test_a_suspended_supplier_is_not_pulled(channel):
    consumer, suspended, other = push_consumer(channel), pull_supplier(channel), pull_supplier(channel)
    suspended.suspend_connection()
    # One call may have been under way.
    for body in ("first", "second"):
        suspended.client.supply.put(body)
    for number in range(5):
        other.client.supply.put(number)
        wait_until(other.client.supply.empty, "a pull")
    assert not suspended.client.supply.empty()
    suspended.resume_connection()
    assert "second" in consumer.client.bodies(7)


def test_a_supplier_without_try_pull_is_pulled(channel):
    def lacking():
        raise CORBA.NO_IMPLEMENT

    supplier, consumer = servant("StructuredPullSupplier"), push_consumer(channel)
    supplier.try_pull_structured_event, supplier.pull_structured_event = lacking, lambda: event(supplier.pull())
    supplier.supply.put("pulled")
    proxy, _ = channel.for_suppliers().obtain_notification_pull_consumer(STRUCTURED)
    proxy.connect_structured_pull_supplier(supplier._this())
    assert consumer.client.bodies(1) == ["pulled"]


def test_a_pull_that_its_client_gave_up_takes_no_event(channel, corba_broker, api):
    consumer, supplier = pull_consumer(channel), push_supplier(channel)
    before = {it["id"] for it in api.get("/connections")["items"]}
    omniORB.setClientCallTimeout(consumer, 100)
    with pytest.raises(CORBA.TIMEOUT):
        consumer.pull_structured_event()
    omniORB.setClientCallTimeout(consumer, 0)
    wait_until(lambda: before - {it["id"] for it in api.get("/connections")["items"]}, "the connection to close")
    send(supplier, "kept")
    assert drain(consumer) == ["kept"]


def test_a_push_is_repeated_only_if_the_consumer_was_not_ready(channel):
    troubles = {1: [CORBA.TRANSIENT(), CORBA.TRANSIENT()], 2: [CORBA.UNKNOWN()]}

    def stumble(received):
        if troubles.get(body_of(received)):
            raise troubles[body_of(received)].pop()

    consumer = push_consumer(channel, on_push=stumble)
    send(push_supplier(channel), 1, 2, 3)
    assert consumer.client.bodies(2) == [1, 3]


NUMBERED = [event(number, {"n": number}) for number in range(6)]


@pytest.mark.parametrize("side", ["consumer", "supplier"])
@pytest.mark.parametrize(
    ("operator", "on_admin", "on_proxy", "expected"),
    [
        (admins.AND_OP, ["$n < 4"], ["$n > 1"], [2, 3]),
        (admins.AND_OP, [], ["$n == 1", "$n == 4"], [1, 4]),
        (admins.AND_OP, ["$n == 1", "$n == 4"], [], [1, 4]),
        (admins.OR_OP, ["$n < 1"], ["$n > 4"], [0, 5]),
        (admins.OR_OP, ["$n < 1"], [], [0, 1, 2, 3, 4, 5]),
    ],
)
def test_the_filters_of_an_admin_and_its_proxy_combine(channel, side, operator, on_admin, on_proxy, expected):
    admin, _ = getattr(channel, f"new_for_{side}s")(operator)
    consumer = pull_consumer(admin if side == "consumer" else channel)
    supplier = push_supplier(admin if side == "supplier" else channel)
    for holder, expressions in ((admin, on_admin), (consumer if side == "consumer" else supplier, on_proxy)):
        for expression in expressions:
            holder.add_filter(new_filter(channel, expression))
    send(supplier, *NUMBERED)
    assert drain(consumer) == expected


def test_filters_are_listed_changed_and_removed(channel):
    consumer, supplier, first = pull_consumer(channel), push_supplier(channel), new_filter(channel, "$n == 0")

    def passed():
        send(supplier, *NUMBERED)
        return drain(consumer)

    numbers = [consumer.add_filter(each) for each in (first, new_filter(channel, "$n == 5"))]
    assert consumer.get_all_filters() == numbers
    assert consumer.get_filter(numbers[0])._is_equivalent(first)
    first.add_constraints([constraint("$n == 2")])
    assert passed() == [0, 2, 5]
    consumer.remove_filter(numbers[1])
    assert passed() == [0, 2]
    for operation in (consumer.get_filter, consumer.remove_filter):
        with pytest.raises(CosNotifyFilter.FilterNotFound):
            operation(numbers[1])
    consumer.remove_all_filters()
    assert len(passed()) == 6
    consumer.add_filter(first)
    first.destroy()
    assert (consumer.get_all_filters(), len(passed())) == ([], 6)
    with pytest.raises(CORBA.BAD_PARAM):
        consumer.add_filter(first)


def test_a_filter_outlives_its_channel_while_another_uses_it(channel):
    other, _ = channel._get_MyFactory().create_channel([], [])
    consumer, used, unused = pull_consumer(channel), new_filter(other, "$n == 3"), new_filter(other, "TRUE")
    consumer.add_filter(used)
    other.destroy()
    send(push_supplier(channel), *NUMBERED)
    assert (drain(consumer), used._non_existent(), unused._non_existent()) == ([3], False, True)


def test_a_filter_in_a_client_is_called(channel):
    class Remainder(CosNotifyFilter__POA.Filter):
        def __init__(self, divisor):
            self.match_structured = lambda received: body_of(received) % divisor == 0

    pushed, pulled, supplier = push_consumer(channel), pull_consumer(channel), push_supplier(channel)
    for holder, divisor in ((supplier, 2), (pushed, 3), (pulled, 5)):
        holder.add_filter(Remainder(divisor)._this())
    send(supplier, *range(13))
    assert (pushed.client.bodies(3), drain(pulled)) == ([0, 6, 12], [0, 10])


def test_a_priority_filter_overrides_an_event_and_its_default_does_not(channel):
    admin, _ = channel.new_for_consumers(admins.AND_OP)
    consumer, supplier = pull_consumer(admin), push_supplier(channel)
    events = [event("low", Priority=1), event("default"), event("high", Priority=7), event("up", {"n": 1}, Priority=0)]
    assert consumer._get_priority_filter() is None
    consumer._set_priority_filter(mapping := new_mapping(channel, short(5), "$n == 1", short(9)))
    assert consumer._get_priority_filter()._is_equivalent(mapping)
    send(supplier, *events)
    assert drain(consumer) == ["up", "high", "default", "low"]
    admin._set_priority_filter(new_mapping(channel, short(20), "$n == 1", short(-9)))
    send(supplier, *events)
    assert drain(consumer) == ["default", "high", "low", "up"]


def test_a_lifetime_filter_sets_when_events_expire(channel, proxies):
    consumer = pull_consumer(channel)
    consumer._set_lifetime_filter(new_mapping(channel, seconds(600), "$n < 4", seconds(0.01)))
    send(push_supplier(channel), *NUMBERED)
    wait_until(lambda: proxies("consumer")[0]["counts"]["expired"] == 4, "events to expire")
    assert drain(consumer) == [4, 5]


def test_consumers_hear_of_the_sum_of_all_offers(channel):
    consumer, deaf = push_consumer(channel), pull_consumer(channel)
    first, second = push_supplier(channel), pull_supplier(channel)
    assert deaf.obtain_offered_types(admins.NONE_NOW_UPDATES_OFF) == []
    first.offer_change(event_types("A::a", "B::b"), [])
    assert consumer.client.next_change() == (["A::a", "B::b"], [])
    second.offer_change(event_types("B::b"), [])
    channel.for_suppliers().offer_change(event_types("C::c"), [])
    assert consumer.client.next_change() == (["C::c"], [])
    first.disconnect_structured_push_consumer()
    assert consumer.client.next_change() == ([], ["A::a"])
    assert type_names(deaf.obtain_offered_types(admins.ALL_NOW_UPDATES_ON)) == ["B::b", "C::c"]
    second.offer_change([], event_types("B::b"))
    assert deaf.client.next_change() == consumer.client.next_change() == ([], ["B::b"])
    with pytest.raises(CosNotifyComm.InvalidEventType):
        second.offer_change(event_types("A::" + "a" * 2000), [])


def test_suppliers_hear_of_subscriptions_and_of_consumers_filters(channel):
    supplier, consumer = push_supplier(channel), push_consumer(channel)
    consumer.subscription_change(event_types("A::a"), [])
    assert supplier.client.next_change() == (["A::a"], [])
    channel.for_consumers().add_filter(made := new_filter(channel, "TRUE", "B::b"))
    assert supplier.client.next_change() == (["B::b"], [])
    made.add_constraints([constraint("TRUE", "A::a", "C::c")])
    assert supplier.client.next_change() == (["C::c"], [])
    assert type_names(supplier.obtain_subscription_types(admins.ALL_NOW_UPDATES_ON)) == ["A::a", "B::b", "C::c"]
    made.remove_all_constraints()
    assert supplier.client.next_change() == ([], ["B::b", "C::c"])
