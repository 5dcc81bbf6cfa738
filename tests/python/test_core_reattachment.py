"""Who may reattach a session of Core, and its limits. tests/java/artemis has the stock clients' cases."""

import struct

import pytest

from support.broker import OPENWIRE_PORT
from support.client import texts
from support.core import CHANNEL, CREATE_SESSION, CREATED, DONE, PING, REATTACH, expect, packet, send, text

pytestmark = pytest.mark.trunkline_only("ActiveMQ Classic does not speak Core")

CONFIRMED, REATTACHED = 22, 33
ELSEWHERE = "127.0.99.99"
REFUSED = (-1, False)
USERS = "".join(
    f'[[security.user]]\nname = "{name}"\npassword = "its password"\n' for name in ("first user", "other user")
)


@pytest.fixture
def start(new_broker, tmp_path):
    def make(settings, *flags, **options):
        (tmp_path / "trunkline.toml").write_text(settings)
        return new_broker("--config", tmp_path / "trunkline.toml", *flags, **options)

    return make


@pytest.fixture
def greet(wire_to):
    return lambda broker, source=None: wire_to(broker, OPENWIRE_PORT, preface=b"ARTEMIS", source=source)


def open_session(wire, name, user=None, window=1 << 20, channel=CHANNEL):
    login = b"\1" + text(user) + b"\1" + text("its password") if user else bytes(2)
    settings = struct.pack(">i???i?x", 102_400, False, True, True, window, False)
    wire.write(packet(CREATE_SESSION, 1, text(name) + struct.pack(">qi", channel, 136) + login + settings))
    expect(wire, CREATED)
    return wire


def request(name, last=-1):
    return packet(REATTACH, 1, text(name) + struct.pack(">i", last))


def answer(wire):
    return struct.unpack(">i?", expect(wire, REATTACHED))


def reattach(wire, name, last=-1):
    wire.write(request(name, last))
    return answer(wire)


def test_only_what_the_client_lacks_is_sent_again(greet, broker, name, queue):
    old, new = open_session(greet(broker), f"session-{name}"), greet(broker)
    for _ in range(3):
        old.write(send(queue, "sent"))
        expect(old, DONE)
    new.write(request(f"session-{name}", 1))
    expect(new, DONE)
    assert answer(new) == (2, True)
    assert old.is_closed_by_broker()


def test_session_without_a_window_is_not_reattached(greet, broker, name):
    open_session(greet(broker), f"session-{name}", window=-1)
    assert reattach(greet(broker), f"session-{name}") == REFUSED


def test_client_that_claims_a_packet_never_sent_starts_afresh(greet, broker, name):
    open_session(greet(broker), f"session-{name}")
    new = greet(broker)
    assert reattach(new, f"session-{name}", 7) == REFUSED
    open_session(new, f"another-{name}")


def test_send_that_waits_for_room_is_neither_confirmed_early_nor_doubled(start, greet, connect_to):
    broker = start('[[policy]]\nmatch = "queue://small"\nmax_messages = 1\nwhen_full = "block"\n')
    old, new = open_session(greet(broker), "the session"), greet(broker)
    fits, rest = send("small", "fits"), send("small", "waits") + send("other", "passes")
    old.write(fits + rest)
    expect(old, DONE)
    expect(old, DONE)
    assert reattach(new, "the session", 1) == (0, True)
    new.write(rest + send("other", "new"))
    expect(new, DONE)
    client = connect_to(broker)
    assert texts(client.drain("/queue/other")) == ["passes", "new"]
    taken = texts(client.drain("/queue/small"))
    expect(new, DONE)
    assert struct.unpack(">i", expect(new, CONFIRMED)) == (3,)
    assert taken + texts(client.drain("/queue/small")) == ["fits", "waits"]


def test_session_is_not_given_to_another_user_another_address_or_a_guesser(start, greet):
    broker = start(USERS)
    owner = open_session(greet(broker), "the session", "first user")
    other = open_session(greet(broker), "its own session", "other user")
    assert reattach(other, "the session") == REFUSED
    assert reattach(greet(broker, ELSEWHERE), "the session") == REFUSED
    owner.write(send("q", "undisturbed"))
    expect(owner, DONE)
    assert reattach(greet(broker), "the session", 0) == (0, True)
    guesser = greet(broker)
    assert {reattach(guesser, f"session {number}") for number in range(100)} == {REFUSED}
    assert reattach(guesser, "the session", 0) == REFUSED


def test_session_is_given_only_for_the_same_certificate_from_the_same_address(start, wire_to, authority):
    listener = f"--listen=auto+ssl://0.0.0.0:{OPENWIRE_PORT}?wantClientAuth=true"
    flags = [*authority.server.flags, "--tls-client-ca", authority.certificate]
    broker = start(USERS, listener, *flags, ports=[OPENWIRE_PORT])
    own, other = authority.issue("session-owner"), authority.issue("another-client")

    def greet(identity, source=None):
        wire = wire_to(broker, OPENWIRE_PORT, tls=authority.context(identity), source=source)
        wire.write(b"ARTEMIS")
        return wire

    open_session(greet(own), "the session", "first user")
    for stranger in (greet(other), greet(None), greet(own, ELSEWHERE)):
        assert reattach(stranger, "the session") == REFUSED
    assert reattach(greet(own), "the session") == (-1, True)


def test_listener_may_reattach_nothing(listening, greet):
    broker = listening(f"core:{OPENWIRE_PORT}?reattach=false")
    old, new = open_session(greet(broker), "the session"), greet(broker)
    assert reattach(new, "the session") == REFUSED
    open_session(new, "its successor")
    assert old.is_closed_by_broker()


@pytest.mark.parametrize(("guess_count", "outcome"), [(99, (-1, True)), (100, REFUSED)])
def test_one_right_name_buys_few_guesses_at_the_other_sessions(greet, broker, name, guess_count, outcome):
    open_session(open_session(greet(broker), f"session-{name}"), f"another-{name}", channel=CHANNEL + 1)
    new = greet(broker)
    assert reattach(new, f"session-{name}") == (-1, True)
    assert {reattach(new, f"session {number}") for number in range(guess_count)} == {REFUSED}
    assert reattach(new, f"another-{name}") == outcome


def test_session_whose_opening_is_asked_for_twice_is_the_second_one(greet, broker, name, queue):
    open_session(open_session(greet(broker), f"another-{name}", channel=CHANNEL + 1), f"session-{name}", channel=12)
    second, third = greet(broker), greet(broker)
    assert reattach(second, f"another-{name}") == (-1, True)
    open_session(second, f"session-{name}")
    assert reattach(third, f"session-{name}") == (-1, True)
    third.write(send(queue, "sent"))
    expect(third, DONE)


@pytest.mark.parametrize("is_complete", [False, True])
def test_session_whose_restoration_may_have_been_lost_is_opened_afresh(greet, broker, name, is_complete):
    old = greet(broker)
    assert reattach(old, f"another-{name}") == REFUSED
    open_session(old, f"session-{name}")
    if is_complete:
        old.write(packet(PING, 0, struct.pack(">q", 60_000)))
        expect(old, PING)
    assert reattach(greet(broker), f"session-{name}") == (-1, is_complete)
