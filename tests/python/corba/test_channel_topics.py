"""Channels as topics: other protocols, rights and the management API."""

import json
import time
from pathlib import Path

import pytest
from omniORB import CORBA
from omniORB import any as anys

from support.api import Api, Failed, basic
from support.channel_clients import (
    ANY,
    PERSISTENT,
    at,
    body_of,
    drain,
    event,
    new_filter,
    properties,
    pull_consumer,
    push_consumer,
    push_supplier,
    restart,
    send,
    type_names,
    values_of,
)
from support.secured import Secured, password_of, rule, users
from support.waiting import wait_until


@pytest.fixture
def stomp(connect_to, corba_broker):
    return connect_to(corba_broker)


@pytest.fixture
def topic(name):
    return f"/topic/corba.{name}"


def test_filterable_data_become_properties_and_the_body_json(channel, stomp, topic):
    stomp.subscribe(topic, selector="level > 2 OR level IS NULL")
    supplier, stop = push_supplier(channel), int(time.time()) + 600
    data = {"level": 3, "site": "Oslo", "up": True, "path": [1, 2], "JMSXUserID": "boss", "AMQ_SCHEDULED_DELAY": 9}
    send(supplier, event("unwanted", {"level": 1}))
    send(supplier, event({"x": 1.5, "tags": ["a"]}, data, "Telecom::Alarm", "n1", Priority=2, StopTime=at(stop), Own=7))
    message = stomp.receive()
    assert json.loads(message.body) == {"x": 1.5, "tags": ["a"]}
    names = {"domain_name": "Telecom", "type_name": "Alarm", "event_name": "n1", "type": "Alarm"}
    own = {"level": "3", "site": "Oslo", "up": "true", "path": "[1,2]", "Own": "7"}
    assert (names | own | {"priority": "6", "expires": str(stop * 1000)}).items() <= message.headers.items()
    assert not {"JMSXUserID", "AMQ_SCHEDULED_DELAY", "Priority"} & message.headers.keys()
    push_supplier(channel, ANY).push(anys.to_any("plain"))
    assert stomp.receive().body == b'"plain"'


def test_a_message_becomes_an_event_that_filters_and_orders_see(channel, stomp, topic):
    consumer, untyped = pull_consumer(channel), pull_consumer(channel, ANY)
    consumer.add_filter(new_filter(channel, "$site == 'Oslo' and $.remainder_of_body.x > 1", "Telecom::*"))
    headers = {"domain_name": "Telecom", "type": "Alarm", "site": "Oslo"}
    for x, more in ((2, {}), (0, {}), (3, {"site": "Rome"}), (4, {"priority": "9"})):
        stomp.send(topic, json.dumps({"x": x}), headers | more)
    urgent = consumer.pull_structured_event()
    assert type_names([urgent.header.fixed_header.event_type]) == ["Telecom::Alarm"]
    assert (values_of(urgent.filterable_data), body_of(urgent).x) == ({"site": "Oslo"}, 4)
    assert [body.x for body in drain(consumer)] == [2]
    assert [untyped.pull().value().x for _ in range(4)] == [4, 2, 0, 3]


@pytest.mark.parametrize(
    ("body", "headers", "expected"),
    [
        ("not JSON, but Grüße", {}, "not JSON, but Grüße"),
        ("[1, 2]", {"content-length": 6, "content-type": "application/json"}, [1, 2]),
        (b"\x00\xff", {"content-length": 2}, b"\x00\xff"),
    ],
)
def test_a_bare_message_is_an_any(channel, stomp, topic, body, headers, expected):
    consumer = push_consumer(channel, ANY)
    stomp.send(topic, body, headers)
    assert consumer.client.receive().value() == expected


def test_the_api_shows_and_destroys_channels_and_proxies(channel, api, proxies, name):
    channel.set_admin(properties(MaxConsumers=4))
    consumer, supplier = push_consumer(channel, MaxEventsPerConsumer=2), push_supplier(channel, ANY)
    consumer.suspend_connection()
    for number in range(3):
        supplier.push(anys.to_any(number))
    [shown] = [it for it in api.get("/corba/channels")["items"] if it["name"] == name]
    assert (shown["topic"], shown["limits"]["MaxConsumers"], len(shown["admins"])) == (f"corba.{name}", 4, 2)
    [proxy] = proxies("consumer")
    assert {"id": consumer.number, "style": "push", "form": "structured", "suspended": True}.items() <= proxy.items()
    assert (proxy["counts"]["depth"], proxy["counts"]["dropped"]) == (2, 1)
    waiting = api.get(f"/subscriptions/{proxy['subscription']}/messages")["items"]
    assert [message["body"]["text"] for message in waiting] == ["1", "2"]
    api.call("DELETE", "/corba/channels", {"channel": name, "proxy": proxy["key"]})
    consumer.client.await_disconnect()
    api.call("DELETE", "/corba/channels", {"channel": name})
    supplier.client.await_disconnect()
    with pytest.raises(Failed, match="does not exist"):
        api.call("DELETE", "/corba/channels", {"channel": name})


RULES = rule("topic://corba.>", read="admins readers", write="admins writers", admin="admins")


@pytest.fixture
def guarded(new_corba_broker, cleanup):
    """A broker to which this process is first the user `boss`. `become` restarts it with another in that place."""

    def settings(user, **groups):
        known = users(**{"boss": "admins", "ann": "readers", "bob": "readers", "sue": "writers", "eve": ""} | groups)
        return f'[[corba.client]]\nfrom = ["127.0.0.0/8"]\nuser = "{user}"\n{known}{RULES}'

    site = Secured(new_corba_broker(settings("boss")), cleanup)
    site.api = Api(site.broker, basic("boss", password_of("boss")))
    path = Path(site.broker.process.args[-1])

    def become(user, reference):
        path.write_text(settings(user))
        restart(site.broker, reference)

    def regroup(user, **groups):
        path.write_text(settings(user, **groups))
        site.api.post("/reload")

    site.become, site.regroup = become, regroup
    return site


def denied(operation, *arguments):
    with pytest.raises(CORBA.NO_PERMISSION):
        operation(*arguments)


def test_each_side_takes_its_right_and_changes_are_for_makers_and_admins(guarded, channel_at):
    channel = channel_at(guarded.broker, "ruled")
    channel.set_qos(properties(**PERSISTENT))
    guarded.become("ann", channel)
    anns, anns_filter = pull_consumer(channel), new_filter(channel, "TRUE")
    denied(push_supplier, channel)
    denied(channel.destroy)
    denied(channel.set_qos, [])
    denied(channel.for_consumers().add_filter, anns_filter)
    denied(channel._get_MyFactory().create_channel, [], [])
    denied(channel_at(guarded.broker, "unmade").for_consumers)
    guarded.audited(event="access", user="ann", action="write to", target="topic://corba.ruled")
    guarded.become("sue", channel)
    send(push_supplier(channel), "for ann")
    denied(pull_consumer, channel)
    guarded.become("bob", channel)
    denied(drain, anns)
    denied(anns.disconnect_structured_pull_supplier)
    denied(anns_filter.remove_all_constraints)
    guarded.become("eve", channel)
    denied(channel.get_qos)
    guarded.become("ann", channel)
    assert drain(anns) == ["for ann"]


def test_pushes_to_a_consumer_stop_while_its_user_lacks_the_right(guarded, channel_at):
    channel = channel_at(guarded.broker, "ruled")
    channel.set_qos(properties(**PERSISTENT))
    guarded.become("ann", channel)
    consumer = push_consumer(channel)
    guarded.regroup("ann", ann="")
    guarded.login("sue").send("/topic/corba.ruled", "secret")
    [failure] = wait_until(
        lambda: [it["failure"] for it in guarded.api.get("/corba/channels")["items"][0]["proxies"] if it["failure"]],
        "the refusal",
    )
    assert ("may no longer read" in failure, consumer.client.events.empty()) == (True, True)
    guarded.regroup("ann")
    assert body_of(consumer.client.receive()) in ("secret", b"secret")
