"""Nodes with the same --data."""

import os
import shutil
import signal
import subprocess
import time

import pytest

from support.broker import STOMP_PORT, TRUNKLINE, is_listening
from support.client import Disconnected, texts
from support.group import is_ready
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("it starts groups of Trunklines")

# How long a node relies on its last look at the lock.
TRUST_SECONDS = 0.01


def test_a_holder_whose_lock_is_replaced_confirms_nothing_more(new_group, connect_to):
    group = new_group("directory")
    first = group.active()
    client = connect_to(first)
    client.send("/queue/q", "before", persistent="true")
    # While it is paused, so that the send is there before it has had a look.
    first.process.send_signal(signal.SIGSTOP)
    os.waitpid(first.process.pid, os.WUNTRACED)
    (first.data / "other").touch()
    (first.data / "other").rename(first.data / "lock")
    client.stomp.send("/queue/q", "after", persistent="true", receipt="never")
    time.sleep(2 * TRUST_SECONDS)
    first.process.send_signal(signal.SIGCONT)
    with pytest.raises(Disconnected):
        client.answer()
    second = group.active(other_than=first)
    assert texts(connect_to(second).drain("/queue/q")) == ["before"]
    first.wait_for_output("is lost: it was replaced")
    first.wait_for_output("waiting for the lock")

    assert second.stop() == 0
    assert group.active() is first


def test_a_directory_that_has_gone_is_not_made_anew(new_group, connect_to):
    group = new_group("directory", size=1)
    node = group.active()
    connect_to(node).send("/queue/q", "kept", persistent="true")
    away = node.data.rename(node.data.with_name("away"))
    node.wait_for_output("has gone or cannot be reached")
    assert not is_ready(node)
    assert not node.data.exists()
    shutil.move(away, node.data)
    assert texts(connect_to(group.active()).drain("/queue/q")) == ["kept"]


def test_nodes_on_one_machine_may_have_the_same_ports(new_broker, connect_to, cleanup, tmp_path):
    first = new_broker()
    connect_to(first).send("/queue/q", "kept", persistent="true")
    with (log := tmp_path / "log").open("wb") as output:
        command = [TRUNKLINE, "serve", "--data", first.data, "--bind", first.host]
        second = cleanup.enter_context(subprocess.Popen(command, stdout=output, stderr=output))
    cleanup.callback(second.kill)
    wait_until(lambda: "another process has this port" in log.read_text(), "the second to wait")
    first.stop(signal.SIGKILL)
    wait_until(lambda: is_listening(first.host, STOMP_PORT) and is_ready(first), "the second to take over")
    assert texts(connect_to(first).drain("/queue/q")) == ["kept"]
