"""`mutate`, and `covledger mutate`."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from attrs import asdict, evolve, frozen

from covledger.api import (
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
    Operation,
    Route,
    find_base,
    invalid_argument,
    quote,
)

from .records import Mutated, Plan

if TYPE_CHECKING:
    from covledger_runs_api import Run

_EXECUTOR = "covledger_mutation.Mutations"


@frozen
class Request:
    paths: Annotated[tuple[str, ...], Arg("Files or folders to break. Default: the changed statements.")] = ()
    base: Annotated[str | None, Arg("The change's base, as for verify_change.")] = None
    report: Annotated[str | None, Arg("A .json file to write, in the format of mutation-testing-elements.")] = None
    timeout: Annotated[float, Arg("Seconds for each runner, after which its processes are killed.", 1, 86400)] = 86400.0
    python: Annotated[str | None, Arg("An interpreter's path, or uv. Default: the project's virtualenv.")] = None
    run_id: Annotated[str | None, Arg("Keep waiting for this earlier run, and start nothing.")] = None
    cursor: Cursor = None


@frozen
class Nested:
    mutation: Mutated


def _mutate(context: Context, request: Request) -> Answer[Mutated]:
    from covledger_runs_api import Order, Runs
    from covledger_verify_api import lock_of

    runs, root = context.project.service(Runs), str(context.checkout.root)
    context.environment.require_inside(context.checkout.root)
    if request.run_id:
        if runs.get(request.run_id).order.executor != _EXECUTOR:
            raise invalid_argument(f"The run {request.run_id} is none of mutants.", "Read it with run_review.")
        return show(context, runs.wait(context, request.run_id), request.cursor)
    if request.cursor:
        for run in runs.find(f"mutate:{root}", limit=1):
            return show(context, run, request.cursor)
        raise CovledgerError("invalid-cursor", "There is no earlier run to go on with.", "Start without a cursor.")
    # Wrong arguments are refused before any test runs.
    find_base(context, request.base)
    paths = tuple(dict.fromkeys(path for each in request.paths for path in _sources_at(context, each)))
    plan = Plan(paths, request.base, request.python, request.report and _report_file(context, request.report))
    order = Order(
        executor=_EXECUTOR,
        series=f"mutate:{root}",
        name="mutate",
        command="covledger mutate",
        checkout_path=root,
        cwd=root,
        request=json.dumps(asdict(plan)),
        timeout_seconds=request.timeout,
        exclusive=(lock_of(root),),
        log_bytes=128 << 10,
    )
    return show(context, runs.wait(context, runs.submit(order, context.environment)[0].id, own=True))


def _sources_at(context: Context, given: str) -> Iterator[str]:
    from covledger_mutation_api import Breaking

    checkout, is_excluded = context.checkout, context.options.excluder()
    place, roles, families = (checkout.root / given).resolve(), checkout.roles, context.registry.declared(Breaking)
    inside = (path for path in sorted(checkout.sources().paths) if (checkout.root / path).is_relative_to(place))
    found = [path for path in inside if roles.needs_test(path) and roles.family(path) in families]
    if not place.is_relative_to(checkout.root) or not found:
        raise invalid_argument(
            f"{quote(given)} holds no source of this checkout that can be broken.",
            "Name a file or folder of the product's own code, in a language that has mutants.",
        )
    return (path for path in found if not is_excluded(path))


def _report_file(context: Context, given: str) -> str:
    """Nothing but an earlier report is overwritten."""
    file = Path(context.checkout.root, given).resolve()
    if file.suffix != ".json" or not file.parent.is_dir() or file.is_dir():
        raise invalid_argument(f"{quote(given)} cannot be the report.", "Name a .json file in a folder that exists.")
    if file.exists() and file.stat().st_size and not _is_report(file.read_bytes()):
        raise invalid_argument(f"{quote(given)} exists, and is no report of mutants.", "Name another file.")
    return str(file)


def _is_report(data: bytes) -> bool:
    return all(key in data for key in (b'"schemaVersion"', b'"thresholds"', b'"files"'))


def show(context: Context, run: "Run", cursor: str | None = None) -> Answer[Mutated]:
    import msgspec

    if run.result:
        whole = msgspec.json.decode(run.result, type=Mutated)
    elif run.terminal:
        whole = Mutated(run_id=run.id, problem=run.error or f"The run was {run.status}.")
    else:
        whole = Mutated(run_id=run.id, pending=True)
    survivors = Listing("survivors", whole.survivors, 30)
    answer = context.fit(
        lambda window: evolve(whole, survivors=tuple(window(survivors))),
        Budget(5000, 30_000, cursor, run.id),
        (survivors,),
    )
    return evolve(answer, exit_code=2 if whole.problem or whole.pending else int(bool(whole.unchecked_statements)))


def _render(answer: Mutated) -> Iterable[Line]:
    from .text import render

    return render(answer)


OPERATION = Operation(
    name="mutate",
    summary=(
        "Break the changed statements, or chosen files, in every way, and list the faults that no test notices. "
        "verify_change does a quick form of this by itself. If `pending` is true, call again with run_id."
    ),
    input=Request,
    output=Mutated,
    effect="execute",
    handler=_mutate,
    render=_render,
    preload=("covledger_mutation.check",),
    routes=(Route("POST", "/api/mutate"),),
    command=Command(
        "mutate",
        (
            Flag("PATH", "paths", is_path=True),
            Flag("--base", "base", metavar="REF"),
            Flag("--report", "report", metavar="FILE", is_path=True),
            Flag("--timeout", "timeout", metavar="SECONDS"),
            Flag("--python", "python", metavar="PATH"),
            Flag("--cursor", "cursor"),
        ),
        help="Break the change, or these files and folders, in every way, and list the faults that no test notices. "
        "Exits 1 if a statement is not checked at all, 2 if no mutant could run.",
    ),
)
