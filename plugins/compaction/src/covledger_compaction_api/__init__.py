"""A project's compaction policy, and what compaction has done."""

from typing import Annotated, Any, Literal, Protocol

from attrs import asdict, field, frozen

from covledger.api import INLINE, Arg, Line, invalid_argument


@frozen
class CompactionPolicy:
    compaction_enabled: bool
    compaction_after_days: int
    compaction_interval_seconds: int
    compaction_batch_size: int


@frozen(kw_only=True)
class _Changes:
    compaction_enabled: Annotated[bool | None, Arg("Compact in the background.")] = None
    compaction_after_days: Annotated[int | None, Arg("The age at which a snapshot is compacted.", 1, 36500)] = None
    compaction_interval_seconds: Annotated[int | None, Arg("The time between background passes.", 1, 86400)] = None
    compaction_batch_size: Annotated[int | None, Arg("The most snapshots in one pass.", 1, 10_000)] = None


@frozen(kw_only=True)
class PolicyChange(_Changes):
    """The base of a request that may set the policy."""

    compaction: Annotated[_Changes | None, Arg("The same settings, nested.")] = None

    def changes(self) -> dict[str, Any]:
        given = {}
        for name, nested in asdict(self.compaction or _Changes()).items():
            if len(values := {nested, getattr(self, name)} - {None}) > 1:
                raise invalid_argument(f"{name} and compaction.{name} differ.", "Give one of them.")
            if values:
                given[name] = values.pop()
        return given


@frozen
class CompactionPass:
    """The bytes are those of the store's files on disk, before and after."""

    status: Literal["completed", "failed", "running"]
    trigger: Literal["request", "background"]
    at: str
    compacted_snapshots: int
    original_bytes: int
    compressed_bytes: int
    saved_bytes: int
    rewritten: bool
    """Whether the file was copied, which is what returns space."""
    error: str | None = None


@frozen
class CompactionDetail:
    policy: CompactionPolicy = field(metadata=INLINE)
    relational_snapshots: int
    """Those that are not compacted, the protected and the eligible among them."""
    protected_snapshots: int
    original_bytes: int
    """`compressed_bytes` and `saved_bytes` together."""
    compressed_bytes: int
    """The store's files now."""
    inventory_consistent: bool
    inventory_problems: tuple[str, ...]
    last_pass: CompactionPass | None


@frozen
class CompactionHealth:
    compaction_enabled: bool
    compacted_snapshots: int
    eligible_snapshots: int
    saved_bytes: int
    """Over all passes."""
    detail: CompactionDetail | None = field(metadata=INLINE)


class Compaction(Protocol):
    """A project's compaction policy and figures."""

    def health(self, *, detailed: bool) -> CompactionHealth:
        """The detail costs a check of every snapshot's references."""

    def describe(self, health: CompactionHealth) -> list[Line]: ...

    def configure(self, change: PolicyChange) -> None: ...
