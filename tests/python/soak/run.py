"""One soak: spells of quick kills and long lives in turn, then a drain, to a verdict."""

import contextlib
import csv
import random
import signal
import time
from collections import Counter

from soak import dds_client, usage
from soak.crowd import PROTOCOLS, Crowd
from soak.ledger import Ledger
from support.api import HTTP_PORT
from support.broker import PORTS, WEBSOCKET_PORT, Broker
from support.corba import CORBA_PORT
from support.waiting import PATIENCE_SECONDS, wait_until

# The share of the time that goes to quick kills, and the longest life among those.
KILLING_SHARE, SHORT_LIFE_SECONDS_MAX = 0.2, 6
SAMPLES_PER_LIFE = 200


class Soak:
    def __init__(self, directory, seed=0, report=lambda _: None):
        (directory / "trunkline.toml").write_text(dds_client.ROUTES)
        options = ["--config", "trunkline.toml", "--hla", "--corba", "--dds-domain", str(dds_client.DOMAIN)]
        self.broker = Broker(directory, options, ports=(*PORTS, WEBSOCKET_PORT, HTTP_PORT, CORBA_PORT, 15164))
        self.ledger, self.kills, self.long_lives = Ledger(), 0, []
        self.pause_file = directory / "pause"
        self._chance, self._report, self._paused_seconds = random.Random(seed), report, 0

    def run(self, seconds, long_lives=3, drain_seconds=PATIENCE_SECONDS):
        """Returns the violations. A long life goes on until every protocol has been seen to work in it."""
        with contextlib.closing(self.broker):
            self.broker.start()
            with contextlib.closing(Crowd(self.broker, self.ledger)) as self.crowd:
                self.crowd.start()
                for _ in range(long_lives):
                    self._live_long(seconds * (1 - KILLING_SHARE) / long_lives)
                    self._kill_repeatedly(seconds * KILLING_SHARE / long_lives)
                self.crowd.is_sending = False
                deadline = self._now() + drain_seconds
                while (self.crowd.senders or self.ledger.owed()) and self._now() < deadline:
                    self._pass(0.1)
        errors = [line for line in self.broker.output().splitlines() if " ERROR " in line]
        logged = [f"the broker logged errors: {len(errors)}, such as {errors[0]}"] if errors else []
        return self.ledger.violations() + usage.growths(self.long_lives) + logged

    def _now(self):
        return time.monotonic() - self._paused_seconds

    def _pass(self, seconds):
        time.sleep(seconds)
        while self.pause_file.exists():
            self.crowd.is_paused = True
            time.sleep(1)
            self._paused_seconds += 1
        self.crowd.is_paused = False
        assert self.broker.process.poll() is None, f"the broker ended by itself:\n{self.broker.output()[-3000:]}"

    def _live_long(self, seconds):
        confirmed, received, samples = Counter(self.ledger.confirmed), Counter(self.ledger.received), []

        def idle():
            working = (self.ledger.confirmed - confirmed) & (self.ledger.received - received)
            return [protocol for protocol in PROTOCOLS if protocol not in working]

        try:
            wait_until(lambda: not idle(), "every protocol to send and receive")
        except TimeoutError:
            self.ledger.complain("protocols got nothing through", idle())
        began = self._now()
        with (self.broker.directory / "usage.csv").open("a", buffering=1) as file:
            while len(samples) < 8 or self._now() < began + seconds:
                self._pass(seconds / SAMPLES_PER_LIFE)
                samples.append(usage.measure(self.broker))
                csv.writer(file).writerow(
                    round(it, 1) for it in (self.kills, self._now() - began, *samples[-1].values())
                )
        self.long_lives.append(samples)
        early, late = usage.levels(samples)
        self._report("a long life: " + ", ".join(f"{name} {early[name]:.1f} to {late[name]:.1f}" for name in early))

    def _kill_repeatedly(self, seconds):
        deadline = self._now() + seconds
        while True:
            self.crowd.life = None
            self.broker.restart(signal.SIGKILL)
            self.kills += 1
            self.crowd.life = self.kills + 1
            self._pass(self._chance.uniform(0, min(seconds, SHORT_LIFE_SECONDS_MAX)))
            if self._now() > deadline:
                break
        self._report(f"{self.kills} kills and {self.ledger.confirmed.total()} confirmed messages so far")
