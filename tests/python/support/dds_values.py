"""A value of each type in dds/peers/extended.idl, for each vendor that has the type."""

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


def values_of(vendor, xcdr):
    """In XCDR1 Cyclone refuses any collection of appendable structures, those that it writes itself too."""
    return {kind: value for kind, value in VALUES[vendor].items() if (kind, xcdr) != ("Layers", 1)}


def pairs(vendor):
    """Two instances of each keyed type."""
    values = VALUES[vendor]
    return {kind: [values[kind], values[kind] | key] for kind, key in OTHER_KEYS.items() if kind in values}
