"""A registered worktree's snapshots. The plugin `baselines` keeps the registrations."""

from typing import Annotated

from attrs import frozen

from covledger.api import Arg, Context, Snapshot
from covledger_baselines_api import WORKTREE_SHOW
from covledger_baselines_api import Worktree as Registered

WorktreeId = Annotated[str, Arg("A registered worktree's id or name.")]


@frozen
class Worktree:
    shown: Registered
    name: str
    path: str
    base_sha: str
    baseline: Snapshot | None

    def snapshots(self, context: Context, suite: str | None, branch: str | None = None) -> list[Snapshot]:
        """The complete ones, newest first. They outlive the worktree's folder."""
        found = context.project.snapshots.all(suite=suite, branch=branch)
        return [each for each in found if each.checkout_path == self.path and each.comparable]

    def no_baseline(self, suite: str) -> str:
        return f"The suite {suite} has no snapshot at {self.base_sha[:8]}, the base of the worktree {self.name}."

    def how_to_measure_base(self, suite: str) -> str:
        return f"Import that commit's report with `--commit {self.base_sha[:8]} --suite {suite}`."


def find_worktree(context: Context, id: str, suite: str | None = None) -> Worktree:
    shown = context.ask(WORKTREE_SHOW, worktree_id=id, suite=suite)
    base = context.project.snapshots.get(shown.baseline_snapshot_id) if shown.baseline_snapshot_id else None
    return Worktree(shown, shown.name, shown.path, shown.base_sha, base)
