"""The contract of the `commands` plugin."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from attrs import frozen

from covledger.api import Call, CovledgerError

if TYPE_CHECKING:
    from covledger.api import Context
    from covledger.api.services import Section


@frozen
class TestCommand:
    """The newest registration of a name, as far as running it as a suite goes."""

    id: str
    name: str
    command: str
    """With no place for arguments."""
    shell: str
    folder: str
    """From the checkout's top, with a final slash; empty for the top itself."""
    reports: tuple[str, ...]
    """The coverage reports that it writes, from `folder`."""
    others: tuple[str, ...]
    """Its other artifacts, among which may be JUnit files or folders of them."""
    hold: CovledgerError | None
    """Why it may not run yet."""


class Commands(Protocol):
    """The registered commands."""

    def summaries(self, context: "Context", *, detailed: bool) -> Sequence["Section"]:
        """The newest registration of each name, newest first."""

    def test_commands(self, context: "Context") -> Sequence[TestCommand]:
        """Those that run in the caller's checkout."""

    def hold(self, context: "Context", command: str, folder: Path) -> CovledgerError | None:
        """Why a command of the project's own may not run yet. It is then registered, for a person to approve."""


@frozen
class ImportCounts:
    configured: int = 0
    ingested: int = 0


@frozen
class RunImports:
    coverage_ingest: ImportCounts | None = None
    """Of a registered command's run."""


RUN_IMPORTS = Call("run_review", RunImports)
