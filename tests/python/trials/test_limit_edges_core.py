"""The limits on what a connection of Artemis's Core may hold and try: each is met, and refused one past it."""

import contextlib
import struct

import pytest

from support import core, talkers
from support.api import Api
from support.broker import OPENWIRE_PORT
from support.client import unique_name
from support.core import CHANNEL, packet, simple, text
from support.edges import MB, Limits
from support.secured import password_of, users
from support.wire import Wire

pytestmark = pytest.mark.trunkline_only("they are Trunkline's limits")

limit = Limits(slow=True)
REATTACHED, CREATE_QUEUE, QUERY_ADDRESS, SEND_LARGE, SEND_CHUNK, CREATE_PRODUCER = 33, -12, 49, 72, 73, -20
USER = "a long name"
SECURED = '[security]\nallow_anonymous = true\nanonymous_groups = ["admins"]\n' + users(**{USER: "admins"})


def greeted(trial, source=None):
    return trial.keep(Wire(trial.serve(SECURED).host, OPENWIRE_PORT, b"ARTEMIS", source=source))


def log_in(wire, session, password):
    login = b"\1" + text(USER) + b"\1" + text(password)
    settings = struct.pack(">i???i?x", 102_400, False, True, True, MB, False)
    wire.write(packet(core.CREATE_SESSION, 1, text(session) + struct.pack(">qi", CHANNEL, 136) + login + settings))
    return core.read(wire)[0]


@limit("refused logins on a connection | 3", 3)
def refused_logins(trial, count):
    wire = greeted(trial)
    with contextlib.suppress(ConnectionError):
        return all(log_in(wire, unique_name(), "not the password") == core.EXCEPTION for _ in range(count))
    return False


@limit("requests to reattach an unknown session, where users log in | 100 a minute from an address", 100)
def reattachments(trial, count):
    """The last request is for a session that exists. Each try has an address of its own."""

    def reattaches(wire, name):
        wire.write(packet(core.REATTACH, 1, text(name) + struct.pack(">i", -1)))
        return core.expect(wire, REATTACHED)[-1] == 1

    session, source = unique_name(), f"127.0.99.{count}"
    assert log_in(greeted(trial, source), session, password_of(USER)) == core.CREATED
    wire = greeted(trial, source)
    assert not any(reattaches(wire, unique_name()) for _ in range(count - 1))
    return reattaches(wire, session)


def creates_queues(wire, places, *, is_temporary):
    """Multicast ones, each given as an address and a name."""
    settings = struct.pack(">x????Bi?", not is_temporary, is_temporary, True, False, 0, -1, False)
    for start in range(0, len(places), 1000):
        batch = places[start : start + 1000]
        wire.write(b"".join(packet(CREATE_QUEUE, CHANNEL, simple(at) + simple(name) + settings) for at, name in batch))
        if {core.read(wire)[0] for _ in batch} != {core.DONE}:
            return False
    return True


@limit("temporary multicast queues on a connection | 250,000", 250_000)
def temporary_queues(trial, count):
    wire = trial.open(talkers.Core, peak_megabytes=2048).wire
    is_accepted = creates_queues(wire, [(f"t{it % 1000}", f"q{count}-{it}") for it in range(count)], is_temporary=True)
    wire.close()
    return is_accepted


@limit("queues in the answer about an address | 10,000", 10_000)
def listed_queues(trial, count):
    wire, topic = trial.open(talkers.Core, peak_megabytes=256).wire, f"t{count}"
    assert creates_queues(wire, [(topic, f"{topic}-{it}") for it in range(count)], is_temporary=False)
    wire.write(packet(QUERY_ADDRESS, CHANNEL, simple(topic)))
    return struct.unpack_from(">?i", core.read(wire)[1]) == (True, count)


@limit("producers that a connection shows to operators | 250,000", 250_000)
def shown_producers(trial, count):
    wire, queue = trial.open(talkers.Core, peak_megabytes=512).wire, f"q{count}"
    assert trial.send(f"/queue/{queue}")
    address = b"\1" + simple(queue)
    wire.write(b"".join(packet(CREATE_PRODUCER, CHANNEL, struct.pack(">i", it) + address) for it in range(count)))
    wire.write(core.send("other", "It follows them."))
    core.expect(wire, core.DONE)
    return Api(trial.broker).get(f"/queues/{queue}")["producers"] == count


def begin_upload(channel, padding=b""):
    routing = simple("_AMQ_ROUTING_TYPE") + b"\3\1"
    properties = b"\1\0\0\0\2" + routing + simple("p") + b"\4" + struct.pack(">I", len(padding)) + padding
    return packet(SEND_LARGE, channel, bytes(8) + b"\1" + simple("q") + b"\0\4\1" + bytes(16) + b"\4" + properties)


def ends_upload(wire, channel):
    wire.write(packet(SEND_CHUNK, channel, struct.pack(">Ic?q?qi", 1, b"x", False, 1, True, 1, 0)))
    return core.read(wire)[0] == core.DONE


@limit("its headers and properties | 1 MB", MB, page="large-messages")
def large_head(trial, size):
    """The address and the other property take 53 bytes."""
    (wire := trial.open(talkers.Core).wire).write(begin_upload(CHANNEL, bytes(size - 53)))
    return ends_upload(wire, CHANNEL)


@limit("large messages arriving on one connection at a time | 256", 256, page="large-messages")
def uploads(trial, count):
    talker, channels = trial.open(talkers.Core), range(CHANNEL + 1, CHANNEL + 1 + count)
    for channel in channels:
        assert talker.open_session(channel)
        talker.wire.write(begin_upload(channel))
    return all(ends_upload(talker.wire, channel) for channel in channels)


@limit.cases()
def test_a_limit_is_met_at_its_value_and_refused_past_it(trial, edge):
    trial.check(edge)
