"""From a tool's arguments or a resource's id to a redacted, bounded envelope."""

import contextlib
import gc
import json
import logging
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from covledger.api import Context, CovledgerError, quote, shape_of, to_json
from covledger_evidence_api import EvidenceError, Found, Limited, Paged

from . import _own
from ._access import Scope
from ._planning import refs
from ._queries import PAGE_SIZE, Call, make_uri
from ._redaction import MARKER, MAX_EXCERPT_BYTES, clean, redact
from ._shelves import UNREADABLE, IndexFile
from ._showing import as_text, drop_details
from ._view import OWN, Header, View, loaded_parts, open_index

log = logging.getLogger("covledger")
LIMITS = {
    "defaultPageSize": PAGE_SIZE,
    "maxPageSize": 100,
    "maxGraphNodes": 240,
    "maxGraphEdges": 480,
    "maxHops": 8,
    "maxEvidenceIds": 32,
    "maxExcerptBytes": MAX_EXCERPT_BYTES,
    "maxResponseBytes": 256 << 10,
}
_MOST_LISTED, _LONGEST_TEXT, _AROUND_BYTES = 100, 4096, 3000
BRIEF_BYTES, _ENVELOPE_BYTES = 4000, 1200
# A call waits that long for a run's results. An older sign is that of a process which was killed.
_REFRESH_WAIT_SECONDS, _REFRESH_SECONDS = 3, 120
_FIGURES: Mapping[str, dict[str, Any]] = {
    "graph": {"snapshot_id": None, "indexed_files": 0, "node_count": 0, "edge_count": 0, "truncated": False},
    "history": {"checkpoint_count": 0, "event_count": 0, "coverage": None},
}


@frozen
class Answered:
    envelope: dict[str, Any]
    text: str
    size: int


@frozen
class _Opened:
    identity: object
    header: Header
    view: View


class Answerer:
    """It never writes, and takes up a new index at the first call after a swap."""

    def __init__(self, context: Context, scope: Scope) -> None:
        self._context, self.scope, self._parts = context, scope, loaded_parts(context)
        self._versions = {name: part.version(context) for name, part in self._parts.items()}
        tools = [(name, part.tools()) for name, part in self._parts.items()] + [(OWN, _own.TOOLS)]
        resources = [(OWN, _own.RESOURCES), *((name, part.resources()) for name, part in self._parts.items())]
        self.tools = {each.name: (part, each) for part, declared in tools for each in declared}
        self.resources = {each.kind: (part, each) for part, declared in resources for each in declared}
        self._opened: _Opened | None = None
        self._warmed: _Opened | None = None
        self._lock = threading.Lock()

    def tool(self, call: Call, root: Path, name: str, arguments: Mapping[str, object]) -> Answered:
        if name not in self.tools:
            raise EvidenceError(
                "invalid_input", f"There is no tool {quote(name)}. {self._context.registry.missing()}".strip()
            )
        part, tool = self.tools[name]
        with _explained():
            request = shape_of(tool.input).parse(dict(arguments))
            _check_sizes(arguments)
            self._await_refresh()
            opened = self._open(root)
            if isinstance(request, Paged):
                bound = self.scope.repo_id, name, evolve(request, limit=0, cursor=None)
                call.position(bound, opened.header.build, request.cursor)
            limit = request.limit if isinstance(request, Limited) else None
            fresh, call.is_brief = freshness(opened.header, *refs(opened.view.checkout)), limit is None

            def answer(size: int) -> Answered:
                call.begin(size)
                heading = {"operation": name}
                return self._answer(call, opened, fresh, part, heading, lambda own: tool.handler(own, call, request))

            return answer(limit) if limit else _fitted(answer)

    def resource(self, call: Call, root: Path, kind: str, id: str) -> Answered:
        if kind not in self.resources:
            raise EvidenceError(
                "not_found", f"There is no such kind of resource. The kinds are: {', '.join(self.resources)}."
            )
        (part, resource), name = self.resources[kind], {"resource": {"kind": kind, "id": id}}
        with _explained():
            self._await_refresh()
            opened = self._open(root)
            fresh = freshness(opened.header, *refs(opened.view.checkout))
            answered = self._answer(call, opened, fresh, part, name, lambda own: resource.read(own, call, id))
        # A resource takes no cursor; its tool gives the further pages.
        answered.envelope["data"]["data"].pop("next_cursor", None)
        return answered

    def listed(self, root: Path) -> Iterator[tuple[str, str, str]]:
        """(URI, title, description)"""
        with _explained():
            view = self._open(root).view
            for kind, (part, resource) in self.resources.items():
                found = list(resource.listed(None if part == OWN else view.reader(part))) if resource.listed else []
                for id, title in found[:_MOST_LISTED]:
                    if view.redact(id) == id:
                        yield make_uri(self.scope.repo_id, kind, id), clean(title, "title"), resource.summary

    @property
    def is_cold(self) -> bool:
        return self._opened is not self._warmed

    def warm(self, root: Path) -> None:
        """For a server: have the parts load what they keep in memory, once for each index."""
        with contextlib.suppress(EvidenceError), _explained():
            if self._warmed is (opened := self._open(root)):
                return
            self._warmed, view = opened, opened.view
            gc.unfreeze()
            gc.collect()
            for part in self._parts:
                getattr(view.reader(part), "warm", lambda: None)()
            # What was loaded stays, and walking it in each collection would stall calls.
            gc.freeze()

    def _is_refreshing(self) -> bool:
        try:
            return time.time() - self.scope.refreshing_file.stat().st_mtime < _REFRESH_SECONDS
        except OSError:
            return False

    def _await_refresh(self) -> None:
        deadline = time.monotonic() + _REFRESH_WAIT_SECONDS
        while self._is_refreshing() and time.monotonic() < deadline:
            time.sleep(0.02)

    def _open(self, root: Path) -> _Opened:
        again = "Run `covledger evidence index` in the repository."
        with self._lock:
            try:
                about = self.scope.index_file.stat()
            except OSError:
                raise EvidenceError("unavailable", f"The repository has no index. {again}") from None
            identity = about.st_ino, about.st_mtime_ns
            if self._opened is None or self._opened.identity != identity:
                if (found := open_index(self.scope.index_file)) is None:
                    raise EvidenceError("unavailable", f"The index is damaged, or of another version. {again}")
                file, header = found
                self._opened = _Opened(identity, header, self._view(root, file, header))
            return self._opened

    def _view(self, root: Path, file: IndexFile, header: Header) -> View:
        built, last = _versions(header), self._opened
        if last and (last.header.plan, _versions(last.header)) == (header.plan, built):
            last.view.take_up(file)
            return last.view
        parts = {name: part for name, part in self._parts.items() if built.get(name) == self._versions[name]}
        self._context.select(str(root))
        return View(file, header.plan, parts, self.scope, self._context)

    def _answer(
        self,
        call: Call,
        opened: _Opened,
        fresh: dict[str, Any],
        part: str,
        heading: dict[str, Any],
        ask: Callable[[Any], Found],
    ) -> Answered:
        call.check()
        if stale := fresh["history"]["stale"]:
            call.gap(
                "stale_index",
                "HEAD or the tags have changed since the index was built. `covledger evidence index` refreshes it.",
            )
        if self._is_refreshing():
            call.gap("refreshing", "The last run's results are still being taken up. Ask again shortly.")
        found = ask(_own.Own(opened.view, opened.header, fresh) if part == OWN else opened.view.reader(part))
        call.check()
        shown, places = to_json(found.data), opened.view.places
        if call.is_brief:
            drop_details(found.data, shown)
        data = clean(shown, "", places)
        if MARKER in json.dumps(data):
            call.gap("redacted", f"{MARKER} stands for a secret, an address, a machine's path or a sensitive file.")
        data |= {"gaps": clean(list(call.gaps), "", places), "truncated": call.truncated}
        data |= {"next_cursor": call.next_cursor} if call.paged else {}
        links = [(kind, id) for kind, id in call.links if kind in self.resources and redact(id, places) == id]
        envelope = {
            "schemaVersion": 1,
            "repository": {"id": self.scope.repo_id},
            "freshness": fresh,
            "limits": LIMITS,
            "links": [{"kind": kind, "uri": make_uri(self.scope.repo_id, kind, id)} for kind, id in links],
            "data": clean(heading, "", places) | {"data": data},
        }
        size = len(json.dumps(envelope, ensure_ascii=False, separators=(",", ":")).encode())
        if size > LIMITS["maxResponseBytes"] - _AROUND_BYTES and not call.is_brief:
            raise EvidenceError(
                "too_large", "The answer is over 256 KiB. Lower the limit, add a filter, or ask for fewer ids."
            )
        summary = " ".join(clean("Stale index. " * stale + found.summary, "summary", places).split())
        return Answered(envelope, as_text(summary, data), size)


def _versions(header: Header) -> dict[str, str]:
    return {name: each.version for name, each in header.parts.items()}


def _fitted(answer: Callable[[int], Answered]) -> Answered:
    """With about the largest page at which neither form of the answer is over `BRIEF_BYTES`."""
    fits, overflows, size, best = 0, PAGE_SIZE + 1, PAGE_SIZE, None
    while overflows - fits > 1:
        answered = answer(size)
        # As most clients write it, with a space after each separator.
        taken = max(len(each.encode()) for each in (json.dumps(answered.envelope, ensure_ascii=False), answered.text))
        if taken <= BRIEF_BYTES:
            fits, best = size, answered
        else:
            overflows = size
        guess = size * (BRIEF_BYTES - _ENVELOPE_BYTES) // max(taken - _ENVELOPE_BYTES, 1)
        size = min(max(guess, fits + 1), overflows - 1)
    return best or answered


def freshness(header: Header, head: str | None, tags: str) -> dict[str, Any]:
    def of(part: str, stale: bool) -> dict[str, Any]:
        built = header.parts.get(part)
        common = {"indexed": bool(built), "stale": stale, "indexed_head": header.plan.head, "current_head": head}
        return common | _FIGURES[part] | (built.figures if built else {})

    moved = head != header.plan.head
    return {
        "structural": of("graph", moved),
        "history": of("history", moved or tags != header.tags) | {"updated_at": header.built_at},
    }


def _check_sizes(value: object) -> None:
    if isinstance(value, str) and len(value.encode()) > _LONGEST_TEXT:
        raise EvidenceError("invalid_input", f"An argument is over {_LONGEST_TEXT} bytes. Shorten it.")
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_sizes(item)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except EvidenceError:
        raise
    except CovledgerError as error:
        if error.code == "invalid-argument":
            raise EvidenceError("invalid_input", f"{error.cause} {error.remedy}") from None
        # Its own words may quote git, or name a folder.
        raise EvidenceError(
            "unavailable", f"The repository cannot be read ({error.code}). Check that it is still there."
        ) from None
    except UNREADABLE:
        raise EvidenceError(
            "query_failed", "The index cannot be read. Run `covledger evidence index --full`."
        ) from None
    except Exception as error:
        log.error("A query failed:\n%s", "\n".join(map(redact, traceback.format_exc().split("\n"))))
        raise EvidenceError("internal", f"The query failed with {type(error).__name__}. Please report it.") from error
