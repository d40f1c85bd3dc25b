"""Checking a plugin's records as it loads, so that a bad one costs that plugin and no other."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import attrs
import pluggy

from .._wire.shapes import shape_of
from . import hookspecs
from .declarations import Command, Extension, Migration, Operation, ReportFormat, ReviewTask, Transport
from .discovery import Installed
from .versions import probably_newer, unmet_requirement

_ROUTE = re.compile(r"(GET|POST|PATCH) /api(/([\w.-]+|\{\w+\}))+(/\{\w+:path\})?")
_COMMAND = re.compile(r"[a-z][\w-]*( [a-z][\w-]*)?")


class Refused(Exception):
    pass


def collect(manager: pluggy.PluginManager, plugin: Installed, kinds: set[type]) -> list[Any]:
    if unmet := unmet_requirement(plugin):
        raise Refused(unmet)
    module = plugin.load()
    if len(kinds) < len(hookspecs.RECORD_TYPES) and inspect.ismodule(module) and not _may_yield(module, kinds):
        return []
    if manager.is_registered(module):
        raise Refused(f"its module is loaded already, as the plugin {manager.get_name(module)}")
    manager.register(module, f"{plugin.name} ({plugin.package})")
    records = []
    for hook in sorted(manager.get_hookcallers(module) or (), key=lambda hook: hook.name):
        if (kind := hookspecs.RECORD_TYPES.get(hook.name)) is None:
            if all(each.optionalhook for each in hook.get_hookimpls() if each.plugin is module):
                continue
            raise Refused(probably_newer(plugin, f"it implements {hook.name}, which is no hook here"))
        for implementation in hook.get_hookimpls() if kind in kinds else ():
            yielded: Any = implementation.function() if implementation.plugin is module else ()
            for record in yielded:
                is_extension = kind is Extension and attrs.has(type(record)) and hasattr(record, "name")
                if type(record) is not kind and not is_extension:
                    raise Refused(f"{hook.name} yielded a {type(record).__name__}, not a {kind.__name__}")
                records.append(record)
    for record in records:
        _check_fields(record)
        _check_inputs(record)
    return records


def _may_yield(module: object, kinds: set[type]) -> bool:
    """Registering with pluggy is slow enough to matter to a command that wants one kind of record."""
    functions = (each for each in vars(module).items() if inspect.isfunction(each[1]))
    hooks = (getattr(function, "covledger_impl", {}).get("specname") or name for name, function in functions)
    return any(hookspecs.RECORD_TYPES.get(hook) in kinds for hook in hooks)


def _check_fields(record: Any) -> None:
    for field in attrs.fields(type(record)):
        value, wanted = getattr(record, field.name), str(field.type)
        checks = {"str": isinstance(value, str), "Callable": callable(value), "tuple": isinstance(value, tuple | list)}
        if not checks.get(wanted.partition("[")[0], True) and not (value is None and wanted.endswith("| None")):
            raise Refused(f"{type(record).__name__}.{field.name} must be {wanted}, not {type(value).__name__}")
    if isinstance(record, Operation):
        if not re.fullmatch(r"[A-Za-z0-9_]{1,64}", record.name):
            raise Refused(f"the operation {record.name!r} must be named with up to 64 letters, digits and underscores")
        if record.command and not _COMMAND.fullmatch(record.command.name):
            raise Refused(f"the command {record.command.name!r} must be one or two lower-case words")
        for route in record.routes:
            fields = set(re.findall(r"\{(\w+)", route.path))
            if not _ROUTE.fullmatch(f"{route.method} {route.path}") or fields - shape_of(record.input).fields.keys():
                raise Refused(f"the route {route.path} must be under /api, and its {{fields}} those of the input")


def _check_inputs(record: object) -> None:
    if isinstance(record, ReviewTask) and record.arguments:
        shape_of(record.arguments)
    if isinstance(record, Operation):
        command = record.command or Command("")
        shape = shape_of(record.input).with_groups(command.groups or {})
        inputs = [(shape, [*(flag.field for flag in command.flags or ()), *(command.defaults or ())])]
    else:
        commands = record.commands if isinstance(record, Transport) else ()
        inputs = [(shape_of(each.input), [flag.field for flag in each.flags or ()]) for each in commands]
    for shape, fields in inputs:
        for field in fields:
            if not (shape.opening and field == shape.opening[0]):
                shape.at(field)


def claim(claimed: dict[str, str], plugin: Installed, records: list[Any]) -> None:
    owner = f"{plugin.name} from {plugin.package}"
    claims: dict[str, str] = {}
    for name in (f"the plugin name {plugin.name!r}", *(name for r in records for name in _names(plugin, r))):
        if first := next(filter(None, (claimed.get(each) or claims.get(each) for each in _rivals(name))), None):
            raise Refused(f"{name} is declared by both {first} and {owner}")
        claims[name] = owner
    claimed |= claims


def _rivals(name: str) -> list[str]:
    """Plugins may share a group of commands, but a group cannot also be a command."""
    if name.startswith("the group "):
        return [name.replace("group", "command", 1)]
    return [name, name.replace("the command ", "the group ", 1)]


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
        yield from (f"the route {route.method} {re.sub('{[^}]*}', '{}', route.path)}" for route in record.routes)
        if record.command and " " in record.command.name:
            yield f"the group {record.command.name.partition(' ')[0]!r}"
        yield from [f"the command {record.command.name!r}"] if record.command else ()
        yield from [f"the resource {record.resource}"] if record.resource else ()
