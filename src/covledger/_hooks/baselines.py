"""What baseline resolvers are given, and what they return."""

from typing import TYPE_CHECKING, Annotated, final

from attrs import frozen

from .._plugins.declarations import BaselineResolver
from .._wire.shapes import Arg

if TYPE_CHECKING:
    from .._git.revisions import Revision
    from .._store.records import Snapshot


@frozen
class BaselineSelector:
    kind: Annotated[
        str | None, Arg("Each kind takes only its own field.", choices=lambda r: r.declared(BaselineResolver))
    ] = None
    ref: Annotated[str | None, Arg("For ref: a branch, tag or commit; its merge base is used.")] = None
    snapshot_id: Annotated[str | None, Arg("For explicit: the snapshot to compare with.")] = None
    worktree_id: Annotated[str | None, Arg("For worktree_base: a registered worktree.")] = None
    composite_snapshot_id: Annotated[str | None, Arg("For explicit, with a composite measurement.")] = None


@frozen
class BaselineQuery:
    selector: BaselineSelector
    snapshot: "Snapshot | None"
    """The measurement under review."""
    revision: "Revision"
    """The sources under review: the working tree, or those of an older snapshot."""
    branch: str | None
    dirty: bool
    """Whether those sources differ from their commit."""


@final
@frozen
class Baseline:
    kind: str
    description: str
    """For people, such as "the merge base with main"."""
    revision: "Revision | None"
    """What the change is a diff from. `None` when there is no baseline."""
    snapshot: "Snapshot | None" = None
    """Its coverage, which only deltas need."""
    from_snapshot: bool = False
    """`revision` is the sources that `snapshot` measured, and so is only as sure as that snapshot's freshness."""
    default_branch: str | None = None
    """Its name, if the reviewed commit is on it and is no pull request's."""
