import contextlib

import pytest

from support.ros import PROGRAMS, SHARE, Node
from support.waiting import wait_until


@pytest.fixture(params=PROGRAMS)
def middleware(request):
    return request.param


@pytest.fixture
def new_node(domain, cleanup):
    return lambda middleware, **settings: cleanup.enter_context(
        contextlib.closing(Node(middleware, domain, **settings))
    )


@pytest.fixture
def node(new_node, middleware):
    return new_node(middleware)


@pytest.fixture
def new_bridge(new_broker, domain):
    return lambda *options, environment=None: new_broker(
        f"--dds-domain={domain}", *options, environment={"AMENT_PREFIX_PATH": ""} | (environment or {})
    )


@pytest.fixture
def bridge(new_bridge):
    return new_bridge(f"--ros-share={SHARE}")


@pytest.fixture
def client(connect_to, bridge):
    return connect_to(bridge)


@pytest.fixture
def refusal_by(connect_to):
    """Sends what does not fit until it is refused, which shows that the broker has found a subscriber."""

    def attempt(bridge, destination):
        client = connect_to(bridge)
        client.stomp.send(destination, '{"colour": 1}', receipt="probe")
        answer = client.inbox.answers.get()
        client.drop()
        return answer.cmd == "ERROR" and answer.headers["message"]

    return lambda bridge, destination: wait_until(lambda: attempt(bridge, destination), "a refusal")
