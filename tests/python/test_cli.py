"""`trunkline send`, `receive` and `bench`. They speak OpenWire, so these also exchange messages with STOMP."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.broker import OPENWIRE_PORT, require_free_ports, trunkline, unused_host
from support.certificates import Identity, make_identity, openssl
from support.client import texts
from support.versions import latest
from support.waiting import wait_until


@pytest.fixture
def cli(broker):
    def run(*arguments):
        result = trunkline(*arguments, "--url", broker.url)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def test_receive_prints_what_send_sent(cli, name):
    for body in ("first", "zweite Größe 🚂"):
        cli("send", name, body)
    assert cli("receive", f"queue://{name}", "--count", 2) == "first\nzweite Größe 🚂\n"


@pytest.mark.parametrize("prefix", ["", "queue://"])
def test_sent_text_reaches_a_stomp_consumer(cli, client, name, queue, prefix):
    cli("send", prefix + name, "naïve 🚂")
    [message] = client.drain(queue, persistent="true")
    assert message.body.decode() == "naïve 🚂"
    assert message.headers["persistent"] == "true"
    assert "content-length" not in message.headers


@latest
def test_send_to_a_topic(cli, client, name, topic):
    client.subscribe(topic)
    cli("send", f"topic://{name}", "news")
    assert client.receive().body == b"news"


@latest
def test_receive_takes_its_count_and_leaves_the_rest_untouched(cli, client, name, queue):
    client.send(queue, "text")
    client.send(queue, "bytes", {"content-length": 5})
    client.send(queue, "left")
    assert cli("receive", name, "--count", 2) == "text\nbytes\n"
    left = client.drain(queue)
    assert texts(left) == ["left"]
    assert "redelivered" not in left[0].headers


@latest
def test_receive_waits_on_a_topic(cli, client, name, topic):
    with ThreadPoolExecutor() as pool:
        received = pool.submit(cli, "receive", f"topic://{name}", "--count", 1)
        # Nothing tells when it has subscribed, so the news is repeated until it is heard.
        wait_until(lambda: client.send(topic, "news") or received.done(), "`receive` to finish")
    assert received.result() == "news\n"


def test_bench_reports_a_rate(cli):
    assert re.search(r"[1-9][\d,]* (messages|msg)?\s?(/s|a second|per second)", cli("bench", "--count", 500))


def test_a_durable_subscription_collects_between_runs(broker, cli, name):
    subscription = [f"topic://{name}", "--durable", "inbox", "--client-id", name]
    cli("receive", *subscription, "--count", 0)
    assert trunkline("send", f"topic://{name}", "news", "--url", f"failover:({broker.url})").returncode == 0
    assert cli("receive", *subscription, "--count", 1) == "news\n"


@pytest.mark.trunkline_only("about Trunkline's own settings")
def test_a_self_signed_certificate_is_good_if_it_is_trusted_current_and_for_the_host(listening, tmp_path):
    own, other = (make_identity(tmp_path, name, "-addext", "subjectAltName=DNS:broker") for name in ("own", "other"))
    expired = Identity(tmp_path / "expired.crt", own.key)
    openssl("x509", "-in", own.certificate, "-key", own.key, "-days", -1, "-out", expired.certificate)
    brokers = [listening("ssl:7001", options=shown.flags) for shown in (own, expired)]

    def send(broker, trusted, name="broker"):
        url = f"ssl://{broker.host}:7001?ca={trusted.certificate}&serverName={name}"
        return trunkline("send", "orders", "body", "--url", url)

    assert send(brokers[0], own).returncode == 0
    assert "UnknownIssuer" in send(brokers[0], other).stderr
    assert "not valid for name" in send(brokers[0], own, "elsewhere").stderr
    assert "expired" in send(brokers[1], expired).stderr.lower()


def test_an_embedded_broker_keeps_messages_in_its_directory(tmp_path):
    url = f"vm://local?data={tmp_path}"
    assert trunkline("send", "orders", "kept", "--url", url).returncode == 0
    assert trunkline("receive", "orders", "--count", 1, "--url", url).stdout == "kept\n"


@pytest.mark.parametrize(
    "shape", [[], ["--in-flight", 1], ["--producers", 3, "--consumers", 2, "--persistent"]], ids=str
)
def test_bench_checks_an_embedded_broker(shape):
    result = trunkline("bench", "--url", "vm://bench", "--count", 5000, "--json", *shape)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["received"]["messages"] == 5000


@pytest.mark.parametrize("command", [["send", "orders", "body"], ["receive", "orders", "--count", 1]], ids=str)
def test_absent_broker_is_named(command):
    host = unused_host()
    require_free_ports(host)
    result = trunkline(*command, "--url", f"tcp://{host}:{OPENWIRE_PORT}")
    assert result.returncode > 0
    assert f"{host}:{OPENWIRE_PORT}" in result.stderr


def test_unknown_kind_of_destination_is_refused_with_the_known_ones(broker):
    result = trunkline("send", "pipe://orders", "body", "--url", broker.url)
    assert result.returncode > 0
    assert "queue://" in result.stderr
