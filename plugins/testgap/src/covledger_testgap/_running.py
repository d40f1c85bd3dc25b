"""`check` and `gate`, from their arguments to what they print."""

import contextlib
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve

from covledger.api import (
    Answer,
    Context,
    CovledgerError,
    Focus,
    Line,
    Measurement,
    Options,
    Styled,
    invalid_argument,
    some,
)

from ._commands import Printed, Request
from ._dropping import Total, TotalChange, baseline_total
from ._kinds import globs
from ._outcome import Outcome, failures
from ._reports import lay_beside, read_reports
from ._scopes import Scope, changed_files, excluder, find_scope
from ._scoring import Assessment, Changed, assess
from ._text import describe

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
    changes = _changes(context, request, scope, frozenset())
    focus = Focus(frozenset(each.path for each in changes), whole=request.no_drop, lenient=not is_gate)
    measurement, reports = read_reports(context, request, focus, said)
    measured = frozenset(file.path for file in measurement.files) if measurement else frozenset[str]()
    end = scope.revision(context, measured)
    if end != scope.revision(context):
        # The report measures a file that its name did not show to be code.
        changes = _changes(context, request, scope, measured)
    changes = _without_own_files(context.checkout.root, changes, request, reports)
    excluded = set(filter(excluder(request, options), (each.path for each in changes)))
    changes = [each for each in changes if each.path not in excluded]

    evidence = lay_beside(context, measurement, changes, end) if measurement else None
    found = assess(changes, evidence, "uncovered" if request.branch_coverage else request.partial, options)
    totals = _totals(context, request, scope, measurement) if request.no_drop and (changes or excluded) else None
    outcome = Outcome(
        scope=scope,
        assessment=found,
        options=options,
        excluded=sorted(excluded),
        warnings=list(_warnings(request, found, measurement, options)),
        failures=list(failures(request, found, measurement, totals, is_gate)),
        totals=totals,
    )
    if request.html_out:
        from ._page import page

        _write(request.html_out, page(outcome, evidence.views if evidence else {}, changes))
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
    options = Options.read(Path(request.config)) if request.config else context.options
    return evolve(options, exclude=()) if request.no_exclude else options


def _changes(context: Context, request: Request, scope: Scope, measured: frozenset[str]) -> Sequence[Changed]:
    if scope.base is None:
        return scope.given
    return changed_files(context, scope.base, scope.revision(context, measured), request.ignore_whitespace)


def _without_own_files(
    root: Path, changes: Sequence[Changed], request: Request, reports: Sequence[Path]
) -> Sequence[Changed]:
    """What the command reads or writes is no part of the change. Nor is the file of `> test-gap.md`."""
    given = [*request.baseline_report, *filter(None, (request.diff_file, request.sarif_out, request.html_out))]
    own = {*reports, *(Path(each).absolute() for each in given)}
    changes = [each for each in changes if root / each.path not in own]
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if stat.S_ISREG((stream := os.fstat(descriptor)).st_mode):
                changes = [each for each in changes if not _is_same(root / each.path, stream)]
    return changes


def _is_same(file: Path, stream: os.stat_result) -> bool:
    return os.path.lexists(file) and os.path.samestat(file.lstat(), stream)


def _totals(context: Context, request: Request, scope: Scope, measurement: Measurement | None) -> TotalChange:
    if measurement is None:
        raise CovledgerError("report-missing", "--no-drop needs a coverage report.", "Name one with --coverage.")
    return TotalChange(baseline_total(context, request, scope.base), Total.of(measurement))


def _warnings(request: Request, found: Assessment, measurement: Measurement | None, options: Options) -> Iterator[str]:
    yield from measurement.warnings if measurement else options.warnings
    if edited := [each.path for each in (measurement.edits if measurement else ()) if each.source_id == "?"]:
        yield f"Tests changed after the report was written: {some(edited)}."
    if unknown := [f"{each.path}:{each.unknown[0]}" for each in found.files if each.unknown]:
        yield f"Some changed lines have no reliable count, and are not scored: {some(unknown)}."
    if empty := [each.path for each in found.files if each.lists_nothing]:
        yield f"The report lists no executable line at all for {some(empty)}. Check that the tool can measure it."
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
        yield from _github.annotations(outcome) if request.github else ()
        yield from describe(outcome, verbose=request.verbose)
