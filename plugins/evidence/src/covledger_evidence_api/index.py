"""The evidence index, and what a plugin implements to be a part of it."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol, TypeVar

from attrs import frozen

from covledger.api import Arg

if TYPE_CHECKING:
    from covledger.api import Context, CovledgerError

    from .code import Analyser, GraphReader
    from .origins import HistoryReader
    from .recorded import Annotation, Recorded

T = TypeVar("T")
DETAIL: Mapping[str, str] = {"brief": "left out"}
"""A field's metadata: only a call that gives a `limit` shows it."""
WHOLE: Mapping[str, str] = {"brief": "whole"}
"""A field's metadata: its record keeps its details in a brief answer."""
ErrorCode = Literal[
    "invalid_input",
    "permission_denied",
    "not_found",
    "ambiguous",
    "unavailable",
    "stale_index",
    "bounded_no_path",
    "timeout",
    "cancelled",
    "query_failed",
    "too_large",
    "internal",
]

_SENSITIVE = re.compile(
    r"(?:^|/)(?:\.env(?:\.[^/]*)?|\.npmrc|\.pypirc|\.netrc|\.dockercfg|id_rsa|id_ed25519|credentials(?:\.json)?"
    r"|secrets\.(?:ya?ml|json)|terraform\.tfstate(?:\.[^/]*)?|[^/]*\.(?:pem|key|p12|pfx|jks|keystore))$"
    r"|(?:^|/)(?:\.ssh|\.aws|\.kube)/",
    re.IGNORECASE,
)
# Source of such a name handles secrets, and is read like any other.
_SENSITIVE_DATA = re.compile(r"(?i)service[-_]account[^/]*$|(?:^|/)secrets/.")
_SOURCE = re.compile(r"(?i)\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|scala|swift|rb|php|cs|[ch](?:pp|xx)?|cc|hh)$")
_VENDORED = re.compile(r"(?:^|/)(?:node_modules|vendor|\.venv|site-packages)/")
_GENERATED = re.compile(r"(?:^|/)(?:target|dist|build|out|coverage|\.next|\.turbo)/|\.(?:min\.js|generated\.ts|g\.cs)$")


def path_policy(path: str) -> Literal["sensitive", "vendored", "generated"] | None:
    """Why a file is never parsed. A vendored file counts as generated too."""
    if _SENSITIVE.search(path) or (_SENSITIVE_DATA.search(path) and not _SOURCE.search(path)):
        return "sensitive"
    return "vendored" if _VENDORED.search(path) else "generated" if _GENERATED.search(path) else None


def evidence_id(kind: str, *fields: object) -> str:
    digest = hashlib.sha256("\0".join(map(str, fields)).encode(errors="surrogatepass"))
    return f"{kind}:{digest.hexdigest()[:16]}"


class EvidenceError(Exception):
    """A refusal of the evidence server. Its message says what to do instead."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(message)
        self.code = code


@frozen
class Tag:
    name: str
    commit: str
    annotated: bool
    tagged_at: str
    """RFC 3339 in UTC. For a lightweight tag, its commit's time."""


@frozen
class IndexPlan:
    head: str
    releases: tuple[Tag, ...]
    """Every release tag of a commit, whether or not the head reaches it."""
    commits: tuple[str, ...]
    """Those that get a snapshot, ancestors first: the newest of the head's first-parent chain, and releases."""
    shallow: bool


class Shelf(Protocol):
    """One part's records in the index. A value is whatever msgspec encodes; `msgspec.Raw` is MessagePack already."""

    def get(self, key: str, kind: type[T]) -> T | None: ...

    def many(self, keys: Iterable[str], kind: type[T]) -> dict[str, T]:
        """Those that exist. A query costs about a millisecond, so ask for many at once."""

    def names(self) -> Collection[str]:
        """Every key."""


class Draft(Shelf, Protocol):
    """The shelf of the index being built. It starts with the records of the last one."""

    def put(self, key: str, value: object) -> None: ...

    def drop(self, keys: Iterable[str]) -> None: ...


class Index(Protocol):
    @property
    def context(self) -> "Context":
        """For the languages and other records that the loaded plugins declare."""

    @property
    def plan(self) -> IndexPlan: ...

    @property
    def recorded(self) -> "Recorded": ...

    @property
    def graph(self) -> "GraphReader":
        """The graph is built first, so the other parts may use it while they build."""

    @property
    def history(self) -> "HistoryReader | None":
        """For queries, where the index has it."""

    def redact(self, text: str, *, code: bool = True) -> str:
        """Text that is fit to store and to search. Redact before cutting. It works in a forked process."""

    def annotations(self) -> "Sequence[Annotation]":
        """Oldest first, as they are now: they need no indexing."""

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """The output of a git command that only reads."""

    def resolve(self, revision: str) -> str:
        """The commit that a caller's revision names, or an `EvidenceError`. HEAD is the indexed head."""


class Indexing(Index, Protocol):
    @property
    def analysers(self) -> "Sequence[Analyser]": ...

    def progress(self, stage: str, done: int, total: int, /) -> None: ...


class Query(Protocol):
    """One call. Gaps and links collect here, and the server adds them to the answer.

    A call without a `limit` is brief: its handler runs again with a smaller page, until the answer fits.
    """

    truncated: bool
    is_brief: bool

    def most(self, count: int, *, for_each: float = 1) -> int:
        """The room for a list beside the page: `count`, but in a brief answer only `for_each` of the page's size."""

    def after_page(self, items: Sequence[T]) -> Sequence[T]:
        """What later pages hold."""

    def beside_page(self, items: Sequence[T], *, for_each: float) -> Sequence[T]:
        """This page's share of a second list. With a limit, the first page has all of it."""

    def page(self, items: Sequence[T]) -> Sequence[T]:
        """The part that the request's limit and cursor choose. It sets `next_cursor` and `truncated`."""

    def gap(self, code: str, sentence: str) -> None: ...

    def link(self, kind: str, id: str) -> None:
        """Name a resource."""

    def is_late(self) -> bool:
        """Whether most of its time is spent, so that a search which the answer can do without should end."""

    def check(self) -> None:
        """Raises once the call has timed out or been cancelled. Call it in long loops."""


@frozen(kw_only=True)
class Limited:
    """The base of every tool's input."""

    limit: Annotated[int | None, Arg("For whole records, this many. Default: brief ones, within 4 KB.", 1, 100)] = None


@frozen(kw_only=True)
class Paged(Limited):
    """The base of a paged tool's input."""

    cursor: Annotated[str | None, Arg("next_cursor of the previous page, with the same other arguments.")] = None


@frozen
class Found:
    data: object
    """An attrs record."""
    summary: str
    """One line, which opens the answer's text."""


@frozen
class EvidenceTool:
    name: str
    summary: str
    input: type
    """As an operation's. A trailing underscore is dropped from a name, as in `from_`."""
    handler: Callable[[Any, Query, Any], Found]
    """Given what the part's `open` returned, the call, and the input. Four may run at once."""


@frozen
class EvidenceResource:
    kind: str
    summary: str
    read: Callable[[Any, Query, str], Found]
    listed: Callable[[Any], Iterable[tuple[str, str]]] | None = None
    """(id, title) of those to list. Without it, the kind has only its template."""


@frozen
class PartStatus:
    figures: object
    """An attrs record, whose fields join the part's `freshness` in every answer. Keep it small."""
    summary: str
    gaps: Sequence[str] = ()
    """Of the whole part, as `code: sentence`."""


class IndexPart(Protocol):
    """Declare one as a stateless `Service`."""

    def version(self, context: "Context") -> str:
        """Whatever its records depend on besides the repository. When it changes, the index is built afresh."""

    def tools(self) -> Sequence[EvidenceTool]: ...

    def resources(self) -> Sequence[EvidenceResource]: ...

    def build(self, context: "Context", job: Indexing, shelf: Draft) -> PartStatus:
        """Bring the shelf up to `job.plan`, doing only what is new, and drop what is no longer needed."""

    def open(self, index: Index, shelf: Shelf) -> object:
        """What its handlers read from. It must be quick; if the result has `warm`, a server calls that as it starts."""


class CodeHistory(IndexPart, Protocol):
    """The history, as a part of the evidence index. Its `open` gives a `HistoryReader`."""


class Evidence(Protocol):
    """The index of a call's checkout, for its owner: access need not be enabled, and no call is audited or timed."""

    def index(self, context: "Context", *, commits: int | None = None, releases: int | None = None) -> None: ...

    def ask(self, context: "Context", tool: str, arguments: Mapping[str, object]) -> dict[str, Any]:
        """The envelope. A refusal raises `EvidenceError`."""

    def tell(self, context: "Context", tool: str, arguments: Mapping[str, object]) -> str:
        """The same answer's text."""

    def read(self, context: "Context", kind: str, id: str) -> dict[str, Any]: ...

    def annotate(self, context: "Context", annotation: "Annotation") -> None: ...

    def revision(self, context: "Context") -> object:
        """A value that changes with the index, its access and its audit."""

    def back_up(self, context: "Context", file: Path) -> None:
        """Write every checkout's annotations to a new file, if there can be any. An index is derived, and left out."""

    def restore(self, context: "Context", file: Path, repo_key: str | None) -> int:
        """Add the annotations that one repository, or every one, lacks, and count them. It enables no access."""

    def forget(self, context: "Context", repo_key: str) -> None:
        """Delete the indexes, annotations and audit of a repository's checkouts."""

    def problems(self, context: "Context") -> "Sequence[CovledgerError]":
        """Reads the annotations and every index whole."""
