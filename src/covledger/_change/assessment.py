"""From a change, and what the tests were seen to run, to the state of each of its files."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from .._coverage.model import FileCoverage
from .._errors import CovledgerError
from .._git.revisions import FileChange, Hunk
from .._git.sources import SourceTree
from .._languages.catalogue import Source
from .._languages.roles import Role
from .._options import OWN_FILE, SHARED_FILE, Option, Options, choose_options, matcher
from .._text import source_lines
from .changes import Change
from .pieces import Pieces
from .pragmas import Pragma, find_exclusions, find_pragmas
from .records import Assessment, FileAssessment, FileState, Observed, Piece, Waiver

if TYPE_CHECKING:
    from .._operations.context import Context

_INTERPRETER = re.compile(rb"#! ?/(?!.*\b(?:(?:ba|da|k|z|fi)?sh|make)\b)")


def assess(context: "Context", change: Change, observed: Observed) -> Assessment:
    return _Assessor(context, change, observed).assess()


def options_before(context: "Context", change: Change) -> Options:
    """The repository's options at the base, which tell the waivers that the change itself adds."""
    if {OWN_FILE, SHARED_FILE}.isdisjoint(change.paths):
        return context.options
    try:
        return choose_options(change.old_texts([OWN_FILE, SHARED_FILE]), context.registry.declared(Option).values())
    except CovledgerError:
        return Options()


class _Assessor:
    def __init__(self, context: "Context", change: Change, observed: Observed) -> None:
        self._context, self._change, self._observed = context, change, observed
        self._roles, self._options, self._before = (
            context.checkout.roles,
            context.options,
            options_before(context, change),
        )
        self._waivers: list[Waiver] = []
        self._is_excluded = self._options.excluder()
        reasons = dict(self._options.why_excluded)
        accepted = [each for each in self._options.exclude if each in reasons or each in self._before.exclude]
        self._may_be_excluded = matcher(accepted)
        self._newly_excluded = [
            (matcher([each]), why) for each, why in reasons.items() if each not in self._before.exclude
        ]
        self._accepted = [(each, matcher([each.partition("::")[0]]), why) for each, why in self._options.untested]

    def assess(self) -> Assessment:
        compared = {each.path or each.old_path or "": each for each in self._change.files}
        compared |= self._arrivals(compared)
        changes: dict[str, FileChange | None] = compared | dict.fromkeys(self._change.others)
        tests = {path for path in compared if self._roles.is_test(path)} - self._misnamed
        present = [path for path, each in compared.items() if each.path and path not in tests]
        coverage = self._observed.coverage(present)
        roles = {path: self._role(path, coverage.get(path)) for path in changes}
        sources = [compared[path] for path in present if roles[path] == "source" and not self._is_left_out(path)]
        edited = [each for each in sources if each.hunks and changes[str(each.path)]]
        new = self._change.new_texts([str(each.path) for each in edited])
        old = self._change.old_texts([each.old_path for each in edited if each.old_path])
        files = [self._file(path, roles[path], each, coverage.get(path), old, new) for path, each in changes.items()]
        return Assessment(files, self._waivers)

    def _arrivals(self, compared: Mapping[str, FileChange]) -> dict[str, FileChange]:
        """A file that has been moved into the product, as from the examples, is new there."""
        moved = [path for path, each in compared.items() if each.path and each.old_path not in (None, path)]
        needs_test = self._roles.needs_test
        arrived = [path for path in moved if needs_test(path) and not needs_test(str(compared[path].old_path))]
        texts = self._change.new_texts(arrived) if arrived else {}
        return {path: FileChange(path, None, (Hunk(1, 0, 1, len(source_lines(text))),)) for path, text in texts.items()}

    @cached_property
    def _misnamed(self) -> set[str]:
        """The changed sources that have a test file's name."""
        root, paths = self._context.checkout.root, self._change.paths
        finders = filter(None, (each.misnamed_sources for each in self._context.languages))
        return {path for find in finders for path in find(root, self._roles, paths)}

    def _is_program(self, path: str) -> bool:
        """A file with no suffix whose first line names an interpreter. A shell's are mostly the project's own tools."""
        if "." in path.rpartition("/")[2] or self._roles.of(f"{path}.sh") != "source":
            return False
        return bool(_INTERPRETER.match(SourceTree(self._context.checkout.root, [path]).read(path) or b""))

    def _is_among_modules(self, path: str) -> bool:
        folder, family = path.rpartition("/")[0], self._roles.family(path)
        beside = (each for each in self._context.checkout.sources().paths if each.rpartition("/")[0] == folder)
        return bool(folder) and any(
            self._roles.family(each) == family and self._roles.needs_test(each) for each in beside
        )

    def _role(self, path: str, coverage: FileCoverage | None) -> Role:
        """What is measured is code, whatever its suffix. What the tests run is no tool, whatever its name."""
        role = "source" if path.endswith("/") or path in self._misnamed else self._roles.of(path)
        if role == "data" and self._is_program(path):
            return "source"
        if role in ("data", "template", "prose") and (coverage or path in self._observed.stale):
            return "source"
        if role == "tool" and self._roles.is_tool_only_at_top(path) and self._is_among_modules(path):
            return "source"
        return "source" if role == "tool" and coverage and any(coverage.lines.values()) else role

    def _is_left_out(self, path: str) -> bool:
        return self._is_excluded(path) and (self._may_be_excluded(path) or not self._roles.needs_test(path))

    def _file(
        self,
        path: str,
        role: Role,
        change: FileChange | None,
        coverage: FileCoverage | None,
        old: Mapping[str, bytes],
        new: Mapping[str, bytes],
    ) -> FileAssessment:
        if self._is_left_out(path):
            if role in ("source", "template") and (
                why := next((why for fits, why in self._newly_excluded if fits(path)), None)
            ):
                self._waivers.append(Waiver(path, why, is_new=True))
            return FileAssessment(path, role, "excluded", change)
        is_gone = not change.path if change else not (self._context.checkout.root / path).exists()
        if is_gone or role not in ("source", "template") or (change and change.readable and not change.hunks):
            return FileAssessment(path, role, "nothing", change)
        if role == "template":
            return self._template(path, change)
        if change is None or not change.readable or path not in new:
            state: FileState = "unmeasured" if path.endswith("/") or self._is_program(path) else "unreadable"
            return FileAssessment(path, role, "nothing" if self._accepts_whole(path) else state, change)
        languages = self._context.languages
        before = languages.read(path, old[change.old_path]) if change.old_path and change.old_path in old else None
        return self._source(change, before, languages.read(path, new[path]), coverage)

    def _template(self, path: str, change: FileChange | None) -> FileAssessment:
        is_loaded = self._observed.is_loaded(path)
        if is_loaded or self._accepts_whole(path):
            return FileAssessment(path, "template", "nothing", change)
        if is_loaded is None:
            return FileAssessment(path, "template", "unseen", change)
        line = change.hunks[0].new_start if change and change.hunks else 1
        piece = Piece(line, (line,), "uncovered", "unloaded")
        return FileAssessment(path, "template", "measured", change, {line: "uncovered"}, [piece])

    def _accepts_whole(self, path: str) -> bool:
        for entry, fits, why in self._accepted:
            if "::" not in entry and fits(path):
                self._waivers.append(Waiver(path, why, self._is_new(entry)))
                return True
        return False

    def _is_new(self, entry: str) -> bool:
        return entry not in dict(self._before.untested)

    def _source(
        self, change: FileChange, old: Source | None, new: Source, coverage: FileCoverage | None
    ) -> FileAssessment:
        path = new.path
        found = Pieces(change, old, new, coverage, self._observed.is_loaded(path))
        found.judge(self._pragmas(change, old, new))
        if self._is_excluded(path):
            found.hide_all()
        for entry, fits, why in self._accepted:
            if fits(path):
                name = entry.partition("::")[2]
                lines = [line for line in found.lines if not name or found.view.function_at(line) == name]
                found.accept(lines, why, is_new=self._is_new(entry))
        self._waivers += found.waivers
        pieces = found.pieces()
        is_unknown = any(each.state == "unmeasured" for each in pieces)
        state: FileState = "measured" if pieces else "unseen" if found.is_unseen else "nothing"
        if is_unknown and coverage is None:
            state = "stale" if path in self._observed.stale else "unmeasured"
        elif is_unknown and found.view.is_incomplete:
            state = "incomplete"
        return FileAssessment(path, "source", state, change, dict(sorted(found.lines.items())), pieces, found.view)

    def _pragmas(self, change: FileChange, old: Source | None, new: Source) -> list[Pragma]:
        patterns = self._new_exclusions.get(new.language.name, ()) if new.language else ()
        return [*find_pragmas(new, old, change), *find_exclusions(new, patterns, is_new=True)]

    @cached_property
    def _new_exclusions(self) -> dict[str, set[str]]:
        """By language: the patterns that the change adds to its coverage tool's settings."""
        if not (paths := list(filter(self._roles.is_configuration, self._change.paths))):
            return {}
        sides = self._change.old_texts(paths), self._configurations_now(paths)
        found = {}
        for language in self._context.languages:
            if read := language.exclusions:
                before, after = (
                    {each for path, data in texts.items() for each in read(path, data.decode(errors="replace"))}
                    for texts in sides
                )
                found[language.name] = after - before
        return found

    def _configurations_now(self, paths: list[str]) -> dict[str, bytes]:
        tree = self._context.checkout.sources()
        uncompared = {path: data for path in paths if path in self._change.others and (data := tree.read(path))}
        return {**self._change.new_texts(paths), **uncompared}
