"""The listener for HLA federates. Their services are tested in crates/trunkline/tests/federates."""

import socket
import struct

import pytest

from support.broker import refusal
from support.waiting import PATIENCE_SECONDS

pytestmark = pytest.mark.trunkline_only("ActiveMQ is no RTI")

PORT = 15164
NEW_SESSION, RESUME, CALL = 1, 10, 20
NO_SEQUENCE = 1 << 31
CONNECT = b"\x0a\x00"
CONNECT_WITH_CONFIGURATION = 3
HEADER = struct.Struct(">IIQII")


class Federate:
    def __init__(self, broker, cleanup, context=None):
        plain = socket.create_connection((broker.host, PORT), timeout=PATIENCE_SECONDS)
        self.socket = cleanup.enter_context(context.wrap_socket(plain) if context else plain)
        self.input = cleanup.enter_context(self.socket.makefile("rb"))
        self.session = 0

    def ask(self, kind, body, sequence=0):
        self.socket.sendall(HEADER.pack(HEADER.size + len(body), sequence, self.session, NO_SEQUENCE, kind) + body)
        return self.hear()

    def hear(self):
        size, _, self.session, _, _ = HEADER.unpack(self.input.read(HEADER.size))
        return self.input.read(size - HEADER.size)

    def start(self):
        assert self.ask(NEW_SESSION, struct.pack(">I", 1)) == bytes(4)
        return self

    def is_admitted(self):
        return b"Unauthorized" not in self.ask(CALL, CONNECT, sequence=1)

    def resumes(self, other):
        self.session = other.session
        return self.ask(RESUME, struct.pack(">II", 1, 1), NO_SEQUENCE).startswith(bytes(4))


@pytest.fixture
def settings(tmp_path):
    def write(text):
        (tmp_path / "settings.toml").write_text(text)
        return ["--config", tmp_path / "settings.toml"]

    return write


def test_the_flag_or_the_setting_opens_the_standard_port(new_broker, settings, cleanup):
    for options in (["--hla"], settings("[hla]\nenabled = true")):
        broker = new_broker(*options, ports=[PORT, 61616])
        assert Federate(broker, cleanup).start().is_admitted()


def test_a_certificate_logs_in_and_only_it_resumes_the_session(listening, authority, settings, cleanup):
    user = settings('[[security.user]]\nname = "sim"\ncertificates = ["CN=sim,O=Example"]')
    flags = [*authority.server.flags, "--tls-client-ca", authority.certificate, *user]
    broker = listening(f"hla+ssl:{PORT}?wantClientAuth=true", options=flags)
    known, unknown = authority.context(authority.issue("sim")), authority.context()
    assert not Federate(broker, cleanup, unknown).start().is_admitted()
    first = Federate(broker, cleanup, known).start()
    assert first.is_admitted()
    assert not Federate(broker, cleanup, unknown).resumes(first)
    assert Federate(broker, cleanup, known).resumes(first)
    assert first.input.read(1) == b""


def test_a_stranger_gets_little_time_and_little_room(new_broker, settings, cleanup):
    options = settings('[limits]\nhandshake_timeout = "2s"\n[[security.user]]\nname = "sim"\npassword = "s"')
    broker = new_broker("--hla", *options, ports=[PORT])
    assert b"over the limit of 65536" in Federate(broker, cleanup).start().ask(CALL, bytes(70_000), sequence=1)
    assert b"did not log in in time" in Federate(broker, cleanup).start().hear()


def test_a_federate_of_2010_is_refused_by_an_exception_that_its_api_has(new_broker, settings, cleanup):
    broker = new_broker("--hla", *settings('[[security.user]]\nname = "sim"\npassword = "s"'), ports=[PORT])
    connect = b"API.version=IEEE 1516-2010"
    for field in (3, 1, CONNECT_WITH_CONFIGURATION):
        connect = bytes([field << 3 | 2, len(connect)]) + connect
    assert b"ConnectionFailed" in Federate(broker, cleanup).start().ask(CALL, connect, sequence=1)


def test_mistakes_in_the_settings_are_named(tmp_path, settings):
    assert "no-such-place" in refusal(tmp_path, "--hla", "--hla-fom", "no-such-place")
    assert "resume_timeout" in refusal(tmp_path, *settings('[hla]\nresume_timeot = "1s"'))
