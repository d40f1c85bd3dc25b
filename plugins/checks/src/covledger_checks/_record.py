"""`covledger checks record`: writing down what reference runs emitted."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from attrs import asdict, frozen

from covledger.api import Answer, Arg, Command, Context, CovledgerError, Flag, Line, Operation, Styled, plural, some

from ._model import COUNTING, NOT_LOADED
from ._options import FLAGS, Inputs

if TYPE_CHECKING:
    from ._manifest import Manifest


@frozen
class RecordRequest(Inputs):
    source: Annotated[str | None, Arg("What the reference run tested. Default: as the manifest has it.")] = None
    merge: Annotated[bool, Arg("Add to the manifest's baselines, and do not replace them.")] = False
    allow_empty: Annotated[bool, Arg("Accept results with no emitted check.")] = False
    check: Annotated[bool, Arg("Write nothing, and exit 1 if the manifest would change.")] = False


@frozen
class Recorded:
    manifest: str
    status: Literal["written", "unchanged", "outdated"]
    scenarios: int
    checks: int
    added: Mapping[str, list[str]]
    removed: Mapping[str, list[str]]
    warnings: tuple[str, ...]
    as_json: bool


def _record(context: Context, request: RecordRequest) -> Answer[Recorded]:
    from covledger_checks_api import counted_ids

    from ._manifest import load
    from ._results import Results

    limit = context.settings.max_report_bytes
    manifest = load(Path(request.manifest), limit, may_be_new=True)
    results = Results(limit, request.side, {*manifest.scenarios, *request.known})
    results.read_all(request.results)
    emitted: dict[str, frozenset[str]] = {}
    for run in results.runs:
        if ids := counted_ids(run.rows, COUNTING):
            emitted[run.key] = emitted.get(run.key, frozenset()) | ids
    if not emitted and not request.allow_empty:
        remedy = "Check the path and the reference run. To record it all the same, add --allow-empty."
        raise results.nothing(f"No check was emitted in {some(request.results)}.", remedy)
    if broken := sorted({id for run in results.runs for id, status in run.rows if status == NOT_LOADED}):
        results.warnings.append(f"{some(broken)} failed to load, so the baseline may lack those tests.")

    scenarios, versions = _baselines(manifest, emitted, request)
    data = manifest.rewritten(scenarios, versions, request.source)
    changed = data != manifest.data
    if changed and not request.check:
        _write(request.manifest, data)
    before = {key: frozenset(ids) for key, ids in manifest.scenarios.items()}
    recorded = Recorded(
        manifest=request.manifest,
        status="unchanged" if not changed else "outdated" if request.check else "written",
        scenarios=len(scenarios),
        checks=sum(map(len, scenarios.values())),
        added=_only_in(scenarios, before),
        removed=_only_in(before, scenarios),
        warnings=tuple(results.warnings),
        as_json=request.json,
    )
    return Answer(recorded, exit_code=int(recorded.status == "outdated"))


def _baselines(
    manifest: "Manifest", emitted: Mapping[str, frozenset[str]], request: RecordRequest
) -> tuple[dict[str, frozenset[str]], dict[str, str]]:
    """Each key's ids, and its spec version where one was stated."""
    scenarios = {key: frozenset(ids) for key, ids in manifest.scenarios.items() if ids and request.merge}
    versions = {key: version for key, version in manifest.versions.items() if key in scenarios}
    # Ids of two spec versions must not be mixed, so a baseline of another version is replaced.
    fitting = manifest.baselines(request.spec_version) if request.merge else {}
    for key, ids in emitted.items():
        scenarios[key] = ids.union(fitting.get(key, ()))
        if request.spec_version:
            versions[key] = request.spec_version
        elif key not in fitting:
            versions.pop(key, None)
    return scenarios, versions


def _write(manifest: str, data: bytes) -> None:
    from ._files import reason, replace_file

    path = Path(os.path.realpath(manifest))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, data)
    except OSError as error:
        cause = f"The manifest {manifest} cannot be written: {reason(error)}."
        raise CovledgerError("io-failed", cause, "Check that its folder is writable and has room.") from None


def _only_in(these: Mapping[str, frozenset[str]], those: Mapping[str, frozenset[str]]) -> dict[str, list[str]]:
    return {key: sorted(ids) for key in sorted(these) if (ids := these[key].difference(those.get(key, ())))}


def _render(recorded: Recorded) -> Iterator[Line]:
    yield from (Styled("aside", warning) for warning in recorded.warnings)
    if recorded.as_json:
        yield json.dumps(asdict(recorded, filter=lambda field, _: field.name != "as_json"))
        return
    size = f"{plural(recorded.checks, 'check')} in {plural(recorded.scenarios, 'scenario')}"
    if recorded.status == "outdated":
        yield Styled("bad", f"{recorded.manifest} would change, to {size}. Record without --check to write it.")
        yield from (f"  {key} gains {some(ids, 5)}" for key, ids in recorded.added.items())
    elif recorded.status == "written":
        yield f"Recorded {size} in {recorded.manifest}."
    else:
        yield f"{recorded.manifest} is up to date: {size}."
    # A baseline that shrinks unnoticed would make later thin runs look whole.
    yield from (Styled("warn", f"  {key} loses {some(ids, 5)}") for key, ids in recorded.removed.items())


OPERATION = Operation(
    name="checks_record",
    summary="Write which checks each scenario of a reference run emitted. Several runs give their union.",
    input=RecordRequest,
    output=Recorded,
    effect="write",
    handler=_record,
    render=_render,
    command=Command(
        "checks record",
        (
            *FLAGS,
            Flag("--source", "source", metavar="REF"),
            Flag("--merge", "merge"),
            Flag("--allow-empty", "allow_empty"),
            Flag("--check", "check"),
        ),
        local=True,
    ),
)
