"""What Maven prints: the class that is running, and why the build failed. Results come from its reports."""

import re
from collections.abc import Iterator

from attrs import frozen

from covledger_java_api import JvmRun

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_RUNNING = re.compile(r"(?:\[INFO\] )?Running ([\w.$]+)$")
_RAN = re.compile(r"(?:\[\w+\] )?Tests run: \d+, Failures: .* in ([\w.$]+)$")
_COUNTED = re.compile(r"(?:\[\w+\] )?Tests run: [1-9]\d*, Failures: \d+, Errors: \d+, Skipped: \d+")
_CRASHED = re.compile(
    r"(?:\[ERROR\] .*?)?(?:The forked VM terminated without|There was a timeout|Error occurred in starting fork"
    r"|There was an error in the forked process)"
    r"|\[ERROR\] .*(?:SurefireBooterForkException|TestEngine with ID .* failed to)"
)
TESTS_FAILED = re.compile(r"There (?:are|were) test failures")
_GOAL = re.compile(r"Failed to execute goal (\S*).*?on project ([^\s:]+): ")
_MOST_LINES = 2000


@frozen
class Failure:
    goal: str
    artifact: str | None
    """`None` if the build never reached a module."""
    text: str


class Console:
    def __init__(self, run: JvmRun) -> None:
        self._run, self._errors, self.last = run, list[str](), list[str]()
        self.crash: str | None = None
        self.has_counted = self.tells_of_failures = False

    def add(self, line: str) -> None:
        line = _COLOUR.sub("", line).rstrip()
        self.last = [*self.last[-5:], line[:300]] if line else self.last
        self.has_counted |= bool(_COUNTED.match(line))
        if found := _RUNNING.match(line):
            self._run.started(found[1])
        elif found := _RAN.match(line):
            self._run.ended(found[1])
        elif line == "[INFO] BUILD FAILURE":
            # Its summary repeats what matters of the earlier errors.
            self._errors.clear()
        elif line.startswith(("[ERROR]", "[FATAL]")):
            self._errors = [*self._errors[-_MOST_LINES:], line[8:1000]]
            self.tells_of_failures |= bool(TESTS_FAILED.search(line))
        if _CRASHED.match(line):
            self.crash = self.crash or line.removeprefix("[ERROR] ")[:300]

    def failures(self) -> Iterator[Failure]:
        summary = "\n".join(self._errors).partition("To see the full stack trace")[0]
        start, *goals = re.split(r"(?m)^(?=Failed to execute goal )", summary)
        for text in goals or [start or "\n".join(self.last)]:
            text = re.sub(r" ?-> \[Help \d+\]", "", text).strip()
            found = _GOAL.match(text)
            yield Failure(found[1], found[2], text[found.end() :]) if found else Failure("", None, text)
