"""A verification as text. Detail gives way until it fits 2 KB, or somewhat more for many findings."""

from collections.abc import Iterator, Sequence

from covledger.api import Line, Styled, clip, plural, span

from ._answer import Gap, Place, Ranges, Verification

_BYTES, _BYTES_PER_FURTHER_ITEM, _ITEMS = 1900, 100, 10
_WHY = {
    "module_never_imported": "no test imports this module",
    "function_never_called": "never called",
    "branch_not_taken": "branch not taken",
    "skipped_test": "covered only by a skipped test",
    "not_run": "not run",
}
# Characters of a message and of a name, and ranges of a place.
_LEVELS = ((300, 300, 8), (160, 160, 5), (100, 100, 3), (60, 60, 2), (30, 40, 1))


def render(answer: Verification) -> Iterator[Line]:
    room = _BYTES + _BYTES_PER_FURTHER_ITEM * max(len(answer.gaps) + 2 * len(answer.failures) - 2 * _ITEMS, 0)
    for level in _LEVELS:
        lines = [Styled("plain", line) if isinstance(line, str) else line for line in _lines(answer, *level)]
        if sum(len(line.text.encode() if line.text.isprintable() else ascii(line.text)) + 1 for line in lines) <= room:
            break
    yield from lines


def _lines(answer: Verification, message: int, name: int, ranges: int) -> Iterator[Line]:
    def where(path: str, spans: Ranges) -> str:
        rest = [f"+{len(spans) - ranges} more"] if len(spans) > ranges else []
        shown = ",".join([*(span(*each) for each in spans[:ranges]), *rest])
        return clip(path, name) + (f":{shown}" if shown else "")

    def places(found: Sequence[Place], most: int) -> str:
        named = [where(each.path, each.ranges) + " (deletion)" * bool(each.deleted) for each in found[:most]]
        return ", ".join(named) + f" and {len(found) - most} more" * (len(found) > most)

    yield Styled({"tested": "good", "unknown": "warn"}.get(answer.verdict, "bad"), _headline(answer))  # type: ignore[arg-type]
    yield from (Styled("warn", clip(" ".join(each.split()), message * 2)) for each in answer.reasons[:ranges])
    for failure in answer.failures:
        label = {"collection_error": "CANNOT LOAD", "timeout": "HANGS", "crashed": "CRASHES"}.get(
            failure.kind, "FAILED"
        )
        at = f" at {clip(failure.location, name)}" if failure.location and ranges > 1 else ""
        yield Styled("bad", f"{label} {clip(failure.id, name)}{at}{' (flaky)' * bool(failure.flaky)}")
        yield f"  {clip(' '.join(failure.message.split()), message)}"
        if failure.changed_lines:
            yield f"  ran changed {places(failure.changed_lines, min(ranges, 3))}"
        elif failure.kind in ("failure", "error") and not (answer.empty or failure.untraced):
            yield Styled("dim", "  ran no changed line")
    for gap in answer.gaps:
        yield Styled("warn", f"UNTESTED {where(gap.path, gap.ranges)}{_about(gap, name)}")
    for test in answer.thin:
        yield Styled("warn", f"THIN {clip(test.id, name)} is {test.state} now")
    if answer.lost:
        yield f"Lost coverage: {places(answer.lost, min(ranges, 3))}"
    yield from (Styled("dim", clip(" ".join(note.split()), message + 60)) for note in answer.notes[:ranges])
    if not answer.pending:
        selection = answer.selection
        count = (
            f"all {selection.total}"
            if selection.ran == selection.total > 1
            else f"{selection.ran} of {selection.total}"
        )
        yield Styled("dim", f"Ran {count} tests: {clip(selection.reason, message + 40)}.")
    if answer.next:
        yield f"Next: {clip(answer.next, message + 120)}"


def _about(gap: Gap, name: int) -> str:
    function = f" in {clip(gap.function, name)}" if gap.function else ""
    joint = ", " if gap.why == "skipped_test" else "; nearest "
    near = joint + clip(gap.nearest_test, name) if gap.nearest_test else ""
    return f"{function}: {_WHY[gap.why]}{near}"


def _headline(answer: Verification) -> str:
    if answer.pending:
        return "Unknown: the tests are still running."
    if answer.base is None:
        return "Unknown: the run did not finish."
    parts = [plural(answer.failure_count, "failure")] * bool(answer.failure_count)
    if answer.empty:
        starts = {"failing": f"Failing: {''.join(parts) or 'the run'}, with no", "unknown": "Unknown: see below. No"}
        return f"{starts.get(answer.verdict, 'No')} change since {answer.base}."
    changed = plural(answer.changed_lines, "changed line")
    if answer.untested_lines:
        parts.append(f"{answer.untested_lines} of {changed} not fully run")
    elif answer.verdict in ("tested", "thin"):
        parts.append(f"{changed} covered" if answer.changed_lines else "no measurable line changed")
    parts += ["fewer tests than before"] * bool(answer.thin)
    return f"{answer.verdict.capitalize()}: {', '.join(parts) or 'see below'}. The base is {answer.base}."
