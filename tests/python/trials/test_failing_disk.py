"""A write or a sync fails once. The broker may go on or stop, but what it has confirmed is there afterwards."""

import contextlib
import itertools
import os
import subprocess
import time
from pathlib import Path

import pytest

from support import senders
from support.broker import TRUNKLINE
from support.client import Disconnected, Refused, texts
from support.waiting import PATIENCE_SECONDS

pytestmark = pytest.mark.trunkline_only("it fails Trunkline's own system calls")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    built = tmp_path_factory.mktemp("library") / "failing_disk.so"
    source = Path(__file__).with_name("failing_disk.c")
    subprocess.run(["cc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", built, source, "-ldl"], check=True)
    return built


@pytest.fixture
def order(tmp_path):
    return tmp_path / "order"


@pytest.fixture
def failing(capped, library, order):
    # Small files, so that segments begin and end often.
    return capped(limits=[f"--fsize={8 << 20}"], environment={"LD_PRELOAD": str(library), "FAILING_DISK": str(order)})


@pytest.mark.parametrize("kind", senders.ALL)
def test_what_is_not_synced_is_not_confirmed(failing, order, connect_to, kind):
    with contextlib.closing(kind(failing)) as sender:
        sender.send("confirmed")
        order.write_text("0 segment- journal-space,checkpoints")
        with pytest.raises(kind.errors):
            sender.send("in doubt")
    assert failing.process.wait(PATIENCE_SECONDS) == 1
    assert "Input/output error" in failing.output()
    failing.start()
    assert kind.stored(failing)[0] == "confirmed"


QUICK = [("manifest", 0), ("segment-", 30)]
# A checkpoint is due after ten seconds.
SLOW = [*itertools.product(["manifest", "segment-"], range(1, 9)), *itertools.product(["checkpoint-"], range(3))]


@pytest.mark.parametrize(
    ("file", "passing"), [*QUICK, *(pytest.param(*case, marks=pytest.mark.slow) for case in [*SLOW, ("/data", 200)])]
)
def test_a_fault_in_any_file_loses_nothing(failing, order, connect_to, file, passing):
    client, confirmed = connect_to(failing), []
    order.write_text(f"{passing} {file}")
    with contextlib.suppress(Disconnected, Refused, OSError):
        deadline, afterwards = time.monotonic() + PATIENCE_SECONDS, 20
        while afterwards and time.monotonic() < deadline:
            client.send("/queue/kept", body := f"kept {len(confirmed)}", persistent="true")
            confirmed.append(body)
            client.send("/queue/ballast", "x" * 300_000, persistent="true")
            client.drain("/queue/ballast", persistent="true")
            afterwards -= not order.exists()
    assert not order.exists(), "the fault never came"
    failing.restart()
    assert texts(connect_to(failing).drain("/queue/kept", persistent="true"))[: len(confirmed)] == confirmed


def test_a_failed_write_to_spill_space_loses_no_message_that_was_taken(capped, library, order, connect_to):
    broker = capped(environment={"LD_PRELOAD": str(library), "FAILING_DISK": str(order)})
    client, taken = connect_to(broker), []
    order.write_text("3 spill")
    for number in range(400):
        with contextlib.suppress(Refused):
            client.send("/queue/q", f"{number:<100000}")
            taken.append(number)
    assert not order.exists(), "the fault never came"
    assert [int(text) for text in texts(client.drain("/queue/q"))] == taken


def test_the_name_of_a_data_directory_that_another_program_made_is_synced(new_broker, library, order, tmp_path):
    """The fault shows which is the first thing that is synced."""
    (data := tmp_path / "parent/data").mkdir(parents=True)
    order.write_text("0 /parent")
    broker = new_broker(data=data, environment={"LD_PRELOAD": str(library), "FAILING_DISK": str(order)})
    broker.wait_for_output(f"fsync of {data.parent}\n")


def test_the_name_of_a_data_directory_that_is_made_for_a_user_is_synced(library, order, tmp_path):
    (parent := tmp_path / "parent").mkdir()
    order.write_text("0 /parent")
    command = [TRUNKLINE, "user", "add", "ann", "--password", "secret-word", "--data", parent / "data"]
    environment = os.environ | {"LD_PRELOAD": str(library), "FAILING_DISK": str(order)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert (result.returncode, f"fsync of {parent}\n" in result.stderr) == (1, True), result.stderr
