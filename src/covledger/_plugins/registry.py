"""Loading plugins and collecting what they declare. One that misbehaves is set aside whole, with its reason."""

import contextlib
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import pluggy
from attrs import frozen

from .._languages.language import Language
from .._settings import NAMES, Settings
from . import hookspecs
from .checking import Refused, claim, collect
from .declarations import Call, Extension, Lookalike, Migration, Operation, ReportFormat, Service
from .discovery import Installed
from .versions import probably_newer, unknown_to_us

if TYPE_CHECKING:
    from .._languages.catalogue import Languages

R = TypeVar("R")

HOST_COMMANDS = ("call", "completion", "daemon", "plugins", "serve")
_FEW = 3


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
        known = set(hookspecs.RECORD_TYPES.values())
        kinds = known if only is None else {kind if kind in known else Extension for kind in only}
        self._states: dict[Installed, PluginState] = {}
        self._records: dict[Installed, list[Any]] = {}
        self._index: dict[type, dict[str, Any]] = {}
        self._settings, self._kinds = settings, kinds
        self._lacking: set[str] = set()
        manager = pluggy.PluginManager("covledger")
        manager.add_hookspecs(hookspecs)
        # The group `plugins` is open, so there the host holds only its own commands.
        own = [*(name for name in HOST_COMMANDS if name != "plugins"), "plugins enable", "plugins disable"]
        claimed = {f"the command {name!r}": "the host" for name in own} | {"the group 'plugins'": "the host"}
        claimed |= {f"the Setting {name!r}": "the host" for name in ("home", "disable", "only", *NAMES)}
        for plugin in plugins:
            if plugin.is_disabled(settings):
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

    def offers(self, call: Call[Any]) -> bool:
        """For a plugin that can do without it."""
        return call.name in self.declared(Operation)

    @cached_property
    def languages(self) -> "Languages":
        from .._languages.catalogue import Languages

        return Languages(self.declared(Language).values())

    def plugins(self) -> list[PluginState]:
        return list(self._states.values())

    def owner(self, record: object) -> str:
        """Host only."""
        return next(p.name for p, records in self._records.items() if any(known is record for known in records))

    def culprit(self, error: BaseException, record: object) -> str:
        """Host only. The plugin whose code ran last before `error`, as one's task does in another's operation."""
        import traceback

        modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
        homes = {plugin.target.partition(":")[0]: plugin.name for plugin in self._records}
        found = (
            name for each in reversed(modules) for home, name in homes.items() if f"{each}.".startswith(f"{home}.")
        )
        return next(found, None) or self.owner(record)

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
        off = [each for each in self._states.values() if each.state == "disabled"]
        aside = [each for each in self._states.values() if each.state == "set_aside"]
        # Apart, since one that the file lists should not drown among the many that the environment does.
        said = _disabled([each for each in off if self._settings.is_disabled_by_file(each.name)])
        said += _disabled([each for each in off if not self._settings.is_disabled_by_file(each.name)])
        # One that only lacks another's service needs no repair of its own.
        waiting = (
            [each for each in aside if each.name in self._lacking] if off or len(aside) > len(self._lacking) else []
        )
        said += [
            f"The plugin {each.name} is set aside ({each.reason}): repair {each.package}, then run "
            "`covledger daemon stop`."
            for each in aside
            if each not in waiting
        ]
        if waiting:
            said.append(f"Set aside for want of another plugin's service: {', '.join(each.name for each in waiting)}.")
        return " ".join(said)

    def usual_reports(self, root: Path) -> list[str]:
        """The files under the loaded formats' usual names; else under a lookalike's, for a refusal to name."""
        names = [name for each in self.declared(ReportFormat).values() for name in each.file_names]
        if found := [name for name in dict.fromkeys(names) if (root / name).is_file()]:
            return found
        return [name for each in self.lookalikes().values() for name in each.file_names if (root / name).is_file()]

    def lookalikes(self) -> dict[str, Lookalike]:
        """Host only."""
        formats = self.declared(ReportFormat)
        return {name: each for name, each in self.declared(Lookalike).items() if name not in formats}

    def _check_needs(self) -> None:
        """Only against the kinds of record that were collected."""
        protocols = {service.protocol for service in self.declared(Service).values()}
        for plugin, records in self._records.items():
            for need in (need for record in records for need in getattr(record, "needs", ())):
                if isinstance(need, Call):
                    lacking = Operation in self._kinds and not self.offers(need) and f"the operation {need.name}"
                else:
                    lacking = need not in protocols and f"the service {need.__name__}"
                if lacking:
                    self._lacking.add(plugin.name)
                    self.set_aside(plugin.name, f"no loaded plugin provides {lacking}")
                    return


def _disabled(plugins: list[PluginState]) -> list[str]:
    if len(plugins) <= _FEW:
        return [f"The plugin {each.name} is disabled: {each.reason}." for each in plugins]
    names = ", ".join(each.name for each in plugins)
    return [f"These plugins are disabled: {names}. `covledger plugins` says how to enable each."]


def _reason(plugin: Installed, error: BaseException) -> str:
    if unknown := unknown_to_us(error):
        return probably_newer(plugin, unknown)
    return str(error) if isinstance(error, Refused) else f"{type(error).__name__}: {error}"


def _is(record: object, kind: type) -> bool:
    return type(record) is kind
