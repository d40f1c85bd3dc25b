"""Reads the `test` script for how it starts the runner. No part of the script is executed."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from attrs import Factory, define

from ._packages import section

_WORD = re.compile(r"""(?:[^\s"'\\&|;]|\\.|"(?:[^"\\]|\\.)*"|'[^']*'|(?<=>)&)+|[&|;\n]+""")
_PIECE = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^"'\\]+)""")
_VARIABLE = re.compile(r"\\([\"$\\`])|\$(\w+)|\$\{(\w+)(?::?-([^}]{0,1000}+))?\}")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_REDIRECTION = re.compile(r"\d?[<>]++(.*)")
_MOST_FOLLOWED, _LONGEST_WORD = 200, 1 << 17
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SEQUENCERS = ("run-s", "run-p", "npm-run-all")
# Words before a program that change nothing about how it runs here.
_TRANSPARENT = (*_MANAGERS, "cross-env", "env", "npx", "pnpx", "bunx", "exec", "run", "--", "--no-install", "--yes")


@define
class Script:
    folder: Path
    """Where the runner starts."""
    found: bool = False
    variables: dict[str, str] = Factory(dict)
    node_flags: list[str] = Factory(list)
    arguments: list[str] = Factory(list)
    left_out: list[str] = Factory(list)
    """The script's other commands."""

    def command(self, package: str) -> tuple[str, ...]:
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        program = ["node", *self.node_flags, f"node_modules/.bin/{package}"] if self.node_flags else ["npx", package]
        return (*(["env", *variables] if variables else []), *program, *self.arguments)


def read_script(folder: Path, package: str, environment: Mapping[str, str]) -> Script:
    reader = _Reader(package, section(folder, "scripts"), {**environment, "PWD": str(folder)}, Script(folder))
    reader.follow("test", [], {}, folder, ())
    return reader.script


@define
class _Reader:
    package: str
    scripts: Mapping[str, str]
    environment: Mapping[str, str]
    script: Script
    followed: int = 0

    def follow(
        self, name: str, extra: list[str], variables: dict[str, str], folder: Path, callers: tuple[str, ...]
    ) -> None:
        # Scripts that name each other by patterns can be followed in more orders than there is time for.
        self.followed += 1
        if self.followed > _MOST_FOLLOWED:
            return
        if f"pre{name}" in self.scripts:
            self.script.left_out.append(self.scripts[f"pre{name}"])
        commands = list(_commands(self.scripts.get(name, "")))
        for raw in commands:
            words = [_expand(word, {**self.environment, **variables}) for word in raw]
            if words[0] == "cd" and len(words) == 2 and os.path.isdir(folder / words[1]):  # noqa: PTH112 (it never raises)
                folder = Path(os.path.normpath(folder / words[1]))
            elif words[0] == "export":
                variables = variables | _assignments(words)
            elif not self._take(words + (extra if raw is commands[-1] else []), variables, folder, (*callers, name)):
                self.script.left_out.append(" ".join(raw))
        if f"post{name}" in self.scripts:
            self.script.left_out.append(self.scripts[f"post{name}"])

    def _take(self, words: list[str], variables: dict[str, str], folder: Path, callers: tuple[str, ...]) -> bool:
        """Whether this command is the first to start the runner, itself or through other scripts."""
        if self.script.found:
            return False
        start = next((at for at, word in enumerate(words) if not _is_prefix(word)), len(words))
        prefix, rest = words[:start], words[start:]
        variables = variables | _assignments(prefix)
        if not rest:
            return False
        if called := [name for name in self._called(prefix, rest) if name not in callers]:
            extra = [] if rest[0] in _SEQUENCERS else [word for word in rest[1:] if word != "--"]
            before = len(self.script.left_out)
            for name in called:
                self.follow(name, extra, variables, folder, callers)
            if not self.script.found:
                del self.script.left_out[before:]
            return self.script.found
        at = next((at for at, word in enumerate(rest) if self._is_runner(word)), None)
        # `rimraf .cache/jest` and `echo jest` only mention it.
        if at is None or (at and rest[0] not in ("node", "c8", "nyc", "dotenv", "env-cmd") and rest[at - 1] != "--"):
            return False
        wrapper = rest[:at]
        if "node" in wrapper:
            self.script.node_flags = wrapper[wrapper.index("node") + 1 :]
            wrapper = wrapper[: wrapper.index("node")]
        if wrapper:
            self.script.left_out.append(shlex.join(wrapper))
        self.script.found, self.script.folder = True, folder
        self.script.variables, self.script.arguments = variables, rest[at + 1 :]
        return True

    def _called(self, prefix: list[str], rest: list[str]) -> list[str]:
        if rest[0] in _SEQUENCERS:
            return [name for pattern in rest[1:] for name in self.scripts if fnmatchcase(name, pattern)]
        by_manager = "exec" not in prefix and any(word in _MANAGERS for word in prefix)
        return [rest[0]] if by_manager and rest[0] in self.scripts else []

    def _is_runner(self, word: str) -> bool:
        return re.fullmatch(rf"(.*/)?{re.escape(self.package)}(\.[cm]?js)?", word) is not None


def _is_prefix(word: str) -> bool:
    return word in _TRANSPARENT or word in ("-s", "--silent") or _ASSIGNMENT.fullmatch(word) is not None


def _assignments(words: list[str]) -> dict[str, str]:
    return {found[1]: found[2] for word in words if (found := _ASSIGNMENT.fullmatch(word))}


def _commands(text: str) -> Iterator[list[str]]:
    """Each command's words, still quoted, without its redirections."""
    command: list[str] = []
    words = iter([*_WORD.findall(text), ";"])
    for word in words:
        if word[0] in "&|;\n":
            if command:
                yield command
            command = []
        elif redirection := _REDIRECTION.fullmatch(word):
            if not redirection[1]:
                next(words, None)
        else:
            command.append(word)


def _expand(word: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        return found[1] or variables.get(found[2] or found[3]) or found[4] or ""

    pieces = _PIECE.findall(word)
    parts = (single + escaped + _VARIABLE.sub(value, double + bare) for single, double, escaped, bare in pieces)
    return "".join(parts)[:_LONGEST_WORD]
