"""A rule's title and clauses."""

from collections.abc import Iterator, Sequence

from ._model import Fact, Rule

_TITLE = 160


def condition(rule: Rule) -> tuple[str, Sequence[Fact]]:
    """Its condition in words, and the facts that state it."""
    facts = [fact for fact in rule.facts if fact.role in ("subject", "when", "guard")]
    subject, when, guard = (" or ".join(f.label for f in facts if f.role == r) for r in ("subject", "when", "guard"))
    if rule.form == "default":
        return f"{subject} matches no other case" if subject else "no other case holds", facts
    if rule.form == "catch":
        return "any exception is caught" if when in ("except", "catch") else f"{when} is caught", facts
    return (f"{subject} matches {when}" if subject else when) + (f" and {guard}" if guard else ""), facts


def clauses(rule: Rule) -> Iterator[tuple[str, Sequence[Fact]]]:
    text, facts = condition(rule)
    if facts:
        yield f"{'Require' if rule.form == 'assert' else 'When'} {text}", facts
    for fact in rule.facts[len(facts) :]:
        verb = "use " if fact.kind.endswith("value") else "fail with " if fact.kind == "failure" else ""
        opening = fact.role.capitalize() if facts else "Compute" if rule.form == "calculation" else "Run"
        yield f"{opening} {verb}{fact.label.removesuffix(';')}", [fact]


def title(rule: Rule) -> str:
    """The kind, the condition and its most telling effect."""
    (first, _), *effects = clauses(rule)
    leaving = (text for text, facts in effects if facts[0].kind in ("raises", "returns") and facts[0].role == "then")
    parts = [first, *[next(leaving, text) for text, _ in effects[:1]]]
    text = f"{rule.traits.kind.capitalize()}: {', '.join(part[0].lower() + part[1:] for part in parts)}"
    return text if len(text) <= _TITLE else text[: _TITLE - 1] + "…"
