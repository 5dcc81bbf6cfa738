"""A federation's topics, as DDS applications and the broker's clients use them."""

import json
import subprocess
import sys
from pathlib import Path

from support.api import Api
from support.commands import Cli, succeeds
from support.waiting import wait_until

HERE = Path(__file__).parent
SPEED = "/topic/dds.hla/Harbour/objects/Vessel/Speed"
GAS = "02000000000000003ff8000000000000"
# As 32-bit floats.
ONE, TWO, THREE = "3f800000", "40000000", "40400000"


def sailing(join, rti, name="north"):
    federate = join(rti, name)
    federate.do("declare Vessel.Tanker Speed Position Load Papers", "declare Vessel Speed", "listen Signal")
    return federate


def test_a_c_application_on_the_printed_idl_reads_and_writes(rti, join, start, models, domain, tmp_path):
    (tmp_path / "harbour.idl").write_text(succeeds("hla", "idl", *models))
    subprocess.check_call(["idlc", "harbour.idl"], cwd=tmp_path)
    subprocess.check_call(
        ["cc", "-Wall", "-Werror", "-I.", "harbour.c", HERE / "watcher.c", "-o", "app", "-lddsc"], cwd=tmp_path
    )
    north, application = sailing(join, rti), start(tmp_path / "app", domain)
    north.do("declare Chart Track")
    north.register("Vessel.Tanker", "ada")
    north.register("Chart", "map")
    application.expect("ready")
    wait_until(lambda: is_read(rti, "interactions/Signal/Distress"), "the RTI to know the readers")
    north.do(f"update ada - Load={GAS} Papers=410000004e4f00000000000000000005ffff")
    north.do("update map - Track=0000000100000000000000000000f83f00000000000004c0", "send Signal.Distress Aboard=0003")
    for line in ["ada has 1.5 l of gas", "A from NO, 5 t, says north", "1 point at -2.5", "3 aboard, nobody knows"]:
        application.expect(line)
    north.expect("discover rescue HLAobjectRoot.Vessel.Tanker")
    north.expect("reflect rescue - Load=09000000000000000102")
    north.expect("receive - Text=000000026869")
    north.do("delete ada")
    application.expect("disposed")


def is_read(rti, path):
    """Whether anybody but the RTI has a reader."""
    topics = Api(rti).get("/dds", topic=f"hla/Harbour/{path}")["domains"][0]["topics"]
    return bool(topics) and topics[0]["total_readers"] > 1


def test_a_later_application_gets_the_type_and_the_last_value(rti, join, start, domain):
    north = sailing(join, rti)
    north.register("Vessel.Tanker", "ada")
    north.do(f"update ada - Speed={THREE}", f"update ada - Speed={ONE}")
    start(sys.executable, HERE / "doubler.py", domain)
    north.expect("discover double HLAobjectRoot.Vessel")
    north.expect(f"reflect double - Speed={TWO}")
    north.do("update ada - Speed=00000000")
    north.expect("RemoveObjectInstance")


def test_a_stomp_client_sees_json_and_obeys_ownership(rti, join, connect_to):
    client, north, south = connect_to(rti), sailing(join, rti), sailing(join, rti, "south")
    client.subscribe(SPEED, selector="hla_federate IS NOT NULL")
    north.register("Vessel.Tanker", "ada")
    for federate in [north, south]:
        federate.keep_time()
    north.do(f"update ada 1 Speed={ONE}")
    seen = {name: value for name, value in json.loads(client.receive().body).items() if value is not None}
    assert seen.items() >= {"instance": "ada", "value": 1.0, "hla_federate": "north", "hla_time": 1.0}.items()
    assert seen["hla_class"] == "HLAobjectRoot.Vessel.Tanker"

    client.send(SPEED, json.dumps({"instance": "ada", "value": 2}))
    rti.wait_for_output("is refused: another owns")
    north.do("divest ada Speed")
    south.do("advance 5")
    # A time in the sample changes nothing: it comes in receive order, before what is due earlier.
    client.send(SPEED, json.dumps({"instance": "ada", "value": 3, "hla_time": 99}))
    assert south.expect("reflect") == f"reflect ada - Speed={THREE}"
    south.do("acquire ada Speed")
    south.expect("AttributeOwnershipAcquisitionNotification")
    south.do(f"update ada - Speed={TWO}")
    assert json.loads(client.receive().body)["hla_federate"] == "south"
    kinds = [it["federate_type"] for it in Cli(rti).json("hla", "ls")[0]["federates"]]
    assert kinds == ["scripted", "scripted", "DDS writer"]


def test_a_plain_writer_deletes_only_its_own_objects_and_can_give_a_region(rti, join, connect_to):
    client, north, topic = connect_to(rti), join(rti, "north"), SPEED.replace("Speed", "Position")
    north.do("watch Vessel Position Berth 10 20")
    wait_until(lambda: Api(rti).get("/dds", search="Harbour/time")["domains"][0]["topics"], "the topics")
    for name, berth in [("far", 50), ("near", 15)]:
        region = {"Berth": {"lower": berth, "upper": berth + 1}, "Channel": {"lower": 0, "upper": 16}}
        client.send(
            topic, json.dumps({"instance": name, "value": {"Latitude": 0, "Longitude": 0}, "hla_region": region})
        )
    assert north.expect("discover").startswith("discover near")
    client.send(topic, '{"instance": "near"}', {"dds_instance_state": "disposed"})
    north.expect("RemoveObjectInstance")

    north.do("declare Vessel Speed")
    north.register("Vessel", "ada")
    client.send(SPEED, '{"instance": "ada"}', {"dds_instance_state": "disposed"})
    rti.wait_for_output("another owns")
    north.do("delete ada")


def test_a_value_that_does_not_fit_is_logged_and_still_reaches_federates(rti, join, watch):
    north, south, speeds = sailing(join, rti), sailing(join, rti, "south"), watch("objects/Vessel/Speed")
    north.register("Vessel", "ada")
    north.do("update ada - Speed=01", f"update ada - Speed={ONE}")
    south.expect("reflect ada - Speed=01")
    assert speeds.sample()["value"] == 1
    rti.wait_for_output("a value from north is left out, since it does not fit the FOM")


def until(reader, **wanted):
    while not (sample := reader.sample()).items() >= wanted.items():
        pass
    return sample


def test_instances_points_saves_and_times_are_topics(rti, join, watch):
    north = sailing(join, rti)
    instances, points, saves, times = [watch(path) for path in ["instances", "sync_points", "saves", "time"]]
    north.register("Vessel", "ada")
    assert instances.sample() == {"instance": "ada", "hla_class": "HLAobjectRoot.Vessel"}
    north.do("announce ready")
    assert points.sample() == {"label": "ready", "achieved": False, "waiting_for": ["north"]}
    north.do("achieve ready", "advance 7")
    until(points, achieved=True, waiting_for=[])
    until(times, federate="north", time=7.0, ticks=7)
    north.do("save noon")
    until(saves, label="noon", phase="Saving")
    north.do("saved")
    until(saves, label="noon", phase="Saved")
    north.do("destroy")
    assert instances.sample() == {"@disposed": {"instance": "ada"}}


def test_topics_follow_the_modules_that_a_federate_brings(rti, join, watch, models):
    harbour, _, types = models
    north, speeds = join(rti, "north", [harbour, types]), watch("objects/Vessel/Speed")
    north.do("declare Vessel Speed")
    south, pilots = join(rti, "south"), watch("objects/Vessel/Pilot")
    south.do("declare Vessel Pilot Speed")
    south.register("Vessel", "ada")
    south.do(f"update ada - Pilot=000000010041 Speed={ONE}")
    assert pilots.sample()["value"] == "A"
    assert speeds.sample()["value"] == 1
