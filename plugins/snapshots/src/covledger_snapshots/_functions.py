"""A snapshot's functions, each with the coverage of its own lines."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from attrs import frozen

from covledger.api import (
    Answer,
    Arg,
    Command,
    Context,
    FileCoverage,
    Flag,
    Line,
    Operation,
    Route,
    percent,
    rate,
    some,
)
from covledger_snapshots_api import FunctionRecord, Functions


@frozen
class FunctionsRequest:
    snapshot_id: Annotated[str, Arg("A snapshot's id.")]
    file_path: Annotated[tuple[str, ...], Arg("Only this file or folder. May be repeated.", 0, 100, lone=True)] = ()
    start: Annotated[int, Arg("The functions to skip: next_start of the previous page.", 0)] = 0
    limit: Annotated[int, Arg("Functions on a page.", 1, 5000)] = 200


def _share(counts: Sequence[int] | None) -> tuple[int | None, int | None]:
    return (None, None) if counts is None else (sum(n > 0 for n in counts), sum(n >= 0 for n in counts))


def _records(file: FileCoverage) -> Iterator[FunctionRecord]:
    by_line = file.branches_by_line()
    for each in (each for each in file.functions or () if each.hits >= 0):
        lines = regions = arms = None
        if each.line and each.end_line:
            first, last = each.line, each.end_line
            # Where definitions run on import, the first line says nothing of a function that was never called.
            lines = [
                n for line, n in file.lines.items() if first <= line <= last and (each.hits or line > first or not n)
            ]
            if file.regions is not None:
                regions = [n for span, n in file.regions.items() if first <= span[0] and span[2] <= last]
            if file.branches is not None or file.branch_counts is not None:
                own = (counts for line, counts in by_line.items() if first <= line <= last)
                arms = [int(arm < taken) for taken, total in own for arm in range(total)]
        shares = _share(lines), _share(regions), _share(arms)
        weakest = (
            min((found for pair in shares if (found := rate(*pair)) is not None), default=None) if each.hits else 0.0
        )
        place = file.path, each.name, each.line or None, each.end_line
        yield FunctionRecord(*place, each.hits, *shares[0], *shares[1], *shares[2], weakest)


def _functions(context: Context, request: FunctionsRequest) -> Answer[Functions]:
    store, asked = context.project.snapshots, [context.source_path(path) for path in request.file_path]
    snapshot, folders = store.get(request.snapshot_id), tuple(f"{path}/" for path in asked)
    files = [file for path, file in store.files(snapshot).items() if not asked or f"{path}/".startswith(folders)]
    needed, count, skipped, end = [], 0, 0, request.start + request.limit
    for file in files:
        if (size := file.totals.total_functions or 0) and count + size <= request.start:
            skipped += size
        elif size and count < end:
            needed.append(file)
        count += size
    found = [record for file in store.coverage(needed) for record in _records(file)]
    bare = [file.path for file in files if not file.totals.total_functions][:100]
    page = found[request.start - skipped : end - skipped]
    return Answer(Functions(page, count, end if end < count else None, bare), snapshot.suite)


def _describe(found: Functions) -> Iterator[Line]:
    for each in found.functions:
        where = f"{each.file_path}:{each.start_line or '?'}"
        yield f"{where} {each.name}: ran {each.execution_count}, {percent(each.completeness)}"
    if found.files_without_functions:
        yield f"No function records: {some(found.files_without_functions)}."
    if found.next_start:
        yield f"There are {found.function_count} in all; go on with --start {found.next_start}."


OPERATION = Operation(
    name="snapshot_functions",
    summary="List a snapshot's functions, each with its lines, regions, branches and executions.",
    input=FunctionsRequest,
    output=Functions,
    effect="read",
    handler=_functions,
    render=_describe,
    routes=(Route("GET", "/api/snapshots/{snapshot_id}/functions"),),
    command=Command(
        "snapshots functions", (Flag("ID", "snapshot_id"), Flag("PATH", "file_path"), Flag("--start", "start"))
    ),
)
