"""What a language plugin may tell the code graph, beyond its grammar and query."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from attrs import frozen

if TYPE_CHECKING:
    from .semantics import Semantics


@frozen
class GraphLanguage:
    """Yield it from `covledger_extensions`."""

    name: str
    """That of a `Language`. It serves its dialects too."""
    semantics: "Callable[[], Semantics]"
