"""Whether a folder's tests are Django's to run, and by which command."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from attrs import evolve, frozen

from covledger.api.services import Detection, Site
from covledger_python_api import Layout, Pythons
from covledger_testrun_api.recipes import read_text

from ._commands import SETTINGS, Command, declared, in_workflows

_SCRIPTS = ("runtests.py", "run_tests.py", "tests/runtests.py", "tests/run_tests.py")
_STARTS_DJANGO = re.compile(r"get_runner|DiscoverRunner|execute_from_command_line|call_command|ManagementUtility")
_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_PYTEST_SECTION = re.compile(r"(?ms)^\[(?:tool[.:])?pytest(?:\.ini_options|[_-]env)?\](.*?)(?=^\[|\Z)")
_FOR_DJANGO = re.compile(rf"(?im)^[^#\n]*(?:{SETTINGS}|--ds\b|django_find_project)")
_SETS_DJANGO_UP = re.compile(rf"django\.setup\(|settings\.configure\(|{SETTINGS}")
_LISTS = ("pyproject.toml", "setup.*", "tox.*", "Pipfile", "*requirements*.txt", "requirements/*.txt")
_FUNCTION = re.compile(r"(?m)^(?:async )?def test(?!_suite\b|_main\b)")
_CASE = re.compile(r"(?m)^[ \t]*class \w+\([^)]*Test|^from django\.test\b")
_SAMPLES = re.compile(r"(?:^|/)(?:\.[^/]*|[^/]*(?:example|sample|demo|sandbox|template)[^/]*|docs?|fixtures?|vendor)/")
_MOST_FILES = 200


@frozen
class Project:
    command: Command
    starts: int
    """How many such commands the project's test command has. `command` is the site's."""
    apart: tuple[str, ...]
    checks: tuple[Command, ...] = ()


def detect(site: Site) -> Detection | None:
    if (project := find_project(site)) is None or _is_pytests(site):
        return None
    members = site.service(Pythons).layout(site).members(project.apart)
    return Detection(4, (project.command.evidence,), members, project.starts)


def find_project(site: Site) -> Project | None:
    layout = site.service(Pythons).layout(site)
    written = [each for each in declared(site.folder) if _is_djangos(site, layout, each)]
    commands = [each for each in written if not each.is_check]
    if (command := next(iter(commands[site.start :]), None) or next(_usual(site, layout), None)) is None:
        return None
    start = site.folder / command.folder
    home = (start / command.script).parent if command.script else start
    # One with its own list of packages most likely has its own interpreter, which is looked for from its folder.
    if home != site.folder and home.relative_to(site.folder).as_posix() in layout.projects and _is_top(home):
        return None
    apart = tuple(each for each in layout.projects if not _is_entered(site.folder / each, start, home))
    return Project(command, len(commands) or 1, apart, tuple(each for each in written if each.is_check))


def functions_left_out(site: Site, project: Project) -> list[str]:
    """The files whose tests are plain functions for pytest, which Django passes over without a word."""
    if not _is_named("pytest", [site.folder]):
        return []
    tests = site.service(Pythons).layout(site).own_tests(project.apart)
    named = (each for each in tests if posixpath.basename(each).startswith("test_") and not _SAMPLES.search(each))
    texts = ((each, read_text(site.folder, each)) for each in islice(named, _MOST_FILES))
    return [each for each, text in texts if _FUNCTION.search(text) and "assert " in text and not _CASE.search(text)]


def _is_djangos(site: Site, layout: Layout, command: Command) -> bool:
    start = site.folder / command.folder
    if not (start / (command.script or "")).resolve().is_relative_to(site.folder):
        return False
    if command.script is None:
        return True
    text = read_text(start, command.script)
    if not command.script.endswith("manage.py"):
        return bool(_STARTS_DJANGO.search(text)) and "pytest" not in text
    # Flask projects have a manage.py too, and one of Django's may only call the project's own code.
    tests = (read_text(site.folder, each) for each in layout.tests[:_MOST_FILES])
    return "django" in text.lower() or bool(_STARTS_DJANGO.search(text)) or any("django.test" in each for each in tests)


def _usual(site: Site, layout: Layout) -> Iterator[Command]:
    """Where no command is written down for people to run."""
    candidates = [
        Command("manage.py", ("test",), "manage.py exists"),
        *(Command(each, (), f"{each} starts Django's test runner") for each in _SCRIPTS),
        *_below(site, layout),
    ]
    present = (each for each in candidates if (site.folder / each.folder / str(each.script)).is_file())
    yield from (each for each in present if _is_djangos(site, layout, each))
    if (command := in_workflows(site.folder)) and _is_djangos(site, layout, command):
        yield command


def _below(site: Site, layout: Layout) -> Iterator[Command]:
    """The one manage.py of a project that keeps it in a folder such as `src`."""
    folders = [each for each in layout.marked if (site.folder / each / "manage.py").is_file()]
    folders = [each for each in folders if not _SAMPLES.search(f"{each}/")]
    if len(folders) != 1 or not _is_top(site.folder):
        return
    [folder] = folders
    if any(folder.startswith(f"{each}/") for each in layout.projects):
        return
    command = Command("manage.py", ("test",), f"{folder}/manage.py exists", folder)
    if not layout.own_tests([folder, *layout.projects]):
        yield command
    elif folder not in layout.projects:
        # Discovery starts in the working folder, and the tests lie outside that of manage.py.
        yield evolve(command, script=f"{folder}/manage.py", folder=".")


def _is_top(folder: Path) -> bool:
    names = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile", "requirements.txt", "requirements")
    return any((folder / name).exists() for name in (*names, ".venv", "venv"))


def _is_entered(project: Path, start: Path, home: Path) -> bool:
    """Discovery enters only packages."""
    if home.is_relative_to(project) or start.is_relative_to(project):
        return True
    between = (each for each in (project, *project.parents) if start in each.parents)
    return start in project.parents and all((each / "__init__.py").is_file() for each in between)


def _is_pytests(site: Site) -> bool:
    """Whether pytest is set up to run them, or they are all in its style."""
    pythons = site.service(Pythons)
    folders = [site.folder, *(each for each in site.folder.parents if each.is_relative_to(site.root))]
    layout = pythons.layout(site)
    folders += (site.folder / each for each in layout.marked if (site.folder / each / "manage.py").is_file())
    sections = (_PYTEST_SECTION.findall(read_text(folder, name)) for folder in folders for name in _PYTEST_FILES)
    if any(_FOR_DJANGO.search(each) for found in sections for each in found):
        return True
    above = {parent for each in layout.tests[:_MOST_FILES] for parent in (site.folder / each).parents}
    conftests = [read_text(each, "conftest.py") for each in above if each.is_relative_to(site.root)]
    if any(map(_SETS_DJANGO_UP.search, conftests)):
        return True
    texts = [read_text(site.folder, each) for each in layout.tests[:_MOST_FILES]]
    has_functions = any(map(_FUNCTION.search, texts))
    if has_functions and not any(map(_CASE.search, texts)):
        return True
    uses_pytest = has_functions or any(conftests) or any("import pytest" in text for text in texts)
    return uses_pytest and _is_named("pytest[-_]django", folders)


def _is_named(package: str, folders: Iterable[Path]) -> bool:
    lists = (file for folder in folders for pattern in _LISTS for file in folder.glob(pattern))
    return any(re.search(rf"(?im)^[^#\n]*\b{package}\b", read_text(file.parent, file.name)) for file in lists)
