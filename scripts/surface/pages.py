"""The reference pages."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import click
from attrs import fields

from covledger._plugins import hookspecs
from covledger._settings import NAMES, NUMBERS, Settings
from covledger.api import Extension, Operation, Option, Setting, shape_of

from . import errors, source
from .product import ROOT, Product, Schema

_NOTICE = "<!-- Made by `python -m scripts.surface`. Edit the code, not this page. -->"
_ARGUMENTS = ("Argument", "Type", "Default", "Meaning")


def render(product: Product) -> dict[str, str]:
    pages = {
        "tools": _tools(product),
        "routes": _routes(product),
        "commands": _commands(product),
        "settings": _settings(product),
        "hooks": _hooks(product),
        "errors": _errors(),
    }
    return {name: "\n\n".join([_NOTICE, *filter(None, blocks)]) + "\n" for name, blocks in pages.items()}


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(_text(str(cell)).replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join(["| " + " | ".join(heads) + " |", "|---" * len(heads) + "|", *lines]) if lines else ""


def _text(words: str) -> str:
    """On one line, and with no `<` outside code that a page would take for a tag."""
    return re.sub(r"(`[^`]*`)|<", lambda found: found[1] or "&lt;", " ".join(words.split()))


def _code(words: Iterable[object]) -> str:
    return ", ".join(f"`{each}`" for each in words)


def _arguments(schema: Schema, prefix: str = "") -> Iterator[tuple[str, str, str, str]]:
    for name, each in schema.get("properties", {}).items():
        one = each.get("items", each)
        kind = _code(one["enum"]) if "enum" in one else one["type"]
        if "minimum" in each or "maximum" in each:
            kind += f" from {each.get('minimum', 0)}" + (f" to {each['maximum']}" if "maximum" in each else "")
        if "items" in each:
            kind = f"list of {'up to ' + str(each['maxItems']) + ' ' if 'maxItems' in each else ''}{kind}"
        default = _code([json.dumps(each["default"])]) if "default" in each else ""
        required = name in schema.get("required", ())
        yield f"`{prefix}{name}`", kind, "required" if required else default, each.get("description", "")
        yield from _arguments(one, f"{prefix}{name}{'[]' * ('items' in each)}.")


def _input(product: Product, record: type) -> str:
    return _table(_ARGUMENTS, _arguments(shape_of(record).schema(product.registry)))


def _elsewhere(product: Product, operation: Operation[Any, Any]) -> str:
    command = f" Command: `covledger {operation.command.name}`." if operation.command else ""
    resource = f" Resource: `{operation.resource}`." if operation.resource else ""
    return f"Plugin: `{product.registry.owner(operation)}`. Effect: {operation.effect}.{resource}{command}"


def _tools(product: Product) -> Iterator[str]:
    yield "# MCP tools"
    yield "Every tool of the daemon also takes `repo_path`. See [Interfaces](interfaces.md) for the envelope."
    for toolset in sorted({name for each in product.operations for name in each.toolsets}):
        yield f"## Toolset `{toolset}`"
        for each in (each for each in product.operations if toolset in each.toolsets):
            yield from (
                f"### `{each.name}`",
                _text(each.summary),
                _elsewhere(product, each),
                _input(product, each.input),
            )
    yield "## The evidence server"
    yield f"[The evidence server](evidence.md) has its own envelope. Resources: {_code(product.evidence_resources)}."
    for tool in product.evidence_tools:
        yield from (f"### `{tool.name}`", _text(tool.summary), _input(product, tool.input))


def _routes(product: Product) -> Iterator[str]:
    yield "# REST routes"
    yield (
        "`/openapi.json` has every route's answer too. A heading is the operation's name for `covledger call`. See "
        "[Interfaces](interfaces.md#rest) for the headers and the envelope."
    )
    for each in (each for each in product.operations if each.routes):
        yield f"## `{each.name}`"
        yield _code(f"{route.method} {route.path}" for route in each.routes)
        yield f"{_text(each.summary)} {_elsewhere(product, each)}"
        yield f"Arguments: as [the tool](tools.md#{each.name})." if each.toolsets else _input(product, each.input)
    own = {re.sub("{[^}]*}", "", route.path) for each in product.operations for route in each.routes}
    yield "## Other paths"
    yield _code(path for path in product.paths if re.sub("{[^}]*}", "", path) not in own) + "."


def _commands(product: Product) -> Iterator[str]:
    def rows(command: click.Command, without: set[str]) -> Iterator[tuple[str, str]]:
        for each in command.params:
            record = isinstance(each, click.Option) and each.get_help_record(click.Context(command))
            if record and not without.intersection(each.opts):
                yield f"`{record[0]}`", record[1]

    root = product.commands[""]
    common = {name for each in root.params if not getattr(each, "hidden", False) for name in each.opts}
    yield from (
        "# Commands",
        "These work before or after a command's name:",
        _table(("Option", "Meaning"), rows(root, set())),
    )
    for words, command in product.commands.items():
        if words and not command.hidden and (command.callback or not isinstance(command, click.Group)):
            given = [
                each.make_metavar(click.Context(command)) for each in command.params if isinstance(each, click.Argument)
            ]
            yield from (f"## `{' '.join(['covledger', words, *given])}`", _text(command.help or ""))
            yield _table(("Option", "Meaning"), rows(command, common))


def _settings(product: Product) -> Iterator[str]:
    docs = {each.name: each.doc for each in source.find("covledger._settings", "Settings").members()}
    rows = [
        (
            f"`{each.name}`",
            json.dumps(each.default) if each.default != () else "none",
            "{} to {}".format(*NUMBERS[each.name]) if each.name in NUMBERS else "",
            docs[each.name],
        )
        for each in fields(Settings)
        if each.name in NAMES
    ]
    if bare := [row[0] for row in rows if not row[3]]:
        raise SystemExit(f"These settings have no docstring: {', '.join(bare)}.")
    yield "# Settings"
    yield "Each is a key of `config.toml`, or `COVLEDGER_<NAME>`. [Configuration](configuration.md) says which wins."
    yield _table(("Name", "Default", "Range", "Meaning"), rows)
    yield "## Settings of plugins"
    rows = [
        (
            f"`{each.name}`",
            f"`{product.registry.owner(each)}`",
            json.dumps(each.default),
            f"{each.least} to {each.most}" if type(each.default) is int else "",
            each.summary,
        )
        for each in product.registry.declared(Setting).values()
    ]
    yield _table(("Name", "Plugin", "Default", "Range", "Meaning"), rows)
    yield "## Repository options of plugins"
    yield "They stand beside [the host's own](configuration.md#a-repositorys-options)."
    options = product.registry.declared(Option).values()
    yield _table(
        ("Key", "Plugin", "Meaning"), ((f"`{o.name}`", f"`{product.registry.owner(o)}`", o.summary) for o in options)
    )


def _hooks(product: Product) -> Iterator[str]:
    yield "# Hooks"
    yield (
        "A hook takes no argument, and yields frozen records from `covledger.api`. [Plugins](plugins.md) is the "
        "overview, and [api.txt](../../tests/surface/api.txt) lists every public name and member."
    )
    for hook, kind in hookspecs.RECORD_TYPES.items():
        record = source.find("covledger.api", kind.__name__)
        owners = sorted({name for name, own in _owners(product, kind) if own})
        yield f"## `{hook}`"
        yield f"{getattr(hookspecs, hook).__doc__} Yields `{kind.__name__}`. {_text(record.doc)}".strip()
        yield _table(
            ("Field", "Type", "Default", "Meaning"),
            (
                (
                    f"`{e.name}`",
                    f"`{source.spelt(e.node.annotation)}`",
                    _code(filter(None, [source.default_of(e.node)])),
                    e.doc,
                )
                for e in record.members()
                if hasattr(e.node, "annotation")
            ),
        )
        yield _extensions(product) if kind is Extension else f"Used by: {_code(owners)}."
    yield from (
        "## Services",
        "A protocol is in its provider's [contract](plugins.md#work-with-another-plugin), and "
        "`covledger.api.services` finds it by name. Get one with `context.service(Protocol)`.",
    )
    shared = sorted(_contracted(each.protocol, [product.registry.owner(each)]) for each in product.shared_services)
    yield _table(("Protocol", "From", "Gives"), shared)


def _extensions(product: Product) -> str:
    rows = []
    for kind in product.extension_classes:
        rows.append(_contracted(kind, {product.registry.owner(e) for e in product.registry.declared(kind).values()}))
    return _table(("Record", "Yielded by", "Is"), sorted(rows))


def _contracted(kind: type, plugins: Iterable[str]) -> tuple[str, str, str]:
    if not (found := source.of(kind)).doc:
        raise SystemExit(f"{found.module}.{found.name} has no docstring.")
    link = f"[`{found.name}`](../../{source.file_of(found.module).relative_to(ROOT)})"
    return link, _code(sorted(plugins)), found.doc.partition("\n\n")[0]


def _owners(product: Product, kind: type) -> Iterable[tuple[str, object]]:
    if kind.__name__ == "Migration":
        return product.registry.migrations().items()
    return [(product.registry.owner(each), each) for each in product.registry.declared(kind).values()]


def _errors() -> Iterator[str]:
    yield "# Errors"
    yield (
        "Every surface gives the same text: the cause, the remedy and `[code]`. A command exits 2. Retry a call "
        "unchanged only after `busy` or `timeout`. A refused import stores nothing. The status applies where the error "
        "arises in an HTTP call. The evidence server has [its own codes](evidence.md#answers)."
    )
    statuses = {code: ", ".join(map(str, sorted(each))) for code, each in errors.raised().items()}
    yield _table(
        ("Code", "HTTP", "Meaning"), ((f"`{code}`", statuses[code], text) for code, text in errors.meanings().items())
    )
