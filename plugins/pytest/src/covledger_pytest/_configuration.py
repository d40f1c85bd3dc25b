"""What a folder's own pytest configuration says about where tests are."""

import configparser
import shlex
import tomllib
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from attrs import frozen

from covledger.api import SourceTree, decode

OWN_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_SHARED_FILES = ("pyproject.toml", "tox.ini", "setup.cfg")


@frozen
class Configuration:
    settings: Mapping[str, object]

    def words(self, name: str) -> list[str]:
        given = self.settings.get(name, "")
        try:
            return list(map(str, given)) if isinstance(given, list) else shlex.split(str(given))
        except ValueError:
            return []

    def flag(self, *names: str) -> list[str]:
        """Its values in `addopts`."""
        words = [part for word in self.words("addopts") for part in word.split("=", 1)]
        return [value for name, value in pairwise(words) if name in names]


def read(folder: Path, name: str) -> str:
    return decode(SourceTree(folder, [name]).read(name) or b"").removeprefix("\ufeff")


def configuration(folder: Path) -> Configuration | None:
    """In pytest's order of files."""
    for name in (*OWN_FILES, *_SHARED_FILES):
        if (folder / name).is_file():
            settings = _settings(name, read(folder, name))
            if settings is not None or name in OWN_FILES:
                return Configuration(settings or {})
    return None


def collects_more(folder: Path) -> bool:
    """Whether it may find tests in files that are not named as usual."""
    if (found := configuration(folder)) is None:
        return False
    return bool(found.words("python_files")) or any(word.startswith("--doctest") for word in found.words("addopts"))


def _settings(name: str, text: str) -> Mapping[str, object] | None:
    try:
        if name.endswith(".toml"):
            document = tomllib.loads(text)
            found = (document if name in OWN_FILES else document.get("tool", {})).get("pytest")
            return None if found is None else dict(found.get("ini_options", found))
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
    except (ValueError, TypeError, AttributeError, configparser.Error):
        # pytest will say what is wrong with it.
        return {} if "pytest" in text else None
    section = "tool:pytest" if name == "setup.cfg" else "pytest"
    return dict(parser[section]) if parser.has_section(section) else None
