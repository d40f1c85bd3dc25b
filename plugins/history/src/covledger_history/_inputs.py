"""The tools' arguments."""

import contextlib
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

import attrs
from attrs import frozen

from covledger.api import Arg
from covledger_evidence_api import EvidenceError, Limited, Paged

_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)", re.ASCII)
_TIME = "RFC 3339, such as 2024-05-01T00:00:00Z."
_ENTITY = Arg("A node's id, qualified name (path::Outer::name), file path or bare name.")
Kind = Literal["release", "commit", "entity", "event", "annotation"]


def seconds(text: str, name: str = "A time") -> float:
    with contextlib.suppress(ValueError, OverflowError):
        if _RFC_3339.fullmatch(text.upper()):
            return datetime.fromisoformat(text.upper()).timestamp()
    raise EvidenceError("invalid_input", f"{name} must be {_TIME}")


def chosen(selector: Any, fields: Mapping[str, str], optional: str = "") -> str:
    """The value of the field that the selector's kind needs. The fields of other kinds are refused."""
    needed, given = fields[selector.kind], attrs.asdict(selector)
    if extra := [name for name, value in given.items() if value and name not in ("kind", needed, optional)]:
        raise EvidenceError("invalid_input", f"The kind {selector.kind} takes {needed}, not {', '.join(extra)}.")
    if not given[needed]:
        raise EvidenceError("invalid_input", f"The kind {selector.kind} needs {needed}.")
    return str(given[needed])


@frozen(kw_only=True)
class Filter:
    kinds: Annotated[tuple[Kind, ...], Arg("Only these kinds. Empty means all.", 0, 5)] = ()
    from_: Annotated[str | None, Arg(f"The earliest time, inclusive. {_TIME}")] = None
    to: Annotated[str | None, Arg("The latest time, inclusive. A time bound drops undated items.")] = None

    def span(self) -> tuple[float, float]:
        """An undated item's time is minus infinity."""
        first = seconds(self.from_, "from") if self.from_ else -1e18 if self.to else float("-inf")
        last = seconds(self.to, "to") if self.to else float("inf")
        if first > last:
            raise EvidenceError("invalid_input", "`from` is after `to`. Swap them.")
        return first, last


@frozen(kw_only=True)
class When:
    kind: Annotated[Literal["revision", "release", "date"], Arg("Give revision, tag or at to match.")]
    revision: Annotated[str | None, Arg("For revision: a SHA, a branch, HEAD or the like.")] = None
    tag: Annotated[str | None, Arg("For release: a tag from history_list_releases.")] = None
    at: Annotated[str | None, Arg(f"For date: picks the main line's newest commit at or before it. {_TIME}")] = None


@frozen(kw_only=True)
class Scope:
    kind: Annotated[Literal["release_cycle_through", "exact_interval"], Arg("By a release's tag, or by two commits.")]
    tag: Annotated[str | None, Arg("For release_cycle_through: start where this release's cycle starts.")] = None
    from_exclusive: Annotated[str | None, Arg("For exact_interval: an ancestor, by SHA or tag. Omit for the root.")] = (
        None
    )
    to_inclusive: Annotated[str | None, Arg("The last commit: HEAD, a SHA or a tag. A release's is its own.")] = None


@frozen(kw_only=True)
class Seed:
    kind: Annotated[
        Literal["event", "entity", "revision", "release", "episode_key"],
        Arg("Give event_id, entity_id, revision, tag or key to match."),
    ]
    event_id: Annotated[str | None, Arg("For event: an evidence id from any history result.")] = None
    entity_id: Annotated[str | None, Arg("For entity: a node's id or name.")] = None
    revision: Annotated[str | None, Arg("For revision: a SHA, a branch, HEAD or the like.")] = None
    tag: Annotated[str | None, Arg("For release: its tag.")] = None
    key: Annotated[str | None, Arg("For episode_key: such as issue:123, commit:<full SHA> or review:<id>.")] = None


@frozen(kw_only=True)
class ReleasesInput(Paged):
    history_filter: Annotated[Filter | None, Arg("Narrows by the time of tagging.")] = None


@frozen(kw_only=True)
class LandmarksInput(Paged):
    landmark_kind: Annotated[Literal["release", "candidate_inflection"] | None, Arg("Omit for both.")] = None


@frozen(kw_only=True)
class ContributorsInput(Paged):
    contributor_scope: Annotated[Scope | None, Arg("The commits to count. Default: all, up to HEAD.")] = None
    path: Annotated[str | None, Arg("Only commits that edit this file, through its renames, or this folder.")] = None
    entity: Annotated[str | None, Arg("Only commits that edit this function or class, by id or name.")] = None


@frozen(kw_only=True)
class SearchInput(Paged):
    query: Annotated[str, Arg("A substring, in any case, or the start of a SHA.")]
    history_filter: Annotated[Filter | None, Arg("Narrows by kind and time.")] = None


@frozen(kw_only=True)
class StateInput(Limited):
    reference: Annotated[When, Arg("A commit with a snapshot: a release, or a recent commit of the main line.")]


@frozen(kw_only=True)
class LineageInput(Paged):
    entity: Annotated[str, _ENTITY]
    reference: Annotated[When, Arg("Where to look the name up first. A name that is gone by then is found too.")]


@frozen(kw_only=True)
class ExplainInput(Limited):
    entity: Annotated[str, _ENTITY]
    reference: Annotated[When, Arg('As of when, such as {"kind": "revision", "revision": "HEAD"}.')]


@frozen(kw_only=True)
class TraceInput(Paged):
    selector: Annotated[Seed, Arg("What to start from.")]


@frozen(kw_only=True)
class CompareInput(Paged):
    before: Annotated[When, Arg("The older state.")]
    after: Annotated[When, Arg("The newer state.")]


@frozen(kw_only=True)
class EvidenceInput(Paged):
    ids: Annotated[tuple[str, ...], Arg("From the evidence_ids, event_ids or source_ids of history results.", 1, 32)]
