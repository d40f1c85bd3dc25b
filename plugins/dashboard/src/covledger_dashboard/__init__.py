"""The `dashboard` plugin: pages for people, made from the operations' answers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlencode

from attrs import frozen

from covledger.api import Arg, Flag, Mount, Operation, Setting, Transport, TransportCommand, hookimpl

if TYPE_CHECKING:
    from covledger.api import Client, Gateway


@frozen
class Options:
    no_open: Annotated[bool, Arg("Only print the link.")] = False


@hookimpl
def covledger_transports() -> Iterator[Transport]:
    flags = (Flag("--no-open", "no_open"),)
    command = TransportCommand("dashboard", "Open the dashboard in a browser, signed in.", Options, _open, flags=flags)
    yield Transport("dashboard", "The dashboard and the source graph", _mount, (command,))


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from . import _listings, _overview

    yield from (*_overview.OPERATIONS, *_listings.OPERATIONS)


def _mount(gateway: "Gateway") -> Mount:
    from ._routes import mount

    return mount(gateway)


def _open(client: "Client", options: Options) -> int:
    import webbrowser

    page = f"/?{urlencode({'repo_path': client.repo})}"
    print(client.browser_link(page, once=False), flush=True)
    if options.no_open or not webbrowser.open(client.browser_link(page, once=True)):
        print("Open that link in a browser within ten minutes. It signs you in.")
    return 0


@hookimpl
def covledger_settings() -> Iterator[Setting[Any]]:
    from . import _settings

    yield _settings.REFRESH_SECONDS
