"""The `simplecov` plugin: reads SimpleCov's result set, and the reports of its JSON formatters."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from covledger.api import ReportFormat, hookimpl

if TYPE_CHECKING:
    from covledger.api import FileCoverage, Report

_MARK = re.compile(
    rb'"simplecov_version"\s*:'
    rb'|"coverage"\s*:\s*\{\s*"(?:[^"\\]|\\.)*+"\s*:\s*(?:\[\s*(?:null|[-\d\]])|\{\s*"(?:lines|branches|methods|oneshot_lines)")'
    rb'|"command_name"\s*:\s*"(?:[^"\\]|\\.)*+"\s*,\s*"files"\s*:\s*\['
    rb'|\A\s*\{\s*"(?:[^"\\]|\\.)*+"\s*:\s*\{\s*(?:"timestamp"\s*:\s*[\d.]+\s*,\s*)?"coverage"\s*:\s*\{'
)


def _detect(head: bytes) -> bool:
    return head.lstrip().startswith(b"{") and bool(_MARK.search(head))


def _parse(report: "Report") -> Iterator["FileCoverage"]:
    from ._parser import parse

    return parse(report)


@hookimpl
def covledger_report_formats() -> Iterator[ReportFormat]:
    yield ReportFormat(
        name="simplecov",
        summary="SimpleCov's result set or JSON report",
        detect=_detect,
        parse=_parse,
        file_names=("coverage/coverage.json", "coverage/.resultset.json"),
    )
