"""Runs tests/java/faults/FaultLoad.java on Debian's build of ActiveMQ's client, and follows what it prints."""

import fcntl
import subprocess
import threading
import time

from faults.history import Operation
from support.broker import ROOT
from support.waiting import PATIENCE_SECONDS, wait_until

SOURCE = ROOT / "tests/java/faults/FaultLoad.java"
CLASSES = ROOT / "target/faults"
CLASS_PATH = f"{CLASSES}:/usr/share/activemq/lib/*:/usr/share/java/slf4j-nop.jar"
SMALL_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m")
PRODUCERS, MOVERS = ("producer1", "producer2"), ("mover1", "mover2")
# By default a client bears a silent node for 30 s, and waits ever longer between its tries.
IMPATIENT = (
    "?maxReconnectDelay=100&nested.connectionTimeout=500&nested.wireFormat.maxInactivityDuration=1200"
    "&nested.wireFormat.maxInactivityDurationInitalDelay=1000"
)


def compile_clients():
    built = CLASSES / "FaultLoad.class"
    with SOURCE.open() as lock:
        # Tests in other processes may want them at the same moment.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not built.exists() or built.stat().st_mtime < SOURCE.stat().st_mtime:
            flags = ["-J-XX:TieredStopAtLevel=1", "-Xlint:all,-path", "-Werror", "-proc:none"]
            subprocess.run(["javac", *flags, "-cp", CLASS_PATH, "-d", CLASSES, SOURCE], check=True)


class Load:
    def __init__(self, nodes, directory, options):
        """Besides the clients that fail over, each node has one that stays with it and sends whenever it can."""
        everywhere = f"failover:({','.join(node.url for node in nodes)}){options}"
        clients = [f"{name}={everywhere}" for name in (*PRODUCERS, *MOVERS)]
        clients += [f"loyal{at}=failover:({node.url})?maxReconnectDelay=100" for at, node in enumerate(nodes)]
        self.operations, self._errors = [], directory / "clients.log"
        with self._errors.open("wb") as errors:
            command = ["java", *SMALL_JVM, "-cp", CLASS_PATH, "FaultLoad", *clients]
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True
            )
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with self._errors.with_name("history.txt").open("w") as copy:
            for line in self._process.stdout:
                self.operations.append(Operation.parse(line))
                copy.write(line)

    def await_progress(self, clients=(*PRODUCERS, *MOVERS), since_ns=None):
        """Waits until each client has had an operation confirmed that it began later. Gives the last one's end."""
        since_ns, ends, seen = since_ns or time.monotonic_ns(), {}, len(self.operations)

        def have_all():
            nonlocal seen
            assert self._process.poll() is None, f"the clients have ended:\n{self._errors.read_text()[-3000:]}"
            for it in (new := self.operations[seen:]):
                if it.client in clients and it.outcome != "failed" and it.start_ns > since_ns:
                    ends.setdefault(it.client, it.end_ns)
            seen += len(new)
            return len(ends) == len(clients)

        try:
            wait_until(have_all, "the clients to get on")
        except TimeoutError:
            raise TimeoutError(f"{sorted(set(clients) - set(ends))} got nothing confirmed") from None
        return max(ends.values())

    def close(self):
        self._process.stdin.close()
        self._process.wait(PATIENCE_SECONDS)
        self._reader.join()
