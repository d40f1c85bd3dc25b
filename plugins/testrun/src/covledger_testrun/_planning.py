"""From a tool's request to a run in the queue, and its answer."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import msgspec
from attrs import evolve

from covledger.api import Answer, Cache, Context, CovledgerError, Runner, invalid_argument, plural
from covledger_runs_api import Order, Run, Runs

from ._answers import TestAnswer, plan_of, result_of, show
from ._checking import allowed_options, confined
from ._choosing import Choice, choose, locate, undetected
from ._executor import SERVICE
from ._job import ProjectSite
from ._listed import lacking_variables
from ._own_flags import own_flags
from ._records import STOPPED_SHORT, Counts, Plan
from ._requests import CoverageRequest, FlakyRequest, ListRequest, OneTestRequest, Request, RunRequest
from ._unresolved import unresolved_under

_LOG_BYTES = 128 << 10
_folders: Cache[str | None] = Cache(1000)
"""Run id -> its project, for a caller who comes back with the id alone."""
_SUITE_TOOLS = ("run_tests", "rerun_failed", "coverage_summary")


def answer(tool: str, context: Context, request: Request) -> Answer[TestAnswer]:
    if request.run_id:
        return _resume(context, request, request.run_id)
    selectors = request.selector if isinstance(request, RunRequest | ListRequest) else ()
    choice = choose(context, locate(context, request.path), request.runner, selectors)
    runs = context.project.service(Runs)
    if request.cursor:
        # The next page is of the same run, so nothing runs again.
        earlier = runs.find(_series(tool, choice.folder), limit=1)
        if not earlier:
            raise CovledgerError("invalid-cursor", "There is no earlier run to go on with.", "Start without a cursor.")
        return show(context, earlier[0], request.cursor)
    last = runs.find(_series("run_tests", choice.folder), limit=20)
    if tool == "rerun_failed":
        plan = _rerun_verified(context, request, choice.folder, last) or _rerun(request, last)
    else:
        plan = _plan(tool, context, request, choice, last)
    if isinstance(plan, TestAnswer):
        checkout = str(context.checkout.root) if context.checkout.has_siblings() else None
        return Answer(evolve(plan, checkout=checkout), exit_code=0 if plan.outcome == "no_tests" else 1)
    if (runner := context.registry.declared(Runner).get(plan.runner)) is None:
        raise undetected(context, choice.folder)
    context.project.require(runner)
    for named, listed in choice.listed:
        if named is runner and (lack := lacking_variables(listed, context.environment)):
            raise lack
    setup = runner.inspect(ProjectSite(context, Path(plan.folder), context.environment, plan.python))
    if problem := setup.problem or (setup.coverage_problem if plan.mode == "coverage" else None):
        raise problem
    words = [*setup.command, *(word for option in plan.options for word in option if word), *plan.selectors]
    order = Order(
        executor=SERVICE.name,
        series=_series(tool, Path(plan.folder)),
        name=tool,
        command=shlex.join(words) + (f" ({plural(len(plan.tests), 'test')})" if plan.tests else ""),
        checkout_path=str(context.checkout.root),
        cwd=plan.folder,
        request=msgspec.json.encode(evolve(plan, interpreter=setup.interpreter)).decode(),
        timeout_seconds=request.timeout,
        log_bytes=_LOG_BYTES,
    )
    run, _ = runs.submit(order, context.environment)
    _folders.get(run.id, lambda: plan.folder)
    return show(context, runs.wait(context, run.id, own=True), None)


def _series(tool: str, folder: Path) -> str:
    """Listing or explaining must not push the last real run out of retention."""
    return f"{'tests' if tool in _SUITE_TOOLS else tool}:{folder}"


def _resume(context: Context, request: Request, run_id: str) -> Answer[TestAnswer]:
    if path := request.path or _folders.get(run_id, lambda: None):
        locate(context, path)
    runs = context.project.service(Runs)
    if (order := runs.get(run_id).order).executor != SERVICE.name:
        raise invalid_argument(f"The run {run_id} is of the command {order.name}.", "Read it with run_review.")
    context.environment.require_inside(Path(order.cwd))
    return show(context, runs.wait(context, run_id), request.cursor)


def _plan(tool: str, context: Context, request: Request, choice: Choice, last: Sequence[Run]) -> Plan:
    if isinstance(request, OneTestRequest):
        return _one_test(tool, context, request, choice, last)
    assert isinstance(request, RunRequest | ListRequest)
    below = [choice.asked.relative_to(choice.folder).as_posix()] if choice.folder in choice.asked.parents else []
    selectors = [confined(choice, each, "selector") for each in request.selector]
    selectors = selectors or [confined(evolve(choice, asked=choice.folder), each, "path") for each in below]
    if (runner := choice.runner_for(selectors)) is None:
        raise undetected(context, choice.folder)
    selectors = [] if "." in selectors else selectors
    others = [] if selectors else choice.others(runner)
    notes = tuple(
        f"The project also has {name} tests, which are not in this; ask with runner {name}." for name in others
    )
    if below and not request.selector:
        notes += (f"Only the tests under {below[0]} are in this. The project's top is {choice.folder}.",)
    plan = Plan(
        tool, runner.name, "", str(choice.folder), python=request.python, selectors=tuple(selectors), notes=notes
    )
    plan = evolve(plan, options=_own_options(runner, choice))
    if isinstance(request, ListRequest):
        return evolve(plan, mode="list", shown=(request.filter,) if request.filter else ())
    # Listed flags may leave out the very tests that a selector asks for.
    listed = next((each.args for named, each in choice.listed if named is runner and not selectors), ())
    plan = evolve(plan, options=(*plan.options, *allowed_options(runner, choice, [*listed, *request.extra_args])))
    if isinstance(request, CoverageRequest):
        return evolve(plan, mode="coverage", shown=tuple(confined(choice, each, "files") for each in request.files))
    return plan


def _own_options(runner: Runner, choice: Choice) -> tuple[tuple[str, str | None], ...]:
    is_listed = any(named is runner for named, _ in choice.listed)
    return () if is_listed else allowed_options(runner, choice, own_flags(runner, choice.folder))


def _one_test(tool: str, context: Context, request: OneTestRequest, choice: Choice, last: Sequence[Run]) -> Plan:
    if request.test_id is None:
        raise invalid_argument("test_id is required.", "Give an id as run_tests or list_tests prints it.")
    test = confined(choice, request.test_id, "test_id")
    if (runner := choice.runner_for([test])) is None:
        raise undetected(context, choice.folder)
    plan = Plan(tool, runner.name, "", str(choice.folder), python=request.python, selectors=(test,))
    # The id most likely came from the last run, whose runner and interpreter then still apply.
    if last and (earlier := context.registry.declared(Runner).get((before := plan_of(last[0])).runner)):
        file = test.partition("::")[0]
        if file.endswith(earlier.suffixes) or not file.endswith(runner.suffixes):
            plan = evolve(plan, runner=request.runner or earlier.name, python=request.python or before.python)
            # A test that only a flag such as `-m slow` selects needs that flag again.
            failed = plan.runner == earlier.name and test in result_of(last[0]).unresolved
            plan = evolve(plan, options=before.options if failed else ())
    if plan.runner == runner.name and not plan.options:
        plan = evolve(plan, options=_own_options(runner, choice))
    return evolve(plan, attempts=request.n) if isinstance(request, FlakyRequest) else evolve(plan, mode="explain")


def _rerun_verified(context: Context, request: Request, folder: Path, last: Sequence[Run]) -> Plan | TestAnswer | None:
    """The failures of a verification, unless their suite has been run here since."""
    runs = context.project.service(Runs)
    for each in unresolved_under(context.project, folder, context.checkout.root):
        since = runs.get(each.run_id).queued_at
        later = [run for run in runs.find(_series("run_tests", Path(each.folder)), limit=20) if run.queued_at > since]
        is_overtaken = any(plan_of(run).runner == each.runner and result_of(run).summary.total for run in later)
        if is_overtaken or request.runner not in (None, each.runner):
            continue
        plan = Plan("rerun_failed", each.runner, "", each.folder, python=request.python or each.python)
        if each.ids:
            return evolve(plan, tests=tuple(each.ids))
        if not last:
            return _nothing_to_rerun(plan, f"No test failed in the last verification ({each.run_id}).", clean=True)
    return None


def _rerun(request: Request, last: Sequence[Run]) -> Plan | TestAnswer:
    ended = [run for run in last if run.result and request.runner in (None, plan_of(run).runner)]
    # A run that came to no test says nothing about the failures before it.
    ended = [run for run in ended if (each := result_of(run)).summary.total or each.unresolved] or ended
    if not ended:
        cause = f"The run {last[0].id} is {last[0].status}, with no result." if last else "No tests have been run here."
        raise CovledgerError("run-not-found", cause, "Run the tests first.", 404)
    plan, result = plan_of(ended[0]), result_of(ended[0])
    partial = result.outcome in STOPPED_SHORT or result.summary.not_run
    notes = (f"The earlier run ({ended[0].id}) ended before all its tests had run.",) if partial else ()
    if result.unresolved:
        again = evolve(plan, tool="rerun_failed", mode="run", selectors=(), tests=result.unresolved, shown=())
        return evolve(again, python=request.python or plan.python, notes=notes)
    note = f"The last run ({ended[0].id}) ended as {result.outcome}, and no test failed in it."
    return _nothing_to_rerun(plan, note, clean=result.outcome in ("passed", "no_tests"))


def _nothing_to_rerun(plan: Plan, note: str, *, clean: bool) -> TestAnswer:
    return TestAnswer(
        outcome="no_tests" if clean else "error",
        run_id=None,
        summary=Counts(),
        next=None if clean else "Run the tests again.",
        runner=plan.runner,
        interpreter=plan.interpreter,
        path=plan.folder,
        notes=(note,),
        tool="rerun_failed",
    )
