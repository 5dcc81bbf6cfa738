"""One federation on several processes, some of which fail."""

import re
import signal

import pytest

from support.commands import Cli
from support.waiting import wait_until


@pytest.fixture
def fleet(new_rti, join):
    """Three RTIs, of which the first coordinates, each with a federate that keeps time and has a vessel."""
    pairs = []
    for name in ["a", "b", "c"]:
        rti = new_rti()
        federate = join(rti, name)
        federate.do("declare Vessel Speed")
        federate.register("Vessel", f"of-{name}")
        federate.keep_time()
        pairs.append((rti, federate))
    return pairs


def federates(rti):
    return {it["name"]: it for federation in Cli(rti).json("hla", "ls") for it in federation["federates"]}


def test_time_waits_for_a_process_until_it_is_killed(fleet, watch):
    (first, a), (second, b), (third, _) = fleet
    speeds = watch("objects/Vessel/Speed")
    b.do("update of-b 3 Speed=3f800000", "advance 5")
    a.do("advance 5")
    wait_until(lambda: federates(second)["c"]["holds_back"] == ["a", "b"], "c to hold time back")
    assert re.search(r"\nc +scripted .* a, b\n", Cli(first)("hla", "ls"))
    assert speeds.sample()["hla_federate"] == "b"
    assert not [line for line in a.passed if line.startswith(("reflect", "TimeAdvanceGrant"))]

    third.stop(signal.SIGKILL)
    a.expect("TimeAdvanceGrant")
    assert "reflect of-b 3 Speed=3f800000" in a.passed
    b.expect("TimeAdvanceGrant")
    b.expect("RemoveObjectInstance")
    assert list(federates(first)) == ["a", "b"]
    # The sample came from its sender's process alone.
    a.do("update of-a - Speed=40000000")
    assert speeds.sample()["hla_federate"] == "a"


def test_a_process_that_pauses_past_its_lease_can_come_back(fleet, join):
    (first, a), (second, b), _ = fleet
    second.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: list(federates(first)) == ["a", "c"], "b to be lost")
    second.process.send_signal(signal.SIGCONT)
    b.expect("ConnectionLost")
    wait_until(lambda: list(federates(second)) == ["a", "c"], "the process to be back")
    again = join(second, "b")
    again.do("declare Vessel Speed")
    again.expect("discover of-a")
    a.do("update of-a - Speed=3f800000")
    again.expect("reflect of-a - Speed=3f800000")
