"""DDS at scale: a hundred participants that find each other, and a million instances."""

import contextlib
import subprocess
import time
from pathlib import Path
from typing import IO

from harness.broker import Broker
from harness.generators import Figures
from harness.peers import CYCLONE_ON_LOOPBACK
from harness.scenario import Scenario, Settings
from harness.workspace import RELEASE, ROOT, SCRATCH, BenchError, build_release, install, run

_OURS = RELEASE / "trunkline-dds-scale"
_CYCLONE = SCRATCH / "cyclone-member"
_PROGRAMS: dict[str, tuple[str | Path, ...]] = {
    "trunkline-dds": (_OURS,),
    "cyclone": ("env", f"CYCLONEDDS_URI={CYCLONE_ON_LOOPBACK}", _CYCLONE),
}
# With fewer, a member's own writers and readers would share topics.
_MEMBERS_MIN = 20


def prepare() -> None:
    build_release("trunkline-dds-scale")
    install("idlc")
    source = ROOT / "bench/scale"
    run("env", "--chdir", SCRATCH, "idlc", source / "reading.idl")
    run(
        "cc",
        "-O2",
        "-Wall",
        "-Werror",
        "-I",
        SCRATCH,
        SCRATCH / "reading.c",
        source / "member.c",
        "-o",
        _CYCLONE,
        "-lddsc",
    )


def _pipes(member: subprocess.Popen[bytes]) -> tuple[IO[bytes], IO[bytes]]:
    assert member.stdin
    assert member.stdout
    return member.stdin, member.stdout


def _expect(members: list[subprocess.Popen[bytes]], word: str) -> None:
    for member in members:
        if (said := _pipes(member)[1].readline().decode().strip()) != word:
            raise BenchError(f"a participant said {said!r} in place of {word!r}")


def _proportional_mb(member: subprocess.Popen[bytes]) -> float:
    """Pages that the processes share are counted once among them."""
    rollup = Path(f"/proc/{member.pid}/smaps_rollup").read_text()
    return int(rollup.partition("Pss:")[2].split()[0]) * 1024 / 1e6


def _discovery(subscriber: Broker, settings: Settings) -> Figures:
    count = max(settings.scaled(100), _MEMBERS_MIN)
    with contextlib.ExitStack() as started:
        members = []
        for index in range(count):
            command = [*_PROGRAMS[subscriber.peer.name], "member", str(index), str(count)]
            member = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
            members.append(started.enter_context(member))
            started.callback(member.kill)
        _expect(members, "ready")
        start = time.monotonic()
        for member in members:
            _pipes(member)[0].write(b"\n")
        _expect(members, "matched")
        seconds = time.monotonic() - start
        time.sleep(settings.seconds)  # What they learn of endpoints that they do not match counts too.
        return {"discovery_s": seconds, "all_mb": sum(map(_proportional_mb, members))}


def _write_ns(instances: int, settings: Settings) -> float:
    done = subprocess.run([_OURS, "instances", str(instances), str(settings.seconds)], capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchError(f"the load failed:\n{done.stderr[-1000:]}")
    return float(done.stdout)


def _instances(_: Broker, settings: Settings) -> Figures:
    few, many = _write_ns(1000, settings), _write_ns(settings.scaled(1_000_000), settings)
    return {"base_write_ns": few, "write_ns_ratio": many / few}


SCALE_SCENARIOS = [
    Scenario("dds:discovery", "100 processes match 20 endpoints each", "dds", _discovery, only_on=tuple(_PROGRAMS)),
    Scenario(
        "dds:instances",
        "a write among a million instances, and among a thousand",
        "dds",
        _instances,
        only_on=("trunkline-dds",),
    ),
]
