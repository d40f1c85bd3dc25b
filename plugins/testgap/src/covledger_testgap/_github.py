"""The score as Markdown for a pull request."""

from covledger.api import clip, describe_waivers, plural
from covledger_testgap_api import markdown_code, markdown_text

from ._outcome import Outcome
from ._text import is_notable, spans

_MOST_ROWS = 100
"""A comment holds 65,536 characters."""


def markdown(outcome: Outcome) -> str:
    lines = ["## Test gap", "", markdown_text(outcome.headline())]
    lines += [part for each in outcome.failures for part in ("", f"**Failed:** {markdown_text(each)}")]
    if files := list(filter(is_notable, outcome.score.files)):
        lines += ["", "| File | Risk | Why | Untested lines | Partly run |", "|---|--:|---|---|---|"]
    for file in files[:_MOST_ROWS]:
        gaps = (clip(spans(file, partial=partial), 150) for partial in (False, True))
        lines.append(
            f"| {markdown_code(clip(file.path, 200))} | {file.score:.0f} | {file.explanation} | {' | '.join(gaps)} |"
        )
    if files[_MOST_ROWS:]:
        lines += ["", f"And {plural(len(files) - _MOST_ROWS, 'more file')}, of lower risk."]
    lines += [part for each in describe_waivers(outcome.score.waivers) for part in ("", markdown_text(each))]
    if outcome.totals:
        lines += ["", str(outcome.totals)]
    lines += [part for each in outcome.warnings for part in ("", f"Warning: {markdown_text(each)}")]
    return "\n".join(lines)
