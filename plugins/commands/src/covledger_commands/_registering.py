"""`register_test_command`, a person's approval, and the list of commands."""

import os
import secrets
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from attrs import evolve, field, frozen

from covledger.api import (
    INLINE,
    Answer,
    Arg,
    Budget,
    Command,
    Context,
    CovledgerError,
    Cursor,
    Flag,
    Line,
    Listing,
    MaxWords,
    Operation,
    Route,
    invalid_argument,
    quote,
    timestamp,
)

from ._catalogue import Catalogue, Registration, Summary, describe, is_person, refusal
from ._declaring import CHECKS_FLAG, JUNIT_FLAG, REPORT_FLAG, ArtifactRequest, inventory_artifacts, specs_of
from ._shell import check_placeholder

Detailed = Annotated[bool, Arg("Add the command's text, folder, artifacts and approval.")]

_SHORTEST_SECRET = 8


@frozen
class RegisterRequest:
    name: Annotated[str, Arg("What run_test calls it. Registering a name again replaces it.")]
    command: Annotated[
        str, Arg("The exact shell command. One bare {{args}} takes a run's arguments, or they are appended.")
    ]
    human_approved: Annotated[bool, Arg("Must be true: a person has approved this exact command.")]
    approved_by: Annotated[str, Arg("Who approved it.")]
    approval_note: Annotated[str, Arg("What they said.")]
    cwd: Annotated[str | None, Arg("A folder of the repository. Default: its top.")] = None
    shell: str = "/bin/bash"
    artifact_paths: Annotated[
        Mapping[str, ArtifactRequest] | None,
        Arg(
            'The files that it writes, from cwd, by any name: {"coverage": {"path": "lcov.info", "coverage_format": '
            '"auto"}, "junit": "junit.xml"}. Those with coverage_format are imported after each run. An entry may also '
            "have required and suite. For JUnit XML or MCP conformance results, checks_manifest names a file from "
            "`covledger checks record`, and each run then counts its checks against it. With composite "
            "descriptors (component_id, package_variant, inventory_artifact), the reports also make one composite.",
            most=100,
        ),
    ] = None
    checks: Annotated[
        Mapping[str, ArtifactRequest] | None, Arg("More of artifact_paths, for --checks.", most=100, advertised=False)
    ] = None
    junit: Annotated[
        Mapping[str, ArtifactRequest] | None, Arg("More of artifact_paths, for --junit.", most=100, advertised=False)
    ] = None
    inventory: Annotated[
        str | None,
        Arg(
            "From `covledger inventory build`: declare its reports, so that each run makes a composite.",
            advertised=False,
        ),
    ] = None
    max_words: MaxWords = 600
    detailed: Detailed = False


@frozen
class ShowRequest:
    command_ref: Annotated[str, Arg("A command's id or name.")]
    max_words: MaxWords = 600


@frozen
class ListRequest:
    cursor: Cursor = None
    max_words: MaxWords = 600
    detailed: Detailed = False


@frozen
class ApproveRequest:
    command_ref: Annotated[str, Arg("A command's id or name.")]
    approving: Annotated[str | None, Arg("The id of the registration that was shown.")] = None


@frozen
class RejectRequest:
    command_ref: Annotated[str, Arg("A command's id or name.")]


@frozen
class Approval:
    summary: Summary = field(metadata=INLINE)
    approving: str | None


def _register(context: Context, request: RegisterRequest) -> Answer[Summary]:
    if not request.human_approved:
        raise invalid_argument("human_approved must be true.", "Show a person the exact command, and ask them first.")
    check_placeholder(request.command)
    for name, value in context.environment.admitted.items():
        if len(value) >= _SHORTEST_SECRET and value in context.environment.secrets and value in request.command:
            cause = f"The command holds the value of {name}, and its text would be stored."
            raise invalid_argument(cause, f"Write ${name} in it, inside single quotes so that your shell leaves it.")
    caller, project = context.checkout, context.project
    folder = Path(os.path.realpath(caller.root / (request.cwd or "")))
    context.environment.require_inside(folder)
    if not os.path.isdir(folder):  # noqa: PTH112 (it never raises)
        raise invalid_argument(f"cwd {quote(request.cwd, 200)} is not a folder.", "Give a folder of the repository.")
    # Another worktree of the repository will do, and so will a submodule.
    home = project.context(str(folder)).checkout
    home = home if home.key == caller.key else caller
    if not folder.is_relative_to(home.root):
        cause = f"cwd {quote(request.cwd, 200)} is outside the repository {caller.root}."
        raise CovledgerError("path-outside-repository", cause, "Register the command in its own repository.")
    parts = inventory_artifacts(context, request.inventory, home.root, folder) if request.inventory else {}
    declared = {**(request.artifact_paths or {}), **(request.junit or {}), **(request.checks or {}), **parts}
    specs = specs_of(context, declared, request.name)
    registration = Registration(
        id=secrets.token_hex(8),
        name=request.name,
        command=request.command,
        shell=request.shell,
        checkout_path=str(home.root),
        folder=folder.relative_to(home.root).as_posix(),
        pinned=home.root != caller.root,
        approved_by=request.approved_by,
        approval_note=request.approval_note,
        branch=home.status().branch,
        commit_sha=home.status().head,
        created_at=timestamp(datetime.now(UTC)),
        confirmed_at=None,
        artifacts=specs,
    )
    Catalogue(project).add(registration)
    refusal(context, registration)  # It notes that the command waits, if it does.
    summary = _summary(context, registration, request.detailed)
    return context.fit(lambda _: summary, Budget(request.max_words))


def _summary(context: Context, registration: Registration, detailed: bool) -> Summary:
    return Catalogue(context.project).summary(context, registration, detailed=detailed)


def _show(context: Context, request: ShowRequest) -> Answer[Summary]:
    summary = _summary(context, Catalogue(context.project).get(request.command_ref), detailed=True)
    return context.fit(lambda _: summary, Budget(request.max_words))


def _list(context: Context, request: ListRequest) -> Answer[tuple[Any, ...]]:
    found = Catalogue(context.project).summaries(context, detailed=request.detailed)
    commands = Listing("commands", [each.data for each in found])
    budget = Budget(request.max_words, cursor=request.cursor)
    return context.fit(lambda window: tuple(window(commands)), budget, [commands], always_page=True)


def _approve(context: Context, request: ApproveRequest) -> Answer[Approval]:
    if not is_person(context):
        remedy = (
            "Ask a person to run `covledger commands approve NAME` in a terminal, or to approve it in the dashboard."
        )
        raise CovledgerError("approval-required", "Only a person can approve a command.", remedy, 403)
    catalogue = Catalogue(context.project)
    # By the id that was shown, since its name may have been registered again meanwhile.
    if request.approving:
        catalogue.confirm(request.approving)
    registration = catalogue.get(request.approving or request.command_ref)
    summary = evolve(_summary(context, registration, detailed=not request.approving), next=None)
    return Answer(Approval(summary, None if registration.confirmed_at else registration.id))


def _reject(context: Context, request: RejectRequest) -> Answer[Summary]:
    if not is_person(context):
        remedy = "Ask a person to run `covledger commands reject NAME` in a terminal."
        raise CovledgerError("approval-required", "Only a person can reject a command.", remedy, 403)
    catalogue = Catalogue(context.project)
    catalogue.reject(registration := catalogue.get(request.command_ref))
    return Answer(_summary(context, catalogue.get(registration.id), detailed=True))


def _approval_text(approval: Approval) -> Iterator[Line]:
    yield from describe(approval.summary)
    yield "Approving lets any caller run it, with arguments of their own." if approval.approving else "It is approved."


_NAME, _ROOMY = Flag("NAME", "command_ref"), {"max_words": 5000}

OPERATIONS: tuple[Operation[Any, Any], ...] = (
    Operation(
        name="register_test_command",
        summary=(
            "Store one exact shell command that a person has approved, with the coverage reports that it writes. "
            "Register it once; run_test then runs it, with any arguments."
        ),
        input=RegisterRequest,
        output=Summary,
        effect="write",
        handler=_register,
        render=describe,
        toolsets=("coverage",),
        routes=(Route("POST", "/api/commands/register"),),
        command=Command(
            "commands register",
            (
                Flag("NAME", "name"),
                Flag("COMMAND", "command"),
                REPORT_FLAG,
                JUNIT_FLAG,
                CHECKS_FLAG,
                Flag("--inventory", "inventory", metavar="PATH", is_path=True),
                Flag("--cwd", "cwd", metavar="DIR", is_path=True),
                Flag("--shell", "shell", "The shell that runs it.", "PATH"),
                Flag("--by", "approved_by", metavar="NAME"),
                Flag("--note", "approval_note", metavar="TEXT"),
            ),
            _ROOMY
            | {
                "human_approved": True,
                "approved_by": "the user",
                "approval_note": "typed as a command",
                "detailed": True,
            },
            help="Store a shell command under a name. One {{args}} in it takes each run's arguments.",
        ),
    ),
    Operation(
        name="command_list",
        summary="List the registered commands.",
        input=ListRequest,
        output=tuple[Summary, ...],
        effect="read",
        handler=_list,
        render=lambda found: [line for each in found for line in describe(each)] or ["No command is registered."],
        routes=(Route("GET", "/api/commands"),),
        command=Command("commands list", (Flag("--cursor", "cursor"),), _ROOMY | {"detailed": True}, default=True),
    ),
    Operation(
        name="command_show",
        summary="Show a registered command.",
        input=ShowRequest,
        output=Summary,
        effect="read",
        handler=_show,
        render=describe,
        routes=(Route("GET", "/api/commands/{command_ref}"),),
        command=Command("commands show", (_NAME,), _ROOMY),
    ),
    Operation(
        name="command_approve",
        summary="Show a held command, and approve it if you agree.",
        input=ApproveRequest,
        output=Approval,
        effect="write",
        handler=_approve,
        render=_approval_text,
        command=Command("commands approve", (_NAME,), confirm="approving"),
    ),
    Operation(
        name="command_reject",
        summary="Keep a command from running, for every caller, until it is approved.",
        input=RejectRequest,
        output=Summary,
        effect="write",
        handler=_reject,
        render=describe,
        command=Command("commands reject", (_NAME,)),
    ),
)
