"""Reading XML and JSON reports safely, with errors that name the place."""

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar
from xml.parsers import expat

import msgspec

from .._text import decode
from .report import Report

T = TypeVar("T")

_XML_ROOT = re.compile(
    rb"\s*+(?:<\?.*?\?>\s*+|<!--.*?-->\s*+|<!DOCTYPE[^>\[]*+(?:\[.*?\]\s*)?>\s*+)*+<([\w:.-]+)([^>]*)", re.DOTALL
)


def xml_root(head: bytes) -> tuple[str, str] | None:
    """The root element's name and its attributes as written, if `head` begins an XML document."""
    match = _XML_ROOT.match(head)
    return (decode(match[1]), decode(match[2])) if match else None


def read_xml(
    report: Report,
    start: Callable[[str, dict[str, str]], None],
    end: Callable[[str], None],
    text: Callable[[str], None] | None = None,
) -> Iterator[None]:
    """Feed the report to the handlers, pausing after each chunk so that the caller can yield what they finished.

    A ValueError from a handler refuses the report, with its message and the position. No DTD is ever fetched.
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
            parser.Parse(chunk, False)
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


def read_json(report: Report, shape: type[T], data: bytes | msgspec.Raw | None = None, within: str | None = None) -> T:
    """Decode the whole report, or `data`, the `msgspec.Raw` part of it that `within` names, as `shape`."""
    source: Any = report.stream.read() if data is None else data
    try:
        return msgspec.json.decode(source, type=shape)
    except msgspec.ValidationError as error:
        problem, _, at = str(error).partition(" - at ")
        place = " at ".join(filter(None, (within, at.strip("`")))) or "top level"
        raise report.malformed(problem[0].lower() + problem[1:], place) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        found = re.search(r" \(byte (\d+)\)", str(error))
        before = bytes(source)[: int(found[1])] if found else bytes(source)
        line, column = before.count(b"\n") + 1, len(before) - before.rfind(b"\n")
        reason = str(error).removeprefix("JSON is malformed: ").replace(found[0] if found else "", "")
        near = f" near {decode(bytes(source)[len(before) : len(before) + 20])!r}" if found else ""
        problem = f"the JSON is broken or cut off{near} ({reason})"
        raise report.malformed(problem, within or f"line {line}, column {column}") from None
