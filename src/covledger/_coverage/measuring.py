"""Tying reports to the source text that they measured."""

from pathlib import Path

from attrs import frozen

from .._git.checkout import Checkout
from .._git.places import find_place
from .._git.revisions import UNREADABLE, Revision
from .._store.records import Freshness
from .._text import some
from .model import MAX_LINE
from .packing import Packed, compress, pack_tests
from .reading import Entry, Job, Reading, read_reports
from .sources import SourceTree, is_test, read_source
from .validating import OUTSIDE_FILE, drop_lines_past


@frozen(slots=False)
class MeasuredFile:
    path: str
    packed: Packed
    tests: bytes | None
    source_id: str | None
    freshness: Freshness


@frozen
class Edit:
    path: str
    source_id: str | None
    text: bytes | None
    """Compressed."""


@frozen
class Measurement:
    """Reports that are read, matched and packed, ready to become a snapshot."""

    commit: str | None
    branch: str | None
    formats: tuple[str, ...]
    files: tuple[MeasuredFile, ...]
    edits: tuple[Edit, ...]
    dirty: bool
    tests: tuple[str, ...]
    unmatched: int
    warnings: tuple[str, ...]


def measure(job: Job, root: Path, declared_commit: str | None) -> Measurement:
    checkout = Checkout(find_place(root))
    tree = checkout.sources(declared_commit)
    reading = read_reports(job, tree)
    working = checkout.working_revision(reading.files)
    revision = Revision(declared_commit) if declared_commit else working
    judge = _Judge(checkout, reading, working, revision, declared=bool(declared_commit))
    files = tuple(judge.finish(reading.files[path]) for path in sorted(reading.files))
    edits = tuple(
        Edit(path, blob, compress(revision.edited_text(path) or b"") if blob and blob[0] != UNREADABLE else None)
        for path, blob in revision.edits
    )
    return Measurement(
        commit=revision.commit,
        branch=checkout.status().branch if revision.commit == working.commit else None,
        formats=tuple(reading.formats),
        files=files,
        edits=edits,
        dirty=any(path in reading.files or is_test(path) for path, _ in revision.edits),
        tests=tuple(sorted(reading.tests)),
        unmatched=len(reading.unmatched),
        warnings=(*_few_matched(reading, tree), *reading.warnings.messages(), *job.options.warnings),
    )


def _few_matched(reading: Reading, tree: SourceTree) -> list[str]:
    matched, unmatched = len(reading.files), len(reading.unmatched)
    if matched >= unmatched:
        return []
    reported = reading.unmatched[0]
    name = reported.replace("\\", "/").rpartition("/")[2]
    alike = tree.ending_with(name) or sorted(p for p in tree.paths if p.endswith("." + name.rpartition(".")[2]))
    return [
        f"{f'Only {matched}' if matched else 'None'} of the {matched + unmatched} reported paths matched a file of the "
        f"repository: the report has {reported}, the repository {some((alike or sorted(tree.paths))[:1]) or 'no files'}"
        ". Check that the report is this repository's, or set path_map in .covledger.toml."
    ]


class _Judge:
    """Trusts embedded checksums, then a declared commit, then file times."""

    def __init__(
        self, checkout: Checkout, reading: Reading, working: Revision, revision: Revision, *, declared: bool
    ) -> None:
        self._checkout, self._warnings, self._declared = checkout, reading.warnings, declared
        self._ids = checkout.source_ids(revision)
        self._uncommitted = dict(working.edits)
        on_disk = checkout.source_ids(working)
        self._elsewhere = {path for path in reading.files if on_disk.get(path) != self._ids.get(path)}
        self._texts = checkout.texts(revision, sorted(self._elsewhere))

    def finish(self, entry: Entry) -> MeasuredFile:
        if entry.path in self._elsewhere:
            text, modified_ns = self._texts.get(entry.path), 0
        elif found := read_source(self._checkout.root, entry.path):
            text, modified_ns = found[0], found[1].st_mtime_ns
        else:
            text, modified_ns = None, 0
        freshness = "stale" if text is None else self._freshness(entry, text, modified_ns)
        last_line = MAX_LINE
        if text is None or freshness == "stale":
            self._warnings.add("A source is not the text that the report measured, so it is stale", entry.path)
        elif entry.packed().last_line > (last_line := text.count(b"\n") + (text[-1:] not in b"\n")):
            outside = drop_lines_past(entry.opened(), last_line)
            self._warnings.add(OUTSIDE_FILE, f"{entry.path}:{outside[0]}", len(outside))
        groups = entry.tests.groups(last_line) if entry.tests else None
        source_id = None if freshness == "stale" else self._ids.get(entry.path)
        return MeasuredFile(entry.path, entry.packed(), pack_tests(groups) if groups else None, source_id, freshness)

    def _freshness(self, entry: Entry, text: bytes, modified_ns: int) -> Freshness:
        verdicts = [check(text) for check in entry.checks]
        if False in verdicts:
            return "stale"
        if verdicts and None not in verdicts:
            return "verified"
        if self._declared:
            return "declared"
        if modified_ns <= entry.written_ns:
            return "assumed"
        if entry.path in self._uncommitted:
            return "stale"
        seconds = entry.written_ns // 10**9
        later = self._checkout.remember(("since", seconds), lambda: self._checkout.committed_since(seconds))
        return "stale" if entry.path in later else "assumed"
