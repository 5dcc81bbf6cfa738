"""The brokers that can be measured."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.workspace import RELEASE, ROOT, SCRATCH, BenchError, build_release, install, jar_version, output, run

TRUNKLINE = Path(os.environ.get("TRUNKLINE_BIN", RELEASE / "trunkline")).resolve()
# Pinned, because the very latest tends to need a newer Go than is installed.
NATS_VERSION = "v2.15.3"
NATS_FROM_GO = SCRATCH / f"nats-{NATS_VERSION}" / "nats-server"
CYCLONE_ON_LOOPBACK = '<General><Interfaces><NetworkInterface name="lo" multicast="true"/></Interfaces></General>'
_CYCLONE_SHM = f"{CYCLONE_ON_LOOPBACK}<SharedMemory><Enable>true</Enable></SharedMemory>"
_SHM = ROOT / "bench/shm"


@dataclass(frozen=True)
class Peer:
    name: str
    # Targets compare with the best peer of a product.
    product: str
    # The port of each protocol that it speaks.
    ports: dict[str, int]
    # Installs or builds it.
    prepare: Callable[[], None]
    # Runs it in the foreground, as one process, given a data directory.
    command: Callable[[Path], Sequence[str | Path]]
    # None if it is not there after `prepare`.
    version: Callable[[], str | None]
    backlog_options: tuple[str, ...] = ()
    # It sits out a backlog that is larger.
    backlog_messages_max: int = sys.maxsize
    # None if the bridge from DDS is not measured on it.
    bridge_options: tuple[str, ...] | None = None
    # A DDS implementation is no broker: it has a program like `ddsperf`, for UDP ("dds") or shared memory ("shm").
    dds_program: tuple[str | Path, ...] = ()
    dds_protocol: str = "dds"
    # No registry has the libraries of HLA federates. An RTI is measured where this variable gives their class path.
    hla_variable: str | None = None
    is_jvm: bool = False
    # It and its load get one core between them.
    is_confined: bool = False

    def speaks(self, protocol: str | None) -> bool:
        if self.dds_program:
            return protocol == self.dds_protocol
        if self.hla_variable:
            return protocol == "hla" and self.hla_variable in os.environ
        if "corba" in self.ports:
            return protocol == "corba"
        return protocol is None or protocol in self.ports


def _build_trunkline() -> None:
    if "TRUNKLINE_BIN" not in os.environ:
        build_release("trunkline")


def _build_current_nats() -> None:
    if NATS_FROM_GO.exists() or not shutil.which("go"):
        return
    try:
        run("env", f"GOBIN={NATS_FROM_GO.parent}", "go", "install", f"github.com/nats-io/nats-server/v2@{NATS_VERSION}")
    except BenchError as error:
        print(f"warning: {error}", file=sys.stderr)


def _version_of(program: str | Path) -> str | None:
    return output(program, "--version").split()[-1] if shutil.which(program) else None


def _package_version(package: str) -> str:
    return output("dpkg-query", "--show", "--showformat=${Version}", package)


def _nats(name: str, program: str | Path, prepare: Callable[[], None]) -> Peer:
    return Peer(
        name=name,
        product="nats",
        ports={"nats": 4222},
        prepare=prepare,
        command=lambda _: [program, "--addr", "127.0.0.1"],
        version=lambda: _version_of(program),
    )


def _jetstream_command(data: Path) -> list[str | Path]:
    settings = data.with_name("nats.conf")
    settings.write_text(f'jetstream {{ store_dir: "{data}", sync_interval: always }}')
    return [NATS_FROM_GO, "--addr", "127.0.0.1", "--config", settings]


def _rabbitmq_version() -> str | None:
    package = next((ROOT / "target/rabbitmq/conda-meta").glob("rabbitmq-server-*.json"), None)
    return package.name.split("-")[2] if package else None


def _rabbitmq(queue_type: str) -> Peer:
    return Peer(
        name=f"rabbitmq-{queue_type}",
        product=f"rabbitmq-{queue_type}",
        ports={"stomp": 61613},
        prepare=lambda: install("rabbitmq"),
        command=lambda data: [ROOT / "scripts/peers/rabbitmq", data, queue_type],
        version=_rabbitmq_version,
        backlog_messages_max=0,
    )


def _on_one_core(peer: Peer) -> Peer:
    name = f"{peer.product}-1core"
    return replace(peer, name=name, product=name, is_confined=True, backlog_messages_max=0, bridge_options=None)


def _dds(
    name: str,
    program: tuple[str | Path, ...],
    prepare: Callable[[], None],
    version: Callable[[], str | None],
    protocol: str = "dds",
) -> Peer:
    return Peer(
        name, name, {}, prepare, lambda _: [*program, "sub"], version, dds_program=program, dds_protocol=protocol
    )


def _our_dds(name: str, protocol: str, *options: str) -> Peer:
    return _dds(name, (TRUNKLINE, "dds", *options, "perf"), _build_trunkline, lambda: _version_of(TRUNKLINE), protocol)


def _build_cyclone_shm() -> None:
    install("idlc", "iceoryx")
    run("env", "--chdir", SCRATCH, "idlc", _SHM / "fixed.idl")
    sources = (SCRATCH / "fixed.c", _SHM / "cyclone.c")
    run("cc", "-O2", "-I", SCRATCH, *sources, "-o", SCRATCH / "cyclone-shm", "-lddsc")


def _build_fastdds_shm() -> None:
    install("fastdds")
    run("g++", "-std=c++17", "-O2", _SHM / "fastdds.cpp", "-o", SCRATCH / "fastdds-shm", "-lfastrtps", "-lfastcdr")


OURS = Peer(
    name="trunkline",
    product="trunkline",
    ports={"stomp": 61613, "jms": 61616, "amqp": 5672, "mqtt": 1883, "client": 61616, "core": 61616},
    prepare=_build_trunkline,
    command=lambda data: [TRUNKLINE, "serve", "--data", data],
    version=lambda: _version_of(TRUNKLINE),
    backlog_options=("--memory-limit", "128MB"),
    bridge_options=("--dds-domain", "0"),
)
_NATS = _nats("nats-current", NATS_FROM_GO, _build_current_nats)

# Neighbours are measured close together in time.
PEERS = [
    _on_one_core(_NATS),
    _on_one_core(OURS),
    _nats("nats-debian", "nats-server", lambda: install("nats")),
    _NATS,
    OURS,
    Peer(
        name="trunkline-secured",
        product="trunkline-secured",
        ports={"stomp": 61613, "jms": 61616, "amqp": 5672, "mqtt": 1883},
        prepare=_build_trunkline,
        command=lambda data: [TRUNKLINE, "serve", "--data", data, "--config", ROOT / "bench/harness/secured.toml"],
        version=lambda: _version_of(TRUNKLINE),
        backlog_messages_max=0,
    ),
    Peer(
        name="activemq",
        product="activemq",
        ports={"stomp": 61613, "jms": 61616},
        prepare=lambda: install("activemq"),
        command=lambda data: [ROOT / "scripts/peers/activemq", data],
        version=lambda: _package_version("activemq"),
        # It stores a few thousand messages a second, so the full backlog would take it hours.
        backlog_messages_max=200_000,
        bridge_options=(),
        is_jvm=True,
    ),
    _rabbitmq("classic"),
    _rabbitmq("quorum"),
    replace(_NATS, name="jetstream", product="jetstream", ports={"jetstream": 4222}, command=_jetstream_command),
    Peer(
        name="artemis",
        product="artemis",
        ports={"amqp": 5672, "core": 61616},
        prepare=lambda: install("artemis"),
        command=lambda data: [ROOT / "scripts/peers/artemis", data],
        version=lambda: jar_version("artemis", "artemis-server"),
        is_jvm=True,
    ),
    Peer(
        name="mosquitto",
        product="mosquitto",
        ports={"mqtt": 1883},
        prepare=lambda: install("mosquitto"),
        command=lambda data: [ROOT / "scripts/peers/mosquitto", data],
        version=lambda: _package_version("mosquitto"),
    ),
    _our_dds("trunkline-dds", "dds", "--no-shared-memory"),
    _dds(
        "cyclone",
        ("env", f"CYCLONEDDS_URI={CYCLONE_ON_LOOPBACK}", "ddsperf"),
        lambda: install("ddsperf"),
        lambda: _package_version("cyclonedds-tools"),
    ),
    _our_dds("trunkline-shm", "shm"),
    _our_dds("trunkline-polling", "shm", "--polling", "10ms"),
    _dds(
        "cyclone-shm",
        ("env", f"CYCLONEDDS_URI={_CYCLONE_SHM}", f"ROUDI_CONFIG={_SHM / 'roudi.toml'}", SCRATCH / "cyclone-shm"),
        _build_cyclone_shm,
        lambda: _package_version("cyclonedds-tools"),
        "shm",
    ),
    _dds(
        "fastdds-shm",
        (SCRATCH / "fastdds-shm",),
        _build_fastdds_shm,
        lambda: _package_version("libfastrtps-dev"),
        "shm",
    ),
    Peer(
        name="trunkline-hla",
        product="trunkline-hla",
        ports={"hla": 15164},
        prepare=_build_trunkline,
        command=lambda data: [TRUNKLINE, "serve", "--data", data, "--hla"],
        version=lambda: _version_of(TRUNKLINE),
        hla_variable="FEDPRO_CLASSPATH",
    ),
    Peer(
        name="portico",
        product="portico",
        ports={},
        prepare=lambda: None,
        # It has no server, and runs within its federates.
        command=lambda _: ["sleep", "infinity"],
        version=lambda: os.environ.get("PORTICO_VERSION", "of PORTICO_CLASSPATH"),
        hla_variable="PORTICO_CLASSPATH",
    ),
    Peer(
        name="trunkline-corba",
        product="trunkline-corba",
        ports={"corba": 2809},
        prepare=_build_trunkline,
        command=lambda data: [TRUNKLINE, "serve", "--data", data, "--corba"],
        version=lambda: _version_of(TRUNKLINE),
    ),
    Peer(
        name="omnievents",
        product="omnievents",
        ports={"corba": 11169},
        prepare=lambda: install("omnievents"),
        command=lambda data: [ROOT / "scripts/peers/omnievents", data],
        version=lambda: _package_version("omnievents"),
    ),
]
