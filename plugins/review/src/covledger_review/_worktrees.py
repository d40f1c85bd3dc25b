"""A registered worktree's snapshots. The plugin `baselines` keeps the registrations."""

from collections.abc import Mapping
from typing import Annotated

from attrs import frozen

from covledger.api import Arg, Context, Snapshot

WorktreeId = Annotated[str, Arg("A registered worktree's id or name.")]


@frozen
class Worktree:
    shown: Mapping[str, str | None]
    """As `worktree_show` gives it."""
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
    shown = context.call("worktree_show", {"worktree_id": id, "suite": suite}).envelope["data"]
    base = shown["baseline_snapshot_id"]
    return Worktree(
        shown, shown["name"], shown["path"], shown["base_sha"], base and context.project.snapshots.get(base)
    )
