"""The `[limits]` of the configuration file."""

import pytest

from support.broker import OPENWIRE_PORT, STOMP_PORT
from support.client import texts
from support.wire import frame

pytestmark = pytest.mark.trunkline_only("sets limits in Trunkline's configuration file")


@pytest.fixture
def limited(new_broker, tmp_path):
    def start(setting):
        config = tmp_path / "trunkline.toml"
        config.write_text(f"[limits]\n{setting}\n")
        return new_broker("--config", config)

    return start


def test_unfinished_handshakes_are_dropped_and_finished_ones_stay(limited, connect_to, wire_to, queue):
    broker = limited('handshake_timeout = "1s"')
    finished = connect_to(broker)
    beginnings = [(STOMP_PORT, b""), (STOMP_PORT, b"CONNECT\nlogin:"), (OPENWIRE_PORT, b""), (OPENWIRE_PORT, b"\0\0")]
    unfinished = [wire_to(broker, port) for port, _ in beginnings]
    for wire, (_, beginning) in zip(unfinished, beginnings, strict=True):
        wire.write(beginning)
    assert all(wire.is_closed_by_broker() for wire in unfinished)
    finished.send(queue, "still connected")


@pytest.mark.parametrize("headers", [{}, {"content-length": 2 << 20}], ids=["text", "bytes"])
def test_message_over_the_size_limit_is_refused(limited, connect_to, wire_to, queue, headers):
    broker = limited('message_size = "1MB"')
    client = connect_to(broker)
    client.send(queue, "x" * 900_000)

    wire = wire_to(broker).login()
    wire.offer(frame("SEND", {"destination": queue} | headers, b"x" * (2 << 20)))
    assert "limit" in wire.expect("ERROR").headers["message"]
    assert wire.is_closed_by_broker()
    assert texts(client.drain(queue)) == ["x" * 900_000]
