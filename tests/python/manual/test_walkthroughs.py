"""The commands and configurations that the pages show do what the pages say."""

import shutil
from pathlib import Path

import pytest

from support.broker import ROOT
from support.pages import PAGES, Page
from support.walkthrough import Walkthrough, steps_of

pytestmark = pytest.mark.trunkline_only("is about its manual")
WITH_STEPS = [page for page in PAGES.values() if any(map(steps_of, page.blocks))]


@pytest.fixture
def follow(tmp_path, authority):
    home = shutil.copytree(Path(__file__).parent / "files", tmp_path / "home")
    for folder in ("etc/trunkline", "etc/bash_completion.d", "backups"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    # Without scripts/, a page cannot start the tests or a benchmark by mistake.
    for folder in ("crates", "examples"):
        (home / folder).symlink_to(ROOT / folder)
    for folder in (home, home / "etc/trunkline"):
        shutil.copy(authority.server.certificate, folder / "fullchain.pem")
        shutil.copy(authority.server.key, folder / "key.pem")
        shutil.copy(authority.certificate, folder / "ca.pem")
    node = authority.issue("manual-node", host="10.0.0.1")
    shutil.copy(node.certificate, home / "node.pem")
    shutil.copy(node.key, home / "node.key")
    yield lambda page: Walkthrough(page, tmp_path).follow()
    # Each journal prepares tens of megabytes.
    shutil.rmtree(home, ignore_errors=True)


@pytest.mark.parametrize("page", WITH_STEPS, ids=lambda page: page.name)
def test_a_reader_can_follow(page, follow):
    follow(page)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```sh\ntrue\nscripts/test\n```", "No such file"),
        ("    cargo bench", "cannot run here"),
        ("```console\n$ echo one two\none ... three\n```", "but the page shows"),
        ("<!-- own terminal -->\n```sh\ntrunkline send orders hello\n```", "cannot connect"),
        ("```sh\ntrunkline serve --bind 0.0.0.0\n```", "there are no users"),
        ('```toml\nmemory_limt = "1GB"\n```', "unknown setting"),
    ],
)
def test_a_page_that_is_wrong_fails(follow, text, complaint):
    with pytest.raises(AssertionError, match=complaint):
        follow(Page("wrong.md", text))
