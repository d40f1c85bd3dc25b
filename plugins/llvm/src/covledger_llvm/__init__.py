"""The `llvm` plugin: reads the JSON that `llvm-cov export` writes for Clang, Rust and Swift."""

from collections.abc import Iterator

from covledger.api import ReportFormat, hookimpl


@hookimpl
def covledger_report_formats() -> Iterator[ReportFormat]:
    from . import _parser

    yield ReportFormat(
        name="llvm",
        summary="llvm-cov JSON exports",
        detect=_parser.detect,
        parse=_parser.parse,
        aliases=("llvm-json",),
        # llvm-cov writes to standard output, so these are only customary.
        file_names=("llvm-cov.json", "coverage/llvm-cov.json", "target/llvm-cov/coverage.json"),
    )
