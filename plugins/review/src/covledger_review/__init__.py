"""The `review` plugin: `coverage_review` with its standard tasks, and comparisons of stored snapshots."""

from collections.abc import Iterator
from typing import Any

from covledger.api import Operation, ReviewTask, hookimpl


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from . import _annotated, _comparing, _review, _series, _shortcuts

    yield _review.OPERATION
    yield from (*_comparing.OPERATIONS, *_series.OPERATIONS, *_shortcuts.OPERATIONS, *_annotated.OPERATIONS)


@hookimpl
def covledger_review_tasks() -> Iterator[ReviewTask]:
    from covledger_review_api import SourceOptions

    from . import _all, _change, _covering, _history, _insight, _source

    yield ReviewTask("change", "Which changed lines are untested", _change.run)
    yield ReviewTask("history", "How coverage has moved", _history.run, arguments=_history.HistoryOptions)
    yield ReviewTask("insight", "What to test next", _insight.run)
    yield ReviewTask("source", "Source lines with their coverage", _source.run, arguments=SourceOptions)
    yield ReviewTask("tests", "Which named tests ran some lines", _covering.run)
    yield ReviewTask("audit", "The change, as exact records", _change.run)
    yield ReviewTask("all", "change, history and insight under one budget", _all.run)
