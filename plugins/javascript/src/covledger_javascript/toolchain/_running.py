"""Writes the plan that a driver follows, and runs the driver."""

import json
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from covledger.api import CovledgerError, Exit, Source
from covledger.api.services import Site, TestJob, TestsRan
from covledger_javascript_api import Node, NodeTool, Package

from ._installation import find_coverage, find_node, inspect
from ._installed import find_copies, survey
from ._nyc import required_by_nyc
from ._obstacles import find_obstacle, may_be_obstacle, untried
from ._packages import find_package
from ._script import Script, read_script, variables_for
from ._settling import Entry, Settler, path_of
from ._steps import script_steps
from ._tracing import plan_trace, plan_watch, write_traces
from ._unchecking import plan_again, replace_hits, second_folder
from .coverage.measurement import Measurement
from .coverage.output import write_hits, write_report
from .coverage.sources import Sources

Read = Callable[[str, bytes], Source]
_MOST_PRINTED = 20


def run(job: TestJob, tool: NodeTool, read: Read) -> TestsRan:
    script = read_script(job.site, tool.package)
    node, runner = find_node(job.site), find_package(tool.package, script.folder) if tool.is_installed else None
    if node is None or (tool.is_installed and runner is None):
        changed = CovledgerError("runner-unavailable", f"{tool.package} was being installed.", "Try again.")
        raise inspect(job.site, tool).problem or changed
    return _Run(job, tool, script, node, runner, read).run()


class _Run:
    def __init__(
        self, job: TestJob, tool: NodeTool, script: Script, node: Node, runner: Package | None, read: Read
    ) -> None:
        self._job, self._tool, self._script, self._node, self._runner = job, tool, script, node, runner
        self._read, self._cache = read, job.site.cache / tool.package
        self._copies = find_copies(job.site, script.folder) if job.mode == "trace" else {}
        (log := job.scratch / "events.log").touch()
        self._settler, self._printed = Settler(job, log, tool.package), list[str]()

    def run(self) -> TestsRan:
        job, settler, plan = self._job, self._settler, self._plan()
        if job.is_for_mutants:
            return TestsRan(self._execute(plan))
        if note := _script_note(job.site, self._script, self._tool.package):
            job.record("note", message=note)
        with settler.following():
            ended = self._execute(plan)
        settler.finish(stopped=ended.stopped is not None)
        if (ended.code or settler.errors) and not ended.stopped and (obstacle := self._obstacle()):
            raise obstacle
        report = job.scratch / "coverage" / "coverage-final.json"
        if job.mode == "trace":
            ended = self._trace(plan, ended)
        elif job.mode == "coverage" and self._tool.is_measured and not ended.stopped:
            write_report(self._measure({}, ()), report)
        return TestsRan(ended, (report,) if job.mode == "coverage" and report.exists() else ())

    def _plan(self) -> Entry:
        job, tool, script, runner = self._job, self._tool, self._script, self._runner
        is_watched = job.mode == "trace" or (job.mode == "coverage" and tool.is_measured)
        home = runner.folder if runner else None
        return {
            "mode": "mutate" if job.is_for_mutants else job.mode,
            "root": str(job.site.root.resolve()),
            "folder": str(job.site.folder.resolve()),
            "runner": home and str(home),
            "driver": str(tool.driver.resolve().parent),
            "arguments": script.arguments,
            "nodeFlags": script.node_flags,
            "options": list(job.options),
            "selectors": _by_path(job.selectors),
            "tests": _by_path(job.tests),
            "exhaustive": job.exhaustive,
            "providers": list(find_coverage(tool, runner, script.folder)),
            "measures": tool.is_measured,
            "cache": str(self._cache),
            "installed": survey(job.site, script.folder).digest,
            "scratch": str(job.scratch),
            "coverage": str(job.scratch / "coverage"),
            "log": str(job.scratch / "events.log"),
            "trace": plan_trace(job) if job.mode == "trace" else None,
            "watch": plan_watch(job, home, self._copies, measures=tool.is_measured) if is_watched else None,
        }

    def _execute(self, plan: Entry) -> Exit:
        job, site, script, file = self._job, self._job.site, self._script, self._job.scratch / "plan.json"
        file.write_text(json.dumps(plan), "utf-8")
        env = {
            **variables_for(site.root, site.folder, script.variables, site.environment),
            "COVLEDGER_JS": str(Path(__file__).with_name("reporting.cjs")),
            "COVLEDGER_PLAN": str(file),
        }
        argv = [str(self._node.path), *script.node_flags, str(self._tool.driver)]
        if self._tool.is_measured:
            # The project's flags are for the tests' processes, where they come after our own.
            own = env.get("NODE_OPTIONS", site.environment.get("NODE_OPTIONS", ""))
            env |= {"NODE_OPTIONS": "", "COVLEDGER_NODE_OPTIONS": " ".join([*required_by_nyc(script), own]).strip()}
            del argv[1:-1]
        _discard_if_marked(self._cache)
        try:
            return job.execute(argv, env, script.folder, output=self._overhear)
        finally:
            _discard_if_marked(self._cache)

    def _overhear(self, line: str) -> None:
        if len(self._printed) < _MOST_PRINTED and not self._settler.has_worked and may_be_obstacle(line):
            self._printed.append(line)

    def _obstacle(self) -> CovledgerError | None:
        site, folder, settler = self._job.site, self._script.folder, self._settler
        if settler.has_worked:
            return find_obstacle(site, folder, settler.errors)
        errors, version = [*settler.errors, *self._printed], (self._runner or self._node).version
        return find_obstacle(site, folder, errors) or untried(self._tool, version or "", errors)

    def _trace(self, plan: Entry, ended: Exit) -> Exit:
        job, settler, folder = self._job, self._settler, self._job.site.folder.resolve()
        loaded = write_traces(job, settler.planned, self._copies)
        write_hits(self._measure(loaded, plan["trace"]["shaped"]), loaded, folder, job.journal)
        if not settler.unchecking or ended.stopped:
            return ended
        again, second = self._execute(plan_again(job, plan, settler.planned, settler.unchecking)), second_folder(job)
        files = {path: loaded[path] for path in map(path_of, settler.unchecking) if path in loaded}
        write_hits(self._read_scripts(Sources(job.site), second, files), files, folder, second)
        replace_hits(job, settler.unchecking)
        return again if again.stopped else ended

    def _measure(self, loaded: Mapping[str, Collection[str]], shaped: Collection[str]) -> Measurement:
        sources, folder = Sources(self._job.site), self._job.site.folder.resolve()
        measurement = self._read_scripts(sources, self._job.scratch, loaded)
        if self._tool.is_measured:
            folders = {folder, *((folder / path_of(unit)).parent for unit in self._settler.planned)}
            measurement.add_unloaded(set(map(sources.home_of, folders)), shaped)
        for note in measurement.notes():
            self._job.record("note", message=note)
        return measurement

    def _read_scripts(self, sources: Sources, scratch: Path, loaded: Mapping[str, Collection[str]]) -> Measurement:
        measurement = Measurement(sources, self._read, scratch / "scripts")
        if not self._tool.is_measured:
            measurement.add_reads(loaded, self._job.site.folder.resolve())
        return measurement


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
