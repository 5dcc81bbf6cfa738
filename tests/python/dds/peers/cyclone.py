"""A Cyclone DDS participant that the tests command. support/dds.py describes its input and output."""

import json
import os
import queue
import sys
import threading
import time

import cyclone_types
from cyclone_json import from_json, to_json
from cyclonedds import builtin
from cyclonedds.core import InstanceState, Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.dynamic import get_types_for_typeid
from cyclonedds.pub import DataWriter, Publisher
from cyclonedds.sub import DataReader, Subscriber
from cyclonedds.topic import Topic
from cyclonedds.util import duration

PATIENCE = duration(seconds=40)
ENDS = {InstanceState.NotAliveDisposed: "disposed", InstanceState.NotAliveNoWriters: "no_writers"}
NETWORK = os.environ.get("CYCLONE_NETWORK", '<Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>')
CONFIGURATION = """<General>{network}</General>
<Discovery><ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>30</MaxAutoParticipantIndex>
<LeaseDuration>{lease} ms</LeaseDuration><SPDPInterval>500 ms</SPDPInterval></Discovery>"""


def emit(**event):
    print(json.dumps(event))


def policies(qos):
    yield Policy.Reliability.Reliable(PATIENCE) if qos.get("reliable", True) else Policy.Reliability.BestEffort
    history = Policy.History.KeepLast(qos["depth"]) if "depth" in qos else Policy.History.KeepAll
    yield history
    yield Policy.WriterDataLifecycle(autodispose=False)
    if qos.get("durable"):
        kinds = {"transient": Policy.Durability.Transient, "persistent": Policy.Durability.Persistent}
        yield kinds.get(qos["durable"], Policy.Durability.TransientLocal)
        kept = Policy.History.KeepLast(qos["kept"]) if "kept" in qos else history
        cleanup_delay = duration(milliseconds=qos.get("cleanup_ms", 0))
        yield Policy.DurabilityService(cleanup_delay, kept, *qos.get("kept_limits", (-1, -1, -1)))
    if "lifespan_ms" in qos:
        yield Policy.Lifespan(duration(milliseconds=qos["lifespan_ms"]))
    if "deadline_ms" in qos:
        yield Policy.Deadline(duration(milliseconds=qos["deadline_ms"]))
    if "lease_ms" in qos:
        kinds = {"automatic": "Automatic", "participant": "ManualByParticipant", "topic": "ManualByTopic"}
        kind = getattr(Policy.Liveliness, kinds[qos.get("liveliness", "automatic")])
        yield kind(duration(milliseconds=qos["lease_ms"]))
    if "strength" in qos:
        yield Policy.Ownership.Exclusive
        yield Policy.OwnershipStrength(qos["strength"])
    if qos.get("by_source"):
        yield Policy.DestinationOrder.BySourceTimestamp
    if "xcdr" in qos:
        yield Policy.DataRepresentation(qos["xcdr"] == 1, qos["xcdr"] == 2)


def group_policies(qos):
    if "partitions" in qos:
        yield Policy.Partition(qos["partitions"])
    if "presentation" in qos:
        yield getattr(Policy.PresentationAccessScope, qos["presentation"])(coherent_access=True, ordered_access=True)


def learn_type(participant, topic):
    """Fetches the type from an endpoint of the topic."""
    kinds = (builtin.BuiltinTopicDcpsPublication, builtin.BuiltinTopicDcpsSubscription)
    readers = [builtin.BuiltinDataReader(participant, kind) for kind in kinds]
    while True:
        for endpoint in (endpoint for reader in readers for endpoint in reader.take(100)):
            if endpoint.topic_name == topic:
                return get_types_for_typeid(participant, endpoint.type_id, PATIENCE)[0]
        time.sleep(0.01)


class Endpoint:
    def __init__(self, participant, command):
        self.id, self.is_writer, qos = command["id"], command["do"] == "writer", command["qos"]
        name = command["type"]
        if qos.get("apart"):
            participant = DomainParticipant(participant.domain_id)
        self.kind = getattr(cyclone_types, name) if name else learn_type(participant, command["topic"])
        group, entity = (Publisher, DataWriter) if self.is_writer else (Subscriber, DataReader)
        group = group(participant, Qos(*group_policies(qos)))
        self.entity = entity(group, Topic(participant, command["topic"], self.kind), Qos(*policies(qos)))
        self.status = None

    def read_status(self):
        if self.is_writer:
            return {"matched": self.entity.get_publication_matched_status().current_count}
        liveliness = self.entity.get_liveliness_changed_status()
        return {
            "matched": self.entity.get_subscription_matched_status().current_count,
            "alive": liveliness.alive_count,
            "not_alive": liveliness.not_alive_count,
            "deadlines_missed": self.entity.get_requested_deadline_missed_status().total_count,
        }

    def report(self):
        for sample in () if self.is_writer else self.entity.take(256):
            info = sample.sample_info
            if info.valid_data:
                where = {"id": self.id, "instance": info.instance_handle}
                emit(**where, change="written", value=to_json(sample), timestamp=info.source_timestamp)
            if info.instance_state in ENDS and info.sample_rank == 0:
                emit(id=self.id, change=ENDS[info.instance_state], instance=info.instance_handle)
        if (status := self.read_status()) != self.status:
            self.status = status
            emit(id=self.id, status=status)

    def obey(self, command):
        writer = self.entity
        values = [from_json(self.kind, value) for value in command.get("values", ())]
        while command.get("readers", 0) > self.read_status()["matched"]:
            time.sleep(0.0001)
        actions = {"write": writer.write, "dispose": writer.dispose, "unregister": writer.unregister_instance}
        for value in values:
            actions[command["do"]](value, timestamp=command.get("timestamp"))
        if command["do"] == "acknowledged" and not writer.wait_for_acks(PATIENCE):
            raise TimeoutError("the readers did not acknowledge")


def main():
    domain, lease = map(int, sys.argv[1:])
    os.environ["CYCLONEDDS_URI"] = CONFIGURATION.format(network=NETWORK, lease=lease)
    participant, endpoints, lines = DomainParticipant(domain), {}, queue.SimpleQueue()
    threading.Thread(target=lambda: [*map(lines.put, sys.stdin), lines.put("")], daemon=True).start()
    while True:
        for endpoint in endpoints.values():
            endpoint.report()
        sys.stdout.flush()
        try:
            line = lines.get(timeout=0.01)
        except queue.Empty:
            continue
        if not line:
            return
        command = json.loads(line)
        if command["do"] in ("writer", "reader"):
            endpoints[command["id"]] = Endpoint(participant, command)
        elif command["do"] == "close":
            endpoints.pop(command["id"]).entity.__del__()
        else:
            endpoints[command["id"]].obey(command)
        emit(done=command["do"])


if __name__ == "__main__":
    main()
