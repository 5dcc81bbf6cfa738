"""The limits of docs/limits.md that a client or a file can reach: each is met at its value, and refused one past it."""

import contextlib
import struct
from dataclasses import dataclass

import pytest
from paho.mqtt.packettypes import PacketTypes

from support import amqp, core, talkers
from support.api import Api
from support.broker import ROOT, STOMP_PORT, trunkline
from support.client import unique_name
from support.loose_openwire import BEGIN, NULL, blob, nested, text
from support.mqtt_wire import MqttWire
from support.wire import Wire, frame

pytestmark = pytest.mark.trunkline_only("they are Trunkline's limits")

KB, MB = 1 << 10, 1 << 20
MESSAGE_BYTES = 100 * KB
CASES = []


@dataclass
class Trial:
    start: object
    cleanup: contextlib.ExitStack
    directory: object
    broker: object = None

    def serve(self, configuration="", **settings):
        self.broker = self.start(f"[limits]\nmessage_size = {MESSAGE_BYTES}\n{configuration}", **settings)
        return self.broker

    def open(self, kind, **settings):
        return self.keep(kind((self.broker or self.serve(**settings)).host))

    def keep(self, connection):
        return self.cleanup.enter_context(contextlib.closing(connection))

    def stomp(self, *frames, **settings):
        """Whether the last frame, which has a receipt, is confirmed and no other is refused."""
        wire = self.open(talkers.Stomp, **settings).wire
        wire.offer(b"".join(frames))
        return wire.read().command == "RECEIPT"

    def send(self, destination="/queue/q", body=b"", **headers):
        return self.stomp(frame("SEND", {"destination": destination, "receipt": 1} | headers, body))

    def http(self, *request):
        return Api(self.broker or self.serve()).request(*request).status < 400

    def checks(self, content, name="trunkline.toml"):
        (self.directory / name).write_text(content)
        return trunkline("check", self.directory / name).returncode == 0


def limit(row, value, *, slow=False):
    """`row` is how the limit's line in docs/limits.md starts. The function says whether so much is accepted."""

    def register(accepts):
        CASES.append(pytest.param(row, value, accepts, id=accepts.__name__, marks=[pytest.mark.slow] * slow))
        return accepts

    return register


def name_of(size):
    return unique_name().ljust(size, "n")


@limit("client id | 65,535 bytes", 65_535)
def client_id(trial, size):
    trial.cleanup.callback((peer := amqp.Peer((trial.broker or trial.serve()).host)).drop)
    peer.greet().send("open", container_id=name_of(size))
    peer.expect("open")
    peer.send("begin", next_outgoing_id=0, incoming_window=1, outgoing_window=1)
    return peer.next().kind == "begin"


@limit("consumers on a connection | 250,000", 250_000, slow=True)
def consumers(trial, count):
    topic = unique_name()
    frames = [frame("SUBSCRIBE", {"destination": f"/queue/{topic}{it % 1000}", "id": it}) for it in range(count)]
    return trial.stomp(*frames, frame("BEGIN", {"transaction": 1, "receipt": 1}), peak_megabytes=2048)


@limit("OpenWire producers on a connection | 250,000", 250_000, slow=True)
def openwire_producers(trial, count):
    talker = trial.open(talkers.OpenWire, peak_megabytes=1024)
    ids = (nested(123, text(talker.name), struct.pack(">qq", number, 1)) for number in range(2, count + 1))
    return all(talker.peer.succeeds(6, id, NULL, bytes(6)) for id in ids)


@limit("a user's or a group's name | 1,024 bytes", 1024)
def user_name(trial, size):
    return trial.checks(f'[[security.user]]\nname = "{name_of(size)}"\npassword = "p"')


@limit("a user's or a group's name | 1,024 bytes", 1024)
def group_name(trial, size):
    return trial.checks(f'[[security.user]]\nname = "u"\npassword = "p"\ngroups = ["{name_of(size)}"]')


@limit("a destination's or subscription's name | 65,535 bytes", 65_535)
def destination_name(trial, size):
    peer = trial.open(talkers.Amqp).peer
    peer.attach(
        amqp.SENDER, source=amqp.make("source"), target=amqp.make("target", address=name_of(size)), initial_count=0
    )
    return peer.next().kind == "flow"


@limit("segments in a name | 256", 256)
def segments(trial, count):
    return trial.send("/queue/" + ".".join("s" * count))


@limit("members of a composite | 1,024", 1024)
def composite(trial, count):
    return trial.send("/queue/" + ",".join(f"m{it}" for it in range(count)))


@limit("routes that a message passes in a row | 16", 16)
def route_hops(trial, count):
    if not trial.broker:
        trial.serve("".join(f'[[route]]\nfrom = "hop{it}"\nto = "hop{it - 1}"\n' for it in range(1, 20)))
    trial.send(f"/queue/hop{count}", b"%d" % count, persistent="true")
    return str(count) in Api(trial.broker).texts("hop0")


@limit("copies that routes make of a message | 10,000", 10_000, slow=True)
def route_copies(trial, count):
    if not trial.broker:
        routes = {f"copy{size}": [f"to{it}" for it in range(size)] for size in (count, count + 1)}
        trial.serve("".join(f'[[route]]\nfrom = "{name}"\nto = {to}\n' for name, to in routes.items()))
    return trial.send(f"/queue/copy{count}")


@limit("scheduled repeats with no period | 100,000", 100_000)
def repeats(trial, count):
    return trial.send(AMQ_SCHEDULED_DELAY=86_400_000, AMQ_SCHEDULED_REPEAT=count)


@limit("`AMQ_SCHEDULED_CRON` | 1,024 bytes", 1024)
def cron(trial, size):
    return trial.send(AMQ_SCHEDULED_CRON="0" + "0 1 1 *".rjust(size - 1))


@limit("open transactions on a connection | 10,000", 10_000)
def transactions(trial, count):
    frames = [frame("BEGIN", {"transaction": it}) for it in range(1, count)]
    return trial.stomp(*frames, frame("BEGIN", {"transaction": 0, "receipt": 1}))


@limit("sends and acknowledgements in a transaction | 2,000,000", 2_000_000, slow=True)
def transaction_steps(trial, count):
    step = frame("SEND", {"destination": "/queue/q", "transaction": 1})
    commit = frame("COMMIT", {"transaction": 1, "receipt": 1})
    return trial.stomp(frame("BEGIN", {"transaction": 1}), step * count, commit, peak_megabytes=2048)


def begins(talker, global_id):
    xid = nested(112, struct.pack(">i", 1), blob(global_id.encode()), blob(b"b"))
    return talker.peer.succeeds(7, nested(120, text(talker.name)), xid, bytes([BEGIN]))


@limit("an XID's global id or branch qualifier | 1,024 bytes", 1024)
def xid(trial, size):
    return begins(trial.open(talkers.OpenWire), name_of(size))


@limit("XA branches, open or prepared | 100,000", 100_000, slow=True)
def branches(trial, count):
    """Those of the first try are still open in the second."""
    more = count if not trial.broker else 1
    connections = [trial.open(talkers.OpenWire, peak_megabytes=512) for _ in range(20)]
    return all(begins(connections[it % 20], unique_name()) for it in range(more))


@limit("sessions on a connection | 5,000", 5000)
def core_sessions(trial, count):
    talker = trial.open(talkers.Core)
    return all(talker.open_session(channel) for channel in range(core.CHANNEL + 1, core.CHANNEL + count))


@limit("a body | `limits.message_size`", MESSAGE_BYTES)
def stomp_text(trial, size):
    return trial.send(body=b"x" * size)


@limit("a body | `limits.message_size`", MESSAGE_BYTES)
def stomp_bytes(trial, size):
    return trial.send(body=bytes(size), **{"content-length": size})


@limit("a body | `limits.message_size`", MESSAGE_BYTES)
def mqtt_payload(trial, size):
    wire = trial.keep(MqttWire((trial.broker or trial.serve()).host, "3.1.1")).connect(unique_name())
    wire.publish("t", bytes(size), 1)
    with contextlib.suppress(ConnectionError):
        return wire.expect_ack(PacketTypes.PUBACK, 1) == 0
    return False


@limit("a body | `limits.message_size`", MESSAGE_BYTES)
def rest_body(trial, size):
    return trial.http("POST", "/api/message/q?type=queue", b"x" * size, {"Content-Type": "text/plain"})


@limit("a body before `CONNECTED` | 4 KB", 4 * KB)
def stomp_connect_body(trial, size):
    wire = trial.keep(Wire((trial.broker or trial.serve()).host, STOMP_PORT))
    wire.write(frame("CONNECT", {"accept-version": "1.2"}, b"x" * size))
    return wire.read().command == "CONNECTED"


@limit("a header line, and so a selector | 10 KB", 10 * KB)
def stomp_header_line(trial, size):
    return trial.send(h="x" * (size - len("h:")))


@limit("headers in a frame | 1,000", 1000)
def stomp_headers(trial, count):
    return trial.send(**{f"h{it}": 1 for it in range(count - 2)})


@limit("a request's line and headers | about 256 KB, and 100 headers", 100)
def http_headers(trial, count):
    return trial.http("GET", "/healthz", None, {f"H{it}": "1" for it in range(count - 2)})


@limit("a request's body | 4 MB", 4 * MB)
def http_body(trial, size):
    return trial.http("POST", "/api/v1/subscriptions", f'{{"name": "{unique_name()}", "topic": "t"}}'.ljust(size))


@limit("parameters of `/api/message` | 1,000", 1000)
def rest_parameters(trial, count):
    return trial.http("POST", "/api/message/q?body=b&" + "&".join(f"p{it}=1" for it in range(count - 1)))


@limit("topic consumers kept for a `clientId` | 10,000", 10_000, slow=True)
def rest_consumers(trial, count):
    """Those of the first try are still kept in the second."""
    return all(trial.http("GET", f"/api/message/t?readTimeout=0&clientId={it}") for it in range(count))


@limit("items in a page; messages in a page | 10,000; 1,000", 10_000)
def page_items(trial, count):
    return trial.http("GET", f"/api/v1/queues?limit={count}")


@limit("items in a page; messages in a page | 10,000; 1,000", 1000)
def page_messages(trial, count):
    return trial.send() and trial.http("GET", f"/api/v1/queues/q/messages?limit={count}")


@limit("nodes | 9", 9)
def cluster_nodes(trial, count):
    return trial.checks(f'bind = "127.0.0.1"\n[cluster]\nnodes = {[f"127.0.0.{it + 1}" for it in range(count)]}')


@limit("separate stores | 64, with names of up to 64 bytes", 64)
def stores(trial, count):
    return trial.checks("".join(f'[[separate_store]]\nname = "s{it}"\nmatch = "q{it}"\n' for it in range(count)))


@limit("separate stores | 64, with names of up to 64 bytes", 64)
def store_name(trial, size):
    return trial.checks(f'[[separate_store]]\nname = "{name_of(size)}"\nmatch = "q"\n')


@limit("a lease in the database | 3 s, or from 1 s to 3,600 s", 3600)
def lease(trial, seconds):
    return trial.checks(f'store = "postgres://user@127.0.0.1/database?lease={seconds}s"')


def imports(trial, inside, size=0):
    broker = '<broker xmlns="http://activemq.apache.org/schema/core"/>'
    (file := trial.directory / "activemq.xml").write_text(f"<beans>{broker}{inside}</beans>".ljust(size))
    return "error:" not in trunkline("import", "activemq", file).stderr


@limit("`activemq.xml` or `broker.xml`, and each file that it names | 16 MB", 16 * MB, slow=True)
def xml_bytes(trial, size):
    return imports(trial, "", size)


@limit("its elements; their depth; an element's attributes; imported files | 200,000; 64; 256", 200_000, slow=True)
def xml_elements(trial, count):
    return imports(trial, "<description>" + "<a/>" * (count - 3) + "</description>")


@limit("its elements; their depth; an element's attributes; imported files | 200,000; 64; 256", 64)
def xml_depth(trial, depth):
    return imports(trial, "<description>" * (depth - 1) + "</description>" * (depth - 1))


@limit("its elements; their depth; an element's attributes; imported files | 200,000; 64; 256", 256)
def xml_attributes(trial, count):
    return imports(trial, "<description " + " ".join(f'a{it}="1"' for it in range(count)) + "/>")


@pytest.mark.parametrize(("row", "value", "accepts"), CASES)
def test_a_limit_is_met_at_its_value_and_refused_past_it(capped, cleanup, tmp_path, row, value, accepts):
    assert f"\n| {row}" in (ROOT / "docs/limits.md").read_text()
    trial = Trial(capped, cleanup, tmp_path)
    assert accepts(trial, value), "refused at the limit"
    assert not accepts(trial, value + 1), "accepted past the limit"
    assert not trial.broker or trial.send(), "the broker no longer serves"
