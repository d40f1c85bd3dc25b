"""Which change the flags mean, and its files."""

import os
import re
import sys
from collections.abc import Container
from pathlib import Path

from attrs import frozen

from covledger.api import Change, Context, CovledgerError, Revision, invalid_argument, is_dirty, quote

from ._request import Request


@frozen
class Scope:
    name: str
    base: Revision | None
    """`None` for a diff that was given as text."""
    description: str
    end: Revision | None = None
    """`None` is the working tree."""
    given: Change | None = None

    def revision(self, context: Context, measured: Container[str] = ()) -> Revision:
        return self.end or context.checkout.working_revision(measured)

    def change(self, context: Context, request: Request, measured: Container[str] = ()) -> Change:
        if self.given:
            return self.given
        assert self.base is not None
        end = self.revision(context, measured)
        return Change.between(context.checkout, self.base, end, ignore_whitespace=request.ignore_whitespace)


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
    revision = checkout.working_revision()
    base, description = _baseline(context, request.compare_branch, revision, is_dirty(context, revision))
    return Scope("working-tree", base, f"the working tree against {description}")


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
