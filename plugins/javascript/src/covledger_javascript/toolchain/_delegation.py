"""Commands that run the scripts of other packages, such as `npm test --workspaces` and `turbo run test`."""

import os
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
from attrs import Factory, define, frozen

from covledger.api.services import Site

from ._packages import manifest, section
from ._workspaces import dependencies_first, members, needs_of, workspace_of

MANAGERS = ("npm", "pnpm", "yarn", "bun")
_ORCHESTRATORS = ("lerna", "turbo")
_TO_ALL = ("--workspaces", "-ws", "--ws", "workspaces", "-r", "--recursive", "recursive")
_CHOOSING = ("--workspace", "workspace", "--filter", "-F", "--scope", "--include", "--from")
_LEAVING_OUT = ("--ignore", "--exclude")
_TO_FOLDER = ("--prefix", "-C", "--dir", "--cwd")
_VALUED = ("--concurrency", "--workspace-concurrency", "-j", "--jobs", "--reporter", "--loglevel", "--ui")
_VERBS = ("run", "run-script", "foreach")
_ALIASES = {"t": "test", "tst": "test"}


@frozen
class Delegation:
    calls: list[tuple[Path, str]]
    """(package, script), in the order in which they run."""
    arguments: tuple[str, ...]
    builds: tuple[str, ...] = ()
    """The tasks that Turborepo runs first."""


@define
class _Request:
    program: str
    scripts: list[str] = Factory(list)
    arguments: list[str] = Factory(list)
    chosen: list[str] = Factory(list)
    left_out: list[str] = Factory(list)
    folder: str | None = None
    is_for_all: bool = False


def find_delegation(site: Site, prefix: Sequence[str], words: Sequence[str], folder: Path) -> Delegation | None:
    """`prefix` are the words before `words` that change nothing, among which is the package manager."""
    if words[0] in _ORCHESTRATORS:
        request = _read(_Request(words[0], is_for_all=True), words[1:])
    elif "exec" not in prefix and (manager := next((word for word in prefix if word in MANAGERS), None)):
        request = _read(_Request(manager), words)
    else:
        return None
    start = Path(os.path.normpath(folder / (request.folder or "")))
    top = workspace_of(site, start) if start.is_relative_to(site.root) else None
    if top and (request.is_for_all or request.chosen):
        packages = _wanted(request, top, members(site, top))
        packages = packages if request.program == "npm" else dependencies_first(packages)
    elif request.folder and start.is_relative_to(site.root):
        packages = [start]
    else:
        return None
    calls = [(each, name) for name in request.scripts for each in packages if name in section(each, "scripts")]
    builds = _needed_tasks(top, request.scripts) if top and request.program == "turbo" else ()
    return Delegation(calls, tuple(request.arguments), builds) if calls else None


def _read(request: _Request, words: Sequence[str]) -> _Request:
    left = iter(words)
    # These pass all that follows the script's name on to it.
    stops_at_script = request.program in ("pnpm", "yarn", "bun")
    for word in left:
        flag, equals, value = word.partition("=")
        if word == "--" or (request.scripts and stops_at_script):
            request.arguments = [each for each in (word, *left) if each != "--"]
        elif flag in _CHOOSING or (flag == "-w" and request.program == "npm"):
            name = value if equals else next(left, "")
            (request.left_out if name.startswith("!") else request.chosen).append(name.removeprefix("!"))
            request.is_for_all = True
        elif flag in _LEAVING_OUT:
            request.left_out.append(value if equals else next(left, ""))
        elif flag in _TO_FOLDER:
            request.folder = value if equals else next(left, "")
        elif flag in _TO_ALL:
            request.is_for_all = True
        elif flag in _VALUED and not equals:
            next(left, None)
        elif not (word.startswith("-") or word in _VERBS):
            request.scripts.append(_ALIASES.get(word, word))
    return request


def _wanted(request: _Request, top: Path, packages: Sequence[Path]) -> list[Path]:
    chosen = {each for selector in request.chosen or ["*"] for each in _selected(selector, top, packages)}
    left_out = {each for selector in request.left_out for each in _selected(selector, top, packages)}
    return [each for each in packages if each in chosen and each not in left_out]


def _selected(selector: str, top: Path, packages: Sequence[Path]) -> set[Path]:
    """`core...` adds what it depends on, `...core` what depends on it, and `^` leaves `core` itself out."""
    # What has changed since a commit is no reason to run fewer.
    pattern = re.sub(r"\^?\.\.\.\^?|\[.*\]|[{}]", "", selector).removeprefix("./").rstrip("/") or "*"
    named = {each for each in packages if _fits(pattern, top, each)}
    found = set() if "^" in selector else set(named)
    needs = needs_of(packages) if "..." in selector else {}
    if selector.endswith("..."):
        found |= _reached(named, needs)
    if selector.startswith("..."):
        found |= _reached(named, {each: [user for user in packages if each in needs[user]] for each in packages})
    return found


def _fits(pattern: str, top: Path, package: Path) -> bool:
    name, path = str(manifest(package).get("name", "")), package.relative_to(top)
    names = (name, name.rpartition("/")[2], path.as_posix(), path.parent.as_posix())
    return any(fnmatchcase(each, pattern) for each in names)


def _reached(starts: set[Path], links: Mapping[Path, Sequence[Path]]) -> set[Path]:
    found, waiting = set[Path](), list(starts)
    while waiting:
        fresh = set(links[waiting.pop()]) - found
        found |= fresh
        waiting += fresh
    return found


@frozen
class _Task:
    dependsOn: tuple[str, ...] = ()


@frozen
class _Turbo:
    tasks: dict[str, _Task] = Factory(dict)
    pipeline: dict[str, _Task] = Factory(dict)


def _needed_tasks(top: Path, scripts: Sequence[str]) -> tuple[str, ...]:
    try:
        text = re.sub(rb"(?m)^\s*//.*$", b"", (top / "turbo.json").read_bytes())
        settings = msgspec.json.decode(text, type=_Turbo)
    except (OSError, msgspec.MsgspecError):
        return ()
    tasks = settings.tasks | settings.pipeline
    needed = (each.removeprefix("^") for name in scripts for each in tasks.get(name, _Task()).dependsOn)
    return tuple(each for each in dict.fromkeys(needed) if each not in scripts)
