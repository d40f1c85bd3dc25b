"""Checking the kind and the name, and filling the templates."""

import json
import re
import shutil
from importlib.util import find_spec
from pathlib import Path
from string import Template

from covledger.api import VERSION, Context, Operation, ReportFormat, Transport, invalid_argument, quote

from ._kinds import KINDS, RUNNERS, Kind

_TEMPLATES = Path(__file__).with_name("templates")
_NAME, _LONGEST_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*"), 40


def write_plugin(
    context: Context, kind_name: str, given_name: str, language: str | None
) -> tuple[Path, tuple[str, ...]]:
    """The new folder, and the files in it."""
    (kind_name, kind), name = _starting_point(_kind_named(kind_name), language), _plain(given_name)
    folder = Path(context.repo or ".") / f"covledger-{name}"
    if folder.is_symlink() or folder.exists():
        raise invalid_argument(f"{folder} exists already.", "Move it away, or choose another name.")
    if taken := _taken(context, kind, name):
        raise invalid_argument(f"The name {name} is taken by {taken}.", "Choose another.")
    files = _files(kind_name, kind, name)
    folder.mkdir()
    try:
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, "utf-8")
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder, tuple(files)


def _kind_named(given: str) -> str:
    """By its name, or one word of it."""
    spelt = re.sub(r"[ _]", "-", given.lower())
    if found := next((name for name in KINDS if spelt in (name, *name.split("-"))), None):
        return found
    raise invalid_argument(f"There is no kind of plugin {quote(given)}.", f"The kinds are: {', '.join(KINDS)}.")


def _starting_point(kind_name: str, language: str | None) -> tuple[str, Kind]:
    """With the name of its templates."""
    if language is None:
        return kind_name, KINDS[kind_name]
    if kind_name != "runner":
        raise invalid_argument(f"A plugin of the kind {kind_name} takes no --language.", "It is for a runner.")
    if (language := language.lower()) not in RUNNERS:
        remedy = f"Use one of: {', '.join(RUNNERS)}. Without --language the runner runs shell scripts."
        raise invalid_argument(f"There is no starting point for {quote(language)}.", remedy)
    return f"runner-{language}", RUNNERS[language]


def _plain(given: str) -> str:
    name = given.replace("_", "-").removeprefix("covledger-")
    if _NAME.fullmatch(name) and len(name) <= _LONGEST_NAME:
        return name
    near = "-".join(re.findall("[a-z0-9]+", name.lower()))
    example = near if given.isascii() and _NAME.fullmatch(near) and len(near) <= _LONGEST_NAME else "my-format"
    remedy = f"Use up to {_LONGEST_NAME} lower-case ASCII letters, digits and hyphens, a letter first, as in {example}."
    raise invalid_argument(f"{quote(given)} cannot name a plugin.", remedy)


def _taken(context: Context, kind: Kind, name: str) -> str | None:
    """What would set the new plugin aside, or be shadowed by it."""
    registry, word = context.registry, name.replace("-", "_")
    holders = dict.fromkeys(registry.declared(kind.record), f"an installed {kind.record.__name__}")
    if kind.record is ReportFormat:
        holders["auto"] = "the detection of formats"
        for each in registry.declared(ReportFormat).values():
            holders |= {alias.lower(): f"the format {each.name}" for alias in (each.name, *each.aliases)}
    if kind.record is Operation:
        commands = [each.command.name for each in registry.declared(Operation).values() if each.command]
        others = (command for each in registry.declared(Transport).values() for command in each.commands)
        commands += [*registry.host_commands, *(alias for each in others for alias in (each.name, *each.aliases))]
        holders |= {each.partition(" ")[0]: f"the command `covledger {each}`" for each in commands}
    holders |= {each.name: f"a plugin of {each.package}" for each in registry.plugins()}
    is_module = find_spec(f"covledger_{word}") is not None
    return holders.get(name) or holders.get(word) or (f"the module covledger_{word}" if is_module else None)


def _files(kind_name: str, kind: Kind, name: str) -> dict[str, str]:
    word = name.replace("-", "_")
    values = {"name": name, "word": word}
    values |= {
        "description": kind.description,
        "usage": Template(kind.usage).substitute(values),
        "dependencies": json.dumps([f"covledger>={'.'.join(VERSION.split('.')[:2])}", *kind.dependencies]),
        "providers": json.dumps(kind.providers),
    }
    templates = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"src/covledger_{word}/__init__.py": f"{kind_name}.py",
        **{f"src/covledger_{word}/{Template(path).substitute(values)}": each for path, each in kind.more_files.items()},
        f"tests/test_{word}.py": f"{kind_name}-test.py",
    }
    return {
        path: Template((_TEMPLATES / f"{template}.in").read_text("utf-8")).substitute(values)
        for path, template in templates.items()
    }
