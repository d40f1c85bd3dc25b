"""Whether a command starts a runner, and how."""

import re
from collections.abc import Sequence

from attrs import frozen

RUNNERS = ("jest", "vitest")
"""The standard runners' names, by which `start_of` knows them."""
_WRAPPERS = ("node", "c8", "nyc", "dotenv", "env-cmd")
_RUNS_NO_TEST = {"--clearCache", "--showConfig", "--listTests", "--version", "--help"}


@frozen
class Start:
    """How a command starts a runner."""

    wrapper: tuple[str, ...]
    node_flags: tuple[str, ...]
    arguments: tuple[str, ...]


def start_of(package: str, words: tuple[str, ...]) -> Start | None:
    name = re.compile(rf"(.*/)?{re.escape(package)}(\.[cm]?js)?")
    at = next((at for at, word in enumerate(words) if name.fullmatch(word)), None)
    # `rimraf .cache/jest` and `echo jest` only mention it.
    if at is None or (at and words[0] not in _WRAPPERS and words[at - 1] != "--") or runs_no_test(words[at:]):
        return None
    if "node" in words[:at]:
        node = words.index("node")
        return Start(words[:node], words[node + 1 : at], words[at + 1 :])
    return Start(words[:at], (), words[at + 1 :])


def runs_no_test(words: Sequence[str]) -> bool:
    return not _RUNS_NO_TEST.isdisjoint(words)
