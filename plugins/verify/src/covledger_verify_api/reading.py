"""What a language's plugin tells `verify` about the tests written in a file, and about its runners' ids."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from attrs import Factory, frozen

if TYPE_CHECKING:
    from tree_sitter import Node

    from covledger.api import Source

OFF = "off"
"""The mark of a test that cannot run anywhere. Any other may depend on a condition."""
FAILING = "failing"
"""The mark of a test that is expected to fail."""
PLANNED = "planned"
"""The mark of a title that stands for a test yet to be written. It goes with `OFF`."""

_WORD = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|(?:#|// ).*|[\w$]+|!=|[<>]=?|-(?=\d)""")


@frozen(eq=False, kw_only=True)
class Written:
    """A test, or a function that might have been one."""

    names: tuple[str, ...]
    """Those of the groups around it, then its own."""
    line: int
    extent: range
    """Its lines, with its decorators."""
    words: tuple[str, ...]
    """The names and literals of its body."""
    groups: tuple[int, ...] = ()
    """The first line of each group around it."""
    marks: frozenset[str] = frozenset()
    """Whatever may skip it or excuse its failure, here or around it. That of one case is `[case]`."""
    tags: frozenset[str] = frozenset()
    """The labels by which a project's configuration may leave it out."""
    collected: bool = True
    """By the runners' default naming rules."""
    is_due: bool = True
    """A run that lacks it has missed it. Not so for a helper, an abstract class's test, or another tool's."""
    cases: tuple[str, ...] | None = ()
    """Its parameter sets, or `None` if they are computed."""
    pattern: re.Pattern[str] | None = None
    """What its full title looks like, if that has placeholders."""


@frozen
class Definition:
    name: str
    owner: str | None
    """Its class."""
    first: int
    last: int


@frozen
class Listing:
    """What the text of a source or a test file says."""

    tests: tuple[Written, ...]
    definitions: tuple[Definition, ...] = ()
    imports: Mapping[str, str] = Factory(dict)
    """A local name -> the last part of the module that it comes from, empty for one such as `..`."""
    shadowed: tuple[Written, ...] = ()
    """Tests whose name a later definition takes. They are not among `tests`."""

    @cached_property
    def by_title(self) -> Mapping[str, Written]:
        """By their names, joined with spaces."""
        return {" ".join(each.names): each for each in reversed(self.tests)}


@frozen
class Found:
    """A runner's id, taken apart."""

    names: tuple[str, ...]
    written: Written | None
    case: str
    """What tells it from the other cases of its function, such as `[eur]`."""


class Reader:
    """The defaults read no file, and take ids for `path::group::name[case]`."""

    hides_expected_failures = False
    """Its runners report a test that is marked `FAILING` as passed."""

    def read(self, source: "Source") -> Listing | None:
        """`None` for a text that cannot be read."""
        return None

    def collects(self, path: str) -> bool:
        """Whether its runners look for tests in such a file unless they are told otherwise."""
        return False

    def find(self, id: str, listing: Listing) -> Found:
        name, mark, case = (id.partition("::")[2] or id).partition("[")
        names = tuple(name.split("::"))
        return Found(names, listing.by_title.get(" ".join(names)), mark + case)

    def id(self, path: str, names: tuple[str, ...], examples: Mapping[str, str]) -> str:
        """The id of a test that no run has named. `examples` has a real id for each test file of the language."""
        folders = [""]
        for file, example in examples.items():
            start = example.partition("::")[0]
            if file.endswith(start) and path.startswith(folder := file.removesuffix(start)):
                folders.append(folder)
        return f"{path.removeprefix(max(folders, key=len))}::{'::'.join(names)}"

    def scopes(self, id: str) -> Iterator[str]:
        """The ids that a runner gives to the groups, file and folders around a test, when one fails or is skipped."""
        path, _, names = id.partition("::")
        groups = names.partition("[")[0].split("::")[:-1]
        for count in range(len(groups), -1, -1):
            yield "::".join([path, *groups[:count]])
        while "/" in path:
            path = path.rpartition("/")[0]
            yield path
        yield "."


@frozen
class Reading:
    """An extension, which a language's plugin yields."""

    name: str
    """The `family` of its languages."""
    create: Callable[[], Reader]


def words(text: str, common: frozenset[str] = frozenset()) -> tuple[str, ...]:
    """Names and literals, the same under any formatter. A string keeps its opening quote.

    `common` are those that every test has, which would make unrelated tests look alike.
    """
    found = (word for word in _WORD.findall(text) if word[0] not in "#/" and word not in common)
    return tuple(f'"{word[1:-1]}' if word[0] in "'\"" else word for word in found)


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode() if node else ""


def lines_of(node: "Node") -> range:
    return range(node.start_point[0] + 1, node.end_point[0] + 2)


def parts_of(node: "Node | None") -> list["Node"]:
    """Its named children, without comments."""
    return [each for each in node.named_children if each.is_error or not each.is_extra] if node else []
