"""What `find_thin` returns."""

from collections.abc import Iterable
from typing import Literal, Self

from attrs import frozen

State = Literal["skipped", "deselected", "gone", "shadowed", "uncollected"]


@frozen
class Thin:
    id: str
    """Its present id, unless it is gone."""
    state: State
    location: str | None
    """`path:line` in the working tree, or its file alone if it is not written there, or `None` if that is gone too."""
    is_new: bool = False
    """The change adds it."""


@frozen
class Thinning:
    thin: tuple[Thin, ...] = ()
    renamed: tuple[tuple[str, str], ...] = ()
    """(old id, new id)."""
    removed_with_code: tuple[str, ...] = ()

    @classmethod
    def of(cls, thin: Iterable[Thin], renamed: Iterable[tuple[str, str]], removed: Iterable[str]) -> Self:
        ordered = sorted(dict.fromkeys(thin), key=lambda each: each.id)
        return cls(tuple(ordered), tuple(sorted(renamed)), tuple(sorted(removed)))
