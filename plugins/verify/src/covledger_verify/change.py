"""The change under verification: the diff from its base to the working tree."""

import contextlib
from collections.abc import Sequence

from attrs import frozen

from covledger.api import Change as Diff
from covledger.api import Context, CovledgerError, FileChange, Revision, SourceTree, find_base, options_before

from .accepted import Accepted
from .thin.sources import Readers, Side
from .thin.waivers import Comments


@frozen
class Change:
    description: str
    base: Revision
    revision: Revision
    whole: Diff
    files: Sequence[FileChange]
    """Without those that the repository excludes."""
    accepted: Accepted
    default_branch: str | None
    """Its name, if HEAD is on it."""

    @property
    def paths(self) -> list[str]:
        named = (path for each in self.files for path in (each.path, each.old_path) if path)
        return list(dict.fromkeys([*named, *self.revision.others]))

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.revision.others)


def find_change(context: Context, ref: str | None) -> Change:
    found, revision, excluded = find_base(context, ref), context.checkout.working_revision(), context.options.excluder()
    base = found.revision or Revision(None)
    whole = Diff.between(context.checkout, base, revision)
    tree = Side(Readers(context, {}), lambda path: SourceTree(context.checkout.root, [path]).read(path), None)
    accepted = Accepted(context.options, options_before(context, whole), Comments(tree, whole.files))
    files, branch = whole.only(lambda path: not excluded(path)).files, found.default_branch
    if ref and context.environment.is_ci:
        # A push of several commits names its own base.
        with contextlib.suppress(CovledgerError):
            branch = find_base(context, None).default_branch
    return Change(found.description, base, revision, whole, files, accepted, branch)
