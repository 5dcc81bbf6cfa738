"""Counts the instructions that the broker spends on a message, which a busy machine does not change.

The real program runs under Callgrind, on one core, and each load moves in lockstep with it.
"""

import argparse
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from harness import generators
from harness.broker import Broker, running
from harness.peers import OURS, TRUNKLINE
from harness.rounds import on_cores
from harness.workspace import ROOT, SCRATCH, BenchError, install, output

_BASELINE = ROOT / "bench/instructions.json"
_PROFILES = SCRATCH / "instructions"
# Runs of one build differ by up to 2%, through timers and the way that batches meet syncs.
_TOLERANCE = 0.05

# Sends the messages, and returns how many were delivered.
Load = Callable[[Broker], int]


def _lockstep(protocol: str, batches: int, size: int, consumers: int, *options: object) -> Load:
    def load(broker: Broker) -> int:
        generators.generate(broker, protocol, "lockstep", batches, size, consumers, *options)
        return batches * size * consumers

    return load


def _openwire(count: int, *options: str) -> Load:
    def load(_: Broker) -> int:
        output(TRUNKLINE, "bench", "--count", str(count), "--in-flight", "1", *options)
        return count

    return load


_LOADS = {
    "stomp:stream": _lockstep("stomp", 200, 200, 1),
    "stomp:fanout": _lockstep("stomp", 50, 200, 10),
    "stomp:rtt": _lockstep("stomp", 3000, 1, 1),
    "stomp:durable1": _lockstep("stomp", 1000, 1, 1, "--durable"),
    "stomp:pipelined": _lockstep("stomp", 100, 200, 1, "--durable"),
    "stomp:stream-16k": _lockstep("stomp", 1000, 2, 1, "--body-bytes", 16 << 10),
    "mqtt:stream": _lockstep("mqtt", 200, 200, 1),
    "mqtt:fanout": _lockstep("mqtt", 50, 200, 10),
    "openwire:rtt": _openwire(3000),
}


def _count(broker: Broker, name: str) -> int:
    """Leaves the profile behind, for callgrind_annotate."""
    profile = _PROFILES / "broker"
    _LOADS[name](broker)  # The first time, buffers and tables grow.
    output("vgdb", f"--pid={broker.pid}", "--max-invoke-ms=0", "zero")
    messages = _LOADS[name](broker)
    output("vgdb", f"--pid={broker.pid}", "--max-invoke-ms=0", "dump")
    (dump,) = _PROFILES.glob(f"{profile.name}.*")
    text = dump.read_text()
    dump.unlink()
    # callgrind_annotate misreads a call that began before the counts were zeroed.
    (_PROFILES / name).write_text(text.replace("\ncalls=0 ", "\ncalls=1 "))
    total = re.search(r"^totals: (\d+)", text, re.MULTILINE)
    if not total or total[1] == "0":
        raise BenchError(f"Callgrind counted nothing for {name}")
    return round(int(total[1]) / messages)


def _count_all(names: Sequence[str]) -> dict[str, int]:
    def command(data: Path) -> list[str | Path]:
        return ["valgrind", "--tool=callgrind", f"--callgrind-out-file={_PROFILES}/broker", *OURS.command(data)]

    shutil.rmtree(_PROFILES, ignore_errors=True)
    _PROFILES.mkdir()
    with on_cores(1), running(replace(OURS, command=command)) as broker:
        return {name: _count(broker, name) for name in names}


def _compare(counts: dict[str, int], baseline: dict[str, int]) -> bool:
    """Returns whether none has risen too far."""
    print(f"{'instructions a message':24}{'now':>8}{'baseline':>10}{'change':>9}")
    risen = [name for name, count in counts.items() if count > baseline[name] * (1 + _TOLERANCE)]
    for name, count in counts.items():
        verdict = "  REGRESSION" if name in risen else ""
        print(f"{name:24}{count:8,}{baseline[name]:10,}{count / baseline[name] - 1:+9.1%}{verdict}")
    print(f"\nTo see where they go: callgrind_annotate {_PROFILES.relative_to(ROOT)}/LOAD")
    return not risen


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/instructions",
        description=f"Counts the broker's instructions for each message, and fails if any is {_TOLERANCE:.0%} above "
        f"{_BASELINE.relative_to(ROOT)}. TRUNKLINE_BIN names a build to use in place of a new one.",
    )
    parser.add_argument("loads", nargs="*", metavar="LOAD", help=f"some of {', '.join(_LOADS)} (default: all)")
    parser.add_argument("--record", action="store_true", help="make these counts the baseline")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.loads if name not in _LOADS]:
        raise BenchError(f"there is no load named {unknown[0]!r}; --help lists them")
    if not arguments.isolated:
        SCRATCH.mkdir(parents=True, exist_ok=True)
        install("network", "valgrind")
        OURS.prepare()
        generators.prepare({"stomp"})
        isolated = str(ROOT / "scripts/isolated")
        os.execv(isolated, [isolated, sys.executable, "-m", "harness.instructions", "--isolated", *sys.argv[1:]])

    counts = _count_all(arguments.loads or list(_LOADS))
    recorded = json.loads(_BASELINE.read_text())
    compiler = output("rustc", "--version")
    if compiler != recorded["compiler"]:
        print(f"warning: the baseline is of {recorded['compiler']}, and this is {compiler}", file=sys.stderr)
    has_passed = _compare(counts, counts | recorded["counts"])
    if arguments.record:
        _BASELINE.write_text(json.dumps({"compiler": compiler, "counts": recorded["counts"] | counts}, indent=2) + "\n")
    return 0 if has_passed or arguments.record else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"error: {error}")
