"""The OpenAPI document, from the operations' own records."""

import re
import types
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import attrs

from covledger.api import INLINE, TEXT_ONLY, Answer, Gateway, Operation, Route, shape_of

Schema = dict[str, Any]

_SCALARS: Mapping[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_ERROR_KEYS = ("detail", "error", "code", "cause", "remedy")
_ERROR = {
    "type": "object",
    "properties": {key: {"type": "string"} for key in _ERROR_KEYS},
    "required": list(_ERROR_KEYS),
}
_NAME = {"type": ["string", "null"]}
_CONTEXT = {
    "type": "object",
    "properties": {"repo_key": _NAME, "checkout_path": _NAME, "suite": _NAME, "schema_revision": {"type": "integer"}},
}
_HEALTH = {
    "type": "object",
    "properties": {
        **{key: {"type": "string"} for key in ("status", "version", "instance_id", "daemon_path", "common_db_path")},
        **{key: {"type": "integer"} for key in ("schema_revision", "pid", "port", "repository_count")},
        "handoff_supported": {"type": "boolean"},
    },
    "additionalProperties": True,
}
_REPO = {
    "name": "x-coverage-mcp-repo",
    "in": "header",
    "description": "A checkout's absolute path, or a project's id.",
    "schema": {"type": "string"},
}


def document(gateway: Gateway) -> Schema:
    health = {"200": _reply("Who is serving, and its limits.", _HEALTH)}
    paths: dict[str, Schema] = {"/health": {"get": {"operationId": "health", "security": [], "responses": health}}}
    for operation in gateway.operations.values():
        for number, where in enumerate(operation.routes, 1):
            described = _describe(operation, where, gateway.input_schema(operation))
            described["operationId"] = operation.name + (f"_{number}" if number > 1 else "")
            paths.setdefault(where.path.replace(":path}", "}"), {})[where.method.lower()] = described
    return {
        "openapi": "3.1.0",
        "info": {"title": "covledger", "version": gateway.version},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": {"Error": _ERROR, "Context": _CONTEXT, "Page": _output(get_type_hints(Answer)["page"])},
        },
    }


def _describe(operation: Operation[Any, Any], where: Route, arguments: Schema) -> Schema:
    in_path = re.findall(r"\{(\w+)", where.path)
    parameters = [
        {"name": n, "in": "path", "required": True, "schema": arguments["properties"].pop(n)} for n in in_path
    ]
    arguments["required"] = [name for name in arguments.get("required", ()) if name not in in_path]
    for name, shape in shape_of(operation.input).fields.items():
        # A tool's schema shows such a list as its one item, for the clients that take no union.
        if shape.arg.lone and (one := arguments["properties"].get(name)):
            many = {"type": "array", "items": one, "minItems": shape.arg.least or 0}
            arguments["properties"][name] = many if where.method == "GET" else {"anyOf": [one, many]}
    envelope = {
        "type": "object",
        "properties": {
            "context": {"$ref": "#/components/schemas/Context"},
            "data": _output(operation.output),
            "page": {"$ref": "#/components/schemas/Page"},
        },
        "required": ["context", "data", "page"],
    }
    described: Schema = {
        "summary": operation.summary,
        "parameters": [*parameters, _REPO, *(_query(arguments) if where.method == "GET" else ())],
        "responses": {
            "200": _reply("The envelope.", envelope),
            "default": _reply("A refusal.", {"$ref": "#/components/schemas/Error"}),
        },
    }
    if where.method != "GET":
        described["requestBody"] = {"content": {"application/json": {"schema": arguments}}}
    return described


def _reply(description: str, schema: Schema) -> Schema:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _query(arguments: Schema, prefix: str = "") -> Iterator[Schema]:
    for name, schema in arguments["properties"].items():
        if "properties" in schema:
            yield from _query(schema, f"{prefix}{name}.")
            continue
        if (item := schema.get("items")) and item["type"] == "object":
            as_text = {"type": "string", "contentMediaType": "application/json", "contentSchema": item}
            schema = schema | {"items": as_text}
        required = name in arguments.get("required", ())
        yield {"name": prefix + name, "in": "query", "required": required, "schema": schema}


def _output(hint: Any, within: tuple[type, ...] = ()) -> Schema:
    """No key is required, since a small budget can drop any."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        return {"anyOf": [_output(each, within) for each in arguments]}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (tuple, list, Sequence):
        uniform = origin is not tuple or arguments[-1] is ...
        return {"type": "array", "items": _output(arguments[0], within) if uniform else {}}
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": _output(arguments[1], within)}
    if hint in _SCALARS:
        return {"type": _SCALARS[hint]}
    if not attrs.has(hint) or hint in within:
        return {}
    try:
        hints = get_type_hints(hint)
    except NameError:
        # An annotation that only a type checker can resolve must not cost every plugin its document.
        return {"type": "object"}
    record: Schema = {"type": "object", "properties": {}}
    for field in attrs.fields(hint):
        if field.metadata == INLINE:
            _inline(record, _output(hints[field.name], (*within, hint)))
        elif field.metadata != TEXT_ONLY:
            record["properties"][field.name.removesuffix("_")] = _output(hints[field.name], (*within, hint))
    # A record with no key of its own stands for another operation's answer.
    return record if record["properties"] or "additionalProperties" in record else {}


def _inline(record: Schema, part: Schema) -> None:
    """Add a part's keys. One that only its own plugin knows leaves the record with `additionalProperties`."""
    if choices := part.get("anyOf") or ("items" in part and [part["items"]]):
        for each in choices:
            _inline(record, each)
    elif part.get("type") != "null":
        for name, schema in part.get("properties", {}).items():
            known = record["properties"].setdefault(name, schema)
            record["properties"][name] = schema if known == schema else {"anyOf": [known, schema]}
        if "properties" not in part or "additionalProperties" in part:
            record["additionalProperties"] = True
