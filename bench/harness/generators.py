"""Runs the load generators, bench/load, bench/jms and bench/corba, which all print the same lines."""

import subprocess
import tempfile
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.broker import Broker
from harness.workspace import JARS, RELEASE, ROOT, SCRATCH, BenchError, build_release, install, run

Figures = dict[str, float]

# The protocols that go through a JMS client: the group that installs the client, and where its jars then are.
_JMS_CLIENTS = {
    "jms": ("activemq", Path("/usr/share/activemq/lib")),
    "amqp": ("qpid", JARS / "qpid"),
    "core": ("artemis", JARS / "artemis"),
}


@dataclass(frozen=True)
class Outcome:
    # When the generator began to measure, by `time.monotonic`.
    began_at: float
    # The broker's memory at that time.
    resident_mb: float
    figures: Figures


def prepare(protocols: Collection[str]) -> None:
    if groups := [group for protocol, (group, _) in _JMS_CLIENTS.items() if protocol in protocols]:
        install(*groups)
        run(ROOT / "bench/jms/build")
    if "corba" in protocols:
        install("omniorb_cpp")
        libraries = ("-lCOS4", "-lCOSDynamic4", "-lomniORB4", "-lomniDynamic4", "-lomnithread")
        run("g++", "-std=c++17", "-O2", ROOT / "bench/corba/push_load.cpp", "-o", SCRATCH / "push_load", *libraries)
    if any(protocol not in (*_JMS_CLIENTS, "dds", "shm", "client", "hla", "corba") for protocol in protocols):
        build_release("trunkline-load")


def is_java(protocol: str) -> bool:
    return protocol in _JMS_CLIENTS


def _program(protocol: str) -> list[str | Path]:
    if protocol in _JMS_CLIENTS:
        _, jars = _JMS_CLIENTS[protocol]
        return ["java", "-cp", f"{SCRATCH / 'classes'}:{jars}/*", "JmsLoad", protocol]
    return [SCRATCH / "push_load"] if protocol == "corba" else [RELEASE / "trunkline-load", protocol]


def generate(broker: Broker, protocol: str, *arguments: object) -> Outcome:
    """Runs one load, and adds the broker's own costs over the measured part."""
    return run_generator(broker, [*_program(protocol), *map(str, arguments)])


def run_generator(broker: Broker, command: Sequence[str | Path]) -> Outcome:
    broker.has_served = True
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as generator:
            assert generator.stdout is not None
            generator.stdout.readline()
            began_at, cpu_before, resident_mb = time.monotonic(), broker.cpu_seconds(), broker.resident_mb()
            line = generator.stdout.readline()
            cpu_seconds = broker.cpu_seconds() - cpu_before
        if generator.returncode != 0:
            errors.seek(0)
            raise BenchError(f"the load generator failed:\n{errors.read().strip()}")

    figures = {name: float(value) for name, value in (pair.split("=") for pair in line.split())}
    messages, seconds = figures.pop("messages"), figures.pop("seconds")
    if messages == 0:
        raise BenchError("no message got through in the time given")
    rates = {"per_s": messages / seconds, "cpu_us": cpu_seconds * 1e6 / messages}
    return Outcome(began_at, resident_mb, rates | figures)
