"""The `runs` plugin: one durable queue for every kind of run, with its status, logs and cancellation."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from covledger.api import Migration, Operation, Service, Setting, Subscriber, hookimpl

if TYPE_CHECKING:
    from covledger.api import Project
    from covledger_runs_api import Runs, Variables


@hookimpl
def covledger_migrations() -> Iterator[Migration]:
    from ._table import CREATE

    yield Migration("runs", CREATE)


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_runs_api import Runs, Variables

    yield Service(Runs, _open_queue, resumes=True)
    yield Service(Variables, _variables_of)


def _variables_of(_: "Project") -> "Variables":
    from ._variables.search import ProjectVariables

    return ProjectVariables()


def _open_queue(project: "Project") -> "Runs":
    from ._queue import Queue

    return Queue(project)


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from . import _operations, _reading, _topology

    yield from (*_operations.OPERATIONS, _reading.OPERATION, _topology.OPERATION)


@hookimpl
def covledger_settings() -> Iterator[Setting[Any]]:
    from covledger_runs_api.approval import APPROVAL

    from . import _settings

    yield from (APPROVAL, _settings.RETENTION, _settings.LOG_MAX_BYTES)


@hookimpl
def covledger_subscribers() -> Iterator[Subscriber]:
    from covledger.api import follow_moves

    yield follow_moves("runs", "checkout_path", "cwd")
