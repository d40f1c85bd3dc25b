"""Setting one entry of a client's file, and leaving the rest as it was written, comments too."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from covledger.api import CovledgerError, invalid_argument

Update = Callable[[Any], object]
"""From the present value, or `None`, to the new one."""
_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*(?s:.*?)\*/")
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[}}\]])")
_GAP = re.compile(r"[\s,:]*")
_BOM = "\ufeff"


def merged(file: Path, updates: Mapping[tuple[str, ...], Update]) -> bytes:
    """The file's new content. Each key is the path to a value."""
    try:
        text = file.read_bytes().decode() if file.exists() else ""
        mark, is_crlf = _BOM * text.startswith(_BOM), "\r\n" in text
        text = text.removeprefix(_BOM).replace("\r\n", "\n")
        for keys, update in updates.items():
            text = _in_toml(text, keys, update) if file.suffix == ".toml" else _in_json(text, keys, update)
    except (OSError, ValueError, TOMLKitError) as error:
        raise _unusable(file, error) from None
    return (mark + (text.replace("\n", "\r\n") if is_crlf else text)).encode(errors="surrogateescape")


def _unusable(file: Path, error: Exception) -> CovledgerError:
    why = "it is not UTF-8" if isinstance(error, UnicodeDecodeError) else error
    return invalid_argument(
        f"{file} cannot be read: {why}. Nothing was written.", "Mend it, or paste what `setup` prints."
    )


def _in_toml(text: str, keys: Sequence[str], update: Update) -> str:
    document = tomlkit.parse(text)
    table: Any = document
    for key in keys[:-1]:
        table = table.setdefault(key, tomlkit.table(is_super_table=True))
        if not isinstance(table, dict):
            raise ValueError(f"`{key}` is no table")
    old = table[keys[-1]].unwrap() if keys[-1] in table else None
    if (new := update(old)) != old:
        table[keys[-1]] = new
    return tomlkit.dumps(document)


def _blanked(text: str) -> str:
    """Without the comments and last commas that editors allow, and of the same length."""
    for pattern in _COMMENT, _LAST_COMMA:
        text = pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
    return text


def _members(plain: str, start: int) -> Iterator[tuple[str, object, int, int]]:
    """(key, value, its start, its end) of the object that starts there."""
    decoder, at = json.JSONDecoder(), start + 1
    while plain[at := _skip(plain, at)] != "}":
        key, at = decoder.raw_decode(plain, at)
        value, end = decoder.raw_decode(plain, at := _skip(plain, at))
        yield key, value, at, end
        at = end


def _skip(plain: str, at: int) -> int:
    return found.end() if (found := _GAP.match(plain, at)) else at


def _in_json(text: str, keys: Sequence[str], update: Update) -> str:
    text = text if _blanked(text).strip() else text + "{}\n"
    plain = _blanked(text)
    step = found[1] if (found := re.search(r'(?m)^([ \t]+)"', plain)) else "  "
    value, start, end = json.loads(plain), _skip(plain, 0), len(plain.rstrip())

    def written(new: object, depth: int) -> str:
        return json.dumps(new, indent=step, ensure_ascii=False).replace("\n", "\n" + step * depth)

    for depth, key in enumerate(keys, 1):
        if not isinstance(value, dict):
            raise ValueError(f"there is no JSON object to add `{key}` to")
        members = list(_members(plain, start))
        if own := [each for each in members if each[0] == key]:
            _, value, start, end = own[-1]
            continue
        new = update(None)
        for inner in reversed(keys[depth:]):
            new = {inner: new}
        # It goes first, so that no comment is parted from the member that it follows.
        ending = "," if members else "\n" + step * (depth - 1) if "\n" not in text[start:end] else ""
        return f"{text[: start + 1]}\n{step * depth}{json.dumps(key)}: {written(new, depth)}{ending}{text[start + 1 :]}"
    return text if (new := update(value)) == value else text[:start] + written(new, len(keys)) + text[end:]
