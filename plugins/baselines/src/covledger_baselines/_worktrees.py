"""Registered worktrees, each with a fixed base."""

import secrets
from datetime import UTC, datetime
from typing import Annotated, Any

from attrs import astuple, evolve, frozen

from covledger.api import (
    Answer,
    Arg,
    Command,
    Context,
    CovledgerError,
    Flag,
    Operation,
    Route,
    invalid_argument,
    quote,
    timestamp,
)
from covledger.api.services import Baseline, BaselineQuery
from covledger_baselines_api import Worktree

from ._commits import at_commit, merge_base, snapshot_at


def _registered(context: Context) -> list[Worktree]:
    with context.project.database.read() as session:
        rows = session.rows("SELECT *, NULL FROM worktrees ORDER BY rowid DESC")
    return [Worktree(*row) for row in rows]


def _with_snapshot(context: Context, worktree: Worktree, suite: str | None = None) -> Worktree:
    snapshot = snapshot_at(context, worktree.base_sha, suite)
    return evolve(worktree, baseline_snapshot_id=snapshot and snapshot.id)


def _find(context: Context, wanted: str | None) -> Worktree:
    here = str(context.checkout.root)
    for worktree in _registered(context):
        if wanted in (worktree.id, worktree.name) or (wanted is None and worktree.path == here):
            return worktree
    cause = f"No worktree {quote(wanted) if wanted else f'at {here}'} is registered."
    raise CovledgerError("worktree-not-found", cause, "Run `covledger worktrees register --base REF` in it.", 404)


def resolve(context: Context, query: BaselineQuery) -> Baseline:
    worktree = _find(context, query.selector.worktree_id)
    description = f"the base of the worktree {worktree.name}"
    return at_commit(context, query, "worktree_base", description, context.checkout.commit(worktree.base_sha))


@frozen
class RegisterRequest:
    path: Annotated[str, Arg("The worktree's absolute path.")]
    base_ref: Annotated[str, Arg("The branch that it started from.")]
    name: Annotated[str | None, Arg("Default: the folder's name.")] = None


def _register(context: Context, request: RegisterRequest) -> Answer[Worktree]:
    selected = context.repo and context.checkout
    context.select(str(selected.root / request.path) if selected else request.path)
    checkout = context.checkout
    if selected and selected.key != checkout.key and context.surface != "cli":
        cause = f"{checkout.root} is not a worktree of {selected.key}."
        raise invalid_argument(cause, "Make it with `git worktree add`, or select its own repository.")
    head = checkout.commit("HEAD")
    worktree = Worktree(
        id=secrets.token_hex(8),
        name=request.name or checkout.root.name,
        created_at=timestamp(datetime.now(UTC)),
        path=str(checkout.root),
        branch=checkout.status().branch,
        head_sha=head,
        base_ref=request.base_ref,
        base_sha=merge_base(checkout, head, request.base_ref, checkout.commit(request.base_ref)),
        baseline_snapshot_id=None,
    )
    with context.project.database.write() as session:
        session.rows("INSERT INTO worktrees VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *astuple(worktree)[:-1])
    return Answer(_with_snapshot(context, worktree))


@frozen
class ListRequest:
    pass


@frozen
class ShowRequest:
    worktree_id: Annotated[str, Arg("A registered worktree's id or name.")]
    suite: Annotated[str | None, Arg("The suite of its baseline snapshot. Default: any.")] = None


def _show(context: Context, request: ShowRequest) -> Answer[Worktree]:
    return Answer(_with_snapshot(context, _find(context, request.worktree_id), request.suite), request.suite)


def _describe(worktree: Worktree) -> str:
    measured = f"snapshot {worktree.baseline_snapshot_id}" if worktree.baseline_snapshot_id else "not measured"
    base = f"{worktree.base_ref} ({worktree.base_sha[:8]}, {measured})"
    return f"{worktree.id}  {worktree.name}  {worktree.path}  base {base}"


OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="worktree_register",
        summary="Register a worktree, fixing its base at today's merge base.",
        input=RegisterRequest,
        output=Worktree,
        effect="write",
        handler=_register,
        render=lambda worktree: [_describe(worktree)],
        routes=(Route("POST", "/api/worktrees/register"),),
        command=Command(
            "worktrees register",
            flags=(
                Flag("DIR", "path", is_path=True),
                Flag("--base", "base_ref", metavar="REF"),
                Flag("--name", "name"),
            ),
            defaults={"path": "."},
        ),
    ),
    Operation(
        name="worktree_list",
        summary="List the registered worktrees, newest first.",
        input=ListRequest,
        output=tuple[Worktree, ...],
        effect="read",
        handler=lambda context, _: Answer(tuple(_with_snapshot(context, each) for each in _registered(context))),
        render=lambda worktrees: [*map(_describe, worktrees)] or ["No worktree is registered."],
        routes=(Route("GET", "/api/worktrees"),),
        command=Command("worktrees list"),
    ),
    Operation(
        name="worktree_show",
        summary="Show one registered worktree.",
        input=ShowRequest,
        output=Worktree,
        effect="read",
        handler=_show,
        render=lambda worktree: [_describe(worktree)],
        routes=(Route("GET", "/api/worktrees/{worktree_id}"),),
    ),
)
