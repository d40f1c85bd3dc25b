"""The `evidence` plugin: builds a repository's index, and serves it read-only to the agents that its owner lets in."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from covledger.api import Migration, Operation, Service, Subscriber, hookimpl

if TYPE_CHECKING:
    from covledger.api import Project

_CREATE = """
CREATE TABLE review_manifests (  -- the newest, which the next index takes in
    number BIGINT NOT NULL,
    review_id VARCHAR NOT NULL,
    checkout_path VARCHAR NOT NULL,
    data BLOB NOT NULL USING COMPRESSION uncompressed  -- a Kept as JSON, in one zstd frame
)
"""


_CREATE_STATEMENTS = """
CREATE TABLE judged_statements (  -- what mutants have shown of a file's newest texts
    checkout_path VARCHAR NOT NULL,
    path VARCHAR NOT NULL,
    data BLOB NOT NULL  -- a list of Judged as JSON
)
"""


def _owner(_: object) -> object:
    from ._service import Owner

    return Owner()


def _keeper(project: "Project") -> object:
    from ._manifests import Keeper

    return Keeper(project)


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_evidence_api import Evidence, Manifests

    yield Service(Evidence, _owner, stateless=True)
    yield Service(Manifests, _keeper)


@hookimpl
def covledger_migrations() -> Iterator[Migration]:
    yield Migration("manifests", _CREATE)
    yield Migration("statements", _CREATE_STATEMENTS)


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from ._commands import OPERATIONS

    yield from OPERATIONS


@hookimpl
def covledger_subscribers() -> Iterator[Subscriber]:
    from covledger.api import follow_moves

    yield follow_moves("review_manifests", "checkout_path")
    yield follow_moves("judged_statements", "checkout_path")
