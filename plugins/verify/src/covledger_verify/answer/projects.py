"""The projects of a checkout that have tests, by their files' names alone, whether or not a runner knows them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection

from attrs import frozen

from covledger.api import Roles

_NO_TESTS = re.compile(
    r"(?:^|/)(?:\.[^/]*|examples?|samples?|fixtures?|__fixtures__|test_?data|templates?|docs?|_?vendor|third_party)/"
)
# Some runners take every file in this folder.
_IN_TEST_FOLDER = re.compile(r"(?:^|/)test/[^/]*$")


@frozen(cache_hash=True)
class Project:
    folder: str
    """With a final slash, and empty for the checkout's top."""
    language: str
    """The family of its languages."""


class Projects:
    def __init__(self, paths: Collection[str], roles: Roles) -> None:
        self._paths, self._roles, self._languages = paths, roles, defaultdict[str, set[str]](set)
        self._with_inline_tests: dict[str, Project] = {}
        self._known: dict[tuple[str, str], Project | None] = {}
        for path in paths:
            for naming in roles.projects_marked_by(path):
                folder = path[: path.rfind("/") + 1]
                self._languages[folder].add(naming.family)
                if naming.has_inline_tests:
                    self._with_inline_tests[path] = Project(folder, naming.family)

    def folder_of(self, path: str) -> str:
        """That of the innermost project which holds it, of any language."""
        return next((folder for folder in _above(path) if folder in self._languages), "")

    def of_code(self, path: str) -> Project | None:
        if (key := (path[: path.rfind("/") + 1], language := self._roles.family(path))) not in self._known:
            folders = (folder for folder in _above(path) if language in self._languages.get(folder, ()))
            self._known[key] = next((Project(folder, language) for folder in folders), None)
        return self._known[key]

    @property
    def possible(self) -> set[Project]:
        return {Project(folder, language) for folder, languages in self._languages.items() for language in languages}

    def test_files(self, is_excluded: Callable[[str], bool]) -> dict[Project, list[str]]:
        """Without samples, and without projects that are themselves a test's input."""
        found, roles = defaultdict(list), self._roles
        for path in sorted(self._paths):
            project = self._with_inline_tests.get(path)
            if not project and roles.is_code(path) and (roles.holds_tests(path) or _IN_TEST_FOLDER.search(path)):
                project = self.of_code(path)
            if project and not (_NO_TESTS.search(path) or is_excluded(path) or roles.is_test(project.folder)):
                found[project].append(path)
        return found


def _above(path: str) -> list[str]:
    parts = path.split("/")[:-1]
    return ["".join(f"{part}/" for part in parts[:count]) for count in range(len(parts), -1, -1)]
