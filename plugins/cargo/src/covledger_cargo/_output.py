"""What a target printed. Stable Rust has no structured results, so these are read from libtest's text."""

import re
from collections.abc import Collection

from attrs import Factory, define

from covledger.api import clip

_RESULT = re.compile(r"test (.+?)(?: - (?:should panic|compile|compile fail))? +\.\.\. (?:(ok|FAILED|ignored)\b(.*))?")
_LATE = re.compile(r"(ok|FAILED)$")
_LISTED = re.compile(r"(.+): (?:test|bench|benchmark)$")
_SECTION = re.compile(r"---- (.+?)(?: stdout)? ----$")
_SUMMARY = re.compile(r"test result: (?:ok|FAILED)\. \d+ passed; \d+ failed")
_OUTCOMES = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_MOST_LINES, _LONGEST_LINE = 400, 2000


@define
class Output:
    known: Collection[str] | None = None
    """The names of its tests. Tests and their children may print anything, so no other name is believed."""
    listed: list[str] = Factory(list)
    outcomes: dict[str, str] = Factory(dict)
    reasons: dict[str, str] = Factory(dict)
    sections: dict[str, list[str]] = Factory(dict)
    """What each failed test printed."""
    rest: list[str] = Factory(list)
    open: str | None = None
    """With one thread, the test that is running."""
    has_summary: bool = False
    status: int | None = None
    seconds: float = 0
    _section: list[str] | None = None
    _is_naming: bool = False
    """In a list of the failures."""

    def add(self, line: str) -> None:
        if _SUMMARY.match(line):
            self.has_summary, self._section, self._is_naming, self.open = True, None, False, None
        elif (found := _SECTION.match(line)) and self._is_known(found[1]):
            self._section, self._is_naming = self.sections.setdefault(found[1], []), False
        elif line == "failures:":
            self._is_naming = True
        elif self._is_naming and line.startswith("    ") and self._is_known(line[4:]):
            self.outcomes[line[4:]] = "failed"
        elif self._section is not None:
            self._is_naming &= not line
            _keep(self._section, line)
        elif not self._add_result(line):
            _keep(self.rest, line)

    def _add_result(self, line: str) -> bool:
        if (found := _RESULT.search(line)) and self._is_known(found[1]):
            self.open, self.has_summary = None if found[2] else found[1], False
            if found[2]:
                self.outcomes[found[1]], self.reasons[found[1]] = _OUTCOMES[found[2]], found[3].removeprefix(", ")
            return bool(found[2])
        if self.open and (found := _LATE.match(line)):
            self.outcomes[self.open], self.open = _OUTCOMES[found[1]], None
        elif found := _LISTED.match(line):
            self.listed.append(found[1])
        return False

    def _is_known(self, name: str) -> bool:
        return self.known is None or name in self.known


def _keep(lines: list[str], line: str) -> None:
    """The start and the end."""
    lines.append(clip(line, _LONGEST_LINE))
    if len(lines) > _MOST_LINES:
        del lines[_MOST_LINES // 2]
