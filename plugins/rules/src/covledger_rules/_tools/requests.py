"""The tools' arguments."""

from typing import Annotated, Literal

from attrs import Factory, fields, frozen

from covledger.api import Arg
from covledger_evidence_api import EvidenceError, Limited, Paged

from .._model import Kind
from .._verdicts import Checked, Tested

RuleId = Annotated[str, Arg("A rule_id from archaeology_list_rules.")]
RelationKind = Literal["aliases", "depends_on", "conflicts_with", "supersedes", "precedes", "overrides"]
Trust = Literal["deterministic", "extracted", "model_synthesized", "human_confirmed", "unknown"]
Lifecycle = Literal["candidate", "conflicted", "superseded", "review_needed", "accepted", "rejected", "unavailable"]
_TESTED = (
    "never_run: no test reached it. false_only: reached, but its condition never held. true_only: it never failed. "
    "one_way: one of those two. both_ways: it held and failed. reached: ran, but the report cannot say which ways. "
    "executed: ran, and has no condition. unknown: no fresh coverage settles it."
)
_CHECKED = (
    "not_run: its condition, an effect or its else never ran. not_checked: it runs, and no test notices a fault in "
    "it. checked: one does. not_judged: no mutant has tried it."
)


@frozen
class RuleFilter:
    query: Annotated[str | None, Arg("Words that must all occur in its clauses, kind, path or owner.")] = None
    kinds: Annotated[tuple[Kind, ...], Arg("Any of these kinds.", most=32)] = ()
    trust: Annotated[tuple[Trust, ...], Arg("Every rule is deterministic.", most=32)] = ()
    lifecycle: Annotated[tuple[Lifecycle, ...], Arg("Superseded rules are listed only if named here.", most=32)] = ()
    domain_ids: Annotated[tuple[str, ...], Arg("From archaeology_list_domains. Subfolders are apart.", most=32)] = ()
    path: Annotated[str | None, Arg("A file, or a folder with all below it, from the repository's root.")] = None
    tested: Annotated[tuple[Tested, ...], Arg(_TESTED, most=32)] = ()
    checked: Annotated[tuple[Checked, ...], Arg(_CHECKED, most=32)] = ()


@frozen(kw_only=True)
class ListRules(Paged):
    filter: Annotated[RuleFilter, Arg("All given parts must match. An empty list means any.")] = Factory(RuleFilter)


@frozen(kw_only=True)
class GetRule(Limited):
    rule_id: RuleId


@frozen
class SourceSelector:
    kind: Annotated[Literal["path", "unit", "span"], Arg("Which one of the other fields is given.")]
    path_identity: Annotated[str | None, Arg("For path: a file's opaque id, from archaeology_get_rule.")] = None
    source_unit_id: Annotated[str | None, Arg("For unit: the id of a file's content, from a hydrated span.")] = None
    span_id: Annotated[str | None, Arg("For span: one of a clause's evidence_span_ids.")] = None


@frozen(kw_only=True)
class ReverseSource(Paged):
    source: Annotated[SourceSelector, Arg("The file or span.")]


@frozen(kw_only=True)
class ListRelations(Paged):
    rule_id: RuleId
    kinds: Annotated[tuple[RelationKind, ...], Arg("Any of these; all by default.", most=6)] = ()
    direction: Annotated[
        Literal["incoming", "outgoing", "both"], Arg("outgoing: what this rule copies, depends on or supersedes.")
    ] = "both"


@frozen
class GenerationSelector:
    kind: Annotated[Literal["generation", "revision", "release"], Arg("Which one of the other fields is given.")]
    generation_id: Annotated[str | None, Arg("For generation: from an answer's context.")] = None
    revision_sha: Annotated[str | None, Arg("For revision: an indexed commit, such as HEAD.")] = None
    tag: Annotated[str | None, Arg("For release: a tag from history_list_releases.")] = None


@frozen(kw_only=True)
class CompareTemporal(Paged):
    before: Annotated[GenerationSelector, Arg("The earlier point.")]
    after: Annotated[GenerationSelector, Arg("The later point.")]


@frozen
class EvidenceSelector:
    kind: Annotated[Literal["fact", "span"], Arg("A fact gives its kind and label; a span, its place and source.")]
    evidence_id: Annotated[str, Arg("One of a clause's supporting_fact_ids or evidence_span_ids.")]


@frozen(kw_only=True)
class HydrateEvidence(Paged):
    rule_id: RuleId
    evidence: Annotated[tuple[EvidenceSelector, ...], Arg("Ids that this rule cites.", 1, 32)]


_FIELDS = {
    "path": "path_identity",
    "unit": "source_unit_id",
    "span": "span_id",
    "generation": "generation_id",
    "revision": "revision_sha",
    "release": "tag",
}


def chosen(selector: SourceSelector | GenerationSelector) -> str:
    name = _FIELDS[selector.kind]
    given = {each.name for each in fields(type(selector)) if getattr(selector, each.name) is not None}
    if given != {"kind", name} or len(value := str(getattr(selector, name))) > 256:
        raise EvidenceError("invalid_input", f"The kind {selector.kind} takes {name} alone, of up to 256 characters.")
    return value
