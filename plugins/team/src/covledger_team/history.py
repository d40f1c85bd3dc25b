"""Taking runs from the store."""

import contextlib
from collections.abc import Callable, Sequence

from attrs import Factory, define

from covledger.api import Context, CovledgerError, Project
from covledger_verify_api.sharing import Parcels

from . import STORE
from .store import Entry, Store

PATIENT_SECONDS, USUAL_COMMITS = 30, 20
_MOST_OF_A_COMMIT = 10
_SEEN = "team-objects"


@define
class Taken:
    new: int = 0
    unusable: list[str] = Factory(list)


def ancestors(context: Context, most: int) -> list[str]:
    """HEAD first."""
    return (context.checkout.ask("rev-list", f"--max-count={most}", "HEAD", "--") or "").split()


def take(context: Context, store: Store, entry: Entry, taken: Taken, *, with_ledgers: bool) -> bool:
    try:
        taken.new += context.service(Parcels).adopt(context, entry.commit, store.read(entry), with_ledgers=with_ledgers)
    except ValueError as error:
        taken.unusable.append(f"The shared run of {entry.commit[:8]} is not used: {error}.")
        return False
    return True


def pull_history(context: Context, commits: Sequence[str], step: Callable[[str], None]) -> Taken:
    """Runs and snapshots, the oldest first. `verify` takes the ledgers that it needs."""
    store, taken = Store(context, PATIENT_SECONDS), Taken()
    record = context.project.caches.of(context.checkout.root) / _SEEN
    seen = set(record.read_text().split()) if record.exists() else set()
    entries = [each for found in store.entries(commits).values() for each in found[:_MOST_OF_A_COMMIT]]
    for entry in sorted((each for each in entries if each.name not in seen), key=lambda each: each.written_at):
        step(f"the run of {entry.commit[:8]}")
        if take(context, store, entry, taken, with_ledgers=False):
            with record.open("a") as file:
                file.write(f"{entry.name}\n")
    return taken


def catch_up(project: Project) -> None:
    """In an idle daemon. `covledger team pull` says what is wrong."""

    def step(_: str) -> None:
        if project.busy or project.supervisor.closing.is_set():
            raise CovledgerError("cancelled", "There is other work.", "It goes on later.")

    if project.settings.of(STORE):
        with contextlib.suppress(CovledgerError):
            step("")
            context = project.context(project.repo_key)
            pull_history(context, ancestors(context, USUAL_COMMITS), step)
