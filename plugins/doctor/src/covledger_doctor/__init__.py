"""The `doctor` plugin: finds what keeps covledger from working here, and says how to fix it."""

from collections.abc import Iterator
from typing import Any

from covledger.api import Operation, hookimpl


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from . import _command, _projects

    yield from (_command.OPERATION, _projects.OPERATION)
