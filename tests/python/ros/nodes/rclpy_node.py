"""A real ROS 2 node that the tests command. support/ros.py describes its input and output."""

import json
import queue
import sys
import threading

import rclpy
from rcl_interfaces.srv import ListParameters
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import NodeNameNonExistentError
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from std_msgs.msg import String

PROFILES = {
    "default": QoSProfile(depth=10),
    "sensor": qos_profile_sensor_data,
    "latched": QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}


def emit(**event):
    print(json.dumps(event), flush=True)


async def answer(request, response):
    emit(asked=request.depth)
    if request.depth == 0:
        await rclpy.Future()
    response.result.names, response.result.prefixes = [str(request.depth)], request.prefixes
    return response


def other_nodes(node):
    for name, namespace in node.get_node_names_and_namespaces():
        if name != node.get_name():
            try:
                clients = len(node.get_client_names_and_types_by_node(name, namespace))
                readers = len(node.get_subscriber_names_and_types_by_node(name, namespace))
                writers = len(node.get_publisher_names_and_types_by_node(name, namespace))
            except NodeNameNonExistentError:
                continue
            yield [namespace, name, readers + clients, writers + clients]


def main():
    rclpy.init(domain_id=int(sys.argv[1]))
    node, publishers, lines, listed = rclpy.create_node("peer"), {}, queue.SimpleQueue(), []
    threading.Thread(target=lambda: [*map(lines.put, sys.stdin), lines.put("")], daemon=True).start()
    while True:
        rclpy.spin_once(node, timeout_sec=0.01)
        if (now := list(other_nodes(node))) != listed:
            emit(nodes=(listed := now))
        if lines.empty():
            continue
        if not (line := lines.get()):
            return
        action, name, profile, readers, text = line.strip().split(maxsplit=4)
        qos = PROFILES[profile]
        if action == "advertise":
            publishers[name] = node.create_publisher(String, name, qos)
        elif action == "publish":
            while publishers[name].get_subscription_count() < int(readers):
                rclpy.spin_once(node, timeout_sec=0.01)
            publishers[name].publish(String(data=text))
        elif action == "subscribe":
            node.create_subscription(String, name, lambda message: emit(heard=message.data), qos)
        else:
            node.create_service(ListParameters, name, answer, callback_group=ReentrantCallbackGroup())
        emit(done=action)


if __name__ == "__main__":
    main()
