"""Reading XML and JSON reports safely, with errors that name the place."""

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar
from xml.parsers import expat

import msgspec

from .._text import decode
from .report import Report, parse_count

T = TypeVar("T")

_XML_ROOT = re.compile(
    rb"\s*+(?:<\?.*?\?>\s*+|<!--.*?-->\s*+|<!DOCTYPE[^>\[]*+(?:\[.*?\]\s*)?>\s*+)*+<([\w:.-]+)([^>]*)", re.DOTALL
)
_LAX = re.compile(rb"NaN|Infinity|\\u[dD][89a-fA-F]")
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|NaN|-?Infinity')
_ESCAPE = re.compile(rb"\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)|\\.", re.IGNORECASE)


def xml_root(head: bytes) -> tuple[str, str] | None:
    """The root element's name and its attributes as written, if `head` begins an XML document."""
    match = _XML_ROOT.match(head)
    return (decode(match[1]), decode(match[2])) if match else None


def read_xml(
    report: Report,
    start: Callable[[str, dict[str, str]], None],
    end: Callable[[str], None],
    text: Callable[[str], None] | None = None,
    prepare: Callable[[bytes], bytes] = bytes,
) -> Iterator[None]:
    """Feed the report to the handlers, pausing after each chunk so that the caller can yield what they finished.

    A ValueError from a handler refuses the report, with its message and the position. No DTD is ever fetched.
    `prepare` may rewrite each chunk first, keeping its length and its line feeds so that positions stay true.
    """

    def refuse_entity(name: str, *_: object) -> None:
        raise ValueError(f"it declares the entity {name!r}, and entity declarations are not accepted")

    parser = expat.ParserCreate("utf-8" if report.transcoded else None)
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text
    parser.EntityDeclHandler = refuse_entity
    try:
        # Blank lines before the declaration are a fault of shell redirection, not of the data.
        head = report.stream.read(1 << 18)
        chunk = head.lstrip()
        skipped = head.count(b"\n", 0, len(head) - len(chunk))
        while chunk:
            parser.Parse(prepare(chunk), False)
            yield
            chunk = report.stream.read(1 << 18)
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        problem = f"the XML is broken or cut off ({expat.ErrorString(error.code)})"
        raise report.malformed(problem, f"line {error.lineno + skipped}, column {error.offset + 1}") from None
    except (KeyError, IndexError):
        raise
    except (ValueError, LookupError) as error:  # The second is an unknown encoding.
        place = f"line {parser.CurrentLineNumber + skipped}, column {parser.CurrentColumnNumber + 1}"
        raise report.malformed(str(error), place) from None
    yield


class JsonKey:
    """A type for an object's keys that equals no other, since a plain dict keeps only the last of a repeated name."""

    def __init__(self, text: str) -> None:
        self.text = text


def _whole_or_text(number: str) -> int | str:
    try:
        return parse_count(number)
    except ValueError:
        return number


_decode_exactly = msgspec.json.Decoder(float_hook=_whole_or_text).decode


def decode_json(data: bytes | msgspec.Raw, shape: type[T]) -> T:
    """Decode a part of a report, reading `3.0` and `1.5e+20` as exact integers. Raises ValueError."""
    try:
        try:
            return msgspec.json.decode(data, type=shape)
        except msgspec.ValidationError:
            return msgspec.convert(_decode_exactly(data), shape, str_keys=True)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None


def read_json(report: Report, shape: type[T], part: msgspec.Raw | None = None, within: str | None = None) -> T:
    """Decode the whole report as `shape`, or a `part` of it that `within` names. Refuses what does not fit."""
    data: Any = report.stream.read() if part is None else part
    decoder = msgspec.json.Decoder(shape, dec_hook=lambda _, text: JsonKey(text))
    try:
        try:
            return decoder.decode(data)
        except msgspec.DecodeError:
            if part is not None or not _LAX.search(data):
                raise
            return decoder.decode(data := _TOKEN.sub(_strict, data))
    except msgspec.ValidationError as error:
        problem, _, at = str(error).partition(" - at ")
        place = " at ".join(filter(None, (within, at.strip("`")))) or "top level"
        raise report.malformed(problem[0].lower() + problem[1:], place) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        found = re.search(r" \(byte (\d+)\)", str(error))
        before = bytes(data)[: int(found[1])] if found else bytes(data)
        line, column = before.count(b"\n") + 1, len(before) - before.rfind(b"\n")
        reason = str(error).removeprefix("JSON is malformed: ").replace(found[0] if found else "", "")
        near = f" near {decode(bytes(data)[len(before) : len(before) + 20])!r}" if found else ""
        problem = f"the JSON is broken or cut off{near} ({reason})"
        raise report.malformed(problem, within or f"line {line}, column {column}") from None


def _strict(token: re.Match[bytes]) -> bytes:
    """Some tools write half surrogate pairs, or a bare NaN. As text, a count is still refused."""
    if not token[0].startswith(b'"'):
        return b'"%b"' % token[0]
    return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], token[0])
