"""The flags that a project's test command gives its runner, without which the tests would be fewer or laxer."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from covledger.api import CovledgerError, Runner
from covledger_testrun_api.recipes import UNKNOWN, read_recipes

from ._checking import allowed_options
from ._choosing import Choice

# What follows runs in another folder, or on another machine.
_ELSEWHERE = re.compile(r"\b(?:cd|echo|docker|podman|compose|ssh)\b")


def own_flags(runner: Runner, folder: Path) -> list[str]:
    """Those of the first line that starts it."""
    if not runner.typed_as:
        return []
    start = re.compile(rf"(?:^|[\s/]){re.escape(runner.typed_as)}(?=\s|$)([^;&|<>]*)")
    lines = [line for recipe in read_recipes(folder) for line in recipe.lines]
    for line in (*lines, *(runner.other_commands(folder) if runner.other_commands else ())):
        if (found := start.search(line)) and not _ELSEWHERE.search(line[: found.start()]):
            try:
                flags = list(_kept(runner, shlex.split(found[1], comments=True)))
                allowed_options(runner, Choice(folder, folder, ()), flags)
            except (ValueError, CovledgerError):
                return []
            return flags
    return []


def _kept(runner: Runner, words: Sequence[str]) -> Iterator[str]:
    kept = {name: option for option in runner.options if option.is_kept for name in option.names}
    for word, following in zip(words, [*words[1:], ""], strict=False):
        name, equals, value = word.partition("=")
        if name not in kept and word[:2] in kept:
            # As in -Werror.
            name, equals, value = word[:2], "=", word[2:]
        if (option := kept.get(name)) and option.value:
            if (value := value if equals else following) and not UNKNOWN.search(value):
                yield f"{name}={value}"
        elif option and not equals:
            yield name
