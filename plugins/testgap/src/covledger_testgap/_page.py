"""The score as one HTML file, to keep as an artifact of a CI job. It loads nothing and runs nothing."""

from collections.abc import Iterator
from html import escape

from covledger.api import Assessment, FileAssessment, clip, describe_waivers, line_ranges, plural

from ._outcome import Outcome
from ._scoring import FileRisk
from ._text import spans

_AROUND, _WIDEST = 3, 400
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Test gap</title>
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.1rem; margin-top: 2rem }
h2, td { overflow-wrap: anywhere }
table { border-collapse: collapse; width: 100% }
th, td { padding: 0 .6rem; text-align: left; vertical-align: top }
thead, tbody { border-bottom: 1px solid #8886 }
.code { font: 13px/1.5 ui-monospace, monospace; white-space: pre-wrap }
.code td:not(:last-child) { width: 1%; white-space: nowrap; text-align: right; user-select: none }
.untested { background: #f443 } .partly { background: #fb14 } .covered { background: #2b53 }
</style>
<main>
<h1>Test gap</h1>"""


def page(outcome: Outcome, assessment: Assessment) -> str:
    files, assessed = outcome.score.files, {each.path: each for each in assessment.files}
    parts = [_HEAD, f"<p>{escape(outcome.headline())}</p>"]
    parts += (f"<p><strong>Failed:</strong> {escape(each)}</p>" for each in outcome.failures)
    parts += (f"<p>Warning: {escape(each)}</p>" for each in outcome.warnings)
    parts += (f"<p>{escape(each)}</p>" for each in describe_waivers(outcome.score.waivers))
    if outcome.totals:
        parts.append(f"<p>{outcome.totals}</p>")
    if outcome.excluded:
        parts.append(f"<p>{plural(len(outcome.excluded), 'changed file')} excluded.</p>")
    if files:
        parts.append("<table><thead><tr><th>File<th>Risk<th>Why<th>Untested lines<th>Partly run</thead>")
        parts += [*(_row(number, file) for number, file in enumerate(files)), "</table>"]
    for number, file in enumerate(files):
        if file.shown:
            parts.append(f'<h2 id="f{number}">{escape(file.path)}</h2><table class="code">')
            parts += [*_code(file, assessed[file.path]), "</table>"]
    return "\n".join([*parts, "</main>"])


def _row(number: int, file: FileRisk) -> str:
    name = f'<a href="#f{number}">{escape(file.path)}</a>' if file.shown else escape(file.path)
    gaps = "<td>".join(spans(file, partial=partial) for partial in (False, True))
    return f"<tr><td>{name}<td>{file.score:.0f}<td>{escape(file.explanation)}<td>{gaps}"


def _code(file: FileRisk, assessed: FileAssessment) -> Iterator[str]:
    view = assessed.view
    assert view is not None
    near = {n for line in file.shown for n in range(max(1, line - _AROUND), min(len(view.lines), line + _AROUND) + 1)}
    partial = frozenset(file.partial)
    for first, last in line_ranges(near):
        yield "<tbody>"
        for line in range(first, last + 1):
            ran = assessed.lines.get(line) == "covered"
            mark = "partly run" if line in partial else "untested" if line in file.shown else "covered" if ran else ""
            text = escape(clip(view.lines[line - 1].rstrip(), _WIDEST))
            yield f'<tr class="{mark.partition(" ")[0]}"><td>{line}<td>{mark}<td>{text}</tr>'
