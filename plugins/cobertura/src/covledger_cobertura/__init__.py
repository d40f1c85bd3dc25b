"""The `cobertura` plugin: reads Cobertura XML reports."""

from collections.abc import Iterator

from covledger.api import ReportFormat, hookimpl


@hookimpl
def covledger_report_formats() -> Iterator[ReportFormat]:
    from . import _parser

    yield ReportFormat(
        name="cobertura",
        summary="Cobertura XML",
        detect=_parser.detect,
        parse=_parser.parse,
        file_names=(
            "coverage.xml",
            "cobertura.xml",
            "coverage.cobertura.xml",
            "coverage/cobertura-coverage.xml",
            "target/site/cobertura/coverage.xml",
        ),
    )
