"""The incremental task: which snapshots a request means, and how far their union can be trusted."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from covledger.api import (
    Cache,
    CovledgerError,
    Listing,
    MetricDeltas,
    Metrics,
    Snapshot,
    Totals,
    Window,
    invalid_argument,
    some,
)
from covledger.api.services import Finding, Section, Subject
from covledger_commands_api import RUN_IMPORTS

from . import _answer as answer
from ._diffing import FAMILIES
from ._summing import CATEGORIES, Sum, add_up

_sums: Cache[Sum] = Cache(4)


def run(subject: Subject) -> Finding:
    context, limits, store = subject.context, subject.request.limits, subject.context.project.snapshots
    base, (selected, complete) = _base(subject), _selected(subject)
    _check_formats(base, selected)
    unread, lacking = _unread(subject), _lacking(base, selected) if complete else []
    complete = complete and not (unread or lacking)
    if empty := [each.id for each in (base, *selected) if not each.file_count]:
        section = Section(answer.IncrementalSection(answer.NotMeasured()), ())
        return Finding("not_measured", lambda _: section, reasons=[f"No file is measured by {some(empty)}."])
    key = base.id, tuple(each.id for each in selected), complete
    total = _sums.get(key, lambda: add_up(context, base, selected, complete=complete))
    first, union = selected[0], Totals.sum(total.union)
    gains, metrics = answer.gains(base.totals, Totals.sum(total.kept), union), Metrics.from_totals(union)
    counts = {
        name: {c: found[c] for c in CATEGORIES}
        for name, found in zip(FAMILIES, total.counts, strict=True)
        if name in gains
    }
    sources = (
        "compacted_payload" if any(map(store.is_compacted, side)) else "relational" for side in ([base], selected)
    )
    detail, named, said = answer.DetailSource(*sources), any(each.test_count for each in selected), first.provenance
    unnamed = [
        each.id for each in selected if named and not each.test_count and total.gained_in & store.files(each).keys()
    ]
    named = named and bool(total.tests or not (unnamed or total.gained_in))
    own = answer.Selected(
        first.id,
        first.suite,
        said.scope,
        first.totals.covered_lines,
        first.totals.total_lines,
        said.execution_identity,
        said.execution_label,
        said.run_id,
    )
    representation = subject.request.representation
    # Nearly all of a base is not observed by a small case, so only an audit lists that.
    wanted = CATEGORIES if representation == "audit" else CATEGORIES[:4]
    regions = Listing("regions", [each for each in total.regions if each.status in wanted], limits.max_regions)
    files, tests = Listing("files", total.files, limits.max_files), Listing("tests", total.tests, limits.max_test_ids)

    def show(window: Window) -> Section:
        found = answer.Incremental(
            status="measured",
            coverage_gain=gains,
            metric_deltas=MetricDeltas.between(base.totals, union),
            merge=answer.merge(total, list(gains)),
            files=window(files),
            attribution=answer.Attribution(
                "measured" if named else "unavailable",
                len(total.tests) if named else None,
                window(tests),
                unnamed or None,
            ),
            diff=answer.Diff(
                "complete_snapshot" if complete else "selected_subset",
                counts,
                answer.shown_regions(window(regions), representation),
                detail,
                answer.legend(window(regions)) if representation == "compact" else None,
            ),
            current_snapshot_ids=[each.id for each in selected],
            run=own,
        )
        return Section(
            answer.IncrementalSection(found), list(answer.describe(found, window(regions), base.id, metrics))
        )

    reasons = [*unread, *_doubts(total, base, selected)]
    notes = []
    if subject.stale:
        notes.append("This is about the sources that were measured; the working tree has changed since.")
    if lacking:
        notes.append(f"The base also has {some(lacking)}, so the selection counts as a subset of it.")
    measurement = evolve(first.summary(brief=True), metrics=metrics, scope="union", file_count=len(total.union))
    sides = measurement, base.summary(brief=True)
    return Finding("limited" if reasons else "supported", show, [regions, files, tests], reasons, notes, sides=sides)


def _base(subject: Subject) -> Snapshot:
    asked = subject.request.baseline
    if asked.kind not in (None, "explicit") or not asked.snapshot_id:
        remedy = 'Give "baseline": {"kind": "explicit", "snapshot_id": ID}, or --base-snapshot ID.'
        raise invalid_argument("The task incremental needs a fixed base, and never infers one.", remedy)
    if subject.request.measurement.file_path:
        raise invalid_argument("The task incremental is of whole snapshots.", "Leave out measurement.file_path.")
    return subject.context.project.snapshots.get(asked.snapshot_id)


def _selected(subject: Subject) -> tuple[list[Snapshot], bool]:
    """And whether, together, they are of all the tests."""
    asked, store = subject.request.measurement, subject.context.project.snapshots
    if asked.run_id:
        found = [each for each in reversed(store.all(suite=asked.suite)) if each.provenance.run_id == asked.run_id]
        # A run with several reports also stores them all as one, last.
        apart = [each for each in found if len(each.provenance.reports) <= 1] or found
        return apart, found[-1].provenance.scope == "complete"
    if not (ids := asked.snapshot_ids or (asked.snapshot_id and [asked.snapshot_id])):
        remedy = "Give measurement.snapshot_id, snapshot_ids or run_id; or --snapshot ID."
        raise invalid_argument("The task incremental needs a measurement, and never infers one.", remedy)
    found = [store.get(id) for id in dict.fromkeys(ids)]
    return found, all(each.provenance.scope == "complete" for each in found)


def _unread(subject: Subject) -> list[str]:
    """A doubt, if the selected run ended without one of its reports."""
    if not (id := subject.request.measurement.run_id):
        return []
    try:
        ingest = subject.context.ask(RUN_IMPORTS, run_id=id).coverage_ingest
    except CovledgerError as error:
        # Snapshots outlive their runs.
        if error.code not in ("run-not-found", "unknown-operation"):
            raise
        return []
    read, declared = (ingest.ingested, ingest.configured) if ingest else (0, 0)
    if not 0 < read < declared:
        return []
    return [f"Only {read} of the run's {declared} reports could be imported, so it may add more than is shown."]


def _lacking(base: Snapshot, selected: Sequence[Snapshot]) -> list[str]:
    """The base's other reports, if the selection is just some of them. Their hits are then no regression."""
    ours, theirs = {name for each in selected for name in each.provenance.reports}, set(base.provenance.reports)
    return sorted(theirs - ours) if ours and ours < theirs else []


def _check_formats(base: Snapshot, selected: Sequence[Snapshot]) -> None:
    for each in selected:
        if set(each.format.split("+")) - set(base.format.split("+")):
            cause = f"Snapshot {each.id} is {each.format} and the base is {base.format}, which count differently."
            remedy = "Use a base of the same formats; for a run with several reports, its combined_snapshot_id."
            raise CovledgerError("snapshot-format-mismatch", cause, remedy)


def _doubts(total: Sum, base: Snapshot, selected: Sequence[Snapshot]) -> Iterator[str]:
    if total.unmapped:
        yield (
            f"The lines of {some(total.unmapped)} cannot be matched, since a report was stale or its text is lost. "
            "The larger side's counts stand."
        )
    if total.mapped:
        yield (
            f"The text of {some(total.mapped)} differs between the sides. Lines were mapped through the diff, and "
            "unedited ones keep coverage that was measured before the edit."
        )
    if total.gone:
        yield f"The base measures {some(total.gone)}, which the selection's sources lack. The union leaves that out."
    if "lines" in total.inexact and not total.unmapped:
        yield "A report lists fewer lines than it states, so the union's counts are lower bounds."
    if failing := [each.id for each in (base, *selected) if each.provenance.run_status == "failed"]:
        yield f"The run behind {some(failing)} failed, so a line may have run only in a failing test."
    if partly := [each.id for each in (base, *selected) if each.unmatched_files > each.file_count]:
        yield f"Most paths in the report behind {some(partly)} matched no file of the repository."
