"""Composite snapshots: what a command declares for one, and what its run and the reviews ask of them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from attrs import frozen

from covledger.api import Call

if TYPE_CHECKING:
    from covledger.api import Contents, Context, Provenance
    from covledger.api.services import Finding, ReviewRequest, Section


@frozen
class SourceAlias:
    path: str
    logical_source_id: str


@frozen
class Descriptor:
    """An artifact's part in a composite."""

    role: Literal["coverage", "inventory"] = "coverage"
    component_id: str | None = None
    package_variant: str | None = None
    language: str | None = None
    format: str | None = None
    inventory_artifact: str | None = None
    """From the command's folder, as artifacts' paths are."""
    logical_source_aliases: tuple[SourceAlias, ...] = ()
    toolchain_versions: Mapping[str, str] | None = None


@frozen
class Part:
    """An artifact that has a descriptor, as its run left it."""

    name: str
    path: Path
    descriptor: Descriptor
    state: Literal["fresh", "missing", "stale", "malformed"]
    error: str | None
    snapshot_id: str | None
    sha256: str | None


class Composites(Protocol):
    """A run's composite, and the reviews of one."""

    def descriptors(self, context: "Context", inventory: Path) -> Mapping[str, Descriptor]:
        """Those that an inventory lists for its reports, by their paths from the repository's top."""

    def check(self, context: "Context", descriptors: Mapping[str, Descriptor]) -> None:
        """Refuse descriptors, by their artifacts' paths, that no run could make a composite of."""

    def compose(
        self, context: "Context", cwd: Path, parts: Sequence[Part], provenance: "Provenance", since: "Contents"
    ) -> str:
        """Store a finished run's composite, and return its id. It raises only when there is no usable inventory."""

    def of_run(self, run_id: str) -> str | None: ...

    def summary(self, id: str) -> "Section":
        """Short enough for a run's status. It raises for an unknown id."""

    def review(self, context: "Context", request: "ReviewRequest") -> "Finding":
        """A review whose measurement, and baseline if it has one, are composites."""

    def compare(
        self, context: "Context", old: str, new: str, path: str | None, only_regressions: bool
    ) -> "Finding": ...


@frozen
class ListedComposite:
    id: str


COMPOSITE_LIST = Call("composite_list", tuple[ListedComposite, ...])
