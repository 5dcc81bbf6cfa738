"""The limits of docs/limits.md for the core, STOMP and HTTP: each is met at its value, and refused one past it."""

import contextlib
import struct

import pytest
from paho.mqtt.packettypes import PacketTypes

from support import amqp, core, talkers
from support.api import Api
from support.broker import STOMP_PORT
from support.client import unique_name
from support.edges import KB, MB, MESSAGE_BYTES, Limits, name_of
from support.loose_openwire import BEGIN, NULL, blob, nested, text
from support.mqtt_wire import MqttWire
from support.wire import Wire, frame

pytestmark = pytest.mark.trunkline_only("they are Trunkline's limits")

limit = Limits()


@limit("client id | 65,535 bytes", 65_535)
def client_id(trial, size):
    trial.cleanup.callback((peer := amqp.Peer(trial.serve().host)).drop)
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
    wire = trial.keep(MqttWire(trial.serve().host, "3.1.1")).connect(unique_name())
    wire.publish("t", bytes(size), 1)
    with contextlib.suppress(ConnectionError):
        return wire.expect_ack(PacketTypes.PUBACK, 1) == 0
    return False


@limit("a body | `limits.message_size`", MESSAGE_BYTES)
def rest_body(trial, size):
    return trial.http("POST", "/api/message/q?type=queue", b"x" * size, {"Content-Type": "text/plain"})


@limit("a body before `CONNECTED` | 4 KB", 4 * KB)
def stomp_connect_body(trial, size):
    wire = trial.keep(Wire(trial.serve().host, STOMP_PORT))
    wire.write(frame("CONNECT", {"accept-version": "1.2"}, b"x" * size))
    return wire.read().command == "CONNECTED"


@limit("a command line | 1 KB", KB)
def stomp_command_line(trial, size):
    """No command is that long, so it is refused either way, but for another cause."""
    (wire := trial.open(talkers.Stomp).wire).write(frame("X" * size))
    return "limit" not in wire.expect("ERROR").headers["message"]


@limit("`activemq.prefetchSize` | by default 1,000 for a queue", 1000, slow=True)
def stomp_prefetch(trial, count):
    queue = f"/queue/q{count}"
    subscribe = frame("SUBSCRIBE", {"destination": queue, "id": 1, "ack": "client", "receipt": 1})
    assert trial.stomp(subscribe)
    assert trial.stomp(
        frame("SEND", {"destination": queue}) * (count - 1), frame("SEND", {"destination": queue, "receipt": 1})
    )
    Api(trial.broker).await_counts(f"/queues/q{count}", in_flight=1000)
    return Api(trial.broker).get(f"/queues/q{count}")["in_flight"] == count


@limit("a header line, and so a selector | 10 KB", 10 * KB)
def stomp_header_line(trial, size):
    return trial.send(h="x" * (size - len("h:")))


@limit("headers in a frame | 1,000", 1000)
def stomp_headers(trial, count):
    return trial.send(**{f"h{it}": 1 for it in range(count - 2)})


@limit("a request's line and headers | 256 KB, and 100 headers", 100)
def http_headers(trial, count):
    return trial.http("GET", "/healthz", None, {f"H{it}": "1" for it in range(count - 2)})


@limit("a request's line and headers | 256 KB", 256 * KB)
def http_head(trial, size):
    return trial.answers_head(talkers.Http.port, b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n", size)


@limit("a request's path and query | 65,534 bytes", 65_534)
def http_target(trial, size):
    return trial.http("GET", "/healthz?".ljust(size, "x"))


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


@limit("`/dds`: topics in a page; a domain's participants; a topic's writers, readers and mismatches | 200", 200)
def page_dds_topics(trial, count):
    return trial.http("GET", f"/api/v1/dds?limit={count}")


@limit("`priority` | 0 to 9", 9)
def priority(trial, value):
    assert trial.send(f"/queue/q{value}", priority=value)
    return Api(trial.broker).browse(f"q{value}")[0]["priority"] == value


@limit("consumers, producers or subscriptions shown within one thing | 1,000", 1000, slow=True)
def shown_consumers(trial, count):
    frames = [frame("SUBSCRIBE", {"destination": f"/queue/q{count}", "id": it}) for it in range(count)]
    assert trial.stomp(*frames, frame("BEGIN", {"transaction": 1, "receipt": 1}))
    return len(Api(trial.broker).get(f"/queues/q{count}")["consumer_list"]) == count


@limit("running jobs; remembered jobs | 64; 1,000", 1000, slow=True)
def remembered_jobs(trial, count):
    assert trial.send()
    first, *_ = [Api(trial.broker).request("POST", "/api/v1/queues/q/purge").json()["id"] for _ in range(count)]
    return trial.http("GET", f"/api/v1/jobs/{first}")


def converts(trial, form, text):
    queue = unique_name()
    assert trial.send(f"/queue/{queue}", text.encode(), transformation=f"jms-map-{form}")
    # It is no map in ActiveMQ's form either way, which shows only once it has been read.
    return "levels" not in Api(trial.broker).browse(queue)[0]["properties"]["transformation-error"]["value"]


@limit("over 64 levels of JSON or 32 of XML", 64, page="conversions")
def json_levels(trial, depth):
    return converts(trial, "json", '{"a":' * depth + "1" + "}" * depth)


@limit("over 64 levels of JSON or 32 of XML", 32, page="conversions")
def xml_levels(trial, depth):
    return converts(trial, "xml", "<a>" * depth + "1" + "</a>" * depth)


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


@limit.cases()
def test_a_limit_is_met_at_its_value_and_refused_past_it(trial, edge):
    trial.check(edge)
