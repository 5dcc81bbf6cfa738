"""The project's Markdown pages: their blocks, links and headings.

A comment, which readers do not see, says how the next block is tested:

    <!-- not run: REASON -->        only the flags of its `trunkline` commands are parsed
    <!-- own terminal -->           its commands run beside the later ones, and must have ended by the end of the page
    <!-- file: PATH -->             it is saved under that name
    <!-- from: PATH -->             its lines stand in that file of the repository, in this order
    <!-- output of: COMMAND -->     it is what that command prints, whether or not it succeeds

Two others stand alone:

    <!-- hidden: COMMANDS -->       runs here, to set the scene. What it starts with `&` is killed at the end
    <!-- not run on this page: REASON -->
"""

import functools
import os
import re
import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from markdown_it import MarkdownIt

from support.broker import ROOT

SHELLS = {"sh", "console"}
OTHER_LANGUAGES = {"c", "cmake", "html", "idl", "java", "json", "properties", "python", "rust", "sql", "text"}
OTHER_LANGUAGES |= {"toml", "xml", "yaml"}
MARK = re.compile(r"<!--\s*(not run on this page|not run|own terminal|file|from|output of|hidden):?(.*?)-->", re.DOTALL)
NOT_OURS = {"target", "node_modules", "trunkline-data"}


@dataclass
class Command:
    text: str
    # What the page shows it to print, if it shows that.
    output: str | None = None


@dataclass
class Block:
    line: int
    language: str
    text: str
    marks: dict[str, str] = field(default_factory=dict)

    def commands(self):
        if "output of" in self.marks:
            return [Command(self.marks["output of"], self.text)]
        lines = self.text.replace("\\\n", " ").splitlines() if self.language in SHELLS else []
        if self.language == "sh":
            return [Command(line.strip()) for line in lines if line.strip() and not line.strip().startswith("#")]
        commands = []
        for line in lines:
            if line.startswith("$ "):
                commands.append(Command(line[2:], ""))
            else:
                commands[-1].output += f"{line}\n"
        return commands


class Page:
    def __init__(self, name, text):
        self.name = name
        self.text = text
        self.tokens = MarkdownIt("commonmark").enable("table").parse(text)
        self.spans = [child for token in self.tokens for child in token.children or []]
        self.blocks = list(self._blocks())

    def _blocks(self):
        everywhere = dict(MARK.findall(self.text)).get("not run on this page")
        marks = {}
        for token in self.tokens:
            if token.type == "html_block":
                marks |= {name: value.strip() for name, value in MARK.findall(token.content)}
                marks.pop("not run on this page", None)
                if "hidden" in marks:
                    yield Block(token.map[0] + 1, "sh", marks.pop("hidden"), {"hidden": ""})
            elif token.type in ("fence", "code_block"):
                language = token.info.strip() if token.type == "fence" else "sh"
                if everywhere is not None and language in SHELLS:
                    marks["not run"] = everywhere.strip()
                yield Block(token.map[0] + 1, language, token.content, marks)
                marks = {}
            else:
                assert not marks, f"{self.name}: no block follows {marks}"

    def links(self):
        return [
            span.attrs.get("href") or span.attrs["src"] for span in self.spans if span.type in ("link_open", "image")
        ]

    def inline_code(self):
        return [span.content for span in self.spans if span.type == "code_inline"]

    @functools.cached_property
    def anchors(self):
        """As GitHub makes them."""
        anchors, seen = set(), Counter()
        for opening, content in zip(self.tokens, self.tokens[1:], strict=False):
            if opening.type == "heading_open":
                title = "".join(child.content for child in content.children)
                plain = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
                anchors.add(f"{plain}-{seen[plain]}" if seen[plain] else plain)
                seen[plain] += 1
        return anchors


def trunkline_arguments(line):
    """The arguments of each `trunkline` in a line of shell."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands = [[]]
    for word in lexer:
        if set(word) <= set(lexer.punctuation_chars):
            commands.append([])
        elif commands[-1] or not re.fullmatch(r"[A-Z_]+=.*|sudo", word):
            commands[-1].append(word)
    return [words[1:] for words in commands if words and Path(words[0]).name == "trunkline"]


def _paths():
    for directory, folders, files in os.walk(ROOT):
        folders[:] = [folder for folder in folders if folder not in NOT_OURS and not folder.startswith(".")]
        yield from (Path(directory, name) for name in files if name.endswith(".md"))


PAGES = {path: Page(str(path.relative_to(ROOT)), path.read_text()) for path in sorted(_paths())}
