"""Events that are calls of an interface from an IDL file."""

import contextlib
import queue

import CosNotification
import CosNotifyChannelAdmin
import CosTypedEventChannelAdmin as Typed
import CosTypedEventComm__POA
import pytest
from omniORB import CORBA
from omniORB.any import to_any

from support.broker import PORTS, Broker
from support.corba import CORBA_PORT, ZOO_IDL, everything, plain, zoo
from support.waiting import PATIENCE_SECONDS

pytestmark = pytest.mark.trunkline_only("ActiveMQ has no CORBA")
TRACKER, PULL_TRACKER = "IDL:example.org/Zoo/Tracker:1.0", "IDL:example.org/Zoo/PullTracker:1.0"


@pytest.fixture(scope="module")
def typed_broker(tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("typed"), ["--corba", "--corba-idl", ZOO_IDL], ports=(*PORTS, CORBA_PORT))
    with contextlib.closing(broker):
        broker.start()
        yield broker


@pytest.fixture
def channel(locate, typed_broker, name):
    return locate(typed_broker, name)._narrow(Typed.TypedEventChannel)


def supplier(channel, key=TRACKER):
    proxy = channel.for_suppliers().obtain_typed_push_consumer(key)
    proxy.connect_push_supplier(None)
    return proxy.get_typed_consumer()._narrow(zoo().Tracker)


def consumer(channel):
    """Returns a function that gives its next call."""
    zoo()
    import Zoo__POA

    calls = queue.SimpleQueue()

    class Tracker(Zoo__POA.Tracker):
        def __getattr__(self, operation):
            if operation not in ("moved", "billed", "reset"):
                raise AttributeError(operation)
            return lambda *arguments: calls.put(plain([operation, *arguments]))

    class Consumer(CosTypedEventComm__POA.TypedPushConsumer):
        def get_typed_consumer(self):
            return Tracker()._this()

        def disconnect_push_consumer(self):
            calls.put("disconnected")

    channel.for_consumers().obtain_typed_push_supplier(TRACKER).connect_push_consumer(Consumer()._this())
    return lambda: calls.get(timeout=PATIENCE_SECONDS)


def test_calls_reach_every_typed_consumer(channel):
    value, consumers, tracker = everything(), [consumer(channel) for _ in range(2)], supplier(channel, "Zoo::Tracker")
    untyped = channel.for_suppliers().obtain_push_consumer()
    untyped.connect_push_supplier(None)
    untyped.push(to_any("not for them"))
    calls = [
        ["moved", "ship", value.path, value.grade],
        ["reset"],
        ["billed", value.cost, value.extra, value.feeling, value.cells],
    ]
    for operation, *arguments in calls:
        getattr(tracker, operation)(*arguments)
    assert [[next_call() for _ in calls] for next_call in consumers] == [plain(calls)] * 2
    channel.destroy()
    assert consumers[0]() == "disconnected"


def test_each_operation_is_pulled_apart(channel):
    proxy = channel.for_consumers().obtain_typed_pull_supplier(PULL_TRACKER)
    proxy.connect_pull_consumer(None)
    source, tracker, z = proxy.get_typed_supplier()._narrow(zoo().PullTracker), supplier(channel), zoo()
    assert source.try_moved() == (False, "", [], z.low)
    tracker.moved("a", [], z.high)
    tracker.reset()
    tracker.moved("b", [z.Point(1, 2)], z.middle)
    source.pull_reset()
    assert not source.try_reset()
    assert source.pull_moved() == ("a", [], z.high)
    assert plain(source.try_moved()) == plain([True, "b", [z.Point(1, 2)], z.middle])
    proxy.disconnect_pull_supplier()
    assert source._non_existent()


def test_a_typed_supplier_is_pulled(channel):
    z, next_call, vehicles = zoo(), consumer(channel), ["b", "a"]
    import Zoo__POA

    class Source(Zoo__POA.PullTracker):
        def try_moved(self):
            return bool(vehicles), vehicles.pop() if vehicles else "", [], z.low

        def try_reset(self):
            return False

    class Supplier(CosTypedEventComm__POA.TypedPullSupplier):
        def get_typed_supplier(self):
            return Source()._this()

        def disconnect_pull_supplier(self):
            pass

    channel.for_suppliers().obtain_typed_pull_consumer(PULL_TRACKER).connect_pull_supplier(Supplier()._this())
    assert [next_call(), next_call()] == [["moved", "a", [], z.low], ["moved", "b", [], z.low]]
    channel.destroy()


def test_typed_and_structured_events_convert(channel, typed_broker, connect_to, name):
    z, next_call, client = zoo(), consumer(channel), connect_to(typed_broker)
    admin = channel._narrow(CosNotifyChannelAdmin.EventChannel).default_consumer_admin
    proxy = admin.obtain_notification_pull_supplier(CosNotifyChannelAdmin.STRUCTURED_EVENT)[0]
    proxy.connect_structured_pull_consumer(None)
    client.subscribe(f"/topic/corba.{name}")
    supplier(channel).moved("ship", [z.Point(1, 2)], z.high)
    event = proxy.pull_structured_event()
    assert event.header.fixed_header.event_type.type_name == "%TypedEvent"
    assert [(field.name, plain(field.value.value())) for field in event.filterable_data] == [
        ("operation", "Zoo::Tracker::moved"),
        *[("vehicle", "ship"), ("path", [{"x": 1, "y": 2}]), ("grade", z.high)],
    ]
    assert event.filterable_data[2].value.typecode().equal(CORBA.TypeCode(z.Route))
    assert client.receive().headers["vehicle"] == next_call()[1] == "ship"
    body = '{"vehicle": "boat", "path": [{"x": 3, "y": 4}], "grade": "low"}'
    client.send(f"/topic/corba.{name}", body, {"operation": "moved", "content-type": "application/json"})
    assert next_call() == ["moved", "boat", [{"x": 3, "y": 4}], z.low]


@pytest.mark.parametrize("key", ["IDL:Unknown:1.0", "Zoo::Oracle"])
def test_an_interface_must_be_known_and_return_nothing(channel, key):
    with pytest.raises(Typed.InterfaceNotSupported):
        channel.for_suppliers().obtain_typed_push_consumer(key)
    with pytest.raises(Typed.NoSuchImplementation):
        channel.for_consumers().obtain_typed_push_supplier(key)


def test_typed_queues_survive_a_kill(new_corba_broker, locate, name):
    broker, z = new_corba_broker("", "--corba-idl", ZOO_IDL), zoo()
    channel = locate(broker, name)._narrow(CosNotifyChannelAdmin.EventChannel)
    persistent = CORBA.Any(CORBA.TC_short, CosNotification.Persistent)
    channel.set_qos([CosNotification.Property(f"{kind}Reliability", persistent) for kind in ("Event", "Connection")])
    channel = channel._narrow(Typed.TypedEventChannel)
    proxy = channel.for_consumers().obtain_typed_pull_supplier("Zoo::Tracker")
    proxy.connect_pull_consumer(None)
    source, tracker = proxy.get_typed_supplier()._narrow(z.PullTracker), supplier(channel)
    tracker.moved("before", [], z.low)
    broker.restart()
    with contextlib.suppress(CORBA.COMM_FAILURE, CORBA.TRANSIENT):
        source._non_existent()
    tracker.moved("after", [], z.low)
    assert [source.pull_moved()[0] for _ in range(2)] == ["before", "after"]


IDS = """#include <CosTypedEventComm.idl>
#pragma prefix "a.org"
#include "Other.IDL"
module M {
  interface Plain : CosTypedEventComm::TypedPushConsumer { attribute long ignored; void go(); };
  interface Versioned {};
  #pragma version Versioned 2.1
  interface Named {};
  #pragma ID Named "DCE:1:2"
  module Inner {
    #pragma prefix "b.org"
    interface Deep {};
  };
  interface After {};
};
"""


def test_repository_ids_follow_the_pragmas(new_corba_broker, locate, name, tmp_path):
    (tmp_path / "ids.idl").write_bytes(IDS.replace("\n", " \r\n").encode("utf-8-sig"))
    (tmp_path / "other.idl").write_text('interface Bare {}; module T { typeprefix T "c.org"; interface I {}; };')
    admin = locate(new_corba_broker("", "--corba-idl", tmp_path), name)._narrow(Typed.TypedEventChannel).for_suppliers()
    for key, expected in [
        ("M::Plain", "IDL:a.org/M/Plain:1.0"),
        ("M::Versioned", "IDL:a.org/M/Versioned:2.1"),
        ("M::Named", "DCE:1:2"),
        ("M::Inner::Deep", "IDL:b.org/Deep:1.0"),
        ("M::After", "IDL:a.org/M/After:1.0"),
        ("Bare", "IDL:Bare:1.0"),
        ("T::I", "IDL:c.org/T/I:1.0"),
    ]:
        assert admin.obtain_typed_push_consumer(key).get_typed_consumer()._is_a(expected), key
