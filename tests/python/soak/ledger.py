"""What was confirmed to senders, and what reached each reader."""

import random
import threading
import zlib
from collections import Counter, defaultdict

EXAMPLES_MAX = 5
# One in thirty is large enough for Core to stream it and for DDS to send it in fragments.
SIZES = [20] * 20 + [2000] * 9 + [200_000]


class Ledger:
    """A sink is a place where a message must arrive: a queue, a durable subscription, or a list of saves."""

    def __init__(self):
        self._lock = threading.Lock()
        self.confirmed, self.received = Counter(), Counter()
        self._made = Counter()
        self._owed, self._arrived, self._settled = defaultdict(set), defaultdict(set), defaultdict(Counter)
        self._complaints = defaultdict(list)

    def new_body(self, client, size=None):
        """One word, which names its sender and shows any damage."""
        with self._lock:
            self._made[client] += 1
            number = self._made[client]
        text = f"{client}_{number}_{random.randbytes((size or random.choice(SIZES)) // 2).hex()}"
        return f"{text}_{zlib.crc32(text.encode())}"

    def confirm(self, body, *sinks):
        client, number = id = _id_of(body)
        with self._lock:
            self.confirmed[client] += 1
            for sink in sinks:
                if id not in self._arrived[sink]:
                    self._owed[sink].add((client, number))

    def receive(self, client, sink, body):
        """Called before the acknowledgement, so that a crash in between is no loss."""
        text, _, checksum = body.rpartition("_")
        if checksum != str(zlib.crc32(text.encode())):
            self.complain("bodies are damaged", f"{body[:40]!r} at {client}")
            return
        with self._lock:
            self.received[client] += 1
            self._arrived[sink].add(id := _id_of(body))
            self._owed[sink].discard(id)

    def settle(self, sink, bodies):
        """The broker has confirmed their acknowledgement."""
        with self._lock:
            self._settled[sink].update(map(_id_of, bodies))

    def complain(self, kind, case):
        with self._lock:
            self._complaints[kind].append(case)

    def owed(self, sink=None):
        with self._lock:
            return sum(len(ids) for name, ids in self._owed.items() if sink in (None, name))

    def violations(self):
        with self._lock:
            broken = {f"confirmed messages never reached {sink}": sorted(ids) for sink, ids in self._owed.items()}
            for sink, counts in self._settled.items():
                broken[f"messages of {sink} were consumed twice"] = [id for id, count in counts.items() if count > 1]
            broken |= self._complaints
        return [f"{what}: {len(cases)}, such as {cases[:EXAMPLES_MAX]}" for what, cases in broken.items() if cases]


def _id_of(body):
    client, number, _ = body.split("_", 2)
    return client, int(number)
