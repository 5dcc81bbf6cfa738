"""Prints what the serializer in Cyclone DDS 11's Python binding makes of the values in ../cdr/samples.rs."""

# The binding reads annotations at run time, in their `Optional` spelling.
# ruff: noqa: UP045

from dataclasses import dataclass
from typing import Optional

from cyclonedds.idl import IdlStruct, annotations, types
from cyclonedds.idl._support import Endianness, SerializeKind


@dataclass
@annotations.final
class Point(IdlStruct):
    x: types.int16
    y: types.float64


@dataclass
@annotations.appendable
class Growing(IdlStruct):
    a: types.byte
    b: str


@dataclass
@annotations.appendable
class Outer(IdlStruct):
    first: Growing
    all: types.sequence[Growing]
    last: types.int64


@dataclass
@annotations.final
class Optionals(IdlStruct):
    a: Optional[types.int32]
    b: Optional[types.float64]
    c: Optional[str]
    d: Optional[Point]
    e: types.int64


@dataclass
@annotations.appendable
class Derived(IdlStruct):
    id: types.int32
    annotations.key("id")
    name: str
    extra: types.float64


@dataclass
@annotations.mutable
class Reordered(IdlStruct):
    late: types.int16
    annotations.key("late")
    annotations.member_id("late", 3)
    noise: types.byte
    annotations.member_id("noise", 2)
    early: types.int32
    annotations.key("early")
    annotations.member_id("early", 1)


@dataclass
@annotations.final
class Maps(IdlStruct):
    numbers: dict[types.int16, types.float64]
    points: dict[str, Point]


def show(value: IdlStruct, versions: tuple[int, ...] = (1, 2)) -> None:
    for version in versions:
        forms = [("sample", order, SerializeKind.DataSample) for order in Endianness]
        if isinstance(value, Derived | Reordered):
            forms.append(("key", Endianness.Little, SerializeKind.KeyDefinitionOrder))
        for form, order, kind in forms:
            payload = value.__idl__.serialize(value, version == 2, endianness=order, serialize_kind=kind)
            print("cyclone-11-python", type(value).__name__, form, version, payload.hex())


show(Outer(Growing(1, "one"), [Growing(2, ""), Growing(3, "xy")], 4))
show(Optionals(None, 1.5, "c", Point(2, 3.0), 4))
show(Derived(1, "n", 2.0))
show(Reordered(1, 2, 3))
# In XCDR2 it leaves out the DHEADER of a map of structures, against XTypes and Fast DDS.
show(Maps({-1: 0.5, 2: 3.0}, {"p": Point(4, 5.0)}), versions=(1,))
