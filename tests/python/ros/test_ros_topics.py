"""ROS 2's topics, where their types come from, and the list of nodes."""

import json
import shutil

import pytest

from support.broker import refusal, trunkline
from support.ros import SHARE

pytestmark = pytest.mark.trunkline_only


def heard(client):
    message = client.receive()
    return message.headers["destination"], json.loads(message.body)["data"]


def test_a_wildcard_hears_ordinary_sensor_and_latched_topics(node, client):
    node.command("advertise", "/robot/map", "latched")
    node.publish("/robot/map", "old", readers=0)
    node.publish("/robot/map", "from before", readers=0)
    client.subscribe("/topic/ros.robot.>")
    assert heard(client) == ("/topic/ros.robot.map", "from before")
    for name, qos in [("/robot/chatter", "default"), ("/robot/laser/scan", "sensor")]:
        node.command("advertise", name, qos)
        node.publish(name, "grüß dich")
        assert heard(client) == (f"/topic/ros{name.replace('/', '.')}", "grüß dich")


def test_a_publisher_leaves_without_a_message(new_node, client):
    client.subscribe("/topic/ros.chatter")
    for text in ("first", "second"):
        node = new_node("cyclone")
        node.command("advertise", "/chatter")
        node.publish("/chatter", text)
        assert heard(client) == ("/topic/ros.chatter", text)
        node.finish()


def test_a_selector_sees_the_fields(node, client):
    client.subscribe("/topic/ros.chatter", selector="data LIKE 'b%'")
    node.command("advertise", "/chatter")
    for text in ("apple", "banana"):
        node.publish("/chatter", text)
    assert heard(client) == ("/topic/ros.chatter", "banana")


def test_messages_reach_subscribers_of_each_profile(node, bridge, client, refusal_by):
    profiles = ["default", "sensor", "latched"]
    for count, qos in enumerate(profiles, 1):
        node.command("subscribe", f"/arm/{qos}", qos)
        assert "colour" in refusal_by(bridge, f"/topic/ros.arm.{qos}")
        # A reply-to does not make a call of a message to a topic.
        client.send(f"/topic/ros.arm.{qos}", json.dumps({"data": qos}), {"reply-to": "/queue/unused"})
        assert node.wait_for("heard", count) == profiles[:count]


def test_a_later_subscriber_gets_the_latched_message(node, client):
    client.send("/topic/ros.mode", '{"data": "manual"}')
    node.command("subscribe", "/mode", "latched")
    assert node.wait_for("heard", 1) == ["manual"]


def test_a_type_on_the_network_needs_no_files(new_node, new_bridge, connect_to):
    node, client = new_node("cyclone", release="typed"), connect_to(new_bridge())
    client.subscribe("/topic/ros.chatter")
    node.command("advertise", "/chatter")
    node.publish("/chatter", "hello")
    assert heard(client) == ("/topic/ros.chatter", "hello")


def test_an_unknown_type_says_what_to_do(node, new_bridge, connect_to, refusal_by):
    bridge = new_bridge()
    node.command("advertise", "/chatter")
    connect_to(bridge).subscribe("/topic/ros.chatter")
    bridge.wait_for_output("--ros-share")
    node.command("subscribe", "/orders")
    complaint = refusal_by(bridge, "/topic/ros.orders")
    assert "--ros-share" in complaint
    assert "std_msgs/msg/String.msg" in complaint


@pytest.mark.parametrize("is_sourced", [False, True])
def test_an_installation_is_found_by_its_prefix(new_node, new_bridge, refusal_by, tmp_path, is_sourced):
    shutil.copytree(SHARE, tmp_path / "install/share")
    (tmp_path / "empty").mkdir()
    if is_sourced:
        bridge = new_bridge(environment={"AMENT_PREFIX_PATH": f"{tmp_path}/empty:{tmp_path}/install"})
    else:
        bridge = new_bridge(f"--ros-share={tmp_path}/empty", f"--ros-share={tmp_path}/install")
    new_node("fastdds").command("subscribe", "/orders")
    assert "colour" in refusal_by(bridge, "/topic/ros.orders")


def test_a_route_leads_a_topic_to_a_queue(new_node, new_bridge, connect_to, tmp_path):
    (tmp_path / "route.toml").write_text(
        f'[dds]\nros_share = ["{SHARE}"]\n[[dds.route]]\ntopic = "rt/log"\ndestination = "queue://log"\n'
    )
    client, node = connect_to(new_bridge(f"--config={tmp_path}/route.toml")), new_node("fastdds")
    node.command("advertise", "/log")
    node.publish("/log", "kept")
    client.subscribe("/queue/log")
    assert heard(client) == ("/queue/log", "kept")


def test_wrong_settings_are_named(tmp_path, domain):
    assert "nowhere" in refusal(tmp_path, f"--dds-domain={domain}", "--ros-share=nowhere", "--listen=tcp://127.0.0.1:0")
    (tmp_path / "node.toml").write_text('[dds]\nros_node = "my-node"\n')
    assert "is not a ROS node's name" in refusal(tmp_path, "--config=node.toml")


@pytest.mark.parametrize("release", ["humble", "jazzy"])
def test_the_broker_is_a_node_with_its_endpoints(new_node, middleware, release, client):
    node = new_node(middleware, release=release)
    node.wait_for_nodes(["/", "trunkline", 0, 0])
    node.command("advertise", "/chatter")
    client.subscribe("/topic/ros.chatter")
    node.wait_for_nodes(["/", "trunkline", 1, 0])


def test_the_node_has_the_name_that_is_set(new_node, new_bridge, tmp_path):
    (tmp_path / "node.toml").write_text('[dds]\nros_node = "/site/broker"\n')
    new_bridge(f"--config={tmp_path}/node.toml")
    new_node("cyclone", release="typed").wait_for_nodes(["/site", "broker", 0, 0])


def test_a_domain_without_ros_sees_nothing_of_it(client, cyclone, domain):
    client.subscribe("/topic/dds.Readings")
    cyclone.writer("Readings").wait_for_status(matched=1)
    listing = trunkline("dds", "ls", f"--domain={domain}").stdout
    assert "Readings" in listing
    assert "ros_discovery_info" not in listing
