"""Which commits an agent has made, as against those that it has pulled or switched to."""

import re
from collections.abc import Sequence
from pathlib import Path

from covledger.api import git_output

# These move HEAD to a commit that was there already.
_MOVE = re.compile(r"(?:checkout|reset|clone):|[^:]*\((?:start|finish|abort)\):|[^:]*: (?i:fast-forward)$")


def read_tips(root: Path) -> list[str]:
    """Every commit that is there now leads to one of these."""
    return sorted(set(_lines(root, "rev-parse", "--revs-only", "--branches", "--remotes", "--tags", "HEAD")))


def base_of_work(root: Path, head: str, tips: Sequence[str]) -> str:
    """The newest commit below `head` that holds nothing that was committed here since `tips`, or the empty tree."""
    old = "".join(f"^{tip}\n" for tip in tips)
    listing = "rev-list", "--ignore-missing", "--stdin", head
    rows = [row.split() for row in _lines(root, *listing, "--topo-order", "--reverse", "--parents", stdin=old)]
    if not rows:
        return head
    log = [row.split(" ", 1) for row in _lines(root, "log", "--walk-reflogs", "--format=%H %gs", "HEAD", "--")]
    # A commit on a remote is the agent's if it made it before it pushed. With no reflog, any may be.
    own = {commit for commit, subject in log if not _MOVE.match(subject)} if log else {row[0] for row in rows}
    own.update(_lines(root, *listing, "--not", "--remotes", stdin=old))
    holding, below = set[str](), list[str]()
    for commit, *parents in rows:
        if commit in own or not holding.isdisjoint(parents):
            holding.add(commit)
            below += (each for each in parents if each not in holding)
    if not holding:
        return head
    if not below:
        return _lines(root, "hash-object", "-t", "tree", "--stdin")[0]
    newest = _lines(root, "merge-base", "--independent", *below)
    # Of a merge's two sides, the one that came in.
    return next(each for each in reversed(below) if each in newest)


def _lines(root: Path, *arguments: str, stdin: str = "") -> list[str]:
    return git_output(root, arguments, stdin.encode()).decode(errors="replace").splitlines()
