"""The options of a listener that decide when a client is dropped, for its silence or for a newer connection."""

import contextlib
import struct

import pytest

from support.amqp import AMQP_PORT, Peer, symbols
from support.broker import MQTT_PORT, OPENWIRE_PORT, STOMP_PORT, Broker, refusal
from support.loose_openwire import Peer as OpenWirePeer
from support.loose_openwire import blob, nested, text
from support.wire import frame

pytestmark = pytest.mark.trunkline_only("about Trunkline's own settings")

LISTENERS = {
    OPENWIRE_PORT: "tcp://{}?allowLinkStealing=true&wireFormat.maxInactivityDuration=0",
    7001: "tcp://{}?wireFormat.maxInactivityDuration=300000&transport.useInactivityMonitor=false",
    STOMP_PORT: "stomp://{}?allowLinkStealing=true&transport.defaultHeartBeat=100,0",
    7002: "stomp://{}?transport.hbGracePeriodMultiplier=100000",
    MQTT_PORT: "mqtt://{}?allowLinkStealing=false&transport.defaultKeepAlive=1000",
    AMQP_PORT: "amqp://{}?allowLinkStealing=true&wireFormat.idleTimeout=0",
}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    flags = [f"--listen={uri.format(f'0.0.0.0:{port}')}" for port, uri in LISTENERS.items()]
    with contextlib.closing(Broker(tmp_path_factory.mktemp("habits"), flags, ports=list(LISTENERS))) as broker:
        broker.start()
        yield broker


def inactivity(milliseconds):
    return b"\0\x15MaxInactivityDuration\6" + struct.pack(">q", milliseconds)


def openwire_frame(wire):
    return wire.read_bytes(int.from_bytes(wire.read_bytes(4)))


def outwait_a_silent_client(wire_to, broker):
    silent = wire_to(broker).login()
    assert silent.is_closed_by_broker()


def test_openwire_offers_the_listeners_period(wire_to, broker):
    assert inactivity(0) in openwire_frame(wire_to(broker, OPENWIRE_PORT))
    assert inactivity(300_000) in openwire_frame(wire_to(broker, 7001))
    assert "no effect" not in broker.output()


def test_without_the_monitor_a_silent_openwire_client_stays(wire_to, broker):
    wire, offer = wire_to(broker, 7001), b"\1ActiveMQ" + struct.pack(">i", 12) + blob(b"\0\0\0\1" + inactivity(30))
    wire.write(struct.pack(">I", len(offer)) + offer)
    # Keep-alives come every 10 ms, and it would be dropped after 45.
    assert [openwire_frame(wire)[0] for _ in range(22)] == [1, 2] + [10] * 20


def test_stomp_has_the_listeners_heart_beat_and_grace(wire_to, broker):
    slow, explicit = wire_to(broker, 7002).login(headers={"heart-beat": "10,0"}), wire_to(broker)
    explicit.write(frame("CONNECT", {"accept-version": "1.2", "heart-beat": "0,0"}))
    assert explicit.expect("CONNECTED").headers["heart-beat"] == "0,0"
    outwait_a_silent_client(wire_to, broker)
    for wire in (slow, explicit):
        wire.confirm("BEGIN", {"transaction": "alive"})


@pytest.mark.parametrize("level", ["3.1.1", "5"])
def test_mqtt_has_the_listeners_keep_alive(raw, name):
    silent = raw().connect(name)
    assert getattr(silent.granted, "ServerKeepAlive", None) == (1 if silent.is_v5 else None)
    silent.expect_end(0x8D)


def test_an_openwire_client_steals_its_id(broker, cleanup, name):
    old, new = (cleanup.enter_context(contextlib.closing(OpenWirePeer(broker))) for _ in range(2))
    old.open(name)
    assert new.succeeds(3, nested(120, text("another")), text(name), bytes(9))
    with pytest.raises(ConnectionResetError):
        old.await_dispatches(1)


def test_a_stomp_client_steals_its_id_only_where_that_is_allowed(wire_to, broker, name):
    headers = {"client-id": name, "heart-beat": "0,0"}
    old, refused = wire_to(broker).login(headers=headers), wire_to(broker, 7002)
    refused.write(frame("CONNECT", headers))
    refused.expect("ERROR")
    wire_to(broker).login(headers=headers)
    assert old.is_closed_by_broker()


def test_an_amqp_client_steals_its_id_and_needs_no_keep_alives(broker, cleanup, name):
    old, new = Peer(broker.host), Peer(broker.host)
    for peer in (old, new):
        cleanup.callback(peer.drop)
        peer.open(container_id=name, desired=symbols("sole-connection-for-container"))
    assert new.opened.idle_time_out is None
    old.expect("close")


@pytest.mark.parametrize("level", ["3.1.1"])
def test_an_mqtt_client_is_refused_where_stealing_is_not_allowed(raw, name):
    old, new = raw().connect(name, keep_alive=600), raw()
    new.write(new.connect_packet(name))
    assert new.read() == (0x20, b"\0\2")
    old.ping()


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("transport.defaultHeartBeat=5000", "two numbers"),
        ("wireFormat.maxInactivityDuration=30s", "write milliseconds"),
        ("transport.hbGracePeriodMultiplier=NaN", "a number above 0"),
        ("allowLinkStealing=yes", "true or false"),
    ],
)
def test_a_bad_value_stops_the_start(tmp_path, option, advice):
    assert advice in refusal(tmp_path, f"--listen=auto://127.0.0.1:0?{option}")
