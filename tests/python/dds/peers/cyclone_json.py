"""Converts between the objects of Cyclone's Python binding and Trunkline's JSON."""

import dataclasses
import enum
import typing

from cyclonedds.idl import IdlBitmask, IdlStruct, IdlUnion, types
from cyclonedds.idl._type_normalize import WrapOpt, get_extended_type_hints


def to_json(value):
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, IdlBitmask):
        return [field.name for field in dataclasses.fields(value) if getattr(value, field.name)]
    if isinstance(value, IdlUnion):
        member, _ = value.__idl_cases__[value.discriminator]
        return {"discriminator": to_json(value.discriminator), member: to_json(value.value)}
    if isinstance(value, IdlStruct):
        return {field.name: to_json(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, list | tuple | bytes):
        return [to_json(item) for item in value]
    return value


def from_json(kind, value):
    if value is None:
        return None
    if isinstance(kind, WrapOpt):
        return from_json(kind.inner, value)
    if isinstance(kind, types.array | types.sequence):
        return [from_json(kind.subtype, item) for item in value]
    if typing.get_origin(kind) or not isinstance(kind, type):
        return value
    if issubclass(kind, enum.Enum):
        return kind[value]
    if issubclass(kind, IdlBitmask):
        return kind(**{field.name: field.name in value for field in dataclasses.fields(kind)})
    if issubclass(kind, IdlUnion):
        label = from_json(kind.__idl_discriminator__, value["discriminator"])
        member, _ = kind.__idl_cases__[label]
        return kind(discriminator=label, value=from_json(get_extended_type_hints(kind)[member].subtype, value[member]))
    if issubclass(kind, IdlStruct):
        members = get_extended_type_hints(kind)
        return kind(**{name: from_json(members[name], item) for name, item in value.items()})
    return value
