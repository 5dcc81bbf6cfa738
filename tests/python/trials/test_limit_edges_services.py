"""The limits on how much the HLA and CORBA services read and keep: each is met, and refused just past it."""

import functools
import io
import socket
import struct
import zipfile

import pytest

from support import fedpro, giop, talkers
from support.client import unique_name
from support.edges import KB, MB, Limits
from support.waiting import PATIENCE_SECONDS

pytestmark = pytest.mark.trunkline_only("they are Trunkline's limits")

limit = Limits(slow=True)
orb_limit = functools.partial(limit, page="corba")
MODEL = '<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025"/>'
RESERVE_NAMES = 58
STRUCT, ENUM, SEQUENCE, ARRAY = 15, 17, 19, 20


def connected(trial, **settings):
    session = trial.open(fedpro.Session, **settings)
    assert session.succeeds(fedpro.CONNECT)
    return session


def zipped(size):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("module.xml", MODEL.ljust(size))
    return fedpro.field(1, fedpro.field(2, content.getvalue()))


@limit("the modules of one call, unpacked | 64 MB", 64 * MB)
def unpacked_modules(trial, size):
    session = connected(trial, message_bytes=MB, peak_megabytes=512)
    return session.succeeds(fedpro.CREATE, unique_name(), zipped(30 * MB) * 2 + zipped(size - 60 * MB))


@limit("objects; reserved names; regions, in one federation | 2,000,000 each", 2_000_000)
def reserved_names(trial, count):
    """Those of the first try are still reserved in the second."""
    numbers = range(count - 1 if trial.broker else 0, count)
    session = connected(trial, message_bytes=MB, peak_megabytes=1024)
    session.succeeds(fedpro.CREATE, "f", fedpro.modules(MODEL))
    assert session.succeeds(fedpro.JOIN, "type", "f")
    for start in range(0, len(numbers), 10_000):
        names = b"".join(b"\x0a\x07%07d" % it for it in numbers[start : start + 10_000])
        if not session.succeeds_with(RESERVE_NAMES, names):
            return False
    return True


def orb(trial, **settings):
    return trial.keep(giop.Giop.to(trial.serve(**settings).host))


def fault(client, request):
    reply = client.call(request)
    return reply.fault() if reply.status == giop.SYSTEM_EXCEPTION else None


@orb_limit("an event's properties, and other lists of the services | 1,048,576 elements", MB)
def list_elements(trial, count):
    """No name is that long, so it is refused either way, but for another cause."""
    request = (client := orb(trial, message_bytes=32 * MB, peak_megabytes=512)).request(b"NameService", "to_string")
    return fault(client, request.put("I", count).raw(struct.pack(">I4s", 2, b"c") * 2 * count)) != "MARSHAL"


@orb_limit("values in a message, empty and shared ones included | 16 for each byte, beyond 65,536", 65_536)
def empty_values(trial, count):
    """The array is a value too, and none of it has any bytes."""
    empty = giop.encapsulation().string("").string("").put("I", 0)
    array = giop.encapsulation().put("I", STRUCT).octets(empty.data).put("I", count - 1)
    request = (client := orb(trial)).request(client.proxy("c", "push", "supplier"), "push")
    return fault(client, request.put("I", ARRAY).octets(array.data)) is None


@orb_limit("JSON of a value | 64 times its size, beyond 1 MB", MB // (KB - 64 * 4), step=128)
def json_elements(trial, count):
    """Each element takes four bytes, and with its quotes and comma a kilobyte of JSON. Its type counts too."""
    wire, channel = trial.open(talkers.Stomp).wire, unique_name()
    wire.confirm("SUBSCRIBE", {"destination": f"/topic/corba.{channel}", "id": 1})
    enum = giop.encapsulation().string("").string("").put("I", 1).string("e" * (KB - 3))
    sequence = giop.encapsulation().put("I", ENUM).octets(enum.data).put("I", 0)
    request = (client := orb(trial)).request(client.proxy(channel, "push", "supplier"), "push")
    client.result(request.put("I", SEQUENCE).octets(sequence.data).put("I", count).raw(bytes(4 * count)))
    return b'{"error":' not in wire.expect("MESSAGE").body


@orb_limit("all bindings and contexts | 64 MB", 64 * MB - 512 * KB, step=512 * KB)
def bindings(trial, size):
    """Each counts as a little more than its reference. Those of the first try are bound anew in the second."""
    client = orb(trial, peak_megabytes=512)

    def bind(number):
        request = client.request(b"NameService", "rebind").put("I", 1).string(f"{number:07}").string("abc")
        return fault(client, request.string("abc").put("II", 1, 99).octets(bytes(64 * KB - 20)))

    faults = {bind(number) for number in range(size // (64 * KB))}
    assert faults <= {None, "IMP_LIMIT"}
    return faults == {None}


@limit("a filter's constraints together | 1 MB", MB - KB, page="corba-filters", step=KB)
def constraints(trial, size):
    """Each counts as a little more than its text."""
    client = orb(trial, message_bytes=2 * MB)
    factory = client.result(client.request(b"c", "_get_default_filter_factory")).key()
    key = client.result(client.request(factory, "create_filter").string("EXTENDED_TCL")).key()
    request = client.request(key, "add_constraints").put("I", 4)
    for _ in range(4):
        request.put("I", 0).string("TRUE".ljust(size // 4))
    return fault(client, request) is None


@orb_limit("forwards of one call | 7", 7)
def forwards(trial, count):
    """Each forward names the next object. A call that has failed is logged, and made anew where it had got to."""
    (server := trial.keep(socket.create_server(("127.0.0.1", 0)))).settimeout(PATIENCE_SECONDS)
    client, channel, place = orb(trial), unique_name(), server.getsockname()
    client.proxy(channel, "push", "consumer", *place, b"0")
    client.result(client.request(client.proxy(channel, "push", "supplier"), "push").put("Ii", 3, 7))
    line = trial.keep(giop.Giop(server.accept()[0]))
    for number in range(count):
        line.send(giop.REPLY, line.reply(line.receive(), giop.FORWARD).reference(*place, b"%d" % (number + 1)))
    assert line.receive().object_key == b"%d" % count
    return "forwarded or dismissed" not in trial.broker.output()


@limit.cases()
def test_a_limit_is_met_at_its_value_and_refused_past_it(trial, edge):
    trial.check(edge)
