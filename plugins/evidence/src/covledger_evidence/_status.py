"""What a checkout's owner sees of its evidence access."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import frozen

from covledger.api import Context, CovledgerError, own_command

from ._access import AUDIT_ROWS, AuditRow, Scope
from ._answering import LIMITS, Answerer, freshness
from ._planning import refs
from ._queries import SECONDS
from ._view import read_header


@frozen
class Status:
    enabled: bool
    indexed_head: str | None
    indexed_at: str | None
    stale: bool
    contents: Sequence[str]
    tools: Sequence[str]
    resources: Sequence[str]
    terms: Sequence[str]
    configuration: Mapping[str, Any]
    audit: Sequence[AuditRow]
    """The newest."""
    audit_count: int


def status(context: Context, scope: Scope) -> Status:
    header, surface, audit = read_header(scope), Answerer(context, scope), scope.audit()
    items, size = LIMITS["maxPageSize"], LIMITS["maxResponseBytes"] >> 10
    terms = (
        "They give committed code's names and excerpts, commit messages, authors' names, coverage and test names.",
        f"Limits: {items} items a page, {size} KiB an answer, {SECONDS} s a query.",
        "Redacted: secrets' values, e-mail addresses, machines' paths, and files such as .env and private keys.",
        f"The last {AUDIT_ROWS:,} calls are audited, without their arguments or answers.",
    )
    return Status(
        enabled=scope.state()[1],
        indexed_head=header.plan.head if header else None,
        indexed_at=header.built_at if header else None,
        stale=bool(header and freshness(header, *refs(context.checkout))["history"]["stale"]),
        contents=[part.summary for part in header.parts.values()] if header else [],
        tools=list(surface.tools),
        resources=list(surface.resources),
        terms=terms,
        configuration=_configuration(context, scope),
        audit=audit[:50],
        audit_count=len(audit),
    )


def _configuration(context: Context, scope: Scope) -> Mapping[str, Any]:
    program, *arguments = own_command()
    arguments += ["evidence", "serve", "--database", str(scope.database), "--repo-id", scope.repo_id]
    # The client starts it from another environment, where it must find the same plugins.
    env = {"COVLEDGER_HOME": str(context.settings.home)} if os.environ.get("COVLEDGER_HOME") else {}
    env |= {"COVLEDGER_DISABLE": disabled} if (disabled := os.environ.get("COVLEDGER_DISABLE")) else {}
    return {
        "mcpServers": {"covledger-evidence": {"command": program, "args": arguments, **({"env": env} if env else {})}}
    }


def grant(scope: Scope) -> None:
    if read_header(scope) is None:
        raise CovledgerError("not-indexed", "This checkout has no index.", "Run `covledger evidence index` first.", 404)
    scope.allow(True)
