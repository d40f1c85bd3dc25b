"""Rules as the tools show them."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from covledger.api import plural, some
from covledger_evidence_api import LineOrigin, Query, evidence_id

from .. import _wording
from .._catalogue import Catalogue, Entry, fact_id, path_id, span_id
from .._generations import Generation, Unit, generation_id
from .._model import Fact
from .._verdicts import tests_at
from . import results

_MOST_ENCLOSING, _MOST_TESTS = 6, 5
_CAVEATS = {
    "effects_cut": "It guards more statements than are listed.",
    "redacted": "Some of its text is redacted.",
    "syntax_error": "It holds a syntax error, so it may be misread.",
}
_MEANINGS = {
    "both_ways": "Its condition both held and failed under test.",
    "true_only": "Its condition held under test, and never failed.",
    "false_only": "Tests reached it, but its condition never held.",
    "one_way": "Tests took it one way only; the report does not say which.",
    "never_run": "No test reached it.",
    "reached": "Tests reached it; the coverage cannot settle which ways they took it.",
    "executed": "It has no condition to take two ways, and it ran under test.",
    "unknown": "No stored coverage of this text shows whether it ran.",
}
_FACT_KINDS = {"returns": "return", "raises": "raise", "jump": "control_flow", "assignment": "mutation"}


def extent(units: Iterable[Unit]) -> results.Extent:
    found = [(unit.whole, len(unit.rules)) for unit in units]
    read = sum(whole for whole, _ in found)
    return results.Extent("complete" if read == len(found) else "partial", len(found), read, sum(n for _, n in found))


def context(catalogue: Catalogue, query: Query) -> results.RuleContext:
    head, by_language = catalogue.head().generation, defaultdict[str, list[Unit]](list)
    for path, unit in head.units.items():
        by_language[unit.file.language or posixpath.splitext(path)[1].lower()].append(unit)
    languages, unread = [], list[str]()
    for name, units in sorted(by_language.items()):
        found = extent(units)
        # A file that is binary or too large has no language, although its suffix is one that is read.
        supported = name in catalogue.sources.syntaxes or any(
            unit.file.status != "unsupported" and not unit.file.language for unit in units
        )
        languages.append(
            results.LanguageExtent(name, supported, found.source_files, found.read_files, found.rule_count)
        )
        unread += [unit.file.path for unit in units if supported and not unit.whole]
    if others := [f"{each.language} ({each.source_files})" for each in languages if not each.supported]:
        query.gap("unsupported_language", f"No rules are read from these kinds of source file: {some(others, 8)}.")
    if unread:
        files = f"{plural(len(unread), 'file')} that did not parse or passed a limit: {some(sorted(unread))}"
        query.gap("rules_incomplete", f"Rules may be missing from {files}.")
    freshness = results.Freshness(head.commit, len(catalogue.index.recorded.snapshots()))
    return results.RuleContext(
        generation_id(head.commit), head.commit, extent(head.units.values()), languages, freshness
    )


def coverage_gaps(catalogue: Catalogue, query: Query, paths: Iterable[str]) -> str:
    """States them, and returns a note for the summary."""
    known = catalogue.head().coverage_gaps
    gaps = sorted({known[path] for path in paths if path in known})
    for gap in gaps[:8]:
        query.gap(*gap)
    return f" Gaps: {', '.join(dict.fromkeys(code for code, _ in gaps))}." if gaps else ""


def tested_counts(entries: Iterable[Entry]) -> dict[str, int]:
    counts: Counter[str | None] = Counter(each.tested for each in entries)
    return {name: counts[name] for name in _MEANINGS if counts[name]}


def summary(entry: Entry) -> results.Summary:
    placed, rule = entry.placed, entry.placed.rule
    doubtful, original = rule.caveats or entry.lifecycle == "conflicted", entry.generation.original(placed)
    return results.Summary(
        rule_id=entry.id,
        title=_wording.title(rule),
        kind=rule.traits.kind,
        lifecycle=entry.lifecycle,
        trust="deterministic",
        confidence="low" if doubtful else "medium" if rule.traits.by_word else "high",
        domain_ids=[entry.domain_id],
        path=placed.path,
        line=rule.line,
        owner=rule.owner or None,
        tested=entry.tested,
        checked=entry.checked,
        alias_of=None if original is placed else entry.generation.id_of(original),
    )


def cited(entry: Entry) -> Iterator[tuple[str, Sequence[Fact], str | None]]:
    """Each clause's text and facts: its own, then the conditions around it, nearest first, each with its rule's id."""
    rule, unit = entry.placed.rule, entry.placed.unit
    yield from ((text, facts, None) for text, facts in _wording.clauses(rule))
    for _ in range(_MOST_ENCLOSING):
        if rule.parent is None:
            return
        parent = unit.rules[rule.parent]
        text, facts = _wording.condition(parent.rule)
        yield f"{'Only when' if rule.side else 'Unless'} {text}", facts, entry.generation.id_of(parent)
        rule = parent.rule


def clauses(entry: Entry, query: Query) -> Iterator[results.Clause]:
    placed, confidence = entry.placed, summary(entry).confidence
    rivals = [fact_id(other.unit, other.rule.facts[0]) for other in entry.generation.conflicts(placed)]
    caveats, depth, rule = [_CAVEATS[each] for each in placed.rule.caveats], 0, placed.rule
    while rule.parent is not None:
        depth, rule = depth + 1, placed.unit.rules[rule.parent].rule
    if depth > _MOST_ENCLOSING:
        query.gap("enclosing_cut", f"Only the nearest {_MOST_ENCLOSING} of {depth} enclosing conditions are cited.")
    for ordinal, (text, facts, enclosing) in enumerate(cited(entry), 1):
        yield results.Clause(
            clause_id=evidence_id("clause", entry.id, ordinal),
            ordinal=ordinal,
            text=text.encode(errors="replace")[:1024].decode(errors="ignore"),
            trust="deterministic",
            confidence=confidence,
            caveats=caveats if ordinal == 1 else (),
            supporting_fact_ids=[fact_id(placed.unit, fact) for fact in facts],
            contradicting_fact_ids=rivals if ordinal == 1 else (),
            evidence_span_ids=[span_id(placed.unit, fact) for fact in facts],
            enclosing_rule_id=enclosing,
        )


def test_evidence(catalogue: Catalogue, query: Query, entry: Entry) -> results.TestEvidence | None:
    if entry.tested is None:
        return None
    file, probe = entry.placed.unit.file, entry.placed.rule.probe
    measured = catalogue.index.recorded.coverage([(file.path, file.blob)])[file.path].measured
    held = tests_at(probe.then, measured) if probe.entered else []
    failed = sorted({name for point in probe.otherwise for name in tests_at(point, measured)})
    tests = sorted({*held, *failed, *(tests_at(probe.at, measured) if probe.certain else ())})
    snapshots = [each.snapshot for each in measured]
    return results.TestEvidence(
        _MEANINGS[entry.tested],
        [results.Measurement(each.id, each.suite, each.format, each.commit, each.complete) for each in snapshots],
        len(tests) if any(each.names_tests for each in snapshots) else None,
        *(names[: query.most(_MOST_TESTS, for_each=0.25)] for names in (tests, held, failed)),
    )


def origin(catalogue: Catalogue, query: Query, entry: Entry) -> LineOrigin | None:
    if entry.tested is None or (history := catalogue.index.history) is None:
        return None
    rule = entry.placed.rule
    span = next((fact for fact in rule.facts if fact.role == "when"), rule.facts[0]).span
    words = (word for name in (*rule.traits.reads, rule.owner.rpartition("::")[2]) for word in name.split("."))
    # A plain word would be in any entry of a changelog.
    names = sorted({word for word in words if re.search(r"[a-z][_A-Z]", word)})
    return history.origin_of_lines(query, entry.placed.path, range(span.line, span.end_line + 1), names)


def hydrated(entry: Entry, kind: str, fact: Fact) -> results.HydratedFact | results.HydratedSpan:
    unit, span = entry.placed.unit, fact.span
    id = span_id(unit, fact)
    if kind == "fact":
        return results.HydratedFact(
            kind, fact_id(unit, fact), _FACT_KINDS.get(fact.kind, fact.kind), fact.label, "extracted", [id]
        )
    file = unit.file.path, path_id(unit.file.path), unit.id, id, unit.file.language, entry.generation.commit
    place = span.start_byte, span.end_byte, span.line, span.column, span.end_line, span.end_column
    return results.HydratedSpan(kind, id, results.SpanSource(*file, *place, fact.excerpt or fact.label))


def point(catalogue: Catalogue, generation: Generation) -> results.ResolvedPoint:
    tags = sorted(tag.name for tag in catalogue.index.plan.releases if tag.commit == generation.commit)
    found = extent(generation.units.values())
    return results.ResolvedPoint(generation_id(generation.commit), generation.commit, tags[:20], found)
