"""Finding the reports, and laying them beside the changed files."""

from collections.abc import Sequence
from pathlib import Path

from covledger.api import (
    Context,
    CovledgerError,
    Focus,
    Line,
    Measurement,
    Revision,
    SourceView,
    Styled,
    is_code,
)

from ._commands import Request
from ._scoring import Changed, Evidence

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


def lay_beside(context: Context, measurement: Measurement, changes: Sequence[Changed], end: Revision) -> Evidence:
    paths, ids = {each.path for each in changes if not each.is_deleted}, context.checkout.source_ids(end)
    files = {file.path: file for file in measurement.files if file.path in paths}
    fresh = [path for path, file in files.items() if file.source_id and file.source_id == ids.get(path)]
    texts = context.checkout.texts(end, fresh)
    views = {path: SourceView(path, text, files[path].coverage(), infer=True) for path, text in texts.items()}
    absent = context.checkout.texts(end, sorted(filter(is_code, paths - files.keys())))
    blank = frozenset(path for path, text in absent.items() if _is_blank(SourceView(path, text, None)))
    return Evidence(views, frozenset(files.keys() - views.keys()), blank)


def _is_blank(view: SourceView) -> bool:
    return all(view.state(line + 1) == "non_executable" for line in range(len(view.lines)))
