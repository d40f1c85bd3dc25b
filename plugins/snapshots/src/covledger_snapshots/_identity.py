"""What a repository and a snapshot are called on every machine."""

import hashlib
import re
from datetime import UTC, datetime

from covledger.api import Checkout, Snapshot, Totals

_REMOTE = re.compile(
    r"(?:(?:https?|ssh|git)://(?:.*@)?(?P<host>[\w.-]+)(?::\d+)?/|(?:.*@)?(?P<short>[\w.-]{2,}):(?![/:]))"
    r"(?P<path>[\w./~%-]+?)(?:\.git)?/*(?:[?#].*)?"
)


def first_commit(checkout: Checkout) -> str | None:
    """Where the main line of history begins. A shallow clone does not know."""
    if not checkout.has_git or checkout.ask("rev-parse", "--is-shallow-repository") != "false":
        return None
    # HEAD comes last, since it may be an orphan branch.
    tips = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master", "HEAD")
    tip = next(filter(None, map(checkout.find_commit, tips)), None)
    return tip and checkout.ask("rev-list", "--first-parent", "--max-parents=0", tip, "--")


def remotes(checkout: Checkout) -> list[str]:
    """As `host/path`, origin first. Credentials are left out, and so are remotes that are folders."""
    listing = checkout.ask("config", "--get-regexp", r"^remote\..*\.url$") if checkout.has_git else None
    entries = sorted((listing or "").splitlines(), key=lambda entry: not entry.startswith("remote.origin.url "))
    found = (_REMOTE.fullmatch(entry.partition(" ")[2]) for entry in entries)
    return [f"{each['host'] or each['short']}/{each['path']}".lower() for each in found if each]


def measurement_key(created_at: datetime, commit: str | None, suite: str, totals: Totals) -> str:
    """Unlike a snapshot's id, it survives saving and importing."""
    facts = created_at.astimezone(UTC).isoformat(), commit, suite, totals.counts()
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]


def key_of(snapshot: Snapshot) -> str:
    return measurement_key(snapshot.created_at, snapshot.commit_sha, snapshot.suite, snapshot.totals)
