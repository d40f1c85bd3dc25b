"""The seven archaeology tools."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

from covledger.api import plural, some
from covledger_evidence_api import EvidenceError, EvidenceTool, Found, Paged, Query, evidence_id

from .._catalogue import Catalogue, Entry, domain_id, entry_of, fact_id, folder_of, path_id, searched, span_id
from .._comparison import Difference
from .._generations import Generation, Placed, generation_id
from . import requests, results, views

_MOST_ALIASES, _MOST_FURTHER = 25, 100


def _counted(counts: Mapping[str, int]) -> str:
    return f" ({', '.join(f'{count} {name}' for name, count in counts.items())})" if counts else ""


def _listed(catalogue: Catalogue, query: Query, entries: Sequence[Entry], note: str) -> Found:
    items, counts = [views.summary(each) for each in query.page(entries)], views.tested_counts(entries)
    further = defaultdict[str, list[int]](list)
    for each in query.after_page(entries)[: query.most(_MOST_FURTHER, for_each=8)]:
        insort(further[each.placed.path], each.placed.rule.line)
    found = results.Items(items, len(entries), views.context(catalogue, query), counts, dict(further) or None)
    return Found(found, f"{plural(len(entries), 'rule')}{_counted(counts)}.{note}")


def list_rules(catalogue: Catalogue, query: Query, request: requests.ListRules) -> Found:
    wanted, found = request.filter, catalogue.head().ranked
    if len((wanted.query or "").encode()) > 512:
        raise EvidenceError("invalid_input", "filter.query is over 512 bytes. Use fewer words.")
    if "superseded" in wanted.lifecycle:
        found = [*found, *catalogue.retired().values()]
    if wanted.trust and "deterministic" not in wanted.trust:
        found = []
    if wanted.lifecycle:
        found = [each for each in found if each.lifecycle in wanted.lifecycle]
    if wanted.kinds:
        found = [each for each in found if each.placed.rule.traits.kind in wanted.kinds]
    if wanted.domain_ids:
        found = [each for each in found if each.domain_id in wanted.domain_ids]
    if (path := (wanted.path or "").removeprefix("./").rstrip("/")) not in ("", "."):
        found = [each for each in found if f"{each.placed.path}/".startswith(f"{path}/")]
    for word in set((wanted.query or "").casefold().split()):
        texts = catalogue.words()
        found = [each for each in found if word in (texts.get(each) or searched(each))]
    # Judged before the last filter, which would hide the rules that nothing is known of.
    note = views.coverage_gaps(catalogue, query, {each.placed.path for each in found})
    if wanted.tested:
        if "unknown" not in wanted.tested and (unknown := sum(each.tested == "unknown" for each in found)):
            sentence = f"Left out: {plural(unknown, 'rule')} that no coverage settles (tested: unknown)."
            query.gap("tested_unknown", sentence)
            note += f" {sentence}"
        found = [each for each in found if each.tested in wanted.tested]
    if wanted.checked:
        if "not_judged" not in wanted.checked and (count := sum(each.checked == "not_judged" for each in found)):
            remedy = "One `covledger mutate PATH` judges a file's, except those of logging, caches and the like."
            query.gap("checked_unknown", f"Left out: {plural(count, 'rule')} that no mutant has judged. {remedy}")
        found = [each for each in found if each.checked in wanted.checked]
    return _listed(catalogue, query, found, note)


def list_domains(catalogue: Catalogue, query: Query, request: Paged) -> Found:
    head, held = catalogue.head(), defaultdict[str, list[Entry]](list)
    for path, unit in head.generation.units.items():
        if unit.rules:
            held[folder := folder_of(path)].extend(map(head.by_place.__getitem__, unit.rules))
            while folder:
                held.setdefault(folder := folder_of(folder), [])
    own = Counter[str]()
    for path, count in Counter(copies[0].path for copies in head.generation.copies.values()).items():
        own[folder_of(path)] += count
    items = [
        results.Domain(
            domain_id(folder),
            folder or "root",
            domain_id(folder_of(folder)) if folder else None,
            own[folder],
            views.tested_counts(held[folder]),
        )
        for folder in query.page(sorted(held, key=lambda folder: (-own[folder], folder)))
    ]
    note = views.coverage_gaps(catalogue, query, head.coverage_gaps)
    names = some((f"{each.label} ({plural(each.rule_count, 'rule')})" for each in items), 5)
    found = results.Items(items, len(held), views.context(catalogue, query))
    return Found(found, f"{plural(len(held), 'domain')}{': ' * bool(names)}{names}.{note}")


def get_rule(catalogue: Catalogue, query: Query, request: requests.GetRule) -> Found:
    entry = catalogue.entry(request.rule_id)
    placed, generation = entry.placed, entry.generation
    copies = [each for each in generation.copies[placed.rule.traits.digest] if each is not placed and entry.tested]
    if len(copies) > (most := query.most(_MOST_ALIASES)):
        query.gap("aliases_cut", f"{most} of {len(copies)} copies are named; archaeology_list_relations has all.")
    summary, clauses = views.summary(entry), list(views.clauses(entry, query))
    tests, origin = views.test_evidence(catalogue, query, entry), views.origin(catalogue, query, entry)
    if len(shown := clauses[: query.most(len(clauses))]) < len(clauses):
        query.truncated = True
        query.gap("clauses_cut", f"{len(shown)} of {len(clauses)} clauses are shown. A limit gives all.")
    note = views.coverage_gaps(catalogue, query, [placed.path] if tests else [])
    found = results.Explained(
        summary=summary,
        revision_sha=generation.commit,
        form=placed.rule.form,
        path_identity=path_id(placed.path),
        clauses=shown,
        alias_rule_ids=[generation.id_of(each) for each in copies[:most]],
        evidence_identity=evidence_id("evidence", *(id for each in clauses for id in each.evidence_span_ids)),
        context=views.context(catalogue, query),
        introduced=origin.introduced if origin else None,
        last_changed=origin.last_changed if origin else None,
        test_evidence=tests,
    )
    since = f" It came with {origin.introduced.revision_sha[:8]}." if origin else ""
    return Found(found, f"{summary.path}:{summary.line} {summary.title}.{since}{'' if tests else ' Superseded.'}{note}")


def reverse_source(catalogue: Catalogue, query: Query, request: requests.ReverseSource) -> Found:
    head, kind, id = catalogue.head(), request.source.kind, requests.chosen(request.source)
    found = []
    if kind == "span":
        for unit in (unit for name, unit in head.sources.items() if name[:13] == f"unit:{id[5:13]}"):
            spans = {fact.span for each in unit.rules for fact in each.rule.facts if span_id(unit, fact) == id}
            entries = (head.by_place[each] for each in unit.rules if spans)
            found += [e for e in entries if any(fact.span in spans for _, facts, _ in views.cited(e) for fact in facts)]
    elif id.startswith(kind) and id in head.sources:
        found = [head.by_place[each] for each in head.sources[id].rules]
    if not found:
        remedy = "Use an id from archaeology_get_rule, or give a file's name to archaeology_list_rules as filter.path."
        raise EvidenceError("not_found", f"No rule at the indexed head cites that source. {remedy}")
    return _listed(catalogue, query, found, views.coverage_gaps(catalogue, query, [found[0].placed.path]))


@frozen
class _Related:
    kind: str
    direction: str
    other: Entry
    why: str


def _relations(catalogue: Catalogue, entry: Entry) -> Iterator[_Related]:
    """The rarest kinds first."""
    head, placed, retired = catalogue.head(), entry.placed, catalogue.retired()
    replaces = "The newer rule took the older one's place in its owner, and reads the same names."
    if entry.lifecycle == "superseded":
        for newer, older in retired.items():
            if older is entry:
                yield _Related("supersedes", "incoming", head.by_place[newer], replaces)
        return
    if placed in retired:
        yield _Related("supersedes", "outgoing", retired[placed], replaces)
    for other, claim in head.generation.conflicts(placed).items():
        verb, _, name = claim.partition(" ")
        why = f"condition gives {name} different values" if verb == "sets" else f"effect has different bounds on {name}"
        yield _Related("conflicts_with", "both", head.by_place[other], f"A lead: one {why}.")
    dependencies = catalogue.dependencies()
    for other, why in dict(dependencies.needed_by(placed)).items():
        yield _Related("depends_on", "outgoing", head.by_place[other], f"This rule {why}.")
    for other, why in dict(dependencies.needing(placed)).items():
        yield _Related("depends_on", "incoming", head.by_place[other], f"That rule {why}.")
    first, *copies = head.generation.copies[placed.rule.traits.digest]
    direction, others = ("incoming", copies) if first is placed else ("outgoing", [first])
    for other in others:
        yield _Related("aliases", direction, head.by_place[other], "The same condition and effects.")


def _shown_relation(entry: Entry, related: _Related) -> results.Relation:
    kind, direction, other = related.kind, related.direction, related.other
    ends = {"outgoing": [entry.id, other.id], "incoming": [other.id, entry.id]}.get(direction)
    id, shown = evidence_id("relation", kind, *(ends or sorted([entry.id, other.id]))), views.summary(other)
    spans = [span_id(other.placed.unit, fact) for fact in other.placed.rule.facts[:3]]
    return results.Relation(
        id, kind, direction, other.id, "deterministic", related.why, spans, shown.title, shown.path, shown.line
    )


def list_relations(catalogue: Catalogue, query: Query, request: requests.ListRelations) -> Found:
    entry = catalogue.entry(request.rule_id)
    found = [each for each in _relations(catalogue, entry) if not request.kinds or each.kind in request.kinds]
    if request.direction != "both":
        found = [each for each in found if each.direction in ("both", request.direction)]
    items = [_shown_relation(entry, each) for each in query.page(found)]
    first, counts = some(f"{each.kind} {each.path}:{each.line}" for each in items), Counter(e.kind for e in found)
    summary = f"{plural(len(found), 'relation')}{_counted(counts)}{': ' * bool(first)}{first}."
    return Found(results.Items(items, len(found), views.context(catalogue, query)), summary)


def _resolve(catalogue: Catalogue, selector: requests.GenerationSelector) -> Generation:
    value, index = requests.chosen(selector), catalogue.index
    if selector.kind == "revision":
        commit: str | None = index.resolve(value)
    elif selector.kind == "release":
        commit = next((tag.commit for tag in index.plan.releases if tag.name == value), None)
    else:
        commit = next((each for each in index.plan.commits if generation_id(each) == value), None)
    if commit is None:
        raise EvidenceError("not_found", f"The index has no such {selector.kind}. history_list_releases gives tags.")
    if commit not in index.plan.commits:
        remedy = "Choose an indexed one, or run `covledger evidence index` with more --releases or --commits."
        raise EvidenceError("unavailable", f"Commit {commit[:12]} has no generation of rules. {remedy}")
    return catalogue.generation(commit)


def compare_temporal(catalogue: Catalogue, query: Query, request: requests.CompareTemporal) -> Found:
    before, after = _resolve(catalogue, request.before), _resolve(catalogue, request.after)
    query.check()
    found, at_head = catalogue.compare(before.commit, after.commit), catalogue.head().by_place

    def shown(generation: Generation, placed: Placed | None) -> results.Summary | None:
        if placed is None:
            return None
        if generation is catalogue.head().generation:
            return views.summary(at_head[placed])
        # The comparison may be of an earlier copy of this generation, since dropped from the cache.
        return views.summary(entry_of(generation, generation.units[placed.path].rules[placed.index]))

    def change(each: Difference) -> results.Change:
        old, new = shown(before, each.before), shown(after, each.after)
        ids = [side.rule_id if side else None for side in (old, new)]
        return results.Change(each.classification, ids[1] or ids[0] or "", ids[0], ids[1], old, new)

    if found.unread:
        files = f"{plural(len(found.unread), 'file')} not read whole on one side: {some(found.unread)}"
        query.gap("rules_not_compared", f"No rule is called introduced or removed in {files}.")
    changes = [change(each) for each in query.page(found.differences)]
    counts: dict[str, int] = {**Counter(each.classification for each in found.differences)}
    points = views.point(catalogue, before), views.point(catalogue, after)
    state = "partial" if found.unread or any(each.coverage.state == "partial" for each in points) else "complete"
    names = " to ".join(each.tags[0] if each.tags else each.revision_sha[:8] for each in points)
    first = "".join(
        f" {side.path}:{side.line} {side.title};" for each in changes[:2] if (side := each.after or each.before)
    )
    summary = f"{plural(len(found.differences), 'rule change')} from {names}{_counted(counts)}.{first.rstrip(';')}"
    return Found(results.Compared(*points, state, counts, changes, views.context(catalogue, query)), summary)


def hydrate_evidence(catalogue: Catalogue, query: Query, request: requests.HydrateEvidence) -> Found:
    entry = catalogue.entry(request.rule_id)
    unit, facts = entry.placed.unit, [fact for _, facts, _ in views.cited(entry) for fact in facts]
    cited = {
        (kind, name(unit, fact)): (entry, fact)
        for kind, name in (("fact", fact_id), ("span", span_id))
        for fact in facts
    }
    for rival in entry.generation.conflicts(entry.placed):
        other, fact = entry_of(entry.generation, rival), rival.rule.facts[0]
        cited |= {
            ("fact", fact_id(rival.unit, fact)): (other, fact),
            ("span", span_id(rival.unit, fact)): (other, fact),
        }
    wanted = [(each.kind, each.evidence_id) for each in request.evidence]
    if missing := [str(number) for number, key in enumerate(wanted, 1) if key not in cited]:
        remedy = "Use the fact and span ids of its clauses, from archaeology_get_rule."
        raise EvidenceError("unavailable", f"This rule does not cite item {some(missing)} of `evidence`. {remedy}")
    page = [(key[0], *cited[key]) for key in query.page(wanted)]
    items = [views.hydrated(owner, kind, fact) for kind, owner, fact in page]
    first = some(f"{owner.placed.path}:{fact.span.line} {fact.label}" for _, owner, fact in page)
    return Found(
        results.Items(items, len(wanted), views.context(catalogue, query)), f"{plural(len(wanted), 'item')}: {first}"
    )


TOOLS = (
    EvidenceTool(
        "archaeology_list_rules",
        "List or search business rules: conditions in the code with the effects that they guard, most telling first, "
        "each with its path, line, owner, and whether tests run and check it. For the rules that are untested or "
        'unchecked, pass {"filter": {"checked": ["not_run", "not_checked"]}}. A rule describes code, never intent.',
        requests.ListRules,
        list_rules,
    ),
    EvidenceTool(
        "archaeology_list_domains",
        "List the folders that hold business rules, largest first, with how well each one's rules are tested.",
        Paged,
        list_domains,
    ),
    EvidenceTool(
        "archaeology_get_rule",
        "Why a rule exists: the commit that introduced it and the changelog's words for it. Also its condition, "
        "effects and enclosing conditions with their evidence ids, its copies, and the tests that ran it.",
        requests.GetRule,
        get_rule,
    ),
    EvidenceTool(
        "archaeology_reverse_source",
        "List the rules that cite one file or span, in source order, by an opaque id from another archaeology tool. "
        "For a file's name, use filter.path of archaeology_list_rules.",
        requests.ReverseSource,
        reverse_source,
    ),
    EvidenceTool(
        "archaeology_list_relations",
        "List what a rule depends on or is needed by, its copies, the rules that may conflict with it, and the one "
        "that it superseded since the last release. They are found by name, so treat them as leads.",
        requests.ListRelations,
        list_relations,
    ),
    EvidenceTool(
        "archaeology_compare_temporal",
        "List the rules superseded, newly conflicted, introduced, removed or changed (moved to another file or owner) "
        "between two indexed releases or commits.",
        requests.CompareTemporal,
        compare_temporal,
    ),
    EvidenceTool(
        "archaeology_hydrate_evidence",
        "Read the facts and source spans that one rule cites: exact bytes, lines and columns, with a redacted excerpt.",
        requests.HydrateEvidence,
        hydrate_evidence,
    ),
)
