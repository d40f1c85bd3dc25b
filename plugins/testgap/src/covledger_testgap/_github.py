"""The score as Markdown for a pull request, and as GitHub Actions annotations."""

import re
from collections.abc import Iterator

from covledger.api import clip, describe_waivers, plural

from ._documents import findings
from ._outcome import Outcome
from ._text import is_notable, spans

_MOST_ROWS = 100
"""A comment holds 65,536 characters."""


def markdown(outcome: Outcome) -> str:
    lines = ["## Test gap", "", _text(outcome.headline())]
    lines += [part for each in outcome.failures for part in ("", f"**Failed:** {_text(each)}")]
    if files := list(filter(is_notable, outcome.score.files)):
        lines += ["", "| File | Risk | Why | Untested lines | Partly run |", "|---|--:|---|---|---|"]
    for file in files[:_MOST_ROWS]:
        gaps = (clip(spans(file, partial=partial), 150) for partial in (False, True))
        lines.append(f"| {_code(clip(file.path, 200))} | {file.score:.0f} | {file.explanation} | {' | '.join(gaps)} |")
    if files[_MOST_ROWS:]:
        lines += ["", f"And {plural(len(files) - _MOST_ROWS, 'more file')}, of lower risk."]
    lines += [part for each in describe_waivers(outcome.score.waivers) for part in ("", _text(each))]
    if outcome.totals:
        lines += ["", str(outcome.totals)]
    lines += [part for each in outcome.warnings for part in ("", f"Warning: {_text(each)}")]
    return "\n".join(lines)


def _text(text: str) -> str:
    """No markup, link or mention. GitHub finds mentions after unescaping, so a zero-width space breaks them."""
    escaped = re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"[@#]|:(?=//)|www(?=\.)", r"\g<0>&#8203;", escaped)


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    inner = re.sub(r"\\*\|", r"\\|", text.replace("\n", " "))
    return f"{fence} {inner} {fence}" if "`" in text else f"`{inner}`"


def annotations(outcome: Outcome) -> Iterator[str]:
    for each in findings(outcome):
        path = _escaped(each.path).replace(":", "%3A").replace(",", "%2C")
        place = f"file={path},line={each.lines[0]},endLine={each.lines[1]},title={each.rule}"
        yield f"::{'notice' if each.level == 'note' else each.level} {place}::{each.message}"
    yield from (f"::error title=covledger::{_escaped(each)}" for each in outcome.failures)


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
