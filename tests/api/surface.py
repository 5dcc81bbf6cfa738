"""Compares what the promised crates show their users with the lists beside this file. UPDATE_API=1 rewrites those.

rustdoc reads the libraries that have been built, so that re-exports are followed and hidden items left out.
"""

import difflib
import html
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).parent
CRATES = ("client", "dds", "federate", "objects")
# The same selection as in scripts/test, so that nothing is built twice.
BUILD = ("cargo", "build", "--locked", "--workspace", "--bins", "--examples", "--lib", "--message-format=json")
# What is re-exported from somebody else's crate is theirs to keep.
FOREIGN = ("struct.Bytes.html",)
UNPROMISED_TRAITS = re.compile(r"(Freeze|StructuralPartialEq|UnsafeUnpin|UnwindSafe) for ")


def libraries() -> dict[str, Path]:
    built = map(json.loads, subprocess.check_output(BUILD, cwd=HERE, text=True).splitlines())
    files = ((it["target"]["name"], Path(name)) for it in built for name in it.get("filenames", ()))
    return {crate: file for crate, file in files if file.suffix == ".rlib"}


def document(crate: str, library: Path, into: Path) -> Path:
    """Returns the folder of its pages. It is read alone, or it would show the implementations of its dependents."""
    source = into / f"of_{crate}.rs"
    source.write_text(f"#[doc(inline)] pub use trunkline_{crate} as {crate};")
    found = (f"--extern=trunkline_{crate}={library}", f"-Ldependency={library.parent / 'deps'}")
    out = into / crate
    subprocess.run(["rustdoc", "--edition=2024", "--cap-lints=allow", *found, "-o", out, source], cwd=HERE, check=True)
    return out / source.stem / crate


def plain(markup: str) -> str:
    markup = re.sub(r"<summary.*?</summary>|ⓘ", "", markup).replace("<div", " <div")
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())
    return re.sub(r",? \)", ")", text.replace("( ", "(")).removesuffix(",")


def declaration(page: str) -> Iterator[str]:
    for markup in re.findall(r'<pre class="rust item-decl">(.*?)</pre>', page, re.DOTALL):
        # A constant's value may change.
        text = re.sub(r"^(pub const \w+: \S+) = .*", r"\1;", plain(markup))
        head, _, members = text.replace("]pub ", "] pub ").partition(" { ")
        yield head
        if members:
            # A member ends where no bracket is open.
            depth, start = 0, 0
            for mark in re.finditer(r"->|=>|\{ \.\.\. \};?|[(\[{<>}\]),;]", members):
                depth += (mark[0] in "([{<") - (mark[0] in ")]}>")
                if depth <= 0 and mark[0].startswith((",", ";", "{ ... }")):
                    yield "    " + re.sub(
                        r"^// \w+ (methods?|constants?|associated \w+) ", "", members[start : mark.end()].strip()
                    )
                    start = mark.end()
            if rest := members[start:].removesuffix("}").strip(" ;"):
                yield f"    {rest}"


def implementations(page: str) -> Iterator[str]:
    """Sorted, so that moving code changes nothing."""
    sections = dict(re.findall(r'<h2 id="([\w-]+)"(.*?)(?=<h2 id="[\w-]+" class="section-header|$)', page, re.DOTALL))
    blocks: dict[str, list[str]] = {}
    for section in ("implementations", "trait-implementations", "synthetic-implementations", "foreign-impls"):
        for level, markup in re.findall(r'<h([34]) class="code-header">(.*?)</h', sections.get(section, ""), re.DOTALL):
            line = plain(markup)
            if level == "3":
                members = blocks.setdefault(line, [])
            elif section == "implementations" or line.startswith("type "):
                members.append(f"    {line}")
    for head, members in sorted(blocks.items()):
        if not UNPROMISED_TRAITS.search(head):
            yield from (head, *sorted(members))


def surface(root: Path) -> list[str]:
    lines = []
    for file in sorted(root.rglob("*.*.html")):
        page = file.read_text()
        if file.name not in FOREIGN and (declared := [*declaration(page)]):
            path = "::".join([*file.relative_to(root).parts[:-1], file.stem.partition(".")[2]])
            lines += [f"# {path}", *declared, *implementations(page), ""]
    return lines


def main() -> int:
    status, built = 0, libraries()
    with tempfile.TemporaryDirectory() as scratch:
        for crate in CRATES:
            listed = HERE / f"{crate}.txt"
            found = surface(document(crate, built[f"trunkline_{crate}"], Path(scratch)))
            if os.environ.get("UPDATE_API"):
                listed.write_text("\n".join(found))
            elif changes := [
                *difflib.unified_diff(listed.read_text().split("\n"), found, listed.name, "built", lineterm="")
            ]:
                print(*changes, sep="\n")
                status = 1
    if status:
        print("error: the promised API has changed", file=sys.stderr)
        print("hint: if docs/stability.md allows the change, run UPDATE_API=1 scripts/test api", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
