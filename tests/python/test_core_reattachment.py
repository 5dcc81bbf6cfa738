"""Who may reattach a session of Core, and its limits. tests/java/artemis has the stock clients' cases."""

import socket
import struct

import pytest

from support.broker import OPENWIRE_PORT
from support.client import texts
from support.core import CHANNEL, CREATE_SESSION, CREATED, DONE, REATTACH, expect, packet, send, text

pytestmark = pytest.mark.trunkline_only("ActiveMQ Classic does not speak Core")

CONFIRMED, REATTACHED = 22, 33
REFUSED = (-1, False)
USERS = "".join(
    f'[[security.user]]\nname = "{name}"\npassword = "its password"\n' for name in ("first user", "other user")
)


@pytest.fixture
def start(new_broker, tmp_path):
    def make(settings):
        (tmp_path / "trunkline.toml").write_text(settings)
        return new_broker("--config", tmp_path / "trunkline.toml")

    return make


@pytest.fixture
def greet(wire_to):
    return lambda broker: wire_to(broker, OPENWIRE_PORT, preface=b"ARTEMIS")


def open_session(wire, name, user=None, window=1 << 20):
    login = b"\1" + text(user) + b"\1" + text("its password") if user else bytes(2)
    settings = struct.pack(">i???i?x", 102_400, False, True, True, window, False)
    wire.write(packet(CREATE_SESSION, 1, text(name) + struct.pack(">qi", CHANNEL, 136) + login + settings))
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
    old.write(send("small", "fits") + send("small", "waits") + send("other", "passes"))
    expect(old, DONE)
    expect(old, DONE)
    assert reattach(new, "the session", 1) == (0, True)
    new.write(send("small", "waits") + send("other", "passes") + send("other", "new"))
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
    with socket.create_connection((broker.host, OPENWIRE_PORT), 20, ("127.0.99.99", 0)) as elsewhere:
        elsewhere.sendall(b"ARTEMIS" + request("the session"))
        with elsewhere.makefile("rb") as reader:
            assert reader.read(18) == packet(REATTACHED, 1, struct.pack(">i?", *REFUSED))
    owner.write(send("q", "undisturbed"))
    expect(owner, DONE)
    assert reattach(greet(broker), "the session", 0) == (0, True)
    guesser = greet(broker)
    assert {reattach(guesser, f"session {number}") for number in range(100)} == {REFUSED}
    assert reattach(guesser, "the session", 0) == REFUSED
