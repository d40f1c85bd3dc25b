"""`coverage_import`: reports become one immutable snapshot."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from attrs import evolve, frozen

from covledger.api import (
    Answer,
    Arg,
    Budget,
    Command,
    Context,
    CovledgerError,
    Flag,
    Line,
    MaxBytes,
    MaxWords,
    Operation,
    Provenance,
    ReportFormat,
    Route,
    Snapshot,
    SnapshotSummary,
    Styled,
    invalid_argument,
    plural,
    quote,
    relative_path,
    some,
)


@frozen
class Execution:
    mode: Annotated[
        Literal["full", "incremental"], Arg("incremental: some tests only, so never the project's latest coverage.")
    ] = "full"
    identity: str | None = None
    label: str | None = None


@frozen
class ImportRequest:
    report_path: Annotated[str | None, Arg("The report, from the repository's top. May be gzip or zstd.")] = None
    report_paths: Annotated[tuple[str, ...], Arg("Several reports (shards, languages) for one snapshot.", 0, 1000)] = ()
    format: Annotated[str, Arg("A format's name; by default it is told from the content.")] = "auto"
    suite: Annotated[str, Arg("Keeps separate histories apart, such as unit and e2e.")] = "default"
    branch: Annotated[str | None, Arg("The branch to record, if not the checkout's.")] = None
    commit_sha: Annotated[str | None, Arg("The commit that the report measured, if not the working tree.")] = None
    base_ref: Annotated[str | None, Arg("A base to record with the snapshot.")] = None
    execution: Execution = Execution()
    detail_retention: Annotated[
        Literal["default", "incremental_base"], Arg("incremental_base marks a long-lived base.")
    ] = "default"
    max_words: MaxWords = 600
    max_bytes: MaxBytes = 12000


def _import(context: Context, request: ImportRequest) -> Answer[SnapshotSummary]:
    named, notes = [*filter(None, [request.report_path]), *request.report_paths], list[str]()
    reports = [_confined(context, path) for path in named] or [_usual_report(context, notes)]
    summary = (_saved(context, request, reports) or _measured(context, request, reports, notes)).summary()
    return context.fit(lambda _: summary, Budget(request.max_words, request.max_bytes), suite=summary.suite)


def _saved(context: Context, request: ImportRequest, reports: list[Path]) -> Snapshot | None:
    """The snapshot that `export --format snapshot` wrote, if that is what was given."""
    from ._reading import is_saved

    path, asked = next(filter(is_saved, reports), None), request.format.lower()
    if path is None:
        if asked == "snapshot":
            cause = f"{reports[0].name} is not a saved snapshot, or cannot be read."
            raise CovledgerError("report-format-mismatch", cause, "Check the path, or leave out the format.")
        return None
    if len(set(reports)) > 1:
        raise invalid_argument(f"{path.name} is a saved snapshot, which is whole as it is.", "Import it alone.")
    if asked not in ("auto", "snapshot"):
        cause = f"{path.name} is a saved snapshot, not {quote(request.format)}."
        raise CovledgerError("report-format-mismatch", cause, "Leave out the format.")
    from ._loading import load

    return load(context, path, path.name, request)


def _measured(context: Context, request: ImportRequest, reports: list[Path], notes: list[str]) -> Snapshot:
    root = context.checkout.root
    provenance = Provenance(
        suite=request.suite,
        scope="subset" if request.execution.mode == "incremental" else "complete",
        base_ref=request.base_ref,
        retention=request.detail_retention,
        execution_identity=request.execution.identity,
        execution_label=request.execution.label,
        reports=tuple(str(path.relative_to(root) if path.is_relative_to(root) else path) for path in reports),
    )
    measurement = context.measure(reports, request.format, request.commit_sha).of_sources(context.checkout.roles)
    measurement = evolve(measurement, warnings=(*measurement.warnings, *notes))
    return context.project.snapshots.add(measurement, context.checkout, provenance, request.branch)


def _confined(context: Context, path: str) -> Path:
    """Only a person at the command line may name a file outside the repository."""
    root, absolute = context.checkout.root, Path(path).is_absolute()
    if absolute and context.surface == "cli" and not Path(path).is_relative_to(root):
        return Path(path)
    if not (absolute and context.surface in ("cli", "rest")):
        path = relative_path(path, "report_path")
    try:
        resolved = (root / path).resolve()
    except (OSError, RuntimeError):
        return root / path
    if not resolved.is_relative_to(root):
        cause = f"report_path {quote(path, 200)} leads outside the repository {root}."
        raise CovledgerError("path-outside-repository", cause, "Copy the report into the repository.")
    return resolved


def _usual_report(context: Context, notes: list[str]) -> Path:
    """The newest, since the others are most often the same run in another format, or leftovers."""
    if context.surface != "cli":
        raise invalid_argument("report_path is required.", 'Give it like "coverage.xml", or give report_paths.')
    root = context.checkout.root
    if not (found := context.registry.usual_reports(root)):
        names = [name for format in context.registry.declared(ReportFormat).values() for name in format.file_names]
        cause = f"{root} has no report under a usual name ({some(names, 30)})."
        remedy = f"Run the tests with coverage, or name the report. {context.registry.missing()}"
        raise CovledgerError("report-missing", cause, remedy.strip())
    newest, *others = sorted(found, key=lambda name: -(root / name).stat().st_mtime_ns)
    if others:
        notes.append(f"The newest report, {newest}, was read, and not {some(others)}; name several to combine them.")
    return _confined(context, newest)


def describe(snapshot: SnapshotSummary) -> Iterator[Line]:
    yield from (Styled("warn", f"Warning: {warning}") for warning in snapshot.warnings)
    tests = f", {plural(snapshot.test_count, 'named test')}" if snapshot.test_count else ""
    yield f"Snapshot {snapshot.id}: {plural(snapshot.file_count, 'file')}{tests}, {snapshot.metrics.describe()}."
    where = " at ".join(filter(None, (snapshot.branch, (snapshot.commit_sha or "")[:8]))) or "no commit"
    facts = (snapshot.format, f"suite {snapshot.suite}", where + " with edits" * snapshot.dirty, snapshot.age)
    subset = "; a subset of the tests" if snapshot.scope == "subset" else ""
    subset += f"; carried over for {plural(snapshot.carried_tests, 'test')}" if snapshot.carried_tests else ""
    yield Styled("dim", f"{', '.join(facts)}; freshness {snapshot.freshness}{subset}.")


OPERATION = Operation(
    name="coverage_import",
    summary=(
        "Store a coverage report as an immutable snapshot. Reads LCOV, Cobertura, JaCoCo, Go, coverage.py JSON, "
        "Istanbul and LLVM JSON. Import right after running the tests, before editing; then call coverage_review."
    ),
    input=ImportRequest,
    output=SnapshotSummary,
    effect="write",
    handler=_import,
    render=describe,
    toolsets=("coverage",),
    guidance=(
        "To measure: run the project's tests with its coverage tool, then call coverage_import with "
        '{"report_path": "coverage.xml"} (relative to the repository). Do both again after each edit.'
    ),
    routes=(Route("POST", "/api/ingest"),),
    command=Command(
        "import",
        flags=(
            Flag("REPORT", "report_paths", is_path=True),
            Flag("--format", "format", metavar="NAME"),
            Flag("--suite", "suite", metavar="NAME"),
            Flag("--commit", "commit_sha", metavar="REF"),
            Flag("--branch", "branch", metavar="NAME"),
            Flag("--mode", "execution.mode"),
            Flag("--retention", "detail_retention"),
        ),
        help="Store reports as one snapshot, or load a saved one. With none named, the newest usual report is read.",
    ),
    preload=("covledger_snapshots._reading",),
)
