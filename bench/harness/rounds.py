"""Runs the peers in turn. Machines drift, so only figures from alternating rounds can be compared."""

import contextlib
import os
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.broker import running
from harness.peers import Peer
from harness.scenario import Scenario, Settings
from harness.workspace import BenchError

# Each peer, with what is measured on it.
Plan = Sequence[tuple[Peer, Sequence[Scenario]]]


class Results:
    def __init__(self) -> None:
        # Each round's value, by scenario, figure and peer.
        self.samples: dict[tuple[str, str, str], list[float]] = defaultdict(list)
        self.failures: list[str] = []

    def median(self, scenario: str, figure: str, peer: str) -> float | None:
        values = self.samples.get((scenario, figure, peer))
        return statistics.median(values) if values else None


def run_rounds(plan: Plan, settings: Settings, rounds: int) -> Results:
    results = Results()
    for number in range(1, rounds + 1):
        print(f"Round {number} of {rounds}", file=sys.stderr)
        for peer, suited in plan if number % 2 else reversed(plan):
            if shared := [scenario for scenario in suited if scenario.own_broker_options(peer) is None]:
                _run_on_one_broker(peer, (), shared, settings, results)
            for scenario in suited:
                if (options := scenario.own_broker_options(peer)) is not None:
                    with scenario.companions(peer):
                        _run_on_one_broker(peer, options, [scenario], settings, results)
    return results


@contextlib.contextmanager
def on_cores(count: int | None) -> Iterator[None]:
    """Whatever is started meanwhile stays on so many."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _run_on_one_broker(
    peer: Peer, options: Sequence[str], scenarios: Sequence[Scenario], settings: Settings, results: Results
) -> None:
    with on_cores(1 if peer.is_confined else None), running(peer, options) as broker:
        for scenario in scenarios:
            label = f"{peer.name} {scenario.name}"
            try:
                figures = scenario.measure(broker, settings)
            except BenchError as error:
                results.failures.append(label)
                print(f"  {label} failed: {error}", file=sys.stderr)
                continue
            print(f"  {label}:", *(f"{name}={value:.2f}" for name, value in figures.items()), file=sys.stderr)
            for name, value in figures.items():
                results.samples[scenario.name, name, peer.name].append(value)
