"""From a job to `go test` commands."""

import os
import shlex
from collections.abc import Iterator, Sequence

from attrs import asdict

from covledger.api import Exit, some
from covledger.api.services import TestJob, TestsRan

from ._causes import read_cause
from ._choice import Choice, choose, run_flags
from ._events import Events
from ._modules import variables
from ._packages import NotListed, Packages
from ._profiles import Profiles
from ._toolchain import Go, find_go
from ._traces import Tracer

# An older Go links all that -coverpkg names into every test binary, and runs its `init` functions there.
_MEASURES_ONLY_WHAT_IS_LINKED = (1, 20)


def run(job: TestJob) -> TestsRan:
    go = find_go(job.site)
    flags = [name if value is None else f"{name}={value}" for name, value in job.options]
    try:
        packages = Packages(go, [flag for flag in flags if flag.startswith(("-tags", "-race"))])
    except NotListed as error:
        cause = read_cause(str(error), job.site.folder, None, whole=False)
        job.record("collection_error", id=".", causes=[asdict(cause)])
        job.record("finished")
        return TestsRan(Exit(1))
    choice = choose(job, packages.own.values())
    if not (job.selectors or job.tests):
        _record_constrained(job, packages.constrained)
    profiles = Profiles(job, go, packages) if job.mode in ("coverage", "trace") else None
    # -count=1 passes over Go's cache of results, and the deadline is covledger's.
    start = [go.program, "test", "-json", "-count=1", "-timeout=0", *flags]
    if job.exhaustive:
        start.append("-failfast=false")
    events = Events(job, go, packages, choice)
    commands = [[*start, *each] for each in _arguments(job, go, choice, profiles)]
    exit = _execute(job, go, commands, events)
    if exit.stopped:
        return TestsRan(exit)
    events.finish(exit)
    tested = [package for package in choice if package.files]
    if profiles and job.mode == "trace":
        Tracer(job, packages, profiles).write(tested)
    job.record("finished")
    return TestsRan(exit, profiles.report(tested) if profiles and job.mode == "coverage" else ())


def _record_constrained(job: TestJob, ids: Sequence[str]) -> None:
    """A Makefile or CI may pass -tags, which the caller should know that this run lacks."""
    job.record("deselected", ids=ids)
    if ids:
        files = sorted({each.partition("::")[0] for each in ids})
        remedy = "If the project's tests need -tags, list the suite with `args` in .covledger.toml."
        job.record("note", message=f"Build constraints leave out the tests of {some(files, 2)}. {remedy}")


def _arguments(job: TestJob, go: Go, choice: Choice, profiles: Profiles | None) -> Iterator[list[str]]:
    """Those of each command."""
    if job.mode == "list":
        if choice:
            yield ["-list=.", *(each.import_path for each in choice)]
        return
    whole = [package for package, names in choice.items() if names is None]
    measured = [package for package in whole if profiles and package.files]
    if profiles and measured:
        for group in [measured] if go.version >= _MEASURES_ONLY_WHAT_IS_LINKED else [[each] for each in measured]:
            yield [*profiles.flags(group), *(each.import_path for each in group)]
    # One with no tests must build all the same.
    if plain := [each.import_path for each in whole if not (profiles and each.files)]:
        yield plain
    # One -run applies to every package, so a package with names gets its own command.
    for package, names in choice.items():
        for flag in run_flags(names or ()):
            yield [*(profiles.flags([package]) if profiles else ()), flag, package.import_path]


def _execute(job: TestJob, go: Go, commands: Sequence[Sequence[str]], events: Events) -> Exit:
    """Side by side, as Go runs the packages of one command."""
    if len(commands) < 2:
        return job.execute(commands[0], variables(job.site), output=events.add) if commands else Exit(0)
    scripts = [job.scratch / f"command-{number}.sh" for number in range(len(commands))]
    for script, command in zip(scripts, commands, strict=True):
        script.write_bytes(os.fsencode(f"{shlex.join(command)} || exit 1\n"))
    at_once = dict(job.options).get("-p") or go.packages_at_once
    argv = ["/bin/sh", "-c", f"printf '%s\\0' \"$@\" | xargs -0 -n 1 -P {at_once} /bin/sh || exit 1", "sh"]
    return job.execute([*argv, *map(str, scripts)], variables(job.site), output=events.add)
