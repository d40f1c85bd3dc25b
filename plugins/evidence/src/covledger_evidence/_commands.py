"""The `evidence` commands' inputs and records. `_handlers` does their work."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

from attrs import frozen

from covledger.api import Answer, Arg, Command, Context, Flag, Line, Operation


@frozen(kw_only=True)
class Plain:
    json: bool = False


@frozen(kw_only=True)
class IndexRequest(Plain):
    commits: Annotated[int | None, Arg("The newest commits that get a snapshot: at first 250.", 1, 100_000)] = None
    releases: Annotated[int | None, Arg("The newest releases that get one: at first all.", 0, 100_000)] = None
    full: Annotated[bool, Arg("Use nothing of the last index.")] = False


@frozen(kw_only=True)
class AuditRequest(Plain):
    clear: Annotated[bool, Arg("Delete the rows. That revokes nothing.")] = False
    limit: Annotated[int, Arg("The newest rows to show.", 1, 1000)] = 1000


@frozen(kw_only=True)
class AnnotateRequest(Plain):
    body: Annotated[str, Arg("What to say.")]
    decision: Annotated[
        Literal["note", "confirm", "reject", "correction"], Arg("reject and correction show as contradictions.")
    ] = "note"
    author: Annotated[str | None, Arg("Default: git's user.name.")] = None
    revision: Annotated[str | None, Arg("The commit that it is about.")] = None
    entity: Annotated[str | None, Arg("The code that it is about: an id, qualified name or name.")] = None
    event: Annotated[str | None, Arg("The id of the event that it is about.")] = None


@frozen(kw_only=True)
class AskRequest(Plain):
    tool: Annotated[str, Arg("One of the server's tools.")]
    arguments: Annotated[str, Arg("Its arguments, as a JSON object.")] = "{}"
    text: Annotated[bool, Arg("Show the answer's text, in place of its data.")] = False


@frozen(kw_only=True)
class ServeRequest(Plain):
    database: Annotated[str | None, Arg("As `evidence config` prints it.")] = None
    repo_id: Annotated[str | None, Arg("As `evidence config` prints it. Default: this checkout's.")] = None


@frozen
class AccessRequest:
    change: Literal["enable", "disable", "clear_audit"] | None = None


@frozen
class Printed:
    lines: Sequence[Line]


@frozen
class Nothing:
    pass


def _handler(name: str) -> Callable[[Context, Any], Answer[Any]]:
    def handle(context: Context, request: Any) -> Answer[Any]:
        from . import _handlers

        answer: Answer[Any] = getattr(_handlers, name)(context, request)
        return answer

    return handle


def _local(name: str, summary: str, input: type, effect: Literal["read", "write"], *flags: Flag) -> Operation[Any, Any]:
    command = Command(f"evidence {name}", flags, local=True)
    return Operation(
        f"evidence_{name}", summary, input, Printed, effect, _handler(name), lambda out: out.lines, command=command
    )


OPERATIONS = (
    _local(
        "index",
        "Build or refresh the index of this checkout's commits.",
        IndexRequest,
        "write",
        Flag("--commits", "commits", metavar="N"),
        Flag("--releases", "releases", metavar="N"),
        Flag("--full", "full"),
    ),
    _local("config", "Print a client's mcpServers entry, and what it would expose. It grants nothing.", Plain, "read"),
    _local("enable", "Let the evidence server answer for this checkout.", Plain, "write"),
    _local("disable", "Revoke that, also for servers that are running.", Plain, "write"),
    _local(
        "audit",
        "Show the calls that were made. Arguments and answers are never kept.",
        AuditRequest,
        "write",
        Flag("--clear", "clear"),
        Flag("--limit", "limit", metavar="N"),
    ),
    _local(
        "annotate",
        "Add a note to the history. It is kept across indexing, and alters no evidence.",
        AnnotateRequest,
        "write",
        Flag("TEXT", "body"),
        Flag("--decision", "decision"),
        Flag("--author", "author", metavar="NAME"),
        Flag("--revision", "revision", metavar="REF"),
        Flag("--entity", "entity", metavar="NAME"),
        Flag("--event", "event", metavar="ID"),
    ),
    _local(
        "ask",
        "Call one tool yourself, and see what an agent would.",
        AskRequest,
        "read",
        Flag("TOOL", "tool"),
        Flag("JSON", "arguments"),
        Flag("--text", "text"),
    ),
    _local(
        "serve",
        "Serve the index over MCP on standard input and output.",
        ServeRequest,
        "read",
        Flag("--database", "database", metavar="FILE"),
        Flag("--repo-id", "repo_id", metavar="ID"),
    ),
    Operation(
        "evidence_access",
        "Show or change evidence access, for the dashboard.",
        AccessRequest,
        object,
        "write",
        _handler("access"),
        lambda _: (),
    ),
    Operation(
        "evidence_intake",
        "Hand the store's coverage and runs to an index being built.",
        Nothing,
        Nothing,
        "read",
        _handler("intake"),
        lambda _: (),
    ),
)
