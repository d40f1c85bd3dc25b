"""The contract of the `commands` plugin."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from attrs import frozen

from covledger.api import Call

if TYPE_CHECKING:
    from covledger.api import Context
    from covledger.api.services import Section


class Commands(Protocol):
    """The registered commands."""

    def summaries(self, context: "Context", *, detailed: bool) -> Sequence["Section"]:
        """The newest registration of each name, newest first."""


@frozen
class ImportCounts:
    configured: int = 0
    ingested: int = 0


@frozen
class RunImports:
    coverage_ingest: ImportCounts | None = None
    """Of a registered command's run."""


RUN_IMPORTS = Call("run_review", RunImports)
