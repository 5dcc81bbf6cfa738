"""One group under load, through a list of faults, to a verdict."""

import contextlib
import random
import time
from dataclasses import dataclass, field

from faults import history
from faults.load import IMPATIENT, PRODUCERS, Load
from support.broker import unused_host
from support.client import DEAD_LETTERS, Client, texts
from support.group import Group
from support.postgresql import Postgres

# A fault that nobody can get round lasts up to this long: sometimes past the clients' patience, and mostly not.
OUTAGE_SECONDS_MAX = 2.0


@dataclass
class Verdict:
    violations: list[str] = field(default_factory=list)
    sends: int = 0
    commits: int = 0
    failures: int = 0
    confirmers: int = 0
    dead_letters: int = 0
    # For each fault that made another node take over: from its start until every producer was confirmed again.
    gaps: list[tuple[str, float]] = field(default_factory=list)


class Trial:
    def __init__(self, mode, directory, *, client_options=IMPATIENT, **settings):
        self._directory, self._client_options = directory, client_options
        postgres = Postgres(directory, hosts=[unused_host(), unused_host()]) if mode == "database" else None
        self.group = Group(mode, directory, postgres=postgres, **settings)

    def run(self, faults, seed=0, report=lambda _: None):
        verdict, chance, group = Verdict(), random.Random(seed), self.group
        with contextlib.ExitStack() as stack:
            if group.postgres:
                stack.enter_context(contextlib.closing(group.postgres)).start()
            stack.enter_context(contextlib.closing(group)).start()
            with contextlib.closing(Load(group.nodes, self._directory, self._client_options)) as load:
                load.await_progress()
                for number, fault in enumerate(faults, 1):
                    report(f"{group.mode}: fault {number} of {len(faults)}, {fault.__name__}")
                    verdict.gaps += self._inject(fault, load, chance)
                    load.await_progress()
            waiting, dead, moved = self._drain()
        outcomes = [operation.outcome for operation in load.operations]
        verdict.sends, verdict.commits, verdict.failures = map(outcomes.count, ("sent", "moved", "failed"))
        verdict.confirmers = len({operation.confirmer for operation in load.operations} - {history.UNKNOWN})
        # The client itself sends a message to the dead letters if it takes it for a duplicate. That is no loss.
        verdict.violations = history.violations(load.operations, waiting + dead, moved)
        verdict.dead_letters = len(dead)
        return verdict

    def _inject(self, fault, load, chance):
        began_ns = time.monotonic_ns()
        with fault(self.group) as replaced:
            if replaced is None:
                time.sleep(OUTAGE_SECONDS_MAX * chance.random() ** 2)
                return []
            self.group.active(other_than=replaced)
            return [(fault.__name__, (load.await_progress(PRODUCERS) - began_ns) / 1e9)]

    def _drain(self):
        client = Client(self.group.active().host, "1.2")
        client.connect()
        found = [texts(client.drain(queue, persistent="true")) for queue in ("/queue/in", DEAD_LETTERS, "/queue/out")]
        client.drop()
        return found
