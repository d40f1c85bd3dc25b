"""The change task's text."""

from collections.abc import Iterator, Sequence

from covledger.api import Line, MetricDeltas, Styled, plural, span

from ._changed import GAPS, ChangedLines, Run
from ._deltas import Region

_WORDS = {"uncovered": "untested", "branch_gap": "partly run", "unmeasured": "not measured"}
_CAUSES = {"deletion": " (deletion)", "hidden": " (excluded by this change, with no reason)"}


def headline(changed: ChangedLines, base: str, supported: bool) -> Line:
    counts = changed.counts
    total = sum(counts[state] for state in (*GAPS, "covered"))
    is_partly_known = changed.assessment.outcome == "unknown"
    if not total:
        known = ", in what could be read" if is_partly_known else ""
        return f"No line that coverage counts was added or edited since {base}{known}."
    if counts["covered"] == total and not is_partly_known:
        ran = f"All {total} changed lines" if total > 1 else "The one changed line"
        if supported:
            return Styled("good", f"Tested: {ran[0].lower()}{ran[1:]} since {base} ran.")
        return f"{ran} since {base} ran when measured."
    parts = [f"{counts[state]} {_WORDS[state]}" for state in GAPS if counts[state]] + [f"{counts['covered']} covered"]
    return Styled(
        "bad" if counts["uncovered"] else "warn", f"{plural(total, 'changed line')} since {base}: {', '.join(parts)}."
    )


def gaps(runs: Sequence[Run], changed: ChangedLines) -> Iterator[Line]:
    """A line for each file, function and kind of gap."""
    groups: dict[tuple[str, str, str | None, str], list[str]] = {}
    for run in runs:
        if run.state in GAPS:
            groups.setdefault((run.path, run.state, run.function, run.cause), []).append(span(run.start, run.end))
    for (path, state, function, cause), spans in groups.items():
        word = "stale" if path in changed.stale else "not in the report" if path in changed.absent else _WORDS[state]
        text = f"  {path}:{','.join(spans)} {word}{f' in {function}' if function else ''}{_CAUSES.get(cause, '')}"
        yield Styled("bad" if state == "uncovered" else "warn", text)


def deltas(overall: MetricDeltas | None, regions: Sequence[Region]) -> Iterator[Line]:
    if overall and overall.line_rate_delta is not None:
        counts = f"{overall.covered_lines_delta:+} covered, {overall.total_lines_delta:+} measured"
        yield f"Project line coverage: {overall.line_rate_delta * 100:+.4g} points ({counts})."
    lost: dict[tuple[str, str], list[str]] = {}
    for region in regions:
        if region.lost:
            word = "no longer covered" if region.status == "regressed" else "takes fewer branches than before"
            lost.setdefault((region.file_path, word), []).append(span(region.start, region.end))
    yield from (Styled("bad", f"  {path}:{','.join(spans)} {word}") for (path, word), spans in lost.items())
