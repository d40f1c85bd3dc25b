"""The change under verification: the diff from its base to the working tree."""

from collections.abc import Sequence

from attrs import frozen

from covledger.api import Context, FileChange, Revision


@frozen
class Change:
    description: str
    base: Revision
    revision: Revision
    files: Sequence[FileChange]
    """Without those that the repository excludes."""

    @property
    def paths(self) -> list[str]:
        named = (path for each in self.files for path in (each.path, each.old_path) if path)
        return list(dict.fromkeys([*named, *self.revision.others]))

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.revision.others)


def find_base(context: Context, ref: str | None) -> tuple[str, Revision]:
    checkout = context.checkout
    if checkout.git_problem:
        raise checkout.git_problem
    revision = checkout.working_revision()
    found = context.baseline(ref, revision, dirty=checkout.is_dirty(revision, context.options.excluder()))
    return found.description, found.revision or Revision(None)


def find_change(context: Context, ref: str | None) -> Change:
    description, base = find_base(context, ref)
    revision, excluded = context.checkout.working_revision(), context.options.excluder()
    files = [each for each in context.checkout.diff(base, revision) if not excluded(each.path or each.old_path or "")]
    return Change(description, base, revision, files)
