"""The types of extended.idl, as Cyclone's Python binding declares them."""

from dataclasses import dataclass
from typing import Optional

from cyclonedds.idl import IdlBitmask, IdlEnum, IdlStruct, IdlUnion, types
from cyclonedds.idl import annotations as annotate


@dataclass
@annotate.final
class Reading(IdlStruct, typename="interop::Reading"):
    sensor: types.int32
    annotate.key("sensor")
    value: types.int32
    text: str


@dataclass
@annotate.final
class Primitives(IdlStruct, typename="interop::Primitives"):
    flag: bool
    letter: types.char
    raw: types.byte
    i16: types.int16
    u16: types.uint16
    i32: types.int32
    u32: types.uint32
    i64: types.int64
    u64: types.uint64
    f32: types.float32
    f64: types.float64


class Colour(IdlEnum, typename="interop::Colour"):
    RED = 0
    GREEN = 1
    BLUE = 2


@dataclass
@annotate.bit_bound(16)
class Rights(IdlBitmask, typename="interop::Rights"):
    READ: bool
    WRITE: bool
    ADMIN: bool


@dataclass
@annotate.final
class Point(IdlStruct, typename="interop::Point"):
    x: types.int16
    y: types.float64


@annotate.final
class Choice(IdlUnion, discriminator=types.int32, typename="interop::Choice"):
    number: types.case[1, types.int64]
    words: types.case[2, str]
    point: types.case[3, Point]


@dataclass
@annotate.final
class Collections(IdlStruct, typename="interop::Collections"):
    label: types.bounded_str[8]
    grid: types.array[types.array[types.int32, 3], 2]
    corners: types.array[Point, 2]
    bytes: types.sequence[types.byte]
    few: types.sequence[types.float64, 4]
    names: types.sequence[str]
    path: types.sequence[Point]
    rows: types.sequence[types.sequence[types.int16]]


@dataclass
@annotate.final
class Choices(IdlStruct, typename="interop::Choices"):
    colour: Colour
    colours: types.sequence[Colour]
    rights: Rights
    one: Choice
    many: types.sequence[Choice]


@dataclass
@annotate.final
class Derived(Point, typename="interop::Derived"):
    name: str


@dataclass
@annotate.final
class TextKey(IdlStruct, typename="interop::TextKey"):
    name: str
    annotate.key("name")
    value: types.int32


@dataclass
@annotate.final
class WideKey(IdlStruct, typename="interop::WideKey"):
    kind: types.byte
    annotate.key("kind")
    value: types.int32
    serial: types.int64
    annotate.key("serial")


@dataclass
@annotate.final
class Small(IdlStruct, typename="interop::Small"):
    i8: types.int8
    u8: types.uint8


@dataclass
@annotate.final
class Optionals(IdlStruct, typename="interop::Optionals"):
    number: Optional[types.int32]  # noqa: UP045
    words: Optional[str]  # noqa: UP045
    point: Optional[Point]  # noqa: UP045


@dataclass
@annotate.appendable
class Growing(IdlStruct, typename="interop::Growing"):
    id: types.int32
    annotate.key("id")
    name: str
    path: types.sequence[Point]


@dataclass
@annotate.mutable
class Changing(IdlStruct, typename="interop::Changing"):
    name: str
    annotate.key("name")
    annotate.member_id("name", 10)
    small: types.byte
    annotate.member_id("small", 3)
    large: types.float64
    annotate.member_id("large", 4)
    numbers: types.sequence[types.int32]
    annotate.member_id("numbers", 20)
    inner: Optional[Growing]  # noqa: UP045
    annotate.member_id("inner", 21)


@annotate.appendable
class Signal(IdlUnion, discriminator=Colour, typename="interop::Signal"):
    reason: types.case[Colour.RED, str]
    queue: types.case[Colour.GREEN, types.sequence[Growing]]


@dataclass
@annotate.appendable
class Layers(IdlStruct, typename="interop::Layers"):
    # The binding cannot read the empty key of an appendable type that has none.
    id: types.byte
    annotate.key("id")
    changing: Changing
    signal: Signal
    pair: types.array[Growing, 2]


@dataclass
@annotate.final
class NestedKey(IdlStruct, typename="interop::NestedKey"):
    place: Point
    annotate.key("place")
    colour: Colour
    annotate.key("colour")
    value: types.int32


@dataclass
@annotate.appendable
class Grown(IdlStruct, typename="interop::Growing"):
    """A later version of Growing."""

    id: types.int32
    annotate.key("id")
    name: str
    path: types.sequence[Point]
    extra: types.int32


@dataclass
@annotate.final
class Misreading(IdlStruct, typename="interop::Reading"):
    """Has Reading's name, but does not match it."""

    sensor: types.int32
    annotate.key("sensor")
    value: types.float64
    text: str
