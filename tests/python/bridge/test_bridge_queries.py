"""Routes whose source is a query."""

import signal

import pytest

from support.bridge_fixtures import values
from support.broker import refusal
from support.dds import reading


def route(query, more=""):
    return f'[[dds.route]]\nquery = "{query}"\ndestination = "queue://q"\n{more}\n'


def test_a_querys_results_fill_a_queue(new_bridge, connect_to, cyclone):
    query = "SELECT sensor, value AS level, x FROM P NATURAL JOIN T WHERE level > %0"
    bridge = new_bridge(route(query, 'parameters = ["1"]'))
    readings = cyclone.writer("T", durable=True)
    readings.write(*(reading(sensor, sensor) for sensor in (1, 2, 3)), readers=1)
    readings.wait_for_acknowledgement()
    # One sample has two results.
    points = cyclone.writer("P", "Point", durable=True)
    points.write({"x": 7, "y": 0}, readers=1)
    points.wait_for_acknowledgement()
    readings.dispose(reading(0, sensor=2))
    readings.wait_for_acknowledgement()
    # What the writers were told has arrived is on disk. They are gone before they can send it again.
    bridge.process.send_signal(signal.SIGSTOP)
    cyclone.kill()
    bridge.restart(signal.SIGKILL)
    received = connect_to(bridge).drain("/queue/q")
    assert values(received) == [{"sensor": 2, "level": 2, "x": 7}, {"sensor": 3, "level": 3, "x": 7}, {"sensor": 2}]
    assert [message.headers["dds_instance_state"] for message in received] == ["alive", "alive", "disposed"]
    assert received[1].headers["level"] == "3"


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        (route("SELECT * FROM A NATURAL B"), "invalid query at character 25: expected JOIN, found `B`"),
        (route("SELECT * FROM A WHERE x = %0"), "%0 has no value"),
        (route("SELECT * FROM A", 'topic = "A"'), "the query names the topics"),
        (route("SELECT * FROM A", 'direction = "both"'), "a query can only be read"),
    ],
)
def test_a_mistake_in_a_query_stops_the_start(tmp_path, settings, complaint):
    path = tmp_path / "trunkline.toml"
    path.write_text(settings)
    assert complaint in refusal(tmp_path, "--dds-domain", "1", "--config", path)


def test_a_query_that_does_not_fit_the_writers_types_is_logged(new_bridge, cyclone):
    bridge = new_bridge(route("SELECT level FROM T"))
    cyclone.writer("T")
    bridge.wait_for_output("invalid query at character 8")
