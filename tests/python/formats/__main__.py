"""The command line of scripts/make-sample: has the program store one of everything, and packs what it wrote."""

import contextlib
import json
import signal
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from formats import filling, kinds, sample
from formats.filling import PERSISTENT, stomp
from formats.journal import Journal
from support.api import Api
from support.broker import TRUNKLINE, Broker
from support.client import Client
from support.commands import Cli, succeeds
from support.dds import Peer, reading
from support.group import is_ready
from support.network import link_to
from support.postgresql import Postgres
from support.secured import change_user
from support.waiting import PATIENCE_SECONDS, wait_until

# Under a limit on file size the journal makes small files.
SMALL_FILES = ["prlimit", f"--fsize={2 << 20}"]
STEPS = [filling.java, filling.queues, filling.topics, filling.mqtt, filling.corba, filling.dds, filling.hla]


def fill(directory, scratch, has_checkpoint, *options):
    """One round that a checkpoint takes in, and one that stays in the records after it."""
    early, late = sample.ROUNDS
    activemq = Broker(
        Path(tempfile.mkdtemp(dir=scratch)), host=sample.ACTIVEMQ_HOST, kind="activemq", ports=[61616, 61613]
    )
    broker = sample.node(directory, *options, "--name", "sample", *link_to(activemq), prefix=SMALL_FILES)
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.closing(activemq)).start()
        stack.enter_context(contextlib.closing(broker)).start()
        far = Broker(Path(tempfile.mkdtemp(dir=scratch)), ["--name", "far", *link_to(broker)], host=sample.FAR_HOST)
        stack.enter_context(contextlib.closing(far)).start()
        for step in STEPS:
            step(broker, early)
        filling.network(broker, far, early)
        filling.activemq(broker, activemq, early)
        # A start seals the segment, so that the checkpoint compacts it.
        broker.restart()
        wait_until(has_checkpoint(), "a checkpoint")
        for step in STEPS:
            # Each start puts off the next checkpoint by ten seconds.
            broker.restart()
            step(broker, late)
        broker.restart()
        filling.network(broker, far, late)
        far.process.send_signal(signal.SIGSTOP)
        with stomp(broker) as client:
            client.send(f"/topic/{late}.far", "consigned", PERSISTENT)
        filling.errands(broker, late)
        (directory / "contents.json").write_text(json.dumps(sample.contents(sample.api_of(broker)), indent=1))
        if not options:
            Cli(broker)("backup", directory / "backup.trunkline")
    (directory / "output.log").unlink()


def make_directory(directory, scratch):
    def has_checkpoint():
        before = set(directory.glob("data/checkpoint-*"))
        return lambda: (now := set(directory.glob("data/checkpoint-*"))) and not now & before and is_swept()

    def is_swept():
        with contextlib.suppress(OSError, IndexError):
            return ("frame", "Skip") in Journal(directory / "data").kinds
        return False

    (directory / "trunkline.toml").write_text(filling.CONFIGURATION)
    change_user(directory / "data", "add", sample.USER, "--group", "admins")
    fill(directory, scratch, has_checkpoint)
    if missing := kinds.in_source() - kinds.in_journal(Journal(directory / "data")):
        sys.exit(f"error: the sample lacks {missing}; add a step to tests/python/formats/filling.py")


def make_database(directory, scratch):
    def has_checkpoint():
        before = postgres.sql(query := "SELECT checkpoint FROM trunkline_log")
        return lambda: postgres.sql(query) != before

    tables = filling.CONFIGURATION.split("\n\n")
    (directory / "trunkline.toml").write_text("\n\n".join(it for it in tables if "separate_store" not in it))
    change_user(directory / "data", "add", sample.USER, "--group", "admins")
    with contextlib.closing(postgres := Postgres(scratch)):
        postgres.start()
        fill(directory, scratch, has_checkpoint, "--store", postgres.url(lease="1s"))
        subprocess.run(["pg_dump", "--no-owner", "--file", directory / "dump.sql", postgres.url()], check=True)


def make_cluster(directory, _):
    with contextlib.ExitStack() as stack:
        for node in (nodes := sample.cluster(directory, prefix=SMALL_FILES)):
            node.directory.mkdir()
            stack.callback((node.directory / "output.log").unlink)
            stack.enter_context(contextlib.closing(node)).start()
        for name in sample.ROUNDS:
            leader = wait_until(lambda: next(filter(is_ready, nodes), None), "a leader")
            client = Client(leader.host, "1.2")
            client.connect()
            client.send("/queue/replicated", name, PERSISTENT)
            client.drop()
            if name == sample.ROUNDS[0]:
                wait_until(lambda leader=leader: any(leader.data.glob("checkpoint-*")), "a checkpoint")
                leader.restart()
        assert Api(leader).texts("replicated") == list(sample.ROUNDS)


def make_peer(directory, _):
    send = [*SMALL_FILES, TRUNKLINE, "send", "outbox", "kept", "--url", f"dds://{sample.DOMAIN}?data={directory}"]
    subprocess.run(send, check=True, timeout=PATIENCE_SECONDS)


def make_recording(directory, _):
    with contextlib.closing(Peer("cyclone", sample.DOMAIN)) as peer:
        peer.writer("Recorded", durable=True).write(reading(1, text="recorded"), reading(2, sensor=2))
        succeeds("dds", "record", directory / "run.mcap", "Recorded", "--count", 2, "--domain", sample.DOMAIN)


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main():
    if (target := sample.archive(kinds.current_version())).exists():
        return f"error: {target} exists, and the sample of a released version never changes"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "sample"
        for make in (make_directory, make_database, make_cluster, make_peer, make_recording):
            (directory := root / make.__name__.removeprefix("make_")).mkdir(parents=True)
            make(directory, Path(scratch))
        # Spares that have never been used are only space.
        for file in root.rglob("segment-*"):
            if not file.read_bytes().strip(b"\0"):
                file.unlink()
        with tarfile.open(target, "w:xz") as packed:
            packed.add(root, ".", filter=without_owner)
    print(f"{target}: {target.stat().st_size} bytes")
    return 0


sys.exit(main())
