"""What an assessment is given, and what it finds."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal, final

from attrs import Factory, frozen

from .._coverage.model import FileCoverage
from .._git.revisions import FileChange
from .._languages.roles import Role
from .._text import clip, plural
from .view import LineState, SourceView

Cause = Literal["code", "deletion", "signature", "hidden", "unloaded"]
"""`hidden` is by a pragma or an exclusion that the change adds with no reason. `unloaded` has no count of its own, and
is in a file that no test loads."""

FileState = Literal["measured", "unmeasured", "incomplete", "stale", "unreadable", "unseen", "nothing", "excluded"]
"""`unseen` is a template or a file of re-exports, of which reports say nothing. `nothing` has nothing to run."""

Outcome = Literal["untested", "unknown", "ran", "nothing"]


@frozen
class Observed:
    """What passing tests are known to have run."""

    coverage: Callable[[Collection[str]], Mapping[str, FileCoverage]]
    """Of those paths that were measured as they are now."""
    stale: Collection[str] = ()
    """The files that were measured with another text."""
    is_loaded: Callable[[str], bool | None] = lambda path: None
    """Whether a test loaded or read a file, if that is known."""


@frozen
class Piece:
    """A changed statement, or the place of a deleted one."""

    line: int
    """The one on which it is counted."""
    lines: tuple[int, ...]
    state: LineState
    cause: Cause = "code"


@frozen
class Waiver:
    """A finding that the repository has accepted."""

    subject: str
    """A place, a test or a step."""
    reason: str
    is_new: bool
    """The change itself adds it."""


@frozen
class FileAssessment:
    path: str
    role: Role
    state: FileState
    change: FileChange | None = None
    """`None` if it was not compared."""
    lines: Mapping[int, LineState] = Factory(dict)
    """Each added line, and each that stands for a deletion."""
    pieces: Sequence[Piece] = ()
    view: SourceView | None = None

    @property
    def is_deleted(self) -> bool:
        return self.change is not None and self.change.path is None

    @property
    def is_unknown(self) -> bool:
        """Whether it has changed code of which nothing can be said."""
        return self.state in ("unmeasured", "incomplete", "stale", "unreadable") or bool(self.count("unmeasured"))

    def count(self, *states: LineState) -> int:
        """Of lines."""
        return sum(state in states for state in self.lines.values())


@final
@frozen
class Assessment:
    files: Sequence[FileAssessment]
    waivers: Sequence[Waiver] = ()

    def count(self, *states: LineState) -> int:
        """Of lines."""
        return sum(each.count(*states) for each in self.files)

    def paths(self, *states: FileState) -> list[str]:
        return [each.path for each in self.files if each.state in states]

    @property
    def outcome(self) -> Outcome:
        if self.count("uncovered", "branch_gap"):
            return "untested"
        if any(each.is_unknown for each in self.files):
            return "unknown"
        return "ran" if self.count("covered") else "nothing"


def describe_waivers(waivers: Sequence[Waiver], most: int = 3) -> list[str]:
    """Sentences that count them all, and name first those that the change adds."""
    said = []
    for is_new, heading in ((True, "Waived by this change"), (False, "Waived")):
        if own := [each for each in waivers if each.is_new == is_new]:
            named = "; ".join(f"{clip(each.subject, 120)} ({clip(each.reason, 120)})" for each in own[:most])
            rest = f"; and {len(own) - most} more" if own[most:] else ""
            said.append(f"{heading}, {plural(len(own), 'finding')}: {named}{rest}.")
    return said
