"""Tying reports to the source text that they measured."""

from collections.abc import Iterable, Mapping, Sequence

from attrs import evolve, frozen

from .._errors import CovledgerError
from .._git.checkout import Checkout
from .._git.revisions import UNREADABLE, Revision
from .._git.sources import SourceTree
from .._languages.roles import Roles
from .._text import some
from .freshness import Judge, Witness
from .model import FileCoverage, Freshness, NamedTests
from .packing import Packed, compress, pack, pack_tests
from .reading import Job, Reading, read_reports


@frozen(slots=False)
class MeasuredFile:
    path: str
    packed: Packed
    tests: bytes | None
    source_id: str | None
    freshness: Freshness

    def coverage(self) -> FileCoverage:
        return self.packed.unpacked(self.path)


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
    matched: int = 0
    """Reported paths, with those that are excluded or were not read."""

    def of_sources(self, roles: Roles) -> "Measurement":
        """Itself, unless it is of test files alone, which would read as full coverage."""
        measured = [each.path for each in self.files if each.packed.totals.total_lines]
        if measured and all(map(roles.is_test, measured)):
            cause = f"No source was measured: the coverage is only of test files ({some(measured)})."
            raise CovledgerError("no-measured-lines", cause, "Point the coverage tool's settings at the sources.")
        return self


def measure(job: Job, checkout: Checkout, declared_commit: str | None, witness: Witness | None) -> Measurement:
    tree = checkout.sources(declared_commit)
    tree = SourceTree(tree.root, tree.paths | job.generated) if job.generated else tree
    reading = read_reports(job, tree)
    working = checkout.working_revision(reading.files)
    declared = Revision(declared_commit) if declared_commit else None
    judge, revision, files = Judge(checkout, reading, working, declared, witness), declared or working, []
    for path, entry in sorted(reading.files.items()):
        freshness, cut = judge.judge(entry)
        tests = entry.tests.packed(cut) if entry.tests else None
        source_id = None if freshness == "stale" else judge.source_ids.get(path)
        files.append(MeasuredFile(path, entry.packed(), tests, source_id, freshness))
    # The text of a test that was edited after the run is unknown, so it will differ from every working tree.
    edited = dict(revision.edits) | dict.fromkeys(judge.edited_tests(), UNREADABLE)
    if (problem := checkout.git_problem) and (checkout.root / ".git").exists():
        reading.warnings.add(
            "git could not be used, so the snapshot has no commit", f"{problem.cause} {problem.remedy}"
        )
    return Measurement(
        commit=revision.commit,
        branch=checkout.status().branch if revision.commit == working.commit else None,
        formats=tuple(reading.formats),
        files=tuple(files),
        edits=_edits(revision, edited),
        dirty=any(path in reading.files or checkout.roles.is_test(path) for path in edited),
        tests=tuple(sorted(reading.tests)),
        unmatched=len(reading.unmatched),
        warnings=(*_few_matched(reading, tree), *reading.warnings.messages(), *job.options.warnings),
        matched=reading.matched,
    )


def pack_file(coverage: FileCoverage, tests: list[NamedTests]) -> MeasuredFile:
    """For `Context.gather`. It can be used again for as long as the file and its coverage stay the same."""
    return MeasuredFile(coverage.path, pack(coverage), pack_tests(tests) if tests else None, None, "verified")


def gather(checkout: Checkout, revision: Revision, files: Sequence[MeasuredFile], tests: Iterable[str]) -> Measurement:
    ids, paths = checkout.source_ids(revision), {file.path for file in files}
    return Measurement(
        commit=revision.commit,
        branch=checkout.status().branch,
        formats=("traced",),
        files=tuple(
            file if file.source_id == ids.get(file.path) else evolve(file, source_id=ids.get(file.path))
            for file in sorted(files, key=lambda file: file.path)
        ),
        edits=_edits(revision, dict(revision.edits)),
        dirty=any(path in paths or checkout.roles.is_test(path) for path, _ in revision.edits),
        tests=tuple(sorted(tests)),
        unmatched=0,
        warnings=(),
    )


def _edits(revision: Revision, edited: Mapping[str, str | None]) -> tuple[Edit, ...]:
    return tuple(
        Edit(path, blob, compress(revision.edited_text(path) or b"") if blob and blob[0] != UNREADABLE else None)
        for path, blob in sorted(edited.items())
    )


def _few_matched(reading: Reading, tree: SourceTree) -> list[str]:
    matched, unmatched = reading.matched, len(reading.unmatched)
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
