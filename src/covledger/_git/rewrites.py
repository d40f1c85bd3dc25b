"""Which clean files git has given other text since some moment."""

import re

from .checkout import Checkout
from .revisions import Revision


def replaced_since(checkout: Checkout, seconds: int) -> frozenset[str]:
    """By a commit, a stash, or a move of HEAD, in or after that second."""
    # Git takes a small number for something other than a time.
    log = (
        "log",
        f"--since=@{max(seconds, 1 << 30)}",
        "-m",
        "--first-parent",
        "--root",
        "--name-only",
        "--no-renames",
        "--format=",
        "-z",
    )
    committed, stashed = checkout.ask(*log, "HEAD", "--"), checkout.ask(*log, "--walk-reflogs", "refs/stash", "--")
    paths = set(f"{committed or ''}\0{stashed or ''}".split("\0"))
    moves = checkout.ask("log", "--walk-reflogs", "--date=unix", "--format=%H %gd", "--max-count=200", "HEAD", "--")
    heads = [(commit, int(when)) for commit, when in re.findall(r"(\w+) .*@\{(\d+)\}", moves or "")]
    # A clone that is younger than the report, as in CI, has no earlier HEAD and proves nothing.
    if earlier := next((commit for commit, when in heads if when < seconds), None):
        now, then = (checkout.source_ids(Revision(commit)).items() for commit in (checkout.status().head, earlier))
        paths |= {path for path, _ in now - then}
    return frozenset(paths)
