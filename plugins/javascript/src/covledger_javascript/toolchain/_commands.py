"""The commands of a package's `test` script, and of the scripts that it runs. No part of it is executed."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path

from attrs import define, evolve, field, frozen

from covledger.api.services import Site

from ._delegation import MANAGERS, Delegation, find_delegation
from ._packages import manager_of, section, up_to
from ._shell import Phrase, expand, matches, phrases
from ._starts import METERS

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_MOST_FOLLOWED = 3000
_SEQUENCERS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_QUIET = ("-s", "--silent", "--if-present", "--no-install", "--yes")
# Words before a program that change nothing about how it runs here.
_TRANSPARENT = (*MANAGERS, *_QUIET, "cross-env", "env", "npx", "pnpx", "bunx", "exec", "run", "run-script", "--")

Callers = tuple[tuple[Path, str], ...]


@frozen(eq=False)
class Command:
    text: str
    """As a shell would take it."""
    words: tuple[str, ...]
    """From the program on, expanded."""
    variables: Mapping[str, str]
    folder: Path
    package: Path
    """The one whose script has it."""
    certain: bool = True
    """`words` say all that it does, and it always runs."""
    redirected: bool = False
    decisive: bool = True
    """The script fails if it does."""
    then: str = ""
    """The operator that follows it."""
    parts: tuple["Command", ...] = field(default=(), repr=False)
    """The commands of the scripts that it runs."""

    def leaves(self) -> Iterator["Command"]:
        """Those that run no further script."""
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.leaves()


def commands_of(site: Site, package: Path) -> tuple[Command, ...]:
    def read() -> tuple[Command, ...]:
        return tuple(_Reader(site).follow("test", Command("", (), {}, package, package), ()))

    return site.remember(("test script", package, hash(frozenset(site.environment.items()))), read)


@define
class _Reader:
    site: Site
    followed: int = 0

    def follow(self, name: str, call: Command, callers: Callers) -> Iterator[Command]:
        """The commands of a script and of those before and after it. `call.words` are added to its last."""
        scripts, callers = section(call.folder, "scripts"), (*callers, (call.folder, name))
        call = evolve(call, package=call.folder)
        self.followed += 1
        # Yarn has run no such scripts since version 2.
        has_hooks = not any((each / ".yarnrc.yml").exists() for each in up_to(self.site.root, call.folder))
        for each in (f"pre{name}", name, f"post{name}"):
            if each == name:
                yield from self._read(scripts.get(name, ""), call, callers)
            elif each in scripts and has_hooks:
                hook = self._call_of(each, evolve(call, words=()))
                yield from _with_parts(hook, self._read(scripts[each], hook, callers))

    def _call_of(self, name: str, call: Command) -> Command:
        """How the package manager would be asked for a script that no command names."""
        manager = manager_of(self.site.root, call.folder)
        arguments = ["--", *call.words] if call.words and manager == "npm" else call.words
        return evolve(call, text=shlex.join([manager, "run", name, *arguments]), then="", redirected=False)

    def _read(self, text: str, call: Command, callers: Callers) -> Iterator[Command]:
        folder, variables, certain, strict = call.folder, dict(call.variables), call.certain, False
        written = list(phrases(text))
        for at, phrase in enumerate(written):
            known = {**self.site.environment, "PWD": str(folder), **variables}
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
                    " ".join([*phrase.words, *map(shlex.quote, extra), *phrase.redirections]),
                    (*words[start:], *extra),
                    variables | _assignments(words[:start]),
                    folder,
                    call.package,
                    certain=certain and not (at and written[at - 1].then in ("|", "||")),
                    redirected=phrase.redirected,
                    decisive=call.decisive and _is_decisive(written[at:], strict=strict),
                    then=phrase.then,
                )
                yield from self._resolve(words[:start], command, callers)

    def _resolve(self, prefix: list[str], command: Command, callers: Callers) -> Iterator[Command]:
        if metered := self._metered(command, callers):
            yield metered
            return
        delegation = find_delegation(self.site, prefix, command.words, command.folder)
        names, extra = _called(prefix, command.words, section(command.folder, "scripts"))
        calls = delegation.calls if delegation else [(command.folder, name) for name in names]
        # Scripts that name each other by patterns can be followed in more orders than there is time for.
        if not calls or self.followed > _MOST_FOLLOWED or any(each in callers for each in calls):
            yield command
        elif delegation:
            yield from _with_parts(command, self._delegate(delegation, command, callers))
        else:
            call = evolve(command, words=extra)
            yield from _with_parts(command, (each for name in names for each in self._run(name, call, callers, names)))

    def _metered(self, command: Command, callers: Callers) -> Command | None:
        """`c8 npm run unit`, as c8 around the one command of that script."""
        words = command.words
        at = next((at for at, word in enumerate(words) if word in MANAGERS), 0) if words[0] in METERS else 0
        if not (start := at and next((each for each in range(at, len(words)) if not _is_prefix(words[each])), 0)):
            return None
        resolved = self._resolve(list(words[at:start]), evolve(command, words=words[start:]), callers)
        leaves = [leaf for each in resolved for leaf in each.leaves()]
        if len(leaves) != 1 or leaves[0].folder != command.folder:
            return None
        return evolve(command, words=(*words[:at], *leaves[0].words), variables=leaves[0].variables)

    def _run(self, name: str, call: Command, callers: Callers, names: Sequence[str]) -> Iterator[Command]:
        """One of several scripts is a command of its own, so that it can be run without the others."""
        parts = self.follow(name, call, callers)
        return _with_parts(self._call_of(name, call), parts) if names[1:] else parts

    def _delegate(self, delegation: Delegation, command: Command, callers: Callers) -> Iterator[Command]:
        if delegation.builds:
            words = ("turbo", "run", *delegation.builds)
            yield evolve(command, text=shlex.join(words), words=words, then="", redirected=False)
        for package, name in delegation.calls:
            call = evolve(command, folder=package, package=package, words=delegation.arguments)
            yield from _with_parts(self._call_of(name, call), self.follow(name, call, callers))


def _with_parts(command: Command, parts: Iterator[Command]) -> Iterator[Command]:
    """Nothing, for a script that is empty."""
    if found := tuple(parts):
        yield evolve(command, parts=found)


def _called(prefix: list[str], words: tuple[str, ...], scripts: Mapping[str, str]) -> tuple[list[str], tuple[str, ...]]:
    """The scripts of this package that a command runs, and the arguments that it passes on."""
    if words[0] in _SEQUENCERS:
        found = [[name for name in scripts if _fits(name, word)] for word in words[1:] if not word.startswith("-")]
        return [name for names in found for name in names] if all(found) else [], ()
    if words[:2] == ("node", "--run") and len(words) > 2:
        prefix, words = ["npm"], words[2:]
    if words[0] not in scripts or "exec" in prefix or not any(word in MANAGERS for word in prefix):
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
