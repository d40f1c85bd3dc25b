"""A verification as text. Detail gives way until it fits 2 KB, or somewhat more for many findings."""

from collections.abc import Iterator, Sequence

from covledger.api import Line, Styled, clip, describe_waivers, plural, span

from .records import Failing, Fault, Gap, Place, Ranges, Statements, ThinTest, Verification

_BYTES, _BYTES_PER_FURTHER_ITEM, _ITEMS = 1900, 100, 10
_WHY = {
    "module_never_imported": "no test imports this module",
    "function_never_called": "never called",
    "branch_not_taken": "branch not taken",
    "skipped_test": "covered only by a skipped test",
    "failing_test": "reached only by a test that already failed",
    "not_run": "not run",
    "expected_failure": "run only by a test that is expected to fail",
    "never_loaded": "no test loads it",
    "excluded_without_reason": "this change excludes it from coverage, and gives no reason",
    "not_checked": "it runs, but no test notices a fault",
}
_WITHOUT_COUNTS = {
    "failing": "the run failed outside any test",
    "untested": "part of the change has no test",
    "unknown": "it cannot be told whether the change is tested",
}
_LABELS = {"collection_error": "CANNOT LOAD", "timeout": "HANGS", "crashed": "CRASHES"}
_STYLES = {"tested": "good", "unconfirmed": "warn", "unknown": "warn"}
# Characters of a message and of a name, and ranges of a place.
_LEVELS = ((300, 300, 8), (160, 160, 5), (100, 100, 3), (60, 60, 2), (30, 40, 1))


def render(answer: Verification) -> Iterator[Line]:
    room = _BYTES + _BYTES_PER_FURTHER_ITEM * max(
        sum(2 if gap.survivor else 1 for gap in answer.gaps) + 2 * len(answer.failures) - 2 * _ITEMS, 0
    )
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

    def failed(failure: Failing, label: str, among: Sequence[Failing]) -> Iterator[Line]:
        at = f" at {clip(failure.location, name)}" if failure.location and ranges > 1 else ""
        remark = " (only with the rest of the suite)" if failure.whole_only else " (flaky)" if failure.flaky else ""
        yield Styled("bad", f"{label} {clip(failure.id, name)}{at}{remark}")
        yield f"  {clip(' '.join(failure.message.split()), message)}"
        if failure.alike:
            named = [clip(each.id, name) for each in among if each.same_as == failure.id][: min(ranges, 2)]
            such = f"{':' if len(named) == failure.alike else ', such as'} {', '.join(named)}" if named else ""
            yield f"  and {failure.alike} more with this cause{such}"

    yield Styled(_STYLES.get(answer.verdict, "bad"), headline(answer))  # type: ignore[arg-type]
    if answer.checkout:
        yield f"Checkout: {answer.checkout}"
    yield from (Styled("warn", clip(" ".join(each.split()), message * 2)) for each in answer.reasons[:ranges])
    for failure in _distinct(answer.failures):
        yield from failed(failure, _LABELS.get(failure.kind, "FAILED"), answer.failures)
        if failure.changed_lines:
            yield f"  ran changed {places(failure.changed_lines, min(ranges, 3))}"
        elif failure.kind in ("failure", "error") and not (answer.empty or failure.untraced):
            yield Styled("dim", "  ran no changed line")
    for gap in answer.gaps:
        yield Styled("warn", f"UNTESTED {where(gap.path, gap.ranges)}{about_gap(gap, name)}")
        if gap.survivor:
            yield f"  {_fault(gap.survivor, name)}"
    for test in answer.thin:
        yield Styled("warn", f"THIN {clip(test.id, name)} is {about_thin(test)}")
    for survivor in answer.advice:
        yield Styled("dim", f"Advice: no test notices {_fault(survivor, name)}")
    for each in answer.findings:
        at = f" {clip(each.location, name)}" if each.location else ""
        yield Styled("warn" if each.verdict else "dim", f"{each.check.upper()}{at}: {clip(each.message, message)}")
    for failure in _distinct(answer.old_failures):
        yield from failed(failure, "ALREADY FAILED at the base:", answer.old_failures)
    if answer.lost:
        yield f"Lost coverage: {places(answer.lost, min(ranges, 3))}"
    yield from (Styled("dim", each) for each in describe_waivers(answer.waivers, min(ranges, 3)))
    yield from (Styled("dim", clip(" ".join(note.split()), message + 60)) for note in answer.notes[:ranges])
    if answer.has_only_run:
        yield Styled("dim", "The lines ran. Whether a test would notice a fault in them was not checked.")
    if not answer.pending:
        yield Styled("dim", about_selection(answer, message + 40))
    if answer.next:
        yield f"Next: {clip(answer.next, message + 120)}"


def about_selection(answer: Verification, most: int) -> str:
    selection = answer.selection
    is_all = selection.ran == selection.total > 1
    count = f"all {selection.total}" if is_all else f"{selection.ran} of {selection.total}"
    if answer.shard:
        return f"Ran {plural(selection.ran, 'test')}: {selection.reason}."
    return f"Ran {count} tests: {clip(selection.reason, most)}."


def _distinct(failures: Sequence[Failing]) -> list[Failing]:
    ids = {each.id for each in failures}
    return [each for each in failures if each.same_as not in ids]


def about_thin(test: ThinTest) -> str:
    if test.state == "shadowed":
        return "shadowed by a later test of the same name"
    if test.new:
        return "new, and never collected" if test.state == "uncollected" else f"new, and {test.state}"
    return f"{test.state} now"


def about_gap(gap: Gap, name: int) -> str:
    function = f" in {clip(gap.function, name)}" if gap.function else ""
    joint = ", " if gap.why in ("skipped_test", "failing_test", "expected_failure") else "; nearest "
    if gap.why == "not_checked":
        joint = "; this change weakens " if gap.weakened else "; strengthen "
    near = joint + clip(gap.nearest_test, name) if gap.nearest_test else ""
    return f"{' (deletion)' if gap.deletion else ''}{function}: {_WHY[gap.why]}{near}"


def _fault(survivor: Fault, most: int) -> str:
    place = f"{clip(survivor.path, most)}:{survivor.line}"
    return f"{place}  {clip(survivor.original, most)}  ->  {clip(survivor.replacement, most)}"


def _counts(statements: Statements, *, has_lines: bool) -> Iterator[str]:
    total = statements.checked + statements.not_checked + statements.not_judged
    if statements.not_checked:
        yield f"{statements.not_checked} of {plural(total, 'statement')} not checked"
    elif statements.not_judged:
        yield f"{statements.checked} of {plural(total, 'statement')} checked"
    elif total:
        yield f"{plural(total, 'statement')} checked"
    elif has_lines:
        yield "no statement to check"
    if statements.not_judged:
        yield f"{statements.not_judged} not judged"


def headline(answer: Verification) -> str:
    if answer.pending:
        return "Unknown: the tests are still running."
    if answer.base is None:
        return "Unknown: the run did not finish."
    if answer.shard:
        return f"{answer.verdict.capitalize()}: this is only shard {answer.shard}. The base is {answer.base}."
    parts = []
    if new := answer.failure_count - answer.old_failure_count:
        parts.append(plural(new, "failure"))
    if answer.old_failure_count:
        parts.append(f"{plural(answer.old_failure_count, 'old failure')} that the base has too")
    if answer.empty:
        starts = {
            "failing": f"Failing: {', '.join(parts) or 'the run failed outside any test'}, with no",
            "unknown": "Unknown: the tests could not all be judged. No",
        }
        starts["unconfirmed"] = "Unconfirmed: no"
        return f"{starts.get(answer.verdict, 'No')} change since {answer.base}."
    changed = plural(answer.changed_lines, "changed line")
    if answer.untested_lines:
        parts.append(f"{answer.untested_lines} of {changed} not fully run")
    elif answer.verdict in ("tested", "unconfirmed", "thin"):
        parts.append(f"{changed} covered" if answer.changed_lines else "no measurable line changed")
    if answer.statements:
        parts += _counts(answer.statements, has_lines=bool(answer.changed_lines))
    if answer.waiver_count:
        parts.append(f"{answer.waiver_count} waived")
    if answer.thin:
        is_added = all(each.new or each.state == "shadowed" for each in answer.thin)
        parts.append("not every test runs" if is_added else "fewer tests than before")
    if answer.verdict == "unknown" and parts:
        parts[0] = f"{_WITHOUT_COUNTS['unknown']}. So far, {parts[0]}"
    said = ", ".join(parts) or _WITHOUT_COUNTS[answer.verdict]
    return f"{answer.verdict.capitalize()}: {said}. The base is {answer.base}."
