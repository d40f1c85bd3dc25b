"""The `mcp` plugin: the official SDK's server at /mcp/, and a light bridge to it from standard input."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from attrs import frozen

from covledger.api import Arg, Mount, Transport, TransportCommand, hookimpl

if TYPE_CHECKING:
    from covledger.api import Client, Gateway


@frozen
class ConnectOptions:
    toolset: Annotated[tuple[str, ...], Arg("Offer only this set of tools, such as coverage. May be repeated.")] = ()


@hookimpl
def covledger_transports() -> Iterator[Transport]:
    connect = TransportCommand(
        "connect", "Serve MCP on standard input and output.", ConnectOptions, _connect, ("stdio",)
    )
    yield Transport("mcp", "MCP over HTTP and stdio", _mount, (connect,))


def _mount(gateway: "Gateway") -> Mount:
    from ._http import mount

    return mount(gateway)


def _connect(client: "Client", options: ConnectOptions) -> int:
    from ._bridge import Bridge

    return Bridge(client, options.toolset).run()
