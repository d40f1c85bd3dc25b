"""What could see the change and did not run: a suite, a package's tests, a language's, or a step of a test command."""

import json
import posixpath
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from attrs import Factory, define, evolve

from covledger.api import Roles, Waiver, some
from covledger_testrun_api import Suite
from covledger_testrun_api.listing import SUITES
from covledger_verify_api import is_prose

from ..attempt import Attempt
from ..bench import Bench
from ..change import Change
from ..options import NOT_RUN
from .projects import Project, Projects

_LIST = "List its runner or a registered command under `suites`."


@define
class Account:
    reasons: list[str] = Factory(list)
    """Each prevents `tested`."""
    notes: list[str] = Factory(list)
    waivers: list[Waiver] = Factory(list)
    unseen: list[str] = Factory(list)
    """The packages whose sources no test can have run, as prefixes of paths."""


def account(bench: Bench, change: Change, attempts: Sequence[Attempt], unavailable: Mapping[Suite, str]) -> Account:
    found, roles, projects = Account(), bench.roles, Projects(bench.contents.ids, bench.roles)
    changed = [path for path in change.paths if not is_prose(roles, path)]

    def left_out(name: str, project: Project, reason: str) -> None:
        if waiver := change.accepted.named(NOT_RUN, name):
            found.waivers.append(evolve(waiver, subject=f"{name} did not run"))
        elif any(_could_see(project, path, projects, bench) for path in changed):
            found.reasons.append(reason)
        else:
            found.notes.append(f"Not run, and out of the change's reach: {name}.")

    for suite, problem in unavailable.items():
        if attempts and suite.folder and not suite.command:
            left_out(suite.folder, _project(roles, suite), problem)
        else:
            found.reasons.append(problem)
    for name, project, file in _unrun(bench, attempts, unavailable, projects) if attempts else ():
        left_out(name, project, f"No runner ran the tests of {name}, such as {file}. {_LIST} {_way_out(name)}")
    for each in attempts:
        for step in each.setup.steps:
            if step.argv is None or change.accepted.named(NOT_RUN, step.command):
                reason = f"`{step.command}`, a step of the test command, did not run. {_way_out(step.command)}"
                left_out(step.command, _project(roles, each.suite), reason)
        found.reasons += each.doubts
        found.waivers += _listing(change, each.suite)
        found.reasons += _covered_by_failures(each, changed)
        for source, copy in _stale_copies(bench, each, changed):
            found.unseen.append(source)
            found.reasons.append(
                f"The tests import an installed copy of {source}, from {copy}, and not the source. Install the "
                "project as editable or as a link, then verify again."
            )
    # The suites of a workspace share steps.
    found.waivers, found.notes = list(dict.fromkeys(found.waivers)), list(dict.fromkeys(found.notes))
    return found


def _listing(change: Change, suite: Suite) -> Iterator[Waiver]:
    """Flags may leave tests out, and so may a change that puts a list in the place of detection."""
    if (listed := suite.listed) is None:
        return
    is_new = listed not in change.accepted.before.of(SUITES)
    if listed.args or is_new:
        how = f"with {shlex.join(listed.args)}" if listed.args else "in place of what is detected"
        yield Waiver(f"{suite.name} runs {how}", "`suites` lists it so", is_new)


def _covered_by_failures(attempt: Attempt, changed: Collection[str]) -> Iterator[str]:
    """A test whose failure is accepted covers nothing, and one report of the whole suite cannot leave it out."""
    ledger = attempt.ledger
    accepted = [each.id for each in ledger.failures if attempt.old.is_waived(each.id)]
    if accepted and not ledger.traces and any(path in ledger.shapes for path in changed):
        yield (
            f"{attempt.suite.name} does not say what each test ran, so only {some(accepted, 1)}, whose failure is "
            "accepted, may have run the change. Fix that test, or skip it."
        )


def _way_out(name: str) -> str:
    return f'To do without, give the reason in .covledger.toml: not_run = {{ {json.dumps(name)} = "…" }}'


def _project(roles: Roles, suite: Suite) -> Project:
    return Project(suite.folder, roles.family(next(iter(suite.runner.suffixes), "")))


def _unrun(
    bench: Bench, attempts: Sequence[Attempt], unavailable: Collection[Suite], projects: Projects
) -> Iterator[tuple[str, Project, str]]:
    """The projects in which no runner has met a single test file, and the folders that no listed suite holds.

    Each has its name and one of its test files.
    """
    files = {unit.file for each in attempts for unit in each.ledger.units.values() if unit.kind in ("test", "file")}
    met = {*map(projects.of_code, filter(None, files)), *(_project(bench.roles, each) for each in bench.suites)}
    # A suite that cannot say what it met, as one that is not traced or has crashed, is credited with all below it.
    vague = [*unavailable, *(each.suite for each in attempts if not _knows_its_files(each))]
    idle = {_project(bench.roles, each.suite) for each in attempts if _found_nothing(each)}
    idle -= {_project(bench.roles, each.suite) for each in attempts if not _found_nothing(each)}
    credited = {_project(bench.roles, suite) for suite in vague}
    for each in attempts:
        if each.suite.command:
            # Its report says which languages it tests. Without one, the answer is in doubt already.
            paths = each.ledger.shapes or bench.contents.ids
            credited.update(Project(each.suite.folder, bench.roles.family(path)) for path in paths)
    if projects.possible <= met - idle and not any(each.listed for each in bench.suites):
        return
    for project, tests in projects.test_files(bench.context.options.excluder()).items():
        above = (each.language for each in credited if project.folder.startswith(each.folder))
        if project not in met and project.language not in above:
            yield project.folder or f"*.{project.language}", project, tests[0]
        elif project in idle and (passed_over := next(filter(bench.roles.holds_tests, tests), None)):
            # They are another runner's.
            yield project.folder or f"*.{project.language}", project, passed_over
        elif any(each.listed for each in bench.suites):
            fitting = (each for each in bench.suites if each.command or _is_for(bench.roles, each, project))
            folders = tuple(each.folder for each in fitting)
            outside = [path for path in tests if not (path in files or path.startswith(folders))]
            names = {f"{posixpath.dirname(path)}/" if "/" in path else path: path for path in reversed(outside)}
            yield from ((name, project, path) for name, path in sorted(names.items()))


def _knows_its_files(attempt: Attempt) -> bool:
    is_unbuilt = any(each.kind == "collection_error" for each in attempt.ledger.failures)
    return bool(attempt.ledger.traces) and attempt.is_finished and not is_unbuilt


def _found_nothing(attempt: Attempt) -> bool:
    ledger = attempt.ledger
    return _knows_its_files(attempt) and not (ledger.tests or ledger.deselected or ledger.problems)


def _is_for(roles: Roles, suite: Suite, project: Project) -> bool:
    return _project(roles, suite).language == project.language


def _could_see(project: Project, path: str, projects: Projects, bench: Bench) -> bool:
    """Its own files, code of its language anywhere, and data that is no other project's."""
    is_inside = path.startswith(project.folder)
    if not bench.roles.is_code(path):
        return is_inside or not projects.folder_of(path)
    if bench.roles.family(path) == project.language:
        return True
    # At the top, projects of several languages lie among one another.
    return is_inside and (bool(project.folder) or not any(path.endswith(each.runner.suffixes) for each in bench.suites))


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
    return bench.roles.is_code(path) and twin.is_file() and twin.read_bytes() != bench.text(path)
