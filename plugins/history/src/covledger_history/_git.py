"""Reading commits with git's plumbing, which the user's settings for `log` and `diff` do not reshape."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from attrs import frozen

from covledger.api import CovledgerError, decode
from covledger_evidence_api import Index, Indexing, evidence_id, path_policy

from ._stored import Commit, Person, Size

_MOST_PATHS, _MOST_ISSUES, _MOST_COAUTHORS, _LONGEST_SUBJECT, _LONGEST_MESSAGE = 300, 8, 50, 200, 100_000
# A partial clone would otherwise fetch what it lacks.
OFFLINE = "-c", "protocol.allow=never"
DIFF = (
    *(*OFFLINE, "-c", f"core.attributesFile={os.devnull}", "-c", "core.bigFileThreshold=512m"),
    *("diff-tree", "-r", "-z", "-M", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"),
)
_COAUTHOR = re.compile(rb"(?im)^co-authored-by:([^<>\n]*)<([^<>\n]*)>")
_ISSUE = re.compile(rb"(?<![\w&/])#([1-9][0-9]{0,6})\b")
_REVERT = re.compile(rb"(?i)\bThis reverts commit\s+([0-9a-f]{7,64})\b")
_AUTOMATION = re.compile(r"(?i)\[bot\]|dependabot|renovate|github-actions|automation@|(?<![a-z])bot@")
_CHANGELOG = r"(?:change(?:log|s)|history|news|release[-_]?notes)(?:\.(?:md|rst|txt|adoc))?"
_DECISION = re.compile(
    rf"(?i)(?:^|/)(?:{_CHANGELOG}|(?:(?:adrs?|decisions?)/[^/]+|(?:adr[-_][^/]*|decisions?))\.(?:md|rst|txt|adoc))$"
)
_CLERICAL = re.compile(
    rf"(?i)(?:^|/)(?:{_CHANGELOG}|_*version_*(?:\.\w+)?|package(?:-lock)?\.json|pnpm-lock\.yaml|[^/]+\.lock"
    r"|pyproject\.toml|setup\.(?:py|cfg)|cargo\.toml|go\.(?:mod|sum)|pom\.xml|build\.gradle(?:\.kts)?)$"
)
_STATUSES = {"A": "added", "D": "removed", "R": "renamed"}


@frozen
class PathChange:
    path: str
    status: str
    old_path: str | None = None


def is_changelog(path: str) -> bool:
    return bool(re.search(rf"(?i)(?:^|/){_CHANGELOG}$", path))


def lines(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


def ancestry(index: Index, tips: Iterable[str], most: int) -> dict[str, tuple[str, ...]]:
    """The parents of the newest commits, ancestors first."""
    listing = index.git("rev-list", "--topo-order", "--parents", f"--max-count={most}", "--stdin", stdin=lines(tips))
    return {row[0]: tuple(row[1:]) for row in map(str.split, reversed(listing.decode().splitlines()))}


def read_headers(job: Indexing, shas: Sequence[str], salt: str) -> Iterator[Commit]:
    """Without their sizes. No address leaves this function."""
    form = "--format=%x00%H%x00%P%x00%ct%x00%ad%x00%an%x00%ae%x00%s%x00%B%x00"
    asked = "rev-list", "--no-walk=unsorted", "--encoding=UTF-8", "--date=short", form, "--stdin"
    fields = job.git(*asked, stdin=lines(shas)).split(b"\0")
    rows = [fields[start : start + 8] for start in range(1, len(fields), 9)]
    written = [[(row[4], row[5]), *_COAUTHOR.findall(row[7])[:_MOST_COAUTHORS]] for row in rows]
    people = _identify(job, {contact for contacts in written for contact in contacts}, salt)
    for (sha, parents, time, day, _, _, subject, message), contacts in zip(rows, written, strict=True):
        author, *others = (people[contact] for contact in contacts)
        issues = tuple(dict.fromkeys(map(decode, _ISSUE.findall(message))))
        yield Commit(
            sha.decode(),
            tuple(parents.decode().split()),
            min(int(time), 2**37) if time.isdigit() else 0,
            decode(day),
            job.redact(decode(subject[:_LONGEST_MESSAGE]), code=False)[:_LONGEST_SUBJECT],
            author,
            tuple({each.id: each for each in others if each.id != author.id}.values()),
            # A message that lists many issues is a release note, and would join unrelated work.
            issues if len(issues) <= _MOST_ISSUES else tuple(map(decode, _ISSUE.findall(subject)[:1])),
            tuple(dict.fromkeys(decode(each).lower() for each in _REVERT.findall(message)))[:_MOST_ISSUES],
            None,
        )


def _identify(job: Indexing, contacts: set[tuple[bytes, bytes]], salt: str) -> Mapping[tuple[bytes, bytes], Person]:
    listed, people = sorted(contacts), {}
    plain = [
        b"%s <%s>" % (name.translate(None, b"<>\r").strip(), mail.translate(None, b"<>\r")) for name, mail in listed
    ]
    settings = "-c", f"mailmap.file={os.devnull}", "-c", f"mailmap.blob={job.plan.head}:.mailmap"
    mapped = job.git(*settings, "check-mailmap", "--stdin", stdin=b"\n".join(plain) + b"\n").split(b"\n")
    for contact, before, after in zip(listed, plain, mapped, strict=False):
        name, _, mail = (part.strip() for part in decode(after).removesuffix(">").rpartition("<"))
        kind = "automation" if _AUTOMATION.search(f"{name} {mail}") else "human" if name or mail else "unknown"
        id = evidence_id("contributor", salt, mail.lower() or f"name {name}")
        # A name may be an address whose host has no dot, which redaction would not know for one.
        shown = re.sub(r"\S+@\S+", "[redacted]", job.redact(name[:1000]))[:80]
        people[contact] = Person(id, shown, kind, evidence_id("", salt, decode(before).lower())[-8:])
    return people


def read_sizes(job: Indexing, shas: Sequence[str]) -> dict[str, Size]:
    """Empty if git lacks the files' contents."""
    asked = *DIFF, "-l1000", "--numstat", "--diff-algorithm=myers", "--root", "--always", "--stdin"
    found: dict[str, list[tuple[str, str, str]]] = {}
    with contextlib.suppress(CovledgerError):
        fields = map(decode, job.git(*asked, stdin=lines(shas)).split(b"\0")[:-1])
        for field in fields:
            if "\t" not in field:
                files = found[field] = []
                continue
            added, deleted, path = field.split("\t", 2)
            if not path:
                _, path = next(fields), next(fields)
            files.append((added, deleted, path))
    return {sha: _size(job, files) for sha, files in found.items()}


def _size(job: Indexing, files: Sequence[tuple[str, str, str]]) -> Size:
    policies = {path: path_policy(path) for _, _, path in files}
    counts = Counter(policies.values())
    paths = [path for path, policy in policies.items() if policy != "sensitive"]
    text = [(int(added), int(deleted)) for added, deleted, _ in files if added != "-"]
    return Size(
        len(files),
        sum(added for added, _ in text),
        sum(deleted for _, deleted in text),
        len(files) - len(text),
        counts["generated"] + counts["vendored"],
        counts["vendored"],
        bool(files) and all(map(_CLERICAL.search, policies)),
        tuple(map(job.redact, dict.fromkeys(path.partition("/")[0] for path in paths)))[:_MOST_PATHS],
        tuple(map(job.redact, paths[:_MOST_PATHS])),
        tuple(job.redact(path) for path in paths if not policies[path] and _DECISION.search(path))[:20],
    )


def changed_paths(index: Index, old: str | None, new: str, *, rename_limit: int) -> list[PathChange]:
    """With no `old`, `new` is a first commit. Past `rename_limit` files, only unedited renames are found."""
    asked = "--name-status", "--no-commit-id", "--root", *([old] if old else []), new, "--"
    try:
        listing = index.git(*DIFF, f"-l{rename_limit}", *asked)
    except CovledgerError:
        listing = index.git(*DIFF, "-M100%", *asked)  # This needs no file's content.
    fields, found = map(decode, listing.split(b"\0")[:-1]), []
    for status in fields:
        old_path = next(fields) if status[0] == "R" else None
        found.append(PathChange(next(fields), _STATUSES.get(status[0], "modified"), old_path))
    return sorted(found, key=lambda each: each.path)
