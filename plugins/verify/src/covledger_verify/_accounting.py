"""What could see the change and did not run: a suite, a package's tests, a language's, or a step of a test command."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from attrs import Factory, define, frozen

from covledger.api import is_code, is_test
from covledger.api.services import Suite

from ._attempt import Attempt
from ._bench import Bench
from ._change import Change
from ._selecting import is_prose

_PROJECT = re.compile(
    r"package\.json|pyproject\.toml|setup\.py|setup\.cfg|pytest\.ini|tox\.ini|manage\.py|go\.mod|Cargo\.toml|pom\.xml"
    r"|build\.gradle(?:\.kts)?|build\.sbt|Gemfile|composer\.json|mix\.exs|pubspec\.yaml|Package\.swift|CMakeLists\.txt"
    r"|meson\.build|deno\.jsonc?|.*\.[cf]sproj"
)
_NAMED_AS_TEST = re.compile(
    r"(?:^|/)(?:test_[^/]*|tests?|[^/]*[._-](?:test|tests|spec)|[^/]*\wTests?)\.\w+$|(?:^|/)__tests__/"
    r"|(?:^|/)test/[^/]*\.[cm]?[jt]s$"
)
_NO_TESTS = re.compile(
    r"(?:^|/)(?:\.[^/]*|examples?|samples?|fixtures?|__fixtures__|test_?data|templates?|docs?|_?vendor|third_party)/"
)
_FAMILIES = ("js jsx mjs cjs ts tsx mts cts vue svelte", "c cc cpp cxx h hh hpp", "java kt scala groovy", "ex exs")
_LANGUAGES = {suffix: family.split()[0] for family in _FAMILIES for suffix in family.split()}
_WAY_OUT = "Run that yourself, and say so under `not_run` in .covledger.toml"


@define
class Account:
    reasons: list[str] = Factory(list)
    """Each prevents `tested`."""
    notes: list[str] = Factory(list)
    unseen: list[str] = Factory(list)
    """The packages whose sources no test can have run, as prefixes of paths."""


@frozen
class _Tests:
    folder: str
    language: str


def account(bench: Bench, change: Change, attempts: Sequence[Attempt], unavailable: Mapping[Suite, str]) -> Account:
    found, waivers = Account(), dict(bench.context.options.not_run)
    changed = [path for path in change.paths if not is_prose(path)]
    folders = _project_folders(bench.contents.ids)

    def left_out(name: str, what: str, *, could_see: bool) -> None:
        if name in waivers:
            found.notes.append(f"Waived: {name} did not run ({waivers[name]}).")
        elif could_see:
            found.reasons.append(what)
        else:
            found.notes.append(f"Not run, and out of the change's reach: {name}.")

    for suite, problem in unavailable.items():
        tests = _Tests(suite.folder, _language(suite.runner.suffixes[0]) if suite.runner.suffixes else "")
        if attempts and suite.folder:
            left_out(suite.folder, problem, could_see=_could_see(tests, changed, folders, bench.suites))
        else:
            found.reasons.append(problem)
    for tests, files in _unrun(bench, attempts, unavailable, folders).items() if attempts else ():
        name = tests.folder if tests.folder else f"*.{tests.language}"
        what = f"No runner ran the tests of {name}, such as {files[0]}. {_WAY_OUT}, with the key {name}."
        left_out(name, what, could_see=_could_see(tests, changed, folders, bench.suites))
    for each in attempts:
        for step in each.setup.steps:
            if step.argv is None or step.command in waivers:
                what = f"`{step.command}`, a step of the test command, did not run. {_WAY_OUT}, with it as the key."
                tests = _Tests(each.suite.folder, _language(each.suite.runner.suffixes[0]))
                left_out(step.command, what, could_see=_could_see(tests, changed, folders, bench.suites))
        for source, copy in _stale_copies(bench, each, changed):
            found.unseen.append(source)
            found.reasons.append(
                f"The tests import an installed copy of {source}, from {copy}, and not the source. Install the "
                "project as editable or as a link (such as `pip install -e .`), then verify again."
            )
    return found


def _language(path: str) -> str:
    suffix = path.rpartition(".")[2]
    return _LANGUAGES.get(suffix, suffix)


def _project_folders(paths: Collection[str]) -> set[str]:
    return {path.rpartition("/")[0] + "/" for path in paths if "/" in path and _PROJECT.fullmatch(_name(path))}


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _home(path: str, folders: Collection[str]) -> str:
    """The folder of the innermost project that holds it."""
    while path := posixpath.dirname(path):
        if f"{path}/" in folders:
            return f"{path}/"
    return ""


def _unrun(
    bench: Bench, attempts: Sequence[Attempt], unavailable: Collection[Suite], folders: Collection[str]
) -> dict[_Tests, list[str]]:
    """The test files of each project and language in which no runner has met a single one."""
    excluded, found = bench.context.options.excluder(), dict[_Tests, list[str]]()
    for path in sorted(bench.contents.ids):
        # Rust keeps most tests inside its sources.
        is_named = _name(path) == "Cargo.toml" or (is_test(path) and is_code(path) and _NAMED_AS_TEST.search(path))
        if is_named and not (_NO_TESTS.search(path) or excluded(path) or is_test(home := _home(path, folders))):
            language = "rs" if path.endswith(".toml") else _language(path)
            found.setdefault(_Tests(home, language), []).append(path)
    met = set[_Tests]()
    for each in attempts:
        files = {unit.file for unit in each.ledger.units.values() if unit.file and unit.kind in ("test", "file")}
        met.update(_Tests(_home(file, folders), _language(file)) for file in files)
    suites = [*unavailable, *(each.suite for each in attempts)]
    met.update(_Tests(suite.folder, _language(suffix)) for suite in suites for suffix in suite.runner.suffixes)
    # What a suite cannot tell of, such as one that has crashed or is not traced, is taken to be its own.
    vague = [*unavailable, *(each.suite for each in attempts if not (each.ledger.traces and each.is_finished))]
    return {
        tests: files
        for tests, files in found.items()
        if tests not in met
        and not any(
            tests.folder.startswith(suite.folder) and tests.language in map(_language, suite.runner.suffixes)
            for suite in vague
        )
    }


def _could_see(tests: _Tests, changed: Collection[str], folders: Collection[str], suites: Sequence[Suite]) -> bool:
    """Code of their language, and any data that is not another project's."""
    others = tuple(suffix for suite in suites for suffix in suite.runner.suffixes)
    for path in changed:
        is_inside = path.startswith(tests.folder)
        if not is_code(path):
            if is_inside or not _home(path, folders):
                return True
        elif _language(path) == tests.language or (is_inside and (tests.folder or not path.endswith(others))):
            return True
    return False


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
