"""The code graph, as the index's other parts read it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from attrs import frozen

from .index import IndexPart, Query
from .recorded import Measured

if TYPE_CHECKING:
    from covledger.api import Context

T = TypeVar("T")


@frozen
class CodeFile:
    path: str
    blob: str
    status: Literal["indexed", "unsupported", "generated", "sensitive", "binary", "too_large", "error"]
    """With `error`, whatever could be read around the fault is still there, and may be incomplete."""
    language: str | None


@frozen
class Entity:
    """A node that a file defines, or the file itself."""

    id: str
    kind: str
    label: str
    qualified_name: str
    path: str
    start_line: int
    end_line: int
    body_line: int
    """The first line that runs only when it is called. For what cannot be called, its first line."""
    token_hash: int
    """Comments and spacing do not change it, unless a statement moves to another block."""
    grams: bytes
    """The distinct token 3-grams of its body without its own name, each hashed to four bytes. Empty under 10 tokens."""


@frozen
class NodeView:
    """An entity's edges, counted by kind."""

    incoming_kinds: Mapping[str, int]
    outgoing_kinds: Mapping[str, int]
    test_files: Sequence[str]
    """Those with a `tests` edge to its file."""


@frozen
class Analyser:
    """More work on each syntax tree, so that a blob is parsed once."""

    name: str
    wants: Callable[[str], bool]
    """By a file's path."""
    run: Callable[[str, bytes, Any], object]
    """(language, text in UTF-8, tree-sitter tree) -> what msgspec encodes. It runs in a forked process."""


class GraphReader(Protocol):
    """A commit without a snapshot raises `unavailable`."""

    def files(self, commit: str) -> Mapping[str, CodeFile]: ...

    def changes(self, old: str, new: str) -> Sequence[tuple[CodeFile | None, CodeFile | None]]:
        """The two sides of each path that differs."""

    def entities(self, files: Sequence[CodeFile]) -> Iterator[Sequence[Entity]]:
        """For each of `files`, which may be of different commits."""

    def parse(self, path: str, text: bytes) -> Sequence[Entity]:
        """Those of a text that no snapshot need have."""

    def is_core(self, path: str) -> bool:
        """Rather than a test, an example or a benchmark."""

    def analyses(self, name: str, files: Sequence[CodeFile], kind: type[T]) -> Iterator[T | None]:
        """An analyser's result for each."""

    def find(self, commit: str, name: str) -> Entity:
        """By id, qualified name, path or label. Raises `not_found` or `ambiguous`."""

    def view(self, commit: str, entity: Entity) -> NodeView: ...

    def body_lines(self, file: CodeFile, function: Entity, measured: Measured) -> Mapping[int, bool]:
        """Whether each line ran, of those that show that it was called. Empty if the measurement cannot tell."""

    def tests_of(self, file: CodeFile, function: Entity, measured: Measured) -> Collection[str]:
        """The named tests that called it."""

    def state(self, query: Query, commit: str) -> object:
        """A record of snapshot_id, projection, analysis, indexed_files, node_count and edge_count."""

    def edge_changes(self, before: str, after: str) -> tuple[int, int]:
        """How many were added, and removed."""


class CodeGraph(IndexPart, Protocol):
    """The code graph, as a part of the evidence index. Its `open` gives a `GraphReader`."""


class BusinessRules(IndexPart, Protocol):
    """The business rules, as a part of the evidence index."""

    def analyser(self, context: "Context", redact: Callable[[str], str]) -> Analyser: ...
