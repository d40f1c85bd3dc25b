"""Whether a command starts a runner, and how."""

import glob
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import Factory, evolve, frozen

RUNNERS = ("jest", "vitest", "mocha", "node")
"""The standard runners' names, by which `start_of` knows them."""
METERS = ("c8", "nyc")
_WRAPPERS = ("node", "tsx", *METERS, "dotenv", "env-cmd")
_RUNS_NO_TEST = {"--clearCache", "--showConfig", "--listTests", "--version", "--help"}
_OWN_THRESHOLD = re.compile(r"--test-coverage-(?:lines|branches|functions)\b")
_VALUED_IN_NODE = re.compile(
    r"-[rC]|--(?:require|import|conditions|(?:experimental-)?loader|env-file(?:-if-exists)?|disable-warning|tsconfig"
    r"|watch-path|experimental-config-file|(?:experimental-)?test-(?:reporter(?:-destination)?|(?:name|skip)-pattern"
    r"|concurrency|timeout|shard|isolation|global-setup|rerun-failures|random-seed|tag-filter|coverage-\w+))"
)
_VALUED_IN_METERS = re.compile(
    r"-[rioxnect]|--(?:reporter|require|include|exclude|extension|src|config|nycrc-path|reports?-dir"
    r"|temp-dir(?:ectory)?|lines|branches|functions|statements)"
)


@frozen
class Start:
    """How a command starts a runner. The flags of Node and of a meter have their values after `=`."""

    wrapper: tuple[str, ...]
    node_flags: tuple[str, ...]
    arguments: tuple[str, ...]
    variables: Mapping[str, str] = Factory(dict)
    """Those that stand for flags of the program that starts Node."""


def start_of(package: str, words: tuple[str, ...], folder: Path) -> Start | None:
    if package == "node":
        return _own_start(words, folder)
    name = re.compile(rf"(.*/)?_?{re.escape(package)}(\.[cm]?js)?")
    at = next((at for at, word in enumerate(words) if name.fullmatch(word)), None)
    # `rimraf .cache/jest` and `echo jest` only mention it.
    if at is None or runs_no_test(words[at:]) or (package == "vitest" and _is_other_mode(words[at + 1 :])):
        return None
    if at and Path(words[0]).name not in _WRAPPERS and words[at - 1] != "--":
        return None
    if (node := _node_in(words[:at])) is None:
        return Start(_wrapper(words[:at]), (), words[at + 1 :])
    return evolve(_through_node(words[:at], node), arguments=words[at + 1 :])


def has_own_threshold(node_flags: Sequence[str]) -> bool:
    """Whether Node itself holds the coverage to one."""
    return any(map(_OWN_THRESHOLD.match, node_flags))


def runs_no_test(words: Sequence[str]) -> bool:
    return not _RUNS_NO_TEST.isdisjoint(words)


def _is_other_mode(arguments: Sequence[str]) -> bool:
    return next((word for word in arguments if word != "--run"), None) in ("bench", "list")


def _own_start(words: tuple[str, ...], folder: Path) -> Start | None:
    """`node --test`, or `node` on a file of node:test's tests."""
    if words[0] == "glob" and len(words) > 3 and words[1] in ("-c", "--cmd"):
        found = (path for each in words[3:] for path in glob.glob(each, root_dir=folder, recursive=True))  # noqa: PTH207
        files = sorted(path for path in found if "node_modules" not in path)
        words = (*shlex.split(words[2].replace("\\", "")), *files) if not re.search("['\"]", words[2]) else words
    node = _node_in(words)
    if node is None or runs_no_test(words) or (node and Path(words[0]).name not in _WRAPPERS and "--" not in words):
        return None
    start = _through_node(words, node)
    is_test = "--test" in start.node_flags or (start.arguments and _holds_tests(folder, start.arguments[0]))
    return start if is_test else None


def _holds_tests(folder: Path, name: str) -> bool:
    """A file such as test/index.js may only import those beside it."""
    if not re.search(r"(?:^|[/._-])(?:tests?|spec)(?:[/._-]|$)", name) or "node_modules" in name:
        return False
    try:
        file = folder / name
        files = [file, *(sorted(file.parent.glob("*.*[jt]s")) if file.stem == "index" else ())]
        texts = (each.read_bytes() for each in files if each.is_file())
        # `node:test` also has `run`, with which a project starts its files in a way of its own.
        return any(b"node:test" in text and not re.search(rb"\brun\b[^;\n]*node:test", text) for text in texts)
    except (OSError, ValueError):
        return False


def _node_in(words: Sequence[str]) -> int | None:
    """Where Node, or tsx in its place, is named as a program."""
    before = ["", *words]
    named = (at for at, word in enumerate(words) if Path(word).name in ("node", "tsx"))
    return next((at for at in named if not _VALUED_IN_METERS.fullmatch(before[at])), None)


def _through_node(words: Sequence[str], node: int) -> Start:
    flags, arguments = _split(words[node + 1 :], _VALUED_IN_NODE)
    if Path(words[node]).name == "node":
        return Start(_wrapper(words[:node]), flags, arguments)
    named = [each.partition("=")[2] for each in flags if each.startswith("--tsconfig=")]
    variables = {"TSX_TSCONFIG_PATH": named[-1]} if named else {}
    own = [each for each in flags if not each.startswith(("--tsconfig=", "--no-cache"))]
    return Start(_wrapper(words[:node]), ("--import=tsx", *own), arguments, variables)


def _wrapper(words: Sequence[str]) -> tuple[str, ...]:
    if not words or (name := Path(words[0]).name) not in METERS:
        return tuple(words)
    flags, rest = _split(words[1:], _VALUED_IN_METERS)
    return name, *flags, *rest


def _split(words: Sequence[str], valued: re.Pattern[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The flags at the beginning, and the rest."""
    flags, left = [], list(words)
    while left and left[0].startswith("-"):
        flag = left.pop(0)
        if valued.fullmatch(flag) and left:
            long = {"-r": "--require", "-C": "--conditions"}.get(flag, flag) if valued is _VALUED_IN_NODE else flag
            flags.append(f"{long}={left.pop(0)}")
        elif flag != "--":
            flags.append(flag)
    return tuple(flags), tuple(left)
