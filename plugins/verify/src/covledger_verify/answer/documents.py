"""A verification as the files that CI systems read."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from xml.etree import ElementTree

from covledger.api import clip, describe_waivers, plural, printable, span
from covledger_testgap_api import Finding, Findings, markdown_code, markdown_text
from covledger_testrun_api import RecordedOutcome

from .records import Failing, Gap, Verification
from .text import about_gap, about_selection, about_thin, headline

_RULES = {
    "failing-test": "A test that the change makes fail",
    "untested-line": "Changed code that no test ran",
    "partial-branch": "Changed code with a branch that no test took",
    "not-checked": "Changed code in which no test notices a fault",
    "thin-run": "A test that does not run",
    "plugin-finding": "What another plugin has found",
    "advice": "A fault that no test notices, in a statement that is otherwise checked",
}
_RULE_OF_GAP = {"branch_not_taken": "partial-branch", "not_checked": "not-checked"}
_SEVERITIES = {"error": "critical", "warning": "major", "note": "info"}
# A comment holds 65,536 characters, and escaping can make a text several times as long.
_MOST_CHARACTERS, _MOST_NOTES, _LONGEST = 45_000, 5, 300


def _at(rule: str, level: str, location: str | None, message: str) -> Finding:
    """One with no place has an empty path."""
    path, _, line = (location or "").rpartition(":")
    path, number = (path, max(int(line), 1)) if path and line.isdecimal() else (location or "", 1)
    return Finding(rule, level, path, message, (number, number))  # type: ignore[arg-type]


def _of_failure(failure: Failing) -> Finding:
    changed = (f"{each.path}:{each.ranges[0][0] if each.ranges else 1}" for each in failure.changed_lines)
    location = failure.location or next(changed, None)
    return _at("failing-test", "error", location, f"{failure.id} fails: {clip(failure.message, 1000)}")


def _of_gap(gap: Gap) -> Iterator[Finding]:
    survivor = f" ({gap.survivor.original} -> {gap.survivor.replacement})" if gap.survivor else ""
    for lines in gap.ranges or [(1, 1)]:
        message = f"{'Line' if lines[0] == lines[1] else 'Lines'} {span(*lines)}{about_gap(gap, _LONGEST)}{survivor}."
        yield Finding(_RULE_OF_GAP.get(gap.why, "untested-line"), "warning", gap.path, message, lines)


def _every(answer: Verification) -> Iterator[Finding]:
    yield from map(_of_failure, answer.failures)
    yield from (finding for gap in answer.gaps for finding in _of_gap(gap))
    for test in answer.thin:
        yield _at("thin-run", "warning", test.location, f"{test.id} is {about_thin(test)}.")
    for each in answer.findings:
        yield _at("plugin-finding", "warning" if each.verdict else "note", each.location, each.message)
    for fault in answer.advice:
        said = f"No test notices {fault.original} -> {fault.replacement}."
        yield Finding("advice", "note", fault.path, said, (fault.line, fault.line))


def _findings(answer: Verification) -> Findings:
    every = list(_every(answer))
    unplaced = [each.message for each in every if not each.path and each.level != "note"]
    return Findings(_RULES, [each for each in every if each.path], [*answer.reasons, *unplaced], answer.notes)


def sarif(answer: Verification) -> str:
    return _findings(answer).sarif({"verdict": answer.verdict}) + "\n"


def annotations(answer: Verification) -> str:
    return "".join(f"{printable(line)}\n" for line in _findings(answer).annotations())


def markdown(answer: Verification) -> str:
    rows, room, every = list[str](), _MOST_CHARACTERS, list(_every(answer))
    for each in every:
        place = markdown_code(printable(clip(f"{each.path}:{span(*each.lines)}", _LONGEST))) if each.path else ""
        row = f"| {each.rule} | {place} | {_text(each.message)} |"
        if (room := room - len(row)) < 0:
            break
        rows.append(row)
    parts = ["## covledger", f"**{_text(headline(answer))}**", *map(_text, answer.reasons[:_MOST_NOTES])]
    if rows:
        parts.append("\n".join(["| Finding | Where | What |", "|---|---|---|", *rows]))
    if every[len(rows) :]:
        parts.append(f"And {plural(len(every) - len(rows), 'more finding')}.")
    old = [f"Already failed at the base: {each.id}" for each in answer.old_failures[:_MOST_NOTES]]
    remarks = [*old, *describe_waivers(answer.waivers), *answer.notes[:_MOST_NOTES], about_selection(answer, _LONGEST)]
    parts.append("\n".join(f"- {_text(each)}" for each in remarks))
    if answer.next:
        parts.append(f"Next: {_text(answer.next)}")
    return "\n\n".join(parts) + "\n"


def _text(text: str) -> str:
    return markdown_text(printable(clip(" ".join(text.split()), _LONGEST)))


def code_quality(answer: Verification) -> str:
    """GitLab's. It tells new findings from old by their fingerprints, so those hold no line number."""
    issues, seen = [], Counter[tuple[str, str]]()
    for each in _findings(answer).placed:
        seen[each.rule, each.path] += 1
        identity = ascii((each.rule, each.path, seen[each.rule, each.path], answer.base))
        issues.append(
            {
                "description": each.message,
                "check_name": each.rule,
                "fingerprint": hashlib.sha256(identity.encode()).hexdigest(),
                "severity": _SEVERITIES[each.level],
                "location": {"path": each.path, "lines": {"begin": each.lines[0], "end": each.lines[1]}},
            }
        )
    return json.dumps(issues, indent=2) + "\n"


def junit(answer: Verification, outcomes: Iterable[RecordedOutcome]) -> str:
    """The tests that ran, and one case for the verdict, so that a report with a gap is not all green."""
    top = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(top, "testsuite", name="covledger")
    messages = {each.id: each.message for each in (*answer.failures, *answer.old_failures)}

    def add(group: str, name: str, seconds: float, kind: str | None = None, message: str = "") -> None:
        names = {"classname": _for_xml(group), "name": _for_xml(name)}
        case = ElementTree.SubElement(suite, "testcase", names, time=f"{seconds:.3f}")
        if kind:
            lines = list(map(_for_xml, message.splitlines())) or [""]
            ElementTree.SubElement(case, kind, message=lines[0]).text = "\n".join(lines)

    kinds = {"failed": "failure", "error": "error", "skipped": "skipped", "xfailed": "skipped"}
    for each in outcomes:
        group, _, name = each.test_id.partition("::")
        add(group, name or group, each.seconds or 0, kinds.get(each.outcome), messages.pop(each.test_id, each.outcome))
    for id, message in messages.items():
        add(id.partition("::")[0], id, 0, "error", message)
    limiting = (f"{each.path}: {each.message}" for each in _every(answer) if each.level != "note")
    kind = {"tested": None, "unconfirmed": None, "unknown": "error"}.get(answer.verdict, "failure")
    add("covledger", "the change is tested", 0, kind, "\n".join([headline(answer), *answer.reasons, *limiting]))
    counts = Counter(each.tag for each in suite.iter())
    totals = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    suite.attrib |= {name: str(counts[tag]) for name, tag in totals.items()}
    return ElementTree.tostring(top, "unicode", xml_declaration=False) + "\n"


def _for_xml(text: str) -> str:
    return printable(text).replace("\ufffe", "").replace("\uffff", "")
