"""The flags that a caller may add, and whose they are."""

from collections.abc import Sequence

from covledger.api.services import RunnerOption, TestJob

OF_BUILD = (
    RunnerOption(("-F", "--features"), "text", is_kept=True),
    RunnerOption(("--all-features",), is_kept=True),
    RunnerOption(("--no-default-features",)),
    RunnerOption(("--all", "--workspace")),
    RunnerOption(("-p", "--package"), "text", selects=True),
    RunnerOption(("--exclude",), "text", selects=True),
    RunnerOption(("-r", "--release")),
    RunnerOption(("--profile",), "text"),
    RunnerOption(("--locked",)),
    RunnerOption(("--offline",)),
    RunnerOption(("-j", "--jobs"), "number"),
)
OF_TARGETS = (
    RunnerOption(("--lib",), selects=True),
    RunnerOption(("--bins",), selects=True),
    RunnerOption(("--tests",), selects=True),
    RunnerOption(("--test",), "text", selects=True),
    RunnerOption(("--all-targets",)),
)
"""With any of them, Cargo runs no doctests."""
OF_HARNESS = (
    RunnerOption(("--ignored",), selects=True),
    RunnerOption(("--include-ignored",)),
    RunnerOption(("--skip",), "text", selects=True),
    RunnerOption(("--test-threads",), "number"),
)
OPTIONS = (*OF_BUILD, *OF_TARGETS, *OF_HARNESS)


def flags(job: TestJob, among: Sequence[RunnerOption]) -> list[str]:
    names = {each.names[-1] for each in among}
    return [name if value is None else f"{name}={value}" for name, value in job.options if name in names]
