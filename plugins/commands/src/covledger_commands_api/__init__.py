"""The contract of the `commands` plugin."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from covledger.api import Context
    from covledger.api.services import Section


class Commands(Protocol):
    """The registered commands."""

    def summaries(self, context: "Context", *, detailed: bool) -> Sequence["Section"]:
        """The newest registration of each name, newest first."""
