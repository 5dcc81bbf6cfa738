"""Values of every kind of type, from omniORB through a channel and back."""

import json

import CosEventChannelAdmin
import pytest
from omniORB import CORBA

from support.corba import everything, plain, zoo

pytestmark = pytest.mark.trunkline_only("ActiveMQ has no CORBA")


@pytest.fixture
def channel(locate, corba_broker, name):
    return locate(corba_broker, name)._narrow(CosEventChannelAdmin.EventChannel)


@pytest.fixture
def echo(channel):
    source, sink = channel.for_consumers().obtain_pull_supplier(), channel.for_suppliers().obtain_push_consumer()
    source.connect_pull_consumer(None)
    sink.connect_push_supplier(None)

    def echo(kind, value):
        kind = kind if isinstance(kind, CORBA.TypeCode) else CORBA.TypeCode(kind)
        sink.push(CORBA.Any(kind, value))
        event = source.pull()
        assert event.typecode().equal(kind)
        return event.value()

    return echo


def test_constructed_types_come_back_unchanged(echo):
    z = zoo()
    deep = z.Tree("bottom", [])
    for level in range(200):
        deep = z.Tree(str(level), [deep])
    for kind, value in [
        (z.Everything, everything()),
        (z.Forest, [deep]),
        (z.Choice, z.Choice(-3, z.Point(1, 2))),
        (z.Mood, z.Mood(z.middle, None)),
        (z.Alarm, z.Alarm(3)),
        (z.Route, [z.Point(number % 100, number) for number in range(50_000)]),
        (CORBA.TC_null, None),
        (CORBA.TC_string, "ж𝄞"),
    ]:
        assert plain(echo(kind, value)) == plain(value)


def test_type_codes_and_references_are_values_too(echo, channel):
    assert echo(CORBA.TC_TypeCode, CORBA.TypeCode(zoo().Tree)).equal(CORBA.TypeCode(zoo().Tree))
    assert echo(CORBA.TC_Object, channel)._is_equivalent(channel)


def test_value_types_keep_their_cycles_and_are_truncated_to_their_type_code(echo):
    z = zoo()
    first = z.Link(1, None, "note")
    first.next = z.Chain(2, first, None, 0.5)
    back = echo(z.Link, first)
    assert (back.number, back.remark, back.next.number, back.next.remark) == (1, "note", 2, None)
    assert back.next.next is back
    assert echo(z.Chain, z.Chain(3, z.Link(4, None, None), "x", 0.5)).weight == 0.5


def test_other_protocols_see_json(echo, corba_broker, connect_to, name):
    client = connect_to(corba_broker)
    client.subscribe(f"/topic/corba.{name}")
    echo(zoo().Everything, everything())
    leaf = {"label": "leaf", "children": []}
    assert json.loads(client.receive().body) == {
        **{"byte": 7, "letter": "c", "wide": "ж", "flag": True, "small": 0.1, "huge": 2**64 - 1, "word": "café"},
        **{"grade": "middle", "path": [{"x": 1, "y": 1.5}, {"x": -2, "y": 2.5}], "cells": [[1, 2, 3], [4, 5, 6]]},
        **{"cost": -123.45, "pick": {"discriminator": 2, "text": "two"}},
        "feeling": {"discriminator": "high", "song": "lalalà 𝄞"},
        "plant": {"label": "root", "children": [{"label": "left", "children": [leaf]}, leaf | {"label": "right"}]},
        **{"grades": ["low", "high"], "pairs": [{"name": "size", "value": 12}], "blob": [0, 1, 2]},
        "extra": {"discriminator": 9, "other": False},
    }
