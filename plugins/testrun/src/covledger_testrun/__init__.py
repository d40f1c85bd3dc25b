"""The `testrun` plugin: seven tools over whichever runners are installed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from covledger.api import Migration, Operation, Option, Service, Subscriber, hookimpl

if TYPE_CHECKING:
    from covledger.api import Project
    from covledger_testrun_api import Suites


@hookimpl
def covledger_migrations() -> Iterator[Migration]:
    from . import _history, _unresolved

    yield Migration("outcomes", _history.CREATE)
    yield Migration("unresolved", _unresolved.CREATE)


@hookimpl
def covledger_subscribers() -> Iterator[Subscriber]:
    from covledger_runs_api import RunsForgotten

    from ._history import forget
    from ._unresolved import forget_unresolved

    yield Subscriber("forget-outcomes", RunsForgotten, forget)
    yield Subscriber("forget-unresolved", RunsForgotten, forget_unresolved)


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_testrun_api import Outcomes, Suites

    from ._executor import SERVICE
    from ._history import StoredOutcomes

    yield from (SERVICE, Service(Suites, _find_suites))
    yield Service(Outcomes, StoredOutcomes)


def _find_suites(_: "Project") -> "Suites":
    from ._suites import DetectedSuites

    return DetectedSuites()


@hookimpl
def covledger_options() -> Iterator[Option[Any]]:
    from covledger_testrun_api.listing import SUITES

    yield SUITES


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from ._tools import OPERATIONS

    yield from OPERATIONS
