"""Executing an approved command on a run thread."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from covledger.api import Contents, Context, Environment, Provenance, Service, clip
from covledger.api.services import Checks, Ending, Run, Runs, RunStatus, Section, Turn

from ._artifacts import fingerprint, import_reports, inspect
from ._cases import review_case
from ._catalogue import ArtifactSpec
from ._checks import Watch
from ._composing import compose, is_inventory
from ._records import Result, encode, request_of
from ._status import artifact_warnings, describe

if TYPE_CHECKING:
    from covledger.api import Project

_TAIL_LINES = 6


def artifact_paths(cwd: str, specs: Sequence[ArtifactSpec]) -> list[Path]:
    return [Path(os.path.normpath(Path(cwd) / spec.path)) for spec in specs]


def _is_output(context: Context, contents: Contents, artifacts: Sequence[Path]) -> Callable[[str], bool]:
    root = context.checkout.root
    inside = [path.relative_to(root).as_posix() for path in artifacts if path.is_relative_to(root)]
    folders = tuple(f"{path}/" for path in inside)
    return lambda path: (
        path in inside or (path.startswith(folders) and (path in contents.untracked or path not in contents.ids))
    )


def state(context: Context, contents: Contents, artifacts: Sequence[Path], environment: Environment) -> str:
    """A digest of the working tree without the run's own output, of its commit and branch, and of the environment."""
    status, tree = context.checkout.status(), contents.digest(_is_output(context, contents, artifacts))
    return hashlib.sha256(ascii((tree, status.head, status.branch, environment.digest())).encode()).hexdigest()


class CommandRuns:
    def __init__(self, project: "Project") -> None:
        self._project = project

    def execute(self, turn: Turn) -> Ending:
        request, order = request_of(turn.run), turn.run.order
        context, paths = self._project.context(order.checkout_path), artifact_paths(order.cwd, request.artifacts)
        contents, before = context.checkout.contents(), [fingerprint(path) for path in paths]
        checks = self._project.optional(Checks) if any(spec.checks_manifest for spec in request.artifacts) else None
        watches = [Watch.begin(checks, *each) for each in zip(request.artifacts, paths, strict=True)]
        started_in = state(context, contents, paths, turn.environment)
        exit = turn.execute([request.shell, "-c", order.command], {}, Path(order.cwd))
        status: RunStatus = exit.stopped or ("failed" if exit.code else "passed")
        found = [
            inspect(spec, path, was, completed=not exit.stopped, is_input=is_inventory(spec, request.artifacts))
            for spec, path, was in zip(request.artifacts, paths, before, strict=True)
        ]
        found = [
            watch.counted(artifact, order.cwd, turn.conceal, completed=not exit.stopped)
            for watch, artifact in zip(watches, found, strict=True)
        ]
        provenance = Provenance(
            suite=order.name,
            scope="subset" if request.execution.mode == "incremental" else "complete",
            retention=request.retention,
            execution_identity=request.execution.identity or request.execution.fingerprint,
            execution_label=request.execution.label,
            run_id=turn.run.id,
            run_status=status,
        )
        context = self._project.context(order.checkout_path)
        artifacts, combined = import_reports(context, found, provenance, contents)
        parts = [] if exit.stopped else list(zip(request.artifacts, artifacts, strict=True))
        composite, refusal = compose(context, order.cwd, parts, provenance, contents)
        review = None
        if base := request.baseline:
            measured = composite if base.composite_snapshot_id else any(each.snapshot_id for each in artifacts)
            problems = [
                *filter(None, [refusal]),
                *artifact_warnings([each for each in artifacts if each.coverage_format]),
            ]
            review = review_case(context, turn.run, base, measured=bool(measured), problems=problems)
        written = context.checkout.written_since(contents)
        steady = status == "passed" and all(map(_is_output(context, contents, paths), written))
        ends = [[clip(line.rstrip(), 200) for line in end.split("\n") if line.strip()] for end in turn.output_tails()]
        tail = () if status == "passed" else tuple(line for end in ends for line in end[-_TAIL_LINES:])
        result = Result(artifacts, combined, tail, started_in if steady else None, composite, refusal, review)
        is_full = request.execution.mode == "full"
        marks = ("thin",) * any(is_full and each.checks and each.checks.short_count for each in artifacts)
        return Ending(status, exit.code, encode(result), marks=marks)

    def describe(self, context: Context, run: Run, detailed: bool) -> Section:
        return describe(context, run, detailed)


SERVICE = Service(CommandRuns, CommandRuns, needs=(Runs,))
