"""A policy or route that is invalid or contradicts itself keeps the broker from starting, and its line is named."""

import re

import pytest

from support.broker import trunkline, unused_host

pytestmark = pytest.mark.trunkline_only("about Trunkline's configuration file")
QUEUE = '[[policy]]; match = "q"; '
TOPIC = '[[policy]]; match = "topic://t"; '
ROUTE = '[[route]]; from = "a"; to = "b"; '

# Lines are separated by semicolons. The error must name one of those that are marked with "#".
MISTAKES = [
    "[[policy]] #; max_messages = 1",
    '[[policy]]; match = "" #',
    '[[policy]]; match = "ftp://q" #',
    QUEUE + "max_mesages = 1 #",
    QUEUE + "max_messages = -1 #",
    QUEUE + 'max_bytes = "lots" #',
    QUEUE + 'max_messages = 1; when_full = "explode" #',
    QUEUE + 'delivery = "twice" #',
    QUEUE + "priority = 10 #",
    QUEUE + 'time_to_live = "soon" #',
    QUEUE + 'jmsx = ["JMSXColour"] #',
    QUEUE + 'dead_letter_queue = "dead.>" #',
    QUEUE + "redelivery_attempts = 1; redelivery_multiplier = 0 #",
    QUEUE + 'delivery = "exactly-once"; duplicate_window = 0 #',
    QUEUE + 'max_bytes = "1KB" #; max_message_size = "1MB" #',
    QUEUE + 'time_to_live = "2h" #; time_to_live_max = "1h" #',
    QUEUE + 'dead_letter = "discard" #; dead_letter_queue = "dead" #',
    QUEUE + 'dead_letter = "discard" #; max_messages = 1; when_full = "dead-letter" #',
    QUEUE + 'delivery = "at-most-once" #; redelivery_attempts = 3 #',
    QUEUE + 'delivery = "at-most-once" #; duplicate_window = 10 #',
    QUEUE + 'delivery = "exactly-once" #; persistent = false #',
    QUEUE + 'redelivery_attempts = 1; redelivery_delay = "2h" #; redelivery_delay_max = "1h" #',
    QUEUE + "recover_count = 1 #",
    QUEUE + 'subscription_timeout = "1h" #',
    TOPIC + "recover_count = -1 #",
    '[[route]] #; from = "a"',
    '[[route]]; from = "a"; to = [] #',
    '[[route]]; from = "a"; to = "b.>" #',
    ROUTE + 'filter = "a ==" #',
    ROUTE + 'body = "yaml" #',
    ROUTE + 'drop = ["a"] #; set = { a = 1 } #',
    ROUTE + "rename = { a = 1 } #",
    '[[route]] #; from = "a" #; to = "a" #',
    '[[route]] #; from = "a" #; to = "b" #; [[route]] #; from = "b" #; to = "a" #',
    '[[route]] #; from = "a.>" #; to = "a.b" #',
    '[[virtual_topic]] #; prefix = "Worker.*."',
]


@pytest.mark.parametrize("mistake", MISTAKES)
def test_refused_at_start_with_its_line(tmp_path, mistake):
    lines = ["", "", *mistake.split("; ")]
    (tmp_path / "trunkline.toml").write_text("\n".join(lines))
    result = trunkline("serve", "--config", "trunkline.toml", "--bind", unused_host(), cwd=tmp_path)
    assert result.returncode > 0, result.stderr
    named = re.search(r"trunkline\.toml\D+(\d+)", result.stderr)
    assert named, result.stderr
    assert lines[int(named[1]) - 1].endswith("#"), result.stderr
