"""Adding a project's history to a Parquet data set."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from covledger.api import Checkout, Context, CovledgerError, Project, Snapshot, invalid_argument, quote
from covledger_runs_api import Run, Runs
from covledger_testrun_api import Outcomes

from . import _tables as tables
from ._identity import first_commit, key_of, remotes
from ._parquet import Folder


def project_name(checkout: Checkout, given: str | None) -> str:
    """It begins with a letter, or readers would take the partition for a number."""
    if given is not None:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]{0,99}", given) or given.lower() == "null":
            remedy = "Begin with a letter, and use up to 100 letters, digits, dots, hyphens and underscores."
            raise invalid_argument(f"{quote(given)} cannot name a project.", remedy)
        return given
    if first := first_commit(checkout):
        return f"git-{first[:12]}"
    cause = f"A project is named after its first commit, and {checkout.root} is a shallow clone or has no commit."
    remedy = "Give --project NAME, the same on every machine, or run `git fetch --unshallow`."
    raise CovledgerError("project-unnamed", cause, remedy)


def finished_runs(project: Project) -> list[Run]:
    """One that is still going waits for a later export, since its row could never be corrected."""
    runs = project.optional(Runs)
    return [run for run in runs.find() if run.terminal] if runs else []


def append(
    context: Context,
    root: Path,
    name: str,
    snapshots: Sequence[Snapshot],
    runs: Sequence[Run],
    step: Callable[[str], None],
) -> tuple[int, int]:
    """How many of the snapshots and of the runs were new."""
    if root.exists() and not root.is_dir():
        raise invalid_argument(f"{root} is not a folder.", "Give -o the data set's folder, or a new one.")
    project, repository = context.project, next(iter(remotes(context.checkout)), None)
    outcomes, doing, new_snapshots, new_runs = project.optional(Outcomes), "", 0, 0
    with contextlib.closing(Folder(root, name, lambda: step(doing))) as folder:
        for number, snapshot in enumerate(reversed(snapshots), 1):
            step(doing := f"export: snapshot {number} of {len(snapshots)}")
            key = key_of(snapshot)
            # A snapshot's own row comes last, and so vouches for the rest.
            parts = (
                (tables.LINES, _lines(project, snapshot, key)),
                (tables.FILES, _files(project, snapshot, key)),
                (tables.SNAPSHOTS, tables.snapshot_rows(key, snapshot, repository)),
            )
            new_snapshots += folder.add(snapshot.created_at, key, parts)
        for number, run in enumerate(reversed(runs), 1):
            step(doing := f"export: run {number} of {len(runs)}")
            wanted = not folder.path(tables.OUTCOMES, run.queued_at, run.id).exists()
            seen = outcomes.of_run(run.id) if outcomes and wanted else ()
            tests = [(tables.OUTCOMES, tables.outcome_rows(run, seen))] if seen else []
            new_runs += folder.add(run.queued_at, run.id, [*tests, (tables.RUNS, tables.run_rows(run, repository))])
        folder.declare_empty_tables()
    return new_snapshots, new_runs


# Generators, so that nothing is read for a snapshot that the folder has.
def _files(project: Project, snapshot: Snapshot, key: str) -> Iterator[tables.Row]:
    yield from tables.file_rows(key, project.snapshots.files(snapshot).values())


def _lines(project: Project, snapshot: Snapshot, key: str) -> Iterator[tables.Row]:
    yield from tables.line_rows(key, project.snapshots.coverage(list(project.snapshots.files(snapshot).values())))
