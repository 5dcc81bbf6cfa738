"""Starts and stops the broker under test. Each has a loopback address of its own, and the standard ports."""

import ipaddress
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

from support.waiting import PATIENCE_SECONDS, wait_until

ROOT = Path(__file__).resolve().parents[3]
KIND = os.environ.get("BROKER", "trunkline")
TRUNKLINE = Path(os.environ.get("TRUNKLINE_BIN", ROOT / "target/debug/trunkline")).resolve()
OPENWIRE_PORT = 61616
STOMP_PORT = 61613
MQTT_PORT = 1883
WEBSOCKET_PORT = 61614
PEER_PORTS = {"activemq": (OPENWIRE_PORT, STOMP_PORT), "mosquitto": (MQTT_PORT,)}
PORTS = PEER_PORTS.get(KIND, (OPENWIRE_PORT, STOMP_PORT, MQTT_PORT))

# 127.0.0.1 is left for the tests of the defaults.
_hosts = (str(host) for host in ipaddress.ip_network("127.0.0.0/16").hosts() if str(host) != "127.0.0.1")


def unused_host():
    return next(_hosts)


def is_network_private():
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    return [link["ifname"] for link in links if link] == ["lo"]


def is_listening(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def require_free_ports(host):
    """Keeps a test from talking to a broker that it did not start."""
    for port in PORTS:
        try:
            socket.create_server((host, port)).close()
        except OSError as error:
            raise RuntimeError(f"{host}:{port} is taken; run the tests under scripts/isolated") from error


def trunkline(*arguments, cwd=None):
    """Runs the program to its end."""
    command = [TRUNKLINE, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=PATIENCE_SECONDS)


def refusal(tmp_path, *arguments):
    """Runs a `serve` that must not start, and returns its complaint."""
    result = trunkline("serve", *arguments, cwd=tmp_path)
    assert result.returncode > 0
    assert "panicked" not in result.stderr
    return result.stderr


class Broker:
    """One broker, which can be stopped and started again on the same address and data."""

    def __init__(
        self,
        directory,
        options=(),
        *,
        arguments=None,
        host=None,
        data=None,
        prefix=(),
        environment=None,
        ports=PORTS,
        kind=KIND,
    ):
        """`options` are added to Trunkline's usual arguments; `arguments` replace them all."""
        self.directory = directory
        self.host = host or unused_host()
        self.data = data or directory / "data"
        self.url = f"tcp://{self.host}:{OPENWIRE_PORT}"
        self.process = None
        self._ports = ports
        self._log = directory / "output.log"
        self._environment = os.environ | (environment or {})
        if kind in PEER_PORTS:
            command = [ROOT / "scripts/peers" / kind, self.data, "--bind", self.host]
        elif kind == "artemis":
            command = [ROOT / "scripts/peers/artemis", self.data, self.host]
        elif arguments is None:
            command = [TRUNKLINE, "serve", "--data", self.data, "--bind", self.host, *options]
        else:
            command = [TRUNKLINE, "serve", *arguments]
        self._command = [*prefix, *command]

    def start(self):
        require_free_ports(self.host)
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                cwd=self.directory,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        wait_until(self._is_ready, f"the broker to listen on {self.host}")

    def _is_ready(self):
        assert self.process.poll() is None, f"the broker exited with {self.process.returncode}:\n{self.output()}"
        return all(is_listening(self.host, port) for port in self._ports)

    def output(self):
        return self._log.read_text(errors="replace")

    def wait_for_output(self, text):
        wait_until(lambda: text in self.output(), f"the broker to print {text!r}")

    def stop(self, signal_number=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(signal_number)
        return self.process.wait(PATIENCE_SECONDS)

    def restart(self, signal_number=signal.SIGKILL):
        self.stop(signal_number)
        self.start()

    def close(self):
        if self.process is not None:
            self.stop(signal.SIGKILL)
            assert "panicked at" not in self.output()
