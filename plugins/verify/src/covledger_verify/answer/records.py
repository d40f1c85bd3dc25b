"""What a verification is asked, and what it answers. Both are stored as JSON with its run."""

from typing import Literal, final

from attrs import field, frozen

from covledger.api import TEXT_ONLY, Waiver

Verdict = Literal["failing", "untested", "thin", "unknown", "unconfirmed", "tested"]
Why = Literal[
    "module_never_imported",
    "function_never_called",
    "branch_not_taken",
    "skipped_test",
    "failing_test",
    "not_run",
    "expected_failure",
    "never_loaded",
    "excluded_without_reason",
    "not_checked",
]
Ranges = tuple[tuple[int, int], ...]


@frozen
class Plan:
    base: str | None
    full: bool
    python: str | None
    quick: bool = False
    no_mutants: bool = False
    shard: tuple[int, int] | None = None
    """Its number from 1, and how many there are."""
    merge: bool = False
    shard_dir: str | None = None


@frozen
class Place:
    path: str
    ranges: Ranges
    deleted: bool | None = None
    """Lines were removed here."""


@frozen
class Failing:
    id: str
    kind: str
    message: str
    location: str | None
    changed_lines: tuple[Place, ...]
    """Those that it ran, the likeliest cause first."""
    flaky: bool | None = None
    untraced: bool | None = None
    """Its runner does not say what each test ran, so `changed_lines` has only those in its traceback."""
    whole_only: bool | None = None
    """It passed when it ran apart from the rest of its suite."""
    same_as: str | None = None
    """The first failure with the same cause."""
    alike: int | None = None
    """How many more have its cause."""


@frozen
class Fault:
    """One that no test noticed."""

    path: str
    line: int
    original: str
    replacement: str


@frozen
class Gap:
    path: str
    ranges: Ranges
    function: str | None
    why: Why
    nearest_test: str | None
    deletion: bool | None = None
    """Code was deleted here, where no test comes."""
    survivor: Fault | None = None
    weakened: bool | None = None
    """The change takes an assertion from `nearest_test`, or loosens one."""


@frozen
class Statements:
    """Those that were to be broken."""

    checked: int
    not_checked: int
    not_judged: int


@frozen
class Remarked:
    """What another plugin has found."""

    check: str
    message: str
    location: str | None
    verdict: Verdict | None


@frozen
class ThinTest:
    id: str
    state: str
    location: str | None = None
    new: bool | None = None
    """The change adds it."""


@frozen
class Selected:
    ran: int
    total: int
    reason: str
    carried: int = 0
    """Tests whose result and coverage are an earlier run's."""
    files: int = 0
    """The test files that those which ran are in."""


@frozen
class Totals:
    covered_lines: int
    total_lines: int
    covered_branches: int | None
    total_branches: int | None


@frozen
class Tree:
    """The working tree that an answer is of."""

    digest: str
    outputs: tuple[str, ...]
    """The files that its tests write, which the digest leaves out."""


@final
@frozen(kw_only=True)
class Verification:
    verdict: Verdict
    next: str | None
    run_id: str
    selection: Selected
    reasons: tuple[str, ...] = ()
    """What failed outside any test, or is not known."""
    empty: bool = False
    pending: bool | None = None
    shard: str | None = None
    """Such as `1/4`, if only that part ran. Only the merge judges the change."""
    base: str | None = None
    checkout: str | None = None
    """The one that was judged, if the repository has several."""
    changed_lines: int = 0
    """Those that can run."""
    untested_lines: int = 0
    statements: Statements | None = None
    """Without it, only that the lines ran is known."""
    failure_count: int = 0
    """With the old ones."""
    old_failure_count: int = 0
    waiver_count: int = 0
    not_measured: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    snapshot_id: str | None = None
    coverage: Totals | None = None
    failures: tuple[Failing, ...] = ()
    old_failures: tuple[Failing, ...] = ()
    """Those that the stored run of the base has too."""
    gaps: tuple[Gap, ...] = ()
    thin: tuple[ThinTest, ...] = ()
    lost: tuple[Place, ...] = ()
    advice: tuple[Fault, ...] = ()
    """Faults that went unnoticed in statements that are otherwise checked."""
    findings: tuple[Remarked, ...] = ()
    waivers: tuple[Waiver, ...] = ()
    """Those that the change adds come first."""
    flaky: tuple[str, ...] | None = None
    """The tests that have both passed and failed on these files."""
    document: str | None = None
    """What the command prints for `--markdown`, `--github` or `--sarif`."""
    tree: Tree | None = field(default=None, metadata=TEXT_ONLY)

    @property
    def status(self) -> Literal["passed", "failed"]:
        """As a run."""
        return "passed" if self.verdict in ("tested", "unconfirmed") else "failed"

    @property
    def marks(self) -> tuple[str, ...]:
        return tuple(mark for mark, found in (("flaky", self.flaky), ("thin", self.thin)) if found)

    @property
    def has_only_run(self) -> bool:
        """Whether it is well so far, with no mutants to say more."""
        return self.verdict in ("tested", "unconfirmed") and self.changed_lines > 0 and self.statements is None
