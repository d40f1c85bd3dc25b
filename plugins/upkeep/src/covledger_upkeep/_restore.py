"""`restore`: a project's store as a backup has it. The one that it replaces is kept."""

import functools
from collections.abc import Iterator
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

from ._choosing import Reference, choose, require_person

if TYPE_CHECKING:
    from ._archive import Reader, Step


@frozen
class RestoreRequest:
    file: Annotated[str, Arg("A file that `covledger backup` wrote.")]
    project: Reference = None
    all: Annotated[bool, Arg("Restore every project in the file.")] = False


@frozen
class RestoredProject:
    id: str
    repo_key: str
    snapshots: int
    replaced: str | None
    """Where the folder that was there before is now."""


@frozen
class Restored:
    created_at: str
    """The backup's."""
    projects: tuple[RestoredProject, ...]
    annotations: int
    """Those that were added."""
    failed: tuple[str, ...]


def _restore(context: Context, request: RestoreRequest) -> Answer[Restored]:
    from covledger.api import storage_failed

    require_person(context, "restore FILE")
    if request.all and request.project:
        raise invalid_argument("--all and --project exclude each other.", "Give one of them.")
    try:
        restored = context.work(lambda step: _read(context, request, step))
    except OSError as error:
        raise storage_failed(Path(error.filename or request.file), error) from error
    return Answer(restored, exit_code=int(bool(restored.failed)))


def _read(context: Context, request: RestoreRequest, step: "Step") -> Restored:
    from covledger.api import ProjectEntry

    from ._archive import reading

    with reading(file := Path(request.file)) as reader:
        manifest = reader.manifest
    held = [ProjectEntry(each.id, each.repo_key) for each in manifest.projects]
    chosen = held if request.all else [choose(context, request.project, held, str(file))]
    done, failed, annotations = list[RestoredProject](), list[str](), 0
    for entry in chosen:
        try:
            with reading(file) as reader:
                fill = functools.partial(reader.unpack, f"projects/{entry.id}/", step=step)
                replaced = context.projects.replace(entry.repo_key, fill)
            with context.projects.visit(entry) as project:
                count = len(project.snapshots.all())
        except CovledgerError as error:
            if not request.all or error.code == "cancelled":
                raise
            failed.append(f"{entry.repo_key}: {error}")
        else:
            done.append(RestoredProject(entry.id, entry.repo_key, count, str(replaced) if replaced else None))
    try:
        with reading(file) as reader:
            annotations = _annotate(context, reader, None if request.all else chosen[0].repo_key, step)
    except CovledgerError as error:
        failed.append(f"The evidence server's annotations: {error}")
    return Restored(manifest.created_at, tuple(done), annotations, tuple(failed))


def _annotate(context: Context, reader: "Reader", repo_key: str | None, step: "Step") -> int:
    import tempfile

    from covledger_evidence_api import Evidence

    from ._archive import EVIDENCE

    if (service := context.optional(Evidence)) is None:
        return 0
    with tempfile.TemporaryDirectory(dir=context.settings.home) as scratch:
        reader.unpack(EVIDENCE, Path(scratch), step)
        saved = Path(scratch, EVIDENCE)
        return service.restore(context, saved, repo_key) if saved.is_file() else 0


def _describe(restored: Restored) -> Iterator[Line]:
    for project in restored.projects:
        yield f"Restored {project.repo_key} as of {restored.created_at}: {plural(project.snapshots, 'snapshot')}."
        if project.replaced:
            yield Styled("dim", f"What it replaced is in {project.replaced}; delete that when you are sure.")
    if restored.annotations:
        yield f"Added {plural(restored.annotations, 'annotation')} for the evidence server."
    yield from (Styled("bad", f"Not restored: {reason}") for reason in restored.failed)
    if not (restored.projects or restored.annotations or restored.failed):
        yield "The backup holds no project."


OPERATION = Operation(
    name="store_restore",
    summary="Put back a project's history from a backup. What it replaces is kept aside.",
    input=RestoreRequest,
    output=Restored,
    effect="write",
    handler=_restore,
    render=_describe,
    command=Command(
        "restore",
        flags=(
            Flag("FILE", "file", is_path=True),
            Flag("--project", "project", metavar="ID|DIR"),
            Flag("--all", "all"),
        ),
    ),
)
