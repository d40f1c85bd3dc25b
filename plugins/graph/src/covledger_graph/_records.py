"""What the graph keeps on its shelf. They are msgspec structs, since a server decodes hundreds of thousands."""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from msgspec import Struct

FORMAT = 6
MOST_FILES, MOST_BYTES, BUCKETS, HUBS = 25_000, 2 << 20, 64, 25
CATALOGUE = "catalogue"
PARAMETER = "\x01"
"""Between a function's key and the name of a parameter."""
CALLABLE = frozenset(("function", "method", "constructor", "test"))
CLASSES = frozenset(("class", "interface", "struct", "enum", "union", "type", "object"))
STRUCTURAL = frozenset(("defines", "exports", "records_decision", "tests"))
"""Kinds of edge that do not say that one piece of code uses another."""
Status = Literal["indexed", "unsupported", "generated", "sensitive", "binary", "too_large", "error"]
Span = tuple[int, int, int, int]


class Record(Struct, array_like=True, frozen=True, gc=False):
    pass


class Definition(Record, frozen=True):
    key: str
    """`Outer::name`, and after a NUL its ordinal among equals. The file's own is empty, and comes first."""
    kind: str
    name: str
    parent: str
    span: Span
    body_line: int
    token_hash: int


class Use(Record, frozen=True):
    owner: str
    kind: str
    """A kind of edge, or what may turn out to be a call: `reads` of a property, `raises` of a class, or `implies`
    of a special method. `passes` gives no edge, only `arguments`."""
    chain: str
    """See `_extraction.chains`."""
    arity: int
    span: Span
    arguments: tuple[tuple[str, str], ...] = ()
    """(position or keyword, chain)"""


class Interface(Record, frozen=True):
    """All of a file that the linking of others may depend on."""

    language: str
    names: dict[str, list[str]]
    """`Outer::name` -> chains. Also `*` (whole imports), `^` (bases), `+` (constructors), `(` (result),
    `)` (the names of positional parameters), `.` (a method that is given its object), a parameter's default, and
    `[N`, the places and chains of a list or map that is written out."""
    symbols: dict[str, tuple[str, int]]
    """Key -> (kind, which may be `property`; number of parameters, or -1)."""


class Extract(Record, frozen=True):
    """Of one blob, wherever it lies."""

    status: Status
    language: str | None = None
    definitions: tuple[Definition, ...] = ()
    lines: dict[int, str] = {}
    """Redacted excerpts."""
    uses: bytes = b""
    interface: bytes = b""
    """These two are encoded apart, since only linking reads them."""


class Link(Record, frozen=True):
    source: int
    target: int
    kind: str
    reason: int
    """An index into `REASONS`."""
    home: str
    """The target's file. Empty for a reference."""
    span: Span
    rivals: tuple[int, ...] = ()

    @property
    def trust(self) -> str:
        return REASONS[self.reason][0]

    @property
    def id(self) -> str:
        return edge_id(self.source, self.target, self.kind)


def edge_id(source: int, target: int, kind: str) -> str:
    fields = f"{kind}\0node:{source:016x}\0node:{target:016x}"
    return f"edge:{hashlib.sha256(fields.encode()).hexdigest()[:16]}"


REASONS = (
    ("extracted", "as written"),
    ("inferred", "by following scopes, imports and types"),
    ("inferred", "which constructs its class"),
    ("inferred", "by name alone"),
    ("inferred", "which is passed or stored for it to use"),
    ("inferred", "which the language calls for it"),
    ("extracted", "which is not among the indexed files"),
    ("ambiguous", "one of several definitions of that name"),
    ("ambiguous", "if the receiver is of that subtype"),
    ("ambiguous", "perhaps: the receiver's type is unknown"),
    ("ambiguous", "which could not be resolved"),
    ("observed", "since a test ran both, and no other caller that is known"),
    ("observed", "as measured, by calls that the source does not show"),
)
WRITTEN, FOLLOWED, CONSTRUCTS, NAMED, PASSED, IMPLIED, OUTSIDE = range(7)
SEVERAL, OVERRIDES, GUESSED, UNRESOLVED, OBSERVED, OBSERVED_BY_TEST = range(7, len(REASONS))


class Linked(Record, frozen=True):
    """One file's nodes and outgoing edges in one or more snapshots."""

    ids: list[int]
    token_hashes: list[int]
    """Both in the order of its definitions."""
    links: list[Link]
    references: dict[int, tuple[str, str]]
    """Id -> (kind, label)"""


def ties(path: str, linked: Linked, is_core: Callable[[str], bool]) -> Iterator[tuple[Link, int, int]]:
    """The sure uses within the project's own code, each with the ends whose degree it raises, or 0."""
    if not is_core(path):
        return
    homes = {home for home in {link.home for link in linked.links} if home and is_core(home)}
    for link in linked.links:
        if link.home in homes and link.reason < SEVERAL:
            source = 0 if link.source == linked.ids[0] else link.source
            if link.kind not in STRUCTURAL:  # An import ties two files, but makes neither a hub.
                yield link, source, 0 if link.kind == "imports" else link.target
            elif link.kind == "defines" and source:
                yield link, source, 0


class Entry(Record, frozen=True):
    blob: str
    status: Status
    language: str | None = None
    linked: str = ""
    """The key of its `Linked`, if it was parsed."""
    marks: bytes = b""
    """Of its nodes' ids and labels and its edges' targets, so that a look-up reads only the files that may match."""


class Cluster(Record, frozen=True):
    label: str
    member_count: int
    hubs: list[int]
    bridges: list[int]
    score: int


class Outline(Record, frozen=True):
    clusters: list[Cluster]
    """The largest."""
    cluster_count: int
    hubs: list[tuple[int, str, int]]
    bridges: list[tuple[int, str, int]]
    """(node, its file, its degree)"""


class Snapshot(Record, frozen=True):
    buckets: list[str]
    """Keys of maps from path to `Entry`."""
    references: str
    communities: str
    """Keys of the reference nodes' ids, and of a map from path to community label."""
    outline: Outline
    statuses: dict[str, int]
    node_count: int
    edge_count: int
    truncated: bool


class Catalogue(Record, frozen=True):
    snapshots: dict[str, str] = {}
    """Commit -> snapshot id, which is its key."""
    unswept: int = 0


def suffix(path: str) -> str:
    _, dot, end = path.rpartition("/")[2].rpartition(".")
    return dot + end.lower() if dot else ""


def unit(path: str, blob: str) -> str:
    """What an extract is of. The keys of its records end with it."""
    return blob + suffix(path)


def extract_key(path: str, blob: str) -> str:
    return f"x {unit(path, blob)}"


def grams_key(path: str, blob: str) -> str:
    return f"g {unit(path, blob)}"


def analysis_key(analyser: str, path: str, blob: str) -> str:
    return f"a {analyser} {unit(path, blob)}"


def qualified(path: str, key: str) -> str:
    return f"{path}::{key.partition(chr(0))[0]}" if key else path


def node_id(path: str, key: str, kind: str) -> int:
    fields = f"{path}\0{kind}\0{qualified(path, key)}\0{key.partition(chr(0))[2] or 0}"
    return int.from_bytes(hashlib.sha256(fields.encode()).digest()[:8])


def shown(node: int) -> str:
    return f"node:{node:016x}"


def mark(text: str) -> bytes:
    return zlib.crc32(text.encode(errors="replace")).to_bytes(4)


def name_key(name: str) -> str:
    """A map's key that is text, which may be secret."""
    return "s" + mark(name).hex()


def marks(texts: Iterable[str]) -> bytes:
    return b"".join(sorted(set(map(mark, texts))))
