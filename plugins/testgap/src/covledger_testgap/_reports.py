"""Finding the reports, and laying them beside the changed files."""

from collections.abc import Sequence
from pathlib import Path

from covledger.api import (
    Context,
    CovledgerError,
    Focus,
    Line,
    Measurement,
    Observed,
    Revision,
    Styled,
)

from ._request import Request

_FIRST = ("lcov.info", "coverage.xml", "jacoco.xml", "cover.out", "coverage.out")


def read_reports(
    context: Context, request: Request, focus: Focus, said: list[Line]
) -> tuple[Measurement | None, Sequence[Path]]:
    """The measurement, and the files that are reports and so no part of the change."""
    if named := [Path(each) for each in request.coverage]:
        return context.measure(named, commit=request.commit, focus=focus), named
    if request.no_coverage:
        return None, ()
    root, refusal = context.checkout.root, None
    # Those of other formats come after the five whose order is fixed.
    usual = context.registry.usual_reports(root)
    found = [root / name for name in dict.fromkeys([*_FIRST, *usual]) if (root / name).is_file()]
    for file in found:
        try:
            measurement = context.measure([file], commit=request.commit, focus=focus)
        except CovledgerError as error:
            is_the_reports = error.code.startswith(("report-", "no-measured", "parser-"))
            if not is_the_reports or (error.code == "report-malformed" and not focus.lenient):
                raise
            said.append(Styled("aside", f"Warning: {error}"))
            refusal = error
        else:
            said.append(Styled("aside", f"Using the coverage report {file.relative_to(root)}."))
            return measurement, found
    # A gate that fell back on guessing could pass a change whose report is broken.
    if refusal and not focus.lenient:
        raise CovledgerError(refusal.code, "No report that was found can be used.", f"{refusal.cause} {refusal.remedy}")
    return None, found


def observed_in(context: Context, measurement: Measurement | None, end: Revision) -> Observed:
    """A file counts only if the scored text is the measured text."""
    files, ids = (
        {each.path: each for each in measurement.files} if measurement else {},
        context.checkout.source_ids(end),
    )
    stale = {path for path, file in files.items() if not file.source_id or file.source_id != ids.get(path)}
    return Observed(lambda paths: {path: files[path].coverage() for path in (files.keys() & paths) - stale}, stale)
