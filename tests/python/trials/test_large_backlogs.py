"""An operator's look at a backlog that is far larger than the broker's memory."""

import pytest

from support.api import Api, at

pytestmark = [pytest.mark.trunkline_only("it measures Trunkline's process"), pytest.mark.slow]


def test_browsing_large_spilled_messages_costs_little_memory(capped, wire_to):
    broker = capped()
    sender, body = wire_to(broker).login(), b"x" * (1 << 20)
    for _ in range(200):
        sender.confirm("SEND", {"destination": "/queue/large", "content-length": len(body)}, body)
    assert len(Api(broker).get(at("queues", "large", "messages"), limit=1)["items"]) == 1
