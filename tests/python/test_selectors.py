"""Selectors over STOMP headers, which are all strings and are converted to suit the comparison."""

import pytest

from support.client import Refused, texts
from support.versions import latest

MESSAGES = {
    "apple": {"colour": "red", "weight": "9", "price": "1.5", "ripe": "true", "type": "fruit", "priority": "4"},
    "melon": {"colour": "green", "weight": "100", "price": "4.25", "ripe": "false", "correlation-id": "c1"},
    "offer": {"colour": "50%_off", "weight": "20", "owner": "O'Neil"},
}


@latest
@pytest.mark.parametrize(
    ("selector", "selected"),
    [
        ("colour = 'red'", "apple"),
        ("colour <> 'red'", "melon offer"),
        ("colour IN ('red', 'green')", "apple melon"),
        ("colour LIKE 'gr_e%'", "melon"),
        ("colour LIKE '%!%!_%' ESCAPE '!'", "offer"),
        ("owner = 'O''Neil'", "offer"),
        ("weight = 9", "apple"),
        ("weight = '9'", "apple"),
        ("weight > 10", "melon offer"),
        ("weight BETWEEN 10 AND 50", "offer"),
        ("price < 2.0", "apple"),
        ("ripe = TRUE", "apple"),
        ("price IS NULL", "offer"),
        ("NOT (price > 2.0)", "apple"),
        ("price > 2.0 OR weight = 20", "melon offer"),
        ("colour = 'red' and weight > 10", ""),
        ("Colour = 'red'", ""),
        ("JMSType = 'fruit'", "apple"),
        ("JMSCorrelationID = 'c1'", "melon"),
        ("JMSPriority = 4 AND JMSDeliveryMode = 'NON_PERSISTENT'", "apple melon offer"),
    ],
)
def test_selector_picks(client, queue, selector, selected):
    for body, headers in MESSAGES.items():
        client.send(queue, body, headers)
    client.subscribe(queue, selector=f"({selector}) OR marker = 'yes'")
    assert texts(client.until_marker(queue, marker="yes")) == selected.split()


def test_messages_that_are_not_selected_stay_on_the_queue(connect, client, queue):
    client.subscribe(queue, selector="colour = 'green'")
    for body, headers in MESSAGES.items():
        client.send(queue, body, headers)
    assert client.receive().body == b"melon"
    assert texts(connect().drain(queue)) == ["apple", "offer"]


def test_topic_subscriber_gets_only_what_it_selects(client, topic):
    client.subscribe(topic, selector="weight >= 20")
    for body, headers in MESSAGES.items():
        client.send(topic, body, headers)
    assert texts(client.until_marker(topic, weight=20)) == ["melon", "offer"]


@latest
@pytest.mark.differs("A selector searches the whole queue; ActiveMQ stalls behind a backlog that nobody takes.")
def test_selector_reaches_past_a_long_backlog(client, queue):
    client.send_all(queue, ["unwanted"] * 3000, persistent="true")
    client.send(queue, "wanted", colour="red", persistent="true")
    client.subscribe(queue, selector="colour = 'red'")
    assert client.receive().body == b"wanted"


@pytest.mark.parametrize("selector", ["colour = ", "colour = 'unclosed"])
def test_invalid_selector_is_refused(client, queue, selector):
    with pytest.raises(Refused):
        client.subscribe(queue, selector=selector)
    client.send(queue, "still connected")
    assert texts(client.drain(queue)) == ["still connected"]
