"""The JSON of mutation-testing-elements, which Stryker's viewer and dashboard read."""

from collections.abc import Iterable

import msgspec

from covledger.api import VERSION

from .subjects import File
from .survey import Result

_STATUS = {
    "killed": "Killed",
    "crashed": "Killed",
    "looped": "Timeout",
    "survived": "Survived",
    "not_run": "NoCoverage",
    "not_judged": "Ignored",
}


class _Position(msgspec.Struct):
    line: int
    column: int


class _Location(msgspec.Struct):
    start: _Position
    end: _Position


class _Mutant(msgspec.Struct, rename="camel", omit_defaults=True):
    id: str
    mutator_name: str
    replacement: str
    location: _Location
    status: str
    status_reason: str = ""


class _File(msgspec.Struct):
    language: str
    source: str
    mutants: list[_Mutant]


def encode(results: Iterable[Result]) -> bytes:
    files: dict[str, _File] = {}
    for result in results:
        file = result.subject.file
        language = file.source.language
        name = (language.dialect_of or language.name) if language else ""
        files.setdefault(file.path, _File(name, file.source.text, [])).mutants.append(_mutant(file, result))
    return msgspec.json.encode(
        {
            "schemaVersion": "2",
            "thresholds": {"high": 80, "low": 60},
            "framework": {"name": "covledger", "version": VERSION},
            "files": files,
        }
    )


def _mutant(file: File, result: Result) -> _Mutant:
    mutant, status = result.candidate.mutant, _STATUS[result.state]
    location = _Location(*(_Position(*file.place(offset)) for offset in (mutant.start, mutant.end)))
    reason = f"{result.test} failed" if status == "Killed" else result.why
    return _Mutant(str(result.candidate.number), mutant.operator, mutant.replacement, location, status, reason)
