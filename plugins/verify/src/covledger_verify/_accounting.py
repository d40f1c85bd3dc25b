"""What could see the change and did not run: a suite, a package's tests, a language's, or a step of a test command."""

import json
import posixpath
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from attrs import Factory, define

from covledger.api import is_code
from covledger.api.services import Suite

from ._attempt import Attempt
from ._bench import Bench
from ._change import Change
from ._projects import Project, Projects, language_of
from ._selecting import is_prose


@define
class Account:
    reasons: list[str] = Factory(list)
    """Each prevents `tested`."""
    notes: list[str] = Factory(list)
    unseen: list[str] = Factory(list)
    """The packages whose sources no test can have run, as prefixes of paths."""


def account(bench: Bench, change: Change, attempts: Sequence[Attempt], unavailable: Mapping[Suite, str]) -> Account:
    found, waivers, projects = Account(), dict(bench.context.options.not_run), Projects(bench.contents.ids)
    changed = [path for path in change.paths if not is_prose(path)]

    def left_out(name: str, project: Project, reason: str) -> None:
        if name in waivers:
            found.notes.append(f"Waived: {name} did not run ({waivers[name]}).")
        elif any(_could_see(project, path, projects, bench.suites) for path in changed):
            found.reasons.append(reason)
        else:
            found.notes.append(f"Not run, and out of the change's reach: {name}.")

    for suite, problem in unavailable.items():
        if attempts and suite.folder:
            left_out(suite.folder, _project(suite), problem)
        else:
            found.reasons.append(problem)
    for project, files in _unrun(bench, attempts, unavailable, projects) if attempts else ():
        name = project.folder or f"*.{project.language}"
        left_out(name, project, f"No runner ran the tests of {name}, such as {files[0]}. {_way_out(name)}")
    for each in attempts:
        for step in each.setup.steps:
            if step.argv is None or step.command in waivers:
                reason = f"`{step.command}`, a step of the test command, did not run. {_way_out(step.command)}"
                left_out(step.command, _project(each.suite), reason)
        for source, copy in _stale_copies(bench, each, changed):
            found.unseen.append(source)
            found.reasons.append(
                f"The tests import an installed copy of {source}, from {copy}, and not the source. Install the "
                "project as editable or as a link (such as `pip install -e .`), then verify again."
            )
    return found


def _way_out(name: str) -> str:
    return f'To do without, give the reason in .covledger.toml: not_run = {{ {json.dumps(name)} = "…" }}'


def _project(suite: Suite) -> Project:
    return Project(suite.folder, language_of(next(iter(suite.runner.suffixes), "")))


def _unrun(
    bench: Bench, attempts: Sequence[Attempt], unavailable: Collection[Suite], projects: Projects
) -> Iterator[tuple[Project, list[str]]]:
    """The projects in which no runner has met a single test file."""
    files = {unit.file for each in attempts for unit in each.ledger.units.values() if unit.kind in ("test", "file")}
    met = {*map(projects.of_code, filter(None, files)), *map(_project, bench.suites)}
    # A suite that cannot say what it met, as one that is not traced or has crashed, is credited with all below it.
    vague = [*unavailable, *(each.suite for each in attempts if not (each.ledger.traces and each.is_finished))]
    for project, tests in projects.test_files(bench.context.options.excluder()).items():
        above = (_project(suite).language for suite in vague if project.folder.startswith(suite.folder))
        if project not in met and project.language not in above:
            yield project, tests


def _could_see(project: Project, path: str, projects: Projects, suites: Sequence[Suite]) -> bool:
    """Its own files, code of its language anywhere, and data that is no other project's."""
    is_inside = path.startswith(project.folder)
    if not is_code(path):
        return is_inside or not projects.folder_of(path)
    if language_of(path) == project.language:
        return True
    # At the top, projects of several languages lie among one another.
    return is_inside and (bool(project.folder) or not any(path.endswith(each.runner.suffixes) for each in suites))


def _stale_copies(bench: Bench, attempt: Attempt, changed: Collection[str]) -> Iterator[tuple[str, str]]:
    """Those of a package that the change touches, or that differ from its source."""
    for source, copy in attempt.ledger.copies.items():
        files = [path for path in bench.contents.ids if f"{path}/".startswith(f"{source}/")]
        # It only shares its name with an installed package.
        if any(path in attempt.ledger.marks for path in files):
            continue
        is_touched = any(f"{path}/".startswith(f"{source}/") for path in changed)
        is_the_projects = posixpath.dirname(source).removesuffix("src").rstrip("/") == attempt.suite.folder.rstrip("/")
        if is_touched or (is_the_projects and any(_differs(bench, path, source, copy) for path in files)):
            yield source, copy


def _differs(bench: Bench, path: str, source: str, copy: str) -> bool:
    twin = Path(copy + path.removeprefix(source))
    return is_code(path) and twin.is_file() and twin.read_bytes() != bench.text(path)
