"""The contract of the `baselines` plugin."""

from attrs import frozen

from covledger.api import Call


@frozen
class Worktree:
    id: str
    name: str
    created_at: str
    path: str
    branch: str | None
    head_sha: str
    base_ref: str
    base_sha: str
    baseline_snapshot_id: str | None
    """The newest snapshot of `base_sha`, which may have been imported since."""


WORKTREE_SHOW = Call("worktree_show", Worktree)
