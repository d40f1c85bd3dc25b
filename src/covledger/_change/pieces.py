"""The state of each changed piece of one source."""

import re
from collections.abc import Iterable, Iterator, Sequence

from .._coverage.model import FileCoverage
from .._git.revisions import FileChange
from .._languages.catalogue import Source
from .._languages.statements import Statement
from .edits import Deletion, Edit, find_edit
from .pragmas import Pragma
from .records import Cause, Piece, Waiver
from .view import LineState, SourceView

_GAPS = ("uncovered", "branch_gap", "unmeasured")
_JUMP = re.compile(r"\b(?:return|raise|throw|break|continue|goto|panic)\b")
_WORST_FIRST: tuple[LineState, ...] = ("uncovered", "branch_gap", "unmeasured", "covered")


class Pieces:
    def __init__(
        self, change: FileChange, old: Source | None, new: Source, coverage: FileCoverage | None, is_loaded: bool | None
    ) -> None:
        self._statements = statements = new.statements if new.has_grammar else None
        self._lists_all = bool(new.language and new.language.counts_every_statement)
        has_only_imports = statements is not None and all(each.kind == "import" for each in statements.all)
        # No tool has anything to count in such a file.
        self._is_uncounted = coverage is None and has_only_imports and not self._lists_all
        coverage = FileCoverage(new.path) if self._is_uncounted else coverage
        self.view, self._coverage, self._is_loaded = SourceView(new, coverage), coverage, is_loaded
        self._added = change.added_lines()
        self._edit = find_edit(change, old, statements) if statements else Edit([])
        self.lines = {line: self._state(line) for line in self._added}
        self.waivers: list[Waiver] = []
        self._causes: dict[int, Cause] = {}

    @property
    def is_unseen(self) -> bool:
        """Whether only imports and exports have changed, in a file that no test is known to load or not."""
        return self._is_uncounted and self._is_loaded is None and bool(self._edit.changed)

    def _state(self, line: int) -> LineState:
        if self._statements and self._edit.same:
            there = self._statements.at.get(line) or filter(None, [self._statements.keywords.get(line)])
            if self._edit.same.issuperset(there):
                return "non_executable"
        return self.view.state(line)

    def judge(self, pragmas: Sequence[Pragma]) -> None:
        """Add what the report's counts of the added lines do not show."""
        handled = set[Statement]()
        for pragma in sorted(pragmas, key=lambda each: not each.waives):
            unlisted = [each for each in self._under(pragma) if each not in handled]
            handled.update(unlisted)
            if pragma.waives:
                self._waive(pragma, unlisted)
                handled.update(each for each in self._edit.changed if pragma.is_ours and each.first in pragma.extent)
            elif not pragma.is_ours or unlisted:
                self._hide(pragma, unlisted)
        rest = [each for each in self._edit.changed if each not in handled]
        if self._lists_all and self._coverage and not self._coverage.incomplete:
            unlisted = [each for each in rest if each.kind != "import" and not self.view.first_listed(each)]
            if unlisted:
                self._add_waiver(unlisted[0].first, "excluded by the coverage settings", is_new=False)
            rest = [each for each in rest if each not in unlisted]
        # Where a function has a gap already, more of them would say nothing new.
        with_gap = {each for line, state in self.lines.items() if state == "uncovered" for each in self._around(line)}
        for statement in rest:
            if statement.kind == "function":
                self._add_unless_run(statement, self._was_called(statement), "signature", with_gap)
            elif not any(self.lines.get(line) in (*_GAPS, "covered") for line in statement.lines):
                self._add_unless_run(statement, self._was_reached(statement), "code", with_gap)
        for deletion in self._edit.deletions:
            if not any(deletion.witness.first in each.extent and each.waives for each in pragmas):
                self._add_unless_run(deletion.witness, self._was_passed(deletion), "deletion", with_gap)

    def accept(self, lines: Iterable[int], reason: str, *, is_new: bool) -> None:
        """Waive the gaps on these lines."""
        if gaps := [line for line in lines if self.lines.get(line) in _GAPS]:
            self.lines.update(dict.fromkeys(gaps, "non_executable"))
            self._add_waiver(min(gaps), reason, is_new=is_new)

    def hide_all(self) -> None:
        """The change excludes the file, with no reason."""
        for line in (line for line, state in self.lines.items() if state == "unmeasured"):
            self.lines[line], self._causes[line] = "uncovered", "hidden"

    def pieces(self) -> list[Piece]:
        """A statement is one, however many of its lines have changed."""
        grouped: dict[int, list[int]] = {}
        for line in sorted(line for line, state in self.lines.items() if state != "non_executable"):
            counted = self.view.counted_on(line)
            grouped.setdefault(counted if isinstance(counted, int) else line, []).append(line)
        found = []
        for counted, lines in sorted(grouped.items()):
            state = min((self.lines[line] for line in lines), key=_WORST_FIRST.index)
            causes = [self._causes[line] for line in lines if line in self._causes]
            found.append(Piece(counted, tuple(lines), state, causes[0] if causes else "code"))
        return found

    def _under(self, pragma: Pragma) -> Iterator[Statement]:
        """The statements that it keeps out of the report: the changed ones, or all if it is new."""
        every = self._statements.all if self._statements and pragma.is_new else self._edit.changed
        for each in every:
            if each.first in pragma.extent and each.kind != "import" and not self.view.first_listed(each):
                yield each

    def _waive(self, pragma: Pragma, unlisted: Sequence[Statement]) -> None:
        lines = {line for each in unlisted for line in each.lines if self.lines.get(line) in _GAPS}
        lines.update(line for line in pragma.extent if pragma.is_ours and self.lines.get(line) in _GAPS)
        self.lines.update(dict.fromkeys(lines, "non_executable"))
        if unlisted or lines or (pragma.is_new and not pragma.is_ours):
            self._add_waiver(pragma.line, pragma.reason or "under a pragma that was there before", is_new=pragma.is_new)

    def _hide(self, pragma: Pragma, unlisted: Sequence[Statement]) -> None:
        if self._coverage is None and pragma.anchor:
            return
        added = set(self._added)
        lines = [line for each in unlisted for line in each.lines if line in added and self._has_code(line)]
        if not (self._lists_all or pragma.is_ours or pragma.is_of_a_branch):
            # Some tools report what they were told to ignore as run.
            lines += [line for line in pragma.extent if self.lines.get(line) == "covered"]
        for line in lines or [each.first for each in unlisted[:1]]:
            self.lines[line], self._causes[line] = "uncovered", "hidden"
        if not (unlisted or lines) and pragma.anchor and self.view.state(pragma.anchor) != "uncovered":
            # It hides a branch, or the language has no grammar here to say what it hides.
            self.lines[pragma.anchor], self._causes[pragma.anchor] = "branch_gap", "hidden"

    def _add_waiver(self, line: int, reason: str, *, is_new: bool) -> None:
        self.waivers.append(Waiver(f"{self.view.path}:{line}", reason, is_new))

    def _has_code(self, line: int) -> bool:
        return self._statements is not None and line in self._statements.at

    def _around(self, line: int) -> Iterator[Statement | None]:
        """The functions around it, and `None` for the file."""
        for statement in self._statements.at.get(line, ()) if self._statements else ():
            yield from (each for each in statement.around() if each.kind == "function")
        yield None

    def _add_unless_run(
        self, statement: Statement, has_run: bool | None, cause: Cause, with_gap: set[Statement | None]
    ) -> None:
        function = next((each for each in statement.around() if each.kind == "function"), None)
        if has_run or function in with_gap or (has_run is None and self._coverage is not None):
            return
        lines = [line for line in statement.lines if line in self.lines and self._has_code(line)]
        if cause == "code" and not lines:
            cause = "deletion"
        elif cause == "code" and function is None and not self.view.first_listed(statement):
            cause = "unloaded"
        for line in lines or statement.lines[:1]:
            self.lines[line] = "unmeasured" if has_run is None else "uncovered"
            self._causes[line] = cause

    def _count(self, statements: Iterable[Statement]) -> bool | None:
        """Whether the first of them that has a count ran."""
        counts = (self.view.hits(line) for each in statements if (line := self.view.first_listed(each)))
        return next((hits > 0 for hits in counts if hits is not None), None)

    def _was_passed(self, deletion: Deletion) -> bool | None:
        """A statement that ran may have jumped away before the place, or gone down another branch."""
        witness, view = deletion.witness, self.view
        if witness.kind == "function":
            return self._was_called(witness)
        has_run, line = self._was_reached(witness), view.first_listed(witness)
        if not has_run or line is None or deletion.stands == "after":
            return has_run
        inner = {first for each in witness.inner if (first := view.first_listed(each)) and view.hits(first)}
        if deletion.stands == "around":
            return not (view.untaken_branches(line) and (inner or not witness.inner))
        jumps = [view.hits(first) or 0 for first in inner if _JUMP.search(view.lines[first - 1])]
        if view.branches(line)[1]:
            return not (jumps and view.untaken_branches(line))
        return (view.hits(line) or 0) > sum(jumps)

    def _was_called(self, function: Statement) -> bool | None:
        body = [each for each in function.within() if each.first > function.lines[-1]] if function.lines else []
        if (has_run := self._count(body)) is not None:
            return has_run
        reported = (self._coverage and self._coverage.functions) or ()
        hits = [each.hits for each in reported if each.line in function.lines and each.hits >= 0]
        return any(hits) if hits else None

    def _was_reached(self, statement: Statement) -> bool | None:
        """By its own count, or else by that of what it holds, of its neighbours, or of what holds it."""
        for each in statement.around():
            if each.kind == "function" and each is not statement:
                return self._was_called(each)
            beside = [other for other in each.parent.inner if other.block == each.block] if each.parent else [each]
            place, inside = beside.index(each), [other for other in each.inner if other.kind == "statement"]
            near = (other for other in (*beside[place + 1 :], *beside[:place][::-1]) if other.kind == "statement")
            if (has_run := self._count([each, *inside, *near])) is not None:
                return has_run
        if self._is_loaded is None and self._coverage and self._coverage.lines:
            return any(self._coverage.lines.values())
        return self._is_loaded
