"""A few faults in each mode, and proof that the checker can fail. scripts/faults runs over a hundred."""

import pytest

from faults.history import Operation, violations
from faults.injection import crash_database, isolate, kill, pause, possible, remove_lock
from faults.load import compile_clients
from faults.trial import Trial

pytestmark = pytest.mark.trunkline_only("it starts groups of Trunklines")

PLANS = {
    "replicated": [kill, isolate],
    "directory": [kill, remove_lock],
    "database": [pause, crash_database],
}


@pytest.fixture(scope="module")
def clients(private_network):
    compile_clients()


@pytest.mark.parametrize("mode", PLANS)
def test_faults_lose_and_repeat_nothing(clients, tmp_path, mode):
    verdict = Trial(mode, tmp_path, lease="1s").run(possible(PLANS[mode]))
    assert verdict.violations == []
    assert verdict.confirmers >= 2


def test_nodes_that_share_nothing_are_caught(clients, tmp_path):
    found = "\n".join(Trial("unshared", tmp_path).run([]).violations)
    assert "confirmed messages are lost" in found
    assert "two nodes were confirming" in found


SOUND = ["p sent 1 2 A a", "m moved 3 4 A a", "p sent 5 9 - b", "m failed 6 9 - b", "p sent 10 11 B c"]


@pytest.mark.parametrize(
    ("more", "waiting", "moved", "expected"),
    [
        ([], "bc", "a", None),
        ([], "c", "ab", None),
        (["loyal sent 5 12 A d"], "bcd", "a", None),
        ([], "b", "a", "confirmed messages are lost"),
        ([], "abc", "", "committed transactions are lost"),
        (["m moved 12 13 B a"], "bc", "a", "messages were consumed in two transactions"),
        ([], "bc", "ab", "messages are there twice"),
        (["loyal sent 12 13 A d"], "bcd", "a", "two nodes were confirming"),
    ],
)
def test_each_promise_is_checked(more, waiting, moved, expected):
    found = violations([Operation.parse(line) for line in SOUND + more], waiting, moved)
    assert [violation.partition(":")[0] for violation in found] == [expected] * bool(expected)
