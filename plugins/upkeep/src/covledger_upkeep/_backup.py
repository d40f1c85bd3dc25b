"""`backup`: every project's store and files, taken while the daemon goes on serving."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from attrs import frozen

from covledger.api import (
    Answer,
    Arg,
    Command,
    Context,
    CovledgerError,
    Flag,
    Line,
    Operation,
    Styled,
    invalid_argument,
    plural,
)

from ._choosing import require_person

if TYPE_CHECKING:
    from covledger.api import Project

    from ._archive import Step, Writer


@frozen
class BackupRequest:
    file: Annotated[str, Arg("The file to write, which must not exist.")]


@frozen
class Backup:
    file: str
    bytes: int
    projects: int
    snapshots: int
    left_out: tuple[str, ...]
    """What could not be saved, and why."""
    has_evidence: bool


def _backup(context: Context, request: BackupRequest) -> Answer[Backup]:
    from covledger.api import storage_failed

    require_person(context, "backup FILE")
    # A backup that lacks a damaged project must never take the place of the one that has it.
    if os.path.lexists(file := Path(request.file)):
        raise invalid_argument(f"{file} exists, and a backup replaces nothing.", "Give a new name, as with the date.")
    if not file.parent.is_dir():
        raise invalid_argument(f"The folder {file.parent} does not exist.", "Make it, or name another.")
    try:
        backup = context.work(lambda step: _write(context, file, step))
    except OSError as error:
        raise storage_failed(file, error) from error
    return Answer(backup, exit_code=int(bool(backup.left_out)))


def _write(context: Context, file: Path, step: "Step") -> Backup:
    import tempfile

    from covledger.api import timestamp
    from covledger_evidence_api import Evidence

    from ._archive import EVIDENCE, FORMAT, VERSION, Manifest, Saved, writing

    saved, left_out = list[Saved](), [str(context.projects.damage)] if context.projects.damage else []
    left_out += map(str, context.projects.unlisted().values())
    with writing(file, step) as writer, tempfile.TemporaryDirectory(dir=file.parent, prefix=".covledger-") as scratch:
        for entry in context.projects.registered():
            step(f"copying {entry.repo_key}")
            try:
                with context.projects.visit(entry) as project:
                    saved.append(Saved(entry.id, entry.repo_key, _add(writer, project, Path(scratch))))
            except CovledgerError as error:
                if error.code in ("cancelled", "disk-full"):
                    raise
                left_out.append(f"{entry.repo_key}: {error}")
        if service := context.optional(Evidence):
            try:
                service.back_up(context, Path(scratch, EVIDENCE))
                writer.add(EVIDENCE, Path(scratch, EVIDENCE))
            except CovledgerError as error:
                if error.code in ("cancelled", "disk-full"):
                    raise
                left_out.append(f"The evidence server's annotations: {error}")
        writer.finish(Manifest(FORMAT, VERSION, timestamp(datetime.now(UTC)), tuple(saved)))
    snapshots = sum(each.snapshots for each in saved)
    return Backup(str(file), file.stat().st_size, len(saved), snapshots, tuple(left_out), service is not None)


def _add(writer: "Writer", project: "Project", scratch: Path) -> int:
    """How many snapshots it has, at least."""
    count, copy = len(project.snapshots.all()), scratch / project.database.path.name
    try:
        project.database.copy(copy)
        writer.add(f"projects/{project.id}/{copy.name}", copy)
    finally:
        copy.unlink(missing_ok=True)
    for file in project.files():
        writer.add(f"projects/{project.id}/{file.relative_to(project.folder)}", file)
    return count


def _describe(backup: Backup) -> Iterator[Line]:
    held = f"{plural(backup.projects, 'project')} with {plural(backup.snapshots, 'snapshot')}"
    yield f"Saved {held} to {backup.file} ({backup.bytes:,} bytes)."
    yield from (Styled("bad", f"Not saved: {reason}") for reason in backup.left_out)
    if not backup.has_evidence:
        yield Styled("dim", "The plugin evidence is not loaded, so no annotations are in it.")


OPERATION = Operation(
    name="store_backup",
    summary="Save every project's history to one file, without stopping the daemon.",
    input=BackupRequest,
    output=Backup,
    effect="read",
    handler=_backup,
    render=_describe,
    command=Command("backup", flags=(Flag("FILE", "file", is_path=True),)),
)
