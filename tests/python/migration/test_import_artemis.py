"""`trunkline import artemis`, and `serve` on a `broker.xml` itself."""

import hashlib
import json
import tomllib

import pytest

from support.broker import STOMP_PORT, trunkline
from support.client import Refused, texts

pytestmark = pytest.mark.trunkline_only("it is about Trunkline's configuration")


def permissions(match, roles, kinds="send consume browse createAddress deleteAddress createDurableQueue"):
    each = "".join(f'<permission type="{kind}" roles="{roles}"/>' for kind in kinds.split())
    return f'<security-setting match="{match}">{each}</security-setting>'


def hashed(password):
    salt = bytes(range(32))
    return f"ENC(1024:{salt.hex().upper()}:{hashlib.pbkdf2_hmac('sha1', password, salt, 1024, 64).hex().upper()})"


OPEN = "<security-enabled>false</security-enabled>"
ADDRESSES = """<addresses xmlns="urn:activemq:core">
  <address name="in"><anycast><queue name="work" max-consumers="3"/></anycast></address>
  <address name="news"><multicast><queue name="archive"/></multicast></address>
</addresses>"""
WHOLE = f"""<name>${{broker.name:east}}</name>
<journal-type>ASYNCIO</journal-type><global-max-size>100Mb</global-max-size><colour>red</colour>
<acceptors>
  <acceptor name="all">tcp://0.0.0.0:61616?useEpoll=true;protocols=CORE,AMQP,STOMP,HORNETQ,MQTT,OPENWIRE</acceptor>
  <acceptor name="stomp">tcp://0.0.0.0:${{stomp.port:61613}}?protocols=STOMP;connectionsAllowed=50;odd=1</acceptor>
  <acceptor name="vm">vm://0</acceptor>
</acceptors>
<security-settings>
  {permissions("#", "amq")}{permissions("secret.#", "spies")}{permissions("in", "spies")}
  {permissions("activemq.management", "amq", "manage")}
</security-settings>
<address-settings>
  <address-setting match="#"><dead-letter-address>DLQ</dead-letter-address><expiry-address>Old</expiry-address>
    <max-delivery-attempts>3</max-delivery-attempts><max-size-bytes>-1</max-size-bytes></address-setting>
  <address-setting match="small.*"><max-size-messages>1</max-size-messages>
    <address-full-policy>FAIL</address-full-policy></address-setting>
  <address-setting match="a.#.z"><default-exclusive-queue>true</default-exclusive-queue></address-setting>
</address-settings>
<xi:include href="${{artemis.instance.etc}}/addresses.xml"/>
<diverts><divert name="tap"><address>orders</address><forwarding-address>audit</forwarding-address>
  <filter string="AMQPriority > 5"/></divert></diverts>"""
LINKED = """<connectors><connector name="me">tcp://a:61616</connector><connector name="b">tcp://b:61616</connector>
</connectors><cluster-user>link</cluster-user><cluster-password>s3cret</cluster-password>
<ha-policy><replication><primary/></replication></ha-policy>
<bridges><bridge name="out"><queue-name>q</queue-name><forwarding-address>far</forwarding-address>
  <static-connectors><connector-ref>b</connector-ref></static-connectors></bridge></bridges>
<cluster-connections><cluster-connection name="c"><connector-ref>me</connector-ref><max-hops>2</max-hops>
  <static-connectors><connector-ref>me</connector-ref><connector-ref>b</connector-ref></static-connectors>
</cluster-connection></cluster-connections>"""


@pytest.fixture
def xml(tmp_path):
    (tmp_path / "addresses.xml").write_text(ADDRESSES)
    (tmp_path / "artemis-users.properties").write_text(f"boss = {hashed(b'boss-secret')}\nspy = spy-secret\n")
    (tmp_path / "artemis-roles.properties").write_text("amq = boss\nspies = spy\n")

    def write(core, encoding="utf-8"):
        root = '<configuration xmlns="urn:activemq" xmlns:xi="http://www.w3.org/2001/XInclude">'
        (tmp_path / "broker.xml").write_text(f"{root}<core>{core}</core></configuration>", encoding, newline="\r\n")
        return tmp_path / "broker.xml"

    return write


def imported(path, *options):
    result = trunkline("import", "artemis", path, "--json", *options)
    assert result.returncode == 0, result.stderr
    answer = json.loads(result.stdout)
    assert "secret" not in json.dumps([setting["note"] for setting in answer["settings"]]).replace("secret.", "")
    return tomllib.loads(answer["config"]), {setting["path"]: setting["status"] for setting in answer["settings"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_setting_is_converted_or_reported(xml, encoding):
    config, report = imported(xml(WHOLE, encoding), "-D", "stomp.port=7")
    assert (config["name"], config["memory_limit"]) == ("east", "100Mb")
    assert config["listeners"][:2] == ["auto://0.0.0.0:61616", "stomp://0.0.0.0:7?maximumConnections=50"]
    assert config["destinations"] == ["queue://work", "topic://news"]
    policies = {policy.pop("match"): policy for policy in config["policy"]}
    assert policies["queue://>"].items() >= {"dead_letter_queue": "DLQ", "max_deliveries": 3}.items()
    assert policies["topic://small.*"] == {"max_messages": 1, "when_full": "reject"}
    assert policies["queue://work"] == {"max_consumers": 3}
    assert config["security"]["operators"] == ["amq"]
    expected = {
        "core/journal-type": "approximated",
        "core/colour": "unsupported",
        "core/acceptors/acceptor[all]": "honoured",
        "core/acceptors/acceptor[stomp]": "approximated",
        "core/acceptors/acceptor[vm]": "unsupported",
        "core/address-settings/address-setting[#]/expiry-address": "approximated",
        "core/address-settings/address-setting[a.#.z]": "unsupported",
        "core/addresses/address[news]/multicast/queue[archive]": "unsupported",
        "core/diverts/divert[tap]": "honoured",
    }
    assert {path: report.get(path) for path in expected} == expected


def test_the_broker_behaves_as_the_file_says(xml, new_broker, connect_to):
    broker = new_broker("--config", xml(WHOLE), ports=[STOMP_PORT])

    def log_in(user, password=None):
        return connect_to(broker, headers={"login": user, "passcode": password or f"{user}-secret"})

    with pytest.raises(Refused):
        log_in("boss", hashed(b"boss-secret"))
    boss, spy = log_in("boss"), log_in("spy")
    boss.send("/queue/orders", "plain")
    boss.send("/queue/orders", "urgent", priority="9")
    boss.subscribe("/queue/audit")
    assert texts(boss.take(1)) == ["urgent"]
    spy.send("/queue/in", "routed")
    spy.subscribe("/queue/work")
    assert texts(spy.take(1)) == ["routed"]
    spy.send("/queue/secret.plans", "allowed")
    boss.send("/queue/small.one", "fits")
    for user, queue in [("boss", "secret.plans"), ("boss", "work"), ("spy", "orders"), ("boss", "small.one")]:
        with pytest.raises(Refused):
            log_in(user).send(f"/queue/{queue}", "refused")
    with pytest.raises(Refused):
        log_in("boss").subscribe("/queue/*.plans")


def test_bridges_and_cluster_connections_become_links(xml):
    config, report = imported(xml(LINKED))
    assert config["bridge_queue"] == [{"queue": "q", "uri": "tcp://b:61616", "remote": "far", "direction": "out"}]
    link = {"uri": "static:(tcp://b:61616)", "ttl": 2, "name": "c", "user": "link", "password": "s3cret"}
    assert config["network"] == [link]
    assert [rule["read"] for rule in config["security"]["rule"]] == [["user:link"]]
    assert report["core/ha-policy/replication"] == "unsupported"


def test_the_stock_name_is_not_taken_over(xml):
    config, report = imported(xml("<name>0.0.0.0</name>"))
    assert (config.get("name"), report["core/name"]) == (None, "approximated")


def test_patterns_are_read_in_the_files_own_syntax(xml):
    syntax = "<wildcard-addresses><any-words>></any-words><single-word>+</single-word></wildcard-addresses>"
    setting = '<address-setting match="a.+.>"><default-exclusive-queue>true</default-exclusive-queue></address-setting>'
    config, _ = imported(xml(f"{OPEN}{syntax}<address-settings>{setting}</address-settings>"))
    assert config["policy"][0] == {"match": "queue://a.*.>", "exclusive": True}
    assert config["security"] == {"allow_anonymous": True}


def test_a_mapped_role_is_not_mapped_again(xml):
    mappings = '<role-mapping from="spies" to="staff"/><role-mapping from="staff" to="amq"/>'
    config, _ = imported(xml(f"<security-settings>{mappings}</security-settings>"))
    assert [user["groups"] for user in config["security"]["user"] if user["name"] == "spy"] == [["spies", "staff"]]


def test_without_the_files_of_users_nobody_is_admitted(xml, tmp_path, new_broker, connect_to):
    (tmp_path / "artemis-users.properties").unlink()
    assert imported(xml(WHOLE))[1]["security/users"] == "unsupported"
    broker = new_broker("--config", xml(WHOLE), ports=[STOMP_PORT])
    for headers in ({}, {"login": "nobody"}, {"login": "nobody", "passcode": ""}):
        with pytest.raises(Refused):
            connect_to(broker, headers=headers)


@pytest.mark.parametrize(
    ("core", "cause"),
    [
        (f"<security-settings>{permissions('#', 'a')}{permissions('x.#.y', 'b')}</security-settings>", "withholds"),
        (f"<security-settings>{permissions('#', 'a')}{permissions('x*', 'b')}</security-settings>", "whole words"),
        (f"<security-settings>{permissions('#', '${role}')}</security-settings>", "${role} has no value"),
        (f"<security-settings>{permissions('#', 'a', 'sned')}</security-settings>", "sned"),
        ('<security-settings><security-setting-plugin class-name="L"/></security-settings>', "security-setting-plugin"),
        ('<security-settings><xi:include href="absent.xml"/></security-settings>', "absent.xml"),
        ('<acceptors><acceptor name="a">tcp://h:1?securityDomain=d</acceptor></acceptors>', "securityDomain"),
        ("<acceptors><acceptor>tcp://h:1?sslEnabled=true;keyStorePassword=ENC(1)</acceptor></acceptors>", "masked"),
        ('<broker-plugins><broker-plugin class-name="a.AuthorizationPlugin"/></broker-plugins>', "Java code"),
        ('<xi:include href="broker.xml"/>', "include itself"),
        ("<name>", "broker.xml:1"),
    ],
)
def test_what_would_be_unsafe_or_is_broken_ends_the_import(xml, core, cause):
    result = trunkline("import", "artemis", xml(core))
    assert (result.returncode, result.stdout, cause in result.stderr) == (1, "", True), result.stderr


def test_the_other_products_file_is_told_apart(xml, tmp_path):
    assert "trunkline import artemis" in trunkline("import", "activemq", xml(OPEN)).stderr
    (tmp_path / "classic.xml").write_text("<beans><broker/></beans>")
    assert "trunkline import activemq" in trunkline("import", "artemis", tmp_path / "classic.xml").stderr
