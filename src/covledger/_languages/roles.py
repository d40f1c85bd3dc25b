"""What a file is for, by its path. It is plain data, so that a worker process can be sent it."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, final

from . import fallback
from .language import Language, Naming

Role = Literal["source", "test", "tool", "prose", "template", "data"]
"""Only sources and templates need a test. `tool` is configuration, CI, and code beside the product such as examples."""

# A verification asks the same of each file of a repository many times.
_remembered = lru_cache(1 << 17)


def _any(patterns: Iterable[str]) -> str:
    return "|".join(f"(?:{each})" for each in dict.fromkeys(patterns) if each) or "(?!)"


def _suffix(path: str) -> str:
    _, dot, extension = path.rpartition("/")[2].rpartition(".")
    return f".{extension.lower()}" if dot else ""


@final
class Roles:
    def __init__(self, languages: Iterable[Language]) -> None:
        """Host only."""
        self._code = set(fallback.CODE_SUFFIXES)
        self._namings: dict[str, Naming] = {}
        for language in languages:
            self._code.update(language.suffixes)
            if language.naming:
                self._namings.update(dict.fromkeys(language.suffixes, language.naming))
        namings = list(self._namings.values())
        self._support = _any([fallback.TEST_FOLDERS, *(each.test_support for each in namings)])
        self._configuration = _any(each.configuration for each in namings)
        self._dependencies = _any([fallback.LOCK_FILES, *(each.dependencies for each in namings)])
        self._tools = _any([fallback.TOOLS, self._configuration, self._dependencies, *(each.tools for each in namings)])
        self._top_tools = _any(each.top_tools for each in namings)
        self._projects = _any(each.projects for each in namings)
        self._leftovers = re.compile(_any([fallback.CACHES, *(each.leftovers for each in namings)]))
        self.environment_marks = frozenset(name for each in namings for name in each.environment_marks)
        """Host only."""

    @_remembered
    def of(self, path: str) -> Role:
        if self.is_test(path):
            return "test"
        if re.search(fallback.TEMPLATES, path) and not re.search(self._tools, path):
            return "template"
        if not self.is_code(path) and re.search(fallback.PROSE, path) and not self.lists_dependencies(path):
            return "prose"
        if re.search(self._tools, path) or self.is_tool_only_at_top(path):
            return "tool"
        return "source" if self.is_code(path) else "data"

    def is_tool_only_at_top(self, path: str) -> bool:
        """Whether a module of the product may have its name."""
        return bool(re.search(self._top_tools, path))

    def needs_test(self, path: str) -> bool:
        """A path that ends in a slash is a submodule with such files."""
        return path.endswith("/") or self.of(path) in ("source", "template")

    @_remembered
    def is_code(self, path: str) -> bool:
        """Whether a coverage tool could measure a file of this name."""
        if (suffix := _suffix(path)) not in self._code:
            return False
        naming = self._namings.get(suffix)
        return not (naming and naming.declarations and re.search(naming.declarations, path))

    @_remembered
    def is_test(self, path: str) -> bool:
        """By the runners' conventions alone, since a source that passes for a test would escape being measured."""
        return self.holds_tests(path) or bool(re.search(self._support, path))

    @_remembered
    def holds_tests(self, path: str) -> bool:
        """Whether a runner would look for tests in it."""
        naming = self._namings.get(_suffix(path))
        return bool(re.search(naming.test_files if naming and naming.test_files else fallback.TEST_FILES, path))

    def is_configuration(self, path: str) -> bool:
        """Whether any test may depend on it."""
        return bool(re.search(self._configuration, path))

    def lists_dependencies(self, path: str) -> bool:
        return bool(re.search(self._dependencies, path))

    def is_built(self, path: str) -> bool:
        """Whether it is where builds and reports are usually written."""
        return bool(re.search(fallback.BUILT, path))

    def is_leftover(self, path: str) -> bool:
        """Whether it is an installed package's or a tool's, and no part of the project. A folder ends in a slash."""
        return bool(self._leftovers.search(path))

    @_remembered
    def family(self, path: str) -> str:
        """The same for all the code that one suite can run. For an unknown language it is the suffix."""
        naming = self._namings.get(suffix := _suffix(path))
        return naming.family if naming else suffix.removeprefix(".")

    @_remembered
    def projects_marked_by(self, path: str) -> tuple[Naming, ...]:
        """The families of the projects at whose top it stands."""
        if not re.search(self._projects, path):
            return ()
        return tuple(each for each in set(self._namings.values()) if each.projects and re.search(each.projects, path))
