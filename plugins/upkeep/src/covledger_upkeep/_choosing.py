"""Which project a person means, whose repository or store may be gone."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from covledger.api import Arg, Context, CovledgerError, invalid_argument, some

if TYPE_CHECKING:
    from covledger.api import ProjectEntry

Reference = Annotated[str | None, Arg("A project's id or path. Default: the selected repository.")]


def choose(context: Context, reference: str | None, known: "Sequence[ProjectEntry]", where: str) -> "ProjectEntry":
    if reference is None:
        wanted = key = context.checkout.key
    else:
        wanted, key = reference, os.path.realpath(Path(context.repo or "/", reference))
        # A linked worktree names its repository. No other folder does: a deleted project may have been inside one.
        if os.path.lexists(Path(key, ".git")):
            context.select(key)
            key = context.checkout.key
    for entry in known:
        if entry.id == reference or entry.repo_key == key:
            return entry
    listed = some((f"{each.id} ({each.repo_key})" for each in known), 5) or "none"
    remedy = f"It has: {listed}. A project is known by the path that its repository had."
    raise CovledgerError("project-not-found", f"{where} has no project {wanted}.", remedy, 404)


def require_person(context: Context, command: str) -> None:
    if context.surface != "cli":
        raise invalid_argument("Only a person at the command line may do this.", f"Run `covledger {command}`.")
