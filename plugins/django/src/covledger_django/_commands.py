"""The Django test commands that a project has written down for tox, make and the like."""

import configparser
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from attrs import Factory, evolve, frozen

from covledger.api import SourceTree, decode
from covledger_testrun_api.recipes import UNKNOWN, read_recipes

SETTINGS = "DJANGO_SETTINGS_MODULE"
_PROGRAM = re.compile(r"(?:.*/)?(?:manage\.py|django-admin(?:\.py)?|django|run_?tests\.py)")
_ELSEWHERE = re.compile(r"docker|podman|compose|ssh|kubectl|vagrant|heroku", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"([A-Z_][A-Z\d_]*)=(.*)")
_TAKE_A_VALUE = "--settings --pythonpath --tag --exclude-tag --parallel --pattern -p -k -v --verbosity -t --testrunner"


@frozen
class Command:
    script: str | None
    """From `folder`. Without one it is `python -m django`."""
    arguments: tuple[str, ...]
    evidence: str
    folder: str = "."
    """Where it starts, from the site's folder."""
    variables: Mapping[str, str] = Factory(dict)

    @property
    def words(self) -> tuple[str, ...]:
        """Those after the interpreter."""
        return (*([self.script] if self.script else ["-m", "django"]), *self.arguments)

    @property
    def is_check(self) -> bool:
        """It runs beside the tests, and fails on a fault in the models or the settings."""
        return _is_check(self.arguments)


def _is_check(arguments: Sequence[str]) -> bool:
    return any(name == "check" or (name == "makemigrations" and "--check" in arguments) for name in arguments[:1])


def read(folder: Path, name: str) -> str:
    return decode(SourceTree(folder, [name]).read(name) or b"").removeprefix("\ufeff").replace("\r\n", "\n")


def declared(folder: Path) -> list[Command]:
    """Those of the first file that runs tests."""
    for source in (_of_make, _of_tox, _of_pyproject):
        found = [each for each in source(folder) if _is_whole(folder, each)]
        if not all(each.is_check for each in found):
            return found
    return []


def in_workflows(folder: Path) -> Command | None:
    for file in sorted(folder.glob(".github/workflows/*.y*ml")):
        text = read(folder, name := file.relative_to(folder).as_posix())
        variables = dict(re.findall(rf"""(?m)^\s*({SETTINGS}):\s*["']?([\w.]+)["']?\s*$""", text)[:1])
        lines = (re.sub(r"^\s*(?:- )?(?:run:)?", "", line) for line in text.splitlines())
        tests = (each for each in _parse(lines, name, variables) if not each.is_check)
        if found := next((each for each in tests if _is_whole(folder, each)), None):
            return found
    return None


def _is_whole(folder: Path, command: Command) -> bool:
    """Whether it can be run as it was read."""
    if command.script:
        return (folder / command.folder / command.script).is_file()
    return SETTINGS in command.variables or any(word.startswith("--settings") for word in command.arguments)


def _of_make(folder: Path) -> Iterator[Command]:
    for recipe in read_recipes(folder):
        yield from _parse(recipe.lines, recipe.file, recipe.exported)


def _of_tox(folder: Path) -> Iterator[Command]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(read(folder, "tox.ini"))
    except configparser.Error:
        return

    def lines(*names: str) -> list[str]:
        text = next(filter(None, (parser.get("testenv", name, fallback="") for name in names)), "")
        return _substituted(text.replace("\\\n", " "), folder).splitlines()

    pairs = (re.fullmatch(r"(\w+) *= *([^{}$]*)", line) for line in lines("setenv", "set_env"))
    start = "".join(lines("changedir", "change_dir")) or "."
    # Of those that only some of tox's environments run, one is enough.
    conditional = [match[1] for line in lines("commands") if (match := re.fullmatch(r"[\w!{},.-]+: +(.*)", line))]
    plain = [line for line in lines("commands") if not re.match(r"[\w!{},.-]+: ", line)]
    variables = {pair[1]: pair[2] for pair in pairs if pair}
    found = list(_parse(plain, "tox.ini", variables))
    if all(each.is_check for each in found):
        found += [each for each in _parse(conditional, "tox.ini", variables) if not each.is_check][:1]
    yield from (evolve(each, folder=posixpath.normpath(posixpath.join(start, each.folder))) for each in found)


def _substituted(text: str, folder: Path) -> str:
    text = re.sub(r"{(?:toxinidir|tox_root)}", lambda _: str(folder), text)
    text = re.sub(r"{(?:envbindir|env_bin_dir)}/", "", text).replace("{:}", ":").replace("{/}", "/")
    return re.sub(r"{(?:posargs|args|env:\w+)(?::([^{}]*))?}", lambda use: use[1] or "", text)


def _of_pyproject(folder: Path) -> Iterator[Command]:
    """A script named `test` of Hatch, PDM or a task runner, and tox's commands as lists."""
    text = read(folder, "pyproject.toml") + "\n" + read(folder, "tox.toml")
    variables = dict(re.findall(rf"""({SETTINGS})["']? *= *["']([\w.]+)["']""", text)[:1])
    scripts = re.findall(r"""(?m)^tests?(?:\.cmd)? *= *(?:{ *(?:cmd|shell) *= *)?(["'])(.*?)\1""", text)
    lines = [script for _, script in scripts]
    for commands in re.findall(r"(?ms)^commands *= *\[(.*?)\] *$(?!\n *[\[\]])", text)[:1]:
        plain = re.sub(r"{ *replace *=[^{}]*}", "", commands)
        lines += (shlex.join(re.findall(r'"([^"]*)"', each)) for each in re.findall(r"\[([^\[\]]*)\]", plain))
    yield from _parse((_substituted(line, folder) for line in lines), "pyproject.toml", variables)


def _parse(lines: Iterable[str], source: str, variables: Mapping[str, str]) -> Iterator[Command]:
    for line in lines:
        folder = "."
        for part in re.split(r"&&|;|\|\|?", line):
            try:
                words = shlex.split(re.sub(r"\$\([^)]*\)|\${{.*?}}|{{.*?}}", "$X", part), comments=True)
            except ValueError:
                break
            if words[:1] == ["cd"] and words[1:]:
                folder = posixpath.join(folder, words[1])
            elif command := _command(words, source, variables):
                yield evolve(command, folder=posixpath.normpath(folder))


def _command(words: Sequence[str], source: str, variables: Mapping[str, str]) -> Command | None:
    for index, word in enumerate(words):
        before, after = words[:index], words[index + 1 :]
        is_script = word.endswith("tests.py")
        if not _PROGRAM.fullmatch(word) or not (is_script or after[:1] == ["test"] or _is_check(after)):
            continue
        if any(map(_ELSEWHERE.search, before)) or "echo" in before:
            return None
        pairs = (found for each in before if (found := _ASSIGNMENT.fullmatch(each)) and not UNKNOWN.search(each))
        script = posixpath.normpath(word) if word.endswith(("manage.py", "tests.py")) else None
        own = {**variables, **{pair[1]: pair[2] for pair in pairs}}
        return Command(script, tuple(_known(after)), f"{source} runs {shlex.join([word, *after[:1]])}", variables=own)
    return None


def _known(words: Sequence[str]) -> list[str]:
    """Without what is only known when the command is given, and without redirections."""
    kept = list[str]()
    for word in words:
        if re.match(r"\d?[<>]", word):
            break
        if not UNKNOWN.search(word):
            kept.append(word)
        elif kept and kept[-1] in _TAKE_A_VALUE.split() and not word.startswith("-"):
            kept.pop()
    return kept
