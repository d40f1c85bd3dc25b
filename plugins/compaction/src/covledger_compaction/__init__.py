"""The `compaction` plugin: when old snapshots are repacked, and what that has saved."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from covledger.api import Migration, Operation, Service, Setting, Subscriber, Worker, hookimpl

if TYPE_CHECKING:
    from covledger.api import Project


def _create(project: "Project") -> object:
    from ._service import Compactor

    return Compactor(project)


def _tick(project: "Project") -> None:
    from ._operations import compactor

    compactor(project).tick()


def _adopt_defaults(project: "Project", _: object) -> None:
    from ._operations import compactor

    compactor(project).policy()


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from . import _operations

    yield from _operations.OPERATIONS


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_compaction_api import Compaction

    yield Service(Compaction, _create)


@hookimpl
def covledger_workers() -> Iterator[Worker]:
    # Each project has its own interval, and the shortest is a second.
    yield Worker("compaction", 1, _tick)


@hookimpl
def covledger_subscribers() -> Iterator[Subscriber]:
    from covledger.api.services import SnapshotStored

    yield Subscriber("compaction-defaults", SnapshotStored, _adopt_defaults)


@hookimpl
def covledger_migrations() -> Iterator[Migration]:
    yield Migration(
        "policy",
        """
        CREATE TABLE compaction_policy (  -- one row
            enabled BOOLEAN NOT NULL,
            after_days INTEGER NOT NULL,
            interval_seconds INTEGER NOT NULL,
            batch_size INTEGER NOT NULL
        )
        """,
    )


@hookimpl
def covledger_settings() -> Iterator[Setting[Any]]:
    from . import _settings

    yield from _settings.DEFAULTS
