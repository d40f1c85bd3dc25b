"""How a run or a snapshot relates to its project, command, artifacts, snapshots, composite and baseline."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

from attrs import frozen

from covledger.api import (
    Answer,
    Arg,
    BaselineResolver,
    Budget,
    Context,
    CovledgerError,
    Cursor,
    Line,
    Listing,
    MaxWords,
    Operation,
    Route,
    Snapshot,
    SnapshotSummary,
    Styled,
    Window,
    to_json,
)
from covledger.api.services import BaselineQuery, BaselineSelector
from covledger_runs_api import Run, Runs


@frozen
class TopologyRequest:
    kind: Literal["run", "snapshot"]
    id: Annotated[str, Arg("The run's or the snapshot's id.")]
    cursor: Cursor = None
    max_words: MaxWords = 5000


@frozen
class ProjectLink:
    id: str
    repo_key: str
    checkout_path: str


@frozen
class CommandLink:
    id: str | None
    """`None` for a detected runner, which has no registration."""
    name: str
    command: str


@frozen
class ArtifactLink:
    kind: str
    path: str
    snapshot_id: str | None


@frozen
class SnapshotLink:
    id: str
    suite: str
    scope: str


@frozen
class BaselineLink:
    kind: str
    description: str
    commit_sha: str | None
    snapshot_id: str | None
    composite_snapshot_id: str | None = None


@frozen
class Links:
    kind: str
    warnings: Sequence[str]
    snapshots: Sequence[SnapshotLink]
    artifacts: Sequence[ArtifactLink]
    composite_snapshot_id: str | None
    baseline: BaselineLink | None
    command: CommandLink | None
    project: ProjectLink
    snapshot: SnapshotSummary | None
    run: object


@frozen
class Topology:
    topology: Links


def _run_of(runs: Runs, snapshot: Snapshot, warnings: list[str]) -> Run | None:
    id = snapshot.provenance.run_id
    try:
        return runs.get(id) if id else None
    except CovledgerError as error:
        if error.code != "run-not-found":
            raise
        warnings.append(f"Its run {id} is not kept, so the command and the artifacts are unknown.")
        return None


def _fixed_base(context: Context, review: Mapping[str, Any], warnings: list[str]) -> BaselineLink | None:
    """The base that a run was given, which its incremental review names."""
    base = review.get("baseline") or {}
    if not (id := base.get("id")):
        warnings.append("The run has a fixed base, but has not been compared with it.")
        return None
    ids = (id, None) if any(each.id == id for each in context.project.snapshots.all()) else (None, id)
    return BaselineLink("explicit", f"the run's fixed base {id}", base.get("commit_sha"), *ids)


def _default_base(context: Context, snapshot: Snapshot, warnings: list[str]) -> BaselineLink | None:
    if (resolver := context.registry.declared(BaselineResolver).get("default")) is None:
        warnings.append("No loaded plugin finds a baseline.")
        return None
    revision = context.project.snapshots.revision(snapshot)
    try:
        base = resolver.resolve(
            context, BaselineQuery(BaselineSelector(), snapshot, revision, snapshot.branch, snapshot.dirty)
        )
    except CovledgerError as error:
        if error.status >= 500:
            raise
        warnings.append(f"There is no baseline: {error}")
        return None
    commit, measured = base.revision and base.revision.commit, base.snapshot and base.snapshot.id
    return BaselineLink(base.kind, base.description, commit, measured)


def _topology(context: Context, request: TopologyRequest) -> Answer[Topology]:
    project, runs, warnings = context.project, context.project.service(Runs), list[str]()
    asked = project.snapshots.get(request.id) if request.kind == "snapshot" else None
    run = _run_of(runs, asked, warnings) if asked else runs.get(request.id)
    run_id = asked.provenance.run_id if asked else request.id
    made = [each for each in project.snapshots.all() if each == asked or (run_id and each.provenance.run_id == run_id)]
    # A run's last snapshot is the one that combines its reports.
    subject = asked or next(iter(made), None)
    # Only the run's executor knows these, and its status is where it tells them.
    status = to_json(runs.describe(context, run, detailed=True).data) if run else {}
    composite, review = status.get("composite_snapshot_id"), status.get("incremental_review")
    if review:
        baseline = _fixed_base(context, review, warnings)
    else:
        baseline = _default_base(context, subject, warnings) if subject else None
    files = [ArtifactLink(a["kind"], a["path"], a["snapshot_id"]) for a in status.get("artifact_paths", ())]
    artifacts = Listing("artifacts", files)
    snapshots = Listing("snapshots", [SnapshotLink(each.id, each.suite, each.provenance.scope) for each in made])
    command = CommandLink(status.get("command_id"), run.order.name, run.order.command) if run else None
    where = ProjectLink(project.id, project.repo_key, run.order.checkout_path if run else made[0].checkout_path)
    shown = subject and subject.summary(brief=True), run and runs.describe(context, run, brief=True).data

    def build(window: Window) -> Topology:
        lists = window(snapshots), window(artifacts)
        return Topology(Links(request.kind, warnings, *lists, composite, baseline, command, where, *shown))

    budget = Budget(request.max_words, cursor=request.cursor, query=(request.kind, request.id))
    return context.fit(build, budget, [snapshots, artifacts], suite=subject and subject.suite)


def _describe(answer: Topology) -> Iterator[Line]:
    links = answer.topology
    yield f"Project {links.project.id}, in {links.project.checkout_path}."
    if links.command:
        yield f"Command {links.command.name}: {links.command.command}"
    yield from (f"Artifact {each.kind}: {each.path}" for each in links.artifacts)
    yield from (f"Snapshot {each.id} (suite {each.suite}, {each.scope})." for each in links.snapshots)
    if links.composite_snapshot_id:
        yield f"Composite {links.composite_snapshot_id}."
    if links.baseline:
        yield f"Baseline: {links.baseline.description}."
    yield from (Styled("warn", warning) for warning in links.warnings)


OPERATION = Operation(
    name="topology",
    summary="Show how a run or a snapshot relates to its project, command, artifacts, composite and baseline.",
    input=TopologyRequest,
    output=Topology,
    effect="read",
    handler=_topology,
    render=_describe,
    routes=(Route("GET", "/api/topology/{kind}/{id}"),),
)
