"""The `rest` plugin: a route for each one that an operation declares, and their OpenAPI document."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from covledger.api import Mount, Transport, hookimpl

if TYPE_CHECKING:
    from covledger.api import Gateway


@hookimpl
def covledger_transports() -> Iterator[Transport]:
    yield Transport("rest", "The REST routes under /api", _mount)


def _mount(gateway: "Gateway") -> Mount:
    from ._routes import handlers

    return Mount(handlers(gateway))
