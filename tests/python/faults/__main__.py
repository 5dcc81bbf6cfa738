"""The command line of scripts/faults."""

import argparse
import random
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from faults import injection
from faults.load import compile_clients
from faults.trial import Trial
from support.broker import ROOT, is_network_private
from support.group import MODES

# From a SIGKILL of the active node until its clients are confirmed again.
TARGET_SECONDS = {"replicated": 3, "directory": 10, "database": 10}
# /tmp is often in memory, where a sync costs nothing.
SCRATCH = ROOT / "target/faults"


def parse_arguments():
    parser = argparse.ArgumentParser(prog="scripts/faults", description="Checks failover under faults.")
    parser.add_argument("modes", nargs="*", metavar="MODE", help=f"some of {', '.join(MODES)} (default: all)")
    parser.add_argument("--faults", type=int, help="for each mode (default: 110, or 5 with --timing)")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32), help="chooses the faults")
    parser.add_argument("--lease", help="of the database mode, such as 1s (default: the broker's)")
    parser.add_argument("--timing", action="store_true", help="only SIGKILL, under failover URIs with no options")
    arguments = parser.parse_args()
    if unknown := set(arguments.modes) - set(MODES):
        parser.error(f"there is no mode named {unknown.pop()!r}")
    return arguments


def passes(mode, arguments):
    directory = Path(tempfile.mkdtemp(prefix=f"{mode}-", dir=SCRATCH))
    print(f"{mode}: seed {arguments.seed}; if it fails, the logs stay in {directory}", flush=True)
    options = {"lease": arguments.lease} if arguments.lease else {}
    if arguments.timing:
        trial = Trial(mode, directory, client_options="", **options)
        faults = [injection.kill] * (arguments.faults or 5)
    else:
        trial = Trial(mode, directory, own_clocks=True, **options)
        faults = random.Random(arguments.seed).choices(injection.faults_of(mode), k=arguments.faults or 110)
    verdict = trial.run(faults, arguments.seed, lambda step: print(f"  {step}", file=sys.stderr, flush=True))
    print(
        f"{mode}: {len(faults)} faults, {verdict.confirmers} times active, {verdict.sends} sends and "
        f"{verdict.commits} commits confirmed, {verdict.failures} in doubt, {verdict.dead_letters} dead letters"
    )
    for name in sorted({name for name, _ in verdict.gaps}):
        gaps = [seconds for fault, seconds in verdict.gaps if fault == name]
        print(f"  sending again after {name}: median {statistics.median(gaps):.2f} s, longest {max(gaps):.2f} s")
    if arguments.timing and max(seconds for _, seconds in verdict.gaps) > TARGET_SECONDS[mode]:
        verdict.violations.append(f"a takeover took over {TARGET_SECONDS[mode]} s")
    print(*(f"  FAILED: {it}" for it in verdict.violations) if verdict.violations else ["  passed"], sep="\n")
    if not verdict.violations:
        shutil.rmtree(directory)
    return not verdict.violations


def main():
    arguments = parse_arguments()
    if not is_network_private():
        return "error: the faults drop packets, so they need a private network; run scripts/faults"
    compile_clients()
    outcomes = [passes(mode, arguments) for mode in arguments.modes or MODES]
    return 0 if all(outcomes) else 1


sys.exit(main())
