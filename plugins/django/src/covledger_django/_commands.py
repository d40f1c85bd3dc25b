"""The Django test commands that a project has written down for tox, make and the like."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from attrs import Factory, evolve, frozen

from covledger_python_api.recipes import read_python_recipes
from covledger_testrun_api.recipes import UNKNOWN, Recipe, read_recipes, read_text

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


def declared(folder: Path) -> list[Command]:
    """Those of the first file that runs tests."""
    for recipe in (*read_recipes(folder), *read_python_recipes(folder)):
        found = [each for each in _of_recipe(folder, recipe) if _is_whole(folder, each)]
        if not all(each.is_check for each in found):
            return found
    return []


def in_workflows(folder: Path) -> Command | None:
    for file in sorted(folder.glob(".github/workflows/*.y*ml")):
        text = read_text(folder, name := file.relative_to(folder).as_posix())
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


def _of_recipe(folder: Path, recipe: Recipe) -> list[Command]:
    variables = dict(recipe.exported)
    if recipe.file.endswith(".toml"):
        variables.update(re.findall(rf"""({SETTINGS})["']? *= *["']([\w.]+)["']""", read_text(folder, recipe.file))[:1])
    found = list(_parse(recipe.lines, recipe.file, variables))
    if all(each.is_check for each in found):
        # Of those that only some environments run, one is enough.
        found += [each for each in _parse(recipe.conditional_lines, recipe.file, variables) if not each.is_check][:1]
    return [evolve(each, folder=posixpath.normpath(posixpath.join(recipe.folder, each.folder))) for each in found]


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
