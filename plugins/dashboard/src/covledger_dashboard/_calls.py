"""The operations that pages call, besides those of the contracts. Without one, its page or panel is absent."""

from typing import Any, Literal

from attrs import frozen

from covledger.api import Call

Json = Any
"""The answer of one of the dashboard's own operations."""

REVISION: Call[Json] = Call("dashboard_revision", object)
SNAPSHOTS: Call[Json] = Call("dashboard_snapshots", object)
TREE: Call[Json] = Call("dashboard_tree", object)
RUNS: Call[Json] = Call("dashboard_runs", object)
PLUGINS: Call[Json] = Call("dashboard_plugins", object)

# Only a template reads these.
OVERVIEW = Call("dashboard_overview", object)
CHANGE_DIFF = Call("change_diff", object)
LOG_LINES = Call("run_log_lines", object)
LINE_HISTORY = Call("line_history", object)
SCOPE_BREAKS = Call("snapshot_scope_breaks", object)
SNAPSHOT_COMPARE = Call("snapshot_compare", object)
TEST_RESULT = Call("run_tests", object)
COMMAND_LIST = Call("command_list", object)
DUPLICATES = Call("find_duplicate_coverage_tests", object)
INCREMENTAL_REVIEW = Call("incremental_review", object)
COMPOSITE_SHOW = Call("composite_show", object)
COMPOSITE_INSIGHTS = Call("composite_insights", object)


@frozen
class Gap:
    path: str
    ranges: tuple[tuple[int, int], ...]
    why: str


@frozen
class Verification:
    verdict: Literal["failing", "untested", "thin", "unknown", "unconfirmed", "tested"]
    run_id: str
    snapshot_id: str | None = None
    gaps: tuple[Gap, ...] = ()


@frozen
class Latest:
    verification: Verification | None = None
    is_edited: bool = False
    running_id: str | None = None
    asked_base: str | None = None
    headline: str = ""


@frozen
class Import:
    source: str
    target: str


@frozen
class Dependencies:
    edges: tuple[Import, ...]


@frozen
class Access:
    configuration: object = None


RUN_REVIEW = Call("run_review", object)
LATEST = Call("verify_latest", Latest)
DEPENDENCIES = Call("snapshot_dependencies", Dependencies)
EVIDENCE_ACCESS = Call("evidence_access", Access)
