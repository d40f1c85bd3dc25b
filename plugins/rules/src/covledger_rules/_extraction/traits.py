"""What follows from a rule's redacted tokens: its identity, kind, names, and interest to a newcomer."""

import hashlib
import re
from collections.abc import Iterator, Sequence

from .._model import Fact, Form, Kind, Traits
from .source import MARKER

_STRING = r"""(?<!\\)"(?:[^"\\]|\\.)*+"|(?<!\\)'(?:[^'\\]|\\.)*+'|`[^`]*+`"""
_TOKEN = re.compile(rf"{_STRING}|\d[\w.]*+|[\w$]++|[<>=!:+*/%-]=++|\S")
_TEXT = re.compile(rf"(?:\b[fbr]{{1,2}})?(?:{_STRING})")
_NAME = re.compile(r"(?<![\w$.])([^\W\d][\w$]*+(?:\.[\w$#]++)*+)( ?\()?")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NUMBER = r"-?\d[\d_]{0,20}(?:\.\d{1,20})?"
_SIZED = re.compile(r"(?<![\w.\[])(?:[2-9]|\d[\d_.]*\d)|\b[A-Z][A-Z_]{3,}\b")
_ASSIGNED = re.compile(r"(?:[\w<>*&\[\]]+ )*?([\w$#.]+)(?: ?: ?[\w.\[\], |<>]+?)? ?([-+*/%|&:]?)=(?!=) ?(.*)")
_LITERAL = re.compile(rf"{_NUMBER}|{_STRING}|[Tt]rue|[Ff]alse")
_BOUND = re.compile(rf"([^\W\d][\w.]{{2,}}) ?([<>]=?) ?({_NUMBER})|({_NUMBER}) ?([<>]=?) ?([^\W\d][\w.]{{2,}})")
_PLUMBING = re.compile(
    r"\b(?:None|nil|null|NULL|nullptr|undefined|isinstance|instanceof|typeof|hasattr|TYPE_CHECKING)\b|__"
)
_KEYWORDS = frozenset(
    _WORD.findall(
        "and or not in is if else for let None True False nil null undefined true false typeof instanceof self this "
        "return await new lambda as"
    )
) | {"NULL"}
_BY_WORD: Sequence[tuple[Kind, frozenset[str]]] = (
    ("eligibility", frozenset(("eligible", "eligibility", "ineligible"))),
    ("entitlement", frozenset(("entitle", "entitled", "entitlement"))),
    ("lifecycle", frozenset(("state", "status", "stage", "phase", "lifecycle"))),
)
_FAILURE = frozenset(
    ("deny", "error", "errors", "errorf", "err", "exception", "fail", "failed", "invalid", "reject", "panic")
)
# Names that are assigned afresh before each use, so that they would tie unrelated rules together.
_REUSED = frozenset(("err", "ok", "_"))
_CONDITIONS = ("subject", "when", "guard")


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:16]


def _tokens(facts: Sequence[Fact]) -> str:
    """Without the semicolons and trailing commas that a formatter adds."""
    text = "\n".join(f"{fact.role} {' '.join(_TOKEN.findall(fact.label.rstrip(';')))}" for fact in facts)
    return text.replace(" , )", " )").replace(" , ]", " ]").replace(" , }", " }")


def _code(label: str) -> str:
    return _TEXT.sub('""', label.replace(MARKER, "")).replace("->", ".").replace("?.", ".").replace("::", ".")


def _words(code: str) -> set[str]:
    return set(" ".join(_WORD.findall(code)).lower().split())


def conditions_of(facts: Sequence[Fact]) -> str:
    return _tokens([fact for fact in facts if fact.role in _CONDITIONS])


def traits_of(form: Form, facts: Sequence[Fact], context: str, receiver: str, salt: str) -> Traits:
    """`context` is the enclosing conditions, and `receiver` the name by which a method knows its object."""
    effects = [fact for fact in facts if fact.role not in _CONDITIONS]
    tested = " ".join(_code(fact.label) for fact in facts if fact.role in _CONDITIONS)
    done = [_code(fact.label) for fact in effects]
    kind, by_word = _kind(form, tested, effects, done)
    asked, results = conditions_of(facts), _tokens(effects)

    def own(name: str) -> str:
        first, dot, rest = name.partition(".")
        return dot + rest if dot and first in ("self", "this", "cls", "Self", receiver) else name

    assigned = [
        (fact, found)
        for fact in effects
        if fact.kind in ("assignment", "calculation")
        and (found := _ASSIGNED.fullmatch(fact.label[:300].replace("->", ".")))
    ]
    read = tested or " ".join(_code(found[3]) for _, found in assigned)
    reads = {own(name.rpartition(".")[0] if call else name) for name, call in _NAME.findall(read)} - _KEYWORDS - {""}
    calls = {own(name) for code in done for name, call in _NAME.findall(code) if call} - _KEYWORDS
    claims = () if salt or form not in ("if", "arm", "ternary") else _claims(facts, assigned, asked, results, context)
    return Traits(
        digest(kind, asked, results, salt),
        kind,
        by_word,
        _interest(form, kind, tested, effects),
        tuple(sorted(reads)[:20]),
        tuple(sorted({own(found[1]) for _, found in assigned} - _REUSED)),
        tuple(sorted(calls)[:20]),
        tuple(dict(claims).items()),
    )


def _kind(form: Form, tested: str, effects: Sequence[Fact], done: Sequence[str]) -> tuple[Kind, bool]:
    if form in ("transaction", "calculation"):
        return form, False
    words = _words(" ".join([tested, *done]))
    for kind, signs in _BY_WORD:
        if words & signs:
            return kind, True
    if form == "catch":
        return "exception", False
    jumps = (code for fact, code in zip(effects, done, strict=True) if fact.kind in ("returns", "raises", "jump"))
    if words & _FAILURE and _words(" ".join(jumps)) & _FAILURE:
        return "exception", True
    if form in ("arm", "default") or any(code.startswith("goto ") for code in done):
        return "routing", False
    assigns = effects and all(fact.kind in ("assignment", "calculation", "assigned_value") for fact in effects)
    return "mutation" if assigns else "validation", False


def _claims(
    facts: Sequence[Fact], assigned: Sequence[tuple[Fact, re.Match[str]]], asked: str, results: str, context: str
) -> Iterator[tuple[str, str]]:
    targets = [found[1] for _, found in assigned]
    for fact, found in assigned:
        value = found[3].rstrip(";")
        if " " in value:  # Messages may differ freely.
            continue
        if found[2] in ("", ":") and len(found[1]) > 2 and _LITERAL.fullmatch(value) and targets.count(found[1]) == 1:
            yield f"{digest(context, asked, fact.role)} sets {found[1]}", value.replace("'", '"')
    acts = any(fact.role == "then" and fact.kind != "jump" and fact.label.rstrip(";") != "return" for fact in facts)
    if acts and facts[0].role == "when" and (bound := _BOUND.fullmatch(facts[0].label)):
        name, operator, number = bound.group(1, 2, 3) if bound[1] else bound.group(6, 5, 4)
        above, limit = (operator[0] == ">") == bool(bound[1]), float(number.replace("_", ""))
        # Among whole numbers, `> 17` is `>= 18`.
        if "=" not in operator and "." not in number:
            limit += 1 if above else -1
        yield f"{digest(context, results, above)} bounds {name}", repr(limit)


def _interest(form: Form, kind: Kind, tested: str, effects: Sequence[Fact]) -> int:
    """Limits, and refusals that explain themselves, say most about what a program is for."""
    refusals = [each for each in effects if each.kind == "raises" or (kind == "exception" and each.kind == "returns")]
    score = {"if": 4, "arm": 3, "transaction": 4, "ternary": 1, "calculation": 1}.get(form, 0)
    signs = (
        (4, kind in ("eligibility", "entitlement")),
        (1, kind == "lifecycle"),
        (1, refusals),
        (3, any(" " in text for each in refusals for text in _TEXT.findall(each.label))),
        (2, re.search(r" [<>]=? |\w[<>]=", tested)),
        (2, _SIZED.search(tested)),
        (1, '""' in tested),
        (-3, _PLUMBING.search(tested)),
        (-4, not effects),
        (-1, len(effects) > 3),
        (-2, len(tested) > 120),
    )
    return score + sum(points for points, is_shown in signs if is_shown)
