"""The projects of a checkout that have tests, by their files' names alone, whether or not a runner knows them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection

from attrs import frozen

from covledger.api import is_code, is_test

# The suffixes of a language's files -> the names of the files at the top of its projects.
_KINDS = {
    "py": r"pyproject\.toml|setup\.py|setup\.cfg|pytest\.ini|tox\.ini|manage\.py",
    "js jsx mjs cjs ts tsx mts cts vue svelte": r"package\.json|deno\.jsonc?",
    "go": r"go\.mod",
    "rs": r"Cargo\.toml",
    "java kt scala groovy": r"pom\.xml|build\.gradle(?:\.kts)?|build\.sbt",
    "c cc cpp cxx h hh hpp": r"CMakeLists\.txt|meson\.build",
    "cs fs": r".*\.[cf]sproj",
    "rb": r"Rakefile|\.rspec|.*\.gemspec|Gemfile",
    "php": r"composer\.json",
    "ex exs": r"mix\.exs",
    "dart": r"pubspec\.yaml",
    "swift": r"Package\.swift",
}
_LANGUAGES = {suffix: kind.split()[0] for kind in _KINDS for suffix in kind.split()}
_TOP = re.compile("|".join(f"(?P<{kind.split()[0]}>{names})" for kind, names in _KINDS.items()))
_NAMED_AS_TEST = re.compile(
    r"(?:^|/)(?:test_[^/]*|tests?|[^/]*[._-](?:test|tests|spec)|[^/]*\wTests?)\.\w+$|(?:^|/)__tests__/"
    r"|(?:^|/)test/[^/]*\.[cm]?[jt]s$"
)
_NO_TESTS = re.compile(
    r"(?:^|/)(?:\.[^/]*|examples?|samples?|fixtures?|__fixtures__|test_?data|templates?|docs?|_?vendor|third_party)/"
)


@frozen
class Project:
    folder: str
    """With a final slash, and empty for the checkout's top."""
    language: str
    """Its usual suffix."""


def language_of(path: str) -> str:
    suffix = path.rpartition(".")[2]
    return _LANGUAGES.get(suffix, suffix)


class Projects:
    def __init__(self, paths: Collection[str]) -> None:
        self._paths, self._languages = paths, defaultdict[str, set[str]](set)
        for path in paths:
            name = path.rpartition("/")[2]
            if top := _TOP.fullmatch(name):
                self._languages[path.removesuffix(name)].add(str(top.lastgroup))

    def folder_of(self, path: str) -> str:
        """That of the innermost project which holds it, of any language."""
        return next((folder for folder in _above(path) if folder in self._languages), "")

    def of_code(self, path: str) -> Project | None:
        language = language_of(path)
        folders = (folder for folder in _above(path) if language in self._languages.get(folder, ()))
        return next((Project(folder, language) for folder in folders), None)

    def test_files(self, is_excluded: Callable[[str], bool]) -> dict[Project, list[str]]:
        """Without samples, and without projects that are themselves a test's input."""
        found = defaultdict(list)
        for path in sorted(self._paths):
            project = None
            if posixpath.basename(path) == "Cargo.toml":
                # Rust keeps most tests inside its sources.
                project = Project(path.removesuffix("Cargo.toml"), "rs")
            elif is_test(path) and is_code(path) and _NAMED_AS_TEST.search(path):
                project = self.of_code(path)
            if project and not (_NO_TESTS.search(path) or is_excluded(path) or is_test(project.folder)):
                found[project].append(path)
        return found


def _above(path: str) -> list[str]:
    parts = path.split("/")[:-1]
    return ["".join(f"{part}/" for part in parts[:count]) for count in range(len(parts), -1, -1)]
