"""Every kind of type, in both directions. The values of all the types travel side by side, each on its own topic."""

import json

import pytest

from support.dds import IDL, reading

POINT = {"x": -7, "y": 0.1}
GROWING = {"id": 4, "name": "four", "path": [POINT]}
CHANGING = {"name": "a", "small": 1, "large": 2.5, "numbers": [1, 2, 3], "inner": GROWING}
SHARED = {
    "Primitives": {
        "flag": True,
        "letter": "x",
        "raw": 255,
        "i16": -(2**15),
        "u16": 2**16 - 1,
        "i32": -(2**31),
        "u32": 2**32 - 1,
        "i64": -(2**63),
        "u64": 2**64 - 1,
        "f32": 1.5,
        "f64": -1e300,
    },
    "Collections": {
        "label": "12345678",
        "grid": [[1, 2, 3], [4, 5, 6]],
        "corners": [POINT, {"x": 1, "y": 2.0}],
        "bytes": [0, 128, 255],
        "few": [0.5, 1.5, 2.5, 3.5],
        "names": ["", 'é"\n😀'],
        "path": [POINT] * 3,
        "rows": [[1], [], [2, 3]],
    },
    "Choices": {
        "colour": "BLUE",
        "colours": ["GREEN", "RED"],
        "rights": ["READ", "ADMIN"],
        "one": {"discriminator": 1, "number": 2**53 + 1},
        "many": [{"discriminator": 2, "words": "w"}, {"discriminator": 3, "point": POINT}],
    },
    "Derived": POINT | {"name": "child"},
    "TextKey": {"name": "a name of more than sixteen bytes", "value": 1},
    "WideKey": {"kind": 3, "value": 1, "serial": 2**40 + 5},
}
VALUES = {
    "fastdds": SHARED | {"Maps": {"numbers": {"-1": 0.5, "7": 2.5}, "places": {"home": POINT}}},
    "cyclone": SHARED
    | {
        "Small": {"i8": -128, "u8": 255},
        "Optionals": {"number": None, "words": "here", "point": POINT},
        "Growing": GROWING,
        "Changing": CHANGING,
        "Layers": {
            "id": 1,
            "changing": CHANGING | {"inner": None},
            "signal": {"discriminator": "GREEN", "queue": [GROWING]},
            "pair": [GROWING] * 2,
        },
        "NestedKey": {"place": POINT, "colour": "GREEN", "value": 1},
    },
}
# For each keyed type, what makes another instance.
OTHER_KEYS = {
    "TextKey": {"name": "a name of more than sixteen bytes too"},
    "WideKey": {"serial": 5},
    "Growing": {"id": 8},
    "Changing": {"name": "b"},
    "NestedKey": {"colour": "RED"},
}
WAYS = pytest.mark.parametrize(
    ("vendor", "xcdr", "options"),
    [("cyclone", 1, ()), ("cyclone", 2, ()), ("cyclone", 2, ("--idl", IDL)), ("fastdds", 1, ("--idl", IDL))],
    ids=["cyclone-xcdr1-lookup", "cyclone-xcdr2-lookup", "cyclone-xcdr2-idl", "fastdds-xcdr1-idl"],
)


def values_of(vendor, xcdr):
    """In XCDR1 Cyclone refuses any collection of appendable structures, those that it writes itself too."""
    return {kind: value for kind, value in VALUES[vendor].items() if (kind, xcdr) != ("Layers", 1)}


def pairs(vendor):
    """Two instances of each keyed type."""
    values = VALUES[vendor]
    return {kind: [values[kind], values[kind] | key] for kind, key in OTHER_KEYS.items() if kind in values}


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
