"""The `istanbul` plugin: reads Istanbul's JSON coverage, as nyc, Jest, Vitest and c8 write it."""

from collections.abc import Iterator

from covledger.api import ReportFormat, hookimpl


@hookimpl
def covledger_report_formats() -> Iterator[ReportFormat]:
    from . import _parser

    yield ReportFormat(
        name="istanbul",
        summary="Istanbul JSON reports",
        detect=_parser.detect,
        parse=_parser.parse,
        aliases=("nyc",),
        file_names=("coverage/coverage-final.json", "coverage-final.json"),
    )
