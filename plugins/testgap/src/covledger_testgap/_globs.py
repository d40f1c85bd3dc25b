"""The globs of `--include` and `--exclude`."""

import re
from collections.abc import Callable, Sequence

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def globs(patterns: Sequence[str]) -> Callable[[str], bool]:
    """A test for whole paths."""

    def translate(pattern: str) -> str:
        parts = re.split(r"(\*\*/|\*\*|\*|\?)", re.sub(r"\*{3,}", "**", pattern.removeprefix("./")))
        return "".join(_WILDCARDS.get(part) or re.escape(part) for part in parts)

    expression = re.compile("|".join(map(translate, patterns)), re.DOTALL)
    return lambda path: bool(expression.fullmatch(path))
