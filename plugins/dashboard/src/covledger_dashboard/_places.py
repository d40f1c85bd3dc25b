"""Our own text as a page shows it: each `path:line` a link, and no instruction that only an agent could follow."""

import os
import re
from pathlib import Path

from markupsafe import Markup, escape

from covledger.api import printable

from ._visits import Visit

_PLACE = re.compile(r"(?<![\w./:-])([\w./@+-]{1,300}\.[A-Za-z]\w{0,9})(?::|\", line )(\d{1,8})(?:-\d{1,8})?")
_FURTHER_LINES = re.compile(r",((\d{1,8})(?:-\d{1,8})?)\b")
_INSTALLED = frozenset(("site-packages", "node_modules"))
# An order that names a tool or an argument. The name alone will not do, since a user's error may have it too.
_FOR_AGENTS = re.compile(
    r"(?:Next: )?(?:Call|Give|Read|Register|Start) .*\b(?:verify_change|run_review|run_tests?"
    r"|coverage_review|register_test_command|repo_path|run_id|snapshot_id)\b|Repeat with cursor "
)
_MORE = re.compile(r"^There is more: coverage_review .*")


def for_people(text: str) -> str:
    """Without its sentences that name a tool or an argument."""
    text = _MORE.sub("There is more on the Change and Incremental pages.", text)
    return " ".join(each for each in re.split(r"(?<=\.) (?=[A-Z`])", text) if not _FOR_AGENTS.match(each))


def linked(visit: Visit | None, text: str) -> Markup:
    text, parts, end = printable(text), list[str](), 0
    for found in _PLACE.finditer(text) if visit and visit.project and visit.has("file_source") else ():
        if visit and (path := _in_checkout(visit.project["checkout_path"], found[1])):
            parts += text[end : found.start()], _link(visit, path, found[2], found[0])
            end = found.end()
            while further := _FURTHER_LINES.match(text, end):
                parts += ",", _link(visit, path, further[2], further[1])
                end = further.end()
    return Markup().join(map(escape, [*parts, text[end:]]))


def _link(visit: Visit, path: str, line: str, text: str) -> Markup:
    return Markup('<a href="{}">{}</a>').format(visit.url("file", path=path, working=1, line=int(line)), text)


def _in_checkout(root: str, written: str) -> str | None:
    path = os.path.normpath(written.removeprefix(root + "/"))
    if path.startswith(("/", "..")) or not _INSTALLED.isdisjoint(path.split("/")):
        return None
    return path if os.path.isfile(Path(root, path)) else None  # noqa: PTH113 (it never raises)
