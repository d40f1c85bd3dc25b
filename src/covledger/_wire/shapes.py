"""An operation's input record as a tree, from which come its schema, its validation and its flags."""

import functools
import json
import keyword
import types
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import attrs
from attrs import frozen

from .._errors import CovledgerError, invalid_argument
from .._text import quote

if TYPE_CHECKING:
    from .._plugins.registry import Registry

_SCALARS: Mapping[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}
_ALLOWED = "str, int, float, bool, Literal, tuple[X, ...], Mapping[str, X] or an attrs class"
_LONGEST_TEXT, _LONGEST_VERBATIM = 4096, 100_000


@frozen
class Arg:
    """Describes an input field, inside `Annotated`. The bounds are of a number's value or a list's length."""

    help: str
    least: int | None = None
    most: int | None = None
    choices: Callable[["Registry"], Iterable[str]] | None = None
    """For a string whose values depend on the loaded plugins. It is advertised; the handler checks it."""
    advertised: bool = True
    verbatim: bool = False
    """Its strings may be blank or long, as a command's arguments may."""
    lone: bool = False
    """For a list: one item alone stands for it, and is the form that is advertised."""
    groups: Callable[["Registry"], Mapping[str, type]] | None = None
    """For a field that is no argument itself: the records that loaded plugins add to the input, each under its name.

    The field maps the names of those that were given to their values.
    """


@frozen
class Shape:
    kind: str
    """Its JSON Schema type."""
    arg: Arg = Arg("")
    required: bool = False
    default: object = None
    choices: tuple[str, ...] = ()
    item: "Shape | None" = None
    record: Any = None
    fields: Mapping[str, "Shape"] = attrs.Factory(dict)
    value: "Shape | None" = None
    """For an object with any keys. A value that is a record may be written as its first field alone."""
    opening: "tuple[str, Arg] | None" = None
    """Host only. The record's field that has `groups`."""
    added: frozenset[str] = frozenset()
    """Host only."""

    def widened(self, registry: "Registry") -> "Shape":
        """Host only. With the arguments that the loaded plugins add."""
        groups = self.opening and self.opening[1].groups
        return self.with_groups(groups(registry)) if groups else self

    def with_groups(self, groups: Mapping[str, type]) -> "Shape":
        """Host only. None can replace an argument."""
        added = {name: shape_of(record) for name, record in groups.items() if name not in self.fields}
        return attrs.evolve(self, fields={**self.fields, **added}, added=frozenset(added))

    def at(self, dotted: str) -> "Shape":
        return functools.reduce(lambda shape, name: shape.fields[name], dotted.split("."), self)

    def schema(self, registry: "Registry") -> dict[str, Any]:
        """Flat and plainly typed: some clients drop every tool over a `$ref`, a union or `additionalProperties`."""
        if self.item and self.arg.lone:
            return self.item.schema(registry) | {"description": self.arg.help}
        low, high = ("minItems", "maxItems") if self.item else ("minimum", "maximum")
        shown = {name: field for name, field in self.widened(registry).fields.items() if field.arg.advertised}
        schema = {
            "type": self.kind,
            "description": self.arg.help or None,
            "enum": list(self.arg.choices(registry) if self.arg.choices else self.choices) or None,
            low: self.arg.least,
            high: self.arg.most,
            "default": self.default if self.kind in _SCALARS.values() else None,
            "items": self.item and self.item.schema(registry),
            "properties": {name: field.schema(registry) for name, field in shown.items()} if self.record else None,
            "required": [name for name, field in shown.items() if field.required] or None,
        }
        return {key: value for key, value in schema.items() if value is not None}

    def parse(self, value: object, name: str = "") -> Any:
        """The typed value of decoded JSON. Null means omitted; nothing else is coerced."""
        if self.record and isinstance(value, dict):
            return self._parse_record(value, f"{name}." if name else "")
        if self.value and isinstance(value, dict) and self._within(len(value)):
            return {
                Shape("string").parse(k, f"A key of {name}"): self.value._parse_short(v, f"{name}.{k}")
                for k, v in value.items()
            }
        if self.item and self.arg.lone and not isinstance(value, list):
            value = [value]
        if self.item and isinstance(value, list) and self._within(len(value)):
            each = attrs.evolve(self.item, arg=Arg("", verbatim=self.arg.verbatim))
            return tuple(each.parse(item, f"{name}[{index}]") for index, item in enumerate(value))
        if self.kind == "number" and isinstance(value, int | float) and type(value) is not bool and self._within(value):
            return float(value)
        if self.kind == "integer" and type(value) is float and value.is_integer():
            value = int(value)
        if _SCALARS.get(type(value)) == self.kind != "number":
            longest, blank = (_LONGEST_VERBATIM, "") if self.arg.verbatim else (_LONGEST_TEXT, "is not blank and ")
            if isinstance(value, str) and (not _is_plain(value, longest) or (blank and not value.strip())):
                cause = f"{name} must be text of at most {longest} characters that {blank}has no NUL."
                raise invalid_argument(cause, "Give a value, or leave the argument out.")
            if (not self.choices or value in self.choices) and (type(value) is not int or self._within(value)):
                return value
        raise self._wrong(value, name or "The arguments")

    def _parse_short(self, value: object, name: str) -> Any:
        return self.parse({next(iter(self.fields)): value} if self.record and isinstance(value, str) else value, name)

    def _parse_record(self, value: dict[str, object], prefix: str) -> object:
        for key in value.keys() - self.fields.keys():
            known = ", ".join(name for name, field in self.fields.items() if field.arg.advertised) or "none"
            raise invalid_argument(f"{quote(prefix + key)} is not an argument.", f"The arguments there are: {known}.")
        given = {key: self.fields[key].parse(item, prefix + key) for key, item in value.items() if item is not None}
        for key, field in self.fields.items():
            if field.required and key not in given:
                raise invalid_argument(f"{prefix}{key} is required.", f"Give {field._wanted()}.")
        if self.opening:
            given[self.opening[0]] = {key: given.pop(key) for key in sorted(self.added & given.keys())}
        return self.record(**{f"{key}_" if keyword.iskeyword(key) else key: item for key, item in given.items()})

    def from_text(self, text: str) -> object:
        """The JSON value that a word of a URL stands for. What does not fit is left for `parse` to refuse."""
        if self.kind == "boolean":
            return {"true": True, "1": True, "false": False, "0": False}.get(text.lower(), text)
        try:
            return text if self.kind == "string" else json.loads(text)
        except (ValueError, RecursionError):
            return text

    def _within(self, number: float) -> bool:
        least, most = self.arg.least, self.arg.most
        return (-(2**63) if least is None else least) <= number <= (2**63 - 1 if most is None else most)

    def _wanted(self) -> str:
        least, most = self.arg.least, self.arg.most
        bounds = f" from {least or 0} to {most}" if most is not None else f" from {least}" if least else ""
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        if self.item:
            return f"a list{bounds and ' of' + bounds.removeprefix(' from') + ' items'}"
        return {
            "integer": f"an integer{bounds}",
            "number": f"a number{bounds}",
            "boolean": "true or false",
            "string": "a string",
        }.get(self.kind, "an object")

    def _example(self) -> object:
        if self.record:
            shown = [name for name, field in self.fields.items() if field.required] or list(self.fields)[:1]
            return {name: self.fields[name]._example() for name in shown}
        if self.item:
            return [self.item._example()]
        if self.value:
            return {"name": self.value._example()}
        fallback = {"integer": self.arg.least or 1, "number": self.arg.least or 1, "boolean": True}.get(
            self.kind, (*self.choices, "text")[0]
        )
        return fallback if self.default is None else self.default

    def _wrong(self, value: object, name: str) -> CovledgerError:
        got = f"the string {quote(value)}" if isinstance(value, str) else quote(value)
        return invalid_argument(
            f"{name} must be {self._wanted()}, not {got}.", f"Write it like {json.dumps(self._example())}."
        )


def _is_plain(text: str, longest: int) -> bool:
    if len(text) > longest or "\0" in text:
        return False
    return text.isascii() or not any("\ud800" <= character <= "\udfff" for character in text)


def shape_of(record: type) -> Shape:
    return _record_shape(record)


@functools.cache
def _record_shape(record: type) -> Shape:
    hints = get_type_hints(record, include_extras=True)
    fields, opening = {}, None
    for field in attrs.fields(record):
        hint = hints[field.name]
        hint, arg = get_args(hint)[:2] if get_origin(hint) is Annotated else (hint, Arg(""))
        if arg.groups:
            opening = field.name, arg
            continue
        required = field.default is attrs.NOTHING
        fields[field.name.removesuffix("_")] = attrs.evolve(
            _shape(hint), arg=arg, required=required, default=None if required else field.default
        )
    return Shape("object", record=record, fields=fields, opening=opening)


def _shape(hint: Any) -> Shape:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType) and len(arguments) == 2 and arguments[1] is type(None):
        return _shape(arguments[0])
    if origin is Literal:
        return Shape("string", choices=arguments)
    if origin is tuple and arguments[1:] == (...,):
        return Shape("array", item=_shape(arguments[0]))
    if origin is Mapping and arguments[0] is str:
        return Shape("object", value=_shape(arguments[1]))
    if hint in _SCALARS:
        return Shape(_SCALARS[hint])
    if attrs.has(hint):
        return shape_of(hint)
    raise TypeError(f"an input field cannot be {hint}; use {_ALLOWED}")


def put(arguments: dict[str, Any], dotted: str, value: object) -> None:
    """Set a nested argument by its dotted name."""
    *groups, name = dotted.split(".")
    for group in groups:
        arguments = arguments.setdefault(group, {})
        if not isinstance(arguments, dict):
            raise invalid_argument(f"{group} must be an object, not {quote(arguments)}.", f"Give {dotted} alone.")
    arguments[name] = value
