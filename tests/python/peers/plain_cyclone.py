"""A Cyclone DDS application that knows only the types of idl/trunkline.idl.

plain_cyclone.py DOMAIN read TOPIC     prints "ready", then each envelope as JSON
plain_cyclone.py DOMAIN write TOPIC    publishes a red and a blue message once it has a reader
plain_cyclone.py DOMAIN brokers        prints each announcement, and "gone" when one goes
"""

import contextlib
import json
import struct
import sys
import time
from dataclasses import dataclass
from typing import Optional

from cyclonedds.core import InstanceState, Policy, Qos, ReadCondition, SampleState, ViewState
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlEnum, IdlStruct, types
from cyclonedds.idl import annotations as annotate
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from cyclonedds.util import duration


class BodyKind(IdlEnum, typename="trunkline::BodyKind"):
    BODY_NONE = 0
    BODY_TEXT = 1
    BODY_BYTES = 2
    BODY_MAP = 3
    BODY_STREAM = 4
    BODY_OBJECT = 5
    BODY_NULL_TEXT = 6


class ValueKind(IdlEnum, typename="trunkline::ValueKind"):
    VALUE_NULL = 0
    VALUE_BOOLEAN = 1
    VALUE_BYTE = 2
    VALUE_SHORT = 3
    VALUE_INT = 4
    VALUE_LONG = 5
    VALUE_FLOAT = 6
    VALUE_DOUBLE = 7
    VALUE_CHAR = 8
    VALUE_STRING = 9
    VALUE_BYTES = 10
    VALUE_ENCODED = 11


@dataclass
@annotate.appendable
class Entry(IdlStruct, typename="trunkline::Entry"):
    name: str
    kind: ValueKind
    integer: types.int64
    real: types.float64
    text: str
    bytes: types.sequence[types.byte]


@dataclass
@annotate.appendable
class Envelope(IdlStruct, typename="trunkline::Envelope"):
    body_kind: BodyKind
    body: types.sequence[types.byte]
    items: types.sequence[Entry]
    properties: types.sequence[Entry]
    persistent: bool = False
    priority: types.byte = 4
    timestamp_ms: types.uint64 = 0
    expires_ms: types.uint64 = 0
    delivery_ms: types.uint64 = 0
    source: types.uint64 = 0
    serial: types.uint64 = 0
    message_id: Optional[str] = None  # noqa: UP045
    correlation_id: Optional[str] = None  # noqa: UP045
    message_type: Optional[str] = None  # noqa: UP045
    reply_to: Optional[str] = None  # noqa: UP045
    destination: Optional[str] = None  # noqa: UP045
    set_size: types.uint32 = 0
    set_index: types.uint32 = 0


@dataclass
@annotate.appendable
class Factory(IdlStruct, typename="trunkline::Factory"):
    scheme: str
    host: str
    port_number: types.uint16


@dataclass
@annotate.appendable
class Announcement(IdlStruct, typename="trunkline::Announcement"):
    run: str
    annotate.key("run")
    name: str
    factories: types.sequence[Factory]
    queues: types.sequence[str]
    topics: types.sequence[str]


def show(value):
    print(json.dumps(value), flush=True)


def samples(reader):
    """By default Cyclone's binding leaves out those whose writer has gone."""
    condition = ReadCondition(reader, ViewState.Any | InstanceState.Any | SampleState.Any)
    while True:
        # The binding cannot decode the notice that the last writer of an appendable type with no key has gone.
        with contextlib.suppress(struct.error):
            yield from reader.take_iter(condition)


def main(domain, action, name=None):
    participant = DomainParticipant(int(domain))
    reliable = Qos(Policy.Reliability.Reliable(duration(seconds=10)), Policy.History.KeepAll)
    if action == "brokers":
        durable = reliable + Qos(Policy.Durability.TransientLocal)
        for sample in samples(DataReader(participant, Topic(participant, "jms/brokers", Announcement), durable)):
            if isinstance(sample, Announcement):
                show(
                    {
                        "queues": sample.queues,
                        "urls": [f"{it.scheme}://{it.host}:{it.port_number}" for it in sample.factories],
                    }
                )
            else:
                show("gone")
    topic = Topic(participant, f"jms/topic/{name}", Envelope)
    if action == "read":
        reader = DataReader(participant, topic, reliable)
        show("ready")
        for sample in samples(reader):
            if isinstance(sample, Envelope):
                properties = {entry.name: entry.text or entry.integer for entry in sample.properties}
                show(
                    [
                        bytes(sample.body).decode(),
                        properties,
                        sample.correlation_id,
                        sample.expires_ms - sample.timestamp_ms,
                    ]
                )
    writer = DataWriter(participant, topic, reliable)
    while not writer.get_matched_subscriptions():
        time.sleep(0.01)
    for colour in ("red", "blue"):
        entry = Entry("colour", ValueKind.VALUE_STRING, 0, 0, colour, [])
        writer.write(Envelope(BodyKind.BODY_TEXT, list(f"a {colour} one".encode()), [], [entry]))
    sys.stdin.read()


main(*sys.argv[1:])
