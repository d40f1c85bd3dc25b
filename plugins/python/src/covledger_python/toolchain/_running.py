"""Starts a runner's module in the project's interpreter, with all that it would write led out of the project."""

import json
import os
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

from covledger.api import Cache, some
from covledger.api.services import Site, TestJob, TestsRan
from covledger_mutation_api import sandbox

from . import IN_PROCESS, _lending
from ._interpreters import Interpreter, choose
from ._packages import own_packages
from ._probing import probe
from ._shaping import Shaper
from ._shortages import report_shortage
from ._sources import project_sources

_NO_TESTS = 5
_can_trace_directly: Cache[bool] = Cache(64)


def run(job: TestJob, main: Path, projects: Collection[str], details: Mapping[str, object]) -> TestsRan:
    site, interpreter, apart = job.site, choose(job.site), _left_out(job, projects)
    env = _environment(site, interpreter, main.parent)
    # The fields of `covledger_job.Job`.
    described = {
        "folder": site.folder,
        "cache": site.cache,
        "scratch": job.scratch,
        "mode": "mutate" if job.is_for_mutants else job.mode,
        "selectors": list(job.selectors),
        "tests": list(job.tests),
        "options": list(job.options),
        "skip": list(job.skip),
        "idle_folders": _idle_folders(job),
        "exhaustive": job.exhaustive,
        "early_stop": job.early_stop and [job.early_stop.seconds, list(job.early_stop.expected)],
        "journal": job.journal,
        "apart": apart,
        "details": dict(details),
    }
    job_file = _write(job, "job.json", described)
    argv = [str(interpreter.path), "-m", main.stem, job_file]
    if job.mode == "coverage":
        ran = _measure(job, interpreter, argv, env, job_file, apart)
    elif job.mode == "trace":
        ran = _trace(job, interpreter, argv, env, apart)
    elif job.is_for_mutants:
        env["PYTHONPATH"] += f"{os.pathsep}{sandbox.IN_PROCESS}"
        # An example that only a mutant fails must not be replayed in the project's own runs.
        env["HYPOTHESIS_STORAGE_DIRECTORY"] = str(job.scratch / "hypothesis")
        return TestsRan(job.execute(argv, env))
    else:
        ran = TestsRan(job.execute(argv, env))
    if ran.exit.code and not ran.exit.stopped:
        report_shortage(job, interpreter)
    return ran


def _left_out(job: TestJob, projects: Collection[str]) -> list[Path]:
    """But for those whose tests are asked for by their path."""
    named = [job.site.folder / each.partition("::")[0] for each in (*job.selectors, *job.tests)] if projects else []
    apart = [each for each in projects if not any(path.is_relative_to(job.site.folder / each) for path in named)]
    if apart and not (job.exhaustive or named):
        job.record("note", message=f"Not in this run, as projects of their own: {some(apart)}. Give one as path.")
    return [job.site.folder / each for each in apart]


def _idle_folders(job: TestJob) -> list[str]:
    """Those that hold nothing but skipped files, so that the runner need not look at each."""
    top = job.site.folder.relative_to(job.site.root).as_posix() + "/"
    top, skip = top.removeprefix("./"), job.skip
    own = [path[len(top) :] for path in job.site.files() if path.startswith(top)] if skip else []
    busy = {path.rpartition("/")[0] for path in own if path not in skip and not path.endswith("/__init__.py")}
    busy.update(str(parent) for folder in list(busy) for parent in PurePosixPath(folder).parents)
    return sorted({path.rpartition("/")[0] for path in own if path in skip} - busy - {""})


def _environment(site: Site, interpreter: Interpreter, runner_folder: Path) -> dict[str, str]:
    def before(variable: str, *folders: Path) -> str:
        rest = interpreter.variables.get(variable, site.environment.get(variable))
        return os.pathsep.join(filter(None, [*map(str, folders), rest]))

    env = {
        **interpreter.variables,
        "PYTHONPATH": before("PYTHONPATH", IN_PROCESS, runner_folder, *_in_this_worktree(site, interpreter)),
        "PYTHONPYCACHEPREFIX": str(site.cache / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
        # What was printed before a crash or a time-out reaches the output.
        "PYTHONUNBUFFERED": "1",
        "HYPOTHESIS_STORAGE_DIRECTORY": str(site.cache / "hypothesis"),
    }
    if interpreter.venv:
        variable = "CONDA_PREFIX" if (interpreter.venv / "conda-meta").is_dir() else "VIRTUAL_ENV"
        env |= {"PATH": before("PATH", interpreter.path.parent), variable: str(interpreter.venv)}
    return env


def _in_this_worktree(site: Site, interpreter: Interpreter) -> list[Path]:
    """An editable install points at the main checkout, whose sources a linked worktree's tests must not import."""
    if site.main == site.root:
        return []
    folders = (Path(each) for each in probe(site, interpreter).folders if "-packages" not in each)
    theirs = [each for each in folders if each.is_relative_to(site.main) and not each.is_relative_to(site.root)]
    return [ours for each in theirs if (ours := site.root / each.relative_to(site.main)).is_dir()]


def _plan(job: TestJob, interpreter: Interpreter, env: Mapping[str, str]) -> str:
    """The fields of `covledger_measure.Plan`, and what `covledger_trace` needs besides."""
    site, data = job.site, job.scratch / "coverage"
    data.mkdir()
    facts = probe(site, interpreter, "coverage")
    lent = _lending.lend(site.cache) if _lending.version_for(facts) else None
    trial = [str(interpreter.path), "-m", "covledger_arcs", str(lent or "")]
    needs_tracer = job.mode == "trace" and facts.version < (3, 12)
    direct = needs_tracer and _can_trace_directly.get(
        (facts.stamp(), lent), lambda: not site.ask(trial, env).returncode
    )
    fields = {
        "folder": site.folder,
        "data": data,
        "lent": lent,
        "root": site.root,
        "journal": job.journal,
        "packages": own_packages(site) if job.mode == "trace" else [],
        "direct": direct,
    }
    return _write(job, "plan.json", fields)


def _trace(
    job: TestJob, interpreter: Interpreter, argv: list[str], env: Mapping[str, str], apart: Collection[Path]
) -> TestsRan:
    plan = _plan(job, interpreter, env)
    shaper = Shaper(job, apart, [str(interpreter.path), "-m", "covledger_shape", plan, str(job.journal)], env)
    # The sources are analysed while the tests run.
    with ThreadPoolExecutor(1) as beside:
        shaping = beside.submit(shaper.shape_expected)
        tested = job.execute(argv, {**env, "COVLEDGER_TRACE": plan})
        shaping.result()
    shaper.shape_rest()
    return TestsRan(tested)


def _measure(
    job: TestJob,
    interpreter: Interpreter,
    argv: list[str],
    env: Mapping[str, str],
    job_file: str,
    apart: Collection[Path],
) -> TestsRan:
    plan, report = _plan(job, interpreter, env), job.scratch / "coverage.json"
    sources = _write(job, "sources.json", project_sources(job.site, apart))

    tested = job.execute(argv, {**env, "COVLEDGER_MEASURE": plan})
    if tested.stopped or tested.code == _NO_TESTS:
        return TestsRan(tested)
    if tested.code is None or tested.code < 0:
        job.record("problem", message="No coverage data: the runner was killed before it could save any.")
        return TestsRan(tested)
    reported = job.execute([str(interpreter.path), "-m", "covledger_report", plan, job_file, sources, str(report)], env)
    if reported.stopped:
        return TestsRan(reported)
    if reported.code:
        job.record("problem", message=f"No coverage data: writing the report ended with status {reported.code}.")
        return TestsRan(tested)
    return TestsRan(tested, (report,) if report.exists() else ())


def _write(job: TestJob, name: str, value: object) -> str:
    (job.scratch / name).write_text(json.dumps(value, default=os.fspath), "utf-8")
    return str(job.scratch / name)
