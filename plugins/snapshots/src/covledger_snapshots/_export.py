"""A snapshot as LCOV, with paths from the repository's top."""

from collections.abc import Iterator
from typing import Annotated, Literal

from attrs import frozen

from covledger.api import Answer, Arg, Command, Context, FileCoverage, Flag, Operation, Route, Styled, Totals, some

from ._listing import Suite, not_measured


@frozen
class ExportRequest:
    format: Annotated[Literal["lcov"], Arg("The format to write.")] = "lcov"
    snapshot_id: Annotated[str | None, Arg("Default: this checkout's current snapshot.")] = None
    suite: Suite = None


@frozen
class Export:
    snapshot_id: str
    format: str
    warnings: tuple[str, ...]
    text: str


def _export(context: Context, request: ExportRequest) -> Answer[Export]:
    store, checkout = context.project.snapshots, context.checkout
    snapshot = store.get(request.snapshot_id) if request.snapshot_id else store.current(checkout, suite=request.suite)
    if snapshot is None:
        raise not_measured(context, request.suite)
    files = store.files(snapshot)
    unnameable = {path for path in files if _one_line(path) != path}
    stale = store.stale_files(snapshot, checkout, checkout.working_revision(files))
    warnings = [f"LCOV cannot name {some(sorted(unnameable))}, so it is left out."] if unnameable else []
    warnings += (
        [f"The snapshot is stale for {some(sorted(stale))}: its lines are not the working tree's."] if stale else []
    )
    covered = store.coverage([file for path, file in files.items() if path not in unnameable])
    text = "".join(line for file in covered for line in _section(file))
    return Answer(Export(snapshot.id, request.format, tuple(warnings), text), snapshot.suite)


def _one_line(text: str) -> str:
    return text.replace("\n", " ").replace("\r", " ")


def _section(file: FileCoverage) -> Iterator[str]:
    """Unreliable counts are left out, as they are from every total."""
    totals = Totals.of(file)
    yield f"SF:{file.path}\n"
    if file.functions is not None:
        # LCOV pairs FN with FNDA by name, so overloads need different ones.
        names: dict[str, int] = {}
        for function in (each for each in file.functions if each.hits >= 0):
            name = plain = _one_line(function.name).strip() or "(anonymous)"
            while name in names:
                name = f"{plain}@{function.line}" if name == plain else f"{name}'"
            names[name] = function.hits
            yield f"FN:{function.line},{name}\n"
        yield from (f"FNDA:{hits},{name}\n" for name, hits in names.items())
        yield f"FNF:{totals.total_functions}\nFNH:{totals.covered_functions}\n"
    if totals.total_branches is not None:
        arms = {
            line: [1] * taken + [0] * (total - taken) for line, (taken, total) in (file.branch_counts or {}).items()
        }
        for (line, _), hits in (file.branches or {}).items():
            arms.setdefault(line, []).extend([hits] if hits >= 0 else [])
        for line, counts in sorted(arms.items()):
            unreached = file.lines.get(line) == 0
            yield from (f"BRDA:{line},0,{arm},{hits or ('-' if unreached else 0)}\n" for arm, hits in enumerate(counts))
        yield f"BRF:{totals.total_branches}\nBRH:{totals.covered_branches}\n"
    yield "".join([f"DA:{line},{hits}\n" for line, hits in file.lines.items() if hits >= 0])
    yield f"LF:{totals.total_lines}\nLH:{totals.covered_lines}\nend_of_record\n"


OPERATION = Operation(
    name="snapshot_export",
    summary="Write a snapshot as LCOV, with paths from the repository's top.",
    input=ExportRequest,
    output=Export,
    effect="read",
    handler=_export,
    render=lambda export: [Styled("warn", f"Warning: {warning}") for warning in export.warnings],
    routes=(Route("GET", "/api/export"),),
    command=Command(
        "export",
        flags=(Flag("--format", "format"), Flag("--snapshot", "snapshot_id", metavar="ID"), Flag("--suite", "suite")),
        document="text",
    ),
)
