"""JUnit XML: a suite is a scenario, and a case is a check. The counts in its attributes are never believed."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Literal
from xml.parsers import expat

from attrs import Factory, define

from covledger_checks_api import Case

from ._files import TooLarge, Unreadable, open_regular, reason
from ._model import NOT_LOADED, Row

_ROOTS = ("testsuites", "testsuite", "testcase")
_UNNAMED = "tests"
_NOT_RUN = {"notrun", "disabled", "skipped", "suppressed"}  # GoogleTest and CTest say it in an attribute.
_JEST_NOT_LOADED, _PYTEST_NOT_LOADED = "Test suite failed to run", "collection failure"
_DEEPEST, _LONGEST_SUITE, _CHUNK = 200, 4096, 1 << 20
_LONGEST_TEXT = 16_000
_SECONDS = re.compile(r"[0-9]{1,9}(?:\.[0-9]+)?")
_OUTCOMES: dict[str, Literal["passed", "failed", "skipped", "not_loaded"]] = {
    "SUCCESS": "passed",
    "FAILURE": "failed",
    "SKIPPED": "skipped",
    NOT_LOADED: "not_loaded",
}
_FORBIDDEN = bytes(set(range(32)) - set(b"\t\n\r"))
_MASKED = bytes.maketrans(_FORBIDDEN, b"?" * len(_FORBIDDEN))
_FORBIDDEN_REFERENCE = re.compile(rb"&#(?:0{0,4}(?:[0-8]|1[124-9]|2\d|3[01])|x0{0,4}(?i:[0-8bcef]|1[\da-f]));")
_UTF_16 = (b"\xff\xfe", b"\xfe\xff", b"<\0", b"\0<")


class NotJUnit(Unreadable):
    def __init__(self) -> None:
        super().__init__("it is XML, but its root is not <testsuites>, <testsuite> or <testcase>")


@define
class _Case:
    id: str
    status: str
    depth: int
    seconds: float | None = None
    is_error: bool = False
    message: str = ""
    details: str = ""
    retried: bool = False

    def result(self) -> Case:
        outcome = "error" if self.is_error and self.status == "FAILURE" else _OUTCOMES[self.status]
        return Case(self.id, outcome, self.seconds, self.message, self.details.strip(), self.retried)


@define
class _Reader:
    suites: dict[str, list[Row]] = Factory(dict)
    cases: list[Case] | None = None
    """A list, where whole results are wanted."""
    began: bool = False
    _is_in_verdict: bool = False
    _open: list[str] = Factory(list)
    """The full name of each suite that is open."""
    _outside: str = _UNNAMED
    """The scenario of cases that are in no suite."""
    _case: _Case | None = None
    _depth: int = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self.began:
            if tag not in _ROOTS:
                raise NotJUnit
            self.began = True
            self._outside = attributes.get("classname" if tag == "testcase" else "name") or _UNNAMED
        self._depth += 1
        if self._depth > _DEEPEST:
            raise Unreadable(f"its elements are nested more than {_DEEPEST} deep")
        if self._case:
            if self._depth == self._case.depth + 1:
                _judge(self._case, tag, attributes)
                self._is_in_verdict = tag in ("failure", "error", "skipped")
        elif tag == "testsuite":
            self._enter(attributes.get("name", ""))
        elif tag == "testcase":
            self._case = _case(attributes, self._depth)
        elif tag in ("failure", "error") and self._open:
            # The suite's own set-up failed, outside any case.
            suite = self._open[-1] or _UNNAMED
            self.suites.setdefault(suite, []).append((suite, NOT_LOADED))
            if self.cases is not None:
                self.cases.append(Case(suite, "not_loaded", message=attributes.get("message", "")[:_LONGEST_TEXT]))

    def text(self, text: str) -> None:
        if self._case and self._is_in_verdict and len(self._case.details) < _LONGEST_TEXT:
            self._case.details += text[:_LONGEST_TEXT]

    def _enter(self, name: str) -> None:
        outer = self._open[-1] if self._open else ""
        if not self.suites.get(outer or _UNNAMED, True) and self._open:
            # A suite that only holds suites is no scenario. An empty one is, so that it reads 0 of its baseline.
            del self.suites[outer or _UNNAMED]
        if len(name := "/".join(filter(None, (outer, name)))) > _LONGEST_SUITE:
            raise Unreadable(f"a suite's name is longer than {_LONGEST_SUITE} characters")
        self._open.append(name)
        self.suites.setdefault(name or _UNNAMED, [])

    def end(self, tag: str) -> None:
        self._is_in_verdict = False
        if self._case and self._depth == self._case.depth:
            if self.cases is not None:
                self.cases.append(self._case.result())
            suite = (self._open[-1] or _UNNAMED) if self._open else self._outside
            self.suites.setdefault(suite, []).append((self._case.id, self._case.status))
            self._case = None
        elif tag == "testsuite" and not self._case:
            self._open.pop()
        self._depth -= 1


def _case(attributes: dict[str, str], depth: int) -> _Case:
    name, owner = attributes.get("name", ""), attributes.get("classname") or attributes.get("class", "")
    if not (name or owner):
        raise Unreadable("a <testcase> has no name")
    id = f"{owner}::{name}" if name and owner and owner != name else name or owner
    if owner == _JEST_NOT_LOADED:
        return _Case(name or owner, NOT_LOADED, depth)
    time = attributes.get("time", "")
    skipped = attributes.get("status") in _NOT_RUN or attributes.get("result") in _NOT_RUN
    return _Case(id, "SKIPPED" if skipped else "SUCCESS", depth, float(time) if _SECONDS.fullmatch(time) else None)


def _judge(case: _Case, tag: str, attributes: dict[str, str]) -> None:
    if tag in ("failure", "error") and case.status != NOT_LOADED:
        case.status = NOT_LOADED if attributes.get("message") == _PYTEST_NOT_LOADED else "FAILURE"
        case.is_error, case.message = tag == "error", case.message or attributes.get("message", "")[:_LONGEST_TEXT]
    elif tag == "skipped" and case.status == "SUCCESS":
        case.status, case.message = "SKIPPED", attributes.get("message", "")[:_LONGEST_TEXT]
    elif tag in ("flakyFailure", "flakyError"):
        case.retried = True


def _check_doctype(name: str, _system: str | None, _public: str | None, declares: int) -> None:
    if name not in _ROOTS:
        raise NotJUnit
    # Entities and default attributes can both turn a small file into a huge one. An outside DTD is never fetched.
    if declares:
        raise Unreadable("its DOCTYPE has declarations, such as entities, which are not accepted")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    """With ? for the control characters that XML forbids. Node's runner, for one, copies them from tests' messages."""
    chunk = file.read(1 << 16).lstrip()
    is_wide = chunk.startswith(_UTF_16)
    while chunk:
        # So that no reference is split between two chunks.
        if (start := chunk.rfind(b"&", -9)) > 0 and b";" not in chunk[start:] and file.read(1):
            file.seek(start - len(chunk) - 1, os.SEEK_CUR)
            chunk = chunk[:start]
        yield chunk if is_wide else _FORBIDDEN_REFERENCE.sub(b"?", chunk.translate(_MASKED))
        chunk = file.read(_CHUNK)


def read_suites(path: Path, limit: int) -> dict[str, list[Row]]:
    """Each suite's cases. Suites of one name are one suite."""
    return _read(path, limit, _Reader()).suites


def read_cases(path: Path, limit: int) -> list[Case]:
    return _read(path, limit, _Reader(cases=[])).cases or []


def _read(path: Path, limit: int, reader: _Reader) -> _Reader:
    parser = expat.ParserCreate()
    if reader.cases is not None:
        parser.CharacterDataHandler, parser.buffer_text = reader.text, True
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.StartDoctypeDeclHandler = _check_doctype
    try:
        with open_regular(path) as file:
            # The start comes first, since another tool's XML may be of any size.
            chunks = _chunks(file)
            parser.Parse(next(chunks, b""), False)
            if os.fstat(file.fileno()).st_size > limit:
                raise TooLarge(limit)
            for chunk in chunks:
                parser.Parse(chunk, False)
        parser.Parse(b"", True)
    except OSError as error:
        raise Unreadable(reason(error)) from None
    except expat.ExpatError as error:
        place = f"line {error.lineno}, column {error.offset + 1}"
        raise Unreadable(f"the XML is broken or cut off at {place} ({expat.ErrorString(error.code)})") from None
    except (ValueError, LookupError):
        raise Unreadable("its encoding is not supported") from None
    return reader
