"""An answer as text. Detail gives way until it is short: 2 KB for two failures."""

import re
from collections.abc import Iterator, Sequence

from attrs import asdict, frozen

from covledger.api import Line, Styled, clip, percent, plural, rate, some, span

from ._answers import TestAnswer
from ._coverage import CoverageSummary
from ._records import Failure

_BYTES, _BYTES_PER_FURTHER_FAILURE = 1950, 300
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_HEADLINES = {
    "passed": "Passed",
    "failed": "Failed",
    "error": "Error, not a pass",
    "no_tests": "No tests ran",
    "timeout": "Timed out",
    "crashed": "Crashed",
    "cancelled": "Cancelled",
    "interrupted": "Interrupted",
}


@frozen
class _Detail:
    """Characters or items of each kind."""

    message: int
    lines: int
    frames: int
    output: int
    name: int
    remark: int


_WHOLE = _Detail(8000, 200, 20, 4000, 2000, 1500)
_LEVELS = (
    _Detail(500, 10, 5, 300, 500, 600),
    _Detail(300, 6, 3, 150, 300, 400),
    _Detail(200, 4, 2, 80, 200, 250),
    _Detail(120, 2, 1, 0, 120, 120),
    _Detail(50, 1, 0, 0, 50, 50),
)


def render(answer: TestAnswer) -> Iterator[Line]:
    room = _BYTES + _BYTES_PER_FURTHER_FAILURE * max(len(answer.failures) + len(answer.collection_errors) - 2, 0)
    ending = [f"Next: {answer.next}"] if answer.next else []
    for detail in [_WHOLE] if answer.tool == "explain_failure" else _LEVELS:
        lines = [
            Styled("plain", line) if isinstance(line, str) else line for line in (*_lines(answer, detail), *ending)
        ]
        if sum(len(line.text.encode()) + 1 + 5 * len(_CONTROLS.findall(line.text)) for line in lines) <= room:
            break
    yield from lines[: len(lines) - len(ending)]
    yield from (f"  {id}" for id in answer.tests or ())
    yield from _coverage(answer.coverage) if answer.coverage else ()
    yield from ending


def _lines(answer: TestAnswer, detail: _Detail) -> Iterator[Line]:
    def names(ids: Sequence[str]) -> str:
        return some([clip(id, detail.name) for id in ids], 3 if detail.frames > 2 else 1)

    yield _headline(answer)
    if answer.checkout:
        yield f"Checkout: {answer.checkout}"
    if answer.running_when_stopped:
        yield Styled("bad", f"Running then: {names([answer.running_when_stopped, *(answer.also_running or ())])}")
    for problem in answer.problems:
        yield from (Styled("bad", line) for line in _block("", problem, detail.remark, detail.lines))
    for failure in (*answer.collection_errors, *answer.failures):
        yield from _failure(failure, detail)
    if answer.output_tail and detail.output:
        yield from (
            Styled("dim", f"  | {line}") for line in _split(answer.output_tail[-detail.remark :])[-detail.lines - 2 :]
        )
    if answer.missing:
        yield Styled("warn", f"Gone, so not run: {names(answer.missing)}")
    if answer.flaky and not answer.attempts:
        yield Styled(
            "warn", f"Flaky or dependent on other tests (passed and failed on the same sources): {names(answer.flaky)}"
        )
    yield from (Styled("warn", clip(" ".join(note.split()), detail.remark)) for note in answer.notes)
    if (slow := [each for each in answer.slowest[:3] if each.seconds >= 0.5]) and detail.frames > 2:
        yield Styled("dim", "Slowest: " + ", ".join(f"{clip(each.id, 100)} {each.seconds:.1f} s" for each in slow))
    run = f"; run {answer.run_id}" if answer.run_id else ""
    yield Styled("dim", f"{answer.runner} with {clip(answer.interpreter, max(detail.name, 120))}{run}.")


def _headline(answer: TestAnswer) -> Line:
    if answer.outcome in ("queued", "running"):
        return Styled("warn", f"Still {answer.outcome}: there is no result yet.")
    if answer.run_id is None:
        return Styled("warn", "Nothing was run.")
    if tried := answer.attempts:
        failing = "" if tried.failure_rate is None else f", {tried.failure_rate:.0%} failing"
        text = (
            f"{tried.verdict.replace('_', ' ').capitalize()}: {tried.pattern} in {plural(tried.runs, 'run')}{failing}."
        )
        return Styled("good" if tried.verdict == "stable_pass" else "bad", text)
    counts = asdict(answer.summary)
    order = ("failed", "error", "collection_errors", "passed", "skipped", "xfailed", "xpassed", "not_run", "deselected")
    nouns = {"error": "error", "collection_errors": "collection error"}
    parts = [
        plural(counts[k], nouns[k]) if k in nouns else f"{counts[k]} {k.replace('_', ' ')}" for k in order if counts[k]
    ]
    if answer.count is not None:
        of = f" of {answer.summary.total}" if answer.count != answer.summary.total else ""
        parts.insert(0, f"{answer.count}{of} listed")
    took = "" if answer.duration_s is None else f" in {answer.duration_s:.1f} s"
    text = ": ".join(filter(None, (_HEADLINES.get(answer.outcome, "Tests"), ", ".join(parts))))
    return Styled("good" if answer.outcome in ("passed", "listed") else "bad", f"{text}{took}.")


def _failure(failure: Failure, detail: _Detail) -> Iterator[Line]:
    label = {"failure": "FAILED", "error": "ERROR", "collection_error": "CANNOT LOAD"}[failure.kind]
    where = f" at {clip(failure.location, detail.name)}" if failure.location and not detail.frames else ""
    yield Styled("bad", f"{label} {clip(failure.id, detail.name)}{where}{' (flaky)' * bool(failure.flaky)}")
    phase = f"In {clip(failure.phase, 60)}: " if failure.phase else ""
    yield from _block("  ", phase + failure.message, detail.message, detail.lines)
    frames = list(failure.frames)
    # The innermost matters most, and then the test's own.
    while len(frames) > detail.frames:
        del frames[1 if len(frames) > 2 else 0]
    for frame in frames:
        inside, code = f" in {frame.in_}" if frame.in_ else "", f": {frame.code}" if frame.code else ""
        yield Styled(
            "dim",
            f"  {clip(frame.file, detail.name)}:{frame.line}"
            + clip(inside + " ".join(code.split()), detail.message // 2),
        )
        yield from (
            Styled("dim", f"      {name} = {' '.join(value.split())}") for name, value in (frame.locals or {}).items()
        )
    others = (failure.other_causes or ())[: max(detail.frames, 1)]
    for cause in others:
        start = "Also" + (f" in {clip(cause.phase, 60)}" if cause.phase else "")
        start += f" at {clip(cause.location, detail.name)}" if cause.location else ""
        yield from _block("  ", f"{start}: {cause.message}", detail.message, max(detail.lines // 3, 1))
    if more := (failure.cause_count or 1) - 1 - len(others):
        yield f"  And {plural(more, 'more cause')}."
    for name, text in (("stdout", failure.stdout), ("stderr", failure.stderr), ("traceback", failure.traceback)):
        if text and detail.output:
            limit = detail.message if name == "traceback" else detail.output
            yield from (
                Styled("dim", line) for line in _block("  ", f"{name}: {text}", limit, max(detail.lines // 2, 1))
            )


def _split(text: str) -> list[str]:
    return [_CONTROLS.sub(" ", line).rstrip() for line in text.split("\n") if line.strip()]


def _block(indent: str, text: str, characters: int, lines: int) -> list[str]:
    split = _split(clip(text, characters))
    if len(split) > lines:
        split = [*split[: lines - 1], f"{split[lines - 1]} ..."]
    return [f"{indent}{'  ' * bool(number)}{line}" for number, line in enumerate(split)]


def _coverage(coverage: CoverageSummary) -> Iterator[Line]:
    subset = ", from some tests only" if coverage.scope == "subset" else ""
    files = plural(coverage.file_count, "file") + subset
    yield f"Coverage of {files}: {coverage.totals.describe()}. Snapshot {coverage.snapshot_id}."
    yield from (Styled("warn", f"Warning: {warning}") for warning in coverage.warnings)
    if coverage.not_measured:
        yield Styled("warn", f"Not measured, as no source or named like a test: {some(coverage.not_measured, 10)}")
    for file in coverage.files:
        gaps = {"uncovered": [span(*each) for each in file.uncovered], "partly run": list(map(str, file.partial))}
        said = "".join(f"; {kind} {', '.join(places)}" for kind, places in gaps.items() if places)
        rest = f"; {file.more_ranges} more" if file.more_ranges else ""
        share = percent(rate(file.covered_lines, file.total_lines)) + (" (stale)" if file.stale else "")
        yield f"  {file.path} {share}{said}{rest}"
