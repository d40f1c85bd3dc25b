"""The suites of a checkout, as it lists them or its runners detect them."""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence

from attrs import evolve, frozen

from covledger.api import Context, Runner
from covledger.api.services import Detection
from covledger_testrun_api import Suite

from ._checking import allowed_options
from ._choosing import Choice, detect_in, project_files
from ._command_suites import command_suite, registered
from ._listed import listed_suites
from ._own_flags import own_flags

_NO_PROJECTS = re.compile(r"(?:^|/)(?:\.[^/]*|_?examples?|samples?|fixtures?|templates?|docs?|vendor|third_party)/")
_MOST_FOLDERS = 1000
_ONLY_HAS_TESTS, _IN_TEST_COMMAND = 1, 4


@frozen
class _Found:
    suite: Suite
    detection: Detection

    def is_rival_of(self, runner: Runner) -> bool:
        return self.suite.runner is runner or not set(self.suite.runner.suffixes).isdisjoint(runner.suffixes)

    def includes(self, folder: str) -> bool:
        """Whether its run has the tests of a project below its own."""
        top, members = self.suite.folder, self.detection.members
        if not folder.startswith(top):
            return False
        return members is None or folder in (posixpath.normpath(top + member) + "/" for member in members)


def find_suites(context: Context, paths: Collection[str]) -> list[Suite]:
    if listed := listed_suites(context):
        return listed
    detected = _detected(context, paths)
    # Beside or above a detected suite, a command most likely runs the same tests.
    commands = [
        command_suite(context, command)
        for command in registered(context)
        if command.reports and not any(each.folder.startswith(command.folder) for each in detected)
    ]
    return [*detected, *commands]


def _detected(context: Context, paths: Collection[str]) -> list[Suite]:
    runners, found, weak = list(context.registry.declared(Runner).values()), list[_Found](), list[_Found]()
    for folder in _project_folders(context, paths):
        above = [each for each in found if each.includes(folder)]
        free = [runner for runner in runners if not any(each.is_rival_of(runner) for each in above)]
        for each in _detect(context, free, folder):
            (weak if each.detection.strength == _ONLY_HAS_TESTS else found).append(each)
    for each in weak:
        if not any(other.is_rival_of(each.suite.runner) for other in found):
            found.append(each)
    return [
        evolve(each.suite, start=start, label=str(start + 1) if start else "")
        for each in found
        for start in range(each.detection.starts)
    ]


def _project_folders(context: Context, paths: Collection[str]) -> list[str]:
    """Each after those that hold it."""
    names, roles = project_files(context), context.checkout.roles
    marked = {path.rpartition("/")[0] + "/" for path in paths if "/" in path and posixpath.basename(path) in names}
    return [
        "",
        *sorted(each for each in marked if not (_NO_PROJECTS.search(each) or roles.is_test(each)))[:_MOST_FOLDERS],
    ]


def _detect(context: Context, runners: Sequence[Runner], folder: str) -> list[_Found]:
    """The strongest of each language, and every other that the project's test command runs."""
    here, top = list[_Found](), context.checkout.root / folder
    for runner, detection in detect_in(context, runners, top):
        if detection.strength == _IN_TEST_COMMAND or not any(each.is_rival_of(runner) for each in here):
            flags = own_flags(runner, top)
            evidence = (*detection.evidence, *([f"its test command passes {shlex.join(flags)}"] if flags else []))
            options = allowed_options(runner, Choice(top, top, ()), flags)
            here.append(_Found(Suite(runner, folder, evidence=evidence, options=options), detection))
    return here
