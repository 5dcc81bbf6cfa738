"""The crates' manifests against the table in docs/architecture.md."""

import re
import tomllib

from support.broker import ROOT

PROMISED = {"client", "dds", "objects", "federate", "capi", "trunkline"}
MANIFESTS = {file.parent.name: tomllib.loads(file.read_text()) for file in ROOT.glob("crates/*/Cargo.toml")}
# HLA's calls and callbacks are the standard's own, so the RTI takes them as the codec has them.
CORES_WITH_A_CODEC = {("rti", "fedpro")}


def layers():
    """Each crate's layer, in the table's order."""
    table = (ROOT / "docs/architecture.md").read_text().split("| layer | crates | job |")[1].split("\n\n")[0]
    found, layer = {}, None
    for name, crates in re.findall(r"^\| ?([a-z]*) \| (`[^|]*)\|", table, re.MULTILINE):
        layer = name or layer
        found |= dict.fromkeys(re.findall(r"`(\w+)`", crates), layer)
    return found


def uses():
    pairs = [(crate, name) for crate, manifest in MANIFESTS.items() for name in manifest.get("dependencies", ())]
    return [(crate, name.removeprefix("trunkline-")) for crate, name in pairs if name.startswith("trunkline-")]


def test_a_crate_depends_only_on_those_listed_before_it():
    order = [*layers()]
    assert sorted(order) == sorted(MANIFESTS)
    assert [(crate, used) for crate, used in uses() if order.index(used) > order.index(crate)] == []


def test_no_codec_or_adapter_knows_another_and_no_core_knows_a_codec():
    layer = layers()
    barred = [("wire", "wire"), ("adapters", "adapters"), ("machines", "wire"), ("cores", "wire")]
    assert {(crate, used) for crate, used in uses() if (layer[crate], layer[used]) in barred} == CORES_WITH_A_CODEC


def test_every_crate_without_a_promise_says_that_it_is_internal():
    internal = {crate for crate, it in MANIFESTS.items() if it["package"]["description"].endswith("(internal)")}
    assert MANIFESTS.keys() - internal == PROMISED
    for crate in internal:
        assert "internal" in (ROOT / "crates" / crate / "src/lib.rs").read_text().split("\n\n")[0].lower(), crate


def test_the_crates_pin_each_other_exactly():
    workspace = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]
    pins = {workspace["dependencies"][f"trunkline-{used}"]["version"] for _, used in uses()}
    assert pins == {"=" + workspace["package"]["version"]}
