"""Holding a run to its variables: by a search before it starts, and by what hooks in its processes record."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from covledger.api import Context, CovledgerError, Environment, is_ambient_variable
from covledger_runs_api.runtimes import Runtime

from . import hooks, mentions, unseen
from .search import among, named_in

_MOST_NAMED = 8


class Watch:
    def __init__(self, context: Context, environment: Environment, folder: Path, command: str) -> None:
        self._environment, self._folder, self._command = environment, folder, command
        runtimes = context.registry.declared(Runtime).values()
        self._hooks = [each.hook for each in runtimes if each.hook]
        wanted = [name for name in environment.withheld if not is_ambient_variable(name)]
        self.is_needed = bool(environment.withheld)
        in_files = named_in(context) if environment.vital or (wanted and environment.knowing) else {}
        in_command = mentions.in_configuration(command, runtimes) | unseen.of_programs(command, runtimes)
        self._in_command = among(wanted, in_command)
        self._named = among(wanted, in_files) if environment.knowing else []
        if vital := among(environment.vital, self._in_command):
            raise _withheld(vital, "the command uses")
        if vital := among(environment.vital, in_files):
            place = next(path for name, path in in_files.items() if among(vital[:1], [name]))
            raise _withheld(vital, f"{place} names" if len(vital) == 1 else f"the project names (as in {place})")
        at_start = ([each.variable, *among(environment.withheld, each.at_start.split())] for each in self._hooks)
        plan = [str(context.checkout.root), *map(" ".join, (environment.vital, *at_start))]
        (folder / "plan").write_bytes(os.fsencode("\0".join(plan)))
        if command and wanted:
            sets = {*in_command, *in_files}
            overwritten = [each for each in self._hooks if f"{each.variable}=" in sets]
            hooks.write_shims(overwritten, folder, environment.variables.get("PATH"))

    def hooked(self, argv: Sequence[str], variables: Mapping[str, str]) -> tuple[Sequence[str], dict[str, str]]:
        argv = [hooks.keeping_hooks(self._hooks, word) if word == self._command else word for word in argv]
        return argv, hooks.hooked(self._hooks, variables, self._folder)

    def has_tripped(self) -> bool:
        return bool(self._environment.vital and self._lines("stop"))

    def raise_if_tripped(self) -> None:
        if names := self._lines("stop"):
            raise _withheld(sorted(set(names)), "the tests looked up")

    def names(self) -> frozenset[str]:
        seen = (line.partition(" ") for line in set(self._lines("seen")))
        return frozenset(
            name
            for reader, _, name in seen
            if reader == "project" or (reader == "library" and not is_ambient_variable(name))
        )

    def notes(self) -> list[str]:
        wanted = among(self._environment.withheld, {*self.names(), *self._in_command, *self._named, *unseen.LOADER})
        if not wanted:
            return []
        return [f"The tests ran without {_listed(wanted)}, which covledger withheld. {_choices(wanted)}"]

    def _lines(self, name: str) -> list[str]:
        try:
            return (self._folder / name).read_text("utf-8", "replace").split("\n")[:-1]
        except FileNotFoundError:
            return []


def _withheld(names: Sequence[str], how: str) -> CovledgerError:
    cause = (
        f"covledger withholds {_listed(names)}, which the caller has set and {how}. The run was stopped, "
        "since the tests would fall back on something else, such as another database."
    )
    return CovledgerError("variable-withheld", cause, _choices(names), 403)


def _listed(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + rest


def _choices(names: Sequence[str]) -> str:
    name = names[0] if len(names) == 1 else "NAME"
    return (
        f"Whoever starts covledger can pass it on with `--allow-env {name}`, "
        f"or knowingly leave it out with `--withhold-env {name}`."
    )
