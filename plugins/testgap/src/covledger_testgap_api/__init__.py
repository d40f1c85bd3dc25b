"""The contract of the `testgap` plugin: findings in the formats that CI systems read."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal
from urllib.parse import quote

from attrs import frozen

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


@frozen
class Finding:
    rule: str
    level: Literal["error", "warning", "note"]
    path: str
    message: str
    lines: tuple[int, int] = (1, 1)


@frozen
class Findings:
    rules: Mapping[str, str]
    """Name -> what it means."""
    placed: Sequence[Finding]
    errors: Sequence[str] = ()
    """These and `warnings` have no place in a file."""
    warnings: Sequence[str] = ()

    def sarif(self, properties: Mapping[str, object]) -> str:
        rules = [{"id": name, "shortDescription": {"text": text}} for name, text in self.rules.items()]
        notifications = [{"level": "warning", "message": _message(each)} for each in self.warnings]
        notifications += [{"level": "error", "message": _message(each)} for each in self.errors]
        run = {
            "tool": {"driver": {"name": "covledger", "rules": rules}},
            "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
            "results": list(map(self._result, self.placed)),
            "properties": properties,
        }
        return json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)

    def _result(self, finding: Finding) -> dict[str, object]:
        place = {
            "artifactLocation": {"uri": quote(finding.path), "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": finding.lines[0], "endLine": finding.lines[1]},
        }
        return {
            "ruleId": finding.rule,
            "ruleIndex": list(self.rules).index(finding.rule),
            "level": finding.level,
            "message": _message(finding.message),
            "locations": [{"physicalLocation": place}],
        }

    def annotations(self) -> Iterator[str]:
        """GitHub Actions' workflow commands."""
        for each in self.placed:
            path = _escaped(each.path).replace(":", "%3A").replace(",", "%2C")
            place = f"file={path},line={each.lines[0]},endLine={each.lines[1]},title={each.rule}"
            yield f"::{'notice' if each.level == 'note' else each.level} {place}::{_escaped(each.message)}"
        yield from (f"::error title=covledger::{_escaped(each)}" for each in self.errors)


def _message(text: str) -> dict[str, str]:
    """In SARIF, brackets make a link."""
    return {"text": text.replace("[", "\\[").replace("]", "\\]")}


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def markdown_text(text: str) -> str:
    """No markup, link or mention. GitHub finds mentions after unescaping, so a zero-width space breaks them."""
    escaped = re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"[@#]|:(?=//)|www(?=\.)", r"\g<0>&#8203;", escaped)


def markdown_code(text: str) -> str:
    """For a table's cell."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    inner = re.sub(r"\\*\|", r"\\|", text.replace("\n", " "))
    return f"{fence} {inner} {fence}" if "`" in text else f"`{inner}`"
