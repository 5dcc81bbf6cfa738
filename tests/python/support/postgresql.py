"""A PostgreSQL server from Debian's package. It needs `scripts/install-deps postgresql`."""

import signal
import subprocess

from support.broker import ROOT, unused_host
from support.waiting import PATIENCE_SECONDS, wait_until

PASSWORD = "test-password"
PORT = 5432
READY = "ready to accept connections"
# What pg_ctl sends for its modes of stopping.
FAST, IMMEDIATE = signal.SIGINT, signal.SIGQUIT


class Postgres:
    def __init__(self, directory, hosts=None):
        self.hosts = hosts or [unused_host()]
        self._log = directory / "postgresql.log"
        self._command = [ROOT / "scripts/peers/postgresql", directory / "postgresql", ",".join(self.hosts)]
        self.options = []
        self._process = None

    def url(self, host=None, password=PASSWORD, **options):
        query = "&".join(f"{name}={value}" for name, value in options.items())
        return f"postgres://trunkline:{password}@{host or self.hosts[0]}/postgres" + f"?{query}" * bool(query)

    def start(self, *options):
        with self._log.open("wb") as log:
            command = [*self._command, *self.options, *options]
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        wait_until(self._is_ready, "PostgreSQL to start")

    def _is_ready(self):
        assert self._process.poll() is None, self._log.read_text()
        return READY in self._log.read_text()

    def sql(self, statement):
        command = ["psql", "--no-psqlrc", "--tuples-only", "--no-align", "--command", statement, self.url()]
        return subprocess.check_output(command, text=True).strip()

    def stop(self, how=FAST):
        self._process.send_signal(how)
        self._process.wait(PATIENCE_SECONDS)

    def close(self):
        if self._process is not None:
            self.stop(IMMEDIATE)
