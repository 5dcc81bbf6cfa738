"""The Rust client over each transport. The load is `trunkline bench`, which fails on a lost or repeated message."""

import json
import subprocess
from typing import Any

from harness.broker import Broker
from harness.generators import Figures
from harness.peers import TRUNKLINE
from harness.scenario import Scenario, Settings
from harness.workspace import BenchError

_TOPIC = ("--destination", "topic://bench")
_BROKER = "tcp://127.0.0.1:61616"
# The broker that runs meanwhile is in no domain.
_PEERS = "dds://0"


def _bench(url: str, count: int, *options: str) -> dict[str, Any]:
    command = [str(TRUNKLINE), "bench", "--json", "--url", url, "--count", str(count), *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    if done.returncode != 0:
        raise BenchError(f"the load failed:\n{done.stderr[-1000:]}")
    return dict(json.loads(done.stdout))


def _scenario(name: str, description: str, url: str, side: str, trial_count: int, *options: str) -> Scenario:
    def measure(_: Broker, settings: Settings) -> Figures:
        # The program sends a count, so a short trial finds the one that takes the time asked for.
        trial = _bench(url, trial_count, *options)[side]
        flow = _bench(url, max(trial_count, round(trial["per_second"] * settings.seconds)), *options)[side]
        if name.endswith("rtt"):
            return {f"{rank}_us": flow["latency_us"][rank] for rank in ("p50", "p99")}
        return {"per_s": flow["per_second"]}

    return Scenario(f"client:{name}", description, "client", measure)


CLIENT_SCENARIOS = [
    _scenario("confirmed", "pipelined persistent sends over tcp://", _BROKER, "sent", 100_000, "--persistent"),
    _scenario("vm", "one producer to one consumer of an embedded broker's queue", "vm://bench", "received", 500_000),
    _scenario("peers", "one producer to one subscriber over dds://", _PEERS, "received", 100_000, *_TOPIC),
    _scenario("peers-rtt", "the same, one message at a time", _PEERS, "received", 2000, *_TOPIC, "--in-flight", "1"),
]
