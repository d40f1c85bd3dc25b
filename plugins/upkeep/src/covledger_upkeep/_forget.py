"""`forget`: deleting all that is kept of one project."""

from collections.abc import Iterator
from typing import Annotated

from attrs import frozen

from covledger.api import Answer, Arg, Command, Context, CovledgerError, Flag, Line, Operation, Styled, plural

from ._choosing import Reference, choose, require_person


@frozen
class ForgetRequest:
    project: Reference = None
    forgetting: Annotated[str | None, Arg("The id that was shown.", advertised=False)] = None


@frozen
class Forgotten:
    id: str
    repo_key: str
    snapshots: int | None
    """`None` if its store cannot be read."""
    has_store: bool
    forgetting: str | None
    """Set while it has not been confirmed, and so nothing is deleted."""
    warnings: tuple[str, ...] = ()


def _forget(context: Context, request: ForgetRequest) -> Answer[Forgotten]:
    from covledger_evidence_api import Evidence

    require_person(context, "forget")
    projects = context.projects
    known = projects.registered()
    if request.project is None or request.project in projects.unlisted():
        # It may have an evidence index and no store, or a store that never opened and so is not listed.
        known.append(projects.entry(context.checkout.key))
    entry = choose(context, request.project, known, str(context.settings.home))
    try:
        with projects.visit(entry) as project:
            count = len(project.snapshots.all())
    except CovledgerError:
        count = None
    has_store = entry in projects.registered() or context.settings.project_folder(entry.repo_key).exists()
    if request.forgetting != entry.id:
        return Answer(Forgotten(entry.id, entry.repo_key, count, has_store, entry.id))
    context.work(lambda _: projects.forget(entry))
    warnings = ["The plugin evidence is not loaded, so any index and annotations of the project stay."]
    if service := context.optional(Evidence):
        try:
            service.forget(context, entry.repo_key)
            warnings = []
        except CovledgerError as error:
            warnings = [f"Its evidence index and annotations stay. {error}"]
    return Answer(Forgotten(entry.id, entry.repo_key, count, has_store, None, tuple(warnings)))


def _describe(forgotten: Forgotten) -> Iterator[Line]:
    project = f"the project {forgotten.id} at {forgotten.repo_key}"
    if not forgotten.has_store and forgotten.forgetting:
        yield Styled(
            "warn", f"{forgotten.repo_key} has no store. This deletes only its evidence index and annotations, if any."
        )
    elif not forgotten.has_store:
        yield f"No history was deleted, since {forgotten.repo_key} has no store."
        yield "For another project, as of a repository that has moved, give its id from `covledger projects list`."
    elif forgotten.forgetting:
        store = "store" if forgotten.snapshots is None else plural(forgotten.snapshots, "snapshot")
        yield Styled("warn", f"This deletes {project}: its {store}, runs, commands, evidence index and annotations.")
        yield "The repository is not touched. `covledger backup FILE` saves a copy first."
    else:
        yield f"Forgot {project}."
    yield from (Styled("warn", warning) for warning in forgotten.warnings)


OPERATION = Operation(
    name="project_forget",
    summary="Delete all that covledger keeps of a project, after asking.",
    input=ForgetRequest,
    output=Forgotten,
    effect="write",
    handler=_forget,
    render=_describe,
    command=Command("forget", flags=(Flag("PROJECT", "project"),), confirm="forgetting"),
)
