"""The C API, from C and C++, under the address sanitizer. Most assertions are in the programs."""

import contextlib
import json
import os
import re
import subprocess

import pytest

from support.broker import ROOT
from support.dds import PEERS, Process
from support.dds_values import pairs, values_of


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    assert not done.stderr
    return done.stdout


def test_the_example_runs(built, domain):
    assert run(built / "programs/example/positions", domain) == "bus 7 goes 12.5\n"


def test_the_library_exports_what_the_header_declares(built):
    header = (built / "package/include/trunkline/dds.h").read_text()
    declared = re.findall(r"^(?!static|typedef)\w[\w ]*[ *](tl_\w+)\(", header, re.MULTILINE)
    (library,) = built.glob("package/**/libtrunkline_c.so")
    assert sorted(run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()) == sorted(declared)


def test_pkg_config_finds_it(built):
    (file,) = built.glob("package/**/trunkline.pc")
    environment = os.environ | {"PKG_CONFIG_PATH": str(file.parent)}
    directory = run("pkg-config", "--variable=includedir", "trunkline", env=environment).strip().replace("\\", "")
    assert (built / directory / "trunkline/dds.h").is_file()


@pytest.mark.parametrize(
    "case",
    [
        "instances",
        "conditions",
        "joins",
        "statuses",
        "coherent_sets",
        "policies",
        "profiles",
        "discovery",
        "zero_copy",
        "tcp_and_admission",
        "tls_and_warnings",
        "misuse",
    ],
)
def test_dcps(built, domain, tmp_path, case):
    bad = tmp_path / "bad.xml"
    bad.write_text("<dds>\n    <datawriter_qos><history><depth>many</depth></history></datawriter_qos></dds>")
    pems = [ROOT / f"crates/dds/tests/transports/certificates/{name}.pem" for name in ("ca", "member", "stranger")]
    run(built / "programs/dcps", domain, case, PEERS / "profiles.xml", bad, *pems)


def test_handles_may_be_deleted_under_other_threads(built, domain):
    run(built / "programs/threads", domain)


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_generated_structs_have_the_layout_that_the_library_expects(built, language):
    lines = run(built / f"programs/values_{language}").splitlines()
    values = {name: json.loads(text) for name, text in (line.split(" ", 1) for line in lines)}
    vehicle = values.pop("fleet::Vehicle")
    assert vehicle["page"][1][2][39] == "end"
    assert (
        vehicle.items()
        >= {
            "id": 7,
            "base": -1,
            "name": "bus",
            "words": ["€", "ab"],
            "mass": 1.5,
            "color": "type",
            "letter": "q",
            "named": {"abc": [1, 2]},
            "initials": {"last": "€"},
            "flags": ["contains", "self"],
            "packed": {"on": 1, "fn": 0, "set_on": 5},
            "loop": 9,
        }.items()
    )
    time = {"int": 1, "template": "delete", "errno": 2.5, "bool": True, "uint8_t": 3, "linux": 4}
    leaf = {"discriminator": 0, "node": {"below": [], "next": None, "label": {"byte": 4}}}
    ring = {"inner": {}, "weights": {}, "label": None, "pair": None}
    assert values == {
        "fleet::Pick": {"discriminator": "Self", "match": "yes"},
        "fleet::Wide": {"discriminator": 2**64 - 1, "a": -3},
        "Tree": {"discriminator": 1, "other": leaf},
        "Same": {"time_": time, "class_": "INT32_MAX", "Far": ["MIDDLE", "FARTHEST"]},
        "Ring": ring | {"inner": {"in": ring | {"label": "", "pair": [5, 6]}}},
    }


@pytest.mark.parametrize(("vendor", "xcdr"), [("cyclone", 1), ("cyclone", 2), ("fastdds", 1)])
def test_every_type_comes_back_to_another_vendor_with_its_keys(built, domain, cleanup, foreign, xcdr):
    values = {kind: [value] for kind, value in values_of(foreign.vendor, xcdr).items()} | pairs(foreign.vendor)
    echo = cleanup.enter_context(contextlib.closing(Process(built / "programs/echo", domain, xcdr, *values)))
    readers = {kind: foreign.reader(f"{kind}Back", kind, xcdr=xcdr) for kind in values}
    writers = {kind: foreign.writer(kind, kind, xcdr=xcdr) for kind in values}
    for kind, writer in writers.items():
        writer.write(*values[kind], readers=1)
    for kind, reader in readers.items():
        # Fast DDS has its own order of instances.
        assert reader.values(len(values[kind])) in (values[kind], values[kind][::-1])
    for kind, (_, second) in pairs(foreign.vendor).items():
        writers[kind].dispose(second)
        assert readers[kind].ended("disposed") == [second]
    assert echo.finish() == 0, echo.errors()
