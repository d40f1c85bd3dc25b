"""The contract of the `snapshots` plugin."""

from collections.abc import Sequence

from attrs import frozen

from covledger.api import Call


@frozen
class SnapshotFigures:
    id: str
    commit_sha: str | None
    dirty: bool
    scope: str
    covered_lines: int
    total_lines: int


@frozen
class FunctionRecord:
    """A count is `None` where the report does not have that kind, or does not say where the function ends."""

    file_path: str
    name: str
    start_line: int | None
    end_line: int | None
    execution_count: int | None
    covered_lines: int | None
    total_lines: int | None
    covered_regions: int | None
    total_regions: int | None
    covered_branches: int | None
    total_branches: int | None
    completeness: float | None
    """The weakest of the three rates."""


@frozen
class Functions:
    functions: Sequence[FunctionRecord]
    function_count: int
    next_start: int | None
    files_without_functions: Sequence[str]
    """The first hundred."""


@frozen
class ListedProject:
    id: str
    repo_key: str
    missing: bool | None = None
    """The repository has been deleted or moved."""

    def line(self) -> str:
        return f"{self.id}  {self.repo_key}{'  (deleted or moved)' if self.missing else ''}"


@frozen
class ProjectState:
    compaction: object = None


SNAPSHOT_SHOW = Call("snapshot_show", SnapshotFigures)
SNAPSHOT_LIST = Call("snapshot_list", tuple[SnapshotFigures, ...])
SNAPSHOT_FUNCTIONS = Call("snapshot_functions", Functions)
PROJECT_LIST = Call("project_list", tuple[ListedProject, ...])
PROJECT_SHOW = Call("project_show", ProjectState)
