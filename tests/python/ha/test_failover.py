"""What holds in every mode: only one node serves, and all that is durable reaches the next."""

import signal

import pytest

from support.api import Api, Failed
from support.broker import PORTS, is_listening
from support.client import texts
from support.dds import reading
from support.group import MODES, probe
from support.prepared import prepare_branch
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("it starts groups of Trunklines")

SETTINGS = '[[policy]]\nmatch = "queue://once"\ndelivery = "exactly-once"\n'
DURABLY = {"activemq.subscriptionName": "kept"}
HOUR_MS = 3_600_000


def is_a_standby(node):
    assert (probe(node, "/healthz"), probe(node, "/readyz")) == (200, 503)
    assert not any(is_listening(node.host, port) for port in PORTS)
    assert "trunkline_active 0" in Api(node).request("GET", "/metrics").text
    with pytest.raises(Failed, match="503 unavailable: this node is a standby"):
        Api(node).get("/queues")
    node.wait_for_output("this node is a standby")


@pytest.mark.parametrize("level", ["5"])
@pytest.mark.parametrize("mode", MODES)
def test_all_durable_state_fails_over(mode, new_group, tmp_path, domain, connect_to, paho, cyclone, dds_peer):
    (settings := tmp_path / "trunkline.toml").write_text(SETTINGS)
    group = new_group(mode, "--config", settings, "--dds-domain", str(domain))
    first = group.active()
    is_a_standby(group.standby())

    client = connect_to(first, headers={"client-id": "subscriber"})
    client.subscribe("/topic/news", DURABLY)
    client.disconnect()
    paho("kept", keep=True, to=first).subscribe("sensors/+").disconnect()
    paho(to=first).publish("sensors/1", "for the session", retain=True)
    client = connect_to(first)
    client.send_all("/queue/orders", ["one", "two"], persistent="true")
    client.send("/topic/news", "for the subscriber", persistent="true")
    client.send("/queue/later", "scheduled", persistent="true", AMQ_SCHEDULED_DELAY=HOUR_MS)
    client.send("/queue/once", "original", persistent="true", AMQ_DUPLICATE_ID="7")
    branch = prepare_branch(first, "manager", "prepared", ["in doubt"])
    writer = cyclone.writer("T", durable="persistent")
    writer.write(reading(1), readers=1)
    writer.wait_for_acknowledgement()

    first.stop(signal.SIGKILL)
    cyclone.kill()
    second = group.active(other_than=first)
    api, client = Api(second), connect_to(second, headers={"client-id": "subscriber"})
    assert texts(client.drain("/queue/orders")) == ["one", "two"]
    client.subscribe("/topic/news", DURABLY)
    assert texts(client.take(1)) == ["for the subscriber"]
    session = paho("kept", keep=True, to=second)
    assert (session.session_present, session.texts(1)) == (True, ["for the session"])
    assert paho(to=second).subscribe("sensors/1").receive().retain
    assert [job["body"]["text"] for job in api.get("/schedules")["items"]] == ["scheduled"]
    client.send("/queue/once", "repeat", persistent="true", AMQ_DUPLICATE_ID="7")
    assert api.texts("once") == ["original"]
    api.post(f"/transactions/{branch}/commit")
    assert api.texts("prepared") == ["in doubt"]
    assert dds_peer("cyclone").reader("T", durable="persistent").values(1) == [reading(1)]

    first.start()
    wait_until(lambda: probe(first, "/readyz") == 503, "the old node to answer")
    assert first.stop() == 0
