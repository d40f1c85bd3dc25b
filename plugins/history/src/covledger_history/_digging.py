"""Asking git of one file, or of some lines, during a call. What git cannot give, as in a partial clone, is empty."""

import re
from collections.abc import Iterator, Sequence

from attrs import Factory, frozen

from covledger.api import CovledgerError, decode
from covledger_evidence_api import Index

from ._git import DIFF, OFFLINE

# `log` is the only command that follows a file or lines, and the user's settings would reshape it.
_LOG = (
    *(*OFFLINE, "-c", "log.showSignature=false", "-c", "log.follow=false", "-c", "log.showRoot=true", "log"),
    *("--no-color", "--no-notes", "--no-ext-diff", "--no-textconv", "--format=%x00%H"),
)
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


@frozen
class Blamed:
    """A line, as it was in the commit that last edited it."""

    sha: str
    path: str
    line: int
    text: str


@frozen
class Hunk:
    old_path: str
    new_path: str
    old_line: int
    new_line: int
    removed: list[str] = Factory(list)
    added: list[str] = Factory(list)


def _ask(index: Index, *arguments: str, stdin: bytes = b"") -> bytes | None:
    try:
        return index.git("--literal-pathspecs", "-c", "core.quotePath=false", *arguments, stdin=stdin)
    except CovledgerError:
        return None


def _lines(index: Index, *arguments: str, stdin: bytes = b"") -> list[str]:
    return decode(_ask(index, *arguments, stdin=stdin) or b"").split("\n")


def read_blob(index: Index, sha: str, path: str) -> bytes | None:
    return _ask(index, *OFFLINE, "cat-file", "blob", f"{sha}:{path}")


def read_text(index: Index, sha: str, path: str) -> str:
    return index.context.languages.read(path, read_blob(index, sha, path) or b"").text


def _naming(words: Sequence[str]) -> list[str]:
    """The words are of letters, digits and underscores."""
    return ["-G" + "|".join(words)] if any(words) else []


def touching(index: Index, sha: str, path: str, words: Sequence[str]) -> list[str]:
    """The commits that edit a line of that file with any of the words, oldest first."""
    commits = _ask(index, "rev-list", "--topo-order", "--reverse", sha, "--", path) or b""
    asked = "diff-tree", "-r", "-s", "--root", "--no-textconv", "--stdin", *_naming(words), "--", path
    return list(filter(None, _lines(index, *OFFLINE, *asked, stdin=commits)))


def paths_naming(index: Index, old: str, new: str, words: Sequence[str]) -> set[str]:
    listing = _ask(index, *DIFF, "--no-renames", "--name-only", *_naming(words), old, new, "--")
    return set(map(decode, (listing or b"").split(b"\0")))


def blame(index: Index, sha: str, path: str, lines: range | None) -> list[Blamed]:
    chosen = [f"-L{lines[0]},{lines[-1]}"] if lines else []
    asked = "blame", "--line-porcelain", "-w", "--no-textconv", "--ignore-revs-file=", *chosen, sha, "--", path
    found, header = [], list[str]()
    for row in _lines(index, *OFFLINE, *asked):
        if row.startswith("\t"):
            commit, line, *_ = header[0].split()
            found.append(Blamed(commit, header[-1].removeprefix("filename "), int(line), row[1:]))
            header = []
        else:
            header.append(row)
    return found


def hunks(index: Index, old: str, new: str, word: str) -> Iterator[Hunk]:
    """Of the files in which a line with that word is edited."""
    asked = "-l2000", "-p", "-U0", "-w", "--no-prefix", "--inter-hunk-context=0", *_naming([word]), old, new, "--"
    rows, paths = iter(_lines(index, *DIFF, *asked)), {"-": "", "+": ""}
    for row in rows:
        if row.startswith(("--- ", "+++ ")):
            paths[row[0]] = row[4:].removesuffix("\t")
        elif found := _HUNK.match(row):
            hunk, left = (
                Hunk(paths["-"], paths["+"], int(found[1]), int(found[3])),
                int(found[2] or 1) + int(found[4] or 1),
            )
            while left and (line := next(rows, None)) is not None:
                if not line.startswith("\\"):
                    (hunk.removed if line.startswith("-") else hunk.added).append(line[1:])
                    left -= 1
            yield hunk


def edits_of_path(index: Index, sha: str, path: str, *, follow: bool) -> dict[str, tuple[int, int]]:
    """By commit, the lines added and deleted."""
    found = {}
    for record in (_ask(index, *_LOG, "--numstat", *["--follow"] * follow, sha, "--", path) or b"").split(b"\0")[1:]:
        counts = [(int(added), int(deleted)) for added, deleted in re.findall(rb"(?m)^(\d+)\t(\d+)\t", record)]
        found[record.split()[0].decode()] = sum(each[0] for each in counts), sum(each[1] for each in counts)
    return found


def edits_of_lines(index: Index, sha: str, path: str, lines: range) -> dict[str, tuple[int, int]]:
    found = {}
    for record in (_ask(index, *_LOG, f"-L{lines[0]},{lines[-1]}:{path}", sha, "--") or b"").split(b"\0")[1:]:
        body = record.partition(b"\n@@")[2]
        found[record.split()[0].decode()] = body.count(b"\n+"), body.count(b"\n-")
    return found


def message_of(index: Index, sha: str) -> str:
    """Without its subject."""
    return "\n".join(_lines(index, "rev-list", "--no-walk", "--encoding=UTF-8", "--format=%b", sha, "--")[1:])
