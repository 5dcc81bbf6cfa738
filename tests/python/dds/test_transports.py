"""The transports and `perf`, from the command line, the environment and the server's settings."""

import re
import subprocess

import pytest

from support.broker import ROOT
from support.dds import IDL, reading

CERTIFICATES = ROOT / "crates/dds/tests/transports/certificates"
MEMBER, STRANGER, CA = (CERTIFICATES / f"{name}.pem" for name in ("member", "stranger", "ca"))
SAMPLE = ("--idl", IDL, "--type", "interop::Reading", "T", '{"sensor": 1, "value": 5, "text": ""}')


@pytest.fixture
def port(domain):
    return 7400 + 250 * domain


@pytest.mark.parametrize(
    ("transport", "load", "options"),
    [
        ("shm", ("--loan", "--size", "4MB"), ()),
        ("shm", ("--size", "100KB"), ("--polling", "1ms")),
        ("udp", (), ("--no-shared-memory",)),
        ("udp", ("--loan",), ("--no-shared-memory", "--ipv6")),
    ],
)
def test_perf_reports_throughput_and_latency(dds, transport, load, options):
    sub = dds("perf", "sub", *options)
    pings = dds("perf", "ping", "--duration", "100ms", *load, *options).output()
    assert re.fullmatch(rf"50% [\d.]+us 99% [\d.]+us \(\d+ round trips by {transport}\)\n", pings)
    assert dds("perf", "pub", "--duration", "100ms", *load, *options).output().endswith(f" a second, by {transport}\n")
    sub.wait_until(lambda: sub.lines, "a report")
    assert re.fullmatch(r"rate [\d.]+ kS/s [\d.]+ Mb/s \(lost 0\)\n", sub.lines[0])


def test_perf_says_what_is_missing(dds):
    assert "dds perf sub" in dds("perf", "ping", "--timeout", "10ms").refusal()
    assert "4KB, 64KB" in dds("perf", "ping", "--loan", "--size", 100).refusal()


def test_tls_is_set_by_flags_or_variables_and_a_stranger_is_told_why_it_fails(dds, port, monkeypatch):
    url = f"tls://127.0.0.1:{port}"
    sub = dds("sub", "T", "--count", 1, "--listen", url, "--tls-certificate", MEMBER, "--tls-ca", CA)
    stranger = dds("sub", "T", "--peer", url, "--tls-certificate", STRANGER, "--tls-ca", CA)
    stranger.wait_until(lambda: "no authority in the other side's CA file" in stranger.errors(), "the refusal")
    for name, value in {"PEER": url, "TLS_CERTIFICATE": MEMBER, "TLS_CA": CA, "SHARED_MEMORY": " Off"}.items():
        monkeypatch.setenv(f"TRUNKLINE_DDS_{name}", str(value))
    dds("pub", *SAMPLE).output()
    assert sub.values() == [reading(5)]
    assert not stranger.lines
    monkeypatch.setenv("TRUNKLINE_DDS_UDP", "maybe")
    assert 'TRUNKLINE_DDS_UDP is "maybe", and must be on or off' in dds("ls").refusal()


def test_a_side_without_tls_is_named(dds, port):
    files = ("--tls-certificate", MEMBER, "--tls-ca", CA)
    plain = dds("sub", "T", "--listen", f"tcp://127.0.0.1:{port}", *files)
    secure = dds("sub", "T", "--peer", f"tls://127.0.0.1:{port}", *files)
    plain.wait_until(lambda: "DDS is not encrypted" in plain.errors(), "the warning")
    secure.wait_until(lambda: "the other side does not use TLS" in secure.errors(), "the refusal")


def test_the_bridge_listens_for_tls(dds, port, new_bridge, connect_to):
    url = f"tls://127.0.0.1:{port}"
    settings = f'[dds]\nlisten = ["{url}"]\ntls_certificate = "{MEMBER}"\ntls_ca = "{CA}"\nshared_memory = false\n'
    client = connect_to(new_bridge(settings))
    client.subscribe("/topic/dds.T")
    dds("pub", *SAMPLE, "--peer", url, "--tls-certificate", MEMBER, "--tls-ca", CA).output()
    assert client.receive().headers["value"] == "5"


@pytest.fixture
def ipv6_network(domain, cleanup):
    """The two ends of a cable, since loopback has no IPv6 multicast."""
    ends = [f"six{domain}{end}" for end in "ab"]
    if subprocess.run(["ip", "link", "add", ends[0], "type", "veth", "peer", "name", ends[1]]).returncode != 0:
        pytest.skip("cannot make a network interface")
    cleanup.callback(subprocess.run, ["ip", "link", "delete", ends[0]])
    for number, end in enumerate(ends, 1):
        subprocess.run(["ip", "address", "add", f"fd00:{domain}::{number}/64", "dev", end, "nodad"], check=True)
        subprocess.run(["ip", "link", "set", end, "up"], check=True)
    return ends


def test_cyclone_is_found_by_multicast_over_ipv6(ipv6_network, dds, dds_peer, monkeypatch):
    ours, theirs = ipv6_network
    interfaces = f'<Interfaces><NetworkInterface name="{theirs}"/></Interfaces>'
    monkeypatch.setenv("CYCLONE_NETWORK", f"<Transport>udp6</Transport>{interfaces}")
    sub = dds("sub", "T", "--count", 1, "--ipv6", "--interface", ours)
    dds_peer("cyclone").writer("T").write(reading(5), readers=1)
    assert sub.values() == [reading(5)]
