import fcntl
import os
import subprocess
from pathlib import Path

import pytest

from support.broker import ROOT, TRUNKLINE


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.trunkline_only("ActiveMQ has no DDS"))


def cmake(*arguments):
    done = subprocess.run(["cmake", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Holds the installed `package` and the `programs` that use it. They are built once for all workers."""
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "c and c++"
    home.mkdir(exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "done").exists():
            cmake("-S", ROOT / "crates/capi", "-B", home / "capi", f"-DTRUNKLINE_BUILT={TRUNKLINE.parent}")
            cmake("--install", home / "capi", "--prefix", home / "first")
            # An installed package may be moved.
            (home / "first").rename(home / "package")
            programs = Path(__file__).parent / "programs"
            cmake("-S", programs, "-B", home / "programs", f"-DCMAKE_PREFIX_PATH={home / 'package'}")
            cmake("--build", home / "programs", "--parallel", 2)
            (home / "done").touch()
    return home
