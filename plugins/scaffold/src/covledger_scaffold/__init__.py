"""The `scaffold` plugin: `covledger plugins new`."""

from collections.abc import Iterator
from typing import Any

from covledger.api import Operation, hookimpl


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from ._command import OPERATION

    yield OPERATION
