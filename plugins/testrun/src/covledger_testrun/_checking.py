"""What a caller may put on a runner's command line."""

import os
from collections.abc import Sequence
from pathlib import Path

from covledger.api import CovledgerError, Runner, invalid_argument, quote
from covledger.api.services import RunnerOption

from ._choosing import Choice

# A leading @ makes some runners read more arguments from a file.
_OPTION_STARTS = ("-", "@")


def confined(choice: Choice, selector: str, argument: str) -> str:
    """The selector with its file relative to the project's top, which it may not leave."""
    file, separator, name = selector.partition("::")
    found = next((base / file for base in (choice.asked, choice.folder) if os.path.lexists(base / file)), None)
    place = Path(os.path.normpath(found or choice.folder / file))
    real = Path(os.path.realpath(found or place))
    if not real.is_relative_to(choice.folder):
        cause = f"{argument} {quote(selector, 200)} leads outside the project {choice.folder}."
        raise CovledgerError("path-outside-repository", cause, "Name tests of the project, or give another path.")
    if (found and file) or Path(file).is_absolute():
        file = (place if place.is_relative_to(choice.folder) else real).relative_to(choice.folder).as_posix()
    if not file.strip() or file.startswith(_OPTION_STARTS) or selector.lstrip().startswith(_OPTION_STARTS):
        cause = f"{argument} {quote(selector)} must begin with a file, a folder or a module."
        raise invalid_argument(cause, "Flags go in extra_args.")
    return file + separator + name


def allowed_options(runner: Runner, choice: Choice, words: Sequence[str]) -> tuple[tuple[str, str | None], ...]:
    known = {name: option for option in runner.options for name in option.names}
    left, options = list(words), list[tuple[str, str | None]]()
    while left:
        word = left.pop(0)
        name, equals, value = word.partition("=")
        if name not in known and (short := known.get(word[:2])):
            # One word may hold a short flag and its value, or several short flags.
            name, equals, value = word[:2], "=" if short.value else "", word[2:]
            if not short.value:
                left.insert(0, f"-{value}")
        if (option := known.get(name)) is None or (equals and not option.value):
            listed = ", ".join(_usage(each) for each in runner.options) or "none"
            hint = "" if word.startswith("-") else " A selector is an argument of its own, before the flags."
            if word.startswith("--cov"):
                hint += " For coverage, use coverage_summary or `covledger test coverage`."
            cause = f"extra_args may not hold {quote(word)}."
            raise CovledgerError("flag-refused", cause, f"{runner.name} allows: {listed}.{hint}")
        if option.value and not equals:
            value = left.pop(0) if left else ""
        options.append((option.names[-1], _value(option, name, value, choice) if option.value else None))
    return tuple(options)


def _usage(option: RunnerOption) -> str:
    return "/".join(option.names) + (f" {'|'.join(option.choices) or option.value.upper()}" if option.value else "")


def _value(option: RunnerOption, name: str, value: str, choice: Choice) -> str:
    fits = (
        value in option.choices if option.choices else option.value != "number" or (value.isascii() and value.isdigit())
    )
    if not fits or not value.strip() or value.startswith(_OPTION_STARTS):
        raise CovledgerError("flag-refused", f"{name} cannot take {quote(value)}.", f"Write it as {_usage(option)}.")
    return confined(choice, value, name) if option.value == "path" else value


def is_selecting(runner: Runner, name: str) -> bool:
    return any(option.selects for option in runner.options if name in option.names)
