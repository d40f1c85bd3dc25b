"""From a job to `go test` commands."""

from collections.abc import Iterator

from covledger.api import Exit
from covledger.api.services import TestJob, TestsRan

from ._events import Events
from ._toolchain import OFFLINE, Package, find_go, list_packages
from ._tracing import Tracer

Choice = dict[str, set[str] | None]
"""A package's import path -> the tests to run, or `None` for all."""

_NAMES_IN_AN_ARGUMENT = 500


def run(job: TestJob) -> TestsRan:
    go = find_go(job.site) or "go"
    flags = [name if value is None else f"{name}={value}" for name, value in job.options]
    try:
        packages = list_packages(job.site, go, [flag for flag in flags if flag.startswith(("--tags", "--race"))])
        tracer = Tracer(job, go, packages) if job.mode == "trace" else None
    except ValueError as error:
        job.record("problem", message=f"go list failed: {error}")
        return TestsRan(Exit(1))
    choice, worst, reports = _choose(job, packages), Exit(0), []
    events = Events(job, packages, choice)
    commands = _traced(job, tracer, packages) if tracer else _selections(choice, listing=job.mode == "list")
    for number, selection in enumerate(commands):
        profile = job.scratch / f"cover-{number}.out"
        # Without -coverpkg, a line would count only if its own package's tests ran it.
        measuring = ["-coverpkg=./...", f"-coverprofile={profile}"] if job.mode == "coverage" else []
        # -count=1 passes over Go's cache of results, and the deadline is covledger's.
        argv = [go, "test", "-json", "-count=1", "-timeout=0", *measuring, *flags, *selection]
        exit = job.execute(argv, OFFLINE, output=events.add)
        if exit.stopped:
            return TestsRan(exit)
        events.finish(exit)
        worst = worst if worst.code else exit
        # After a panic the profile has only its first line.
        reports += [profile] if profile.exists() and profile.read_bytes().count(b"\n") > 1 else []
    job.record("finished")
    return TestsRan(worst, tuple(reports))


def _traced(job: TestJob, tracer: Tracer, packages: list[Package]) -> Iterator[list[str]]:
    """The arguments of each command. Go merges the profiles of one command, so each package gets its own."""
    # These have nothing to run, but must build.
    if untested := [each.import_path for each in packages if not each.files]:
        yield untested
    for package in packages:
        if any(file not in job.skip for file in package.files):
            yield tracer.arguments(package)
            tracer.trace(package)
    tracer.shape_the_rest()


def _choose(job: TestJob, packages: list[Package]) -> Choice:
    if not (job.selectors or job.tests):
        return {package.import_path: None for package in packages}
    named: dict[str, list[tuple[Package, str]]] = {}
    for package in packages:
        for test, file in package.tests.items():
            for name in (file, package.id(test)):
                named.setdefault(name, []).append((package, test))
    whole, tests = set[str](), dict[str, set[str]]()
    for name in (*job.selectors, *job.tests):
        # As an id, a folder is one package that failed to build. As a selector, it is all below it too.
        below = f"{name}/" if job.selectors else None
        inside = [each for each in packages if each.folder == name or (below and each.folder.startswith(below))]
        whole.update(each.import_path for each in inside)
        if job.exhaustive:
            # A failure that is being checked may come of another file of its package.
            whole.update(each.import_path for each in packages if name in each.files)
        for package, test in named.get(name, ()):
            tests.setdefault(package.import_path, set()).add(test)
        if "::" in name and name in named:
            job.record("collected", ids=[name])
        elif not (inside or name in named) and job.tests:
            job.record("missing", ids=[name])
        elif not (inside or name in named):
            job.record("problem", message=f"{name} names no package, test file or test function.")
    return {**tests, **dict.fromkeys(sorted(whole))}


def _selections(choice: Choice, *, listing: bool) -> Iterator[list[str]]:
    """The arguments of each command. One -run applies to every package, so a package with names gets its own."""
    if listing:
        yield from [["-list=.", *choice]] if choice else []
        return
    if whole := [path for path, tests in choice.items() if tests is None]:
        yield whole
    for path, tests in choice.items():
        names = sorted(tests or ())
        for start in range(0, len(names), _NAMES_IN_AN_ARGUMENT):
            yield [f"-run=^({'|'.join(names[start : start + _NAMES_IN_AN_ARGUMENT])})$", path]
