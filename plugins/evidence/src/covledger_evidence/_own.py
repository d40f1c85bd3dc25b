"""What the index answers by itself: its status, and the review manifests."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from attrs import evolve, frozen

from covledger.api import Arg, plural
from covledger_evidence_api import EvidenceError, EvidenceResource, EvidenceTool, Found, Paged, Query

from ._manifest_records import Manifest
from ._recorded import code_digest
from ._view import Header, View

_UNITS_ON_A_PAGE = 500


@frozen
class Own:
    view: View
    header: Header
    freshness: Mapping[str, Any]


@frozen(kw_only=True)
class ManifestsRequest(Paged):
    review_id: Annotated[str | None, Arg("Only this review.")] = None


@frozen
class Manifests:
    items: Sequence[Manifest]


@frozen
class Status:
    graph: Mapping[str, Any]
    history: Mapping[str, Any]
    contents: Sequence[str]


def _manifests(own: Own, query: Query, request: ManifestsRequest) -> Found:
    found = [each for each in own.view.recorded.manifests if request.review_id in (None, each.manifest.review_id)]
    page, checkout, code = query.page(found), own.view.checkout.again(), None
    if any(each.manifest.target.diff_mode == "worktree" for each in page):
        code = code_digest(checkout.roles, checkout.source_ids(checkout.working_revision()))
    room, items = query.most(_UNITS_ON_A_PAGE // max(len(page), 1)), []
    for kept in page:
        manifest = kept.manifest
        if manifest.unit_count > room:
            query.truncated = True
            query.gap(
                "units_cut",
                f"Only {room} units of a manifest are shown. Its review_id and a limit give up to {_UNITS_ON_A_PAGE}.",
            )
        items.append(
            evolve(
                manifest,
                units=manifest.units[:room],
                stale=manifest.target.diff_mode == "worktree" and kept.code != code,
            )
        )
    if not found:
        query.gap(
            "no_reviews",
            "The index has no such review. `covledger review` and `covledger verify` leave one.",
        )
    summaries = {each.id: each.summary for each in own.view.recorded.reviews()}
    newest = f" The first: {summaries[items[0].review_id]}" if items else ""
    return Found(Manifests(items), f"{plural(len(found), 'review manifest')}.{newest}")


def _status(own: Own, query: Query, id: str) -> Found:
    if id != "overview":
        raise EvidenceError("not_found", "The only repository resource is `overview`.")
    for gap in (gap for part in own.header.parts.values() for gap in part.gaps):
        query.gap(*gap.partition(": ")[::2])
    contents = [part.summary for part in own.header.parts.values()]
    return Found(Status(own.freshness["structural"], own.freshness["history"], contents), " ".join(contents))


TOOLS = (
    EvidenceTool(
        "review_list_manifests",
        "List what each change review or verify run covered, newest first: the diff, each changed file's state, and "
        "how many test gaps it found. It holds no diff text.",
        ManifestsRequest,
        _manifests,
    ),
)
RESOURCES = (
    EvidenceResource(
        "repository",
        "What is indexed, how fresh it is, and its gaps.",
        _status,
        lambda _: [("overview", "Index status")],
    ),
)
