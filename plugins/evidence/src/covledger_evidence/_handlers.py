"""What the `evidence` commands do."""

import contextlib
import gc
import json
import re
import secrets
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from covledger.api import Answer, Context, CovledgerError, Line, Styled, invalid_argument, plural, to_json
from covledger_evidence_api import Annotation, EvidenceError, evidence_id

from ._access import Scope, access_file, now
from ._answering import freshness
from ._commands import (
    AccessRequest,
    AnnotateRequest,
    AskRequest,
    AuditRequest,
    IndexRequest,
    Nothing,
    Plain,
    Printed,
    ServeRequest,
)
from ._indexing import build
from ._intake import deliver
from ._redaction import clean
from ._service import Owner, scope_of
from ._status import Status, grant, status


def _printed(request: Plain, data: object, lines: Sequence[Line]) -> Answer[Printed]:
    return Answer(Printed([json.dumps(to_json(data))] if request.json else lines))


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for each stage. Off a terminal, click prints only its name."""
    with contextlib.ExitStack() as shown:
        current, bar = ("", 0), None

        def show(stage: str, done: int, total: int) -> None:
            nonlocal current, bar
            if bar is None or current != (stage, total):
                shown.close()
                new = click.progressbar(length=max(total, 1), label=f"{stage:<20}", file=sys.stderr, show_pos=total > 1)
                current, bar = (stage, total), shown.enter_context(new)
            bar.update(done - bar.pos)

        yield show


def index(context: Context, request: IndexRequest) -> Answer[Printed]:
    scope, started = scope_of(context), time.monotonic()
    # Indexing makes millions of objects that live long, and next to no cycles.
    gc.set_threshold(200_000, 50, 100)
    gc.enable()
    with _progress() as progress:
        header = build(context, scope, request.commits, request.releases, progress, afresh=request.full)
    gaps, enabled = [gap for part in header.parts.values() for gap in part.gaps], scope.state()[1]
    lines: list[Line] = [f"Indexed {header.plan.head[:8]} in {time.monotonic() - started:.1f} s."]
    lines += [f"  {part.summary}" for part in header.parts.values()]
    lines += [Styled("warn", f"Gap {gap}") for gap in gaps]
    if not enabled:
        lines.append("No agent can read it yet: see `covledger evidence config`, then `covledger evidence enable`.")
    return _printed(
        request, {**freshness(header, header.plan.head, header.tags), "gaps": gaps, "enabled": enabled}, lines
    )


def config(context: Context, request: Plain) -> Answer[Printed]:
    found = status(context, scope_of(context))
    notes = [Styled("aside", line) for line in _preview(found)]
    return Answer(Printed([*json.dumps(found.configuration, indent=2).split("\n"), *notes]))


def _preview(found: Status) -> Iterator[str]:
    if found.indexed_head is None:
        yield "There is no index. `covledger evidence index` builds it."
    else:
        state = "stale: `covledger evidence index` refreshes it" if found.stale else "fresh"
        yield f"The index is of {found.indexed_head[:8]}, and is {state}."
    if found.enabled:
        yield "Access is enabled. `covledger evidence disable` revokes it; removing the entry does not."
        return
    yield "Access is off, and this entry grants nothing. After `covledger evidence enable`, an agent can read:"
    yield f"  {plural(len(found.tools), 'read-only tool')}: {', '.join(found.tools)}"
    yield f"  {plural(len(found.resources), 'kind')} of resource: {', '.join(found.resources)}"
    yield from (f"  {term}" for term in found.terms)


def access(context: Context, request: AccessRequest) -> Answer[Status]:
    if context.surface != "dashboard":
        remedy = "Use `covledger evidence`, or the dashboard's settings."
        raise CovledgerError("approval-required", "Only a person can see or change evidence access.", remedy, 403)
    scope = scope_of(context)
    if request.change == "enable":
        grant(scope)
    elif request.change == "disable":
        scope.allow(False)
    elif request.change == "clear_audit":
        scope.clear_audit()
    return Answer(status(context, scope))


def enable(context: Context, request: Plain) -> Answer[Printed]:
    grant(scope := scope_of(context))
    text = "Access is enabled. `covledger evidence config` prints the entry for a client."
    return _printed(request, {"repo_id": scope.repo_id, "enabled": True}, [text])


def disable(context: Context, request: Plain) -> Answer[Printed]:
    (scope := scope_of(context)).allow(False)
    text = "Access is off. A server that is running refuses its next call."
    return _printed(request, {"repo_id": scope.repo_id, "enabled": False}, [text])


def audit(context: Context, request: AuditRequest) -> Answer[Printed]:
    scope = scope_of(context)
    if request.clear:
        count, enabled = scope.clear_audit(), scope.state()[1]
        text = f"Cleared {plural(count, 'row')}. Access is still {'enabled' if enabled else 'off'}."
        return _printed(request, {"cleared": count, "enabled": enabled}, [text])
    rows = scope.audit()[: request.limit]
    lines = [
        f"{r.at}  {r.session_id[:8]}  {r.operation:<28} {r.status:<17} {r.duration_ms:>5} ms "
        f"{r.result_count:>4} results {r.response_bytes:>7} bytes"
        for r in rows
    ]
    return _printed(request, {"repo_id": scope.repo_id, "rows": rows}, lines or ["No call is recorded."])


@contextlib.contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except EvidenceError as error:
        raise CovledgerError("evidence-refused", clean(str(error)), f"({error.code})") from None


def _ask(context: Context, tool: str, arguments: dict[str, object]) -> dict[str, Any]:
    with _refusals():
        return Owner().ask(context, tool, arguments)


def annotate(context: Context, request: AnnotateRequest) -> Answer[Printed]:
    checkout, entity = context.checkout, request.entity
    revision = checkout.commit(request.revision) if request.revision else None
    # An id may be of code that the head no longer has.
    if entity and not re.fullmatch(r"\w+:[0-9a-f]{16}", entity):
        entity = _ask(context, "graph_get_node", {"node": entity})["data"]["data"]["node"]["id"]
    if request.event and _ask(context, "history_get_evidence", {"ids": [request.event]})["data"]["data"]["missing"]:
        raise invalid_argument("--event names no event of the index.", "Take an id from history_search.")
    author = request.author or checkout.ask("config", "user.name") or "unknown"
    id = evidence_id("annotation", secrets.token_hex(16))
    annotation = Annotation(id, author, request.body, request.decision, now(), revision, entity, request.event)
    Owner().annotate(context, annotation)
    return _printed(request, clean(to_json(annotation)), [f"Added {id}."])


def ask(context: Context, request: AskRequest) -> Answer[Printed]:
    try:
        if not isinstance(arguments := json.loads(request.arguments), dict):
            raise ValueError("it is another kind of value")
    except (ValueError, RecursionError) as error:
        raise invalid_argument(
            f"The arguments are not a JSON object: {error}.", """Write them like '{"query": "cart"}'."""
        ) from None
    if request.text:
        with _refusals():
            text = Owner().tell(context, request.tool, arguments)
        return _printed(request, {"text": text}, text.split("\n"))
    envelope = _ask(context, request.tool, arguments)
    return _printed(request, envelope, json.dumps(envelope["data"]["data"], indent=1).split("\n"))


def serve(context: Context, request: ServeRequest) -> Answer[Printed]:
    from . import _server

    if request.repo_id and not re.fullmatch(r"[A-Za-z0-9_-]{16,128}", request.repo_id):
        raise invalid_argument("--repo-id is an opaque id, not a path.", "Copy `covledger evidence config` as it is.")
    if request.database and not request.repo_id:
        raise invalid_argument("--database needs --repo-id.", "Copy `covledger evidence config` as it is.")
    database = Path(request.database).absolute() if request.database else access_file(context.settings.home)
    _server.serve(context, Scope(database, request.repo_id) if request.repo_id else scope_of(context))
    return Answer(Printed(()))


def intake(context: Context, _: Nothing) -> Answer[Nothing]:
    deliver(context)
    return Answer(Nothing())
