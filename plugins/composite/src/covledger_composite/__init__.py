"""The `composite` plugin: one region figure across languages and variants, against an inventory."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from covledger.api import Migration, Operation, ReportFormat, Service, hookimpl

from ._names import REGIONS, detect

if TYPE_CHECKING:
    from covledger.api import FileCoverage, Project, Report
    from covledger_composite_api import Composites

_TABLES = """
-- Only ever added to. `record` is a `Composite` as JSON.
CREATE TABLE composite_snapshots (number BIGINT, id VARCHAR, run_id VARCHAR, record VARCHAR);
-- zstd frames that composites share: lists of sources, a source's regions, and their values.
CREATE TABLE composite_blobs (digest VARCHAR, data BLOB);
"""


@hookimpl
def covledger_migrations() -> Iterator[Migration]:
    yield Migration("composites", _TABLES)


@hookimpl
def covledger_report_formats() -> Iterator[ReportFormat]:
    yield ReportFormat(REGIONS, "Spans with source hashes, from any producer", detect, _parse, aliases=("regions",))


def _parse(report: "Report") -> Iterator["FileCoverage"]:
    from ._spans import parse

    return parse(report)


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_composite_api import Composites

    yield Service(Composites, _open)


def _open(project: "Project") -> "Composites":
    from ._service import Ledger

    return Ledger(project)


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from . import _inventory_commands, _operations

    yield from (*_operations.OPERATIONS, *_inventory_commands.OPERATIONS)
