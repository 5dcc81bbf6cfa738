"""A Cyclone DDS participant that joins, exchanges samples with two queues through the bridge, and leaves."""

import contextlib
import json
import os
from dataclasses import dataclass

from cyclonedds.core import DDSException, Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlStruct, annotations, types
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from cyclonedds.util import duration

from soak.queue_clients import SENDS_PER_VISIT
from support.client import Client
from support.dds import PEERS
from support.waiting import PATIENCE_SECONDS, wait_until

DOMAIN = 101
FROM_DDS, TO_DDS = "soak.from-dds", "soak.to-dds"
ROUTES = "".join(
    f'[[dds.route]]\ntopic = "{topic}"\ndestination = "queue://{queue}"\ndirection = "{direction}"\n'
    f'idl = "{PEERS / "reading.idl"}"\n'
    for topic, queue, direction in [("Up", FROM_DDS, "from_dds"), ("Down", TO_DDS, "to_dds")]
)
NETWORK = '<General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces></General>'
RELIABLE = Qos(Policy.Reliability.Reliable(duration(seconds=PATIENCE_SECONDS)), Policy.History.KeepAll)


@dataclass
@annotations.final
class Reading(IdlStruct, typename="interop::Reading"):
    sensor: types.int32
    annotations.key("sensor")
    value: types.int32
    text: str


@contextlib.contextmanager
def _endpoints():
    os.environ["CYCLONEDDS_URI"] = NETWORK
    participant = DomainParticipant(DOMAIN)
    try:
        up, down = (Topic(participant, name, Reading) for name in ("Up", "Down"))
        yield DataWriter(participant, up, RELIABLE), DataReader(participant, down, RELIABLE)
    finally:
        # Cyclone then forgets all its peers, so the next visit meets no broker that has been killed.
        participant.__del__()


def visit(host, ledger, is_sending, is_same_life):
    with _endpoints() as (writer, reader):
        try:
            _exchange(host, ledger, writer, SENDS_PER_VISIT * is_sending, is_same_life)
        finally:
            # What a reader has acknowledged is gone from the queue, so it stays until it has taken all that.
            wait_until(lambda: _has_all(reader, ledger), "the queue's messages to reach DDS")


def _has_all(reader, ledger):
    for sample in reader.take(256):
        if sample.sample_info.valid_data:
            ledger.receive("dds", TO_DDS, sample.text)
    return not ledger.owed(TO_DDS)


def _exchange(host, ledger, writer, count, is_same_life):
    def is_acknowledged():
        with contextlib.suppress(DDSException, AttributeError):  # The binding fails to make its own time-out error.
            return writer.wait_for_acks(duration(milliseconds=100))
        return False

    wait_until(lambda: writer.get_publication_matched_status().current_count or not is_same_life(), "the bridge")
    bodies = [ledger.new_body("dds") for _ in range(count)]
    for sensor, body in enumerate(bodies):
        writer.write(Reading(sensor, 0, body))
    wait_until(lambda: not is_same_life() or is_acknowledged(), "the bridge's acknowledgement")
    # A writer also stops waiting for a reader that has died.
    for body in bodies if is_same_life() else ():
        ledger.confirm(body, FROM_DDS)
    client = Client(host, "1.2")
    client.connect()
    try:
        for sensor in range(count):
            body = ledger.new_body("dds")
            client.send(f"/queue/{TO_DDS}", json.dumps({"sensor": sensor, "value": 0, "text": body}), persistent="true")
            ledger.confirm(body, TO_DDS)
        client.subscribe(f"/queue/{FROM_DDS}", ack="client-individual")
        while ledger.owed(FROM_DDS):
            message = client.receive()
            if body := json.loads(message.body).get("text"):
                ledger.receive("dds", FROM_DDS, body)
            client.ack(message)
    finally:
        client.drop()
