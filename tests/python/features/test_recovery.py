"""What a retroactive consumer gets: the retained message, and what the recovery policies keep."""

import pytest

from support.client import texts
from support.site import without_transaction
from support.waiting import wait_until

RETAIN = {"ActiveMQ.Retain": "true"}
configured = pytest.mark.trunkline_only("sets a policy")


def recovered(site, topic, **headers):
    """The marker goes to another member of a composite, where no policy keeps it."""
    marker_topic = f"{topic.rstrip('.>')}-marker"
    subscriber = site.listen(f"{topic},{marker_topic}", {"activemq.retroactive": "true"}, **headers)
    messages = subscriber.until_marker(marker_topic, persistent="true", colour="red")
    subscriber.disconnect()
    return messages


@pytest.mark.differs("A header is enough to retain a message; ActiveMQ needs a boolean, which STOMP cannot send.")
def test_last_retained_message_goes_to_retroactive_consumers_until_it_is_cleared(site, topic):
    site.send_each(topic, ["old", "new"], RETAIN)
    site.send(topic, "not retained")
    site.interrupt()
    [message] = recovered(site, topic)
    assert (message.body, message.headers["ActiveMQ.Retained"]) == (b"new", "true")
    assert site.listen(topic).until_marker(topic) == []
    site.send(topic, "", RETAIN)
    site.interrupt()
    assert recovered(site, topic) == []


@configured
def test_wildcard_and_selector_apply_to_what_was_kept(serve):
    site = serve()
    for name, colour in [("t.a", "red"), ("t.b", "blue"), ("t.c", "red"), ("u", "red")]:
        site.send(f"/topic/{name}", name, RETAIN, colour=colour)
    site.interrupt()
    assert sorted(texts(recovered(site, "/topic/t.>", selector="colour = 'red'"))) == ["t.a", "t.c"]


@configured
@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        ([], []),
        (["recover_count = 1"], ["C2"]),
        (["recover_count = 3"], ["B2", "C1", "C2"]),
        (['recover_age = "1h"'], ["A1", "B1", "B2", "C1", "C2"]),
        (['recover_key = "symbol"'], ["A1", "B2", "C2"]),
        (['recover_key = "symbol"', "recover_count = 2", 'recover_age = "1h"'], ["B2", "C2"]),
    ],
    ids=["none", "last image", "count", "age", "key", "all three"],
)
def test_recovery_policy(policy, lines, kept):
    site = policy(*lines, match="topic://t")
    for body in ("A1", "B1", "B2", "C1", "C2"):
        site.send("/topic/t", body, symbol=body[0])
        if body == "B1":
            site.interrupt()
    site.interrupt()
    assert [texts(recovered(site, "/topic/t")) for _ in range(2)] == [kept, kept]


@configured
@without_transaction
def test_messages_outlive_recover_age_no_longer(policy):
    site = policy('recover_age = "200ms"', match="topic://t")
    site.send("/topic/t", "old")
    site.interrupt()
    assert wait_until(lambda: recovered(site, "/topic/t") == [], "the message to age")
