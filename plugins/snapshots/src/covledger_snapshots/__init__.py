"""The `snapshots` plugin: imports reports, and lists and exports what is stored."""

from collections.abc import Iterator
from typing import Any

from covledger.api import Operation, hookimpl


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from . import _context, _export, _functions, _import, _listing, _projects

    yield _context.OPERATION
    yield from (*_projects.OPERATIONS, _import.OPERATION, *_listing.OPERATIONS, _functions.OPERATION, _export.OPERATION)
