"""A source as statements, whichever way it was read."""

from collections.abc import Callable, Hashable
from typing import Literal

from attrs import Factory, define


@define(eq=False)
class Statement:
    first: int
    last: int
    """With the statements inside it."""
    kind: Literal["statement", "function", "import", "conditional"] = "statement"
    parent: "Statement | None" = None
    depth: int = 0
    block: int = 0
    """The same for those that run one after another."""
    branch: int = 0
    """Which of its parent's blocks that is."""
    lines: list[int] = Factory(list)
    """Those with a token of its own. For a function, that is its signature."""
    inner: list["Statement"] = Factory(list)
    code: Callable[[], Hashable] = object
    """Equal for statements that differ only in layout, comments or types."""

    def around(self) -> list["Statement"]:
        """Itself and those that hold it, the innermost first."""
        found = [self]
        while parent := found[-1].parent:
            found.append(parent)
        return found

    def within(self) -> list["Statement"]:
        """All that it holds, in the order of the text."""
        found, left = list[Statement](), self.inner[::-1]
        while left:
            found.append(left.pop())
            left += found[-1].inner[::-1]
        return found


@define
class Statements:
    is_exact: bool
    """From a grammar. Otherwise it is a reading of brackets and operators, which knows no nesting."""
    all: list[Statement] = Factory(list)
    at: dict[int, list[Statement]] = Factory(dict)
    """Each line that holds code -> the statements that it is part of."""
    keywords: dict[int, Statement] = Factory(dict)
    """The lines that hold only a word such as `else`."""
    comments: dict[int, str] = Factory(dict)
