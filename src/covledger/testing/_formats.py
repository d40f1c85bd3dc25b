"""What every format plugin must do."""

import codecs
import io
import pickle
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import pytest

from .._coverage.opening import HEAD_BYTES
from .._coverage.report import Report, Warnings
from .._coverage.validating import valid_records
from .._errors import CovledgerError
from .._git.sources import SourceTree
from .._plugins.declarations import ReportFormat
from .._plugins.discovery import installed_plugins
from .._plugins.registry import Registry
from .._settings import load_settings
from ._damage import damaged
from ._hosts import ScratchHost, loaded
from ._repos import Repo

MakeHost = Callable[..., ScratchHost]

# Format -> the start of such a report. Those with no name are no reports.
_OTHERS = (
    ("lcov", b"TN:\nSF:a.c\nDA:1,1\nend_of_record\n"),
    ("cobertura", b'<?xml version="1.0"?>\n<coverage line-rate="1"><packages><package name="a">'),
    ("clover", b'<?xml version="1.0"?>\n<coverage generated="1"><project><file name="a.php">'),
    ("jacoco", b'<?xml version="1.0"?>\n<report name="a"><package name="a"><sourcefile name="A.java">'),
    ("go", b"mode: set\nexample.com/m/a.go:1.1,2.2 1 1\n"),
    ("coveragepy", b'{"meta": {"format": 3}, "files": {"a.py": {"executed_lines": [1], "missing_lines": []}}}'),
    ("istanbul", b'{"a.js": {"path": "a.js", "statementMap": {}, "s": {}}}'),
    ("llvm", b'{"data": [{"files": [{"filename": "a.c", "segments": []}]}], "type": "llvm.coverage.json.export"}'),
    ("simplecov", b'{"RSpec": {"coverage": {"a.rb": {"lines": [1, null]}}, "timestamp": 1}}'),
    ("simplecov", b'{"meta": {"simplecov_version": "1.0", "branch_coverage": true}, "coverage": {}}'),
    ("", b'<?xml version="1.0"?>\n<testsuites><testsuite name="a"/></testsuites>'),
    ("", b'{"name": "a", "version": "1.0.0"}'),
    ("", b"Some words.\n"),
    ("", bytes(range(255, -1, -1))),
)


class FormatContract:
    """Subclass it as `Test...` and set `report` and `lines`."""

    report: ClassVar[str | bytes | Path]
    """A small report, or its file. The more kinds of record it has, the more is checked."""
    lines: ClassVar[Mapping[str, Mapping[int, int]]]
    """What it says: path from the repository's top -> line -> hits."""
    sources: ClassVar[Mapping[str, str]] = {}
    """Files whose text matters, such as go.mod. Those of `lines` are otherwise made up."""
    format: ClassVar[str | None] = None
    """Its name, if the plugin has several."""
    plugins: ClassVar[Sequence[object] | None] = None
    """As for `make_host`."""

    def test_the_report_is_read_by_content_and_by_each_name(self, make_host: MakeHost, repo: Repo) -> None:
        host, format, whole = self._start(make_host, repo)
        for name in ("auto", format.name, *format.aliases):
            found = host.read(repo.write("report", whole), format=name)
            assert found.formats == (format.name,), f"it was read as {found.formats}"
            assert {path: file.lines for path, file in found.files.items()} == self.lines, "the lines differ"

    def test_the_spelling_does_not_matter(self, make_host: MakeHost, repo: Repo) -> None:
        host, _, whole = self._start(make_host, repo)
        if (text := _text(whole)) is None:
            pytest.skip("the report is not text")
        spellings = {
            "CRLF": re.sub(rb"\r?\n", b"\r\n", whole),
            "no final newline": whole.rstrip(b"\r\n"),
            "blank lines at the end": whole + b"\n\n",
            "a byte-order mark": codecs.BOM_UTF8 + whole,
            "UTF-16": text.encode("utf-16"),
        }
        plain = host.read(repo.write("report", whole)).files
        for spelling, content in spellings.items():
            try:
                found = host.read(repo.write("report", content)).files
            except CovledgerError as error:
                raise AssertionError(f"with {spelling} the report is refused: {error}") from None
            assert found == plain, f"with {spelling} the report reads differently"

    def test_only_its_own_reports_are_claimed(self, make_host: MakeHost, repo: Repo) -> None:
        _, format, whole = self._start(make_host, repo)
        for owner, head in _OTHERS:
            assert owner == format.name or not format.detect(head), f"detect claims {head[:60]!r}"
        for content in (b"", *damaged(whole)[:200]):
            try:
                format.detect(content[:HEAD_BYTES])
            except Exception as error:
                raise AssertionError(f"detect raises {error!r} on {content[:200]!r}") from error
        others = Registry(installed_plugins(), load_settings(), (ReportFormat,)).declared(ReportFormat)
        rivals = [name for name, other in others.items() if name != format.name and other.detect(whole[:HEAD_BYTES])]
        assert not rivals, f"{rivals} claim the report too, so every import would have to name its format"

    def test_damage_gives_a_result_or_a_refusal(self, make_host: MakeHost, repo: Repo) -> None:
        host, format, whole = self._start(make_host, repo)
        tree = host.context().checkout.sources()
        for content in damaged(whole):
            _parse(format, content, tree)

    def test_an_unreadable_number_is_never_passed_over(self, make_host: MakeHost, repo: Repo) -> None:
        host, format, whole = self._start(make_host, repo)
        tree = host.context().checkout.sources()
        plain, known = _parse(format, whole, tree)
        names = [found.span() for path in plain or () for found in re.finditer(re.escape(path.encode()), whole)]
        numbers = list(re.finditer(rb"\b\d+\b", whole)) if _text(whole) is not None else []
        for number in numbers[:300]:
            if not any(start <= number.start() < end for start, end in names):
                found, warnings = _parse(format, whole[: number.start()] + b"NaN" + whole[number.end() :], tree)
                said = found is None or not warnings <= known
                assert said or list((found or {}).values()) == list((plain or {}).values()), (
                    f"NaN after {whole[: number.start()][-40:]!r} changes the lines, with no refusal and no warning"
                )

    def test_a_file_that_is_wanted_is_never_skipped(self, make_host: MakeHost, repo: Repo) -> None:
        host, format, whole = self._start(make_host, repo)
        tree = host.context().checkout.sources()
        for path, lines in list((_parse(format, whole, tree)[0] or {}).items())[:20]:
            # A parser may ask by the name in the report, and yield another.
            name = re.split(r"[/\\]", path)[-1]
            found, _ = _parse(format, whole, tree, re.compile(f".*{re.escape(name)}$", re.DOTALL).match)
            assert (found or {}).get(path) == lines, f"{path} reads differently when it alone is wanted"

    def test_the_format_can_be_sent_to_a_worker_process(self, make_host: MakeHost, repo: Repo) -> None:
        _, format, _ = self._start(make_host, repo)
        try:
            pickle.dumps(format)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise AssertionError(f"detect and parse must be module-level functions: {error}") from None

    def _start(self, make_host: MakeHost, repo: Repo) -> tuple[ScratchHost, ReportFormat, bytes]:
        assert any(self.lines.values()), "`lines` must hold a line"
        made_up = {path: "code\n" * (max(lines, default=0) + 100) for path, lines in self.lines.items()}
        for path, text in {**made_up, **self.sources}.items():
            repo.write(path, text)
        host = make_host(repo, self.plugins)
        whole = self.report.read_bytes() if isinstance(self.report, Path) else self.report
        return host, loaded(host, ReportFormat, self.format), whole.encode() if isinstance(whole, str) else whole


def _text(whole: bytes) -> str | None:
    try:
        return None if b"\0" in whole else whole.decode()
    except UnicodeDecodeError:
        return None


def _parse(
    format: ReportFormat, content: bytes, tree: SourceTree, wanted: Callable[[str], object] = bool
) -> tuple[dict[str, list[tuple[int, int]]] | None, set[str]]:
    """Each reported path's (line, hits), or `None` for a refusal; and the warnings."""
    warnings, files = Warnings(), dict[str, list[tuple[int, int]]]()
    report = Report("report", io.BytesIO(content), tree, len(content), "", False, lambda p: bool(wanted(p)), warnings)
    try:
        for record in valid_records(format, report):
            files.setdefault(record.path, []).extend(record.lines.items())
    except CovledgerError as error:
        if error.code == "parser-failed":
            problem = f"parse raises {error.__cause__!r}, not report.malformed(...), on {content[:2000]!r}"
            raise AssertionError(problem) from error.__cause__
        return None, set()
    return {path: sorted(lines) for path, lines in files.items()}, set(warnings.messages())
