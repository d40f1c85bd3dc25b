"""Which commits an index is of."""

import hashlib
import re
from datetime import UTC, datetime

from attrs import frozen

from covledger.api import Checkout, CovledgerError, decode
from covledger_evidence_api import IndexPlan, Tag

_RELEASE = re.compile(r"[vV]?(?=[0-9.]*[0-9])(?=[0-9]*\.)[0-9.]+(?:[-+].*)?")


@frozen
class Depth:
    commits: int = 250
    releases: int | None = None
    """The newest that get a snapshot. `None` is all."""


def refs(checkout: Checkout) -> tuple[str | None, str]:
    """HEAD, and a digest of the (tag, commit) pairs, from one git process."""
    try:
        lines = decode(checkout.output("show-ref", "--head", "--tags", "--dereference")).splitlines()
    except CovledgerError:
        lines = []
    found = {name.removesuffix("^{}"): id for id, _, name in (line.partition(" ") for line in lines)}
    return found.pop("HEAD", None), hashlib.sha256(ascii(sorted(found.items())).encode()).hexdigest()


def make_plan(checkout: Checkout, head: str, depth: Depth) -> IndexPlan:
    releases = _releases(checkout)
    chain = checkout.output("rev-list", "--first-parent", f"--max-count={depth.commits}", head, "--").decode().split()
    kept = releases if depth.releases is None else releases[max(len(releases) - depth.releases, 0) :]
    wanted = {*chain, *(tag.commit for tag in kept)}
    if len(wanted) > len(chain):
        tips = "".join(f"{commit}\n" for commit in (head, *sorted(wanted - set(chain)))).encode()
        chain = checkout.output("rev-list", "--topo-order", "--stdin", stdin=tips).decode().split()
    shallow = checkout.ask("rev-parse", "--is-shallow-repository") == "true"
    return IndexPlan(head, tuple(releases), tuple(each for each in reversed(chain) if each in wanted), shallow)


def _releases(checkout: Checkout) -> list[Tag]:
    """Oldest first."""
    listing = checkout.output(
        "for-each-ref", "--format=%(refname:strip=2) %(objecttype) %(creatordate:unix)", "refs/tags"
    )
    rows = [row for line in decode(listing).split("\n") if _RELEASE.fullmatch((row := line.split(" "))[0])]
    asked = "".join(f"refs/tags/{name}^{{commit}}\n" for name, _, _ in rows).encode()
    peeled = decode(checkout.output("cat-file", "--batch-check", stdin=asked)).split("\n") if rows else []
    tags = [
        Tag(name, found.split()[0], kind == "tag", _time(seconds))
        for (name, kind, seconds), found in zip(rows, peeled, strict=False)
        if found.split()[1] == "commit"
    ]
    return sorted(
        tags, key=lambda tag: (tag.tagged_at, [int(n[:18]) for n in re.findall("[0-9]+", tag.name)], tag.name)
    )


def _time(seconds: str) -> str:
    moment = datetime.fromtimestamp(min(int(seconds) if seconds.isdigit() else 0, 2**37), UTC)
    return moment.isoformat().replace("+00:00", "Z")
