"""The limits of HLA and CORBA: each is met at its value, and refused one past it."""

import contextlib
import functools
import struct

import pytest

from support import fedpro, giop
from support.client import unique_name
from support.edges import KB, MB, MESSAGE_BYTES, Limits, name_of
from support.secured import password_of, users

pytestmark = pytest.mark.trunkline_only("they are Trunkline's limits")

limit = Limits(slow=True)
orb_limit, channel_limit, filter_limit = (
    functools.partial(limit, page=it) for it in ("corba", "corba-channels", "corba-filters")
)
MODEL = '<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025">{}</objectModel>'
COUNTS = "federations; federates in one; modules in one; synchronisation points | 1,024; 4,096; 1,024; 4,096"
SIZES = "a name or label; the tag of a synchronisation point or an ownership call | 4 KB; 64 KB"
ANYBODY = '[security]\nallow_anonymous = true\nanonymous_groups = ["admins"]\n'


def connected(trial, **settings):
    session = trial.open(fedpro.Session, **settings)
    assert session.succeeds(fedpro.CONNECT)
    return session


def creates(session, federation, count=1):
    texts = (MODEL.format(f"<!-- {it} -->") for it in range(count))
    return session.succeeds(fedpro.CREATE, federation, fedpro.modules(*texts))


def joined(trial):
    session, federation = connected(trial), unique_name()
    assert creates(session, federation)
    assert session.succeeds(fedpro.JOIN, "type", federation)
    return session


@limit(COUNTS, 1024)
def federations(trial, count):
    """Those of the first try are still there in the second."""
    more = 1 if trial.broker else count
    session = connected(trial, peak_megabytes=2048)
    return all(creates(session, unique_name()) for _ in range(more))


@limit(COUNTS, 4096)
def federates(trial, count):
    """Those of the first try are still joined in the second."""
    more = 1 if trial.broker else count
    creates(connected(trial, peak_megabytes=1024), "f")
    return all(connected(trial).succeeds(fedpro.JOIN, "type", "f") for _ in range(more))


@limit(COUNTS, 1024)
def modules(trial, count):
    return creates(connected(trial, message_bytes=MB), unique_name(), count)


@limit(COUNTS, 4096)
def synchronisation_points(trial, count):
    session = joined(trial)
    return all(session.succeeds(fedpro.REGISTER_POINT, str(it), b"") for it in range(count))


@limit(SIZES, 4 * KB)
def federation_name(trial, size):
    return creates(connected(trial), name_of(size))


@limit(SIZES, 4 * KB)
def label(trial, size):
    return joined(trial).succeeds(fedpro.REGISTER_POINT, name_of(size), b"")


@limit(SIZES, 64 * KB)
def tag(trial, size):
    return joined(trial).succeeds(fedpro.REGISTER_POINT, "label", bytes(size))


@limit("attributes in one call; pairs of an attribute and a region | 65,536", 65_536)
def attributes(trial, count):
    trial.serve(message_bytes=MB)
    (session := joined(trial)).write(session.frame(fedpro.GET_OBJECT_CLASS, "HLAobjectRoot"))
    # The response, its result, and the handle's bytes, each with a tag and a length.
    root = session.answer()[5:]
    session.write(session.frame(fedpro.GET_ATTRIBUTE, root, "HLAprivilegeToDeleteObject"))
    return session.succeeds(fedpro.PUBLISH_ATTRIBUTES, root, fedpro.field(1, session.answer()[5:]) * count)


@limit("sessions, with those that wait to be resumed | 16,384", 16_384)
def sessions(trial, count):
    """Those of the first try still wait in the second."""

    def opens():
        with contextlib.suppress(ConnectionError), contextlib.closing(fedpro.Session(trial.broker.host)) as session:
            return session.is_open
        return False

    more = 1 if trial.broker else count
    trial.serve('[hla]\nresume_timeout = "1h"', peak_megabytes=512)
    return all(opens() for _ in range(more))


def answers_frame(trial, size):
    session = trial.open(fedpro.Session)
    # Two fields, each with a tag and three bytes of length.
    session.offer(frame := session.frame(fedpro.LIST_MEMBERS, "f" * (size - fedpro.HEADER.size - 8)))
    assert len(frame) == size
    with contextlib.suppress(ConnectionError):
        return bool(session.answer())
    return False


@limit("a frame | `limits.message_size`; 64 KB before a login", MESSAGE_BYTES)
def hla_frame(trial, size):
    return answers_frame(trial, size)


@limit("a frame | `limits.message_size`; 64 KB before a login", 64 * KB)
def hla_frame_before_login(trial, size):
    trial.serve(ANYBODY + users(alice="apps"))
    return answers_frame(trial, size)


def orb(trial, **settings):
    return trial.keep(giop.Giop.to(trial.serve(**settings).host))


def returns(client, request):
    with contextlib.suppress(ConnectionError):
        reply = client.call(request)
        return reply is not None and reply.kind == giop.REPLY and reply.status == giop.NO_EXCEPTION
    return False


@orb_limit("a message, and the unfinished messages of a connection together | [`message_size`]", MESSAGE_BYTES)
def giop_message(trial, size):
    request = (client := orb(trial)).request(b"NameService", "_non_existent")
    return returns(client, request.raw(bytes(12 + size - len(request.data))))


@orb_limit("unfinished messages of a connection | 256", 256)
def giop_unfinished(trial, count):
    client = orb(trial)
    for _ in range(count):
        client.socket.sendall(client.frame(giop.REQUEST, client.request(b"NameService", "list").data[12:], True))
    return returns(client, client.request(b"NameService", "_non_existent"))


@orb_limit("users on one connection | 16", 16)
def giop_users(trial, count):
    names = [f"u{it}" for it in range(17)]
    client = orb(trial, configuration=ANYBODY + users(**dict.fromkeys(names, "admins")))
    logins = (giop.gssup(name, password_of(name)) for name in names[:count])
    return all(returns(client, client.request(b"NameService", "list", login).put("I", 0)) for login in logins)


def pushes(trial, write_any):
    client = orb(trial, message_bytes=4 * MB)
    return returns(client, write_any(client.request(client.proxy("c", "push", "supplier"), "push")))


def sequences(out, depth):
    """The TypeCode of sequences in sequences, of `long` in the end."""
    if depth == 0:
        return out.put("I", 3)
    return out.put("I", 19).octets(sequences(giop.encapsulation(), depth - 1).put("I", 0).data)


@orb_limit("a TypeCode | 1 MB, 128 levels", 128)
def type_code_depth(trial, depth):
    return pushes(trial, lambda out: sequences(out, depth).put("I", 0))


@orb_limit("a TypeCode | 1 MB, 128 levels, names of 4 KB", 4 * KB)
def type_code_name(trial, size):
    alias = giop.encapsulation().string("IDL:a:1.0").string("n" * size).put("I", 3)
    return pushes(trial, lambda out: out.put("I", 21).octets(alias.data).put("I", 0))


@orb_limit("nesting of a value | 1,024 levels", 1024)
def value_depth(trial, depth):
    return pushes(trial, lambda out: out.raw(struct.pack(">I", 11) * (depth - 1)).put("II", 3, 5))


def spells(trial, components):
    request = (client := orb(trial)).request(b"NameService", "to_string").put("I", len(components))
    for component in components:
        request.string(component).string("")
    return returns(client, request)


@orb_limit("a name | 64 components of 4 KB", 64)
def name_components(trial, count):
    return spells(trial, ["c"] * count)


@orb_limit("a name | 64 components of 4 KB", 4 * KB)
def name_component(trial, size):
    return spells(trial, ["c" * size])


@orb_limit("a reference | 64 KB", 64 * KB)
def reference(trial, size):
    request = (client := orb(trial)).request(b"NameService", "rebind").put("I", 1).string("n").string("abc")
    return returns(client, request.string("abc").put("II", 1, 99).octets(bytes(size - 20)))


@orb_limit("binding iterators | 1,024", 1024)
def iterators(trial, count):
    client = orb(trial)
    bind = client.request(b"NameService", "rebind").put("I", 1).string("n").string("").reference("h", 1, b"k")
    client.result(bind)
    replies = [client.result(client.request(b"NameService", "list").put("I", 0)) for _ in range(count)]
    assert replies[0].get("I") == 0
    return returns(client, client.request(replies[0].key(), "next_one"))


@channel_limit("channels; channels, admins, proxies and filters together | 50,000", 50_000)
def channels(trial, count):
    """Those of the first try are still there in the second."""
    names = [count] if trial.broker else range(count)
    client = orb(trial, peak_megabytes=1024)
    return all(returns(client, client.request(b"c%d" % name, "_get_default_filter_factory")) for name in names)


def admin(client):
    return client.result(client.request(unique_name().encode(), "for_suppliers")).key()


def new_filter(client):
    factory = client.result(client.request(b"c", "_get_default_filter_factory")).key()
    return client.result(client.request(factory, "create_filter").string("EXTENDED_TCL")).key()


@channel_limit("filters on one admin or proxy; event types that it declares | 1,024; 10,000", 1024)
def filters(trial, count):
    key = admin(client := orb(trial))
    place = trial.broker.host, giop.CORBA_PORT, new_filter(client)
    return all(returns(client, client.request(key, "add_filter").reference(*place)) for _ in range(count))


def offers(trial, names):
    client = orb(trial, message_bytes=MB)
    request = client.request(admin(client), "offer_change").put("I", len(names))
    for name in names:
        request.string("d").string(name)
    return returns(client, request.put("I", 0))


@channel_limit("filters on one admin or proxy; event types that it declares | 1,024; 10,000", 10_000)
def event_types(trial, count):
    return offers(trial, [str(it) for it in range(count)])


@channel_limit("a domain or type name in an offer or a subscription | 1,024 bytes", 1024)
def event_type_name(trial, size):
    return offers(trial, ["t" * size])


@channel_limit("pulls that wait at one proxy | 1,024", 1024)
def pulls(trial, count):
    """Those that wait are answered with a user exception at the end."""
    proxy = (client := orb(trial)).proxy(unique_name(), "pull", "consumer")
    for _ in range(count):
        client.send(giop.REQUEST, client.request(proxy, "pull"))
    client.send(giop.REQUEST, client.request(proxy, "disconnect_pull_supplier"))
    return all(client.receive().status != giop.SYSTEM_EXCEPTION for _ in range(count + 1))


@orb_limit("requests of a connection that await their reply | 4,096", 4096)
def deferred(trial, count):
    """They wait at several proxies. Only a refusal is answered before the request that follows them."""
    client, channel = orb(trial), unique_name()
    proxies = [client.proxy(channel, "pull", "consumer") for _ in range(8)]
    for number in range(count):
        client.send(giop.REQUEST, client.request(proxies[number % 8], "pull"))
    client.send(giop.REQUEST, client.request(b"NameService", "_non_existent"))
    return client.receive().id == client.last_id


def constrains(trial, text):
    client = orb(trial)
    return returns(client, client.request(new_filter(client), "add_constraints").put("II", 1, 0).string(text))


@filter_limit("nesting of a constraint | 128 levels", 128)
def constraint_nesting(trial, depth):
    return constrains(trial, "(" * (depth - 1) + "TRUE" + ")" * (depth - 1))


@filter_limit("a path | 32 steps", 32)
def constraint_path(trial, count):
    return constrains(trial, f"${'.a' * count} == 1")


@filter_limit("a filter's callbacks | 256", 256)
def callbacks(trial, count):
    key = new_filter(client := orb(trial))
    place = trial.broker.host, giop.CORBA_PORT, b"nobody"
    return all(returns(client, client.request(key, "attach_callback").reference(*place)) for _ in range(count))


@limit.cases()
def test_a_limit_is_met_at_its_value_and_refused_past_it(trial, edge):
    trial.check(edge)
