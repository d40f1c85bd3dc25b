"""`coverage_review`: its record, and running a task within the request's budget."""

import json
from collections.abc import Iterator, Sequence

from attrs import evolve, field, frozen

from covledger.api import (
    INLINE,
    TEXT_ONLY,
    Answer,
    Budget,
    Command,
    Context,
    Flag,
    Line,
    Operation,
    ReviewTask,
    Route,
    SnapshotSummary,
    Styled,
    Window,
    invalid_argument,
    quote,
)
from covledger.api.services import ClaimStatus, ReviewRequest
from covledger_composite_api import Composites
from covledger_review_api import SourceOptions

from ._composites import composite_request
from ._history import HistoryOptions
from ._subject import brief, find_subject


@frozen
class Review:
    claim_status: ClaimStatus
    reasons: tuple[str, ...]
    task: str
    findings: object = field(metadata=INLINE)
    notes: tuple[str, ...]
    measurement: SnapshotSummary | object
    """Or the task's own record, as for a composite."""
    baseline: SnapshotSummary | object
    focus: str
    representation: str
    text: Sequence[Line] = field(metadata=TEXT_ONLY)


def review(context: Context, request: ReviewRequest) -> Answer[Review]:
    tasks = context.registry.declared(ReviewTask)
    if (task := tasks.get(request.task)) is None:
        remedy = f"Use one of: {', '.join(tasks)}. {context.registry.missing()}"
        raise invalid_argument(f"task {quote(request.task)} is no task of a loaded plugin.", remedy.strip())
    context.project.require(task)
    audits = request.task == "audit"
    request = evolve(request, representation=request.representation or ("audit" if audits else "compact"))
    if request.measurement.snapshot_ids and not task.several:
        raise invalid_argument(f"The task {task.name} reviews one snapshot.", "Give measurement.snapshot_id.")
    if composite := composite_request(context, request):
        finding, snapshot, notes = context.project.service(Composites).review(context, composite), None, list[str]()
    else:
        subject, notes = find_subject(context, request)
        finding, snapshot = task.run(subject), subject.snapshot
    measurement, baseline = finding.sides or (brief(snapshot), brief(finding.baseline and finding.baseline.snapshot))

    def build(window: Window) -> Review:
        section = finding.show(window)
        return Review(
            claim_status=finding.status,
            reasons=tuple(finding.reasons),
            task=request.task,
            findings=section.data,
            notes=(*finding.notes, *notes),
            measurement=measurement,
            baseline=baseline,
            focus="change" if audits else request.task,
            representation=str(request.representation),
            text=section.text,
        )

    limits = request.limits
    query = request.task, snapshot and snapshot.id, request.measurement, request.baseline, request.of_tasks
    words, size = request.max_words or limits.max_words, request.max_bytes or limits.max_bytes
    budget = Budget(words, size, request.cursor, query)
    return context.fit(build, budget, finding.listings, suite=snapshot.suite if snapshot else request.measurement.suite)


def render(answer: Review) -> Iterator[Line]:
    status = answer.claim_status.replace("_", " ")
    for index, reason in enumerate(answer.reasons):
        yield Styled("warn", reason if index else f"{status.capitalize()}: {reason}")
    yield from answer.text
    measured = answer.measurement if isinstance(answer.measurement, SnapshotSummary) else None
    warnings = [warning for warning in measured.warnings if warning not in answer.reasons] if measured else []
    yield from (Styled("warn", f"Warning: {warning}") for warning in warnings)
    yield from (Styled("dim", note) for note in answer.notes)
    if measured:
        yield Styled("dim", f"Claim {status}; snapshot {measured.id}, suite {measured.suite}, {measured.age}.")


def _lines(text: str) -> dict[str, object]:
    path, _, numbers = text.rpartition(":")
    start, _, end = numbers.partition("-")
    if not (path and start.isdecimal() and (end or start).isdecimal()):
        raise ValueError("write it like src/cart.py:10-20")
    return {"file_path": path, "start": int(start), "end": int(end or start)}


def _argument(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not (equals and "." in name):
        raise ValueError("write it like history.detail_snapshots=3")
    try:
        return name, json.loads(value)
    except (ValueError, RecursionError):
        return name, value


OPERATION = Operation(
    name="coverage_review",
    summary=(
        "Answer from stored coverage; runs nothing. task=change (default): which changed lines are untested, from a "
        "baseline to the working tree, untracked files included. insight: what to test next. history: the trend. "
        "source: the lines in source.ranges with their coverage. tests: which named tests ran source.ranges. "
        "incremental: what a named measurement adds to an explicit baseline. "
        "risk: a test-gap score. audit: the change as exact records. all: change, history and insight. Unless "
        "claim_status is supported, report its reasons and not a result."
    ),
    input=ReviewRequest,
    output=Review,
    effect="read",
    handler=review,
    render=render,
    toolsets=("coverage",),
    guidance=(
        'To learn which changed lines are untested, call coverage_review with {"task": "change"}. It diffs the '
        'working tree against the merge base with the default branch; add "baseline": {"kind": "ref", "ref": "HEAD"} '
        'for another base, and "limits": {"max_files": 20, "max_regions": 50, "max_words": 2000} for a large change. '
        "claim_status is supported, limited, stale (edited since it was measured: measure again), not_measured or "
        "invalid. Report anything but supported with its reasons, never as tested. supported means that the answer "
        "is reliable, and it may still list untested lines."
    ),
    routes=(Route("POST", "/api/review"), Route("GET", "/api/review")),
    command=Command(
        "review",
        flags=(
            Flag("TASK", "task"),
            Flag("--base", "baseline.ref", "Compare with the merge base with this branch, tag or commit.", "REF"),
            Flag("--baseline", "baseline.kind", "A kind of baseline, such as parent_commit.", "KIND"),
            Flag("--base-snapshot", "baseline.snapshot_id", "Compare with this snapshot.", "ID"),
            Flag("--worktree", "baseline.worktree_id", "Compare with this registered worktree's base.", "ID"),
            Flag("--snapshot", "measurement.snapshot_id", "Review this snapshot, not the current one.", "ID"),
            Flag("--with", "measurement.snapshot_ids", "For incremental: each of several snapshots.", "ID"),
            Flag("--run", "measurement.run_id", "Review what this run measured.", "ID"),
            Flag("--composite", "measurement.composite_snapshot_id", "Review this composite.", "ID"),
            Flag("--base-composite", "baseline.composite_snapshot_id", "Compare with this composite.", "ID"),
            Flag("--suite", "measurement.suite", metavar="NAME"),
            Flag("--branch", "measurement.branch", metavar="NAME"),
            Flag("--file", "measurement.file_path", metavar="PATH"),
            Flag("--lines", "source.ranges", metavar="PATH:START-END", parse=_lines),
            Flag("--show-source", "source.include"),
            Flag("--ignore-whitespace", "ignore_whitespace"),
            Flag("--window", "history.summary_window"),
            Flag("--set", "of_tasks", "One of a task's own arguments. May be repeated.", "TASK.NAME=VALUE", _argument),
            Flag("--representation", "representation"),
            Flag("--max-files", "limits.max_files"),
            Flag("--max-regions", "limits.max_regions"),
            Flag("--cursor", "cursor"),
        ),
        groups={"source": SourceOptions, "history": HistoryOptions},
        defaults={
            "limits.max_files": 50,
            "limits.max_regions": 100,
            "limits.max_source_lines": 500,
            "limits.max_test_ids": 100,
            "limits.max_words": 5000,
            "limits.max_bytes": 2_000_000,
        },
        help="Say which changed lines are untested. "
        "Other TASKs: insight, history, source, tests, incremental, risk, audit, all.",
    ),
)
