"""Selectors on bodies, and on patterns across messages."""

import pytest

from support.client import Refused, texts
from support.site import plainly, without_restart

pytestmark = pytest.mark.trunkline_only("uses Trunkline's own selector syntax")
CHEAP_MS = "symbol = 'SUN' AND LATEST(symbol = 'MS', price) < 50"
BODIES = {
    "json": ('{"order":{"total":%d}}', {}),
    "xml": ('<order total="%d"/>', {}),
    "map": (
        "<map><entry><string>order</string><map><entry><string>total</string><int>%d</int></entry></map></entry></map>",
        {"transformation": "jms-map-xml"},
    ),
}


def quote(site, destination, *quotes):
    for symbol, price in quotes:
        site.send(destination, f"{symbol} {price}", symbol=symbol, price=price)


@pytest.mark.parametrize("form", BODIES)
def test_field_of_a_body(site, queue, form):
    template, headers = BODIES[form]
    site.send_each(queue, [template % 5, "malformed {", template % 5000], headers)
    site.interrupt()
    for selector in ("body.order.total > 1000", "$body$order$total > 1000", "XQUERY 'body.order.total > 1000'"):
        assert site.holds(queue, selector=selector) == [template % 5000]
    assert texts(site.listen(queue, selector=selector).take(1)) == [template % 5000]


def test_durable_subscription_filters_on_content_while_offline(site, topic, name):
    site.durable(topic, name, selector="body.n = 2").disconnect()
    site.interrupt()
    site.send_each(topic, ['{"n":1}', '{"n":2}'])
    site.interrupt()
    assert texts(site.durable(topic, name, selector="body.n = 2").take(1)) == ['{"n":2}']


@without_restart
@pytest.mark.parametrize("selector", [CHEAP_MS, "XQUERY '{}'".format(CHEAP_MS.replace("'", "''"))])
def test_pattern_across_messages_of_a_topic(site, topic, selector):
    subscriber = site.listen(topic, selector=selector)
    quote(site, topic, ("SUN", 1), ("MS", 40), ("SUN", 2), ("MS", 60), ("SUN", 3), ("MS", 49), ("SUN", 4))
    assert texts(subscriber.take(2)) == ["SUN 2", "SUN 4"]


def test_pattern_of_an_offline_durable_subscription(site, topic, name):
    site.durable(topic, name, selector=CHEAP_MS).disconnect()
    quote(site, topic, ("MS", 60), ("SUN", 1), ("MS", 40))
    site.interrupt()
    quote(site, topic, ("SUN", 2), ("MS", 60), ("SUN", 3), ("MS", 40), ("SUN", 4))
    site.interrupt()
    assert texts(site.durable(topic, name, selector=CHEAP_MS).take(2)) == ["SUN 2", "SUN 4"]


@without_restart
def test_pattern_across_messages_of_a_queue(site, queue):
    consumer = site.listen(queue, selector=f"symbol IS NULL OR {CHEAP_MS}")
    quote(site, queue, ("MS", 40), ("SUN", 1))
    assert texts(consumer.take(1)) == ["SUN 1"]
    quote(site, queue, ("MS", 60), ("SUN", 2))
    assert consumer.until_marker(queue, persistent="true") == []


@plainly
@pytest.mark.parametrize(
    "selector", ["body. = 1", "XQUERY 'a >'", "LATEST(a = 1) < 5", "LATEST(LATEST(a = 1, b) = 1, c) = 1", "XPATH '/['"]
)
def test_invalid_filter_is_refused_to_its_sender(site, queue, selector):
    with pytest.raises(Refused, match="invalid selector at character"):
        site.client.subscribe(queue, selector=selector)
    assert site.holds(queue) == []
