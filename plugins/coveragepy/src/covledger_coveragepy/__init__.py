"""The `coveragepy` plugin: reads coverage.py's JSON reports, with their contexts."""

from collections.abc import Iterator

from covledger.api import ReportFormat, hookimpl


@hookimpl
def covledger_report_formats() -> Iterator[ReportFormat]:
    from . import _parser

    yield ReportFormat(
        name="coveragepy",
        summary="coverage.py JSON reports",
        detect=_parser.detect,
        parse=_parser.parse,
        aliases=("coverage.py", "coverage-json", "coveragepy-json"),
        file_names=("coverage.json",),
    )
