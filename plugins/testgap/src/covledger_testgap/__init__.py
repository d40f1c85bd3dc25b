"""The `testgap` plugin: scores how well a change is tested, as `check`, `gate` and the review task `risk`."""

from collections.abc import Iterator
from typing import Any

from covledger.api import Operation, Option, ReviewTask, hookimpl


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from ._commands import OPERATIONS

    yield from OPERATIONS


@hookimpl
def covledger_options() -> Iterator[Option[Any]]:
    from ._thresholds import THRESHOLDS

    yield THRESHOLDS


@hookimpl
def covledger_review_tasks() -> Iterator[ReviewTask]:
    from ._task import run

    yield ReviewTask("risk", "The test-gap score of each changed file", run)
