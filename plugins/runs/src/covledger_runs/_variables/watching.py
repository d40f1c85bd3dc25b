"""Holding a run to its variables: by a search before it starts, and by what hooks in its processes record.

The hooks find a folder through COVLEDGER_LOOKUPS. Its `plan` has the checkout's path, the vital names, and the names
that Python and that Node read at their start, with a zero byte between the four and a space between names. They append
`reader name` lines to `seen`, where the reader is `project`, `library` or `runner`. For a vital name they append to
`stop` and never return, so that not even a parent process can go on; the daemon then ends the run.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from covledger.api import Context, CovledgerError, Environment, is_ambient_variable

from . import hooking, mentions, unseen
from .naming import among, named_in

_MOST_NAMED = 8


class Watch:
    def __init__(self, context: Context, environment: Environment, folder: Path, command: str) -> None:
        self._environment, self._folder, self._command = environment, folder, command
        wanted = [name for name in environment.withheld if not is_ambient_variable(name)]
        self.is_needed = bool(environment.withheld)
        in_files = named_in(context.checkout) if environment.vital or (wanted and environment.knowing) else {}
        in_command = mentions.in_configuration(command) | unseen.of_programs(command)
        self._in_command = among(wanted, in_command)
        self._named = among(wanted, in_files) if environment.knowing else []
        if vital := among(environment.vital, self._in_command):
            raise _withheld(vital, "the command uses")
        if vital := among(environment.vital, in_files):
            place = next(path for name, path in in_files.items() if among(vital[:1], [name]))
            raise _withheld(vital, f"{place} names" if len(vital) == 1 else f"the project names (as in {place})")
        at_start = (among(environment.withheld, unseen.AT_START[each]) for each in ("python", "node"))
        plan = [str(context.checkout.root), *map(" ".join, (environment.vital, *at_start))]
        (folder / "plan").write_bytes(os.fsencode("\0".join(plan)))
        if command and wanted:
            overwritten = [name.removesuffix("=") for name in (*in_command, *in_files) if name.endswith("=")]
            hooking.write_shims(folder, overwritten, environment.variables.get("PATH"))

    def hooked(self, argv: Sequence[str], variables: Mapping[str, str]) -> tuple[Sequence[str], dict[str, str]]:
        argv = [hooking.keeping_hooks(word) if word == self._command else word for word in argv]
        return argv, hooking.hooked(variables, self._folder)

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
