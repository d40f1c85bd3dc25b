"""What coverage says about each line of the text that it measured."""

import re
from functools import cached_property
from typing import Literal, final

from .._text import source_lines
from .model import FileCoverage, Function
from .statements import Statements, find_statements

LineState = Literal["covered", "uncovered", "branch_gap", "non_executable", "unmeasured"]

_HASH_COMMENTS = (".py", ".pyw", ".pyx", ".rb", ".sh", ".bash", ".pl", ".pm", ".r", ".jl", ".ex", ".exs", ".cr")
_BYTECODE = (".java", ".kt", ".scala", ".groovy")
_LONG_STRING = re.compile(rb'"""|\'\'\'|`|\\\r?\n|<<|[rR]#*"')
_MAY_OPEN_STRING = b"\"'`\\<"
_PRAGMA = r"(?i)pragma:? ?no ?(?:cover|branch)|(?:istanbul|c8|v8) ignore|(?:LCOV|GCOVR)_EXCL"
_CONTROL = re.compile(r"\s*(?:if|for|while|switch|when|match|try|do|return|synchronized|using|throw)\b")


@final
class SourceView:
    """`coverage` is `None` for a file that was not measured, or whose text is not what was measured.

    With `infer`, a statement whose extent is only read from its brackets and operators also vouches for its lines.
    """

    def __init__(self, path: str, text: bytes, coverage: FileCoverage | None, *, infer: bool = False) -> None:
        self._infer = infer
        self.path = path
        self.lines = source_lines(text)
        self._coverage = coverage
        self._branches = coverage.branches_by_line() if coverage else {}
        self._ends: dict[tuple[int, str], int] = {}
        self._comment = "#" if path.lower().endswith(_HASH_COMMENTS) else "//"
        # Inside a string that spans lines, what looks like a comment is not one.
        self._plain = coverage is None or not (
            any(byte in text for byte in _MAY_OPEN_STRING) and _LONG_STRING.search(text)
        )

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
        partial = counted in self._coverage.partial or self.untaken_branches(line) or self.untaken_branches(counted)
        return "branch_gap" if partial or line in self._in_uncalled_functions else "covered"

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

    def has_pragma(self, line: int) -> bool:
        """Whether the line tells a coverage tool to look away."""
        return bool(re.search(_PRAGMA, self.lines[line - 1]))

    def counted_on(self, line: int) -> int | Literal["non_executable", "unmeasured"]:
        """The measured line whose count stands for this one: itself, or the start of its statement."""
        if self._coverage and line in self._coverage.lines:
            return line
        text = self.lines[line - 1].strip() if line <= len(self.lines) else ""
        if not text or (self._plain and text.startswith(self._comment)):
            return "non_executable"
        if self._coverage is None:
            return "unmeasured"
        found = self._statements
        if found and line not in found.first_line:
            return "unmeasured" if self.untaken_branches(line) else "non_executable"
        if self._coverage.incomplete:
            return "unmeasured"
        continues = found is not None and found.first_line[line] < line
        measured = self._coverage.lines
        if around := [(a, b) for a, b in self._coverage.statements if a < line <= b and a in measured]:
            start, end = max(around, key=lambda extent: (extent[0], -extent[1]))
            # A statement that holds others, such as a function, does not vouch for code in its body.
            if continues or not any(inner in measured for inner in range(start + 1, end + 1)):
                return start
        if found is None:
            return "unmeasured"
        own = self._measured_by_statement.get(found.first_line[line])
        if own and (found.exact or self._infer):
            return max((other for other in own if other < line), default=own[0])
        # A function that was never compiled (unused and inline, or under #if) is not in the report at all.
        lists_functions = self._coverage.functions and self._coverage.regions is None and not found.exact
        uncompiled = lists_functions and _CONTROL.match(text) and self.function_at(line) is None
        return "unmeasured" if own or uncompiled or self.untaken_branches(line) else "non_executable"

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

    @cached_property
    def _statements(self) -> Statements | None:
        return find_statements(self.path, self.lines)

    @cached_property
    def _measured_by_statement(self) -> dict[int, list[int]]:
        grouped: dict[int, list[int]] = {}
        for line in sorted(self._coverage.lines if self._coverage else ()):
            if self._statements and line in self._statements.first_line:
                grouped.setdefault(self._statements.first_line[line], []).append(line)
        return grouped

    def function_at(self, line: int) -> str | None:
        """The name of the innermost function that the report places around a line."""
        return next((f.name for f in self._functions if f.line <= line <= self._end(f)), None)

    def _end(self, function: Function) -> int:
        if not function.end_line and function.identity not in self._ends:
            from_bytecode = (
                self.path.endswith(_BYTECODE) and function.name.isidentifier() and "lambda" not in function.name
            )
            in_body = from_bytecode and f"{function.name}(" not in self.lines[function.line - 1]
            self._ends[function.identity] = _end_by_indentation(self.lines, function.line, in_body)
        return function.end_line or self._ends[function.identity]

    @cached_property
    def _functions(self) -> list[Function]:
        functions = [f for f in (self._coverage and self._coverage.functions) or () if 0 < f.line <= len(self.lines)]
        return sorted(functions, key=lambda function: (-function.line, function.end_line or 0))


def _end_by_indentation(lines: list[str], start: int, in_body: bool) -> int:
    """For formats that give only a start: the signature's line or, from bytecode, the body's first."""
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
