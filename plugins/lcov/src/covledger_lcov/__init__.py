"""The `lcov` plugin: reads LCOV tracefiles."""

from collections.abc import Iterator

from covledger.api import ReportFormat, hookimpl


@hookimpl
def covledger_report_formats() -> Iterator[ReportFormat]:
    from . import _parser

    yield ReportFormat(
        name="lcov",
        summary="LCOV tracefiles",
        detect=_parser.detect,
        parse=_parser.parse,
        splittable=True,
        file_names=("lcov.info", "coverage/lcov.info", "coverage.lcov", "coverage.info"),
    )
