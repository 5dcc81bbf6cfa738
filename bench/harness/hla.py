"""HLA beside Portico. The same four Java federates run on each one's library."""

import math
import os
import subprocess
import threading
import time
from collections.abc import Sequence

from harness.broker import Broker, cpu_seconds_of
from harness.generators import Figures
from harness.peers import Peer
from harness.scenario import Scenario, Settings
from harness.workspace import ROOT, SCRATCH, BenchError, install, run

_CLASSES = SCRATCH / "hla"
_START_SECONDS_MAX = 90
_OPTIONS = [
    "-DFedPro.asyncUpdates=true",
    # On two cores, Java would otherwise start a thread for each reply that FedProClient completes.
    "-Djava.util.concurrent.ForkJoinPool.common.parallelism=2",
    "-Djava.net.preferIPv4Stack=true",
    "-Dportico.jgroups.udp.bindAddress=127.0.0.1",
    "-Dportico.loglevel=OFF",
]


def prepare(peers: Sequence[Peer]) -> None:
    if variable := next((peer.hla_variable for peer in peers if peer.hla_variable), None):
        install("java")
        run("javac", "-proc:none", "-cp", os.environ[variable], "-d", _CLASSES, ROOT / "bench/hla/HlaLoad.java")


def _scenario(load: str, description: str, *options: str) -> Scenario:
    def measure(rti: Broker, settings: Settings) -> Figures:
        classpath = f"{_CLASSES}:{os.environ[rti.peer.hla_variable or '']}"
        command = ["java", *_OPTIONS, *options, "-cp", classpath, "HlaLoad", load, f"{ROOT}/bench/hla/Load.xml", ""]
        first = math.ceil(settings.warm_up_seconds)
        last = first + math.ceil(settings.seconds)
        reports: list[tuple[float, ...]] = []
        with subprocess.Popen(command, cwd=SCRATCH, stdout=subprocess.PIPE, text=True) as federates:
            watchdog = threading.Timer(_START_SECONDS_MAX + last, federates.kill)
            watchdog.start()
            try:
                for line in federates.stdout or ():
                    if line.startswith("completed "):
                        cpu = (rti.cpu_seconds(), cpu_seconds_of(federates.pid))
                        reports.append((int(line.split()[1]), time.monotonic(), *cpu))
                    if len(reports) > last:
                        break
            finally:
                watchdog.cancel()
                federates.kill()
        # Or the RTI would keep the lost federates, and their backlog, during the next scenario.
        rti.restart()
        if len(reports) <= last or reports[last][0] == reports[last - 1][0]:
            raise BenchError("the federates failed, or stood still")
        count, seconds, rti_cpu, own_cpu = (end - at for at, end in zip(reports[first], reports[last], strict=True))
        # An RTI without a server is all that its federates run: their own work is a counter.
        cpu_us, federates_cpu_us = (rti_cpu if rti.peer.ports else own_cpu) * 1e6 / count, own_cpu * 1e6 / count
        return {"per_s": count / seconds, "cpu_us": cpu_us, "federates_cpu_us": federates_cpu_us}

    return Scenario(f"hla:{load}", description, "hla", measure)


HLA_SCENARIOS = [
    _scenario("updates", "four federates, each reflecting the others' updates"),
    # With bundling, each of Portico's steps would wait for a timer.
    _scenario(
        "advances", "four federates in step, each with an update in each step", "-Dportico.jgroups.bundling=false"
    ),
]
