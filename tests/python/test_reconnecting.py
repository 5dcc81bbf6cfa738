"""Clients that come straight back, before the broker can have seen them leave."""

import pytest

from support.wire import frame


@pytest.mark.differs("A client id that is in use is waited for during 250 ms; ActiveMQ refuses it at once.")
@pytest.mark.parametrize("goodbye", [b"", frame("DISCONNECT")], ids=["hanging up", "DISCONNECT without a receipt"])
def test_client_id_can_be_used_again_at_once(broker, wire_to, name, goodbye):
    for _ in range(50):
        wire = wire_to(broker).login(headers={"client-id": name})
        wire.write(goodbye)
        wire.close()


@pytest.mark.differs("An empty `client-id` counts as none; ActiveMQ admits one connection with it.")
def test_empty_client_id_is_nobodys(broker, wire_to):
    for _ in range(2):
        wire_to(broker).login(headers={"client-id": ""})
