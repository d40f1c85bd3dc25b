"""The `baselines` plugin: what a change is compared with."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from covledger.api import BaselineResolver, Migration, Operation, Subscriber, hookimpl

if TYPE_CHECKING:
    from covledger.api import Context
    from covledger.api.services import Baseline, BaselineQuery


def _worktree_base(context: "Context", query: "BaselineQuery") -> "Baseline":
    from ._worktrees import resolve

    return resolve(context, query)


@hookimpl
def covledger_baseline_resolvers() -> Iterator[BaselineResolver]:
    from . import _default, _kinds

    yield BaselineResolver("default", "The merge base with the default branch", _default.resolve)
    yield BaselineResolver("ref", "The merge base with a branch, tag or commit", _kinds.ref, "ref")
    yield BaselineResolver("parent_commit", "The first parent of the reviewed commit", _kinds.parent_commit)
    yield BaselineResolver("previous_snapshot", "The snapshot before the reviewed one", _kinds.previous_snapshot)
    yield BaselineResolver("explicit", "A snapshot named by its id", _kinds.explicit, "snapshot_id")
    yield BaselineResolver("worktree_base", "A registered worktree's base", _worktree_base, "worktree_id")
    yield BaselineResolver("none", "No baseline, and so no change", _kinds.none)


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from . import _worktrees

    yield from _worktrees.OPERATIONS


@hookimpl
def covledger_migrations() -> Iterator[Migration]:
    yield Migration(
        "worktrees",
        """
        CREATE TABLE worktrees (
            id VARCHAR NOT NULL,
            name VARCHAR NOT NULL,
            created_at VARCHAR NOT NULL,  -- ISO 8601, in UTC
            path VARCHAR NOT NULL,
            branch VARCHAR,
            head_sha VARCHAR NOT NULL,    -- when it was registered
            base_ref VARCHAR NOT NULL,
            base_sha VARCHAR NOT NULL     -- the merge base then, which stays fixed as base_ref moves on
        )
        """,
    )


@hookimpl
def covledger_subscribers() -> Iterator[Subscriber]:
    from covledger.api import follow_moves

    yield follow_moves("worktrees", "path")
