"""`covledger team pull` and `covledger team prune`."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from attrs import frozen

from covledger.api import Answer, Arg, Command, Context, Line, Operation, Styled, invalid_argument, plural
from covledger_verify_api.sharing import Parcels


@frozen
class PullRequest:
    commits: Annotated[int, Arg("How many commits to look at, from HEAD back.", 1, 10_000)] = 20


@frozen
class Pulled:
    new_runs: int
    unusable: tuple[str, ...]


def _pull(context: Context, request: PullRequest) -> Answer[Pulled]:
    from .history import ancestors, pull_history

    taken = context.work(lambda step: pull_history(context, ancestors(context, request.commits), step))
    return Answer(Pulled(taken.new, tuple(taken.unusable[:10])))


def _describe_pull(pulled: Pulled) -> Iterator[Line]:
    yield f"Took {plural(pulled.new_runs, 'new run')} from the shared store."
    yield from (Styled("warn", each) for each in pulled.unusable)


@frozen
class PruneRequest:
    older_than_days: Annotated[int, Arg("Delete what was written before this.", 0, 36_500)] = 90
    dry_run: Annotated[bool, Arg("Only count.")] = False


@frozen
class Pruned:
    deleted: int
    deleted_bytes: int
    kept: int
    dry_run: bool


def _prune(context: Context, request: PruneRequest) -> Answer[Pruned]:
    from .history import PATIENT_SECONDS
    from .store import Store

    if context.surface != "cli":
        raise invalid_argument("Only a person prunes the team's store.", "Run `covledger team prune`.")
    store, before = Store(context, PATIENT_SECONDS), datetime.now(UTC) - timedelta(days=request.older_than_days)

    def prune(_: object) -> Pruned:
        every = store.everything()
        old = [each for each in every if each.written_at < before]
        if not request.dry_run:
            store.delete(old)
            store.delete_drafts(min(before, datetime.now(UTC) - timedelta(hours=1)))
        return Pruned(len(old), sum(each.size for each in old), len(every) - len(old), request.dry_run)

    return Answer(context.work(prune))


def _describe_pruning(pruned: Pruned) -> Iterator[Line]:
    done = "Would delete" if pruned.dry_run else "Deleted"
    yield f"{done} {plural(pruned.deleted, 'run')}, {pruned.deleted_bytes / 1e6:.1f} MB. {pruned.kept} stay."


OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="team_pull",
        summary="Add the team's runs, snapshots and test history of the last commits to this project's.",
        input=PullRequest,
        output=Pulled,
        effect="write",
        handler=_pull,
        render=_describe_pull,
        command=Command("team pull"),
        needs=(Parcels,),
    ),
    Operation(
        name="team_prune",
        summary="Delete old runs from the shared store, of every repository that uses it.",
        input=PruneRequest,
        output=Pruned,
        effect="write",
        handler=_prune,
        render=_describe_pruning,
        command=Command("team prune"),
    ),
)
