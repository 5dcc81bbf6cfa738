"""What a later version has stored is refused, and not a byte of it changes."""

import contextlib
import re
import subprocess

import pytest

from formats import kinds, sample
from support.broker import refusal
from support.commands import fails
from support.postgresql import Postgres

pytestmark = pytest.mark.trunkline_only("they are Trunkline's own files")

NEWER = kinds.current_version() + 1
REFUSAL = r"newer Trunkline|later format|later Trunkline"


@pytest.fixture
def current(tmp_path, private_network):
    return sample.unpack(NEWER - 1, tmp_path / "sample")


def make_newer(file):
    data = file.read_bytes()
    if data.startswith(b"TRNK"):
        file.write_bytes(data[:8] + NEWER.to_bytes(4, "little") + data[12:])
    else:
        file.write_bytes(re.sub(rb'(version"? ?[=:] )\d+', rb"\g<1>99", data, count=1))


@contextlib.contextmanager
def untouched(directory):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}

    before = files()
    yield
    after = files()
    assert [path for path in before | after if before.get(path) != after.get(path)] == []


JOURNAL = ["manifest-a", "manifest-b", "segment-*", "checkpoint-*"]


@pytest.mark.parametrize("pattern", [*JOURNAL, *(f"stores/apart/{it}" for it in JOURNAL), "stores.json", "users.toml"])
def test_each_file_of_a_data_directory(current, tmp_path, pattern):
    data, configuration = current / "directory/data", current / "directory/trunkline.toml"
    for file in data.glob(pattern):
        make_newer(file)
    with untouched(current):
        assert re.search(REFUSAL, refusal(tmp_path, "--data", data, "--config", configuration))


@pytest.mark.parametrize(
    "command",
    [
        "store verify --data {data}",
        "store salvage --data {data} --to {outside}",
        "backup {outside} --data {data}",
        "cluster detach --data {data}",
        "send q text --url vm://embedded?data={data}",
        "serve --data {data} --bind 127.1.0.11 --cluster 127.1.0.11,127.1.0.12,127.1.0.13",
    ],
)
def test_each_command_that_opens_one(current, tmp_path, command):
    data = current / "cluster" / sample.CLUSTER_HOSTS[0] / "data"
    for file in data.glob("manifest-*"):
        make_newer(file)
    with untouched(current):
        assert re.search(REFUSAL, fails(*command.format(data=data, outside=tmp_path / "outside").split()))
    assert not (tmp_path / "outside").exists()


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("directory/data/users.toml", "user add other --password secret --data {sample}/directory/data"),
        ("directory/backup.trunkline", "restore {sample}/directory/backup.trunkline --data {sample}/restored"),
        ("peer/outbox/manifest-a", "send outbox text --url dds://101?data={sample}/peer"),
    ],
)
def test_the_other_files(current, pattern, command):
    make_newer(current / pattern)
    with untouched(current):
        assert re.search(REFUSAL, fails(*command.format(sample=current).split()))


def test_a_database(current, cleanup, tmp_path):
    (postgres := cleanup.enter_context(contextlib.closing(Postgres(tmp_path)))).start()
    load = ["psql", "--no-psqlrc", "--file", current / "database/dump.sql", postgres.url()]
    subprocess.run(load, check=True, stdout=subprocess.DEVNULL)
    postgres.sql(f"UPDATE trunkline_log SET format = {NEWER}")

    def rows():
        return [postgres.sql(f"TABLE trunkline_{table}") for table in ("log", "lease", "batches", "checkpoints")]

    before = rows()
    assert re.search(REFUSAL, refusal(tmp_path, "--store", postgres.url()))
    assert rows() == before
