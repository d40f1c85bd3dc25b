"""`covledger demo`. The hook module imports this, so the work is elsewhere."""

from typing import TYPE_CHECKING, Annotated

from attrs import frozen

from covledger.api import Arg, TransportCommand, own_command

if TYPE_CHECKING:
    from covledger.api import Client


@frozen
class DemoOptions:
    keep: Annotated[bool, Arg("Keep the scratch repository, to try your own edits in it.")] = False
    dashboard: Annotated[bool, Arg("Then open the dashboard on it, until Ctrl-C.")] = False


def _run(client: "Client", options: DemoOptions) -> int:
    from .shop import show

    return show(own_command(), keep=options.keep, dashboard=options.dashboard)


COMMAND = TransportCommand("demo", "Change a small example project, and verify the change.", DemoOptions, _run)
