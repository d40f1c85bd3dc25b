"""Writes the plan that a driver follows, and runs the driver."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from covledger.api import CovledgerError, Exit
from covledger.api.services import Site, TestJob, TestsRan
from covledger_javascript_api import NodeTool

from ._installation import find_coverage, find_node, inspect
from ._installed import find_copies, survey
from ._obstacles import find_obstacle, may_be_obstacle, untried
from ._packages import find_package
from ._script import Script, read_script, variables_for
from ._settling import Settler, path_of
from ._steps import script_steps
from ._tracing import plan_trace, write_traces
from ._unchecking import plan_again, replace_hits

_MOST_PRINTED = 20


def run(job: TestJob, tool: NodeTool) -> TestsRan:
    site = job.site
    script = read_script(site, tool.package)
    node, runner = find_node(site), find_package(tool.package, script.folder)
    if node is None or runner is None:
        changed = CovledgerError("runner-unavailable", f"{tool.package} was being installed.", "Try again.")
        raise inspect(site, tool).problem or changed

    log, coverage, plan = job.scratch / "events.log", job.scratch / "coverage", job.scratch / "plan.json"
    log.touch()
    cache = site.cache / tool.package
    copies = find_copies(site, script.folder) if job.mode == "trace" else {}
    fields = {
        "mode": job.mode,
        "root": str(site.root.resolve()),
        "folder": str(site.folder.resolve()),
        "runner": str(runner.folder),
        "driver": str(tool.driver.resolve().parent),
        "arguments": script.arguments,
        "options": list(job.options),
        "selectors": _by_path(job.selectors),
        "tests": _by_path(job.tests),
        "providers": list(find_coverage(tool, runner, script.folder)),
        "cache": str(cache),
        "installed": survey(site, script.folder).digest,
        "scratch": str(job.scratch),
        "coverage": str(coverage),
        "log": str(log),
        "trace": plan_trace(job, runner.folder, copies) if job.mode == "trace" else None,
    }
    plan.write_text(json.dumps(fields), "utf-8")
    env = {
        **variables_for(site.root, site.folder, script.variables, site.environment),
        "COVLEDGER_JS": str(Path(__file__).with_name("reporting.cjs")),
        "COVLEDGER_PLAN": str(plan),
    }
    if note := _script_note(site, script, tool.package):
        job.record("note", message=note)
    settler, printed = Settler(job, log, tool.package), list[str]()

    def overhear(line: str) -> None:
        if not settler.has_worked and len(printed) < _MOST_PRINTED and may_be_obstacle(line):
            printed.append(line)

    def execute() -> Exit:
        _discard_if_marked(cache)
        try:
            return job.execute([node, *script.node_flags, str(tool.driver)], env, script.folder, output=overhear)
        finally:
            _discard_if_marked(cache)

    with settler.following():
        ended = execute()
    settler.finish(stopped=ended.stopped is not None)
    if ended.code and not ended.stopped:
        errors = settler.errors if settler.has_worked else [*settler.errors, *printed]
        obstacle = find_obstacle(site, script.folder, errors)
        if obstacle := obstacle or (None if settler.has_worked else untried(tool, runner.version, errors)):
            raise obstacle
    if job.mode == "trace":
        write_traces(job, settler.planned, copies)
        if settler.unchecking and not ended.stopped:
            plan.write_text(json.dumps(plan_again(job, fields, settler.planned, settler.unchecking)), "utf-8")
            again = execute()
            ended = again if again.stopped else ended
            replace_hits(job, settler.unchecking)
    report = coverage / "coverage-final.json"
    return TestsRan(ended, (report,) if job.mode == "coverage" and report.exists() else ())


def _discard_if_marked(cache: Path) -> None:
    """A driver marks a cache that holds a variable's value, or whose inputs it cannot know."""
    if (cache / "discard").exists():
        shutil.rmtree(cache, ignore_errors=True)


def _by_path(ids: Sequence[str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for whole in ids:
        grouped.setdefault(path_of(whole), []).append(whole)
    return grouped


def _script_note(site: Site, script: Script, package: str) -> str | None:
    steps = (each for each in script_steps(site, script, package) if not each.is_build)
    commands = ", ".join(
        f"`{each.command}`" for each in steps if (each.folder or site.folder).is_relative_to(site.folder)
    )
    if not commands:
        return None
    if script.found:
        return f"Not run from the test script: {commands}."
    return f"The test script ({commands}) does not start {package} itself, so its settings were not used."
