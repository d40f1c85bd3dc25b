"""What a project has written down as its tests for tox, Hatch, PDM or a task runner. It is read, and never run."""

import configparser
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from covledger_testrun_api.recipes import Recipe, read_text

_TOX_CONDITION = re.compile(r"[\w!{},.-]+: +")


def read_python_recipes(folder: Path) -> Iterator[Recipe]:
    yield from _of_tox(folder)
    for name in ("pyproject.toml", "tox.toml", "hatch.toml"):
        yield from _of_toml(folder, name)


def _of_tox(folder: Path) -> Iterator[Recipe]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(read_text(folder, "tox.ini"))
    except configparser.Error:
        return

    def lines(*names: str) -> list[str]:
        text = next(filter(None, (parser.get("testenv", name, fallback="") for name in names)), "")
        return _substituted(text.replace("\\\n", " "), folder).splitlines()

    pairs = (re.fullmatch(r"(\w+) *= *([^{}$]*)", line) for line in lines("setenv", "set_env"))
    if commands := lines("commands"):
        yield Recipe(
            "tox.ini",
            tuple(line for line in commands if not _TOX_CONDITION.match(line)),
            {pair[1]: pair[2] for pair in pairs if pair},
            tuple(line[found.end() :] for line in commands if (found := _TOX_CONDITION.match(line))),
            "".join(lines("changedir", "change_dir")) or ".",
        )


def _of_toml(folder: Path, name: str) -> Iterator[Recipe]:
    """A script named `test` of Hatch, PDM or a task runner, tox's commands as lists, and what `hatch test` adds."""
    text = read_text(folder, name)
    scripts = re.findall(r"""(?m)^tests?(?:\.cmd)? *= *(?:{ *(?:cmd|shell) *= *)?(["'])(.*?)\1""", text)
    lines = [script for _, script in scripts]
    for commands in re.findall(r"(?ms)^commands *= *\[(.*?)\] *$(?!\n *[\[\]])", text)[:1]:
        plain = re.sub(r"{ *replace *=[^{}]*}", "", commands)
        lines += map(_as_line, re.findall(r"\[([^\[\]]*)\]", plain))
    for table in re.findall(r"(?ms)^\[(?:tool\.hatch\.)?envs\.hatch-test\](.*?)(?=^\[|\Z)", text):
        added = re.findall(r"(?m)^(?:extra|default)-args *= *\[([^\]]*)\]", table)
        lines.append(f"pytest {_as_line(' '.join(added))}")
    if lines:
        yield Recipe(name, tuple(_substituted(line, folder) for line in lines), {})


def _as_line(listed: str) -> str:
    return shlex.join(word for _, word in re.findall(r"""(["'])(.*?)\1""", listed))


def _substituted(text: str, folder: Path) -> str:
    text = re.sub(r"{(?:toxinidir|tox_root)}", lambda _: str(folder), text)
    text = re.sub(r"{(?:envbindir|env_bin_dir)}/", "", text).replace("{:}", ":").replace("{/}", "/")
    return re.sub(r"{(?:posargs|args|env:\w+)(?::([^{}]*))?}", lambda use: use[1] or "", text)
