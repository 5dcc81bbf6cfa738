"""Follows a page as a reader does: its blocks in order, in one shell, on a network and in a directory of their own.

A `trunkline serve` gets a terminal of its own, and is stopped before a later block starts another. Each TOML block
must pass `trunkline check`. Paths such as /etc/trunkline lie within the directory.
"""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from support.broker import ROOT, TRUNKLINE
from support.pages import Command, trunkline_arguments
from support.waiting import PATIENCE_SECONDS

SYSTEM_PATH = re.compile(r"(?<![\w/.:])/(?=(?:etc|var|opt|mnt|backups)/)")

# A JVM announces options from its environment among a program's output.
NOT_INHERITED = re.compile(r"^TRUNKLINE_|_proxy$|JAVA_(TOOL_)?OPTIONS$", re.IGNORECASE)

# The pages write a password as three dots, so that is what is typed when one is asked for.
PRELUDE = f"""
set -euo pipefail
servers=() terminals=()
begin() {{ echo "$1" >"$RECORDS/step"; }}
run() {{ begin "$1"; eval "$2" >"$RECORDS/$1" 2>&1 <<<...; }}
start() {{ begin "$1"; bash -o pipefail -c "$2" >"$RECORDS/$1" 2>&1 </dev/null & }}
terminal() {{ start "$@"; terminals+=("$1 $!"); }}
serve() {{
  start "$@"
  servers+=("$1 $!")
  until grep -qs 'keeps its data' "$RECORDS/$1"; do kill -0 $!; sleep 0.02; done
}}
await() {{ for job; do begin "${{job% *}}"; wait "${{job#* }}"; done; }}
stop_servers() {{
  for job in "${{servers[@]}}"; do begin "${{job% *}}"; kill "${{job#* }}"; done
  await "${{servers[@]}}"
  servers=()
}}
eventually() {{
  local end=$((SECONDS + {PATIENCE_SECONDS}))
  until eval "$1"; do ((SECONDS < end)); sleep 0.05; done
}}
"""

# Programs are taken from the build under test, in place of a new one.
CARGO = """#!/usr/bin/env bash
case "$*" in
  "install --locked --path "*) grep -q '^name = "trunkline"' "$4/Cargo.toml" ;;
  "run --example "*) exec "$BUILT/examples/$3" "${@:5}" ;;
  "run --package regatta -- "*) exec "$BUILT/boat" "${@:5}" ;;
  *) echo "this cargo command cannot run here" && exit 1 ;;
esac
"""


def steps_of(block):
    """The block's commands, or for a configuration the one that checks it."""
    if "not run" in block.marks:
        return []
    if block.language == "toml" and not file_of(block).endswith("users.toml"):
        return [Command(f"trunkline check {file_of(block)}")]
    return block.commands()


def file_of(block):
    return block.marks.get("file", f"line-{block.line}.toml" if block.language == "toml" else None)


def is_shown(shown, printed):
    """Three dots stand for any text, and one space for any run of white space."""
    parts = [re.escape(" ".join(part.split())) for part in shown.split("...")]
    return re.fullmatch(".*".join(parts), " ".join(printed.split())) is not None


class Walkthrough:
    def __init__(self, page, directory):
        """The reader works in `directory`/home, which holds the files that pages take for granted."""
        self.page = page
        self.home = directory / "home"
        self.records = directory / "records"
        self.programs = directory / "bin"
        self.steps = []

    def _rooted(self, text):
        return SYSTEM_PATH.sub(f"{self.home}/", text)

    def _lines(self, block):
        if name := file_of(block):
            yield f"install -D /dev/stdin {self._rooted(name)} <<<{shlex.quote(self._rooted(block.text).rstrip())}"
        serves = [["serve"] in [it[:1] for it in trunkline_arguments(step.text)] for step in steps_of(block)]
        if any(serves):
            yield "stop_servers"
        for step, is_server in zip(steps_of(block), serves, strict=True):
            text = self._rooted(step.text)
            is_beside = "own terminal" in block.marks or (text.endswith("&") and "hidden" not in block.marks)
            how = "serve" if is_server else "terminal" if is_beside else "run"
            text = text if how == "run" else text.removesuffix("&")
            if "output of" in block.marks:
                text += " || true"
            yield f"{how} {len(self.steps)} {shlex.quote(text)}"
            self.steps.append((block, step))

    def _environment(self):
        self.programs.mkdir()
        (self.programs / "trunkline").symlink_to(TRUNKLINE)
        (self.programs / "cargo").write_text(CARGO)
        (self.programs / "cargo").chmod(0o755)
        (self.records / ".curlrc").write_text("fail-with-body\nsilent\nshow-error\n")
        inherited = {name: value for name, value in os.environ.items() if not NOT_INHERITED.search(name)}
        return inherited | {
            "PATH": f"{self.programs}:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT / "target/omniorb/python"),
            "TRUNKLINE_BIN": str(TRUNKLINE),
            "BUILT": str(TRUNKLINE.parent),
            "RECORDS": str(self.records),
            "CURL_HOME": str(self.records),
            "REPOSITORY": str(ROOT),
        }

    def _printed(self, number):
        return (self.records / str(number)).read_text(errors="replace").replace(str(self.home), "")

    def _describe(self, number):
        block, step = self.steps[number]
        return f"{self.page.name}:{block.line}\n$ {step.text}\n{self._printed(number)}"

    def follow(self):
        self.records.mkdir()
        lines = [line for block in self.page.blocks for line in self._lines(block)]
        script = "\n".join([PRELUDE, *lines, 'await "${terminals[@]}"', "stop_servers"])
        command = [ROOT / "scripts/isolated", "bash", "-c", script]
        shell = subprocess.Popen(command, cwd=self.home, env=self._environment(), start_new_session=True)
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                shell.wait(3 * PATIENCE_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        if shell.wait() != 0:
            failed = self._describe(int((self.records / "step").read_text()))
            raise AssertionError(
                f"{failed}\nhint: if CI cannot run this, put <!-- not run: REASON --> before the block"
            )
        for number, (_, step) in enumerate(self.steps):
            is_right = step.output is None or is_shown(step.output, self._printed(number))
            assert is_right, f"{self._describe(number)}\nbut the page shows:\n{step.output}"
