"""The tasks change and audit."""

from collections.abc import Sequence

from attrs import evolve

from covledger.api import Assessment, CovledgerError, Line, Listing, Window, describe_waivers, plural, some
from covledger.api.services import Baseline, Finding, Limits, Section, Subject
from covledger_evidence_api import Manifests, Reviewed
from covledger_review_api import SourceOptions

from . import _change_data as data
from . import _change_text as text
from ._changed import GAPS, ChangedLines, Run, changed_lines
from ._claims import Claim, current_claim
from ._deltas import Deltas, compare
from ._source import describe_source, source_around
from ._subject import brief, is_reviewed

_NOTHING = ChangedLines(Assessment(()))
_MOST_NAMED = 10
_MOST_RUNS = 1000


def run(subject: Subject) -> Finding:
    request, snapshot = subject.request, subject.snapshot
    claim, notes = current_claim(subject), list[str]()
    baseline, changed, unavailable = _find_change(subject, claim)
    deltas = _find_deltas(subject, baseline, claim, notes)
    notes += describe_waivers(changed.assessment.waivers)
    if changed.other_files and not changed.counts["uncovered"]:
        notes.append(f"Not counted, as excluded or not known to be code: {some(changed.other_files)}.")
    compact, has_base = request.representation == "compact", bool(baseline and baseline.revision)
    code = _changed_code(subject, baseline, changed, claim, unavailable)
    action = _next_action(changed, deltas, claim, has_base)
    if action.kind == "obtain_measurement" and subject.snapshot and subject.snapshot.suite == "verify":
        action = data.NextAction(action.kind, "Verify again, and then review.")

    gap_paths = tuple(each.path for each in changed.runs if each.state in GAPS)
    if (
        baseline
        and baseline.revision
        and not unavailable
        and (manifests := subject.context.project.optional(Manifests))
    ):
        reviewed = Reviewed(
            "change-review",
            baseline.description,
            baseline.revision,
            subject.revision,
            snapshot and snapshot.id,
            gap_paths,
            tuple(changed.stale),
            tuple(changed.absent),
            request.measurement.file_path,
        )
        manifests.leave(subject.context, reviewed)
    runs = Listing(
        "covered_or_blank_ranges",
        changed.runs,
        lambda rest: _runs_on_page(rest, request.limits),
        [("gaps", len(gap_paths))],
    )
    regions = Listing("regions", deltas.regions, request.limits.max_regions)
    files = Listing("files", deltas.files, request.limits.max_files)

    base_summary, summary = (None, None) if compact else (brief(baseline and baseline.snapshot), brief(snapshot))

    def show(window: Window) -> Section:
        shown = window(runs)
        gaps = [each for each in shown if each.state in GAPS]
        source = (
            source_around(subject, [(g.path, g.start, g.end) for g in gaps])
            if request.of(SourceOptions).include
            else []
        )
        change = data.Change(
            changed_code=evolve(code, files=list(data.changed_files(shown, changed.stale, compact))),
            status="not_measured" if not claim.measured else "measured" if has_base else "no_baseline",
            next_action=action,
            base=baseline and data.Base(baseline.kind, baseline.description),
            source=source,
            regions=window(regions)
            if request.representation == "audit"
            else list(data.grouped_regions(window(regions), compact)),
            files=[data.compact_delta(file) if compact else file for file in window(files)],
            overall=deltas.overall,
            region_legend=data.REGION_LEGEND if compact and deltas.regions else None,
            file_legend=data.FILE_LEGEND if compact else None,
            baseline=base_summary,
            current=summary,
        )
        lines: list[Line] = []
        if baseline and has_base:
            lines.append(text.headline(changed, baseline.description, claim.status == "supported"))
        lines += [*text.gaps(shown, changed), *describe_source(source), *text.deltas(deltas.overall, window(regions))]
        if action.kind != "review_existing_gaps":
            lines.append(f"Next: {action.reason}")
        return Section(data.ChangeSection(change), lines)

    return Finding(claim.status, show, [runs, regions, files], claim.reasons, notes, baseline)


def _find_change(subject: Subject, claim: Claim) -> tuple[Baseline | None, ChangedLines, str | None]:
    """The baseline and the changed lines; without git, why they are unavailable."""
    baseline = None
    try:
        baseline = subject.baseline()
        if baseline.revision is None:
            claim.doubt("limited", f"There is no baseline ({baseline.description}), so no change was measured.")
            return baseline, _NOTHING, None
        for commit in filter(None, (baseline.revision.commit, subject.revision.commit)):
            subject.context.checkout.commit(commit)
        changed = changed_lines(subject, baseline.revision)
    except CovledgerError as error:
        if error.code != "no-git":
            raise
        claim.doubt("limited", f"{error.cause} {error.remedy}")
        return baseline, _NOTHING, error.cause
    if claim.measured:
        explained = {*changed.absent, *changed.stale}
        if changed.absent:
            claim.doubt("limited", f"Changed code is not in the report, so it is not measured: {some(changed.absent)}.")
        if unknown := sorted({each.path for each in changed.runs if each.state == "unmeasured"} - explained):
            why = "the report has no reliable count for them, nor for a statement that they are known to be in"
            claim.doubt("limited", f"Some changed lines of {some(unknown)} are not measured: {why}.")
        if unseen := changed.assessment.paths("unseen"):
            claim.doubt("limited", f"No report says whether a test loads {some(unseen)}. `covledger verify` does.")
        if changed.unreadable:
            claim.doubt(
                "limited", f"The changes to {some(changed.unreadable)} could not be read (binary, -diff or too large)."
            )
    return baseline, changed, None


def _find_deltas(subject: Subject, baseline: Baseline | None, claim: Claim, notes: list[str]) -> Deltas:
    if not (subject.snapshot and claim.measured and baseline and baseline.revision):
        return Deltas()
    if baseline.snapshot is None:
        notes.append("The base has no snapshot, so lost coverage is not measured.")
        return Deltas()
    deltas = compare(subject.context, baseline.snapshot, subject.snapshot)
    if deltas.scope_problem:
        claim.doubt("limited", f"{deltas.scope_problem} Their totals are not compared.")
    if baseline.from_snapshot and baseline.snapshot.freshness == "stale":
        claim.doubt(
            "limited", f"Snapshot {baseline.snapshot.id} was stale when stored, so changes since may be missed."
        )
    if deltas.unmapped:
        notes.append(f"Lost coverage is not measured for {some(deltas.unmapped)}: one side's text is unknown.")
    regions = (r for r in deltas.regions if is_reviewed(subject, r.file_path) and r.file_path not in subject.stale)
    return evolve(
        deltas, regions=tuple(regions), files=tuple(f for f in deltas.files if is_reviewed(subject, f.file_path))
    )


def _changed_code(
    subject: Subject, baseline: Baseline | None, changed: ChangedLines, claim: Claim, unavailable: str | None
) -> data.ChangedCode:
    base = baseline and baseline.revision
    counts = changed.counts
    code = data.ChangedCode(
        status="measured" if changed.runs or changed.unreadable else "no_source_changes",
        files=(),
        line_counts={state: counts[state] for state in data.CODE_SYMBOLS} if base and not unavailable else None,  # type: ignore[index]
        outcome=changed.assessment.outcome if base and not unavailable and claim.measured else None,
        waived=len(changed.assessment.waivers) or None,
        reason=unavailable,
        stale_files=[*changed.stale, *sorted(subject.stale.difference(changed.stale))][:_MOST_NAMED] or None,
        unmeasured_files=changed.absent[:_MOST_NAMED] or None,
        unreadable_files=changed.unreadable[:_MOST_NAMED] or None,
        non_code_files=len(changed.other_files) or None,
        range_count=len(changed.runs),
        baseline_commit=base and base.commit,
        current_commit=subject.revision.commit,
        legend=data.CODE_LEGEND if subject.request.representation == "compact" else None,
    )
    if not claim.measured:
        return evolve(code, status="not_measured")
    if unavailable or not base:
        return evolve(code, status="unavailable" if unavailable else "no_baseline")
    return code


def _runs_on_page(runs: Sequence[Run], limits: Limits) -> int:
    """Only whole gaps count against `max_regions`; covered and blank ranges follow while the budget lasts."""
    paths: set[str] = set()
    gaps = 0
    for index, each in enumerate(runs[:_MOST_RUNS]):
        paths.add(each.path)
        gaps += each.state in GAPS and not (each.continues and index)
        if len(paths) > limits.max_files or gaps > limits.max_regions:
            return index
    return min(len(runs), _MOST_RUNS)


def _next_action(changed: ChangedLines, deltas: Deltas, claim: Claim, has_base: bool) -> data.NextAction:
    if claim.status not in ("supported", "limited"):
        return data.NextAction(
            "obtain_measurement", "Run the tests with coverage, import the report, and review again."
        )
    if not has_base:
        return data.NextAction("establish_baseline", 'Review against a base, such as {"kind": "ref", "ref": "main"}.')
    if gaps := changed.counts["uncovered"] + changed.counts["branch_gap"]:
        return data.NextAction("add_tests", f"Add tests for {plural(gaps, 'line')}, then measure again.")
    if any(region.lost for region in deltas.regions):
        return data.NextAction("inspect_regression", "Find out why unchanged code lost coverage.")
    if claim.status == "limited":
        return data.NextAction("obtain_measurement", "Measure what this answer lacks, or check it by hand.")
    return data.NextAction("review_existing_gaps", "The change has no gap; the insight task ranks the older ones.")
