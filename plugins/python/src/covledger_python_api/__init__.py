"""What the runners of Python tests share: the interpreter, its caches, and coverage.py."""

from pathlib import Path
from typing import Protocol

from attrs import frozen

from covledger.api.services import Setup, Site, TestJob, TestsRan

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")


@frozen
class Survey:
    is_top: bool
    """The folder has the files of a project's top."""
    plain: str | None
    """A file with tests that are no `TestCase`, or with other signs of pytest."""
    cases: str | None
    """A file with `TestCase` tests. The search ends at a plain one."""


class Pythons(Protocol):
    """Runs a module with the project's interpreter, and measures it."""

    def survey(self, site: Site) -> Survey: ...

    def inspect(self, site: Site, runner: str) -> Setup:
        """Choose the interpreter, and say whether it can run `python -m <runner>` and measure coverage."""

    def run(self, job: TestJob, main: Path) -> TestsRan:
        """Run the module in the file `main` with that interpreter, and in `coverage` mode measure it.

        Its folder goes on PYTHONPATH, so every name there needs a prefix that no project uses. Its one argument is for
        `covledger_job.load`, which gives it the job and the journal; `covledger_causes` describes exceptions.
        Exit status 5 says that there were no tests.
        """
