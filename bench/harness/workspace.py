"""Where things are, and the steps that install and build them."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASE = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"
# Brokers keep their data here too: /tmp is often in memory, where a sync costs nothing.
SCRATCH = ROOT / "target/bench"
# Where scripts/install-deps puts what it fetches with Maven.
JARS = ROOT / "target/jars"


class BenchError(Exception):
    """A failure that its message explains."""


def run(*command: str | Path) -> None:
    if subprocess.run(command, cwd=ROOT).returncode != 0:
        raise BenchError(f"this failed: {' '.join(map(str, command))}")


def output(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.strip()


def install(*groups: str) -> None:
    run(ROOT / "scripts/install-deps", *groups)


def jar_version(group: str, artifact: str) -> str | None:
    jar = next((JARS / group).glob(f"{artifact}-[0-9]*.jar"), None)
    return jar.stem.removeprefix(f"{artifact}-") if jar else None


def build_release(binary: str) -> None:
    install("rust")
    run("cargo", "build", "--release", "--package", binary)
