"""States of the sources, and what changed between two of them."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import final

from attrs import field, frozen

UNREADABLE = "?"
"""Begins the id of an edited file whose text is unknown, as when it is too large."""


@final
@frozen(cache_hash=True)
class Revision:
    """A commit with uncommitted edits laid over it: the working tree, or what a snapshot measured."""

    commit: str | None
    """`None` is the empty tree."""
    edits: tuple[tuple[str, str | None], ...] = ()
    """(path, git blob id of its text, or `None` if it is deleted), for code and for measured files."""
    others: tuple[str, ...] = field(default=(), eq=False)
    """Further edited or untracked files, whose text is of no concern. An edited submodule ends in a slash."""
    edited_text: Callable[[str], bytes | None] = field(default=lambda path: None, eq=False, repr=False)


@frozen
class Hunk:
    """`old_count` lines from `old_start` became `new_count` lines from `new_start`.

    Where a count is 0, its start is the line that follows the gap.
    """

    old_start: int
    old_count: int
    new_start: int
    new_count: int


@frozen
class FileChange:
    path: str | None
    """`None` for a deleted file."""
    old_path: str | None
    """`None` for a new file."""
    hunks: tuple[Hunk, ...] = ()
    readable: bool = True
    """False when git treats it as binary, or it is too large, so that its changed lines are unknown."""

    def added_lines(self) -> list[int]:
        return [line for hunk in self.hunks for line in range(hunk.new_start, hunk.new_start + hunk.new_count)]

    def line_mapper(self) -> Callable[[int], int | None]:
        """Old line -> new line, or `None` for a line that was edited or removed."""
        starts = [hunk.old_start for hunk in self.hunks]
        shifts = list(accumulate(hunk.new_count - hunk.old_count for hunk in self.hunks))

        def new_line(line: int) -> int | None:
            index = bisect_right(starts, line) - 1
            if index < 0:
                return line
            return None if line < starts[index] + self.hunks[index].old_count else line + shifts[index]

        return new_line
