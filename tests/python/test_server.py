"""`trunkline serve`: its defaults, its configuration, and how it starts and stops."""

import hashlib
import os
import re
import signal
import socket

import pytest

from support.api import HTTP_PORT
from support.broker import PORTS, STOMP_PORT, is_listening, refusal, unused_host
from support.client import texts
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("about the `trunkline serve` command")


@pytest.fixture
def config(tmp_path):
    return tmp_path / "trunkline.toml"


def wait_for_addresses(broker):
    wait_until(lambda: all(f"{broker.host}:{port}" in broker.output() for port in PORTS), "the printed addresses")


def test_needs_no_configuration_and_listens_on_127_0_0_1_only(new_broker, connect_to, queue):
    broker = new_broker(arguments=[], host="127.0.0.1")
    connect_to(broker).send(queue, "hello", persistent="true")
    assert any((broker.directory / "trunkline-data").iterdir())
    assert not any(is_listening(unused_host(), port) for port in PORTS)
    wait_for_addresses(broker)


def test_bind_moves_every_listener(new_broker):
    broker = new_broker()
    wait_for_addresses(broker)
    assert re.search(r"(?i)openwire.*:61616", broker.output())
    assert re.search(r"(?i)stomp.*:61613", broker.output())
    assert not any(is_listening("127.0.0.1", port) for port in PORTS)


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")], ids=["plain", "BOM and CRLF"])
def test_config_file_sets_data_and_bind(new_broker, config, tmp_path, start, line_end):
    host, data = unused_host(), tmp_path / "nested" / "my data"
    lines = [f'data = "{data}"', f'bind = "{host}"', 'memory_limit = "128MB"', "[limits]", 'message_size = "100MB"', ""]
    config.write_bytes((start + line_end.join(lines)).encode())
    new_broker(arguments=["--config", config], host=host)
    assert any(data.iterdir())


@pytest.mark.parametrize("source", ["flags", "environment"])
def test_config_file_is_overridden_by(new_broker, config, tmp_path, source):
    host, data = unused_host(), tmp_path / "chosen"
    config.write_text(f'data = "{tmp_path / "overridden"}"\nbind = "{unused_host()}"\n')
    flags = ["--data", data, "--bind", host] if source == "flags" else []
    environment = {"TRUNKLINE_DATA": str(data), "TRUNKLINE_BIND": host} if source == "environment" else {}
    new_broker(arguments=["--config", config, *flags], environment=environment, host=host)
    assert data.exists()
    assert not (tmp_path / "overridden").exists()


@pytest.mark.parametrize(
    ("mistake", "line", "advice"),
    [
        pytest.param('memory_limt = "128MB"', 3, "memory_limit", id="misspelt key"),
        pytest.param('[limits]\nhandshake_timout = "1s"', 4, "handshake_timeout", id="misspelt nested key"),
        pytest.param("[limts]", 3, "limits", id="misspelt table"),
        pytest.param('memory_limit = "plenty"', 3, "MB", id="not a size"),
        pytest.param('[limits]\nhandshake_timeout = "soon"', 4, r"\d+ ?m?s\b", id="not a duration"),
        pytest.param('data\u00a0= "data"', 3, "no-break", id="no-break space"),
        pytest.param("```toml", 3, "Markdown", id="pasted fence"),
        pytest.param('data = "unclosed', 3, "string|quot", id="not TOML"),
    ],
)
def test_config_mistake_is_shown_with_its_line_and_advice(config, tmp_path, mistake, line, advice):
    config.write_text(f"# A comment.\n\n{mistake}\n")
    complaint = refusal(tmp_path, "--config", config.name, "--bind", unused_host())
    assert re.search(rf"{config.name}(:|.*line ){line}\b", complaint)
    assert re.search(advice, complaint)
    assert not (tmp_path / "trunkline-data").exists()


@pytest.mark.parametrize(
    ("flag", "value"), [("--config", "absent.toml"), ("--memory-limit", "plenty"), ("--data", "a-file")]
)
def test_unusable_flag_value_is_named(tmp_path, flag, value):
    (tmp_path / "a-file").touch()
    assert value in refusal(tmp_path, "--bind", unused_host(), flag, value)


def test_port_in_use_is_named(tmp_path):
    host = unused_host()
    with socket.create_server((host, STOMP_PORT)):
        assert f"{host}:{STOMP_PORT}" in refusal(tmp_path, "--bind", host)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_signal_stops_it_cleanly_and_keeps_the_data(new_broker, connect_to, wire_to, queue, signal_number):
    broker = new_broker()
    wire_to(broker)  # A connection in mid-handshake must not hold up the stop.
    client = connect_to(broker)
    client.send_all(queue, "abc", persistent="true")
    assert broker.stop(signal_number) == 0
    client.wait_closed()
    broker.start()
    assert texts(connect_to(broker).drain(queue)) == ["a", "b", "c"]


def fingerprint(directory):
    return {
        path: (path.stat().st_mtime_ns, hashlib.sha256(path.read_bytes()).digest() if path.is_file() else None)
        for path in [directory, *directory.rglob("*")]
    }


def test_second_process_on_the_same_directory_writes_nothing(new_broker, connect_to, queue):
    first = new_broker()
    client = connect_to(first)
    client.send(queue, "kept", persistent="true")
    # While the first is frozen, any change in the directory is the second's.
    first.process.send_signal(signal.SIGSTOP)
    os.waitpid(first.process.pid, os.WUNTRACED)
    before = fingerprint(first.data)

    second = new_broker(data=first.data, ports=[HTTP_PORT])
    second.wait_for_output(f"waiting for the lock on {first.data}")
    assert fingerprint(first.data) == before

    first.process.send_signal(signal.SIGCONT)
    assert texts(client.drain(queue)) == ["kept"]
