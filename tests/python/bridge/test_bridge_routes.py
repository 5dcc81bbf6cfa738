"""Routes between DDS topics and any destination, and between domains."""

import json
import signal
import struct

import pytest

from support.bridge_fixtures import numbers, values
from support.broker import refusal, trunkline, unused_host
from support.client import DEAD_LETTERS, Refused
from support.dds import PEERS, reading
from support.logins import PROTOCOLS, Denied, Http
from support.secured import Secured, rule, users

TYPE = f'idl = "{PEERS}/reading.idl"\ntype = "interop::Reading"\n'


def route(destination="queue://q", more="", topic="T"):
    return f'[[dds.route]]\ntopic = "{topic}"\ndestination = "{destination}"\n{more}\n'


def test_a_pattern_fills_queues_with_filtered_and_renamed_samples(new_bridge, connect_to, foreign):
    more = 'direction = "from_dds"\npartition = "plant"\nfilter = "value > 1"\nrename = { value = "level" }'
    bridge = new_bridge(route("queue://in.{topic}", more, topic="S*"))
    outside, inside = foreign.writer("S1", partitions=["office"]), foreign.writer("S1", partitions=["plant"])
    inside.write(reading(1), reading(2), readers=1)
    outside.write(reading(3))
    inside.write(reading(4))
    inside.wait_for_acknowledgement()
    bridge.restart(signal.SIGTERM)
    received = connect_to(bridge).drain("/queue/in.S1")
    assert values(received) == [{"sensor": 1, "level": level, "text": ""} for level in (2, 4)]
    assert [message.headers["level"] for message in received] == ["2", "4"]


def test_a_queue_waits_for_a_reader_and_dead_letters_what_does_not_fit_it(new_bridge, connect_to, foreign):
    client = connect_to(new_bridge(route(more='direction = "to_dds"\nrename = { value = "level" }')))
    client.send_all(
        "/queue/q", ['{"sensor":1,"level":1,"text":""}', "{}", '{"sensor":1,"level":2,"text":""}'], persistent="true"
    )
    assert foreign.reader("T").values(2) == [reading(1), reading(2)]
    client.subscribe(DEAD_LETTERS)
    assert client.receive().body == b"{}"


def test_a_queued_message_that_its_reader_never_acknowledged_goes_to_the_next(new_bridge, connect_to, dds_peer):
    client = connect_to(new_bridge(route(more='direction = "to_dds"')))
    first = dds_peer("cyclone", lease_ms=4000)
    reader = first.reader("T")
    client.send("/queue/q", json.dumps(reading(1)))
    reader.values(1)
    first.kill()
    client.send("/queue/q", json.dumps(reading(2)))
    client.subscribe("/topic/ActiveMQ.Advisory.Consumer.Queue.q")
    while client.receive().headers["consumerCount"] != "0":
        pass
    second = dds_peer("cyclone").reader("T")
    client.send("/queue/q", json.dumps(reading(3)))
    second.peer.wait_until(lambda: reading(3) in second.values(), "the last message")
    assert second.values()[-2:] == [reading(2), reading(3)]


def test_a_queue_in_both_directions_does_not_echo(new_bridge, connect_to, cyclone):
    client = connect_to(new_bridge(route(more=TYPE), idl=False))
    reader, writer = cyclone.reader("T", partitions=["out"]), cyclone.writer("T", partitions=["in"])
    writer.write(reading(1), readers=1)
    writer.wait_for_acknowledgement()
    client.send("/queue/q", json.dumps(reading(2)))
    assert reader.values(1) == [reading(2)]
    client.subscribe("/queue/q", selector="value = 1")
    assert numbers([client.receive()]) == [1]


def test_a_route_with_a_type_refuses_a_misfit_before_there_is_a_reader(new_bridge, connect_to):
    with pytest.raises(Refused, match="`sensor`"):
        connect_to(new_bridge(route(more=TYPE))).send("/queue/q", '{"sensor": "x"}')


def test_a_route_goes_by_the_flags(new_bridge, connect_to, tmp_path):
    bridge = new_bridge(route(more='type = "interop::Reading"'))
    with pytest.raises(Refused, match="`sensor`"):
        connect_to(bridge).send("/queue/q", '{"value": 1, "text": ""}')
    (tmp_path / "t.toml").write_text('[[dds.route]]\ntopic = "T"\nto_domain = 7\n')
    assert "own domain" in refusal(tmp_path, "--config", "t.toml", "--dds-domain", "7")


def test_a_queue_has_what_was_acknowledged_before_a_kill(new_bridge, connect_to, foreign):
    bridge = new_bridge(route(more='direction = "from_dds"\nfilter = "value < 500"'))
    writer = foreign.writer("T")
    writer.write(*map(reading, range(500)), readers=1)
    writer.wait_for_acknowledgement()
    writer.write(reading(500))
    writer.wait_for_acknowledgement()
    bridge.restart(signal.SIGKILL)
    client = connect_to(bridge)
    client.subscribe("/queue/q")
    assert numbers(client.take(500)) == list(range(500))


def test_raw_cdr_crosses_both_ways(new_bridge, connect_to, cyclone):
    client = connect_to(new_bridge(route("topic://raw", 'body = "cdr"')))
    reader = cyclone.reader("T", partitions=["out"])
    reader.wait_for_status(matched=1)
    client.subscribe("/topic/raw")
    cyclone.writer("T", xcdr=1).write(reading(5, text="abc"), readers=1)
    payload = client.receive().body
    assert payload == b"\0\1\0\0" + struct.pack("<iiI4s", 1, 5, 4, b"abc")
    client.send("/topic/raw", payload, {"content-length": len(payload)})
    assert reader.values(1) == [reading(5, text="abc")]


def test_priority_lifespan_and_reliability_cross_as_policies(new_bridge, connect_to, cyclone):
    out = connect_to(new_bridge(route("topic://out", 'direction = "to_dds"')))
    into = connect_to(new_bridge(route("topic://in", 'direction = "from_dds"')))
    into.subscribe("/topic/in")
    cyclone.writer("T", reliable=False).write(reading(0), readers=1)
    assert "persistent" not in into.receive().headers
    for _ in range(1000):
        out.send("/topic/out", json.dumps(reading(1)), priority="7", timestamp="4000000000000", expires="4000000060000")
        out.send("/topic/idle", "")
        if not into.inbox.messages.empty() and (headers := into.receive().headers)["priority"] == "7":
            break
    assert (headers["priority"], headers["expires"], headers["persistent"]) == ("7", "4000000060000", "true")


def test_a_policy_that_cannot_match_is_logged_with_what_to_do(new_bridge, cyclone):
    bridge = new_bridge(route(more='direction = "from_dds"\nreliability = "reliable"'))
    cyclone.writer("T", reliable=False)
    bridge.wait_for_output("the writer offers best effort, but the reader requests reliable; change that")


@pytest.mark.parametrize("broker_count", [1, 2])
def test_a_route_joins_two_domains_without_a_loop(new_bridge, dds_peer, domain, broker_count):
    other = domain % 100 + 1
    for _ in range(broker_count):
        new_bridge(f'[[dds.route]]\ntopic = "T*"\nto_domain = {other}\n')
    near, far = dds_peer("cyclone"), dds_peer("fastdds", other)
    writer, at_home = near.writer("T", durable=True, partitions=["in"]), near.reader("T", partitions=["out"])
    writer.write(reading(1))
    abroad = far.reader("T", durable=True, partitions=["out"])
    assert abroad.values(broker_count) == [reading(1)] * broker_count
    writer.dispose(reading(1))
    assert abroad.ended("disposed") == [reading(1)]
    far.writer("T", durable=True, partitions=["in"]).write(reading(2, sensor=2))
    assert at_home.values(broker_count) == [reading(2, sensor=2)] * broker_count


def test_only_the_brokers_own_domain_listens(new_bridge, domain, tmp_path):
    other = domain % 100 + 1
    text = f'[dds]\nlisten = ["tcp://{unused_host()}:7300"]\n[[dds.route]]\ntopic = "T"\nto_domain = {other}\n'
    new_bridge(text).stop()
    (tmp_path / "t.toml").write_text(text.replace("[dds]", "[dds]\nudp = false"))
    options = ["--config=t.toml", f"--dds-domain={domain}", f"--listen=stomp://{unused_host()}:61613"]
    assert f"nobody can reach DDS domain {other}" in refusal(tmp_path, *options)
    (tmp_path / "t.toml").write_text(text.replace("[dds]", f"[dds]\nudp = false\ndomain = {domain}"))
    assert f"nobody can reach DDS domain {other}" in trunkline("check", "t.toml", cwd=tmp_path).stderr


def test_each_right_on_a_bridged_topic_is_refused_on_each_protocol(new_bridge, cleanup, cyclone):
    rules = rule("topic://dds.T", read="user:reader", write="user:writer", admin="*")
    site, reader = Secured(new_bridge(users(reader="", writer="") + rules), cleanup), cyclone.reader("T")
    listener = site.login("reader")
    listener.listen("topic://dds.T")
    # The bridge knows the reader once it has answered a writer that the peer made later.
    cyclone.writer("T").write(reading(0), readers=2)
    listener.get()
    protocols = [*PROTOCOLS, Http]
    for number, protocol in enumerate(protocols, 1):
        for pattern in ("topic://dds.T", "topic://dds.>"):
            with pytest.raises(Denied):
                site.login("writer", protocol).listen(pattern)
        with pytest.raises(Denied):
            site.login("reader", protocol).put("topic://dds.T", json.dumps(reading(-1)))
        site.login("writer", protocol).put("topic://dds.T", json.dumps(reading(number)))
    assert reader.values(len(protocols) + 1) == [reading(number) for number in range(len(protocols) + 1)]


def test_the_bridge_has_the_rights_of_its_user(new_bridge, connect_to, cyclone):
    bridge = new_bridge("""
        [dds]
        user = "bridge"
        [[security.user]]
        name = "ann"
        password = "correct horse"
        [[security.rule]]
        match = "topic://dds.>"
        read = ["user:ann"]
        admin = ["user:ann"]
        [[security.rule]]
        match = "topic://dds.Open"
        write = ["user:bridge"]
        read = ["user:ann"]
        admin = ["user:ann", "user:bridge"]
    """)
    client = connect_to(bridge, headers={"login": "ann", "passcode": "correct horse"})
    client.subscribe("/topic/dds.>")
    cyclone.writer("Shut").write(reading(1), readers=1)
    bridge.wait_for_output("is not authorized")
    cyclone.writer("Open").write(reading(2), readers=1)
    assert numbers([client.receive()]) == [2]
    with pytest.raises(Refused, match="not authorized"):
        client.send("/topic/dds.Open", json.dumps(reading(3)))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('[[dds.route]]\ntopic = "T"', 1, "`destination` is missing"),
        (route(more="domain = 1") + route(topic="U"), 5, "--dds-domain"),
        (route(topic="T*"), 3, "{topic}"),
        (route("topic://a.>"), 3, "pattern"),
        (route(more='direction = "in"'), 4, "from_dds"),
        (route(more="domain = 233"), 4, "232"),
        (route(more="to_domain = 1"), 3, "to_domain"),
        (route(more='filter = "(value > 1"'), 4, "invalid filter"),
        (route(more='selector = "a ="'), 4, "selector"),
        (route(more='idl = "absent.idl"'), 4, "absent.idl"),
        (route(more=TYPE.replace("::Reading", "::Raeding")), 5, "interop::Reading"),
        (route(more=TYPE + 'filter = "speed > 1"'), 6, "speed"),
        (route(more=TYPE + 'rename = { speed = "s" }'), 6, "no member `speed`"),
        (route(more=TYPE + 'rename = { value = "text" }'), 6, "two members"),
    ],
)
def test_an_invalid_route_is_refused_with_its_line(tmp_path, text, line, cause):
    (tmp_path / "t.toml").write_text(text)
    complaint = refusal(tmp_path, "--config", "t.toml")
    assert f"t.toml:{line}:" in complaint
    assert cause in complaint
