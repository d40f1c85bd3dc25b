"""The `mcp` plugin: the official SDK's server at /mcp/, and a light bridge to it from standard input."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from attrs import frozen

from covledger.api import Arg, CovledgerError, Flag, Mount, Transport, TransportCommand, hookimpl, invalid_argument

from ._clients import Name

if TYPE_CHECKING:
    from covledger.api import Client, Gateway


@frozen
class ConnectOptions:
    toolset: Annotated[tuple[str, ...], Arg("Offer only this set of tools, such as coverage. May be repeated.")] = ()
    lean: Annotated[bool, Arg("Give verify_change's structured result as its verdict and its text alone.")] = False


@frozen
class HookOptions:
    moment: Annotated[Literal["start", "stop"], Arg("Work starts, or the agent would end its turn.")]
    client: Annotated[Name, Arg("The client that runs it.")]


@frozen
class SetupOptions:
    client: Annotated[Name, Arg("The MCP client.")]
    write: Annotated[bool, Arg("Merge it into the client's file, in a form that a team can commit.")] = False
    hooks: Annotated[bool, Arg("Write it, with hooks that verify a change before the agent ends its turn.")] = False
    http: Annotated[bool, Arg("Call the daemon directly, with its token, instead of starting `connect`.")] = False
    toolset: Annotated[
        tuple[str, ...], Arg("The sets of tools to offer: verify by default, tests or coverage. May be repeated.")
    ] = ()


@hookimpl
def covledger_transports() -> Iterator[Transport]:
    connect = TransportCommand(
        "connect", "Serve MCP on standard input and output.", ConnectOptions, _connect, ("stdio",)
    )
    summary = "Print or write the MCP configuration for claude, cursor, codex or vscode."
    switches = (Flag(f"--{name}", name) for name in ("write", "hooks", "http"))
    flags = Flag("CLIENT", "client"), *switches, Flag("--toolset", "toolset", metavar="NAME")
    setup = TransportCommand("setup", summary, SetupOptions, _setup, flags=flags)
    summary, words = "What the hooks of `setup --hooks` run.", (Flag("MOMENT", "moment"), Flag("CLIENT", "client"))
    hook = TransportCommand("hook", summary, HookOptions, _hook, flags=words)
    yield Transport("mcp", "MCP over HTTP and stdio", _mount, (connect, setup, hook))


def _mount(gateway: "Gateway") -> Mount:
    from ._http import mount

    return mount(gateway)


def _connect(client: "Client", options: ConnectOptions) -> int:
    from ._bridge import Bridge

    return Bridge(client, options.toolset, lean=options.lean).run()


def _setup(client: "Client", options: SetupOptions) -> int:
    from ._setup import print_setup, write_setup

    if options.write or options.hooks:
        if options.http:
            cause = "--http has your token in it, which must not be written to a file of the project."
            raise invalid_argument(cause, "Leave out --http, or paste what it prints.")
        write_setup(client, options.client, options.toolset, hooks=options.hooks)
    else:
        print_setup(client, options.client, options.toolset, http=options.http)
    return 0


def _hook(client: "Client", options: HookOptions) -> int:
    from ._hooks import run_hook

    try:
        run_hook(client, options.moment, options.client)
    except (CovledgerError, OSError) as error:
        # Status 2 would hold the agent, and for a fault that it cannot mend, without end.
        print(error, file=sys.stderr)
        return 1
    return 0
