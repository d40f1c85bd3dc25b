"""The `suites` of a repository's options, which take the place of detection."""

import posixpath
import shlex

from attrs import frozen

from covledger.api import Option

_KEYS = ("folder", "runner", "args", "requires", "command", "name")
_EXAMPLE = '[{ folder = "api", runner = "NAME", args = ["-x"], requires = ["DATABASE_URL"] }, { command = "NAME" }]'


@frozen
class Listed:
    folder: str = ""
    """From the checkout's top, with a final slash; empty for the top itself."""
    runner: str | None = None
    """By default, the one that is detected there."""
    args: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    """The variables without which it must not run."""
    command: str | None = None
    """The name of a registered command, in place of a runner."""
    name: str = ""


def _read(value: object) -> tuple[Listed, ...]:
    if not (isinstance(value, list) and all(isinstance(each, dict) for each in value)):
        raise ValueError(f"must be a list of tables, such as {_EXAMPLE}")
    return tuple(map(_read_one, value))


def _read_one(table: dict[str, object]) -> Listed:
    if unknown := sorted(table.keys() - set(_KEYS)):
        raise ValueError(f"has the key {unknown[0]!r}, and knows only {', '.join(_KEYS)}")
    if "command" in table and not table.keys().isdisjoint(("folder", "runner", "args")):
        raise ValueError("must give a command no folder, runner or args, since it runs as it was approved")
    folder = posixpath.normpath(_text(table, "folder").replace("\\", "/"))
    if folder.startswith("/") or folder.split("/")[0] == "..":
        raise ValueError(f"must name folders from the repository's top, and {folder!r} is outside it")
    return Listed(
        folder="" if folder == "." else f"{folder}/",
        runner=_text(table, "runner") or None,
        args=_words(table, "args"),
        requires=_words(table, "requires"),
        command=_text(table, "command") or None,
        name=_text(table, "name"),
    )


def _text(table: dict[str, object], key: str) -> str:
    if not isinstance(value := table.get(key, ""), str):
        raise ValueError(f"must give {key} as text")
    return value


def _words(table: dict[str, object], key: str) -> tuple[str, ...]:
    value = table.get(key, [])
    try:
        words = shlex.split(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError(f"has a quote in {key} that is never closed") from None
    if not (isinstance(words, list) and all(isinstance(each, str) for each in words)):
        raise ValueError(f"must give {key} as a list of words")
    return tuple(words)


SUITES: Option[tuple[Listed, ...]] = Option("suites", "The test suites, where detection is wrong.", _read, ())
