"""Where things are, and the steps that install and build them."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASE = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"
# Brokers keep their data here too: /tmp is often in memory, where a sync costs nothing.
SCRATCH = ROOT / "target/bench"


class BenchError(Exception):
    """A failure that its message explains."""


def run(*command: str | Path) -> None:
    if subprocess.run(command, cwd=ROOT).returncode != 0:
        raise BenchError(f"this failed: {' '.join(map(str, command))}")


def output(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.strip()


def install(*groups: str) -> None:
    run(ROOT / "scripts/install-deps", *groups)


def build_release(binary: str) -> None:
    install("rust")
    run("cargo", "build", "--release", "--bin", binary)
