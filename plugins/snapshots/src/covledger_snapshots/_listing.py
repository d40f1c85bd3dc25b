"""Reading snapshots and their files as they are stored."""

from collections.abc import Iterator
from typing import Annotated, Any

from attrs import field, frozen

from covledger.api import (
    INLINE,
    Answer,
    Arg,
    Budget,
    Command,
    Context,
    CovledgerError,
    Cursor,
    Flag,
    Line,
    Listing,
    MaxWords,
    Metrics,
    Operation,
    Provenance,
    Route,
    Snapshot,
    SnapshotSummary,
    StoredFile,
    quote,
)

from ._import import describe

Suite = Annotated[str | None, Arg("Only this suite's snapshots.")]
Branch = Annotated[str | None, Arg("Only this branch's snapshots.")]
SnapshotId = Annotated[str, Arg("A snapshot's id.")]
Detailed = Annotated[bool, Arg("Add where the snapshot came from.")]


def not_measured(context: Context, suite: str | None) -> CovledgerError:
    cause = f"{context.checkout.root} has no complete snapshot{f' of the suite {quote(suite)}' if suite else ''}."
    return CovledgerError("snapshot-not-found", cause, "Run the tests with coverage, and import the report.", 404)


@frozen
class ShownSnapshot:
    summary: SnapshotSummary = field(metadata=INLINE)
    repo_path: str | None = None
    report_path: str | None = None
    metadata: Provenance | None = None


def _shown(snapshot: Snapshot, detailed: bool) -> ShownSnapshot:
    if not detailed:
        return ShownSnapshot(snapshot.summary())
    origin = snapshot.provenance
    return ShownSnapshot(snapshot.summary(), snapshot.checkout_path, next(iter(origin.reports), None), origin)


def _describe_one(shown: ShownSnapshot) -> Iterator[Line]:
    yield from describe(shown.summary)
    if shown.metadata:
        yield f"Read from {', '.join(shown.metadata.reports)} in {shown.repo_path}."


@frozen
class ListRequest:
    suite: Suite = None
    branch: Branch = None
    detailed: Detailed = False
    cursor: Cursor = None
    max_words: MaxWords = 600


def _list(context: Context, request: ListRequest) -> Answer[tuple[ShownSnapshot, ...]]:
    found = Listing("snapshots", context.project.snapshots.all(suite=request.suite, branch=request.branch), 100)
    return context.fit(
        lambda window: tuple(_shown(each, request.detailed) for each in window(found)),
        Budget(request.max_words, cursor=request.cursor, query=(request.suite, request.branch)),
        [found],
        suite=request.suite,
        always_page=True,
    )


def _describe_list(snapshots: tuple[ShownSnapshot, ...]) -> Iterator[Line]:
    for each in (shown.summary for shown in snapshots):
        where = f"{each.branch or '-'} {(each.commit_sha or '-')[:8]}{'+edits' * each.dirty}"
        yield f"{each.id}  {each.age:>8}  {each.suite}  {where}  {each.metrics.describe()}"
    if not snapshots:
        yield "There are no snapshots."


@frozen
class LatestRequest:
    suite: Suite = None
    branch: Branch = None
    detailed: Detailed = False


def _latest(context: Context, request: LatestRequest) -> Answer[ShownSnapshot]:
    snapshot = context.project.snapshots.latest(context.checkout, suite=request.suite, branch=request.branch)
    if snapshot is None:
        raise not_measured(context, request.suite)
    return Answer(_shown(snapshot, request.detailed), snapshot.suite)


@frozen
class ShowRequest:
    snapshot_id: SnapshotId
    detailed: Detailed = False


def _show(context: Context, request: ShowRequest) -> Answer[ShownSnapshot]:
    snapshot = context.project.snapshots.get(request.snapshot_id)
    return Answer(_shown(snapshot, request.detailed), snapshot.suite)


@frozen
class FilesRequest:
    snapshot_id: SnapshotId
    file_path: Annotated[str | None, Arg("List this file's lines instead.")] = None
    cursor: Cursor = None
    max_words: MaxWords = 600


@frozen
class FileSummary:
    file_path: str
    metrics: Metrics = field(metadata=INLINE)
    freshness: str


@frozen
class MeasuredLine:
    line_number: int
    hits: int | None
    """`None` where the tool's count is unreliable."""
    covered: bool | None
    total_branches: int | None = None
    covered_branches: int | None = None


@frozen
class FileLines:
    file: FileSummary
    lines: tuple[MeasuredLine, ...]


def _file_summary(file: StoredFile) -> FileSummary:
    return FileSummary(file.path, Metrics.from_totals(file.totals), file.freshness)


def _files(context: Context, request: FilesRequest) -> Answer[tuple[FileSummary, ...] | FileLines]:
    store = context.project.snapshots
    snapshot = store.get(request.snapshot_id)
    files, budget = (
        store.files(snapshot),
        Budget(request.max_words, cursor=request.cursor, query=(snapshot.id, request.file_path)),
    )
    if request.file_path is None:
        listed = Listing("files", list(files.values()), 250)
        return context.fit(
            lambda window: tuple(map(_file_summary, window(listed))),
            budget,
            [listed],
            suite=snapshot.suite,
            always_page=True,
        )
    if (file := files.get(context.source_path(request.file_path))) is None:
        cause = f"Snapshot {snapshot.id} did not measure {quote(request.file_path, 200)}."
        raise CovledgerError("file-not-found", cause, "List its files, and give a path from the repository's top.", 404)
    [coverage] = store.coverage([file])
    branches = coverage.branches_by_line()
    measured = []
    for line, hits in coverage.lines.items():
        taken, total = branches.get(line, (None, None))
        count, covered = (hits, hits > 0) if hits >= 0 else (None, None)
        measured.append(MeasuredLine(line, count, covered, total_branches=total, covered_branches=taken))
    lines = Listing("lines", measured, 1000)
    return context.fit(
        lambda window: FileLines(_file_summary(file), tuple(window(lines))),
        budget,
        [lines],
        suite=snapshot.suite,
        always_page=True,
    )


def _describe_files(answer: tuple[FileSummary, ...] | FileLines) -> Iterator[Line]:
    for file in [answer.file] if isinstance(answer, FileLines) else answer:
        yield f"{file.file_path}  {file.metrics.describe()}{'  (stale)' * (file.freshness == 'stale')}"
    if isinstance(answer, FileLines):
        for line in answer.lines:
            branches = f", branches {line.covered_branches}/{line.total_branches}" if line.total_branches else ""
            yield f"{line.line_number:>6}  hits {'unreliable' if line.hits is None else line.hits}{branches}"


OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="snapshot_list",
        summary="List the project's snapshots, newest first.",
        input=ListRequest,
        output=tuple[ShownSnapshot, ...],
        effect="read",
        handler=_list,
        render=_describe_list,
        routes=(Route("GET", "/api/snapshots"),),
        command=Command("snapshots list", defaults={"max_words": 2000}),
    ),
    Operation(
        name="snapshot_latest",
        summary="Show this checkout's newest complete snapshot.",
        input=LatestRequest,
        output=ShownSnapshot,
        effect="read",
        handler=_latest,
        render=_describe_one,
        routes=(Route("GET", "/api/snapshots/latest"),),
        command=Command("snapshots latest"),
    ),
    Operation(
        name="snapshot_show",
        summary="Show one snapshot's totals and origin.",
        input=ShowRequest,
        output=ShownSnapshot,
        effect="read",
        handler=_show,
        render=_describe_one,
        resource="coverage://snapshot/{snapshot_id}/summary",
        routes=(Route("GET", "/api/snapshots/{snapshot_id}"),),
        command=Command("snapshots show", flags=(Flag("ID", "snapshot_id"), Flag("--detailed", "detailed"))),
    ),
    Operation(
        name="snapshot_files",
        summary="List a snapshot's files, or one file's lines.",
        input=FilesRequest,
        output=tuple[FileSummary, ...] | FileLines,
        effect="read",
        handler=_files,
        render=_describe_files,
        routes=(
            Route("GET", "/api/snapshots/{snapshot_id}/files"),
            Route("GET", "/api/snapshots/{snapshot_id}/files/{file_path:path}"),
        ),
        command=Command(
            "snapshots files",
            flags=(Flag("ID", "snapshot_id"), Flag("FILE", "file_path"), Flag("--cursor", "cursor")),
            defaults={"max_words": 5000},
        ),
    ),
)
