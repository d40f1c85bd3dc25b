"""The `clover` plugin: reads Clover XML reports."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from covledger.api import ReportFormat, hookimpl

if TYPE_CHECKING:
    from covledger.api import FileCoverage, Report

# Cobertura and SonarQube's generic format have the same root element.
_FIRST_CHILD = re.compile(rb"<(sources|packages|project|testproject|file)[\s/>]")


def _detect(head: bytes) -> bool:
    from covledger.api import xml_root

    name, attributes = xml_root(head) or ("", "")
    if name != "coverage":
        return False
    child = _FIRST_CHILD.search(head)
    return bool(re.search(r"\bclover\s*=", attributes) or (child and child[1].endswith(b"project")))


def _parse(report: "Report") -> Iterator["FileCoverage"]:
    from ._parser import parse

    return parse(report)


@hookimpl
def covledger_report_formats() -> Iterator[ReportFormat]:
    yield ReportFormat(
        name="clover",
        summary="Clover XML",
        detect=_detect,
        parse=_parse,
        file_names=("clover.xml", "coverage/clover.xml", "build/logs/clover.xml", "target/site/clover/clover.xml"),
    )
