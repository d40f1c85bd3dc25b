"""A transport that serves each project's coverage to Prometheus, at /metrics."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from covledger.api import Mount, Transport, hookimpl

if TYPE_CHECKING:
    from covledger.api import Gateway


def mount(gateway: "Gateway") -> Mount:
    # Only the daemon needs Litestar, and at the top of the module it would slow every command.
    from ._metrics import handler

    return Mount([handler(gateway)])


@hookimpl
def covledger_transports() -> Iterator[Transport]:
    yield Transport("prometheus", "Coverage as Prometheus metrics", mount)
