"""Routes: forwarding by filter, changing properties and bodies, and loops."""

import json

import pytest

from support.client import DEAD_LETTERS, Refused, texts
from support.site import headers_of, plainly

pytestmark = pytest.mark.trunkline_only("configures routes")
IN, OUT = "/queue/in", "/queue/out"
CAUSE = "dlqDeliveryFailureCause"
FORMS = {
    "json": '{"city":"Oslo & Ås"}',
    "xml": "<message><city>Oslo &amp; Ås</city></message>",
    "map": '{"map":{"entry":{"string":["city","Oslo & Ås"]}}}',
}


def route(source, target, *lines):
    return "\n".join(["[[route]]", f'from = "{source}"', f"to = {json.dumps(target)}", *lines, ""])


def test_every_matching_route_applies_and_the_rest_stays(serve):
    site = serve(
        route("queue://in", ["eu", "topic://audit"], "filter = \"region = 'EU'\"")
        + route("in", "large", 'filter = "body.total > 100"')
    )
    site.durable("/topic/audit").disconnect()
    small, large = '{"total":1}', '{"total":500}'
    for body, region in [(small, "EU"), (large, "EU"), (large, "US"), (small, "US")]:
        site.send(IN, body, region=region)
    site.interrupt()
    assert [site.holds(f"/queue/{name}") for name in ("eu", "large", "in")] == [[small, large], [large] * 2, [small]]
    assert texts(site.durable("/topic/audit").until_marker("/topic/audit", persistent="true")) == [small, large]


def test_properties_change_in_order_and_the_kept_copy_does_not(serve):
    changes = ['rename = { cust = "customer", old = "internal" }', 'drop = ["internal"]']
    changes += ["set = { routed = true, hops = 1 }", "keep = true", "filter = \"cust = 'ACME'\""]
    site = serve(route("in", "out", *changes))
    site.send(IN, "x", cust="ACME", old="secret", hops=9, other="same")
    site.interrupt()
    names = ["cust", "customer", "old", "internal", "routed", "hops", "other"]
    assert headers_of(site.browse(OUT)[0], *names) == [None, "ACME", None, None, "true", "1", "same"]
    assert headers_of(site.browse(IN)[0], *names) == ["ACME", None, "secret", None, None, "9", "same"]


def test_pattern_on_topics_and_a_target_with_routes_of_its_own(serve):
    site = serve(route("topic://t.>", "in", "set = { seen = true }") + route("in", "out", 'filter = "seen"'))
    site.send("/topic/t.a.b", "x")
    site.interrupt()
    assert (site.holds(IN), site.holds(OUT)) == ([], ["x"])


def test_all_copies_are_stored_or_none(serve):
    site = serve(route("in", ["out", "q"]) + '[[policy]]\nmatch = "q"\nmax_messages = 1\nwhen_full = "reject"')
    site.send(IN, "first")
    with pytest.raises(Refused):
        site.send(IN, "second")
    site.interrupt()
    assert (site.holds(OUT), site.holds("/queue/q")) == (["first"], ["first"])


@pytest.mark.parametrize("form", FORMS)
def test_body_is_converted_from_every_form(serve, form):
    site = serve(route("in", "out", f'body = "{form}"'))
    for source, body in FORMS.items():
        site.send(IN, body, {"transformation": "jms-map-json"} if source == "map" else {}, type="order")
    site.send(IN, "\ufeff\r\n" + FORMS["json"], {"amq-msg-type": "bytes"}, type="order")
    site.interrupt()
    converted = site.browse(OUT, transformation="jms-json")
    assert texts(converted) == [FORMS[form]] * 4
    assert {message.headers["type"] for message in converted} == {"order"}


@pytest.mark.parametrize("persistent", ["true", "false"])
def test_message_that_cannot_be_converted_is_dead_lettered_with_the_reason(serve, persistent):
    site = serve(route("in", "out", 'body = "map"'))
    causes = {'{"a":': "line 1 column 5", "<!DOCTYPE a><a/>": "DOCTYPE", "[" * 1000: "levels"}
    site.send_each(IN, causes, persistent=persistent)
    if persistent == "true":
        site.interrupt()
    dead = site.browse(DEAD_LETTERS)
    assert texts(dead) == list(causes)
    assert all(cause in message.headers[CAUSE] for message, cause in zip(dead, causes.values(), strict=True))
    assert site.holds(IN) + site.holds(OUT) == []


def test_loop_is_stopped(serve):
    site = serve(route("in", "out") + route("out", "in", "filter = \"colour = 'red'\""))
    site.send(IN, "loops", colour="red")
    site.send(IN, "arrives", colour="blue")
    site.interrupt()
    [dead] = site.browse(DEAD_LETTERS)
    assert (dead.body, "loop" in dead.headers[CAUSE]) == (b"loops", True)
    assert site.holds(IN) + site.holds(OUT) == ["arrives"]


@plainly
def test_chain_of_over_sixteen_is_stopped(serve):
    site = serve("".join(route(f"q{hop}", f"q{hop + 1}", 'filter = "TRUE"') for hop in range(20)))
    site.send("/queue/q0", "too far")
    site.send("/queue/q5", "near enough")
    assert (site.holds("/queue/q20"), site.holds(DEAD_LETTERS)) == (["near enough"], ["too far"])


def test_scheduled_message_is_routed_once(serve):
    site = serve(route("in", "out"))
    site.send(IN, "later", AMQ_SCHEDULED_DELAY=100)
    site.interrupt()
    assert texts(site.await_held(OUT)) + site.holds(IN) == ["later"]
