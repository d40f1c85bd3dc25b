"""The pull request that a CI job of GitHub or GitLab is for."""

import re
from pathlib import Path

from attrs import frozen

from covledger.api import Context


@frozen
class PullRequest:
    target: str
    """The branch that it is to be merged into."""
    is_merged_here: bool
    """The commit is the CI system's own merge, whose first parent is the target's tip."""
    diff_base: str | None
    """The merge base, where the CI system names it."""


def find_pull_request(context: Context, head: str) -> PullRequest | None:
    said = context.environment.pipeline
    target = said.get("GITHUB_BASE_REF") or said.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
    folder = said.get("GITHUB_WORKSPACE") or said.get("CI_PROJECT_DIR")
    is_its_commit = said.get("GITHUB_SHA", said.get("CI_COMMIT_SHA", head)) == head
    # A job may work on other repositories too, as a test of a tool does.
    if not target or (
        folder and not is_its_commit and not context.checkout.root.is_relative_to(Path(folder).resolve())
    ):
        return None
    is_merge = bool(re.fullmatch(r"refs/pull/\d+/merge", said.get("GITHUB_REF", "")))
    is_merge |= said.get("CI_MERGE_REQUEST_EVENT_TYPE") in ("merged_result", "merge_train")
    headers = (context.checkout.ask("cat-file", "commit", head) or "").partition("\n\n")[0]
    has_two_parents = headers.count("\nparent ") == 2
    return PullRequest(
        target, is_merge and is_its_commit and has_two_parents, said.get("CI_MERGE_REQUEST_DIFF_BASE_SHA")
    )
