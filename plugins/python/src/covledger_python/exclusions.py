"""The patterns for lines that a project's coverage.py settings leave out."""

import posixpath
from collections.abc import Collection

_KEYS = ("exclude_lines", "exclude_also")
_SECTIONS = {".coveragerc": "report", "setup.cfg": "coverage:report", "tox.ini": "coverage:report"}


def exclusions(path: str, text: str) -> Collection[str]:
    """None for a file that is broken, which coverage.py then refuses too."""
    import configparser
    import tomllib

    name = posixpath.basename(path)
    try:
        if name in _SECTIONS:
            (parser := configparser.RawConfigParser()).read_string(text)
            return [line for key in _KEYS for line in parser.get(_SECTIONS[name], key, fallback="").split("\n") if line]
        if name == "pyproject.toml":
            report = tomllib.loads(text)["tool"]["coverage"]["report"]
            return [str(pattern) for key in _KEYS for pattern in report.get(key, ())]
    except (configparser.Error, ValueError, LookupError, TypeError, AttributeError):
        pass
    return ()
