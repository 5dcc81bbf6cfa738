"""A Cyclone DDS application that takes its type from the network, and sails a vessel at twice another's speed.

It ends when that one stops."""

import sys
from typing import Any

from cyclonedds.builtin import BuiltinDataReader, BuiltinTopicDcpsPublication
from cyclonedds.core import Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.dynamic import get_types_for_typeid
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from cyclonedds.util import duration

NAME = "hla/Harbour/objects/Vessel/Speed"

participant = DomainParticipant(int(sys.argv[1]))
writers: Any = BuiltinDataReader(participant, BuiltinTopicDcpsPublication)
found = next(writer for writer in writers.take_iter() if writer.topic_name == NAME)
speed: Any = get_types_for_typeid(participant, found.type_id, duration(seconds=30))[0]
topic: Any = Topic(participant, NAME, speed)
qos = Qos(Policy.Reliability.Reliable(duration(seconds=10)), Policy.Durability.TransientLocal)
writer: Any = DataWriter(participant, topic)
reader: Any = DataReader(participant, topic, qos)
for sample in reader.take_iter():
    if sample.sample_info.valid_data and sample.hla_federate:
        if sample.value == 0:
            break
        writer.write(speed("double", sample.value * 2, "Vessel.Tug", None, None, None, None))
