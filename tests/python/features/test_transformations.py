"""ActiveMQ's `transformation` header."""

import json

import pytest

from support.site import plainly

MAP = {
    "jms-map-json": '{"map":{"entry":{"string":"id","long":9007199254740993}}}',
    "jms-map-xml": "<map>\n  <entry>\n    <string>id</string>\n    <long>9007199254740993</long>\n  </entry>\n</map>",
}
pytestmark = pytest.mark.trunkline_only("Debian's ActiveMQ is run without XStream")


@pytest.mark.parametrize("sent_as", MAP)
def test_map_is_delivered_in_the_syntax_of_each_subscription(site, queue, sent_as):
    site.send(queue, MAP[sent_as], transformation=sent_as)
    site.interrupt()
    answers = {name: name for name in MAP} | {"jms-json": "jms-map-json", "jms-xml": "jms-map-xml"}
    for asked, given in answers.items():
        [message] = site.browse(queue, transformation=asked)
        assert (message.body.decode(), message.headers["transformation"]) == (MAP[given], given)
    assert site.holds(queue) == [MAP[sent_as]]


@plainly
@pytest.mark.parametrize("name", ["jms-map-json", "jms-object-json"])
def test_body_that_cannot_be_transformed_stays_text(site, queue, name):
    site.send(queue, '{"pojo":{}}', transformation=name)
    [message] = site.browse(queue, transformation="jms-map-xml")
    assert json.loads(message.body) == {"pojo": {}}
    assert message.headers["transformation-error"]
