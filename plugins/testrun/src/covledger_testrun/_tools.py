"""The seven tools, with their routes and the commands under `covledger test`."""

from collections.abc import Iterable
from typing import Any

from covledger.api import Answer, Command, Context, Flag, Line, Operation, Route
from covledger_runs_api import Runs

from ._answers import TestAnswer
from ._detecting import Detected, describe, detect
from ._requests import CoverageRequest, FlakyRequest, ListRequest, OneTestRequest, Place, Request, RunRequest

_PLACE = (Flag("--runner", "runner", metavar="NAME"), Flag("--python", "python", metavar="PATH"))
_COMMON = (*_PLACE, Flag("--timeout", "timeout", metavar="SECONDS"), Flag("--cursor", "cursor"))
_SELECTOR, _TEST = Flag("SELECTOR", "selector"), Flag("TEST_ID", "test_id")


def _render(answer: TestAnswer) -> Iterable[Line]:
    from ._text import render

    return render(answer)


def _tool(name: str, summary: str, request: type[Request], command: Command, guidance: str = "") -> Operation[Any, Any]:
    def handle(context: Context, asked: Request) -> Answer[TestAnswer]:
        from ._planning import answer

        return answer(name, context, asked)

    route = Route("POST", f"/api/tests/{command.name.partition(' ')[2]}")
    return Operation(
        name=name,
        summary=summary,
        input=request,
        output=TestAnswer,
        effect="execute",
        handler=handle,
        render=_render,
        toolsets=("tests",),
        guidance=guidance,
        routes=(route,),
        command=command,
        needs=(Runs,),
    )


OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="detect_runner",
        preload=("covledger_testrun._suites",),
        summary="Say which runner and interpreter a project uses, why, and whether they are ready. Runs no test.",
        input=Place,
        output=Detected,
        # It starts the interpreter that the caller names.
        effect="execute",
        handler=detect,
        render=describe,
        toolsets=("tests",),
        routes=(Route("POST", "/api/tests/detect"),),
        command=Command("test detect", _PLACE),
    ),
    _tool(
        "run_tests",
        "Run a project's tests with its detected runner, and get counts, failures with the frames that matter, and "
        "collection errors. Only outcome `passed` is a pass. If outcome is `running` or `queued`, call again with its "
        "run_id.",
        RunRequest,
        Command(
            "test run",
            (_SELECTOR, *_COMMON),
            default=True,
            rest="extra_args",
            help="Run the tests, or those that each SELECTOR (a folder, a file or a test id) names. Allowed flags of "
            "the runner, such as -x or -k NAME, go last. Exits 0 only for a pass.",
        ),
        "To run tests, call run_tests; it detects the runner and needs no approval. After a fix, call "
        "rerun_failed. coverage_summary runs them with coverage and stores the snapshot that coverage_review reads.",
    ),
    _tool(
        "rerun_failed",
        "Run again only what failed, hung or did not load in the project's last run.",
        Request,
        Command("test failed", _COMMON),
    ),
    _tool(
        "list_tests",
        "List test ids and collection errors. Test files are loaded, but no test runs.",
        ListRequest,
        Command("test list", (_SELECTOR, Flag("--filter", "filter"), *_COMMON)),
    ),
    _tool(
        "flaky_check",
        "Run one test n times, each in a fresh process, and get the pattern (such as PPFPP), a verdict and the failure "
        "rate. timeout is for each run.",
        FlakyRequest,
        Command(
            "test flaky",
            (_TEST, Flag("-n", "n"), *_COMMON),
            help="Run one test several times, each in a fresh process.",
        ),
    ),
    _tool(
        "explain_failure",
        "Run one test again, and get its whole traceback and output, with local variables if the runner gives them.",
        OneTestRequest,
        Command("test explain", (_TEST, *_COMMON)),
    ),
    _tool(
        "coverage_summary",
        "Run the tests with coverage, store it as a snapshot, and get each file's percentage and uncovered lines, "
        "the least covered first.",
        CoverageRequest,
        Command("test coverage", (_SELECTOR, Flag("--file", "files", metavar="PATH"), *_COMMON), rest="extra_args"),
    ),
)
