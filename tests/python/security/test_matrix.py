"""Each right, granted and refused, on each protocol. tests/java has the same for OpenWire."""

import pytest

from support.logins import PROTOCOLS, Amqp, Denied, Http, Mqtt5, NotAdmitted, Stomp

pytestmark = pytest.mark.trunkline_only("ActiveMQ is configured in another way")

on_each_kind = pytest.mark.parametrize(
    ("protocol", "kind"),
    [*((it, "topic") for it in (*PROTOCOLS, Http)), *((it, "queue") for it in (Stomp, Amqp, Http))],
)


@pytest.mark.parametrize(("user", "password"), [("ann", "wrong"), ("stranger", "wrong"), (None, None)])
def test_a_bad_login_is_refused(ruled, protocol, user, password):
    with pytest.raises(NotAdmitted):
        ruled.login(user, protocol, password)


def test_an_unknown_user_and_a_wrong_password_look_alike(ruled, protocol):
    refusals = set()
    for user in ("ann", "stranger"):
        with pytest.raises(NotAdmitted) as refusal:
            ruled.login(user, protocol, "wrong")
        refusals.add(str(refusal.value))
    assert len(refusals) == 1


@on_each_kind
def test_read(ruled, protocol, kind, name):
    destination, boss = f"{kind}://shared.{name}", ruled.login("boss")
    boss.put(destination, "makes it")
    for user in ("writer", "maker", "nobody"):
        with pytest.raises(Denied):
            ruled.login(user, protocol).listen(destination)
    reader = ruled.login("reader", protocol)
    reader.listen(destination)
    boss.put(destination, "second")
    assert reader.get() == ("makes it" if kind == "queue" else "second")


@on_each_kind
def test_write(ruled, protocol, kind, name):
    destination, boss = f"{kind}://shared.{name}", ruled.login("boss")
    boss.listen(destination)
    for user in ("reader", "maker", "nobody"):
        with pytest.raises(Denied):
            ruled.login(user, protocol).put(destination, user)
    ruled.login("writer", protocol).put(destination, "writer")
    assert boss.get() == "writer"
    ruled.audited(event="access", outcome="refused", user="nobody", action="write to", target=destination)


@on_each_kind
def test_admin(ruled, protocol, kind, name):
    destination = f"{kind}://shared.made.{name}"
    with pytest.raises(Denied):
        ruled.login("writer", protocol).put(destination, "would make it")
    with pytest.raises(Denied):
        ruled.login("reader", protocol).listen(destination)
    ruled.login("maker", protocol).put(destination, "makes it")
    ruled.login("writer", protocol).put(destination, "finds it")
    ruled.login("reader", protocol).listen(destination)


@on_each_kind
def test_a_wildcard_needs_the_right_on_all_that_it_can_reach(ruled, protocol, kind, name):
    for pattern in (">", "*.ann.>", "home.>", "home.*.inbox"):
        with pytest.raises(Denied):
            ruled.login("ann", protocol).listen(f"{kind}://{pattern}")
    ann, boss = ruled.login("ann", protocol), ruled.login("boss")
    ann.listen(f"{kind}://home.ann.{name}.*")
    boss.put(f"{kind}://home.bob.{name}.later", "bob's")
    boss.put(f"{kind}://home.ann.{name}.later", "ann's")
    assert ann.get() == "ann's"


@pytest.mark.parametrize("protocol", [Stomp, Amqp, Http])
def test_a_composite_needs_the_right_on_every_member(ruled, protocol, name):
    allowed, ann = f"queue://open.{name}", ruled.login("ann", protocol)
    for forbidden in (f"queue://home.bob.{name}", f"topic://home.bob.{name}"):
        with pytest.raises(Denied):
            ann.put(f"{allowed},{forbidden}", "in part")
        with pytest.raises(Denied):
            ann.listen(f"{allowed},{forbidden}")
    ann.put(f"{allowed},queue://home.ann.{name}", "whole")
    ann.listen(allowed)
    assert ann.get() == "whole"


@pytest.mark.parametrize("protocol", [Stomp, Amqp, Mqtt5, Http])
def test_reply_to_needs_a_right_of_the_sender(ruled, protocol, name):
    service, ann, bob = f"topic://open.{name}", ruled.login("ann", protocol), ruled.login("bob")
    bob.listen(service)
    ann.put(service, "own", reply_to="topic://home.ann.replies")
    with pytest.raises(Denied):
        ann.put(service, "another's", reply_to="topic://home.bob.orders")
    ann.put(service, "none")
    assert [bob.get(), bob.get()] == ["own", "none"]


def test_amqps_anonymous_relay_is_checked_for_each_message(ruled, name):
    ann = ruled.login("ann", Amqp)
    ann.put(f"queue://home.ann.{name}", "own", relay=True)
    with pytest.raises(Denied):
        ann.put(f"queue://home.bob.{name}", "another's", relay=True)
