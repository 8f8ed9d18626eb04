#!/usr/bin/env python3
"""Writes docs/writing/stdlib.md from the comments in stdlib/*.adf.

A module's opening `//` comment introduces its section. Each public declaration gives its signature
and its `///` comment, and a `///` comment on a port becomes an item of a list.
"""

import argparse
import re
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WIDTH = 100

INTRODUCTION = """\
# The standard library

<!-- Generated from the comments in stdlib/ by scripts/stdlib_docs.py. Edit those, and run it. -->

`import std.linalg;` makes a module's entries available as `linalg.matmul` and so on. A `graph`
becomes a node of your own graph, and cuts frames of any size into blocks. A `fn` works on whole
arrays, inside your own kernels or in constants. The library is plain ADF. Its private helpers
show in some signatures, as `_accumulator` and `blocks.gcd` do; the text says what they give.
"""

DECLARATION = re.compile(
    r"^(?P<comment>(?:///.*\n)*)"
    r"(?P<signature>(?:graph|kernel|extern kernel|fn|const|tiling) +(?P<name>\w+)"
    r"(?://.*|[^{;])*)", re.MULTILINE)
PORT = re.compile(r"((?:^ *///.*\n)+) *(?:in |out |param )?(\w+)", re.MULTILINE)


@dataclass
class Entry:
    name: str
    line: int
    signature: str
    comment: str
    ports: list[tuple[str, str]]


@dataclass
class Module:
    path: Path
    comment: str
    entries: list[Entry]


def signature_of(declaration: str) -> str:
    """A constant that only passes on a private name is shown without it."""
    return re.sub(r"^ *//.*\n| = _\w+$", "", declaration, flags=re.MULTILINE).strip()


def uncomment(comment: str) -> str:
    return re.sub(r"^ *///? ?", "", comment, flags=re.MULTILINE).strip()


def read_module(path: Path) -> Module:
    text = path.read_text(encoding="utf-8")
    opening = re.match(r"(?://(?!/).*\n)*", text)
    entries = [
        Entry(name=found["name"],
              line=text.count("\n", 0, found.start("signature")) + 1,
              signature=signature_of(found["signature"]),
              comment=uncomment(found["comment"]),
              ports=[(name, uncomment(said)) for said, name in PORT.findall(found["signature"])])
        for found in DECLARATION.finditer(text) if not found["name"].startswith("_")]
    return Module(path, uncomment(opening[0]) if opening else "", entries)


def index_row(module: Module) -> str:
    names = ", ".join(f"[`{entry.name}`](#{module.path.stem}{entry.name.lower()})"
                      for entry in module.entries)
    return f"| [`std.{module.path.stem}`](#std{module.path.stem}) | {names} |\n"


def section(module: Module) -> list[str]:
    parts = [f"## std.{module.path.stem}", module.comment]
    for entry in module.entries:
        parts += [f"### {module.path.stem}.{entry.name}", f"```adf\n{entry.signature}\n```",
                  entry.comment,
                  "\n".join(textwrap.fill(f"- `{name}`: {said}", WIDTH, subsequent_indent="  ")
                            for name, said in entry.ports)]
    return [part + "\n" for part in parts if part]


def page(modules: list[Module]) -> str:
    index = "| Module | Entries |\n|---|---|\n" + "".join(map(index_row, modules))
    return "\n".join([INTRODUCTION, index] + [part for m in modules for part in section(m)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true",
                        help="write nothing, and fail if the page is stale")
    parser.add_argument("--root", type=Path, default=ROOT, help="the folder with stdlib/ and docs/")
    options = parser.parse_args()
    modules = [read_module(path) for path in sorted(options.root.glob("stdlib/*.adf"))]
    problems = [f"{module.path}:{entry.line}: `{entry.name}` needs a /// comment, or a name that "
                "begins with _" for module in modules for entry in module.entries
                if not entry.comment]
    target = options.root / "docs" / "writing" / "stdlib.md"
    if not options.check:
        target.write_text(page(modules), encoding="utf-8")
    elif not target.exists() or target.read_text(encoding="utf-8") != page(modules):
        problems.append(f"{target} is stale: run python3 scripts/stdlib_docs.py")
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
