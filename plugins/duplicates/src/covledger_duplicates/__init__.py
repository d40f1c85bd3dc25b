"""The `duplicates` plugin: named tests whose coverage is equal, contained in another's, or not needed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from covledger.api import Migration, Operation, Subscriber, hookimpl

if TYPE_CHECKING:
    from covledger.api import Project
    from covledger.api.services import SnapshotStored

_CREATE = """
CREATE TABLE duplicate_groups (  -- derived from a snapshot, so a missing row is only worked out again
    snapshot_id VARCHAR NOT NULL,
    data BLOB NOT NULL USING COMPRESSION uncompressed  -- a Grouping as JSON, in one zstd frame
)
"""
# With fewer, grouping on the first request is quick enough, and most snapshots never get one.
_MANY_TESTS = 5000


def _assign(project: "Project", event: "SnapshotStored") -> None:
    if event.snapshot.test_count >= _MANY_TESTS and event.snapshot.provenance.carried_tests is None:
        from ._grouping import grouping

        grouping(project, event.snapshot, ignore_test_files=False)


@hookimpl
def covledger_migrations() -> Iterator[Migration]:
    yield Migration("groups", _CREATE)


@hookimpl
def covledger_subscribers() -> Iterator[Subscriber]:
    from covledger.api.services import SnapshotStored

    yield Subscriber("assign duplicate groups", SnapshotStored, _assign)


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from ._operation import OPERATION

    yield OPERATION
