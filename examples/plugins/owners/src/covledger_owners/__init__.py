"""The review task `owners`: coverage for each owner in CODEOWNERS."""

from collections.abc import Iterator

from covledger.api import ReviewTask, hookimpl


@hookimpl
def covledger_review_tasks() -> Iterator[ReviewTask]:
    from ._task import run

    yield ReviewTask("owners", "Whose code is untested, by CODEOWNERS", run)
