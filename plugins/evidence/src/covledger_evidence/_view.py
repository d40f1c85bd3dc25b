"""An index file as its parts see it."""

import contextlib
import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from attrs import frozen

from covledger.api import Context, CovledgerError
from covledger_evidence_api import (
    Annotation,
    BusinessRules,
    CodeGraph,
    CodeHistory,
    EvidenceError,
    GraphReader,
    HistoryReader,
    IndexPart,
    IndexPlan,
)

from ._access import Scope
from ._planning import Depth
from ._recorded import RecordedShelf
from ._redaction import places_of, redact
from ._shelves import UNREADABLE, IndexFile, PartShelf

OWN, HEADER, FORMAT = "evidence", "header", 2
_HEAD = re.compile(r"^(?:HEAD|@)(?=[~^]|$)")
_PARTS: Mapping[str, Any] = {"graph": CodeGraph, "history": CodeHistory, "rules": BusinessRules}


@frozen
class PartHeader:
    version: str
    figures: dict[str, Any]
    summary: str
    gaps: tuple[str, ...]


@frozen
class Header:
    format: int
    build: str
    """Differs for each indexing, so that a cursor cannot outlive its index."""
    built_at: str
    tags: str
    depth: Depth
    plan: IndexPlan
    parts: dict[str, PartHeader]


def open_index(path: Path) -> tuple[IndexFile, Header] | None:
    """`None` if there is no index that this covledger can read."""
    with contextlib.suppress(*UNREADABLE):
        header = PartShelf(file := IndexFile.read_only(path), OWN).get(HEADER, Header)
        if header and header.format == FORMAT:
            return file, header
    return None


def read_header(scope: Scope) -> Header | None:
    opened = open_index(scope.index_file) if scope.index_file.exists() else None
    return opened[1] if opened else None


def loaded_parts(context: Context) -> dict[str, IndexPart]:
    """In the order of building."""
    return {name: part for name, protocol in _PARTS.items() if (part := context.optional(protocol))}


class View:
    def __init__(
        self, file: IndexFile, plan: IndexPlan, parts: Mapping[str, IndexPart], scope: Scope, context: Context
    ) -> None:
        self.plan, self.context, self.checkout = plan, context, context.checkout
        self.recorded = RecordedShelf(PartShelf(file, OWN))
        self._file, self._parts, self._scope = file, parts, scope
        self._readers: dict[str, object] = {}
        self.places = places_of([self.checkout.root, context.settings.home, Path.home()])

    def take_up(self, file: IndexFile) -> None:
        """A file that differs only in what was recorded. The graph, which is slow to load, stays."""
        self._file, self.recorded = file, RecordedShelf(PartShelf(file, OWN))
        self._readers = {name: reader for name, reader in self._readers.items() if name == "graph"}

    def reader(self, part: str) -> object:
        if part not in self._readers:
            if part not in self._parts:
                raise EvidenceError(
                    "unavailable", f"The index has no {part} of this version. Run `covledger evidence index`."
                )
            self._readers.setdefault(part, self._parts[part].open(self, PartShelf(self._file, part)))
        return self._readers[part]

    @functools.cached_property
    def graph(self) -> GraphReader:
        return cast(GraphReader, self.reader("graph"))

    @property
    def history(self) -> HistoryReader | None:
        return cast(HistoryReader, self.reader("history")) if "history" in self._parts else None

    def redact(self, text: str, *, code: bool = True) -> str:
        return redact(text, self.places, code=code)

    def annotations(self) -> Sequence[Annotation]:
        return self._scope.annotations()

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return self.checkout.output(*arguments, stdin=stdin)

    def resolve(self, revision: str) -> str:
        if len(revision) > 128 or revision.startswith("-") or re.search(r"[\x00-\x1f]", revision):
            raise EvidenceError("invalid_input", "A revision is at most 128 characters, and does not start with `-`.")
        # On a stale index, git's own HEAD~1 may be the very commit that HEAD stands for.
        revision = _HEAD.sub(self.plan.head, revision)
        if revision == self.plan.head:
            return revision
        # `:/text` runs to the end of its argument, so it takes no suffix. It always names a commit.
        name = revision if revision.startswith(":/") else f"{revision}^{{commit}}"
        with contextlib.suppress(CovledgerError):
            sha = self.git("rev-parse", "--verify", "--quiet", "--end-of-options", name).decode().strip()
            if not sha.startswith("^"):
                return sha
        raise EvidenceError("not_found", "That revision names no commit. history_search finds commits.")
