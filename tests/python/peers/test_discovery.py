"""Finding brokers through DDS: `trunkline jndi`, `discovery:dds://` and networks of brokers."""

import signal
import subprocess
from pathlib import Path

from support.broker import TRUNKLINE, trunkline
from support.client import texts
from support.waiting import PATIENCE_SECONDS

STOCK_CLIENT = "/usr/share/activemq/lib/*:/usr/share/java/slf4j-nop.jar"


def jndi(domain, *options):
    return trunkline("jndi", "--dds-domain", domain, *options)


def test_the_stock_java_client_loads_what_jndi_prints(bridge, bridged, domain, tmp_path):
    bridged.send("/queue/café orders=1", "found")
    bridged.subscribe("/topic/news")
    printed = jndi(domain)
    assert printed.returncode == 0, printed.stderr
    assert f"java.naming.provider.url=failover:({bridge.url})\n" in printed.stdout
    (tmp_path / "jndi.properties").write_text(printed.stdout)
    source = Path(__file__).with_name("JndiClient.java")
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{tmp_path}:{STOCK_CLIENT}", source]
    assert subprocess.check_output(command, text=True, timeout=PATIENCE_SECONDS) == "topic://news\nfound\n"


def test_a_client_follows_a_failover_and_a_dead_broker_is_not_announced(new_broker, connect_to, start, domain):
    first = new_broker("--dds-domain", str(domain))
    second = new_broker("--dds-domain", str(domain), data=first.data, ports=(8161,))
    assert f"failover:({first.url})\n" in jndi(domain).stdout
    receiver = start(TRUNKLINE, "receive", "orders", "--url", f"discovery:dds://{domain}")
    connect_to(first).send("/queue/orders", "before")
    receiver.wait_until(lambda: receiver.lines, "the first message")

    first.stop(signal.SIGKILL)
    assert f"failover:({second.url})\n" in jndi(domain, "--timeout", 30).stdout
    assert trunkline("send", "orders", "after", "--url", f"discovery:dds://{domain}").returncode == 0
    receiver.wait_until(lambda: "after\n" in receiver.lines, "the second message")

    second.stop(signal.SIGKILL)
    refused = jndi(domain, "--timeout", 0)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "no broker announces itself" in refused.stderr


def test_a_client_can_choose_a_broker_by_its_name(new_broker, connect_to, domain):
    brokers = {name: new_broker("--dds-domain", str(domain), "--name", name) for name in ("north", "south")}
    for name in [*brokers] * 3:
        assert trunkline("send", "orders", name, "--url", f"discovery:dds://{domain}?broker={name}").returncode == 0
    for name, broker in brokers.items():
        assert texts(connect_to(broker).drain("/queue/orders")) == [name] * 3


def test_a_connector_needs_its_broker_to_be_in_the_domain(private_network, tmp_path):
    refused = trunkline("serve", "--data", tmp_path, "--network", "dds://7")
    assert refused.returncode == 1
    assert "--dds-domain 7" in refused.stderr


def test_networked_brokers_find_each_other(new_broker, connect_to, domain):
    options = ("--dds-domain", str(domain), "--network", f"dds://{domain}")
    one, other = (new_broker(*options, "--name", name) for name in ("one", "other"))
    for sender, receiver in ((one, other), (other, one)):
        consumer = connect_to(receiver)
        consumer.subscribe(f"/queue/to.{receiver.host}")
        connect_to(sender).send(f"/queue/to.{receiver.host}", "across")
        assert texts(consumer.take(1)) == ["across"]
