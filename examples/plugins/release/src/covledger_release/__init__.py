"""The baseline `last_release`: the nearest version tag in the reviewed commit's history."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from attrs import evolve

from covledger.api import BaselineResolver, CovledgerError, hookimpl

if TYPE_CHECKING:
    from covledger.api import Context
    from covledger.api.services import Baseline, BaselineQuery

_VERSIONS = ("--match=v[0-9]*.[0-9]*", "--match=[0-9]*.[0-9]*")
# A letter or a hyphen after a digit marks a pre-release: v2.0rc1, v2.0.0-beta, 2.0.dev1.
_PRE_RELEASES = ("--exclude=*[0-9][a-zA-Z-]*", "--exclude=*.[a-zA-Z]*")


def resolve(context: "Context", query: "BaselineQuery") -> "Baseline":
    # A clean checkout of a release is compared with the release before it.
    start = query.revision.commit and query.revision.commit + ("" if query.dirty else "^")
    if not (
        tag := start and context.checkout.ask("describe", "--tags", "--abbrev=0", *_VERSIONS, *_PRE_RELEASES, start)
    ):
        remedy = "Tag a release, such as v1.0; in CI, fetch the tags and the whole history."
        raise CovledgerError("no-release", "No earlier commit has a version tag.", remedy, 404)
    baseline = context.baseline(f"refs/tags/{tag}", query.revision)
    commit, reviewed = baseline.revision and baseline.revision.commit, query.snapshot
    # With a snapshot of the release, a review also gives the change in coverage.
    known = context.project.snapshots.all(suite=reviewed.suite) if reviewed else ()
    snapshot = next(
        (s for s in known if s.commit_sha == commit and s.comparable and not s.dirty and s != reviewed), None
    )
    return evolve(baseline, kind="last_release", description=f"the release {tag}", snapshot=snapshot)


@hookimpl
def covledger_baseline_resolvers() -> Iterator[BaselineResolver]:
    yield BaselineResolver("last_release", "The nearest version tag", resolve)
