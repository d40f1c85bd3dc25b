"""What a chain may lead to."""

from typing import Literal, NamedTuple

from .._records import name_key

Tag = Literal[
    "definition", "named", "instance", "bases", "module", "outside", "foreign", "list", "map", "method", "open"
]
_MOST, _MOST_OPEN = 9, 65


class Value(NamedTuple):
    tag: Tag
    """`named` is a definition found by its name alone. `foreign` is a value of a type from `outside`."""
    path: str = ""
    key: str = ""
    """For a list that is written out, its length."""
    items: tuple["Value", ...] = ()
    places: tuple[str, ...] = ()
    """For a list or map that is written out, each item's index or key."""


Values = tuple[Value, ...]
"""Empty when nothing is known."""
FOREIGN = (Value("foreign"),)
OPEN = Value("open")
"""Beside values that were passed or stored: each of them does arrive, and others may."""


def distinct(values: list[Value]) -> Values:
    if len(values) < 2:
        return tuple(values)
    return (
        tuple(dict.fromkeys([OPEN, *values]))[:_MOST_OPEN] if OPEN in values else tuple(dict.fromkeys(values))[:_MOST]
    )


def element(container: Value, step: str) -> Values:
    """For the steps `[`, `@` and `e`."""
    place, is_written = step[1:], bool(container.places)
    if not is_written:
        # A type names its first element's alone, so it cannot be unpacked.
        return (container,) if step[0] == "[" and ":" in place else () if step[0] == "@" else container.items
    if step == "e" and container.tag == "map":
        return (OPEN,)
    length = int(container.key or 0)
    if ":" in place:
        start, end = (int(each) if each else None for each in place.split(":"))
        moved = {str(old): str(new) for new, old in enumerate(range(length)[start:end])}
        kept = [(item, moved[at]) for item, at in zip(container.items, container.places, strict=True) if at in moved]
        return (OPEN, Value("list", "", str(len(moved)), *zip(*kept, strict=True))) if kept else (OPEN,)
    if place.startswith("-") and container.tag == "list":
        place = str(length + int(place))
    if step == "[" and container.tag == "list":
        return distinct(list(container.items))  # One of them, and it is not known which.
    pairs = zip(container.items, container.places, strict=True)
    return distinct([OPEN, *(item for item, at in pairs if place in ("", at))])


def keyed(container: Value, name: str) -> Values:
    """Where a map's keys are its members."""
    return element(container, "[" + name_key(name)) if name_key(name) in container.places else ()
