"""Which commits an agent has made, as against those that it has pulled or switched to."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from covledger.api import git_output

# These move HEAD to a commit that was there already.
_MOVE = re.compile(r"(?:checkout|reset|clone):|[^:]*\((?:start|finish|abort)\):|[^:]*: (?i:fast-forward)$")


def read_tips(root: Path) -> list[str]:
    """Every commit that is there now leads to one of these."""
    return sorted(set(_lines(root, "rev-parse", "--revs-only", "--branches", "--remotes", "--tags", "HEAD")))


def base_of_work(root: Path, head: str, tips: Sequence[str]) -> str:
    """The newest commit below `head` that holds nothing that was committed here since `tips`, or the empty tree."""
    old = _without(tips)
    listing = "rev-list", "--ignore-missing", "--stdin", head
    rows = [row.split() for row in _lines(root, *listing, "--topo-order", "--reverse", "--parents", stdin=old)]
    if not rows:
        return head
    made = _made_here(root)
    # A commit on a remote is the agent's if it made it before it pushed. With no reflog, any may be.
    own = {row[0] for row in rows} if made is None else made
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


def left_branches(root: Path, seen: Collection[str]) -> dict[str, str]:
    """By name, the tips of the branches that were committed to here, and that neither HEAD nor one of `seen` holds."""
    rows = (
        row.split() for row in _lines(root, "for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads")
    )
    moved = {name: tip for name, tip in rows if tip not in seen}
    made = (_made_here(root) or set()) if moved else set()
    asked, old = ("rev-list", "-1", "--ignore-missing", "--stdin"), _without([*seen, "HEAD"])
    return {name: tip for name, tip in moved.items() if tip in made and _lines(root, *asked, tip, stdin=old)}


def _made_here(root: Path) -> set[str] | None:
    """The commits that this checkout has made, or `None` if it keeps no reflog."""
    log = [row.split(" ", 1) for row in _lines(root, "log", "--walk-reflogs", "--format=%H %gs", "HEAD", "--")]
    return {commit for commit, subject in log if not _MOVE.match(subject)} if log else None


def _without(commits: Iterable[str]) -> str:
    return "".join(f"^{each}\n" for each in commits)


def _lines(root: Path, *arguments: str, stdin: str = "") -> list[str]:
    return git_output(root, arguments, stdin.encode()).decode(errors="replace").splitlines()
