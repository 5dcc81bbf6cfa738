"""The command line of scripts/soak."""

import argparse
import logging
import random
import shutil
import sys
import tempfile
from pathlib import Path

from soak.crowd import PROTOCOLS
from soak.run import Soak
from support.broker import ROOT, is_network_private

# /tmp is often in memory, where a sync costs nothing.
SCRATCH = ROOT / "target/soak"


def parse_arguments():
    parser = argparse.ArgumentParser(prog="scripts/soak", description="Looks for losses and leaks, on every protocol.")
    parser.add_argument("--minutes", type=float, default=60, help="how long (default: 60; under 20, caches still fill)")
    parser.add_argument("--long-lives", type=int, default=3, help="which share four fifths of the time (default: 3)")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32), help="chooses the moments of the kills")
    parser.add_argument("--keep", action="store_true", help="keep the logs and the samples of a run that passes")
    arguments = parser.parse_args()
    if not arguments.minutes > 0 or arguments.long_lives < 1:
        parser.error("--minutes and --long-lives must be positive")
    return arguments


def main():
    arguments = parse_arguments()
    if not is_network_private():
        return "error: DDS sends multicast, so the soak needs a private network; run scripts/soak"
    # The clients' libraries log each connection that a kill ends.
    logging.disable()
    SCRATCH.mkdir(parents=True, exist_ok=True)
    directory = Path(tempfile.mkdtemp(dir=SCRATCH))
    soak = Soak(directory, arguments.seed, lambda step: print(step, flush=True))
    print(f"seed {arguments.seed}; logs are in {directory}; it rests while {soak.pause_file} exists", flush=True)
    violations = soak.run(arguments.minutes * 60, arguments.long_lives)
    for protocol in PROTOCOLS:
        print(f"  {protocol}: {soak.ledger.confirmed[protocol]} confirmed, {soak.ledger.received[protocol]} received")
    print(f"{soak.crowd.visits} visits, {soak.kills} kills")
    print(*(f"FAILED: {it}" for it in violations) if violations else ["passed"], sep="\n")
    if not violations and not arguments.keep:
        shutil.rmtree(directory)
    return 1 if violations else 0


sys.exit(main())
