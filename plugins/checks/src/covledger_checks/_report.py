"""`covledger checks report`: a run against the manifest."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from attrs import asdict, frozen

from covledger.api import (
    Answer,
    Arg,
    Command,
    Context,
    Flag,
    Line,
    Operation,
    Styled,
    invalid_argument,
    plural,
    quote,
    some,
)

from ._model import NOT_LOADED, Compared
from ._options import FLAGS, Inputs

if TYPE_CHECKING:
    from ._manifest import Manifest

_MOST_NAMED = 50


@frozen
class ReportRequest(Inputs):
    fail_on_missing: Annotated[
        bool, Arg("Exit 1 if an expected check or scenario is missing, or a result file is unreadable.")
    ] = False
    expect: Annotated[
        tuple[str, ...],
        Arg("The keys that must have results, such as 'server:tools-*'. May be repeated. Default: all of them."),
    ] = ()


@frozen
class Report:
    runs: Sequence[Compared]
    absent: Sequence[str]
    unreadable: int
    warnings: Sequence[str]
    as_json: bool

    @property
    def complete(self) -> bool | None:
        """`None` if nothing was compared."""
        if self.absent or self.unreadable or any(each.coverage and each.coverage.missing for each in self.runs):
            return False
        return any(each.coverage for each in self.runs) or None


def _report(context: Context, request: ReportRequest) -> Answer[Report]:
    from ._comparing import absent, compare
    from ._manifest import load
    from ._results import Results

    limit = context.settings.max_report_bytes
    manifest = load(Path(request.manifest), limit)
    due = _due(list(manifest.scenarios), request)
    results = Results(limit, request.side, {*manifest.scenarios, *request.known})
    results.read_all(request.results)
    if not results.runs:
        remedy = "Give the folder or the JUnit file that the suite wrote as --results."
        raise results.nothing(f"There is no readable checks.json or JUnit suite in {some(request.results)}.", remedy)
    baselines = manifest.baselines(request.spec_version)
    runs = compare(results.runs, baselines)
    warnings = [*results.warnings, *_shards(runs), *_write_beside(runs, manifest)]
    if request.fail_on_missing and not any(each.coverage for each in runs):
        version = f"spec version {request.spec_version}" if request.spec_version else "the default spec version"
        warnings.append(f"Nothing was compared: the manifest has no baseline for these scenarios at {version}.")
    gone = [key for key in absent(results.runs, baselines) if key in due]
    report = Report(runs, gone, results.unreadable, warnings, request.json)
    return Answer(report, exit_code=int(request.fail_on_missing and report.complete is False))


def _due(keys: Sequence[str], request: ReportRequest) -> set[str]:
    """The manifest's keys that this run should have results for."""
    if not request.expect:
        other = {"client": "server:", "server": "client:", None: None}[request.side]
        return {key for key in keys if not (other and key.startswith(other))}
    due: set[str] = set()
    for pattern in request.expect:
        if not (matched := [key for key in keys if key == pattern or fnmatchcase(key, pattern)]):
            remedy = f"Its keys are: {some(keys, 5) or 'none'}."
            raise invalid_argument(f"--expect {quote(pattern)} matches no key of the manifest.", remedy)
        due.update(matched)
    return due


def _shards(runs: Sequence[Compared]) -> Iterator[str]:
    """A warning where JUnit runs are all short, and whole together, as after `--results shards/*.xml`."""
    gaps: dict[str, list[frozenset[str]]] = {}
    for each in runs:
        if each.coverage and each.run.kind == "junit":
            gaps.setdefault(each.run.key, []).append(frozenset(each.coverage.missing))
    if keys := [key for key, missing in gaps.items() if all(missing) and not frozenset.intersection(*missing)]:
        yield f"The runs of {some(keys)} are whole only together. If they are shards, give their folder as --results."


def _write_beside(runs: Sequence[Compared], manifest: "Manifest") -> Iterator[str]:
    """Write coverage.json beside each checks.json that has a baseline, and yield a warning for each failure."""
    from ._files import dump_json, reason, replace_file

    for each in runs:
        # Beside a JUnit file the name is often taken, by coverage.py.
        if each.coverage and each.run.kind != "junit":
            key, path = each.run.key, each.run.origin.with_name("coverage.json")
            version = manifest.versions.get(key)
            head = {"schemaVersion": 1, "scenario": key, "source": manifest.source, "specVersion": version}
            try:
                replace_file(path, dump_json(head | asdict(each.coverage)))
            except OSError as error:
                yield f"{path} cannot be written: {reason(error)}."


def _render(report: Report) -> Iterator[Line]:
    yield from (Styled("aside", warning) for warning in report.warnings)
    if report.as_json:
        yield json.dumps(_document(report))
        return
    names = Counter(each.run.name for each in report.runs)
    for each in report.runs:
        run, coverage = each.run, each.coverage
        name = run.name if names[run.name] == 1 else f"{run.name} [{run.origin}]"
        failed = run.count("FAILURE", NOT_LOADED)
        suffix = f" (coverage {coverage.emitted}/{coverage.expected})" if coverage else ""
        summary = f"{'✗' if failed else '✓'} {name}: {run.count('SUCCESS')} passed, {failed} failed{suffix}"
        yield Styled("bad" if failed else "plain", summary)
        if coverage:
            missing = f" Not emitted: {some(coverage.missing, _MOST_NAMED)}" if coverage.missing else ""
            count = f"Coverage: {coverage.emitted}/{coverage.expected} expected checks emitted."
            yield Styled("warn" if missing else "dim", count + missing)
    if report.absent:
        count = plural(len(report.absent), "scenario")
        yield Styled("warn", f"No results for {count} of the manifest: {some(report.absent, _MOST_NAMED)}")


def _document(report: Report) -> dict[str, object]:
    runs = [
        {
            "scenario": each.run.key,
            "path": str(each.run.origin),
            "passed": each.run.count("SUCCESS"),
            "failed": each.run.count("FAILURE", NOT_LOADED),
            "warned": each.run.count("WARNING"),
            "skipped": each.run.count("SKIPPED"),
            "coverage": each.coverage and asdict(each.coverage),
        }
        for each in report.runs
    ]
    return {"complete": report.complete, "runs": runs, "absent": report.absent, "warnings": report.warnings}


OPERATION = Operation(
    name="checks_report",
    summary="Say how many of each scenario's expected checks a run emitted, and which it did not.",
    input=ReportRequest,
    output=Report,
    effect="write",
    handler=_report,
    render=_render,
    command=Command(
        "checks report",
        (*FLAGS, Flag("--fail-on-missing", "fail_on_missing"), Flag("--expect", "expect", metavar="PATTERN")),
        local=True,
    ),
)
