"""Loading plugins and collecting what they declare. One that misbehaves is set aside whole, with its reason."""

import contextlib
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import pluggy
from attrs import frozen

from .._settings import Settings
from . import hookspecs
from .checking import Refused, claim, collect
from .declarations import Migration, ReportFormat, Service
from .discovery import Installed
from .versions import probably_newer, unknown_to_us

R = TypeVar("R")

HOST_COMMANDS = ("call", "completion", "daemon", "plugins", "serve")


@frozen
class PluginState:
    name: str
    package: str
    state: Literal["loaded", "disabled", "set_aside"]
    reason: str | None = None
    """Why it is set aside, or how to enable it."""


class Registry:
    """`only` limits the hooks that are called, for a command that must start quickly."""

    host_commands = HOST_COMMANDS

    def __init__(self, plugins: Sequence[Installed], settings: Settings, only: Iterable[type] | None = None) -> None:
        kinds = set(hookspecs.RECORD_TYPES.values() if only is None else only)
        self._states: dict[Installed, PluginState] = {}
        self._records: dict[Installed, list[Any]] = {}
        self._index: dict[type, dict[str, Any]] = {}
        manager = pluggy.PluginManager("covledger")
        manager.add_hookspecs(hookspecs)
        # The group `plugins` is open, so there the host holds only its own commands.
        own = [*(name for name in HOST_COMMANDS if name != "plugins"), "plugins enable", "plugins disable"]
        claimed = {f"the command {name!r}": "the host" for name in own} | {"the group 'plugins'": "the host"}
        for plugin in plugins:
            if settings.is_disabled(plugin.name):
                self._states[plugin] = PluginState(
                    plugin.name, plugin.package, "disabled", settings.enabling(plugin.name)
                )
                continue
            try:
                # Standard output may be a protocol's.
                with contextlib.redirect_stdout(sys.stderr):
                    records = collect(manager, plugin, kinds)
                claim(claimed, plugin, records)
            except (Exception, SystemExit) as error:
                self._states[plugin] = PluginState(plugin.name, plugin.package, "set_aside", _reason(plugin, error))
            else:
                self._states[plugin] = PluginState(plugin.name, plugin.package, "loaded")
                self._records[plugin] = records
        if Service in kinds:
            self._check_needs()

    def declared(self, kind: type[R]) -> Mapping[str, R]:
        """The loaded plugins' records of one kind, by name."""
        if kind not in self._index:
            records = [record for own in self._records.values() for record in own]
            self._index[kind] = {record.name: record for record in records if _is(record, kind)}
        return self._index[kind]

    def plugins(self) -> list[PluginState]:
        return list(self._states.values())

    def owner(self, record: object) -> str:
        """Host only."""
        return next(p.name for p, records in self._records.items() if any(known is record for known in records))

    def migrations(self) -> dict[str, list[Migration]]:
        """Host only."""
        return {p.name: [r for r in records if type(r) is Migration] for p, records in self._records.items()}

    def set_aside(self, name: str, reason: str) -> None:
        """Host only."""
        for plugin in [plugin for plugin in self._records if plugin.name == name]:
            del self._records[plugin]
            self._states[plugin] = PluginState(plugin.name, plugin.package, "set_aside", reason)
        self._index = {}
        self._check_needs()

    def missing(self) -> str:
        """For an error about something unknown: the plugins that might have provided it. Empty if all are loaded."""
        return " ".join(
            f"The plugin {plugin.name} is disabled: {plugin.reason}."
            if plugin.state == "disabled"
            else f"The plugin {plugin.name} is set aside ({plugin.reason}): repair {plugin.package}, then run "
            "`covledger daemon stop`."
            for plugin in self._states.values()
            if plugin.state != "loaded"
        )

    def usual_reports(self, root: Path) -> list[str]:
        """The files under the loaded formats' usual names; else under an extra plugin's, for a refusal to name."""
        names = [name for each in self.declared(ReportFormat).values() for name in each.file_names]
        if found := [name for name in dict.fromkeys(names) if (root / name).is_file()]:
            return found
        from .extras import EXTRAS

        return [name for each in EXTRAS for name in each.file_names if (root / name).is_file()]

    def _check_needs(self) -> None:
        provided = {service.protocol for service in self.declared(Service).values()}
        for plugin, records in self._records.items():
            if lacking := [need for r in records for need in getattr(r, "needs", ()) if need not in provided]:
                self.set_aside(plugin.name, f"no loaded plugin provides the service {lacking[0].__name__}")
                return


def _reason(plugin: Installed, error: BaseException) -> str:
    if unknown := unknown_to_us(error):
        return probably_newer(plugin, unknown)
    return str(error) if isinstance(error, Refused) else f"{type(error).__name__}: {error}"


def _is(record: object, kind: type) -> bool:
    return type(record) is kind
