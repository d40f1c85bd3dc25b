"""Lists that a page needs whole, where an agent's would come a few hundred words at a time."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from attrs import field, frozen

from covledger.api import (
    INLINE,
    Answer,
    Arg,
    Context,
    CovledgerError,
    Metrics,
    Operation,
    Route,
    SnapshotSummary,
    Totals,
    timestamp,
)

if TYPE_CHECKING:
    from covledger_runs_api import Run

_MOST_SNAPSHOTS, _MOST_RUNS, _FEW_FILES = 500, 100, 150


@frozen
class TreeRequest:
    snapshot_id: Annotated[str, Arg("A snapshot's id.")]
    path: Annotated[str | None, Arg("A folder. Default: the top.")] = None
    query: Annotated[str | None, Arg("List the files at any depth whose path holds this text.")] = None
    flat: Annotated[bool, Arg("List the files at any depth.")] = False
    limit: Annotated[int, Arg("Entries; those with the most missed lines are kept.", 1, 100_000)] = 500


@frozen
class TreeEntry:
    name: str
    path: str
    is_folder: bool
    file_count: int
    stale: bool
    metrics: Metrics = field(metadata=INLINE)


@frozen
class Tree:
    total: Metrics
    file_count: int
    stale_file_count: int
    """For the current snapshot, these include the files that were edited since."""
    entry_count: int
    entries: Sequence[TreeEntry]
    files: Sequence[TreeEntry] | None
    """Those at any depth, if there are few."""


def _tree(context: Context, request: TreeRequest) -> Answer[Tree]:
    store, prefix = context.project.snapshots, f"{request.path.strip('/')}/" if request.path else ""
    snapshot, query = store.get(request.snapshot_id), (request.query or "").lower()
    files = {p: file for p, file in store.files(snapshot).items() if p.startswith(prefix) and query in p.lower()}
    stale = {path for path, file in files.items() if file.freshness == "stale"}
    if (current := store.current(context.checkout)) and current.id == snapshot.id:
        stale |= files.keys() & store.stale_files(snapshot, context.checkout, context.checkout.working_revision())

    def missed_lines(paths: Sequence[str]) -> int:
        return sum(files[path].totals.total_lines - files[path].totals.covered_lines for path in paths)

    def entry(paths: Sequence[str]) -> TreeEntry:
        is_folder = len(paths) > 1
        # A folder that holds only another folder is one step, not two.
        shared = _common_folder(paths) if is_folder else paths[0]
        totals = Totals.sum(files[path].totals for path in paths) if is_folder else files[shared].totals
        is_stale = not stale.isdisjoint(paths)
        return TreeEntry(shared[len(prefix) :], shared, is_folder, len(paths), is_stale, Metrics.from_totals(totals))

    groups = defaultdict[str, list[str]](list)
    for path in files:
        groups[path if query or request.flat else path[len(prefix) :].partition("/")[0]].append(path)
    kept = sorted(groups.values(), key=missed_lines, reverse=True)[: request.limit]
    tree = Tree(
        total=Metrics.from_totals(Totals.sum(file.totals for file in files.values())),
        file_count=len(files),
        stale_file_count=len(stale),
        entry_count=len(groups),
        entries=sorted(map(entry, kept), key=lambda each: (not each.is_folder, each.path)),
        files=[entry([path]) for path in sorted(files)] if len(files) <= _FEW_FILES else None,
    )
    return Answer(tree, snapshot.suite)


def _common_folder(paths: Sequence[str]) -> str:
    first, last = min(paths), max(paths)
    same = next((at for at, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first))
    return first[:same].rpartition("/")[0]


@frozen
class Nothing:
    pass


@frozen
class Listed:
    summary: SnapshotSummary = field(metadata=INLINE)
    retention: str
    execution_identity: str | None
    execution_label: str | None

    @classmethod
    def of(cls, context: Context, id: str) -> "Listed":
        snapshot = context.project.snapshots.get(id)
        said = snapshot.provenance
        return cls(snapshot.summary(brief=True), said.retention, said.execution_identity, said.execution_label)


@frozen
class Snapshots:
    current_id: str | None
    snapshot_count: int
    snapshots: Sequence[Listed]
    """The newest."""


def _snapshots(context: Context, _: Nothing) -> Answer[Snapshots]:
    known, current = context.project.snapshots.all(), context.project.snapshots.current(context.checkout)
    return Answer(
        Snapshots(current and current.id, len(known), [Listed.of(context, s.id) for s in known[:_MOST_SNAPSHOTS]])
    )


@frozen
class _Base:
    snapshot_id: str | None = None


@frozen
class _Stored:
    """What a page wants of a run's request or result, whichever plugin wrote it."""

    arguments: tuple[str, ...] | None = None
    base: str | None = None
    baseline: _Base | None = None
    verdict: str | None = None


def _read(text: str | None) -> _Stored:
    import msgspec

    try:
        return msgspec.json.decode(text or "{}", type=_Stored)
    except msgspec.DecodeError:
        return _Stored()


def base_of_run(context: Context, run_id: str | None) -> str | None:
    from covledger_runs_api import Runs

    with contextlib.suppress(CovledgerError):  # Retention has removed it.
        runs = context.project.optional(Runs)
        if runs and run_id and (base := _read(runs.get(run_id).order.request).baseline):
            return base.snapshot_id
    return None


@frozen
class RunRow:
    id: str
    name: str
    command: str
    status: str
    terminal: bool
    cancellation_requested: bool
    marks: Sequence[str]
    queued_at: str
    duration_ms: int | None
    exit_code: int | None
    branch: str | None
    commit_sha: str | None
    arguments: Sequence[str]
    verdict: str | None
    """Of a verification, whose status is `failed` for a gap too."""

    @classmethod
    def of(cls, run: "Run") -> "RunRow":
        asked = _read(run.order.request)
        return cls(
            id=run.id,
            name=run.order.name,
            command=run.order.command[:2000],
            status=run.status,
            terminal=run.terminal,
            cancellation_requested=run.cancellation_requested_at is not None,
            marks=run.marks,
            queued_at=timestamp(run.queued_at),
            duration_ms=run.duration_ms,
            exit_code=run.exit_code,
            branch=run.branch,
            commit_sha=run.commit_sha,
            arguments=("--base", asked.base) if asked.base else asked.arguments or (),
            verdict=_read(run.result).verdict if run.order.name == "verify" else None,
        )


@frozen
class Activity:
    active: Sequence[RunRow]
    """In the order of the queue."""
    recent: Sequence[RunRow]


def activity(context: Context, most: int = _MOST_RUNS) -> Activity | None:
    from covledger_runs_api import Runs

    if (runs := context.project.optional(Runs)) is None:
        return None
    active = [RunRow.of(run) for run in runs.active()[:most]]
    return Activity(active, [RunRow.of(run) for run in runs.find(limit=most) if run.terminal])


@frozen
class Plugins:
    plugins: Sequence[object]


def _listing(name: str, summary: str, input: type, output: type, handler: Any) -> Operation[Any, Any]:
    routes = (Route("GET", f"/api/dashboard/{name}"),)
    return Operation(f"dashboard_{name}", summary, input, output, "read", handler, lambda _: (), routes=routes)


OPERATIONS = (
    _listing("tree", "Sum a snapshot's files by folder.", TreeRequest, Tree, _tree),
    _listing(
        "snapshots",
        f"List the newest {_MOST_SNAPSHOTS} snapshots, and name the current one.",
        Nothing,
        Snapshots,
        _snapshots,
    ),
    _listing(
        "runs",
        "List the active and the latest runs.",
        Nothing,
        Activity,
        lambda context, _: Answer(activity(context) or Activity((), ())),
    ),
    _listing(
        "plugins",
        "List the daemon's plugins and their state.",
        Nothing,
        Plugins,
        lambda context, _: Answer(Plugins(context.registry.plugins())),
    ),
)
