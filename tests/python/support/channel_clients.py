"""Suppliers and consumers on omniORBpy, and short ways to connect them."""

import queue
import threading
import time

import CosEventComm
import CosEventComm__POA
import CosNotification as notification
import CosNotifyChannelAdmin as admins
import CosNotifyComm__POA
import CosNotifyFilter
import TimeBase
from omniORB import CORBA
from omniORB import any as anys

from support.waiting import PATIENCE_SECONDS, wait_until

ANY, STRUCTURED, SEQUENCE = admins.ANY_EVENT, admins.STRUCTURED_EVENT, admins.SEQUENCE_EVENT
FORMS = {ANY: "any", STRUCTURED: "structured", SEQUENCE: "sequence"}
FIFO, PRIORITY, DEADLINE, LIFO = 1, 2, 3, 4
PERSISTENT = {"EventReliability": 1, "ConnectionReliability": 1}
_SHORTS = ("EventReliability", "ConnectionReliability", "Priority", "OrderPolicy", "DiscardPolicy")
_TICKS_PER_SECOND = 10_000_000
_TICKS_TO_1970 = 122_192_928_000_000_000


def seconds(count):
    return CORBA.Any(CORBA.TC_ulonglong, round(count * _TICKS_PER_SECOND))


def at(unix_seconds):
    ticks = _TICKS_TO_1970 + round(unix_seconds * _TICKS_PER_SECOND)
    return CORBA.Any(CORBA.TypeCode(CORBA.id(TimeBase.UtcT)), TimeBase.UtcT(ticks, 0, 0, 0))


def short(number):
    return CORBA.Any(CORBA.TC_short, number)


def properties(**values):
    """Each has the type that the standard gives it, unless it is an `any` already."""

    def typed(name, value):
        return short(value) if name in _SHORTS and isinstance(value, int) else anys.to_any(value)

    return [notification.Property(name, typed(name, value)) for name, value in values.items()]


def values_of(named):
    return {item.name: item.value.value() for item in named}


def event_types(*names):
    return [notification.EventType(*name.split("::")) for name in names]


def type_names(types):
    return sorted(f"{it.domain_name}::{it.type_name}" for it in types)


def event(body, data=None, kind="Test::Event", name="", **header):
    fixed = notification.FixedEventHeader(*event_types(kind), name)
    head = notification.EventHeader(fixed, properties(**header))
    return notification.StructuredEvent(head, properties(**data or {}), anys.to_any(body))


def body_of(received):
    """Looks through the standard conversions."""
    value = received.value() if isinstance(received, CORBA.Any) else received
    return value.remainder_of_body.value() if isinstance(value, notification.StructuredEvent) else value


class Client:
    """Notes each call that it gets. `on_push` may block or raise."""

    def __init__(self, on_push=lambda _: None):
        self.events, self.changes, self.supply = queue.SimpleQueue(), queue.SimpleQueue(), queue.SimpleQueue()
        self.disconnects = 0
        self.disconnected = threading.Event()
        self.on_push = on_push

    def push(self, received):
        self.on_push(received)
        self.events.put(received)

    def try_pull(self):
        try:
            return anys.to_any(self.supply.get_nowait()), True
        except queue.Empty:
            return anys.to_any(None), False

    def pull(self):
        while not self.disconnected.is_set():
            found, has_event = self.try_pull()
            if has_event:
                return found
            time.sleep(0.005)
        raise CosEventComm.Disconnected

    def try_pull_structured_event(self):
        found, has_event = self.try_pull()
        return event(found), has_event

    def try_pull_structured_events(self, _):
        found, has_event = self.try_pull_structured_event()
        return [found] * has_event, has_event

    def offer_change(self, added, removed):
        self.changes.put((type_names(added), type_names(removed)))

    def disconnect(self):
        self.disconnects += 1
        self.disconnected.set()

    push_structured_event = push_structured_events = push
    subscription_change = offer_change

    def __getattr__(self, name):
        if name.startswith("disconnect_"):
            return self.disconnect
        raise AttributeError(name)

    def receive(self):
        return self.events.get(timeout=PATIENCE_SECONDS)

    def bodies(self, count):
        return [body_of(self.receive()) for _ in range(count)]

    def next_change(self):
        return self.changes.get(timeout=PATIENCE_SECONDS)

    def await_disconnect(self):
        assert self.disconnected.wait(PATIENCE_SECONDS)


def servant(interface, **options):
    """A client of an interface such as `StructuredPushConsumer`. With `Plain` before it, that of the Event Service."""
    module = CosEventComm__POA if interface.startswith("Plain") else CosNotifyComm__POA
    return type(interface, (Client, getattr(module, interface.removeprefix("Plain"))), {})(**options)


def _attach(admin, style, side, form, qos, **options):
    """Returns a connected proxy. Its `client` is the servant behind it, and `number` is its id."""
    part = "supplier" if side == "consumer" else "consumer"
    proxy, number = getattr(admin, f"obtain_notification_{style}_{part}")(form)
    proxy.set_qos(properties(**qos))
    client = servant(f"{'' if form == ANY else FORMS[form].title()}{style.title()}{side.title()}", **options)
    getattr(proxy, f"connect_{FORMS[form]}_{style}_{side}")(client._this())
    proxy.client, proxy.number = client, number
    return proxy


def _admin(parent, side):
    return (
        getattr(parent, f"_get_default_{side}_admin")() if isinstance(parent, admins._objref_EventChannel) else parent
    )


def push_consumer(parent, form=STRUCTURED, on_push=lambda _: None, **qos):
    """`parent` is an admin, or a channel for its default admin."""
    return _attach(_admin(parent, "consumer"), "push", "consumer", form, qos, on_push=on_push)


def pull_consumer(parent, form=STRUCTURED, **qos):
    return _attach(_admin(parent, "consumer"), "pull", "consumer", form, qos)


def push_supplier(parent, form=STRUCTURED, **qos):
    return _attach(_admin(parent, "supplier"), "push", "supplier", form, qos)


def pull_supplier(parent, form=STRUCTURED, **qos):
    return _attach(_admin(parent, "supplier"), "pull", "supplier", form, qos)


def send(supplier, *events):
    for each in events:
        supplier.push_structured_event(each if isinstance(each, notification.StructuredEvent) else event(each))


def drain(consumer):
    """The bodies of all that waits for a structured pull consumer."""
    bodies = []
    while (pulled := consumer.try_pull_structured_event())[1]:
        bodies.append(body_of(pulled[0]))
    return bodies


def constraint(expression, *kinds):
    return CosNotifyFilter.ConstraintExp(event_types(*kinds or ["*::*"]), expression)


def new_filter(channel, expression, *kinds):
    made = channel._get_default_filter_factory().create_filter("EXTENDED_TCL")
    made.add_constraints([constraint(expression, *kinds)])
    return made


def new_mapping(channel, default, expression, result):
    made = channel._get_default_filter_factory().create_mapping_filter("EXTENDED_TCL", default)
    made.add_mapping_constraints([CosNotifyFilter.MappingConstraintPair(constraint(expression), result)])
    return made


def restart(broker, reference):
    broker.restart()

    def is_reached():
        """The first call may find the old connection."""
        try:
            return reference._non_existent() in (True, False)
        except (CORBA.COMM_FAILURE, CORBA.TRANSIENT):
            return False

    wait_until(is_reached, "a new connection")
