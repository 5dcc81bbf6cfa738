"""An unpacked sample, and brokers on its parts."""

import hashlib
import json
import tarfile

from support.api import HTTP_PORT, Api, at, basic
from support.broker import PORTS, ROOT, Broker
from support.corba import CORBA_PORT
from support.secured import password_of

SAMPLES = ROOT / "tests/samples"
# Stored references and a cluster's members hold addresses. No other test uses these.
HOST, FAR_HOST, ACTIVEMQ_HOST = "127.1.0.1", "127.1.0.2", "127.1.0.3"
CLUSTER_HOSTS = ("127.1.0.11", "127.1.0.12", "127.1.0.13")
DOMAIN = 101
USER, PASSWORD = "keeper", password_of("keeper")
# The first is in the checkpoint, and the second in the records after it.
ROUNDS = ("early", "late")
# What a restart does not change, of each list.
LASTING = {
    "/queues": ("name", "depth", "paused"),
    "/subscriptions": ("id", "name", "client_id", "topic", "selector", "depth"),
    "/transactions": ("id", "prepared", "sends", "acknowledgements"),
    "/hla/saves": ("federation", "label", "saved_ms", "size_bytes"),
    "/corba/channels": ("name", "id", "qos"),
}


def archive(version):
    return SAMPLES / f"version-{version}.tar.xz"


def versions():
    return sorted(int(path.name.removesuffix(".tar.xz").split("-")[1]) for path in SAMPLES.glob("version-*.tar.xz"))


def unpack(version, directory):
    with tarfile.open(archive(version)) as packed:
        packed.extractall(directory, filter="data")
    return directory


def node(directory, *options, host=HOST, **settings):
    """On the `data` and the `trunkline.toml` of a directory."""
    options = ["--config", "trunkline.toml", "--hla", "--corba", "--dds-domain", str(DOMAIN), *options]
    return Broker(directory, options, host=host, ports=(*PORTS, HTTP_PORT, CORBA_PORT), **settings)


def cluster(directory, **settings):
    options = ["--cluster", ",".join(CLUSTER_HOSTS)]
    return [Broker(directory / host, options, host=host, ports=[HTTP_PORT], **settings) for host in CLUSTER_HOSTS]


def api_of(broker):
    return Api(broker, basic(USER, PASSWORD))


def contents(api):
    """All that the management API shows of the stored state, with every message in full."""
    found = {"/schedules": _messages(api, "/schedules")}
    for path, fields in LASTING.items():
        query = {"/queues": {"limit": 1000}, "/subscriptions": {"limit": 1000, "only": "durable"}}.get(path, {})
        items = api.get(path, **query)["items"]
        found[path] = sorted(({field: it[field] for field in fields} for it in items), key=json.dumps)
    for collection, key in [("queues", "name"), ("subscriptions", "id")]:
        for path in (at(collection, it[key], "messages") for it in found[f"/{collection}"]):
            found[path] = _messages(api, path)
    return found


def _messages(api, path):
    messages = api.get(path, limit=1000, body_bytes=1 << 20)["items"]
    for message in messages:
        if len(text := message["body"].get("text") or "") > 1000:
            message["body"]["text"] = hashlib.sha256(text.encode()).hexdigest()
    return messages


def shaped_like(expected, found):
    """Leaves out the fields that the API has gained since."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {name: shaped_like(value, found[name]) for name, value in expected.items() if name in found}
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return list(map(shaped_like, expected, found))
    return found
