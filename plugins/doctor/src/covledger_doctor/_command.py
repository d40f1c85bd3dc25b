"""`covledger doctor`. It starts no daemon, and replaces none."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from attrs import field, frozen

from covledger.api import (
    TEXT_ONLY,
    Answer,
    Arg,
    Command,
    Context,
    CovledgerError,
    Line,
    Operation,
    Styled,
    inspect_daemon,
    plural,
)

from ._findings import Finding, State, from_error

if TYPE_CHECKING:
    from covledger.api import DaemonState

_TONES: dict[State, Literal["good", "warn", "bad", "dim"]] = {
    "ok": "good",
    "warning": "warn",
    "problem": "bad",
    "skipped": "dim",
}


@frozen
class DoctorRequest:
    json: Annotated[bool, Arg("Print JSON.", advertised=False)] = False


@frozen
class Diagnosis:
    problems: int
    warnings: int
    checks: tuple[Finding, ...]
    json: bool = field(metadata=TEXT_ONLY)


def _diagnose(context: Context, request: DoctorRequest) -> Answer[Diagnosis]:
    from . import _machine

    daemon, home = inspect_daemon(context), _machine.home(context)
    found = [home, *_machine.git(context), *_machine.plugins(context, daemon), *_machine.daemon(context, daemon)]
    found += _projects(context, daemon, home) + _evidence(context)
    problems, warnings = (sum(each.state == state for each in found) for state in ("problem", "warning"))
    return Answer(Diagnosis(problems, warnings, tuple(found), request.json), exit_code=int(problems > 0))


def _projects(context: Context, daemon: "DaemonState", home: Finding) -> list[Finding]:
    if home.state == "problem" or not daemon.usable:
        reason = "the home folder" if home.state == "problem" else "the daemon"
        return [Finding(check, "skipped", f"Not checked until {reason} is fixed.") for check in ("stores", "runner")]
    try:
        return [Finding(**each) for each in context.call("doctor_projects", {}).envelope["data"]]
    except CovledgerError as error:
        return [from_error("stores", error), Finding("runner", "skipped", "Not checked until that is fixed.")]


def _evidence(context: Context) -> list[Finding]:
    from covledger_evidence_api import Evidence

    service = context.optional(Evidence)
    return [from_error("evidence", each) for each in service.problems(context)] if service else []


def _describe(diagnosis: Diagnosis) -> Iterator[Line]:
    from covledger.api import to_json

    if diagnosis.json:
        yield json.dumps(to_json(diagnosis))
        return
    for each in diagnosis.checks:
        yield Styled(_TONES[each.state], f"{each.state:8} {each.check:10} {each.detail}")
        if each.fix:
            yield f"{'':19} Fix: {each.fix}"
    counts = f"{plural(diagnosis.problems, 'problem')} and {plural(diagnosis.warnings, 'warning')}."
    yield counts if diagnosis.problems or diagnosis.warnings else "No problem found."


OPERATION = Operation(
    name="doctor",
    summary="Check the daemon, port, stores, plugins, runners and coverage tools. Exits 1 on a problem.",
    input=DoctorRequest,
    output=Diagnosis,
    effect="read",
    handler=_diagnose,
    render=_describe,
    command=Command("doctor", local=True),
)
