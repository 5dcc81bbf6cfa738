"""Real DDS peers, each a process with one participant, that a test commands. Their sources are in dds/peers.

A peer takes one line of JSON at a time, {"do": ..., "id": ENDPOINT}, and answers {"done": ...}:

    writer, reader               with "topic", "type" and "qos"
    write, dispose, unregister   with "values", at the moment when it matches "readers" readers
    acknowledged, close

Meanwhile it prints {"id", "change", "instance", "value"} for each sample, and {"id", "status"} when that changes.
"""

import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading

from support.broker import ROOT
from support.waiting import PATIENCE_SECONDS, wait_until

PEERS = ROOT / "tests/python/dds/peers"
IDL = PEERS / "extended.idl"
PROGRAMS = {
    "cyclone": [sys.executable, PEERS / "cyclone.py"],
    "fastdds": [os.environ.get("FASTDDS_PEER", ROOT / "target/fastdds/peer")],
    "trunkline": [os.environ.get("INTEROP_PEER", ROOT / "target/debug/examples/interop_peer")],
}


class Process:
    """A program whose lines of output are collected as they come."""

    def __init__(self, *command):
        self.lines = []
        self._errors = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            encoding="utf-8",
        )
        self._collector = threading.Thread(target=lambda: [*map(self.receive, self.process.stdout)], daemon=True)
        self._collector.start()

    def receive(self, line):
        self.lines.append(line)

    def errors(self):
        self._errors.seek(0)
        return self._errors.read()

    def wait_until(self, condition, what):
        """Fails at once if the program ends first."""

        def holds():
            has_ended = not self._collector.is_alive()
            result = condition()
            assert result or not has_ended, f"the program ended before {what}:\n{self.errors()}"
            return result

        return wait_until(holds, what)

    def send(self, line):
        print(line, file=self.process.stdin, flush=True)

    def finish(self):
        """Ends its input, and returns its exit status."""
        self.process.stdin.close()
        status = self.process.wait(PATIENCE_SECONDS)
        self._collector.join()
        return status

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        self._collector.join()

    def close(self):
        self.kill()
        errors = self.errors()
        print(errors, *(line[:500] for line in self.lines[:20]), sep="", end="", file=sys.stderr)
        self._errors.close()
        assert "panicked at" not in errors


class Command(Process):
    """A run of `trunkline dds`."""

    def output(self):
        """What it printed, once it has ended well."""
        assert self.finish() == 0, self.errors()
        return "".join(self.lines)

    def refusal(self):
        """Its complaint, once it has failed."""
        assert self.finish() == 1
        assert not self.lines
        return self.errors()

    def values(self, count=None):
        """Its lines of JSON, once there are so many, or else once it has ended well."""
        if count is None:
            self.output()
        else:
            self.wait_until(lambda: len(self.lines) >= count, f"{count} lines")
        return [json.loads(line) for line in self.lines]


class Peer(Process):
    """`vendor` is a key of PROGRAMS. The others take it for dead after `lease_ms` of silence."""

    def __init__(self, vendor, domain, lease_ms=30_000):
        self.vendor = vendor
        self._endpoints = {}
        self._ids = itertools.count()
        self._done = 0
        super().__init__(*PROGRAMS[vendor], domain, lease_ms)

    def receive(self, line):
        if not line.startswith("{"):
            # Fast DDS logs to standard output.
            super().receive(line)
        elif "done" in (event := json.loads(line)):
            self._done += 1
        elif "status" in event:
            self._endpoints[event["id"]].statuses.append(event["status"])
        else:
            self._endpoints[event["id"]].samples.append(event)

    def command(self, wait=True, **command):
        done = self._done
        self.send(json.dumps(command))
        if wait:
            self.wait_until(lambda: self._done > done, f"{self.vendor} to do {command['do']}")

    def writer(self, topic, kind="Reading", **qos):
        """Reliable, volatile and keeping all, unless `qos` says otherwise.

        It takes reliable, durable, depth, partitions, strength (exclusive ownership), deadline_ms, lease_ms and
        liveliness (automatic, participant or topic). Cyclone also takes xcdr (1 or 2), by_source, presentation
        (a scope) and apart (in a further participant of its process), and with `kind=None` fetches the type from the
        network. The other two take a reader's filter.

        For a durability service, Cyclone takes durable="transient" or "persistent", lifespan_ms, and that policy's
        kept (a depth), kept_limits and cleanup_ms.
        """
        return self._create("writer", topic, kind, qos)

    def reader(self, topic, kind="Reading", **qos):
        return self._create("reader", topic, kind, qos)

    def _create(self, role, topic, kind, qos):
        endpoint = Endpoint(self, next(self._ids))
        self._endpoints[endpoint.id] = endpoint
        self.command(do=role, id=endpoint.id, topic=topic, type=kind, qos=qos)
        return endpoint


class Endpoint:
    """A peer's writer or reader. Values are as in Trunkline's JSON, and always have every member."""

    def __init__(self, peer, number):
        self.peer = peer
        self.id = number
        self.samples = []
        self.statuses = [{}]

    @property
    def status(self):
        return self.statuses[-1]

    def write(self, *values, readers=0, timestamp=None):
        """Writes at the moment when it matches so many readers. Only Cyclone takes a timestamp."""
        self.peer.command(do="write", id=self.id, values=values, readers=readers, timestamp=timestamp)

    def dispose(self, value):
        self.peer.command(do="dispose", id=self.id, values=[value])

    def unregister(self, value):
        self.peer.command(do="unregister", id=self.id, values=[value])

    def wait_for_acknowledgement(self):
        self.peer.command(do="acknowledged", id=self.id)

    def close(self):
        self.peer.command(do="close", id=self.id)

    def wait_for_status(self, **wanted):
        """Any of matched, and a reader's alive, not_alive and deadlines_missed."""
        self.peer.wait_until(lambda: wanted.items() <= self.status.items(), f"the status {wanted}")

    def values(self, count=0):
        """All that were received, once there are so many."""

        def written():
            return [sample["value"] for sample in self.samples if sample["change"] == "written"]

        self.peer.wait_until(lambda: len(self.samples) >= count and len(written()) >= count, f"{count} samples")
        return written()

    def ended(self, change, count=1):
        """The last values of the instances that are `disposed` or have `no_writers`, once there are so many."""

        def instances():
            return dict.fromkeys(sample["instance"] for sample in self.samples if sample["change"] == change)

        self.peer.wait_until(lambda: len(instances()) >= count, f"{count} instances to be {change}")
        last = {sample["instance"]: sample["value"] for sample in self.samples if sample["change"] == "written"}
        return [last.get(instance) for instance in instances()]


def reading(value, sensor=1, text=""):
    """A value of the default type, interop::Reading."""
    return {"sensor": sensor, "value": value, "text": text}
