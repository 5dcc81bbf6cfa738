"""A few seconds of the soak, and proof that its checks can fail. scripts/soak runs an hour."""

import shutil

import pytest

from soak import usage
from soak.ledger import Ledger
from soak.queue_clients import QUEUE
from soak.run import Soak
from support.client import Client, unique_name

pytestmark = pytest.mark.trunkline_only("it uses all of Trunkline's protocols")


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    """The soak sets this variable, which later tests' programs must not inherit."""
    monkeypatch.setenv("CYCLONEDDS_URI", "")


def test_a_short_soak_loses_nothing(private_network, tmp_path):
    soak = Soak(tmp_path)
    violations = soak.run(seconds=2, long_lives=1)
    shutil.rmtree(soak.broker.data)
    # In so short a life, caches are still filling.
    assert [it for it in violations if " grew " not in it] == []
    assert soak.kills > 0


@pytest.mark.slow
def test_a_broker_that_loses_and_leaks_is_caught(private_network, tmp_path, cleanup, monkeypatch):
    soak, measure = Soak(tmp_path), usage.measure

    def leak_and_measure(broker):
        client = Client(broker.host, "1.2")
        client.connect()
        cleanup.callback(client.drop)
        client.send("/queue/unread", "x" * (8 << 20), persistent="true")
        # A long queue would be paged out.
        client.send(f"/queue/{unique_name()}", "x" * (1 << 20))
        return measure(broker)

    def restart_without_data(signal_number):
        soak.broker.stop(signal_number)
        shutil.rmtree(soak.broker.data)
        soak.broker.start()

    monkeypatch.setattr(usage, "measure", leak_and_measure)
    monkeypatch.setattr(soak.broker, "restart", restart_without_data)
    found = "\n".join(soak.run(seconds=25, long_lives=1, drain_seconds=5))
    for violation in ("confirmed messages never reached", "memory MB grew", "descriptors grew", "disk MB grew"):
        assert violation in found


@pytest.mark.parametrize(
    ("received", "settled", "expected"),
    [
        ("ab", "ab", None),
        ("aab", "b", None),
        ("a", "a", f"confirmed messages never reached {QUEUE}"),
        ("aab", "aa", f"messages of {QUEUE} were consumed twice"),
        ("abc", "", "bodies are damaged"),
    ],
)
def test_the_ledger_finds_each_broken_promise(received, settled, expected):
    ledger = Ledger()
    bodies = {name: ledger.new_body("sender", 20) for name in "ab"}
    for body in bodies.values():
        ledger.confirm(body, QUEUE)
    bodies["c"] = bodies["a"].replace("sender", "damage")
    for name in received:
        ledger.receive("reader", QUEUE, bodies[name])
    ledger.settle(QUEUE, [bodies[name] for name in settled])
    assert [violation.partition(":")[0] for violation in ledger.violations()] == [expected] * bool(expected)


@pytest.mark.parametrize("name", usage.ALLOWANCES)
def test_growth_is_found_within_a_life_and_between_lives(name):
    def life(*levels):
        return [dict.fromkeys(usage.ALLOWANCES, 0) | {name: level * usage.ALLOWANCES[name]} for level in levels]

    assert usage.growths([life(0, 5, 9, 5), life(0, 5, 5, 5.9)]) == []
    for lives in ([life(0, 5, 6, 7)], [life(0, 5, 5, 5), life(0, 7, 7, 7)]):
        assert [growth.partition(" grew")[0] for growth in usage.growths(lives)] == [name]
