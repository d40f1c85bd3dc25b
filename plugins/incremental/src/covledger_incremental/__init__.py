"""The `incremental` plugin: what some stored snapshots add to a fixed base."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from covledger.api import Operation, ReviewTask, hookimpl

if TYPE_CHECKING:
    from covledger.api.services import Finding, Subject


def _run(subject: "Subject") -> "Finding":
    from ._task import run

    return run(subject)


@hookimpl
def covledger_review_tasks() -> Iterator[ReviewTask]:
    yield ReviewTask("incremental", "What a measurement adds to a fixed base", _run, several=True)


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from ._route import OPERATION

    yield OPERATION
