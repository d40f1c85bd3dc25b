"""The `gocover` plugin: reads Go cover profiles."""

from collections.abc import Iterator

from covledger.api import ReportFormat, hookimpl


@hookimpl
def covledger_report_formats() -> Iterator[ReportFormat]:
    from . import _parser

    yield ReportFormat(
        name="go",
        summary="Go cover profiles",
        detect=_parser.detect,
        parse=_parser.parse,
        aliases=("go-cover", "go-coverprofile", "coverprofile"),
        file_names=("cover.out", "coverage.out", "c.out", "coverage.txt", "profile.cov"),
    )
