"""Every kind of type, in both directions. The values of all the types travel side by side, each on its own topic."""

import json

import pytest

from support.dds import IDL, reading
from support.dds_values import GROWING, OTHER_KEYS, VALUES, pairs, values_of

WAYS = pytest.mark.parametrize(
    ("vendor", "xcdr", "options"),
    [("cyclone", 1, ()), ("cyclone", 2, ()), ("cyclone", 2, ("--idl", IDL)), ("fastdds", 1, ("--idl", IDL))],
    ids=["cyclone-xcdr1-lookup", "cyclone-xcdr2-lookup", "cyclone-xcdr2-idl", "fastdds-xcdr1-idl"],
)


@WAYS
def test_every_type_is_read(dds, foreign, xcdr, options):
    values = values_of(foreign.vendor, xcdr)
    writers = {kind: foreign.writer(kind, kind, xcdr=xcdr) for kind in values}
    subs = {kind: dds("sub", kind, "--count", 1, *options) for kind in values}
    for kind, writer in writers.items():
        writer.write(values[kind], readers=1)
    assert {kind: sub.values()[0] for kind, sub in subs.items()} == values


@WAYS
def test_every_type_is_written(dds, foreign, xcdr, options):
    values = values_of(foreign.vendor, xcdr)
    readers = {kind: foreign.reader(kind, kind, xcdr=xcdr) for kind in values}
    for pub in [dds("pub", kind, json.dumps(value), *options) for kind, value in values.items()]:
        assert pub.output() == ""
    assert {kind: reader.values(1)[0] for kind, reader in readers.items()} == values


@WAYS
def test_a_dispose_of_theirs_names_the_right_instance(dds, foreign, xcdr, options):
    values = pairs(foreign.vendor)
    writers = {kind: foreign.writer(kind, kind, xcdr=xcdr) for kind in values}
    subs = {kind: dds("sub", kind, "--count", 3, "--lifecycle", *options) for kind in values}
    for kind, (first, second) in values.items():
        writers[kind].write(first, second, readers=1)
        writers[kind].dispose(second)
    for kind, (first, second) in values.items():
        *written, news = subs[kind].values()
        assert written == [first, second]
        assert OTHER_KEYS[kind].items() <= news["@disposed"].items() <= second.items()


@WAYS
def test_a_dispose_of_ours_names_the_right_instance(dds, foreign, xcdr, options):
    values = pairs(foreign.vendor)
    readers = {kind: foreign.reader(kind, kind, xcdr=xcdr) for kind in values}
    for kind, both in values.items():
        foreign.writer(kind, kind, xcdr=xcdr).write(*both, readers=1)
    for dispose in [dds("dispose", kind, json.dumps(second), *options) for kind, (_, second) in values.items()]:
        dispose.output()
    assert {kind: reader.ended("disposed") for kind, reader in readers.items()} == {
        kind: [second] for kind, (_, second) in values.items()
    }


def test_cyclone_fetches_our_types_and_writes_them(dds, cyclone):
    values = VALUES["cyclone"]
    subs = {kind: dds("sub", kind, "--count", 1, "--idl", IDL, "--type", kind) for kind in values}
    for kind, value in values.items():
        cyclone.writer(kind, None).write(value, readers=1)
    assert {kind: sub.values()[0] for kind, sub in subs.items()} == values


def test_cyclone_fetches_a_derived_type(cyclone, dds_peer):
    writer = dds_peer("trunkline").writer("T")
    reader = cyclone.reader("T", None)
    writer.write(reading(7, text="é"), readers=1)
    assert reader.values(1) == [reading(7, text="é")]


def test_two_versions_of_a_type_meet_in_both_directions(dds, cyclone):
    reader = cyclone.reader("Up", "Grown")
    pub = dds("pub", "Up", json.dumps(GROWING), "--idl", IDL)
    sub = dds("sub", "Down", "--count", 1, "--idl", IDL)
    cyclone.writer("Down", "Grown").write(GROWING | {"extra": 9}, readers=1)
    pub.output()
    assert reader.values(1) == [GROWING | {"extra": 0}]
    assert sub.values() == [GROWING]
