"""Signs of pytest in a folder's files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from covledger.api import SourceTree, decode
from covledger.api.services import Detection, Site
from covledger_python_api import Pythons

_OWN_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_SECTION = re.compile(r"(?m)^[ \t]*+(\[(?:tool[.:])?pytest(?:\.ini_options)?\])")
_SHARED_FILES = ("pyproject.toml", "tox.ini", "setup.cfg")
_NEEDS = (*_SHARED_FILES, "setup.py", "Pipfile", "noxfile.py", "tox.toml", "Makefile", "environment.yml")
_LISTS = ("*requirements*.txt", "*requirements*.in", "requirements/*.txt", "requirements/*.in")
# Not in a comment, and not part of another name, such as .pytest_cache or flake8-pytest-style.
_MENTION = re.compile(r"(?m)^[^#\n]*?(?<![\w./-])pytest(?![\w.])")


def detect(site: Site) -> Detection | None:
    declared, survey = list(_declarations(site.folder)), site.service(Pythons).survey(site)
    plain = survey.plain and survey.plain + (
        " exists" if survey.plain.endswith("conftest.py") else " has pytest-style tests"
    )
    if declared:
        return Detection(3, (*declared[:3], *filter(None, [plain])))
    return Detection(2 if survey.is_top else 1, (plain,)) if plain else None


def _declarations(folder: Path) -> Iterator[str]:
    yield from (f"{name} exists" for name in _OWN_FILES if os.path.lexists(folder / name))
    for file in [*(folder / name for name in _NEEDS), *(file for each in _LISTS for file in sorted(folder.glob(each)))]:
        name = file.relative_to(folder).as_posix()
        text = decode(SourceTree(folder, [name]).read(name) or b"").removeprefix("\ufeff")
        if name in _SHARED_FILES and (section := _SECTION.search(text)):
            yield f"{name} has {section[1]}"
        elif "pytest" in text and _MENTION.search(text):
            yield f"{name} names pytest"
