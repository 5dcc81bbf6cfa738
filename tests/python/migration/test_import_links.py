"""The network connectors and JMS bridges of an `activemq.xml`."""

import json
import tomllib

import pytest

from support.broker import trunkline

pytestmark = pytest.mark.trunkline_only("it is about Trunkline's configuration")

LINKED = """<beans>
<bean id="far" class="org.apache.activemq.ActiveMQConnectionFactory">
  <property name="brokerURL" value="failover:(tcp://far:61616,tcp://farther:61616)"/></bean>
<broker brokerName="B">
  <networkConnectors>
    <networkConnector name="hub" uri="static:(tcp://hub:61616)" duplex="true" networkTTL="5" consumerTTL="3"
        userName="link" password="s3cret" decreaseNetworkConsumerPriority="true" conduitSubscriptions="false"
        prefetchSize="10" colour="red">
      <excludedDestinations><queue physicalName="private.>"/><topic physicalName="a,b"/></excludedDestinations>
      <staticallyIncludedDestinations><topic physicalName="news?forceDurable=true"/></staticallyIncludedDestinations>
    </networkConnector>
    <networkConnector name="near" uri="multicast://default?group=g"/>
    <networkConnector name="unsure" uri="static:(tcp://hub:61616)">
      <excludedDestinations><queue physicalName="${secret}"/></excludedDestinations></networkConnector>
    <networkConnector name="bonjour" uri="zeroconf://_activemq_development."/>
  </networkConnectors>
  <jmsBridgeConnectors>
    <jmsQueueConnector outboundQueueConnectionFactory="#far" outboundUsername="app" outboundPassword="s3cret">
      <outboundQueueBridges><outboundQueueBridge outboundQueueName="ORDERS" localQueueName="orders"/>
      </outboundQueueBridges>
      <inboundQueueBridges><inboundQueueBridge inboundQueueName="bills"/></inboundQueueBridges>
    </jmsQueueConnector>
    <jmsTopicConnector outboundTopicConnectionFactory="#far"/>
  </jmsBridgeConnectors>
  <transportConnectors><transportConnector name="openwire" uri="tcp://127.0.0.1:61616" updateClusterClients="true"
    updateClusterFilter="A.*" discoveryUri="multicast://default?group=g&amp;timeToLive=2"/></transportConnectors>
</broker></beans>"""


@pytest.fixture
def imported(tmp_path):
    (tmp_path / "activemq.xml").write_text(LINKED)
    result = trunkline("import", "activemq", tmp_path / "activemq.xml", "--json")
    assert result.returncode == 0, result.stderr
    answer = json.loads(result.stdout)
    assert "s3cret" not in json.dumps(answer["settings"])
    return tomllib.loads(answer["config"]), {it["path"].split("/", 2)[-1]: it["status"] for it in answer["settings"]}


def test_network_connectors_become_networks(imported):
    config, report = imported
    hub = {"uri": "static:(tcp://hub:61616)", "name": "hub", "user": "link", "password": "s3cret", "duplex": True}
    hub |= {"ttl": 3, "prefetch": 10, "decrease_priority": True, "static": ["topic://news"]}
    hub |= {"exclude": ["queue://private.>", "topic://a", "topic://b"]}
    assert config["network"] == [hub, {"uri": "multicast://default?group=g", "name": "near"}]
    assert report["networkConnector[hub]"] == report["networkConnector[hub]/@networkTTL"] == "honoured"
    assert report["networkConnector[hub]/@conduitSubscriptions"] == "approximated"
    for left_out in "networkConnector[hub]/@colour", "networkConnector[unsure]", "networkConnector[bonjour]":
        assert report[left_out] == "unsupported"


def test_a_transport_connector_keeps_its_discovery_and_its_updates(imported):
    config, report = imported
    options = (
        "updateClusterClients=true&updateClusterFilter=A.*&discoveryUri=multicast://default?group%3Dg%26timeToLive%3D2"
    )
    assert config["listeners"][0] == f"tcp://127.0.0.1:61616?{options}"
    assert report["transportConnector[openwire]"] == "honoured"


def test_queue_bridges_become_bridge_queues(imported):
    config, report = imported
    shared = {"uri": "tcp://far:61616", "user": "app", "password": "s3cret"}
    assert config["bridge_queue"] == [
        shared | {"queue": "orders", "remote": "ORDERS", "direction": "out"},
        shared | {"queue": "bills", "remote": "bills", "direction": "in"},
    ]
    assert report["jmsTopicConnector"] == "unsupported"
