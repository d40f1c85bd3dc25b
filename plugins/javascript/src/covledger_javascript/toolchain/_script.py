"""Reads the `test` script for how it starts the runner, and for what else it does. No part of it is executed."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path

from attrs import Factory, define, evolve, frozen

from ._packages import section, up_to
from ._shell import Phrase, expand, matches, phrases
from ._starts import start_of

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_MOST_FOLLOWED = 200
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SEQUENCERS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_QUIET = ("-s", "--silent", "--if-present", "--no-install", "--yes")
# Words before a program that change nothing about how it runs here.
_TRANSPARENT = (*_MANAGERS, *_QUIET, "cross-env", "env", "npx", "pnpx", "bunx", "exec", "run", "run-script", "--")


@frozen
class Command:
    """A command of the script that names no further script."""

    text: str
    words: tuple[str, ...]
    """From the program on, expanded."""
    variables: Mapping[str, str]
    folder: Path
    certain: bool = True
    """`words` say all that it does, and it always runs."""
    redirected: bool = False
    decisive: bool = True
    """The script fails if it does."""


@define
class Script:
    folder: Path
    """Where the runner starts."""
    found: bool = False
    variables: Mapping[str, str] = Factory(dict)
    node_flags: Sequence[str] = ()
    arguments: Sequence[str] = ()
    others: list[Command] = Factory(list)
    """The script's other commands, and a wrapper around the runner."""

    def command(self, package: str) -> tuple[str, ...]:
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        program = ["node", *self.node_flags, f"node_modules/.bin/{package}"] if self.node_flags else ["npx", package]
        return (*(["env", *variables] if variables else []), *program, *self.arguments)


def read_script(folder: Path, package: str, environment: Mapping[str, str]) -> Script:
    script = Script(folder)
    for command in _Reader(environment).follow("test", Command("", (), {}, folder), ()):
        if script.found or not (start := start_of(package, command.words)):
            script.others.append(command)
            continue
        if start.wrapper:
            script.others.append(evolve(command, text=shlex.join(start.wrapper), words=start.wrapper))
        script.found, script.folder, script.variables = True, command.folder, command.variables
        script.node_flags, script.arguments = start.node_flags, start.arguments
    return script


def variables_for(root: Path, folder: Path, own: Mapping[str, str], environment: Mapping[str, str]) -> dict[str, str]:
    """What a command with the variables `own` gets over `environment`."""
    # As under `npm test`, it can call the programs that the project's packages bring.
    programs = [str(at / "node_modules" / ".bin") for at in up_to(root, folder)]
    variables = {**own, "PATH": os.pathsep.join([*programs, own.get("PATH", environment.get("PATH", ""))])}
    inherited = environment.get("NODE_OPTIONS", "")
    if "NODE_OPTIONS" in own and inherited not in own["NODE_OPTIONS"]:
        variables["NODE_OPTIONS"] = f"{inherited} {own['NODE_OPTIONS']}"
    return variables


@define
class _Reader:
    environment: Mapping[str, str]
    followed: int = 0

    def follow(self, name: str, call: Command, callers: tuple[tuple[Path, str], ...]) -> Iterator[Command]:
        """The commands of a script and of those before and after it. `call.words` are added to its last."""
        scripts, callers = section(call.folder, "scripts"), (*callers, (call.folder, name))
        self.followed += 1
        for each in (f"pre{name}", name, f"post{name}"):
            yield from self._read(scripts.get(each, ""), call if each == name else evolve(call, words=()), callers)

    def _read(self, text: str, call: Command, callers: tuple[tuple[Path, str], ...]) -> Iterator[Command]:
        folder, variables, certain, strict = call.folder, dict(call.variables), call.certain, False
        written = list(phrases(text))
        for at, phrase in enumerate(written):
            known = {**self.environment, "PWD": str(folder), **variables}
            words = [each for word in phrase.words for each in matches(word, folder) or [expand(word, known)]]
            extra = call.words if phrase is written[-1] else ()
            # After a subshell or a condition, nobody knows where a command runs, or whether.
            certain &= not phrase.needs_shell and words[0] not in ("if", "for", "while", "case", "{", "!", "[", "test")
            if words[0] == "cd" and len(words) == 2 and os.path.isdir(folder / words[1]):  # noqa: PTH112 (it never raises)
                folder = Path(os.path.normpath(folder / words[1]))
            elif words[0] == "export" or (all(map(_ASSIGNMENT.fullmatch, words)) and not phrase.needs_shell):
                variables |= _assignments(words)
            elif words[0] == "set":
                strict |= any(re.fullmatch(r"-\w*e\w*", word) for word in words)
            else:
                certain &= words[0] not in ("cd", "pushd", "source", ".")
                start = next((at for at, word in enumerate(words) if not _is_prefix(word)), 0)
                command = Command(
                    " ".join([*phrase.words, *map(shlex.quote, extra)]),
                    (*words[start:], *extra),
                    variables | _assignments(words[:start]),
                    folder,
                    certain=certain and not (at and written[at - 1].then in ("|", "||")),
                    redirected=phrase.redirected,
                    decisive=call.decisive and _is_decisive(written[at:], strict=strict),
                )
                yield from self._resolve(words[:start], command, callers)

    def _resolve(self, prefix: list[str], command: Command, callers: tuple[tuple[Path, str], ...]) -> Iterator[Command]:
        names, extra = _called(prefix, command.words, section(command.folder, "scripts"))
        # Scripts that name each other by patterns can be followed in more orders than there is time for.
        if not names or self.followed > _MOST_FOLLOWED or any((command.folder, name) in callers for name in names):
            yield command
            return
        for name in names:
            yield from self.follow(name, evolve(command, words=extra), callers)


def _called(prefix: list[str], words: tuple[str, ...], scripts: Mapping[str, str]) -> tuple[list[str], tuple[str, ...]]:
    """The scripts of this package that a command runs, and the arguments that it passes on."""
    if words[0] in _SEQUENCERS:
        found = [[name for name in scripts if _fits(name, word)] for word in words[1:] if not word.startswith("-")]
        return [name for names in found for name in names] if all(found) else [], ()
    if words[:2] == ("node", "--run") and len(words) > 2:
        prefix, words = ["npm"], words[2:]
    if words[0] not in scripts or "exec" in prefix or not any(word in _MANAGERS for word in prefix):
        return [], ()
    rest = [word for word in words[1:] if word not in _QUIET]
    own = rest[: rest.index("--")] if "--" in rest else rest
    # Such as `--workspaces` or `--prefix`, which run the scripts of other packages.
    if "npm" in prefix and any(re.match(r"-w|--(ws|workspace|prefix)", word) for word in own):
        return [], ()
    if "npm" in prefix:
        # npm keeps the flags before `--` for itself.
        rest = [word for word in own if not word.startswith("-")] + rest[len(own) :]
    return [words[0]], tuple(word for word in rest if word != "--")


def _fits(name: str, pattern: str) -> bool:
    """As for npm-run-all, only `**` goes past a colon."""
    return fnmatchcase(name, pattern) and ("**" in pattern or name.count(":") == pattern.count(":"))


def _is_decisive(rest: Sequence[Phrase], *, strict: bool) -> bool:
    """Whether the failure of the first of these commands is that of the script."""
    if rest[0].then == "|":
        return strict
    for phrase, following in pairwise(rest):
        if phrase.then == "||":
            return following.words[0] not in ("true", ":", "echo") and following.words != ["exit", "0"]
        if phrase.then == ";":
            # It may keep the status for later, as in `status=$?`.
            return strict or any("$?" in word for word in following.words)
    return True


def _is_prefix(word: str) -> bool:
    return word in _TRANSPARENT or _ASSIGNMENT.fullmatch(word) is not None


def _assignments(words: Sequence[str]) -> dict[str, str]:
    return {found[1]: found[2] for word in words if (found := _ASSIGNMENT.fullmatch(word))}
