"""What Python runners share: the interpreter, caches and coverage.py. See docs/reference/python-runners.md."""

from collections.abc import Collection, Mapping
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


@frozen
class Layout:
    """What lies below a site's folder. Paths start there, and have no final slash."""

    tests: tuple[str, ...]
    """The Python files in which runners usually look for tests."""
    marked: tuple[str, ...]
    """The folders with a file such as `pyproject.toml`."""
    projects: tuple[str, ...]
    """Those of them that have tests, and can be suites of their own."""

    def members(self, apart: Collection[str]) -> tuple[str, ...]:
        """`Detection.members`, for a run that leaves out these projects."""
        return _outside(self.marked, apart)

    def own_tests(self, apart: Collection[str]) -> tuple[str, ...]:
        return _outside(self.tests, apart)


def _outside(paths: tuple[str, ...], folders: Collection[str]) -> tuple[str, ...]:
    starts = tuple(f"{folder}/" for folder in folders)
    return tuple(path for path in paths if not f"{path}/".startswith(starts))


class Pythons(Protocol):
    """Runs a module with the project's interpreter, and measures it."""

    def survey(self, site: Site) -> Survey: ...

    def layout(self, site: Site) -> Layout: ...

    def inspect(self, site: Site, runner: str) -> Setup:
        """Choose the interpreter, and say whether it can run `python -m <runner>` and measure coverage."""

    def run(
        self, job: TestJob, main: Path, *, apart: Collection[str] = (), details: Mapping[str, object] | None = None
    ) -> TestsRan:
        """Run the module in the file `main` with that interpreter, and in `coverage` mode measure it.

        Its folder goes on PYTHONPATH, so every name there needs a prefix that no project uses. Its one argument is for
        `covledger_job.load`, which gives it the job and the journal; `covledger_causes` describes exceptions.
        Exit status 5 says that there were no tests.

        `apart` are the projects of `Layout.projects` that it leaves out, and `details` is any JSON that it needs.
        """
