"""`export`: a snapshot as LCOV or as a file for another machine, or the whole history as Parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from attrs import frozen

from covledger.api import (
    Answer,
    Arg,
    Command,
    Context,
    Flag,
    Line,
    Operation,
    Route,
    Snapshot,
    Styled,
    invalid_argument,
    plural,
    some,
)

from ._lcov import one_line, section
from ._listing import Suite, not_measured


@frozen
class ExportRequest:
    format: Annotated[Literal["lcov", "snapshot", "parquet"], Arg("The format to write.")] = "lcov"
    snapshot_id: Annotated[str | None, Arg("Default: this checkout's current snapshot; for parquet, all.")] = None
    suite: Suite = None
    project: Annotated[str | None, Arg("For parquet: the repository's name. Default: from its first commit.")] = None
    output: Annotated[str | None, Arg("The command's -o.", advertised=False)] = None


@frozen
class Export:
    snapshot_id: str
    format: str
    warnings: tuple[str, ...]
    text: str | None = None
    output: str | None = None


@frozen
class Appended:
    format: str
    output: str
    project: str
    new_snapshots: int
    new_runs: int
    known_snapshots: int
    known_runs: int


def _export(context: Context, request: ExportRequest) -> Answer[Export | Appended]:
    if context.surface != "cli" and (request.output or request.format != "lcov"):
        cause = "Only a person at the command line may have files written."
        raise invalid_argument(cause, f"Run `covledger export --format {request.format} -o PATH`.")
    if request.project and request.format != "parquet":
        raise invalid_argument("--project names a partition of a Parquet data set.", "Leave it out.")
    if request.format == "lcov":
        return _as_lcov(context, _chosen(context, request))
    if not request.output or not (output := Path(request.output)).is_absolute():
        kind = "folder" if request.format == "parquet" else "file"
        raise invalid_argument(f"The format {request.format} is written to a {kind}.", f"Name the {kind} with -o.")
    try:
        if request.format == "parquet":
            return _as_parquet(context, request, output)
        return _as_file(context, _chosen(context, request), output)
    except OSError as error:
        raise invalid_argument(f"{output} cannot be written: {error.strerror}.", "Give another --output.") from None


def _chosen(context: Context, request: ExportRequest) -> Snapshot:
    store, checkout = context.project.snapshots, context.checkout
    snapshot = store.get(request.snapshot_id) if request.snapshot_id else store.current(checkout, suite=request.suite)
    if snapshot is None:
        raise not_measured(context, request.suite)
    return snapshot


def _staleness(context: Context, snapshot: Snapshot) -> list[str]:
    store, checkout = context.project.snapshots, context.checkout
    stale = store.stale_files(snapshot, checkout, checkout.working_revision(store.files(snapshot)))
    return [f"The snapshot is stale for {some(sorted(stale))}: its lines are not the working tree's."] if stale else []


def _as_lcov(context: Context, snapshot: Snapshot) -> Answer[Export | Appended]:
    store = context.project.snapshots
    files = store.files(snapshot)
    unnameable = {path for path in files if one_line(path) != path}
    warnings = [f"LCOV cannot name {some(sorted(unnameable))}, so it is left out."] if unnameable else []
    covered = store.coverage([file for path, file in files.items() if path not in unnameable])
    text = "".join(line for file in covered for line in section(file))
    return Answer(Export(snapshot.id, "lcov", (*warnings, *_staleness(context, snapshot)), text), snapshot.suite)


def _as_file(context: Context, snapshot: Snapshot, output: Path) -> Answer[Export | Appended]:
    from ._saving import save

    warnings = _staleness(context, snapshot)
    if snapshot.dirty or not snapshot.comparable:
        warnings.append("It is no measurement of a whole, clean commit, so it is a baseline only when named by id.")
    if edited := [path for path, id in context.project.snapshots.revision(snapshot).edits if id]:
        warnings.append(f"The file holds the uncommitted text of {some(edited)}.")
    context.work(lambda step: save(context, snapshot, output, step))
    return Answer(Export(snapshot.id, "snapshot", tuple(warnings), output=str(output)), snapshot.suite)


def _as_parquet(context: Context, request: ExportRequest, output: Path) -> Answer[Export | Appended]:
    from ._dataset import append, finished_runs, project_name

    name, runs = project_name(context.checkout, request.project), finished_runs(context.project)
    snapshots = (
        [_chosen(context, request)] if request.snapshot_id else context.project.snapshots.all(suite=request.suite)
    )
    if request.snapshot_id or request.suite:
        if not snapshots:
            raise not_measured(context, request.suite)
        theirs = {snapshot.provenance.run_id for snapshot in snapshots}
        runs = [run for run in runs if run.id in theirs]
    new = context.work(lambda step: append(context, output, name, snapshots, runs, step))
    known = len(snapshots) - new[0], len(runs) - new[1]
    return Answer(Appended("parquet", str(output), name, *new, *known), request.suite)


def _describe(export: Export | Appended) -> Iterator[Line]:
    if isinstance(export, Appended):
        added = f"{plural(export.new_snapshots, 'snapshot')} and {plural(export.new_runs, 'run')}"
        yield f"Added {added} to {export.output}, as project={export.project}."
        if export.known_snapshots or export.known_runs:
            known = f"{plural(export.known_snapshots, 'snapshot')} and {plural(export.known_runs, 'run')}"
            yield Styled("dim", f"It had {known} already.")
        return
    yield from (Styled("warn", f"Warning: {warning}") for warning in export.warnings)
    if export.output:
        yield f"Saved snapshot {export.snapshot_id} to {export.output}. `covledger import` reads it in any clone."


OPERATION = Operation(
    name="snapshot_export",
    summary="Write a snapshot as LCOV, with paths from the repository's top.",
    input=ExportRequest,
    output=Export | Appended,
    effect="read",
    handler=_export,
    render=_describe,
    routes=(Route("GET", "/api/export"),),
    command=Command(
        "export",
        flags=(
            Flag("--format", "format"),
            Flag("--snapshot", "snapshot_id", metavar="ID"),
            Flag("--suite", "suite"),
            Flag("--project", "project", metavar="NAME"),
        ),
        document="text",
        help="Write a snapshot as LCOV, save it to a file for another machine, or add the history to a Parquet folder.",
    ),
)
