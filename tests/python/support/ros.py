"""ROS 2 nodes, and stand-ins for them, each a process that a test commands. Their sources are in ros/nodes.

A node takes one line at a time, ACTION NAME PROFILE READERS TEXT, and answers {"done": ACTION}:

    advertise, subscribe   a topic of std_msgs/String, with the profile default, sensor or latched
    publish                TEXT, at the moment when it matches READERS subscribers
    serve                  rcl_interfaces/ListParameters: the names are [depth] and the prefixes come back.
                           Depth 0 gets no answer. At depth 1, a stand-in first answers another client.

Meanwhile it prints {"heard": text}, {"asked": depth}, and {"nodes": [[namespace, name, readers, writers]]}.
ROS_PYTHON names an interpreter that has rclpy, with which the tests run against a real node too.
"""

import json
import os

from support.broker import ROOT
from support.dds import Process

NODES = ROOT / "tests/python/ros/nodes"
SHARE = ROOT / "tests/python/ros/share"
PROGRAMS = {middleware: [ROOT / f"target/ros/{middleware}_node"] for middleware in ("cyclone", "fastdds")}
if "ROS_PYTHON" in os.environ:
    PROGRAMS["rclpy"] = [os.environ["ROS_PYTHON"], NODES / "rclpy_node.py"]


class Node(Process):
    """`release` is whose habits a stand-in has: humble, jazzy or, for Cyclone, typed, which offers its types."""

    def __init__(self, middleware, domain, release="jazzy"):
        self.events = {"done": [], "heard": [], "asked": [], "nodes": [[]]}
        super().__init__(*PROGRAMS[middleware], domain, release)

    def receive(self, line):
        super().receive(line)
        if line.startswith("{"):
            ((kind, value),) = json.loads(line).items()
            self.events[kind].append(value)

    def command(self, action, name, qos="default", readers=0, text="none"):
        done = len(self.events["done"])
        self.send(f"{action} {name} {qos} {readers} {text}")
        self.wait_for("done", done + 1)

    def publish(self, name, text, readers=1):
        self.command("publish", name, text=text, readers=readers)

    def wait_for(self, kind, count):
        self.wait_until(lambda: len(self.events[kind]) >= count, f"{count} to be {kind}")
        return self.events[kind]

    def wait_for_nodes(self, *nodes):
        self.wait_until(lambda: list(nodes) in self.events["nodes"], f"the nodes to be {nodes}")
