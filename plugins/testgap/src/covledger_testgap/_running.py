"""`check` and `gate`, from their arguments to what they print."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from attrs import evolve

from covledger.api import (
    Answer,
    Assessment,
    Context,
    CovledgerError,
    Focus,
    Line,
    Measurement,
    Options,
    Styled,
    assess,
    invalid_argument,
    some,
)

from ._dropping import Total, TotalChange, baseline_total
from ._globs import globs
from ._outcome import Outcome, failures
from ._reports import observed_in, read_reports
from ._request import Printed, Request
from ._scopes import Scope, find_scope
from ._scoring import Score, score
from ._text import describe
from ._thresholds import THRESHOLDS

_EXCLUSIVE = (
    ("staged", "range", "compare_branch", "diff_file"),
    ("json", "markdown", "sarif", "github"),
    ("baseline_report", "baseline_snapshot"),
    ("config", "no_config"),
)


def run(context: Context, request: Request, *, is_gate: bool) -> Answer[Printed]:
    _check_usage(request)
    context.options = options = _options(context, request)
    scope, said = find_scope(context, request), list[Line]()
    change = scope.change(context, request)
    focus = Focus(frozenset(change.paths), whole=request.no_drop, lenient=not is_gate)
    measurement, reports = read_reports(context, request, focus, said)
    measured = frozenset(file.path for file in measurement.files) if measurement else frozenset[str]()
    end = scope.revision(context, measured)
    if end != scope.revision(context):
        # The report measures a file that its name did not show to be code.
        change = scope.change(context, request, measured)
    change = change.only(_foreign(context.checkout.root, request, reports))
    is_named, is_included = globs(request.exclude), globs(request.include or ["**"])
    chosen = change.only(lambda path: is_included(path) and not is_named(path))

    assessment = assess(context, chosen, observed_in(context, measurement, end))
    found = score(
        context, assessment, "uncovered" if request.branch_coverage else request.partial, has_report=bool(measurement)
    )
    every = {*change.others, *(each.path or each.old_path or "" for each in change.files)}
    excluded = every - {each.path for each in found.files}
    totals = _totals(context, request, scope, measurement) if request.no_drop and not change.is_empty else None
    outcome = Outcome(
        scope=scope,
        score=found,
        thresholds=options.of(THRESHOLDS),
        excluded=sorted(excluded),
        warnings=list(_warnings(request, assessment, found, measurement, options)),
        failures=list(failures(request, found, measurement, totals, is_gate)),
        totals=totals,
    )
    if request.html_out:
        from ._page import page

        _write(request.html_out, page(outcome, assessment))
    return Answer(Printed([*said, *_output(request, outcome)]), exit_code=int(bool(outcome.failures)))


def _check_usage(request: Request) -> None:
    for names in _EXCLUSIVE:
        given = [f"--{name.replace('_', '-')}" for name in names if getattr(request, name)]
        if len(given) > 1:
            raise invalid_argument(f"{' and '.join(given)} exclude each other.", "Give one of them.")
    if (request.baseline_report or request.baseline_snapshot) and not request.no_drop:
        raise invalid_argument("A baseline is given, and nothing is compared with it.", "Add --no-drop.")


def _options(context: Context, request: Request) -> Options:
    if request.no_config:
        return Options()
    options = context.options_in(Path(request.config)) if request.config else context.options
    return evolve(options, exclude=(), why_excluded=()) if request.no_exclude else options


def _foreign(root: Path, request: Request, reports: Sequence[Path]) -> Callable[[str], bool]:
    """What the command reads or writes is no part of the change. Nor is the file of `> test-gap.md`."""
    given = [*request.baseline_report, *filter(None, (request.diff_file, request.sarif_out, request.html_out))]
    own, streams = {*reports, *(Path(each).absolute() for each in given)}, list[os.stat_result]()
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if stat.S_ISREG((stream := os.fstat(descriptor)).st_mode):
                streams.append(stream)
    return lambda path: root / path not in own and not any(_is_same(root / path, each) for each in streams)


def _is_same(file: Path, stream: os.stat_result) -> bool:
    return os.path.lexists(file) and os.path.samestat(file.lstat(), stream)


def _totals(context: Context, request: Request, scope: Scope, measurement: Measurement | None) -> TotalChange:
    if measurement is None:
        raise CovledgerError("report-missing", "--no-drop needs a coverage report.", "Name one with --coverage.")
    return TotalChange(baseline_total(context, request, scope.base), Total.of(measurement))


def _warnings(
    request: Request, assessment: Assessment, found: Score, measurement: Measurement | None, options: Options
) -> Iterator[str]:
    yield from measurement.warnings if measurement else options.warnings
    if edited := [each.path for each in (measurement.edits if measurement else ()) if each.source_id == "?"]:
        yield f"Tests changed after the report was written: {some(edited)}."
    if unknown := [f"{each.path}:{each.unknown[0]}" for each in found.files if each.unknown]:
        yield f"Some changed lines have no reliable count, and are not scored: {some(unknown)}."
    if unseen := assessment.paths("unseen"):
        yield f"No report says whether a test loads {some(unseen)}. `covledger verify` does."
    for pattern in request.exclude:
        if deeper := [each.path for each in found.files if globs([f"**/{pattern}"])(each.path)]:
            yield f"--exclude {pattern} is matched against whole paths. To leave out {deeper[0]}, write **/{pattern}."
    if request.include and not found.files:
        yield "--include matches no changed path. It is matched against whole paths, such as src/**."


def _write(name: str, text: str) -> None:
    (file := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text + "\n", "utf-8", "backslashreplace")


def _output(request: Request, outcome: Outcome) -> Iterator[Line]:
    if not any((request.json, request.markdown, request.sarif, request.github, request.sarif_out)):
        yield from describe(outcome, verbose=request.verbose)
        return
    from . import _documents, _github

    if request.sarif_out:
        _write(request.sarif_out, _documents.sarif(outcome))
    if request.json or request.markdown or (request.sarif and not request.sarif_out):
        make = _documents.scores if request.json else _github.markdown if request.markdown else _documents.sarif
        yield from make(outcome).split("\n")
        yield from (Styled("aside", f"Warning: {each}") for each in outcome.warnings)
        yield from (Styled("aside", f"Failed: {each}") for each in outcome.failures)
    else:
        yield from _documents.findings(outcome).annotations() if request.github else ()
        yield from describe(outcome, verbose=request.verbose)
