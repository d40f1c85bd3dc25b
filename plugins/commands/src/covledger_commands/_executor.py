"""Executing an approved command on a run thread."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve

from covledger.api import Context, Provenance, Service, clip
from covledger.api.services import Section
from covledger_checks_api import Checks
from covledger_runs_api import Ending, Run, Runs, RunStatus, Turn

from ._artifacts import fingerprint, import_reports, inspect
from ._cases import review_case
from ._catalogue import ArtifactSpec
from ._checks import Watch
from ._composing import compose, is_inventory
from ._records import Result, encode, request_of, result_of
from ._reuse import Inputs
from ._status import artifact_warnings, describe

if TYPE_CHECKING:
    from covledger.api import Project

_TAIL_LINES = 6


def artifact_paths(cwd: str, specs: Sequence[ArtifactSpec]) -> list[Path]:
    return [Path(os.path.normpath(Path(cwd) / spec.path)) for spec in specs]


def _digest(paths: Sequence[str]) -> str:
    return hashlib.sha256(ascii(paths).encode()).hexdigest()[:16]


class CommandRuns:
    def __init__(self, project: "Project") -> None:
        self._project = project

    def execute(self, turn: Turn) -> Ending:
        request, order = request_of(turn.run), turn.run.order
        context, paths = self._project.context(order.checkout_path), artifact_paths(order.cwd, request.artifacts)
        inputs = Inputs.now(context, paths, turn.environment)
        contents, before = inputs.contents, [fingerprint(path) for path in paths]
        checks = self._project.optional(Checks) if any(spec.checks_manifest for spec in request.artifacts) else None
        watches = [Watch.begin(checks, *each) for each in zip(request.artifacts, paths, strict=True)]
        with turn.watch(context, order.command) as lookups:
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
        # What the run has left among the ignored files is part of what the next call compares.
        ignored = context.checkout.ignored()
        doubtful = tuple(sorted(inputs.doubtful(ignored, context.checkout.roles)))
        steady = (
            status == "passed"
            and all(map(inputs.is_output, context.checkout.written_since(contents)))
            and self._rewrote_before(turn.run, doubtful)
        )
        state = evolve(inputs, ignored=ignored).digest() if steady else None
        ends = [[clip(line.rstrip(), 200) for line in end.split("\n") if line.strip()] for end in turn.output_tails()]
        tail = () if status == "passed" else tuple(line for end in ends for line in end[-_TAIL_LINES:])
        result = Result(
            artifacts, combined, tail, state, composite, refusal, review, tuple(lookups.notes()), _digest(doubtful)
        )
        is_full = request.execution.mode == "full"
        marks = ("thin",) * any(is_full and each.checks and each.checks.short_count for each in artifacts)
        return Ending(status, exit.code, encode(result), marks=marks)

    def _rewrote_before(self, run: Run, paths: Sequence[str]) -> bool:
        """If the run before changed the same files, they are the command's own output."""
        if not paths:
            return True
        earlier = self._project.service(Runs).find(run.order.series, case=run.order.case, limit=2)
        return any(result.rewritten == _digest(paths) for result in map(result_of, earlier) if result)

    def describe(self, context: Context, run: Run, detailed: bool) -> Section:
        return describe(context, run, detailed)


SERVICE = Service(CommandRuns, CommandRuns, needs=(Runs,))
