"""A plain Cyclone DDS program that follows the airspace example by the mapping in docs/dds-objects.md.

It prints the graph after each commit that it finds whole, and how many instances it has seen disposed of.
"""

import json
import os
import sys
import time
from dataclasses import dataclass
from typing import Optional

from cyclone import CONFIGURATION, NETWORK, policies
from cyclone_json import to_json
from cyclonedds.core import InstanceState, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlEnum, IdlStruct, types
from cyclonedds.idl import annotations as annotate
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

BITS = 2**64


class State(IdlEnum, typename="dlrl::State"):
    LIVE = 0
    DELETED = 1
    RELEASED = 2


@dataclass
@annotate.final
class TopicDigest(IdlStruct, typename="dlrl::TopicDigest"):
    name: str
    digest: types.uint64


@dataclass
@annotate.final
class Dependency(IdlStruct, typename="dlrl::Dependency"):
    publisher: types.uint64
    number: types.uint64


@dataclass
@annotate.appendable
class Commit(IdlStruct, typename="dlrl::Commit"):
    publisher: types.uint64
    annotate.key("publisher")
    format: types.uint16
    number: types.uint64
    topics: types.sequence[TopicDigest]
    after: types.sequence[Dependency]


@dataclass
@annotate.final
class Entry(IdlStruct, typename="dlrl::Entry_string_uint64"):
    key: str
    value: types.uint64


@dataclass
@annotate.final
class Radar(IdlStruct, typename="Radar"):
    name: str
    tracks: types.sequence[types.uint64]
    neighbours: types.sequence[Entry]


@dataclass
@annotate.final
class Track(IdlStruct, typename="Track"):
    callsign: str
    speed: types.float64
    radar: Optional[types.uint64]  # noqa: UP045


@dataclass
@annotate.final
class Flight(Track, typename="Flight"):
    height: types.float64


def sample_of(kind):
    @dataclass
    @annotate.final
    class Sample(IdlStruct, typename=f"{kind.__name__}Sample"):
        oid: types.uint64
        annotate.key("oid")
        publisher: types.uint64
        commit: types.uint64
        version: types.uint64
        author: types.uint64
        state: State
        value: kind

    return Sample


def mix(bits):
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % BITS
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % BITS
    return bits ^ bits >> 31


def held(samples, commit):
    """The last sample of each object that the commit's publisher had written by then."""
    return {
        one.oid: one for one in samples if one.publisher == commit.publisher and one.commit <= commit.number
    }.values()


def digest(samples):
    return sum(mix((mix(one.oid) + one.commit) % BITS) for one in samples if one.state != State.RELEASED) % BITS


def graph(samples, commits):
    """`None` unless the commits are whole, and have all that they need."""
    for commit in commits.values():
        if any(digest(held(samples[topic.name], commit)) != topic.digest for topic in commit.topics):
            return None
        if any(need.publisher not in commits or commits[need.publisher].number < need.number for need in commit.after):
            return None
    copies = [one for commit in commits.values() for topic in samples.values() for one in held(topic, commit)]
    copies.sort(key=lambda one: (one.state != State.LIVE, one.version, one.author))
    return {oid: to_json(one.value) for oid, one in {one.oid: one for one in copies}.items() if one.state == State.LIVE}


def main():
    os.environ["CYCLONEDDS_URI"] = CONFIGURATION.format(network=NETWORK, lease=30_000)
    participant, qos = DomainParticipant(int(sys.argv[1])), Qos(*policies({"durable": True}))
    kinds = {kind.__name__: sample_of(kind) for kind in (Radar, Track, Flight)} | {"dlrl_Commits": Commit}
    readers = {name: DataReader(participant, Topic(participant, name, kind), qos) for name, kind in kinds.items()}
    samples = {name: [] for name in kinds}
    disposed, shown = set(), None
    while True:
        for name, reader in readers.items():
            for sample in reader.take(256):
                if sample.sample_info.valid_data:
                    samples[name].append(sample)
                if sample.sample_info.instance_state == InstanceState.NotAliveDisposed:
                    disposed.add((name, sample.sample_info.instance_handle))
        commits = {commit.publisher: commit for commit in samples["dlrl_Commits"]}
        objects = graph({name: some for name, some in samples.items() if kinds[name] is not Commit}, commits)
        if objects is not None and (line := json.dumps({"objects": objects, "disposed": len(disposed)})) != shown:
            print(shown := line, flush=True)
        time.sleep(0.01)


if __name__ == "__main__":
    main()
