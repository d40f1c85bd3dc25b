"""The `commands` plugin: test commands that a person approved, run through the queue with their reports imported."""

from collections.abc import Iterator
from typing import Any

from covledger.api import Migration, Operation, Service, Subscriber, hookimpl


@hookimpl
def covledger_migrations() -> Iterator[Migration]:
    from . import _decisions
    from ._catalogue import CREATE

    yield Migration("commands", CREATE)
    yield Migration("decisions", _decisions.CREATE)


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_commands_api import Commands
    from covledger_runs_api import Runs

    from ._catalogue import Catalogue
    from ._executor import SERVICE

    yield from (SERVICE, Service(Commands, Catalogue, needs=(Runs,)))


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from . import _registering, _running

    yield from (*_registering.OPERATIONS, *_running.OPERATIONS)


@hookimpl
def covledger_subscribers() -> Iterator[Subscriber]:
    from covledger.api import follow_moves

    yield follow_moves("commands", "checkout_path")
