"""The baselines that a request names."""

from typing import TYPE_CHECKING

from covledger.api import Context, invalid_argument
from covledger.api.services import Baseline, BaselineQuery

from ._commits import at_commit, first_parent, merge_base

if TYPE_CHECKING:
    from covledger.api import Snapshot


def ref(context: Context, query: BaselineQuery) -> Baseline:
    if (name := query.selector.ref) is None:
        raise invalid_argument(
            "The baseline kind ref needs baseline.ref.", 'Write it like {"kind": "ref", "ref": "main"}.'
        )
    if name == "HEAD" and query.revision.commit is None:
        return at_commit(context, query, "ref", "the empty tree, as there is no commit yet", None)
    if name == context.checkout.empty_tree():
        return at_commit(context, query, "ref", "the empty tree", None)
    named = context.checkout.commit(name)
    base = merge_base(context.checkout, query.revision.commit, name, named)
    own = "the given commit" if name == named else name
    return at_commit(context, query, "ref", own if base == named else f"the merge base with {name}", base)


def parent_commit(context: Context, query: BaselineQuery, kind: str = "parent_commit") -> Baseline:
    parent = first_parent(context.checkout, query.revision.commit)
    return at_commit(
        context, query, kind, "the parent commit" if parent else "the empty tree, as there is no parent", parent
    )


def previous_snapshot(context: Context, query: BaselineQuery) -> Baseline:
    if current := query.snapshot:
        for each in context.project.snapshots.all(suite=current.suite):
            same = (each.checkout_path, each.branch) == (current.checkout_path, current.branch)
            if same and each.comparable and each.number < current.number:
                return _of_snapshot(context, "previous_snapshot", f"the previous snapshot ({each.id})", each)
    return Baseline("previous_snapshot", "this checkout, branch and suite have no earlier snapshot", None)


def explicit(context: Context, query: BaselineQuery) -> Baseline:
    if query.selector.snapshot_id is None:
        raise invalid_argument("The baseline kind explicit needs baseline.snapshot_id.", "Give the snapshot's id.")
    snapshot = context.project.snapshots.get(query.selector.snapshot_id)
    return _of_snapshot(context, "explicit", f"snapshot {snapshot.id}", snapshot)


def none(context: Context, query: BaselineQuery) -> Baseline:
    return Baseline("none", "none was asked for", None)


def _of_snapshot(context: Context, kind: str, description: str, snapshot: "Snapshot") -> Baseline:
    return Baseline(kind, description, context.project.snapshots.revision(snapshot), snapshot, from_snapshot=True)
