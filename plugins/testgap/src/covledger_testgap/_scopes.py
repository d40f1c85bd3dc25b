"""Which change the flags mean, and its files."""

import os
import re
import sys
from collections.abc import Callable, Container, Sequence
from pathlib import Path

from attrs import frozen

from covledger.api import Context, CovledgerError, Options, Revision, invalid_argument, quote

from ._commands import Request
from ._kinds import globs
from ._scoring import Changed

_SNIFFED_BYTES = 8000


@frozen
class Scope:
    name: str
    base: Revision | None
    """`None` for a diff that was given as text."""
    description: str
    end: Revision | None = None
    """`None` is the working tree."""
    given: Sequence[Changed] = ()

    def revision(self, context: Context, measured: Container[str] = ()) -> Revision:
        return self.end or context.checkout.working_revision(measured)


def find_scope(context: Context, request: Request) -> Scope:
    checkout = context.checkout
    if request.diff_file:
        from ._patches import read_patch

        given = read_patch(_diff_bytes(context, request.diff_file), checkout.sources(), request.ignore_whitespace)
        return Scope("diff-file", None, f"the diff in {request.diff_file}", given=given)
    if checkout.git_problem:
        raise checkout.git_problem
    if request.range:
        return _range(context, request.range)
    head = Revision(checkout.status().head)
    if request.staged:
        # `git commit -a` stages into an index of its own.
        staged = checkout.staged_revision(os.environ.get("GIT_INDEX_FILE"))
        return Scope("staged", head, "the staged files against HEAD", staged)
    if not (request.compare_branch or context.environment.is_ci):
        return Scope("working-tree", head, "the working tree against HEAD")
    revision, excluded = checkout.working_revision(), excluder(request, context.options)
    # Stricter than `is_dirty`: what a build adds or rewrites must not hide the commit that it was run on.
    dirty = any(path in checkout.status().edited and not excluded(path) for path, _ in revision.edits)
    base, description = _baseline(context, request.compare_branch, revision, dirty)
    return Scope("working-tree", base, f"the working tree against {description}")


def excluder(request: Request, options: Options) -> Callable[[str], bool]:
    configured, named, included = options.excluder(), globs(request.exclude), globs(request.include or ["**"])
    return lambda path: configured(path) or named(path) or not included(path)


def _diff_bytes(context: Context, name: str) -> bytes:
    if name == "-":
        return sys.stdin.buffer.read()
    beside = Path(context.repo or "", name)
    return (beside if beside.exists() else Path(name)).read_bytes()


def _range(context: Context, text: str) -> Scope:
    first, dots, last = re.fullmatch(r"(.*?)(?:(\.\.\.?)(.*))?", text, re.DOTALL).groups()  # type: ignore[union-attr]
    if any(re.fullmatch("0{7,}", each or "") for each in (first, last)):
        cause = f"{quote(text, 200)} has an all-zero id, which stands for a branch that is new or deleted."
        raise invalid_argument(cause, "Use --compare-branch with the default branch.")
    if not dots and first.endswith("^!"):
        first, dots, last = f"{first[:-2]}^", "..", first[:-2]
    end = Revision(context.checkout.commit(last or "HEAD")) if dots else None
    if dots == "..." and end:
        return Scope(text, _baseline(context, first or "HEAD", end)[0], text, end)
    return Scope(text, Revision(context.checkout.commit(first or "HEAD")), text, end)


def _baseline(
    context: Context, ref: str | None, revision: Revision, dirty: bool = False
) -> tuple[Revision | None, str]:
    try:
        found = context.baseline(ref, revision, dirty=dirty)
    except CovledgerError as error:
        raise CovledgerError(error.code, error.cause, error.remedy.replace("--base", "--compare-branch")) from None
    return found.revision, found.description


def changed_files(context: Context, base: Revision, end: Revision, ignore_whitespace: bool) -> list[Changed]:
    found, untracked = {}, context.checkout.status().untracked
    for each in context.checkout.diff(base, end, ignore_whitespace=ignore_whitespace):
        is_blank = ignore_whitespace and each.path == each.old_path and each.readable and not each.hunks
        if (path := each.path or each.old_path) and not is_blank:
            found[path] = Changed(path, each.added_lines(), is_deleted=each.path is None, is_binary=not each.readable)
    for path in end.others:
        file = context.checkout.root / path
        found[path] = Changed(
            path, is_deleted=not os.path.lexists(file), is_binary=_is_binary(file), is_untracked=path in untracked
        )
    return list(found.values())


def _is_binary(file: Path) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as stream:
        return b"\0" in stream.read(_SNIFFED_BYTES)
