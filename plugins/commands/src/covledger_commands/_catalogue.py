"""The registered commands. A registration never changes, but for a person's approval of it."""

import json
import math
import os
import secrets
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import asdict, astuple, field, frozen

from covledger.api import INLINE, Context, CovledgerError, Line, Styled, quote, some, timestamp
from covledger.api.services import Section
from covledger_commands_api import TestCommand
from covledger_composite_api import Descriptor
from covledger_runs_api import Runs
from covledger_runs_api.approval import needs_a_person, will_need_a_person

from . import _decisions
from ._shell import PLACEHOLDER

if TYPE_CHECKING:
    from covledger.api import Context, Project

CREATE = """
CREATE TABLE commands (
    id VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    command VARCHAR NOT NULL,
    shell VARCHAR NOT NULL,
    checkout_path VARCHAR NOT NULL,  -- where it was registered
    folder VARCHAR NOT NULL,         -- its working folder, from the checkout's top
    pinned BOOLEAN NOT NULL,         -- it runs in that checkout, whichever worktree asks
    approved_by VARCHAR NOT NULL,    -- these two are the registering caller's word
    approval_note VARCHAR NOT NULL,
    branch VARCHAR,
    commit_sha VARCHAR,
    created_at VARCHAR NOT NULL,
    confirmed_at VARCHAR,            -- when a person approved it at a terminal
    artifacts VARCHAR NOT NULL       -- JSON
)
"""


@frozen
class ArtifactSpec:
    kind: str
    path: str
    required: bool
    coverage_format: str | None
    suite: str
    checks_manifest: str | None = None
    spec_version: str | None = None
    composite: Descriptor | None = None


@frozen
class Registration:
    id: str
    name: str
    command: str
    shell: str
    checkout_path: str
    folder: str
    pinned: bool
    approved_by: str
    approval_note: str
    branch: str | None
    commit_sha: str | None
    created_at: str
    confirmed_at: str | None
    artifacts: tuple[ArtifactSpec, ...]


@frozen
class Details:
    command: str
    cwd: str
    pinned: bool
    """Otherwise it runs at the same place in whichever worktree asks."""
    shell: str
    artifact_specs: tuple[ArtifactSpec, ...]
    created_at: str
    duration_p90_ms: int | None
    duration_sample_count: int
    approved_by: str
    approval_note: str
    confirmed_at: str | None
    branch: str | None
    commit_sha: str | None


@frozen
class Summary:
    id: str
    name: str
    enabled: bool
    """False while it waits for a person's approval."""
    duration_estimate_ms: int | None
    next: str | None = None
    rejected: bool | None = None
    details: Details | None = field(default=None, metadata=INLINE)


class Catalogue:
    def __init__(self, project: "Project") -> None:
        self._project = project

    def add(self, registration: Registration) -> None:
        """Registering a rejected command again, under any name, does not undo the rejection."""
        same = self._same(registration.command, registration.folder)
        if same and not same[0].confirmed_at and _decisions.state_of(self._project, same[0].id) == "rejected":
            _decisions.note(self._project, registration.id, "rejected")
        row = (*astuple(registration)[:-1], json.dumps([asdict(spec) for spec in registration.artifacts]))
        with self._project.database.write() as session:
            session.rows(f"INSERT INTO commands VALUES ({', '.join('?' * len(row))})", *row)

    def confirm(self, id: str) -> None:
        with self._project.database.write() as session:
            asked = "UPDATE commands SET confirmed_at = ? WHERE id = ? AND confirmed_at IS NULL"
            session.rows(asked, timestamp(datetime.now(UTC)), id)

    def reject(self, registration: Registration) -> None:
        """Under each of its names. An approval is taken back too."""
        for each in self._same(registration.command, registration.folder):
            _decisions.note(self._project, each.id, "rejected")
            with self._project.database.write() as session:
                session.rows("UPDATE commands SET confirmed_at = NULL WHERE id = ?", each.id)

    def _same(self, command: str, folder: str) -> list[Registration]:
        return [each for each in self._all() if (each.command, each.folder) == (command, folder)]

    def _all(self) -> list[Registration]:
        with self._project.database.read() as session:
            return [_registration(row) for row in session.rows("FROM commands ORDER BY rowid DESC")]

    def get(self, ref: str) -> Registration:
        """By its id, or the newest of a name."""
        known = self._all()
        if found := [each for each in known if each.id == ref] or [each for each in known if each.name == ref]:
            return found[0]
        names = some(dict.fromkeys(each.name for each in known), 8)
        remedy = f"The commands are: {names}." if names else "Register one with register_test_command."
        raise CovledgerError("command-not-found", f"This project has no command {quote(ref)}.", remedy, 404)

    def summary(self, context: Context, registration: Registration, *, detailed: bool) -> Summary:
        runs = self._project.service(Runs).find(registration.id)
        times = sorted(run.duration_ms or 0 for run in runs if run.exit_code is not None)
        median, p90 = (times[math.ceil(len(times) * share) - 1] if times else None for share in (0.5, 0.9))
        state = None if registration.confirmed_at else _decisions.state_of(self._project, registration.id)
        # A person is shown what any caller waits for, whatever their own settings are.
        is_asked = is_person(context) and (state == "waiting" or will_need_a_person(context))
        held = not registration.confirmed_at and (needs_a_person(context) or is_asked or state == "rejected")
        details = Details(
            command=registration.command,
            cwd=f"{registration.checkout_path}/{registration.folder}".removesuffix("/."),
            pinned=registration.pinned,
            shell=registration.shell,
            artifact_specs=registration.artifacts,
            created_at=registration.created_at,
            duration_p90_ms=p90,
            duration_sample_count=len(times),
            approved_by=registration.approved_by,
            approval_note=registration.approval_note,
            confirmed_at=registration.confirmed_at,
            branch=registration.branch,
            commit_sha=registration.commit_sha,
        )
        rejected = state == "rejected" or None
        waiting = (_how_to_undo if rejected else _how_to_approve)(registration) if held else None
        shown = details if detailed else None
        return Summary(registration.id, registration.name, not held, median, waiting, rejected, shown)

    def summaries(self, context: Context, *, detailed: bool) -> list[Section]:
        shown = (self.summary(context, each, detailed=detailed) for each in self._newest())
        return [Section(each, list(describe(each))) for each in shown]

    def _newest(self) -> Iterable[Registration]:
        newest: dict[str, Registration] = {}
        for each in self._all():
            newest.setdefault(each.name, each)
        return newest.values()

    def test_commands(self, context: Context) -> list[TestCommand]:
        return [
            TestCommand(
                each.id,
                each.name,
                each.command.replace(PLACEHOLDER, ""),
                each.shell,
                "" if each.folder == "." else f"{each.folder}/",
                reports=tuple(spec.path for spec in each.artifacts if spec.coverage_format),
                others=tuple(spec.path for spec in each.artifacts if not spec.coverage_format),
                hold=refusal(context, each),
            )
            for each in self._newest()
            if not each.pinned or each.checkout_path == str(context.checkout.root)
        ]

    def hold(self, context: Context, command: str, folder: Path) -> CovledgerError | None:
        checkout, inner = context.checkout, os.path.relpath(folder, context.checkout.root)
        same = self._same(command, inner)
        if any(each.confirmed_at for each in same):
            return None
        if same:
            return refusal(context, same[0])
        if not needs_a_person(context):
            return None
        registration = Registration(
            id=secrets.token_hex(8),
            name=command if inner == "." else f"{command} in {inner}",
            command=command,
            shell="/bin/sh",
            checkout_path=str(checkout.root),
            folder=inner,
            pinned=False,
            approved_by="nobody yet",
            approval_note="it is a step of the project's test command",
            branch=checkout.status().branch,
            commit_sha=checkout.status().head,
            created_at=timestamp(datetime.now(UTC)),
            confirmed_at=None,
            artifacts=(),
        )
        self.add(registration)
        return refusal(context, registration)


def refusal(context: Context, registration: Registration) -> CovledgerError | None:
    """Why it may not run yet."""
    if registration.confirmed_at:
        return None
    if (state := _decisions.state_of(context.project, registration.id)) == "rejected":
        remedy = f"Do not run it. {_how_to_undo(registration)}"
        return CovledgerError("approval-required", f"A person has rejected {quote(registration.name)}.", remedy, 403)
    if not needs_a_person(context):
        return None
    if state is None:
        _decisions.note(context.project, registration.id, "waiting")
    cause = f"The command {quote(registration.name)} is held until a person approves it."
    return CovledgerError("approval-required", cause, _how_to_approve(registration), 403)


def is_person(context: "Context") -> bool:
    """Whether the call came from a terminal or the dashboard, rather than from an agent's tools."""
    return context.surface in ("cli", "dashboard")


def _how_to_undo(registration: Registration) -> str:
    return f"A person can allow it after all with `covledger commands approve {registration.id}`."


def _how_to_approve(registration: Registration) -> str:
    return f"Ask a person to run `covledger commands approve {registration.id}` in a terminal."


def describe(summary: Summary) -> Iterator[Line]:
    takes = "" if summary.duration_estimate_ms is None else f", about {summary.duration_estimate_ms / 1000:.1f} s"
    yield f"Command {summary.name} ({summary.id}){takes}."
    if details := summary.details:
        yield from (f"  $ {line}" for line in details.command.split("\n"))
        elsewhere = "" if details.pinned else ", or that place in the worktree that asks"
        yield f"  With {details.shell}, in {details.cwd}{elsewhere}."
        for spec in details.artifact_specs:
            name = spec.path if spec.kind == spec.path else f"{spec.kind}: {spec.path}"
            against = f", with its checks counted against {spec.checks_manifest}" if spec.checks_manifest else ""
            yield f"  {'Coverage report' if spec.coverage_format else 'Artifact'} {name}{against}"
        yield Styled("dim", f"  Registered as approved by {details.approved_by}: {details.approval_note}")
    if summary.next:
        yield Styled(
            "warn", f"  It {'was rejected' if summary.rejected else 'is held until it is approved'}. {summary.next}"
        )


def _registration(row: tuple[Any, ...]) -> Registration:
    import msgspec

    values: list[Any] = [*row[:-1], msgspec.json.decode(row[-1], type=tuple[ArtifactSpec, ...])]
    return Registration(*values)
