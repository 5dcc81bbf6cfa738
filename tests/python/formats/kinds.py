"""The kinds of thing that the source can store, and those that a journal holds."""

import re

from formats.journal import Fields
from support.broker import ROOT


def _sources(crate="*"):
    return [path.read_text() for path in ROOT.glob(f"crates/{crate}/src/**/*.rs")]


def _source(crate, marker):
    """The one file of a crate that has this text."""
    [found] = [text for text in _sources(crate) if marker in text]
    return found


def _codes(text):
    return {int(code) for name, code in re.findall(r"const (\w+): u8 = (\d+);", text) if name != "LAYOUT"}


def _letters(text):
    return set(re.findall(r"b'(\w)'", text))


def current_version():
    return int(re.search(r"const FORMAT_VERSION: u32 = (\d+);", _source("store", "TRNKMANI"))[1])


def database_version():
    return int(re.search(r"const FORMAT_VERSION: u32 = (\d+);", _source("postgres", "CREATE TABLE"))[1])


def layouts():
    """Each crate's own numbers for what it puts in the log."""
    pattern = r"const (?:LAYOUT|LAYOUT_VERSION|SAVE_VERSION|ANNEX_VERSION|FORMAT_VERSION|FORMAT): u(?:8|32) = (\d+);"
    # DDS's numbers are for what goes over the network.
    files = [path for path in ROOT.glob("crates/*/src/**/*.rs") if "/dds/" not in path.relative_to(ROOT).as_posix()]
    return {int(number) for path in files for number in re.findall(pattern, path.read_text())}


def note_prefixes():
    """Any constant of bytes that looks like a path, and the prefixes that are put together."""
    pattern = r'const \w+: &\[u8\] = b"([a-z]+/[a-z/]*)";'
    built = {f"activemq/1/{kind}/" for text in _sources() for kind in re.findall(r'note_prefix\("(\w+)"\)', text)}
    return {"dds/", *built} | {it for text in _sources() for it in re.findall(pattern, text)}


def in_source():
    roles = re.search(r"enum Role \{(.*?)\}", _source("broker", "enum Role "), re.DOTALL)[1]
    frames = re.search(r"enum Frame \{(.*?)\n\}", _source("store", "enum Frame "), re.DOTALL)[1]
    sections = re.search(r"mod section \{(.*?)\}", _source("broker", "mod section "), re.DOTALL)[1]
    found = {
        "frame": {"Pointer", *re.findall(r"^    ([A-Z]\w+)", frames, re.MULTILINE)},
        "section": _codes(sections),
        "operation": _codes(_source("broker", "const ENQUEUE: u8")),
        "definition": {0, 1, *map(int, re.findall(r"= (\d+),", roles))},
        "message": set(map(int, re.findall(r": Self = Self\((\d+)\);", _source("message", "const OPENWIRE: Self")))),
        "note": note_prefixes(),
        "lease note": _letters(_source("broker", 'b"lease/"')),
        "MQTT note": _letters(_source("sessions", "const RECEIVED: u8")),
        "DDS note": _letters(_source("bridge", '"dds/{domain}/"')),
        "naming note": _letters(_source("corba", 'b"corba/naming/"')) | {"n"},
        "CORBA object": _codes(_source("corba", 'b"corba/object/"')),
    }
    assert all(found.values()), found
    return {(family, kind) for family, kinds in found.items() for kind in kinds}


def in_journal(journal):
    kinds, prefixes = set(journal.kinds), note_prefixes()
    for key, value, _ in journal.notes:
        prefix = next((it for it in prefixes if key.startswith(it.encode())), None)
        kinds.add(("note", prefix or key))
        rest = Fields(key[len(prefix or "") :])
        if prefix == "lease/":
            rest.sized()
            kinds.add(("lease note", letter := chr(rest.byte())))
            kinds |= {("MQTT note", chr(rest.byte()))} if letter == "n" else set()
        elif prefix == "dds/":
            kinds.add(("DDS note", chr(rest.read().partition(b"/")[2][0])))
        elif prefix == "corba/naming/":
            kinds.add(("naming note", chr(rest.byte())))
        elif prefix == "corba/object/":
            kinds.add(("CORBA object", value[1]))
    return kinds
