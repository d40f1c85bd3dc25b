"""What coverage says about each line of the text that it measured."""

import re
from bisect import bisect
from functools import cached_property
from typing import Literal, final

from .._coverage.model import FileCoverage, Function
from .._languages.catalogue import Source
from .._languages.statements import Statement

LineState = Literal["covered", "uncovered", "branch_gap", "non_executable", "unmeasured"]

_CONTROL = re.compile(r"\s*(?:if|for|while|switch|when|match|try|do|return|synchronized|using|throw)\b")


@final
class SourceView:
    """`coverage` is `None` for a file that was not measured, or whose text is not what was measured."""

    def __init__(self, source: Source, coverage: FileCoverage | None) -> None:
        self.source, self.path, self.lines = source, source.path, source.lines
        self._coverage = coverage
        self._listed = coverage.lines if coverage else {}
        self._branches = coverage.branches_by_line() if coverage else {}
        self._ends: dict[tuple[int, str], int] = {}
        self._first_listed: dict[Statement, int | None] = {}

    @property
    def is_incomplete(self) -> bool:
        """The report may have lost some of this file's records."""
        return bool(self._coverage and self._coverage.incomplete)

    def state(self, line: int) -> LineState:
        counted = self.counted_on(line)
        if not isinstance(counted, int) or self._coverage is None:
            return "non_executable" if counted == "non_executable" else "unmeasured"
        if (hits := self._coverage.lines[counted]) <= 0:
            return "unmeasured" if hits else "uncovered"
        if counted != line and any(first < line <= last for first, last in self._missed_regions):
            return "uncovered"
        if self._only_imports(line):
            # A compiler may turn a re-export into a getter, which nothing need call.
            return "covered"
        partial = counted in self._coverage.partial or self.untaken_branches(line) or self.untaken_branches(counted)
        return "branch_gap" if partial or line in self._in_uncalled_functions else "covered"

    def _only_imports(self, line: int) -> bool:
        found = self.source.statements if self.source.has_grammar else None
        there = found.at.get(line) if found else None
        return bool(there and all(each.kind == "import" for each in there))

    def hits(self, line: int) -> int | None:
        """`None` where the line has no reliable count of its own."""
        hits = self._coverage.lines.get(line, -1) if self._coverage else -1
        return hits if hits >= 0 else None

    def branches(self, line: int) -> tuple[int, int]:
        """(taken, total)"""
        return self._branches.get(line, (0, 0))

    def untaken_branches(self, line: int) -> int:
        taken, total = self.branches(line)
        return total - taken

    def counted_on(self, line: int) -> int | Literal["non_executable", "unmeasured"]:
        """The measured line whose count stands for this one: itself, or the first of its statement."""
        is_listed = line in self._listed
        if is_listed and not self.source.has_grammar:
            return line
        if line > len(self.lines) or not self.lines[line - 1].strip():
            return "non_executable"
        if (found := self.source.statements) is None:
            return self._listed_before(line) or "unmeasured"
        if is_listed and (line in found.at or line in found.keywords):
            return line
        if line not in found.at:
            return "unmeasured" if self.untaken_branches(line) and not found.is_exact else "non_executable"
        if self._coverage is None or self._coverage.incomplete:
            return "unmeasured"
        if own := next(filter(None, map(self.first_listed, found.at[line])), None):
            return own
        return "unmeasured" if self.untaken_branches(line) or self._is_uncompiled(line) else "non_executable"

    def _listed_before(self, line: int) -> int | None:
        """Where every statement is counted, any other line goes on with the one before, or has nothing to run."""
        place = bisect(self._every_statement, line)
        return self._every_statement[place - 1] if place else next(iter(self._every_statement), None)

    @cached_property
    def _every_statement(self) -> list[int]:
        language, text = self.source.language, self.source.text
        if not (language and language.counts_every_statement) or self.is_incomplete:
            return []
        return [] if language.pragma and re.search(language.pragma, text) else sorted(self._listed)

    def first_listed(self, statement: Statement) -> int | None:
        """Host only. The line on which the report counts it."""
        if statement not in self._first_listed:
            self._first_listed[statement] = next((line for line in statement.lines if line in self._listed), None)
        return self._first_listed[statement]

    def _is_uncompiled(self, line: int) -> bool:
        """A function that is unused and inline, or under a false condition, is not in a compiler's report at all."""
        found, language = self.source.statements, self.source.language
        if found is None or self._coverage is None or (language and language.counts_every_statement):
            return False
        if not found.is_exact:
            lists_functions = self._coverage.functions and self._coverage.regions is None
            return bool(lists_functions and _CONTROL.match(self.lines[line - 1])) and self.function_at(line) is None
        around = found.at[line][0].around()
        functions = [each for each in around if each.kind == "function" and each.inner]
        optional = [*functions[-1:], *(each for each in around if each.kind == "conditional")]
        return any(not self._is_compiled(each) for each in optional)

    def _is_compiled(self, statement: Statement) -> bool:
        """A condition inside it, such as its `else`, may hold where it does not."""
        own = [each for each in statement.inner if statement.kind == "function" or each.kind != "conditional"]
        return any(map(self.first_listed, [statement, *own, *(inner for each in own for inner in each.within())]))

    @cached_property
    def _in_uncalled_functions(self) -> set[int]:
        """The lines of functions that never ran and have no line of their own to say so, such as short lambdas."""
        called, lines = {function.line for function in self._functions if function.hits}, set[int]()
        measured = self._coverage.lines if self._coverage else {}
        for function in self._functions:
            if function.line not in called and measured.get(function.line, 0) > 0:
                extent = range(function.line, min(self._end(function), len(self.lines)) + 1)
                if not any(line in measured for line in extent[1:]):
                    lines.update(extent)
        return lines

    @cached_property
    def _missed_regions(self) -> list[tuple[int, int]]:
        """A line may have run while a statement that starts on it, and continues below, did not."""
        regions = (self._coverage and self._coverage.regions) or {}
        return [(first, last) for (first, _, last, _), hits in regions.items() if hits == 0 and first < last]

    def function_at(self, line: int) -> str | None:
        """The name of the innermost function that the report places around a line."""
        return next((f.name for f in self._functions if f.line <= line <= self._end(f)), None)

    def _end(self, function: Function) -> int:
        if not function.end_line and function.identity not in self._ends:
            self._ends[function.identity] = self._find_end(function.line, function.name)
        return function.end_line or self._ends[function.identity]

    def _find_end(self, start: int, name: str) -> int:
        """For formats that give only a start: the signature's line or, from bytecode, the body's first."""
        is_plain = name.isidentifier() and not name.startswith("_") and "lambda" not in name
        in_body = is_plain and name not in re.findall(r"\w+", self.lines[start - 1])
        found = self.source.statements if self.source.has_grammar else None
        if not (there := found.at.get(start) if found else None):
            return _end_by_indentation(self.lines, start, in_body=in_body and found is None)
        functions = (each for each in (there[0].around() if in_body else there) if each.kind == "function")
        return next((each.last for each in functions), start)

    @cached_property
    def _functions(self) -> list[Function]:
        functions = [f for f in (self._coverage and self._coverage.functions) or () if 0 < f.line <= len(self.lines)]
        return sorted(functions, key=lambda function: (-function.line, function.end_line or 0))


def _end_by_indentation(lines: list[str], start: int, *, in_body: bool) -> int:
    head, margin = lines[start - 1].strip(), _indent(lines[start - 1])
    has_arrow, is_signature = "=>" in head or "->" in head, False if in_body else None
    for number in range(start + 1, len(lines) + 1):
        word = lines[number - 1].strip()
        if not word or word.startswith(("#", "//")) or (word[-1] == ":" and word[:-1].isidentifier()):
            continue
        depth = _indent(lines[number - 1]) - margin
        if is_signature is None:
            opens = (depth > 0 or word == "{") and not _CONTROL.match(head)
            is_signature = opens and ("(" in head or has_arrow)
            # A class's implicit constructor, a lambda, or a function on one line.
            if not is_signature and (opens or has_arrow or not margin or head.endswith("}")):
                return start
        if depth < 0 or (is_signature and depth == 0 and word[0] not in "{)"):
            return number if word[0] == "}" or word == "end" else number - 1
    return len(lines)


def _indent(text: str) -> int:
    return len(text[: len(text) - len(text.lstrip())].expandtabs())
