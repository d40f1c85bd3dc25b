"""A run of a runner as the tools answer it, at any stage."""

import json
from pathlib import Path
from typing import final

from attrs import asdict, field, frozen

from covledger.api import INLINE, TEXT_ONLY, Answer, Budget, Context, Listing, StoredFile, Window
from covledger_runs_api import Run

from ._coverage import CoverageSummary, Summariser
from ._records import STOPPED_SHORT, Attempts, Counts, Failure, Outcome, Plan, Result, Slow

_EXIT_CODES = {"passed": 0, "listed": 0, "failed": 1, "timeout": 1, "crashed": 1, "error": 1, "no_tests": 1}
_OUTCOMES = ("passed", "failed", "error", "skipped", "xfailed", "xpassed")
_MOST_NAMED = 20


@final
@frozen(kw_only=True)
class TestAnswer:
    outcome: Outcome
    run_id: str | None
    attempts: Attempts | None = field(default=None, metadata=INLINE)
    summary: Counts
    next: str | None = None
    runner: str
    interpreter: str
    path: str
    duration_s: float | None = None
    exit_code: int | None = None
    running_when_stopped: str | None = None
    also_running: tuple[str, ...] | None = None
    finished_before_stop: dict[str, int] | None = None
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    missing: tuple[str, ...] | None = None
    flaky: tuple[str, ...] | None = None
    count: int | None = None
    tests: tuple[str, ...] | None = None
    coverage: CoverageSummary | None = field(default=None, metadata=INLINE)
    collection_errors: tuple[Failure, ...] = ()
    failures: tuple[Failure, ...] = ()
    output_tail: str | None = None
    slowest: tuple[Slow, ...] = ()
    tool: str = field(metadata=TEXT_ONLY)
    checkout: str | None = field(default=None, metadata=TEXT_ONLY)
    """If the repository has several."""

    def nested(self) -> "Nested":
        return Nested(self)


@frozen
class Nested:
    tests: TestAnswer


def plan_of(run: Run) -> Plan:
    import msgspec

    return msgspec.json.decode(run.order.request, type=Plan)


def result_of(run: Run) -> Result:
    import msgspec

    if run.result:
        return msgspec.json.decode(run.result, type=Result)
    return Result("error" if run.status == "failed" else run.status, problems=(run.error,) if run.error else ())


def show(context: Context, run: Run, cursor: str | None, *, in_status: bool = False) -> Answer[TestAnswer]:
    plan, result, most = plan_of(run), result_of(run), 3 if in_status else 20
    part = plan.shown[0].lower() if plan.mode == "list" and plan.shown else ""
    tests = Listing("tests", [id for id in result.listed if part in id.lower()], most * 10)
    broken = Listing("collection_errors", result.collection_errors, most)
    failures = Listing("failures", result.failures, most)
    snapshot = context.project.snapshots.get(result.snapshot_id) if result.snapshot_id else None
    coverage = snapshot and Summariser(context, snapshot, Path(plan.folder), plan.shown)
    files = Listing[StoredFile]("files", coverage.files if coverage else (), most)
    counts = {name: count for name, count in asdict(result.summary).items() if count and name in _OUTCOMES}
    stopped = result.outcome in STOPPED_SHORT
    listed = plan.mode == "list" and run.terminal

    def build(window: Window) -> TestAnswer:
        return TestAnswer(
            outcome=result.outcome,
            run_id=run.id,
            attempts=result.attempts,
            summary=result.summary,
            next=_next(run, plan, result, context.surface == "cli"),
            runner=plan.runner,
            interpreter=plan.interpreter,
            path=plan.folder,
            duration_s=None if run.duration_ms is None else round(run.duration_ms / 1000, 2),
            exit_code=run.exit_code,
            running_when_stopped=next(iter(result.running), None),
            also_running=result.running[1:] or None,
            finished_before_stop=counts if stopped else None,
            problems=result.problems,
            notes=(*plan.notes, *result.notes, *_beyond(result)),
            missing=result.missing[:_MOST_NAMED] or None,
            flaky=result.flaky[:_MOST_NAMED] or None,
            count=len(tests.items) if listed else None,
            tests=tuple(window(tests)) if listed else None,
            coverage=coverage.summary(window(files)) if coverage else None,
            collection_errors=tuple(window(broken)),
            failures=tuple(window(failures)),
            output_tail=result.output_tail,
            slowest=result.slowest,
            tool=plan.tool,
            checkout=run.order.checkout_path if context.checkout.has_siblings() else None,
        )

    budget = Budget(5000, 60_000, cursor, run.id)
    answer = context.fit(build, budget, [files, broken, failures, tests], suite=snapshot and snapshot.suite)
    return Answer(answer.data, answer.suite, answer.page, answer.trimmed, _EXIT_CODES.get(result.outcome, 2))


def _beyond(result: Result) -> list[str]:
    kinds = {
        "failures are described": (result.summary.failed + result.summary.error, len(result.failures)),
        "flaky tests are named": (len(result.flaky), _MOST_NAMED),
        "vanished tests are named": (len(result.missing), _MOST_NAMED),
    }
    return [f"Only {kept} of {total} {what}." for what, (total, kept) in kinds.items() if total > kept]


def _next(run: Run, plan: Plan, result: Result, typed: bool) -> str | None:
    rerun, explain = (
        ("`covledger test failed`", "`covledger test explain ID`")
        if typed
        else ("rerun_failed", "explain_failure(test_id)")
    )
    if not run.terminal:
        asked = json.dumps({"run_id": run.id, "path": plan.folder})
        waiting = f"Call {plan.tool} with {asked} to keep waiting; that starts nothing new."
        return f"`covledger runs show {run.id} --wait`." if typed else waiting
    if result.attempts:
        return (
            "Tests around it may matter too: run its whole file." if result.attempts.verdict == "stable_pass" else None
        )
    if result.outcome == "timeout":
        return "Fix the test that hangs, or raise the timeout." if result.running else "Raise the timeout."
    if result.outcome == "no_tests":
        return "Check the selector and the filters. This is not a pass."
    if result.collection_errors and not result.failures:
        return f"Fix what fails to load, then {rerun}."
    if result.failures and plan.mode != "explain":
        return f"Fix, then {rerun}; {explain} gives the whole traceback."
    if result.outcome == "passed" and plan.tool == "rerun_failed":
        return "Only the earlier failures ran. Run the whole suite to be sure of the rest."
    return None
