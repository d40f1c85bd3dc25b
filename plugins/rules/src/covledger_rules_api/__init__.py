"""What a language plugin tells the `rules` plugin, so that rules are read from its files."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from attrs import frozen

if TYPE_CHECKING:
    from .syntax import Syntax


@frozen
class RuleLanguage:
    """Yield it from `covledger_extensions`."""

    name: str
    """That of a `Language` with a grammar and a query. It serves its dialects too."""
    syntax: "Callable[[], Syntax]"
