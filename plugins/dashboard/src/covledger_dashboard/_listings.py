"""Lists that a page needs whole, where an agent's would come a few hundred words at a time."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any

from attrs import field, frozen

from covledger.api import INLINE, Answer, Arg, Context, Metrics, Operation, Route, SnapshotSummary, Totals, timestamp

_MOST_SNAPSHOTS, _MOST_RUNS = 500, 100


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


def _tree(context: Context, request: TreeRequest) -> Answer[Tree]:
    store, prefix = context.project.snapshots, f"{request.path.strip('/')}/" if request.path else ""
    snapshot, query = store.get(request.snapshot_id), (request.query or "").lower()
    files = {p: file for p, file in store.files(snapshot).items() if p.startswith(prefix) and query in p.lower()}
    stale = {path for path, file in files.items() if file.freshness == "stale"}
    if (current := store.current(context.checkout)) and current.id == snapshot.id:
        stale |= files.keys() & store.stale_files(snapshot, context.checkout, context.checkout.working_revision())
    groups = defaultdict[str, list[str]](list)
    for path in files:
        groups[path if query or request.flat else path[len(prefix) :].partition("/")[0]].append(path)
    missed = {
        name: sum(files[p].totals.total_lines - files[p].totals.covered_lines for p in own)
        for name, own in groups.items()
    }
    entries = []
    for name in sorted(groups, key=lambda name: -missed[name])[: request.limit]:
        paths = groups[name]
        # A folder that holds only another folder is one step, not two.
        shared = paths[0] if len(paths) == 1 else _common_folder(paths)
        own = [files[path] for path in paths]
        metrics = Metrics.from_totals(own[0].totals if len(own) == 1 else Totals.sum(file.totals for file in own))
        is_stale = not stale.isdisjoint(paths)
        entries.append(TreeEntry(shared[len(prefix) :], shared, len(paths) > 1, len(paths), is_stale, metrics))
    entries.sort(key=lambda entry: (not entry.is_folder, entry.path))
    total = Metrics.from_totals(Totals.sum(file.totals for file in files.values()))
    return Answer(Tree(total, len(files), len(stale), len(groups), entries), snapshot.suite)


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


@frozen
class Activity:
    active: Sequence[RunRow]
    """In the order of the queue."""
    recent: Sequence[RunRow]


def activity(context: Context, most: int = _MOST_RUNS) -> Activity | None:
    from covledger.api.services import Runs

    if (runs := context.project.optional(Runs)) is None:
        return None
    active, recent = (
        [
            RunRow(
                run.id,
                run.order.name,
                run.order.command[:2000],
                run.status,
                run.terminal,
                run.cancellation_requested_at is not None,
                run.marks,
                timestamp(run.queued_at),
                run.duration_ms,
                run.exit_code,
                run.branch,
                run.commit_sha,
            )
            for run in found
        ]
        for found in (runs.active()[:most], [run for run in runs.find(limit=most) if run.terminal])
    )
    return Activity(active, recent)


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
