"""What a project's Makefile or justfile runs as its tests. It is read, and never run."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import frozen

from covledger.api import SourceTree, decode

UNKNOWN = re.compile(r"[${}`]")
"""In a word that holds what the caller adds, or what only the tool can work out."""
_TARGETS = ("test", "tests", "check")


@frozen
class Recipe:
    file: str
    lines: tuple[str, ...]
    """With the file's own variables filled in."""
    exported: Mapping[str, str]
    conditional_lines: tuple[str, ...] = ()
    """Those that only some of the tool's environments run."""
    folder: str = "."
    """Where the lines start."""


def read_text(folder: Path, name: str) -> str:
    return decode(SourceTree(folder, [name]).read(name) or b"").removeprefix("\ufeff").replace("\r\n", "\n")


def read_recipes(folder: Path) -> Iterator[Recipe]:
    for name in ("Makefile", "justfile", "Justfile"):
        yield from _of_make(name, read_text(folder, name).replace("\\\n", " "))


def _of_make(name: str, text: str) -> Iterator[Recipe]:
    assigned = re.findall(r"(?m)^(export +)?(\w+) *[:?]?= *(.*?) *$", text)
    values = {key: value.strip("\"'") for _, key, value in assigned}
    for _ in range(3):
        text = re.sub(r"\$[({](\w+)[)}]|{{ *(\w+) *}}", lambda use: values.get(use[1] or use[2], use[0]), text)
    exported = {key: values[key] for export, key, _ in assigned if export and not UNKNOWN.search(values[key])}
    bodies = dict(re.findall(r"(?m)^@?([\w-]+)[^:=\n]*:(?!=).*\n((?:[ \t]+.*\n?)+)", text))
    if body := next((bodies[target] for target in _TARGETS if target in bodies), ""):
        yield Recipe(name, tuple(line.strip().lstrip("@-") for line in body.splitlines()), exported)
