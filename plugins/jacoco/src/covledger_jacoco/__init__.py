"""The `jacoco` plugin: reads JaCoCo XML reports."""

from collections.abc import Iterator

from covledger.api import ReportFormat, hookimpl


@hookimpl
def covledger_report_formats() -> Iterator[ReportFormat]:
    from . import _parser

    yield ReportFormat(
        name="jacoco",
        summary="JaCoCo XML",
        detect=_parser.detect,
        parse=_parser.parse,
        file_names=(
            "jacoco.xml",
            "target/site/jacoco/jacoco.xml",
            "target/site/jacoco-aggregate/jacoco.xml",
            "build/reports/jacoco/test/jacocoTestReport.xml",
            "build/reports/kover/report.xml",
        ),
    )
