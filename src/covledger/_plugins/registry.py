"""Loading plugins and collecting what they declare. One that misbehaves is set aside whole, with its reason."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeVar

import pluggy
from attrs import frozen

from .._operations.shapes import shape_of
from .._settings import Settings
from . import hookspecs
from .declarations import Command, Migration, Operation, ReportFormat, Service, Transport
from .discovery import Installed

R = TypeVar("R")

HOST_COMMANDS = ("call", "daemon", "plugins", "serve")


@frozen
class PluginState:
    name: str
    package: str
    state: Literal["loaded", "disabled", "set_aside"]
    reason: str | None = None
    """Why it is set aside, or how to enable it."""


class Registry:
    """`only` limits the hooks that are called, for a command that must start quickly."""

    def __init__(self, plugins: Sequence[Installed], settings: Settings, only: Iterable[type] | None = None) -> None:
        kinds = set(hookspecs.RECORD_TYPES.values() if only is None else only)
        self._states: dict[Installed, PluginState] = {}
        self._records: dict[Installed, list[Any]] = {}
        self._index: dict[type, dict[str, Any]] = {}
        manager = pluggy.PluginManager("covledger")
        manager.add_hookspecs(hookspecs)
        claimed = {f"the command {name!r}": "the host" for name in HOST_COMMANDS}
        for plugin in plugins:
            if plugin.name in settings.disabled:
                self._states[plugin] = PluginState(
                    plugin.name, plugin.package, "disabled", settings.enabling(plugin.name)
                )
                continue
            try:
                records = _collect(manager, plugin, kinds)
                _claim(claimed, plugin, records)
            except (Exception, SystemExit) as error:
                reason = str(error) if isinstance(error, _Refused) else f"{type(error).__name__}: {error}"
                self._states[plugin] = PluginState(plugin.name, plugin.package, "set_aside", reason)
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
        return next(p.name for p, records in self._records.items() if any(known is record for known in records))

    def migrations(self) -> dict[str, list[Migration]]:
        return {p.name: [r for r in records if type(r) is Migration] for p, records in self._records.items()}

    def set_aside(self, name: str, reason: str) -> None:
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
            else f"The plugin {plugin.name} is set aside ({plugin.reason}): repair or reinstall {plugin.package}."
            for plugin in self._states.values()
            if plugin.state != "loaded"
        )

    def _check_needs(self) -> None:
        provided = {service.protocol for service in self.declared(Service).values()}
        for plugin, records in self._records.items():
            if lacking := [need for r in records for need in getattr(r, "needs", ()) if need not in provided]:
                self.set_aside(plugin.name, f"no loaded plugin provides the service {lacking[0].__name__}")
                return


def _is(record: object, kind: type) -> bool:
    return type(record) is kind


class _Refused(Exception):
    pass


def _collect(manager: pluggy.PluginManager, plugin: Installed, kinds: set[type]) -> list[Any]:
    module = plugin.load()
    if manager.is_registered(module):
        raise _Refused(f"its module is loaded already, as the plugin {manager.get_name(module)}")
    manager.register(module, f"{plugin.name} ({plugin.package})")
    records = []
    for hook in sorted(manager.get_hookcallers(module) or (), key=lambda hook: hook.name):
        if (kind := hookspecs.RECORD_TYPES.get(hook.name)) is None:
            raise _Refused(f"it implements {hook.name}, which is no hook of this covledger")
        for implementation in hook.get_hookimpls() if kind in kinds else ():
            yielded: Any = implementation.function() if implementation.plugin is module else ()
            for record in yielded:
                if type(record) is not kind:
                    raise _Refused(f"{hook.name} yielded a {type(record).__name__}, not a {kind.__name__}")
                records.append(record)
    for record in records:
        _check_inputs(record)
    return records


def _check_inputs(record: object) -> None:
    """Now, so that a bad input record costs its own plugin and not every plugin's tools and commands."""
    if isinstance(record, Operation):
        command = record.command or Command("")
        inputs = [(record.input, [*(flag.field for flag in command.flags or ()), *(command.defaults or ())])]
    else:
        commands = record.commands if isinstance(record, Transport) else ()
        inputs = [(each.input, [flag.field for flag in each.flags or ()]) for each in commands]
    for input_record, fields in inputs:
        shape = shape_of(input_record)
        for field in fields:
            shape.at(field)


def _claim(claimed: dict[str, str], plugin: Installed, records: list[Any]) -> None:
    owner = f"{plugin.name} from {plugin.package}"
    claims: dict[str, str] = {}
    for name in (f"the plugin name {plugin.name!r}", *(name for r in records for name in _names(plugin, r))):
        if first := claimed.get(name) or claims.get(name):
            raise _Refused(f"{name} is declared by both {first} and {owner}")
        claims[name] = owner
    claimed |= claims


def _names(plugin: Installed, record: Any) -> Iterator[str]:
    if isinstance(record, Migration):
        yield f"the migration {plugin.name}/{record.name}"
    elif isinstance(record, ReportFormat):
        yield from (f"the format {name.lower()!r}" for name in (record.name, *record.aliases))
    else:
        yield f"the {type(record).__name__} {record.name!r}"
    if isinstance(record, Transport):
        yield from (f"the command {name!r}" for c in record.commands for name in (c.name, *c.aliases))
    if isinstance(record, Operation):
        yield from (f"the route {route.method} {route.path}" for route in record.routes)
        yield from [f"the command {record.command.name!r}"] if record.command else ()
        yield from [f"the resource {record.resource}"] if record.resource else ()
