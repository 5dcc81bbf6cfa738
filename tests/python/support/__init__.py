"""What the tests share: broker processes, a stomp.py client, a raw socket and a small disk."""

import os

import pytest

# stomp.py otherwise asks DNS about this host on import, which stalls on a private network.
os.environ["STOMP_SKIP_HOSTNAME_SCAN"] = "1"
pytest.register_assert_rewrite(
    "support.amqp",
    "support.broker",
    "support.client",
    "support.commands",
    "support.dds",
    "support.logins",
    "support.mqtt_client",
    "support.mqtt_wire",
    "support.wire",
)
