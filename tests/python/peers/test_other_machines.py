"""What a broker in a DDS domain offers to another machine. Each machine is a network namespace."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.broker import TRUNKLINE
from support.dds import IDL
from support.waiting import wait_until

SAMPLE = ("--idl", IDL, "--type", "interop::Reading", "T", '{"sensor": 1, "value": 5, "text": ""}')
PEERS = ("--url", "dds://0")


@pytest.fixture
def machines(start):
    """Two that a cable joins, each as a function that starts the program there."""
    if not shutil.which("nsenter") or subprocess.run(["unshare", "--net", "true"]).returncode != 0:
        pytest.skip("cannot make a network namespace")
    holders = [start("unshare", "--net", "cat").process.pid for _ in range(2)]
    own = Path("/proc/self/ns/net").readlink()
    wait_until(lambda: all(Path(f"/proc/{pid}/ns/net").readlink() != own for pid in holders), "the namespaces")
    cable = "ip link add cable netns {} type veth peer name cable netns {}".format(*holders)
    subprocess.run(cable.split(), check=True)

    def machine(number, pid):
        inside = ("nsenter", f"--net=/proc/{pid}/ns/net")
        setup = f"link set lo up\naddress add 192.0.2.{number}/24 dev cable\nlink set cable up\n"
        subprocess.run([*inside, "ip", "-batch", "-"], input=setup, text=True, check=True)
        return inside

    both = [machine(number, pid) for number, pid in enumerate(holders, 1)]
    for inside in both:
        show = [*inside, "ip", "link", "show", "cable"]
        wait_until(lambda show=show: b"state UP" in subprocess.check_output(show), "the cable")
    return [lambda *arguments, inside=inside: start(*inside, TRUNKLINE, *arguments) for inside in both]


def serve(machine, data, *options):
    broker = machine("serve", "--data", data, "--dds-domain", 0, *options)
    broker.wait_until(lambda: any("is listening" in line for line in broker.lines), "its ports")
    machine("send", "orders", "private").output()
    return broker


def test_without_users_only_its_own_machine_is_served(machines, tmp_path):
    here, there = machines
    broker = serve(here, tmp_path)
    stranger = there("receive", "orders", *PEERS)
    broker.wait_until(lambda: "192.0.2.2 is ignored" in broker.errors(), "the warning")
    assert "no broker announces itself" in there("jndi", "--timeout", "1s").refusal()
    # By the network interface alone, as Cyclone DDS does.
    assert here("receive", "orders", "--count", 1, "--url", "dds://0?interfaces=cable").output() == "private\n"
    assert not stranger.lines


def test_a_named_interface_bridges_topics_and_keeps_the_queues_closed(machines, tmp_path):
    here, there = machines
    broker = serve(here, tmp_path, "--dds-interface", "cable")
    stranger, subscriber = there("receive", "orders", *PEERS), here("receive", "topic://dds.T", "--count", 1)
    broker.wait_until(lambda: "peers need --allow-anonymous" in broker.errors(), "the refusal")
    there("dds", "pub", *SAMPLE).output()
    assert '"value":5' in subscriber.output()
    assert here("receive", "orders", "--count", 1).output() == "private\n"
    assert not stranger.lines


def test_allow_anonymous_opens_the_queues_to_other_machines(machines, tmp_path):
    here, there = machines
    serve(here, tmp_path, "--allow-anonymous")
    assert there("receive", "orders", "--count", 1, *PEERS).output() == "private\n"
