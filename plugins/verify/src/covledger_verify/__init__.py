"""The `verify` plugin: says whether a change is tested, running first the tests that it can affect."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

from covledger.api import Migration, Mount, Operation, Option, Service, Subscriber, Transport, hookimpl

if TYPE_CHECKING:
    from covledger.api import Project

    from .executor import Verifier

_LEDGERS = """
CREATE TABLE ledgers (  -- what each test of a suite ran, for one state of a working tree
    number BIGINT NOT NULL,
    suite VARCHAR NOT NULL,
    checkout_path VARCHAR NOT NULL,
    code VARCHAR NOT NULL,       -- a digest of the tree's code files
    commit_sha VARCHAR,
    snapshot_id VARCHAR,
    is_commit BOOLEAN NOT NULL,  -- the tree had no edits
    data BLOB NOT NULL USING COMPRESSION uncompressed  -- a Ledger as MessagePack, in one zstd frame
)
"""
_STANDINGS = """
CREATE TABLE standings (  -- what a checkout's last verification left unsettled in a suite
    suite VARCHAR NOT NULL,
    checkout_path VARCHAR NOT NULL,
    data VARCHAR NOT NULL  -- a Standing as JSON
)
"""


class Verifications:
    """Names the executor, so that declaring it imports nothing."""


EXECUTOR = f"{__name__}.Verifications"


@hookimpl
def covledger_migrations() -> Iterator[Migration]:
    yield Migration("ledgers", _LEDGERS)
    yield Migration("standings", _STANDINGS)


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_runs_api import Runs
    from covledger_testrun_api import Suites
    from covledger_verify_api import Measuring
    from covledger_verify_api.sharing import Parcels

    yield Service(Verifications, _make_executor, needs=(Runs, Suites))
    yield Service(Measuring, lambda project: project.service(Verifications), needs=(Runs, Suites))
    yield Service(
        Parcels, lambda project: cast("Verifier", project.service(Verifications)).adopter, needs=(Runs, Suites)
    )


def _make_executor(project: "Project") -> object:
    from .executor import Verifier

    return Verifier(project)


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from . import latest, operation

    yield from (operation.OPERATION, latest.OPERATION)


@hookimpl
def covledger_options() -> Iterator[Option[Any]]:
    from .options import NOT_RUN, OLD_FAILURES, REMOVED_TESTS

    yield from (NOT_RUN, REMOVED_TESTS, OLD_FAILURES)


@hookimpl
def covledger_transports() -> Iterator[Transport]:
    from .demo.command import COMMAND

    yield Transport("demo", "A demonstration on a scratch project", lambda _: Mount(()), (COMMAND,))


@hookimpl
def covledger_subscribers() -> Iterator[Subscriber]:
    from covledger.api import follow_moves

    yield follow_moves("ledgers", "checkout_path")
    yield follow_moves("standings", "checkout_path")
