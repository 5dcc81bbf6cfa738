"""Client ids, durable subscriptions and MQTT sessions belong to a user."""

import pytest
from proton import symbol
from proton.reactor import DurableSubscription

from support.client import texts
from support.logins import PROTOCOLS, Amqp, Denied, Mqtt3, Mqtt5, NotAdmitted
from support.secured import change_user, rule, users

pytestmark = pytest.mark.trunkline_only("ActiveMQ lets any user take over a subscription")


class Shared(DurableSubscription):
    def apply(self, link):
        super().apply(link)
        capabilities = link.source.capabilities
        capabilities.put_array(False, capabilities.SYMBOL)
        capabilities.enter()
        for capability in ("topic", "shared", "global"):
            capabilities.put_symbol(symbol(capability))
        capabilities.exit()


def durable(name):
    return {"activemq.subscriptionName": name}


@pytest.mark.parametrize("protocol", [Mqtt3, Mqtt5])
def test_only_the_same_user_takes_over_a_connection(ruled, protocol, name):
    ann = ruled.login("ann", protocol, client_id=name)
    with pytest.raises(NotAdmitted, match="Not authorized"):
        ruled.login("bob", protocol, client_id=name)
    ann.put(f"topic://open.{name}", "still here")
    ruled.login("ann", protocol, client_id=name)
    with pytest.raises(Denied):
        ann.get()


def test_sessions_and_subscriptions_stay_their_users_across_a_crash(secure):
    site = secure(users(ann="", bob=""))
    mqtt, stomp = site.login("ann", Mqtt5, client_id="device", keep=True), site.login("ann", client_id="app")
    mqtt.listen("topic://news")
    stomp.subscribe("/topic/news", durable("daily"))
    mqtt.close()
    stomp.disconnect()
    site.login("bob").send("/topic/news", "kept", persistent="true")
    site.broker.restart()
    for protocol in PROTOCOLS:
        for client_id in ("device", "app"):
            with pytest.raises(NotAdmitted):
                site.login("bob", protocol, client_id=client_id)
    assert site.login("ann", Mqtt5, client_id="device", keep=True).get() == "kept"
    stomp = site.login("ann", client_id="app")
    subscription = stomp.subscribe("/topic/news", durable("daily"))
    assert stomp.get() == "kept"
    stomp.unsubscribe(subscription)
    stomp.unsubscribe(subscription, durable("daily"))
    stomp.disconnect()
    site.audited(event="remove", user="ann", target="subscription daily")
    site.login("bob", client_id="app")


def test_stomp_1_0_cannot_remove_anothers_subscription_by_its_name(ruled, name):
    topic, ann = f"/topic/open.{name}", ruled.login("ann", client_id=name)
    ann.unsubscribe(ann.subscribe(topic, durable(name)))
    ann.send(topic, "kept", persistent="true")
    with pytest.raises(Denied):
        ruled.login("bob", version="1.0").unsubscribe("any", durable(name))
    ann.subscribe(topic, durable(name))
    assert texts(ann.until_marker(topic)) == ["kept"]


def test_a_global_subscription_may_be_joined_and_not_replaced(ruled, name):
    topic = f"topic://open.{name}"
    ann = ruled.login("ann", Amqp)
    ann.listen(topic, name=name, options=Shared())
    ann.close()
    ruled.login("boss").put(topic, "kept")
    with pytest.raises(Denied):
        ruled.login("bob", Amqp).listen(f"{topic}.other", name=name, options=Shared())
    bob = ruled.login("bob", Amqp)
    bob.listen(topic, name=name, options=Shared())
    assert bob.get() == "kept"


def test_an_mqtt_shared_subscription_needs_the_right_to_read(ruled, name):
    with pytest.raises(Denied):
        ruled.login("bob", Mqtt5).listen(f"$share/team/home/ann/{name}")
    ruled.login("ann", Mqtt5).listen(f"$share/team/home/ann/{name}")


def test_a_removed_users_session_is_free_and_empty(secure):
    site = secure(users(bob=""))
    change_user(site.broker.data, "add", "ann")
    ann = site.login("ann", Mqtt5, client_id="device", keep=True)
    ann.listen("topic://news")
    ann.close()
    change_user(site.broker.data, "rm", "ann")
    assert not site.login("bob", Mqtt5, client_id="device", keep=True).session_present


def test_a_resumed_session_loses_what_its_user_may_no_longer_read(secure, tmp_path):
    def configuration(*patterns):
        return users(ann="", boss="") + rule(*patterns, read="*") + rule("topic://>", write="user:boss", admin="*")

    site = secure(configuration("topic://>"))
    ann = site.login("ann", Mqtt5, client_id="device", keep=True)
    for topic in ("secret", "$share/team/secret", "public"):
        ann.listen(topic)
    ann.close()
    for topic in ("secret", "public"):
        site.login("boss", Mqtt5).put(topic, topic)
    (tmp_path / "trunkline.toml").write_text(configuration("topic://public"))
    site.broker.restart()
    ann = site.login("ann", Mqtt5, client_id="device", keep=True)
    site.login("boss", Mqtt5).put("public", "last")
    assert (ann.session_present, ann.get(), ann.get()) == (True, "public", "last")
