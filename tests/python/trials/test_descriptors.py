"""Clients open more connections than the broker may have files."""

import contextlib

import pytest

from support import talkers
from support.api import Api
from support.client import texts
from support.waiting import wait_until

pytestmark = pytest.mark.trunkline_only("it limits Trunkline's process")

FILES = 256
OTHERS = [talkers.Http, talkers.Corba, talkers.Hla]
SHORTAGE = "open files"


@pytest.mark.parametrize("kind", [talkers.Stomp, *(pytest.param(it, marks=pytest.mark.slow) for it in OTHERS)])
def test_those_who_are_connected_go_on_and_the_others_wait(capped, connect_to, kind):
    # Small files, so that the journal has to open many.
    limits = [f"--nofile={FILES}", f"--fsize={2 << 20}"]
    broker = capped('[limits]\nhandshake_timeout = "600s"', limits=limits)
    client, bodies = connect_to(broker), [f"{number:<100000}" for number in range(300)]
    client.send_all("/queue/before", bodies[:100], persistent="true")
    broker.restart()
    client = connect_to(broker)
    with contextlib.ExitStack() as crowd:
        for _ in range(FILES + 10):
            crowd.enter_context(talkers.connect(broker.host, kind.port))
        broker.wait_for_output(SHORTAGE)
        client.send_all("/queue/during", bodies, persistent="true")
        assert texts(client.drain("/queue/before", persistent="true")) == bodies[:100]
        assert texts(client.drain("/queue/during", persistent="true")) == bodies
    with contextlib.closing(kind(broker.host)) as late:
        late.socket.sendall(late.request())
        assert late.socket.recv(1)
    wait_until(lambda: Api(broker).get("/queues/during")["depth"] == 0, "the acknowledgements")
    assert " ERROR " not in broker.output()
    assert broker.output().count(SHORTAGE) < 20, "the log is flooded"
