"""What can be checked of the pages without following them."""

import re
import tomllib
from urllib.parse import unquote, urlsplit

import pytest

from support.broker import ROOT, trunkline
from support.pages import OTHER_LANGUAGES, PAGES, SHELLS, trunkline_arguments

pytestmark = pytest.mark.trunkline_only("is about its manual")
BLOCKS = [(f"{page.name}:{block.line}", block) for page in PAGES.values() for block in page.blocks]


def local_links(path):
    for link in map(urlsplit, PAGES[path].links()):
        if not link.scheme:
            yield (path.parent / unquote(link.path)).resolve() if link.path else path, link.fragment


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target}#{anchor}"
        for path, page in PAGES.items()
        for target, anchor in local_links(path)
        if not target.exists() or (anchor and (target not in PAGES or anchor not in PAGES[target].anchors))
    ]
    assert broken == []


def test_the_index_has_every_page():
    index = ROOT / "docs/README.md"
    listed = {index, *(target for target, _ in local_links(index))}
    assert [page.name for path, page in PAGES.items() if path.is_relative_to(index.parent) and path not in listed] == []


def test_every_block_has_a_language_and_every_excuse_a_reason():
    assert [place for place, block in BLOCKS if block.language not in SHELLS | OTHER_LANGUAGES] == []
    assert [place for place, block in BLOCKS if block.marks.get("not run") == ""] == []


def test_toml_that_is_no_configuration_is_still_toml():
    tables = [tomllib.loads(block.text) for _, block in BLOCKS if block.language == "toml" and "not run" in block.marks]
    assert tables
    assert all(tables)


def test_excerpts_stand_in_their_files():
    for place, block in BLOCKS:
        if "from" in block.marks:
            rest = map(str.strip, (ROOT / block.marks["from"]).read_text().splitlines())
            assert [line for line in block.text.splitlines() if line.strip() and line.strip() not in rest] == [], place


def complaint_about(arguments):
    """The parser meets `--help` last, so it has taken all that comes before, and nothing runs."""
    result = trunkline(*arguments, "--help")
    return result.stderr.partition("\n")[0] if result.returncode else ""


def test_commands_that_are_not_run_have_valid_flags():
    complaints = {
        f"{place}: {command.text}": complaint_about(arguments)
        for place, block in BLOCKS
        if "not run" in block.marks
        for command in block.commands()
        for arguments in trunkline_arguments(command.text)
    }
    assert len(complaints) > 10
    assert {place: complaint for place, complaint in complaints.items() if complaint} == {}


def test_commands_in_the_text_exist_with_their_flags():
    written = [page for page in PAGES.values() if page.name != "docs/commands.md"]
    spans = {span for page in written for span in page.inline_code() if span.startswith("trunkline ")}
    complaints = {span: complaint_about(arguments) for span in spans for arguments in trunkline_arguments(span)}
    assert len(complaints) > 30
    # Their values are often placeholders, or left out.
    assert {span: it for span, it in complaints.items() if re.search("unexpected|unrecognized", it)} == {}


def test_the_settings_name_every_flag_of_serve():
    flags = set(re.findall(r"^ +(--[a-z-]+)", trunkline("serve", "--help").stdout, re.MULTILINE))
    named = {span for span in PAGES[ROOT / "docs/settings.md"].inline_code() if span.startswith("--")}
    assert named == flags - {"--config", "--log-level", "--log-format"}


@pytest.mark.parametrize(
    ("client", "file", "before_version"),
    [
        ("`activemq-client`", "tests/java/jakarta/pom.xml", "<activemq.version>"),
        ("`activemq-client`", "tests/java/javax/pom.xml", "<activemq.version>"),
        ("`activemq-ra`", "tests/java/enterprise/pom.xml", "<activemq.version>"),
        ("`artemis-jms-client`", "tests/java/artemis/pom.xml", "<artemis.version>"),
        ("`hornetq-jms-client`", "tests/java/artemis/hornetq/pom.xml", r"hornetq-jms-client</artifactId>\s*<version>"),
        ("Qpid JMS", "tests/java/amqp/pom.xml", r"qpid-jms-client</artifactId>\s*<version>"),
        ("JacORB", "tests/java/corba/pom.xml", r"jacorb</artifactId>\s*<version>"),
        ("Qpid Proton", "scripts/requirements.txt", "python-qpid-proton=="),
        ("stomp.py", "scripts/requirements.txt", "stomp.py=="),
        ("Paho for Python", "scripts/requirements.txt", "paho-mqtt=="),
        ("Cyclone DDS", "scripts/requirements.txt", "cyclonedds=="),
        ("stomp.js", "tests/node/package.json", 'stompjs": "'),
        ("MQTT.js", "tests/node/package.json", '"mqtt": "'),
        ("rhea", "tests/node/package.json", '"rhea": "'),
    ],
)
def test_the_compatibility_table_has_the_versions_that_are_tested(client, file, before_version):
    version = re.search(before_version + r"(\d+(\.\d+)+)", (ROOT / file).read_text())[1]
    assert f"{client} {version}" in PAGES[ROOT / "docs/compatibility.md"].text
