"""What a change is, and what it is a change from."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from attrs import field, frozen

from .._git.revisions import FileChange, Revision

if TYPE_CHECKING:
    from .._git.checkout import Checkout
    from .._hooks.baselines import Baseline
    from .._operations.context import Context

Texts = Callable[[list[str]], Mapping[str, bytes]]
_GENERATED = re.compile(rb"(?i)(?:.*\n){0,4}\W.*(?:generated (?:by|from|file)|auto-?generated|@generated|do not edit)")


@frozen
class Change:
    files: Sequence[FileChange]
    others: Sequence[str]
    """Edited files that are not code, and so were not compared."""
    old_texts: Texts = field(repr=False)
    """Of those paths that the base has."""
    new_texts: Texts = field(repr=False)

    @staticmethod
    def between(checkout: "Checkout", base: Revision, end: Revision, *, ignore_whitespace: bool = False) -> "Change":
        files = checkout.diff(base, end, ignore_whitespace=ignore_whitespace)
        if ignore_whitespace:
            files = tuple(each for each in files if each.hunks or each.path != each.old_path or not each.readable)
        return Change(
            files, end.others, lambda paths: checkout.texts(base, paths), lambda paths: checkout.texts(end, paths)
        )

    @property
    def paths(self) -> list[str]:
        """Under their old names too."""
        named = (path for each in self.files for path in (each.path, each.old_path) if path)
        return list(dict.fromkeys([*named, *self.others]))

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.others)

    def only(self, is_wanted: Callable[[str], bool]) -> "Change":
        files = [each for each in self.files if is_wanted(each.path or each.old_path or "")]
        return Change(files, list(filter(is_wanted, self.others)), self.old_texts, self.new_texts)


def is_dirty(context: "Context", revision: Revision) -> bool:
    """Whether it holds work of its own on code, tests or templates.

    An edit with nothing to run, or what a build leaves behind, must not hide the commit that it lies on.
    """
    checkout, is_excluded = context.checkout, context.options.excluder()
    roles, status = checkout.roles, checkout.status()

    def is_work(path: str) -> bool:
        has_code = roles.is_code(path) if roles.is_test(path) else roles.needs_test(path)
        return has_code and not is_excluded(path) and not (path in status.untracked and is_generated(path))

    def is_generated(path: str) -> bool:
        return roles.is_built(path) or bool(_GENERATED.match(checkout.texts(revision, [path]).get(path, b"")))

    if any(map(is_work, (*dict(revision.edits), *revision.others))):
        return True
    # Below a first commit there is nothing to hide.
    return bool(status.edited) and "\nparent " not in (checkout.ask("cat-file", "commit", "HEAD") or "")


def find_base(context: "Context", ref: str | None) -> "Baseline":
    """That of the working tree: its merge base with `ref`, or the default one."""
    if context.checkout.git_problem:
        raise context.checkout.git_problem
    revision = context.checkout.working_revision()
    return context.baseline(ref, revision, dirty=is_dirty(context, revision))
