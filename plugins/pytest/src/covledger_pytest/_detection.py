"""Signs of pytest in a folder's files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from covledger.api.services import Detection, Site
from covledger_python_api import Pythons

from ._configuration import OWN_FILES, collects_more, read
from ._members import apart, has_environment

_SECTION = re.compile(r"(?m)^[ \t]*+(\[(?:tool[.:])?pytest(?:\.ini_options)?\])")
_SHARED_FILES = ("pyproject.toml", "tox.ini", "setup.cfg")
_NEEDS = (*_SHARED_FILES, "setup.py", "Pipfile", "noxfile.py", "tox.toml", "Makefile", "environment.yml")
_LISTS = ("*requirements*.txt", "*requirements*.in", "requirements/*.txt", "requirements/*.in")
# Not in a comment, and not part of another name, such as .pytest_cache or flake8-pytest-style.
_MENTION = re.compile(r"(?m)^[^#\n]*?(?<![\w./-])pytest(?![\w.])")


def detect(site: Site) -> Detection | None:
    pythons = site.service(Pythons)
    declared, survey, layout = list(_declarations(site.folder)), pythons.survey(site), pythons.layout(site)
    left_out = apart(site)
    # A workspace's top, which only names the tools that its members use.
    if left_out and not (layout.own_tests(left_out) or survey.plain or collects_more(site.folder)):
        return None
    plain = survey.plain and survey.plain + (
        " exists" if survey.plain.endswith("conftest.py") else " has pytest-style tests"
    )
    if survey.is_top and survey.cases and not (declared or has_environment(site.folder)):
        declared = list(_inherited(site))
    if declared:
        return Detection(3, (*declared[:3], *filter(None, [plain])), layout.members(left_out))
    return Detection(2 if survey.is_top else 1, (plain,), layout.members(left_out)) if plain else None


def _inherited(site: Site) -> Iterator[str]:
    for folder in (each for each in site.folder.parents if each.is_relative_to(site.root)):
        yield from (f"{os.path.relpath(folder, site.folder)}/{each}" for each in _declarations(folder))


def _declarations(folder: Path) -> Iterator[str]:
    yield from (f"{name} exists" for name in OWN_FILES if os.path.lexists(folder / name))
    for file in [*(folder / name for name in _NEEDS), *(file for each in _LISTS for file in sorted(folder.glob(each)))]:
        name = file.relative_to(folder).as_posix()
        text = read(folder, name)
        if name in _SHARED_FILES and (section := _SECTION.search(text)):
            yield f"{name} has {section[1]}"
        elif "pytest" in text and _MENTION.search(text):
            yield f"{name} names pytest"
