"""The bridge that a team would write: Cyclone's Python binding on one side, and stomp.py on the other.

It sends what Trunkline sends: the sample as JSON, with its scalars as headers. It takes samples in batches, waits for
no receipt, and holds the publisher back rather than lose any.
"""

import json
from dataclasses import dataclass

import stomp  # type: ignore[import-untyped]
from cyclonedds.core import InstanceState, Policy, Qos, ReadCondition, SampleState, ViewState, WaitSet
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlStruct, annotations, types
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from cyclonedds.util import duration

BATCH = 1024


@dataclass
@annotations.final
class Position(IdlStruct, typename="Position"):
    seq: types.uint32
    vehicle: types.uint32
    annotations.key("vehicle")
    latitude: types.float64
    longitude: types.float64
    speed: types.float64
    label: str


def main() -> None:
    connection = stomp.Connection12([("127.0.0.1", 61613)], auto_content_length=False)
    connection.connect(wait=True)
    participant = DomainParticipant(0)
    reliable = Policy.Reliability.Reliable(duration(seconds=10))
    qos = Qos(reliable, Policy.History.KeepAll, Policy.ResourceLimits(max_samples=16 * BATCH))
    reader = DataReader(participant, Topic(participant, "positions", Position), qos)
    waitset = WaitSet(participant)
    waitset.attach(ReadCondition(reader, SampleState.Any | ViewState.Any | InstanceState.Any))
    encode = json.JSONEncoder(separators=(",", ":")).encode
    while True:
        waitset.wait(duration(seconds=1))
        for sample in reader.take(BATCH):
            fields = vars(sample)
            if (info := fields.pop("sample_info")).valid_data:
                headers = fields | {"JMSXGroupID": sample.vehicle, "dds_source_timestamp": info.source_timestamp}
                connection.send("/topic/dds.positions", encode(fields), headers=headers)


if __name__ == "__main__":
    main()
