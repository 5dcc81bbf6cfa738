"""Every broker here has little memory, and fails its test if it ever held much more than its limit for messages."""

import contextlib
import re
from pathlib import Path

import pytest

from support.api import HTTP_PORT
from support.broker import PORTS
from support.corba import CORBA_PORT
from support.edges import Trial

MEMORY_LIMIT_MEGABYTES = 16
# Past this the system refuses to allocate. It counts address space, of which the allocator takes a gigabyte at once.
ADDRESS_SPACE_BYTES = 4 << 30


def megabytes(broker, field):
    status = Path(f"/proc/{broker.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024


@pytest.fixture
def capped(new_broker, cleanup, tmp_path):
    """Starts a broker with every listener. `peak_megabytes` is the most that it may have resident, besides its code."""

    def make(configuration="", *options, peak_megabytes=96, limits=(), prefix=(), **settings):
        (path := tmp_path / "trunkline.toml").write_text(configuration)
        options = ["--config", path, "--hla", "--corba", "--memory-limit", f"{MEMORY_LIMIT_MEGABYTES}MB", *options]
        prefix = [*prefix, "prlimit", f"--data={ADDRESS_SPACE_BYTES}", *limits]
        broker = new_broker(*options, prefix=prefix, ports=(*PORTS, HTTP_PORT, CORBA_PORT), **settings)

        def check_peak():
            # A test may have ended the broker on purpose.
            with contextlib.suppress(FileNotFoundError, TypeError):
                assert megabytes(broker, "VmHWM") - megabytes(broker, "RssFile") < peak_megabytes

        cleanup.callback(check_peak)
        return broker

    return make


@pytest.fixture
def trial(capped, cleanup, tmp_path):
    return Trial(capped, cleanup, tmp_path)
