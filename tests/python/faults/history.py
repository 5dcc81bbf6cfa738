"""What the clients saw, and the promises that it must keep."""

from collections import Counter, defaultdict
from dataclasses import dataclass

UNKNOWN = "-"
EXAMPLES_MAX = 5


@dataclass(frozen=True)
class Operation:
    client: str
    # `sent` or `moved` once it is confirmed. One that has `failed` may or may not have taken effect.
    outcome: str
    start_ns: int
    end_ns: int
    # The id of the node's time as the active one, unless the client changed nodes meanwhile.
    confirmer: str
    ids: tuple[str, ...]

    @classmethod
    def parse(cls, line):
        client, outcome, start, end, confirmer, ids = line.split()
        return cls(client, outcome, int(start), int(end), confirmer, tuple(ids.split(",")))


def violations(operations, waiting, moved):
    """`waiting` and `moved` are the messages that were found at the end, before and behind the movers."""
    sent = [id for operation in operations if operation.outcome == "sent" for id in operation.ids]
    commits = Counter(id for operation in operations if operation.outcome == "moved" for id in operation.ids)
    found, arrived = Counter([*waiting, *moved]), set(moved)
    broken = {
        "confirmed messages are lost": [id for id in sent if id not in found],
        "committed transactions are lost": [id for id in commits if id not in arrived],
        "messages were consumed in two transactions": [id for id, count in commits.items() if count > 1],
        "messages are there twice": [id for id, count in found.items() if count > 1],
        "two nodes were confirming": _overlaps(operations),
    }
    return [f"{what}: {len(cases)}, such as {cases[:EXAMPLES_MAX]}" for what, cases in broken.items() if cases]


def _overlaps(operations):
    """Pairs of which one confirmed an operation that lies wholly between two that the other confirmed."""
    by_confirmer = defaultdict(list)
    for operation in operations:
        if operation.outcome != "failed" and operation.confirmer != UNKNOWN:
            by_confirmer[operation.confirmer].append(operation)
    pairs = []
    for one, own in by_confirmer.items():
        first_end, last_start = min(it.end_ns for it in own), max(it.start_ns for it in own)
        for other, theirs in by_confirmer.items():
            if other != one and any(first_end < it.start_ns and it.end_ns < last_start for it in theirs):
                pairs.append((one, other))
    return pairs
