"""The `upkeep` plugin: backs up and restores the stores, and forgets a project."""

from collections.abc import Iterator
from typing import Any

from covledger.api import Operation, hookimpl


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from . import _backup, _forget, _restore

    yield from (_backup.OPERATION, _restore.OPERATION, _forget.OPERATION)
