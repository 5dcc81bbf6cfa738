"""`trunkline hla fom`, and the example federation."""

import json
import os
import subprocess

from support.broker import ROOT, TRUNKLINE
from support.commands import fails, succeeds


def test_classes_are_listed_in_full_without_those_of_management(models, tmp_path):
    merged = tmp_path / "merged.xml"
    merged.write_text(succeeds("hla", "fom", *models, "--xml"))
    objects = ["", ".Chart", ".Vessel", ".Vessel.Tanker", ".Vessel.Tanker.Small", ".Vessel.Tug", ".Vessel.Tug.Small"]
    for files in [models, models[::-1], [merged]]:
        assert json.loads(succeeds("hla", "fom", *files, "--json")) == {
            "object_classes": [f"HLAobjectRoot{name}" for name in objects],
            "interaction_classes": [f"HLAinteractionRoot{it}" for it in ["", ".Board", ".Signal", ".Signal.Distress"]],
        }


def test_a_conflict_names_both_files_and_the_class(models, tmp_path):
    other = tmp_path / "other.xml"
    other.write_text(models[0].read_text().replace("Knots", "Degrees"))
    refusal = fails("hla", "fom", models[0], other, "--json")
    assert all(part in refusal for part in [f"{models[0]}:", f"{other}:", "HLAobjectRoot.Vessel"])
    assert "missing.xml" in fails("hla", "idl", tmp_path / "missing.xml")


def test_the_example_runs_and_a_dds_reader_watches(private_network):
    environment = os.environ | {"TRUNKLINE_BIN": str(TRUNKLINE)}
    lines = subprocess.check_output(
        [ROOT / "examples/regatta/run"], env=environment, text=True, timeout=120
    ).splitlines()
    last = {
        it["instance"]: (it["hla_time"], it["value"]["Metres"])
        for it in (json.loads(line) for line in lines if line[0] == "{")
    }
    # Each boat reacts to the others, so these hold only if all of them saw everything in the order of time.
    assert last == {"Albatross": (10, 2090), "Petrel": (10, 2070), "Tern": (10, 2060)}
    assert len([line for line in lines if line.endswith("and wins")]) == 1
