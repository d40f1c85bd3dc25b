"""What kinds of Python test a folder has, from a bounded look at its files."""

import os
import re
from collections import deque
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from covledger_python_api import Survey

from ._documents import read_text

_TOPS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "tox.ini")
_TEST_FILE = re.compile(r"(?:test.*|.*_test|conftest)\.py")
_CASE = re.compile(r"(?m)^[ \t]*(?:class \w+\([^)]*TestCase\b|def load_tests\(|(?:import|from) unittest\b)")
_METHOD = re.compile(r"(?m)^class \w+\([^)]+\):(?s:.*?)^[ \t]+(?:async )?def test")
_STYLE = re.compile(r"(?m)^(?:(?:async )?def test(?!_suite\b|_main\b)|[ \t]*(?:import|from) pytest\b)")
_PLAIN_CLASS = re.compile(r"(?m)^class Test\w*(?:\((?:object)?\))?:")
_SKIPPED = frozenset({"node_modules", "site-packages", "__pycache__", "build", "dist", "target", "vendor"})
# An environment, or a project of its own.
_APART = frozenset({"pyvenv.cfg", "conda-meta", "pyproject.toml", "setup.py"})
_MOST_FOLDERS, _MOST_FILES = 1000, 200


def survey(folder: Path, projects: Collection[Path]) -> Survey:
    """`projects` are passed over."""
    is_top, cases = any(os.path.lexists(folder / name) for name in _TOPS), None
    for file in islice(_test_files(folder, projects), _MOST_FILES):
        text, name = read_text(file), file.relative_to(folder).as_posix()
        # Beside a TestCase, a plain class is usually a mixin.
        if file.name == "conftest.py" or _STYLE.search(text) or (_PLAIN_CLASS.search(text) and "TestCase" not in text):
            return Survey(is_top, name, cases)
        if not cases and (_CASE.search(text) or _METHOD.search(text)):
            cases = name
    return Survey(is_top, None, cases)


def _test_files(top: Path, projects: Collection[Path]) -> Iterator[Path]:
    """Shallow ones first, and those in test folders before all."""
    queue = deque([top])
    for _ in range(_MOST_FOLDERS):
        if not queue:
            return
        folder = queue.popleft()
        _, subfolders, names = next(os.walk(folder), ("", [], []))
        if folder in projects or (folder != top and not _APART.isdisjoint([*names, *subfolders])):
            continue
        yield from (folder / name for name in sorted(filter(_TEST_FILE.fullmatch, names)))
        for name in sorted(subfolders):
            if not (name.startswith(".") or name in _SKIPPED or (folder / name).is_symlink()):
                (queue.appendleft if name.startswith("test") else queue.append)(folder / name)
