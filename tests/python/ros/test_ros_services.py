"""ROS 2's services, as request and reply."""

import contextlib
import json
import queue
import time
import uuid

import pytest
from proton import Message
from proton.utils import BlockingConnection

from support.amqp import AMQP_PORT
from support.ros import SHARE
from support.waiting import PATIENCE_SECONDS, wait_until

pytestmark = pytest.mark.trunkline_only

SERVICE = "/topic/ros.arm.list"
REPLIES = "/temp-queue/replies"
SERVICE_CALLS_MAX = 1024


@pytest.fixture
def new_caller(connect_to):
    def make(bridge):
        client = connect_to(bridge)
        client.subscribe(REPLIES)
        return client

    return make


@pytest.fixture
def caller(new_caller, bridge):
    return new_caller(bridge)


def call(client, depth, prefixes=(), *, seconds=PATIENCE_SECONDS, body=None):
    headers = {"reply-to": REPLIES, "correlation-id": f"call {depth}", "expires": int((time.time() + seconds) * 1000)}
    client.send(SERVICE, json.dumps({"prefixes": prefixes, "depth": depth}) if body is None else body, headers)


def response(client):
    reply = client.receive()
    assert "ros_error" not in reply.headers, reply.body
    return reply.headers["correlation-id"], json.loads(reply.body)["result"]


def expected(depth, prefixes=()):
    return f"call {depth}", {"names": [str(depth)], "prefixes": list(prefixes)}


def failure(client):
    reply = client.receive()
    return reply.headers["ros_error"], json.loads(reply.body)["error"]


def test_a_call_made_before_the_server_is_there_gets_its_own_response(node, caller):
    call(caller, 1, ["a", "größer"])
    node.command("serve", "/arm/list")
    assert response(caller) == expected(1, ["a", "größer"])
    assert node.wait_for("asked", 1) == [1]
    node.wait_for_nodes(["/", "trunkline", 1, 1])


def test_callers_at_two_brokers_get_only_their_own_responses(node, bridge, new_bridge, new_caller):
    node.command("serve", "/arm/list")
    callers = [new_caller(broker) for broker in (bridge, bridge, new_bridge(f"--ros-share={SHARE}"))]
    # Together they stay within the ten requests that a server holds.
    for depths in ([1, 2, 3], [4, 5, 6]):
        for depth in depths:
            for number, caller in enumerate(callers):
                call(caller, depth, [str(number)])
        for number, caller in enumerate(callers):
            assert [response(caller) for _ in depths] == [expected(depth, [str(number)]) for depth in depths]


def test_a_burst_does_not_overrun_the_server(node, caller):
    depths = range(2, 102)
    for depth in depths:
        call(caller, depth)
    node.command("serve", "/arm/list")
    assert [response(caller) for _ in depths] == [expected(depth) for depth in depths]


def test_the_first_call_survives_lost_packets(packet_loss, new_node, caller):
    call(caller, 2)
    new_node("fastdds").command("serve", "/arm/list")
    assert response(caller) == expected(2)
    wait_until(lambda: call(caller, 3) or (response(caller) == expected(3) and packet_loss()), "a packet to be lost")


def test_a_type_on_the_network_needs_no_files(new_node, new_bridge, new_caller):
    new_node("cyclone", release="typed").command("serve", "/arm/list")
    call(caller := new_caller(new_bridge()), 1, ["x"])
    assert response(caller) == expected(1, ["x"])


def wait_for_failure(client, depth, kind):
    """Calls again if a call that has so little time has expired on its way."""

    def has_failed():
        call(client, depth, seconds=0.3)
        with contextlib.suppress(queue.Empty):
            return client.inbox.messages.get(timeout=1).headers["ros_error"] == kind

    wait_until(has_failed, kind)


def test_a_call_without_a_server_fails(caller):
    wait_for_failure(caller, 2, "no_server")


def test_a_call_that_gets_no_answer_fails_and_harms_no_other(new_node, caller):
    new_node("cyclone").command("serve", "/arm/list")
    wait_for_failure(caller, 0, "timeout")
    call(caller, 4)
    reply = next(reply for reply in iter(caller.receive, None) if reply.headers["correlation-id"] != "call 0")
    assert json.loads(reply.body)["result"]["names"] == ["4"]


def test_a_request_that_does_not_fit_is_not_sent(node, caller):
    node.command("serve", "/arm/list")
    for body, cause in [('{"prefixes": [], "depth": "deep"}', "depth"), ("", "prefixes"), (b"\xff", "JSON")]:
        call(caller, 3, body=body)
        kind, complaint = failure(caller)
        assert (kind, cause in complaint) == ("bad_request", True), complaint
    call(caller, 4)
    assert response(caller) == expected(4)
    assert node.wait_for("asked", 1) == [4]


@pytest.mark.parametrize("level", ["5"])
def test_mqtt_calls_with_binary_correlation_data(new_node, bridge, paho):
    new_node("fastdds").command("serve", "/arm/list")
    client = paho(to=bridge).subscribe("answers/1")
    client.publish("ros/arm/list", '{"prefixes": [], "depth": 2}', ResponseTopic="answers/1", CorrelationData=b"\0\xff")
    reply = client.receive()
    assert (reply.properties.CorrelationData, json.loads(reply.payload)["result"]["names"]) == (b"\0\xff", ["2"])


def test_amqp_calls_with_a_map_and_a_uuid(new_node, bridge, cleanup):
    new_node("cyclone").command("serve", "/arm/list")
    connection = cleanup.enter_context(
        contextlib.closing(BlockingConnection(f"{bridge.host}:{AMQP_PORT}", PATIENCE_SECONDS))
    )
    replies = connection.create_receiver("answers")
    request = Message({"prefixes": ["a"], "depth": 2}, reply_to="answers", correlation_id=uuid.uuid4())
    connection.create_sender("topic://ros.arm.list").send(request)
    reply = replies.receive()
    assert (reply.correlation_id, json.loads(reply.body)["result"]) == (request.correlation_id, expected(2, ["a"])[1])


def test_an_unknown_type_says_what_to_do(node, new_bridge, new_caller):
    node.command("serve", "/arm/list")
    call(caller := new_caller(new_bridge()), 2)
    kind, complaint = failure(caller)
    assert kind == "unknown_type"
    assert "--ros-share" in complaint
    assert "rcl_interfaces/srv/ListParameters.srv" in complaint


def test_a_server_may_be_replaced_by_one_on_the_other_middleware(new_node, caller):
    first = new_node("cyclone")
    first.command("serve", "/arm/list")
    call(caller, 0)
    first.wait_for("asked", 1)
    first.finish()
    assert failure(caller)[0] == "server_gone"
    call(caller, 2)
    new_node("fastdds").command("serve", "/arm/list")
    assert response(caller) == expected(2)


def test_servers_on_both_middlewares_are_not_called(new_node, caller):
    for middleware in ("cyclone", "fastdds"):
        new_node(middleware).command("serve", "/arm/list")
    # With a request that neither would get, in case only one is known so far.
    wait_until(lambda: call(caller, 2, body="{}") or failure(caller)[0] == "conflict", "both servers to be found")


def test_headers_may_be_left_out(new_node, caller):
    node = new_node("fastdds")
    node.command("serve", "/arm/list")
    caller.subscribe(SERVICE)
    caller.send(SERVICE, '{"prefixes": [], "depth": 2}', {"reply-to": REPLIES})
    request, reply = sorted(caller.take(2), key=lambda message: message.headers["destination"] != SERVICE)
    assert reply.headers["correlation-id"] == request.headers["message-id"]
    caller.send(SERVICE, '{"prefixes": [], "depth": 3}')
    assert node.wait_for("asked", 2) == [2, 3]


def test_pending_calls_are_bounded(caller):
    for depth in range(SERVICE_CALLS_MAX + 1):
        call(caller, depth)
    reply = caller.receive()
    assert (reply.headers["correlation-id"], reply.headers["ros_error"]) == (f"call {SERVICE_CALLS_MAX}", "busy")
