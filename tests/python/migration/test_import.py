"""`trunkline import activemq`, and `serve` on the XML itself."""

import json
import stat
import tomllib

import pytest

from support.broker import STOMP_PORT, refusal, trunkline
from support.client import Disconnected, Refused, texts

pytestmark = pytest.mark.trunkline_only("it is about Trunkline's configuration")

CONNECTORS = """<transportConnectors>
  <transportConnector name="openwire"
    uri="tcp://0.0.0.0:61616?maximumConnections=10&amp;wireFormat.maxFrameSize=1048576"/>
  <transportConnector name="stomp" uri="stomp://0.0.0.0:${stomp.port:61613}?transport.soTimeout=1"
    enableStatusMonitor="true"/>
  <transportConnector name="vm" uri="vm://localhost"/>
</transportConnectors>"""
SECURED = f"""<beans xmlns="http://www.springframework.org/schema/beans" xmlns:amq="http://activemq.apache.org/schema/core">
<bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer">
  <property name="locations"><value>file:${{activemq.conf}}/credentials.properties</value></property>
</bean>
<bean id="logins" class="org.apache.activemq.security.SimpleAuthenticationPlugin"><property name="users"><list>
  <amq:authenticationUser username="app" password="${{app.password}}" groups="apps, others"/>
</list></property></bean>
<amq:broker brokerName="café" colour="red">
  <plugins><ref bean="logins"/><authorizationPlugin><map><authorizationMap><authorizationEntries>
    <authorizationEntry queue="in,out,Consumer.>" read="apps" write="apps" admin="apps"/>
    <authorizationEntry topic="VirtualTopic.>" write="apps" admin="apps"/>
  </authorizationEntries></authorizationMap></map></authorizationPlugin></plugins>
  <destinations><queue physicalName="Consumer.A.VirtualTopic.T"/></destinations>
  <destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
    <virtualTopic name="VirtualTopic.>"/>
    <compositeQueue name="in">
      <forwardTo><filteredDestination queue="out" selector="n = '1'"/></forwardTo></compositeQueue>
  </virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>
  <systemUsage><systemUsage><memoryUsage><memoryUsage limit="64 mb"/></memoryUsage></systemUsage></systemUsage>
  {CONNECTORS}
</amq:broker>
<import resource="absent.xml"/>
</beans>"""
JAAS = """/* two ways in */ activemq {
  org.apache.activemq.jaas.PropertiesLoginModule sufficient // first
    org.apache.activemq.jaas.properties.user="u.properties" org.apache.activemq.jaas.properties.group="g.properties";
  org.apache.activemq.jaas.GuestLoginModule sufficient;
};
certs { org.apache.activemq.jaas.TextFileCertificateLoginModule required
  org.apache.activemq.jaas.textfiledn.user="dn.properties" org.apache.activemq.jaas.textfiledn.group="g.properties"; };
directory { org.apache.activemq.jaas.LDAPLoginModule required connectionURL="ldap://localhost"; };
lost { org.apache.activemq.jaas.PropertiesLoginModule required
  org.apache.activemq.jaas.properties.user="lost.properties"; };
"""


@pytest.fixture
def xml(tmp_path):
    files = {"credentials.properties": "app.password = s3cret\n", "login.config": JAAS, "u.properties": "ann=pw\n"}
    files |= {"g.properties": "apps=ann, bob\n", "dn.properties": "bob=CN=bob, O=Example\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    def write(content):
        path = tmp_path / "activemq.xml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def imported(path, *options):
    """The configuration, and the report by path."""
    result = trunkline("import", "activemq", path, "--json", *options)
    assert result.returncode == 0, result.stderr
    answer = json.loads(result.stdout)
    assert sorted(answer) == ["config", "settings"]
    assert all(sorted(setting) == ["note", "path", "status"] for setting in answer["settings"])
    return tomllib.loads(answer["config"]), {setting["path"]: setting for setting in answer["settings"]}


def failure(path):
    result = trunkline("import", "activemq", path)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


def test_each_setting_is_reported_and_no_password_is(xml):
    config, report = imported(xml(SECURED), "-D", "stomp.port=7")
    assert config["listeners"] == [
        "tcp://0.0.0.0:61616?maximumConnections=10&wireFormat.maxFrameSize=1048576",
        "stomp://0.0.0.0:7",
        "http://127.0.0.1:8161",
    ]
    assert (config["name"], config["memory_limit"]) == ("café", "64 mb")
    assert config["security"]["user"] == [{"name": "app", "password": "s3cret", "groups": ["apps", "others"]}]
    connectors = [setting for path, setting in report.items() if "transportConnector" in path]
    assert [setting["status"] for setting in connectors] == ["honoured", "approximated", "unsupported"]
    assert "soTimeout" in connectors[1]["note"]
    assert "enableStatusMonitor" in connectors[1]["note"]
    assert report["broker/@colour"]["status"] == report["import[absent.xml]"]["status"] == "unsupported"
    assert "s3cret" not in json.dumps(report)


def test_the_broker_serves_the_xml_and_logs_what_it_does_not_honour(xml, new_broker, connect_to):
    broker = new_broker("--config", xml(SECURED), ports=[STOMP_PORT])
    assert "broker/@colour is unsupported" in broker.output()
    with pytest.raises((Refused, Disconnected)):
        connect_to(broker)
    client = connect_to(broker, headers={"login": "app", "passcode": "s3cret"})
    client.send("/queue/in", "routed", n="1")
    client.send("/topic/VirtualTopic.T", "copied")
    assert texts(client.drain("/queue/out") + client.drain("/queue/Consumer.A.VirtualTopic.T")) == ["routed", "copied"]
    with pytest.raises(Refused):
        client.send("/queue/other", "refused")


def test_check_takes_the_xml(xml):
    result = trunkline("check", xml(SECURED))
    assert (result.returncode, "broker/@colour is unsupported" in result.stderr) == (0, True)
    result = trunkline("check", xml("<broker><plugins><shiroPlugin/></plugins></broker>"))
    assert (result.returncode, "shiroPlugin" in result.stderr) == (1, True)


def test_an_open_broker_imports_but_does_not_start_open(xml, tmp_path):
    path, output = xml(f"<broker>{CONNECTORS}</broker>"), tmp_path / "trunkline.toml"
    assert "--allow-anonymous" in trunkline("import", "activemq", path, "--output", output).stderr
    assert stat.S_IMODE(output.stat().st_mode) == 0o600
    for config in path, output:
        assert "there are no users" in refusal(tmp_path, "--config", config)


@pytest.mark.parametrize(
    "content",
    [
        SECURED.encode("utf-8-sig"),
        SECURED.encode("utf-16"),
        SECURED.encode("utf-16-be"),
        SECURED.replace("\n", "\r\n"),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>' + SECURED).encode("latin-1"),
        '\n<!-- a licence -- or two -->\ntitle\n<?xml version="1.0"?><!DOCTYPE beans SYSTEM "beans.dtd">' + SECURED,
    ],
    ids=["bom", "utf-16", "utf-16-be", "crlf", "latin-1", "prologue"],
)
def test_files_are_read_as_people_save_them(xml, content):
    assert imported(xml(content)) == imported(xml(SECURED))


def test_a_narrow_policy_does_not_inherit_from_a_wide_one(xml):
    config, _ = imported(
        xml("""<broker schedulePeriodForDestinationPurge="1000"><destinationPolicy><policyMap><policyEntries>
        <policyEntry queue=">" gcInactiveDestinations="true" inactiveTimoutBeforeGC="30000"><deadLetterStrategy>
          <individualDeadLetterStrategy queuePrefix="DLQ." processExpired="false"/></deadLetterStrategy></policyEntry>
        <policyEntry queue="a.>" prioritizedMessages="true"/>
        <policyEntry topic=">"><subscriptionRecoveryPolicy><lastImageSubscriptionRecoveryPolicy/>
          </subscriptionRecoveryPolicy></policyEntry>
        </policyEntries></policyMap></destinationPolicy></broker>""")
    )
    wide, narrow, topics = config["policy"]
    assert (wide["idle_timeout"], wide["dead_letter_prefix"], wide["dead_letter_expired"]) == ("30s", "DLQ.", False)
    assert (narrow["idle_timeout"], narrow["dead_letter"], narrow["dead_letter_expired"]) == ("36500d", "shared", True)
    assert topics == {"match": "topic://>", "recover_count": 1}


def test_jaas_gives_users_groups_guests_and_certificates(xml):
    plugin = '<jaasDualAuthenticationPlugin configuration="activemq" sslConfiguration="certs"/>'
    security = imported(xml(f"<broker><plugins>{plugin}</plugins></broker>"))[0]["security"]
    assert security["user"] == [
        {"name": "ann", "password": "pw", "groups": ["apps"]},
        {"name": "bob", "certificates": ["CN=bob, O=Example"], "groups": ["apps"]},
    ]
    assert (security["allow_anonymous"], security["anonymous_groups"]) == (True, ["guests"])


def simple(attributes):
    user = f'<authenticationUser username="a" {attributes}/>'
    return f"<plugins><simpleAuthenticationPlugin><users>{user}</users></simpleAuthenticationPlugin></plugins>"


@pytest.mark.parametrize(
    ("inside", "named"),
    [
        ('<plugins><jaasAuthenticationPlugin configuration="directory"/></plugins>', "LDAPLoginModule"),
        ('<plugins><jaasAuthenticationPlugin configuration="lost"/></plugins>', "lost.properties"),
        ("<plugins><jaasAuthenticationPlugin/></plugins>", "jaasAuthenticationPlugin"),
        ('<plugins><bean class="org.apache.activemq.shiro.ShiroPlugin"/></plugins>', "ShiroPlugin"),
        ('<plugins><bean class="com.example.StatisticsBrokerPlugin"/></plugins>', "com.example.Statistics"),
        ('<plugins><ref bean="elsewhere"/></plugins>', "elsewhere"),
        (
            "<plugins><authorizationPlugin><map><cachedLDAPAuthorizationMap/></map></authorizationPlugin></plugins>",
            "LDAP",
        ),
        ("<plugins><authorizationPlugin/></plugins>", "authorizationPlugin"),
        ("<plugin><simpleAuthenticationPlugin/></plugin>", "simpleAuthenticationPlugin"),
        (simple('password="ENC(abc)"'), "encrypted"),
        (simple('password="${no.such.value}"'), "${no.such.value}"),
        (simple('password="b" grups="c"'), "grups"),
        ('<sslContext><sslContext crlPath="a.crl"/></sslContext>', "crlPath"),
        ('<transportConnector uri="ssl://localhost:1?transport.verifyHostName=true"/>', "verifyHostName"),
        ('<transportConnector uri="ssl://localhost:1?needClientAuth=${no.such.value}"/>', "needClientAuth"),
        ('<messageAuthorizationPolicy><bean class="a.B"/></messageAuthorizationPolicy>', "messageAuthorizationPolicy"),
    ],
)
def test_a_security_setting_is_never_dropped(xml, inside, named):
    assert named in failure(xml(f"<broker>{inside}</broker>"))


def test_text_cannot_become_toml(xml):
    name = 'a\\"\n[security]\nallow_anonymous = true\x7f'
    config, _ = imported(xml('<broker brokerName="${name}"/>'), "-D", f"name={name}")
    assert config == {"name": name}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<!DOCTYPE b [<!ENTITY e SYSTEM "u.properties">]>\n<broker brokerName="&e;"/>', ":2: in brokerName"),
        ('<!DOCTYPE b [<!ENTITY e "x">]><broker>&e;</broker>', "entities are never resolved"),
        ("<beans>\n<broker>\n</beans>", ":3:"),
        ("<broker>" + "<a>" * 100_000, "deep"),
        ('<beans><bean id="a" p="#a"/><broker p="#a"/></beans>', "circle"),
        (b'<broker brokerName="\xe9"/>', "save it as UTF-8"),
        ("<beans/>", "no <broker>"),
    ],
    ids=["external", "internal", "unclosed", "deep", "circle", "encoding", "empty"],
)
def test_a_bad_file_is_refused_with_its_cause(xml, content, cause):
    assert cause in failure(xml(content))


def test_multi_kahadb_becomes_separate_stores(xml):
    journal = "<persistenceAdapter><kahaDB {}/></persistenceAdapter>"
    config, report = imported(
        xml(f"""<broker><persistenceAdapter><mKahaDB directory="/var/kahadb">
          <filteredPersistenceAdapters>
            <filteredKahaDB queue="orders.>">{journal.format('directory="/mnt/fast"')}</filteredKahaDB>
            <filteredKahaDB topic=">" perDestination="true">{journal.format("")}</filteredKahaDB>
            <filteredKahaDB>{journal.format("")}</filteredKahaDB>
          </filteredPersistenceAdapters>
          <locker><shared-file-locker lockAcquireSleepInterval="1000"/></locker>
        </mKahaDB></persistenceAdapter></broker>""")
    )
    assert config["separate_store"] == [
        {"name": "queue-orders-1", "match": ["queue://orders.>"], "directory": "/mnt/fast/trunkline"},
        {"name": "topic-2", "match": ["topic://>"]},
    ]
    statuses = {path.rpartition("/")[2]: setting["status"] for path, setting in report.items()}
    assert statuses["filteredKahaDB[queue=orders.>]"] == statuses["shared-file-locker"] == "honoured"
    assert statuses["filteredKahaDB[topic=>]"] == "approximated"


@pytest.mark.parametrize(
    ("kind", "properties", "store"),
    [
        (
            "org.apache.commons.dbcp2.BasicDataSource",
            {"url": "jdbc:postgresql://db:6432/mq?ssl=true&amp;loginTimeout=3", "username": "app"},
            "postgres://app:s3cret%40@db:6432/mq?sslmode=verify-full",
        ),
        (
            "org.postgresql.ds.PGPoolingDataSource",
            {"serverName": "db", "portNumber": "0", "databaseName": "mq", "user": "app"},
            "postgres://app:s3cret%40@db:5432/mq",
        ),
        ("org.apache.commons.dbcp2.BasicDataSource", {"url": "jdbc:mysql://db/mq"}, None),
    ],
)
def test_a_jdbc_store_on_postgresql_becomes_the_store(xml, kind, properties, store):
    properties = properties | {"password": "s3cret@"}
    source = "".join(f'<property name="{name}" value="{value}"/>' for name, value in properties.items())
    config, report = imported(
        xml(f"""<beans><bean id="source" class="{kind}">{source}</bean>
          <broker><persistenceAdapter><jdbcPersistenceAdapter dataSource="#source" lockKeepAlivePeriod="5000">
            <locker><lease-database-locker/></locker>
          </jdbcPersistenceAdapter></persistenceAdapter></broker></beans>""")
    )
    assert config.get("store") == store
    adapter = report["broker/persistenceAdapter/jdbcPersistenceAdapter"]
    assert adapter["status"] == ("honoured" if store else "unsupported")
    assert "s3cret" not in json.dumps(report)


def test_a_connectors_habits_are_kept(xml):
    uri = "tcp://0.0.0.0:61616?wireFormat.maxInactivityDuration=0"
    connector = f'<transportConnector name="a" uri="{uri}" allowLinkStealing="true"/>'
    config, report = imported(xml(f"<broker><transportConnectors>{connector}</transportConnectors></broker>"))
    assert config["listeners"][0] == f"{uri}&allowLinkStealing=true"
    assert [it["status"] for path, it in report.items() if "transportConnector[" in path] == ["honoured"]


def test_connectors_over_http_and_udp_become_their_listeners(xml):
    uris = ["http://0.0.0.0:8080?transport.readCheckTime=5000", "https://0.0.0.0:8443", "udp://0.0.0.0:61616"]
    connectors = "".join(f'<transportConnector name="{uri[:5]}" uri="{uri}"/>' for uri in uris)
    config, report = imported(xml(f"<broker><transportConnectors>{connectors}</transportConnectors></broker>"))
    assert config["listeners"][:3] == [f"openwire+{uris[0]}", f"openwire+{uris[1]}", uris[2]]
    assert [it["status"] for path, it in report.items() if "transportConnector[" in path] == ["honoured"] * 3
    assert "tls/certificate" in report
