"""The waivers that stand over a source, for findings about code that did run."""

from typing import TYPE_CHECKING, final

from .._git.revisions import FileChange
from .._languages.catalogue import Source
from .._options import matcher
from .assessment import options_before
from .changes import Change
from .pragmas import find_pragmas
from .records import Waiver

if TYPE_CHECKING:
    from .._operations.context import Context


@final
class Waivers:
    def __init__(self, context: "Context", change: Change, source: Source) -> None:
        """`source` is as the change leaves it, and need not be part of it."""
        self._path = path = source.path
        edit = next((each for each in change.files if each.path == path), FileChange(path, path, ()))
        before = change.old_texts([edit.old_path]).get(edit.old_path) if edit.hunks and edit.old_path else None
        old = context.languages.read(path, before) if before else None
        self._pragmas = [each for each in find_pragmas(source, old, edit) if each.is_ours and each.waives]
        self._listed = [(entry, why) for entry, why in context.options.untested if _is_about(entry, path)]
        self._older = dict(options_before(context, change).untested) if self._listed else {}

    def at(self, line: int, function: str | None) -> Waiver | None:
        for pragma in self._pragmas:
            if line in pragma.extent:
                reason = pragma.reason or "under a pragma that was there before"
                return Waiver(f"{self._path}:{pragma.line}", reason, pragma.is_new)
        for entry, why in self._listed:
            if entry.partition("::")[2] in ("", function):
                return Waiver(entry, why, entry not in self._older)
        return None


def _is_about(entry: str, path: str) -> bool:
    return matcher([entry.partition("::")[0]])(path)
