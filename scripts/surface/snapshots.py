"""The public surface as facts, one to a line. An addition adds lines; a break loses one."""

import ast
import json
from collections.abc import Iterator

import click
from attrs import fields

from covledger._plugins.hookspecs import RECORD_TYPES
from covledger._settings import NAMES, Settings
from covledger.api import BaselineResolver, Option, ReportFormat, ReviewTask, Runner, Setting, services, shape_of

from . import errors, source
from .product import Product, Schema

_BOUNDS = ("minimum", "maximum", "minItems", "maxItems")
_DOCUMENTED = ("Pythons", "Nodes", "NodeTool")
"""What the docs offer a stranger from the plugins' contracts."""


def collect(product: Product) -> dict[str, list[str]]:
    return {
        "api": list(_api(product)),
        "commands": list(_commands(product)),
        "tools": list(_tools(product)),
        "routes": list(_routes(product)),
        "names": list(_names(product)),
    }


def _api(product: Product) -> Iterator[str]:
    yield from (f"hook {name} yields {record.__name__}" for name, record in RECORD_TYPES.items())
    exported = {module: source.exported(module) for module in source.PUBLIC_MODULES}
    exported["covledger.api.services"] += [source.of(getattr(services, name)) for name in _DOCUMENTED]
    yield from (f"service {each.protocol.__name__}" for each in product.shared_services)
    yield from (f"{module} has {each.name}" for module, own in exported.items() for each in own)
    waiting, seen = [each for own in exported.values() for each in own], set()
    named = {(each.module, each.name) for each in waiting}
    while waiting:
        if (key := ((definition := waiting.pop()).module, definition.name)) not in seen:
            seen.add(key)
            waiting += source.mentioned(definition)
            yield from _definition(definition, can_be_made=key in named)


def _definition(definition: source.Definition, *, can_be_made: bool) -> Iterator[str]:
    name, node = definition.name, definition.node
    if not isinstance(node, ast.ClassDef):
        yield from _member(name, node)
        return
    members = definition.members()
    for member in members:
        yield from _member(f"{name}.{member.name}", member.node) if can_be_made or member.name != "__init__" else ()
    if can_be_made and any("frozen" in ast.unparse(each) for each in node.decorator_list):
        own = [each for each in members if isinstance(each.node, ast.AnnAssign)]
        yield from (f"{name}() takes {each.name} at {at}" for at, each in enumerate(own))
        yield f"{name}() needs {', '.join(e.name for e in own if source.default_of(e.node) is None) or 'nothing'}"


def _member(name: str, node: ast.stmt) -> Iterator[str]:
    if isinstance(node, ast.AnnAssign):
        yield f"{name}: {source.spelt(node.annotation)}"
    elif isinstance(node, ast.Assign):
        is_choice = isinstance(node.value, ast.Subscript) and ast.unparse(node.value.value) == "Literal"
        yield from [f"{name} may be {ast.unparse(each)}" for each in node.value.slice.elts] if is_choice else [name]
    elif any("property" in ast.unparse(each) for each in node.decorator_list):
        yield f"{name}: {source.spelt(node.returns)}"
    else:
        arguments = node.args
        placed = [each for each in (*arguments.posonlyargs, *arguments.args) if each.arg not in ("self", "cls")]
        needed = placed[: len(placed) - len(arguments.defaults)]
        needed += [
            each for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default
        ]
        yield f"{name}() {'awaits' if isinstance(node, ast.AsyncFunctionDef) else 'gives'} {source.spelt(node.returns)}"
        yield f"{name}() needs {', '.join(each.arg for each in needed) or 'nothing'}"
        yield from (
            f"{name}() takes {each.arg}: {source.spelt(each.annotation)} at {at}" for at, each in enumerate(placed)
        )
        yield from (f"{name}() takes {each.arg}: {source.spelt(each.annotation)}" for each in arguments.kwonlyargs)
        yield from (f"{name}() takes *{each.arg}" for each in (arguments.vararg, arguments.kwarg) if each)


def _commands(product: Product) -> Iterator[str]:
    for words, command in product.commands.items():
        name = f"covledger {words}".strip()
        yield f"{name} needs {', '.join(_word(each) for each in command.params if each.required) or 'nothing'}"
        for at, each in enumerate(p for p in command.params if isinstance(p, click.Argument)):
            yield f"{name} takes {_word(each)} at {at}{', repeated' * (each.nargs == -1)}"
        for each in command.params:
            if isinstance(each, click.Option):
                form = "" if each.is_flag else f" VALUE{', repeated' * each.multiple}"
                yield from (f"{name} {spelling}{form}" for spelling in (*each.opts, *each.secondary_opts))
            yield from (f"{name} {_word(each)} may be {choice}" for choice in getattr(each.type, "choices", ()))


def _word(parameter: click.Parameter) -> str:
    return parameter.opts[-1] if isinstance(parameter, click.Option) else parameter.human_readable_name.strip("[.]")


def _tools(product: Product) -> Iterator[str]:
    """`covledger call` serves every operation that is not local by its name, so each is a promise."""
    for each in product.operations:
        if not (each.command and each.command.local):
            yield from (f"{each.name} is in the toolset {toolset}" for toolset in each.toolsets)
            yield from [f"{each.name} is the resource {each.resource}"] * bool(each.resource)
            yield from _takes(f"{each.name} ", "", shape_of(each.input).schema(product.registry))
    for tool in product.evidence_tools:
        yield from _takes(f"evidence {tool.name} ", "", shape_of(tool.input).schema(product.registry))
    yield from (f"evidence has the resource {kind}" for kind in product.evidence_resources)


def _takes(owner: str, path: str, schema: Schema) -> Iterator[str]:
    if path:
        limits = "".join(f", {key} {json.dumps(schema[key])}" for key in (*_BOUNDS, "default") if key in schema)
        yield f"{owner}takes {path}: {schema['type']}{limits}"
    yield from (f"{owner}{path} may be {choice}" for choice in schema.get("enum", ()))
    if "properties" in schema:
        yield f"{owner}{path}{' ' * bool(path)}needs {', '.join(schema.get('required', ())) or 'nothing'}"
    for name, inner in schema.get("properties", {}).items():
        yield from _takes(owner, f"{path}.{name}".lstrip("."), inner)
    if "items" in schema:
        yield from _takes(owner, f"{path}[]", schema["items"])


def _routes(product: Product) -> Iterator[str]:
    yield from (f"path {path}" for path in product.paths)
    for each in product.operations:
        yield from (f"{route.method} {route.path} is {each.name}" for route in each.routes)
    for described in (each for methods in product.openapi["paths"].values() for each in methods.values()):
        body = described["responses"]["200"]["content"]["application/json"]["schema"]
        if not (name := described["operationId"])[-1].isdigit():
            yield from _gives(name, "", body["properties"].get("data", body))


def _gives(owner: str, path: str, schema: Schema) -> Iterator[str]:
    for each in schema.get("anyOf") or [schema]:
        if keys := each.get("properties"):
            yield from (f"{owner} gives {f'{path}.{key}'.lstrip('.')}" for key in keys)
        for key, inner in (keys or {}).items():
            yield from _gives(owner, f"{path}.{key}", inner)
        if "items" in each or "anyOf" in each:
            yield from _gives(owner, f"{path}[]", each["items"]) if "items" in each else _gives(owner, path, each)


def _names(product: Product) -> Iterator[str]:
    yield from (f"plugin {each.name}" for each in product.registry.plugins())
    for kind in (BaselineResolver, Option, ReviewTask, Runner):
        yield from (f"{kind.__name__} {name}" for name in product.registry.declared(kind))
    for each in product.registry.declared(ReportFormat).values():
        yield from (f"ReportFormat {name}" for name in (each.name, *each.aliases))
    settings = [
        *(each for each in fields(Settings) if each.name in NAMES),
        *product.registry.declared(Setting).values(),
    ]
    yield from (f"setting {each.name}, default {each.default!r}" for each in settings)
    yield from (f"error {code}" for code in errors.raised())
