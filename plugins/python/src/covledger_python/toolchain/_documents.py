"""A project's files as text and as tables. One that is absent or broken is empty: its own tool will say why."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_LONGEST = 256 * 1024


def read_text(file: Path) -> str:
    try:
        if not file.is_file():
            return ""
        with file.open("rb") as stream:
            return stream.read(_LONGEST).decode("utf-8-sig", "replace")
    except OSError:
        return ""


def read_toml(file: Path) -> Mapping[str, Any]:
    try:
        return tomllib.loads(read_text(file))
    except (ValueError, RecursionError):
        return {}


def value(document: object, *keys: str) -> object:
    for key in keys:
        document = document.get(key) if isinstance(document, Mapping) else None
    return document


def table(document: object, *keys: str) -> Mapping[str, Any]:
    return found if isinstance(found := value(document, *keys), Mapping) else {}


def text(document: object, *keys: str) -> str:
    return found if isinstance(found := value(document, *keys), str) else ""


def texts(document: object, *keys: str) -> list[str]:
    found = value(document, *keys)
    return [each for each in found if isinstance(each, str)] if isinstance(found, list) else []
