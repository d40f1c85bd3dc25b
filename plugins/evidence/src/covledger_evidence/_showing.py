"""An answer without its details, and as text for a client that reads nothing else."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from covledger.api import INLINE, printable
from covledger_evidence_api import DETAIL, WHOLE

_AT_THE_END = ("gaps", "truncated", "next_cursor")
# Their values say what they are.
_UNNAMED = ("id", "rule_id", "kind", "qualified_name", "title", "summary", "text", "place")


def drop_details(record: object, shown: Any) -> None:
    """From `shown`, which is the record as JSON."""
    if isinstance(record, list | tuple):
        for pair in zip(record, shown, strict=True):
            drop_details(*pair)
    elif attrs.has(kind := type(record)):
        for field in attrs.fields(kind):
            value, key = getattr(record, field.name), field.name.removesuffix("_")
            if field.metadata == INLINE:
                drop_details(value, shown)
            elif field.metadata == DETAIL:
                shown.pop(key, None)
            elif key in shown and field.metadata != WHOLE:
                drop_details(value, shown[key])


def as_text(summary: str, data: Mapping[str, Any]) -> str:
    lines = [summary, *_block({key: value for key, value in data.items() if key not in _AT_THE_END}, "", {})]
    lines += [f"Gap {' '.join(gap.split())}" for gap in data["gaps"]]
    if cursor := data.get("next_cursor"):
        lines.append(f"More: repeat the call with cursor {cursor}")
    return "\n".join(map(printable, lines))


def _block(record: Mapping[str, Any], indent: str, names: Mapping[str, str]) -> Iterator[str]:
    nodes = record.get("nodes", ())
    names = {each["id"]: each["label"] for each in nodes if isinstance(each, dict)} or names
    for key, value in record.items():
        if _is_empty(value):
            continue
        if isinstance(value, dict):
            yield from _record(f"{indent}{_word(key)}:", value, indent, names)
        elif _holds_records(value):
            yield f"{indent}{_word(key)}:"
            for item in value:
                yield from _record(f"{indent}-", item, indent, names)
        else:
            yield f"{indent}{_word(key)}: {_word(value)}"


def _record(lead: str, record: Mapping[str, Any], indent: str, names: Mapping[str, str]) -> Iterator[str]:
    """One line, and below it whatever is a list."""
    words, below = [lead], {}
    for key, value in _flattened(record).items():
        if isinstance(value, list | dict):
            below[key] = value
        elif not _is_empty(value):
            word = _word(names.get(value, value) if key in ("from", "to") else value)
            words.append(word if key in _UNNAMED else f"{_word(key)}={word}")
    yield " ".join(words)
    yield from _block(below, indent + "  ", names)


def _flattened(record: Mapping[str, Any]) -> dict[str, Any]:
    """With its node's and its coverage's keys as its own, and no name or path twice."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if key in ("node", "activity") and isinstance(value, dict):
            flat |= _flattened(value)
        elif key == "coverage" and isinstance(value, dict):
            flat |= {key if name == "state" else name: item for name, item in value.items()}
        elif key == "path" and "line" in record and "qualified_name" not in record:
            flat["place"] = f"{value}:{record['line']}"
        elif not (key in ("label", "path") and "qualified_name" in record):
            flat[key] = value
    if "place" in flat:
        flat.pop("line", None)
    return flat


def _is_empty(value: object) -> bool:
    return value is None or value in ("", [], {})


def _holds_records(value: object) -> bool:
    return isinstance(value, list) and isinstance(value[0], dict)


def _word(value: object) -> str:
    """A repository's text is quoted, so that it cannot pass for a line or a key of the answer."""
    if isinstance(value, list):
        return ", ".join(map(_word, value))
    if isinstance(value, str) and not re.search(r'[\s",=]', value):
        return value
    return json.dumps(value, ensure_ascii=False)
