"""The command's outputs for CI systems."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from covledger.api import Context, invalid_argument
from covledger_testrun_api import Outcomes

from .answer import documents
from .answer.records import Verification

if TYPE_CHECKING:
    from .operation import Request


def write_reports(context: Context, request: "Request", answer: Verification) -> str | None:
    """Writes the files that are asked for, and gives what goes to standard output."""
    files: list[tuple[str | None, Callable[[Verification], str]]] = [
        (request.markdown_out, documents.markdown),
        (request.sarif_out, documents.sarif),
        (request.code_quality_out, documents.code_quality),
        (request.junit_out, lambda each: documents.junit(each, context.service(Outcomes).of_run(each.run_id))),
    ]
    # A run that stopped early measured nothing whole, so the last coverage stays.
    if answer.snapshot_id:
        files.append((request.lcov_out, lambda each: _lcov(context, each)))
    for name, make in files:
        if name:
            try:
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_text(make(answer), "utf-8")
            except OSError as error:
                raise invalid_argument(f"{name} cannot be written: {error.strerror}.", "Name another file.") from None
    if request.markdown:
        return documents.markdown(answer)
    if request.github:
        return documents.annotations(answer)
    return documents.sarif(answer) if request.sarif else None


def _lcov(context: Context, answer: Verification) -> str:
    return str(context.call("snapshot_export", {"snapshot_id": answer.snapshot_id}).envelope["data"]["text"])
