"""The `checks` plugin: finds runs that passed while emitting fewer checks than a reference run did."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from covledger.api import Operation, Service, hookimpl

if TYPE_CHECKING:
    from covledger.api import Project


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from . import _record, _report

    yield from (_record.OPERATION, _report.OPERATION)


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_checks_api import Checks

    yield Service(Checks, _make_counter)


def _make_counter(project: "Project") -> object:
    from ._counter import Counter

    return Counter(project.settings.max_report_bytes)
