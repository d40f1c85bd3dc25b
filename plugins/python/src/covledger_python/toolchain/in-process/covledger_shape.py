"""Writes what can be covered in each source, by coverage.py's own analysis. Arguments: plan, sources, journal."""

from __future__ import annotations

import ast
import gc
import json
import os
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import covledger_measure
from covledger_job import Journal


def _in_scope(config: Any, folder: str, file: str) -> bool:
    def matches(patterns: list[str]) -> bool:
        return any(fnmatch(file, each if each.startswith("*") else os.path.join(folder, each)) for each in patterns)

    def holds(source: str) -> bool:
        top, module = os.path.realpath(os.path.join(folder, source)), os.sep + source.replace(".", os.sep)
        return file.startswith(top + os.sep) or module + os.sep in file[len(folder) :] or file.endswith(module + ".py")

    sources = [each for name in ("source", "source_pkgs", "source_dirs") for each in getattr(config, name, None) or ()]
    included = [matches(patterns) for patterns in (config.run_include, config.report_include) if patterns]
    return (
        any(map(holds, sources or ["."]))
        and all(included)
        and not matches([*config.run_omit, *(config.report_omit or ())])
    )


def _functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, int, int, str]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield prefix + child.name, child.lineno, child.end_lineno or child.lineno, ""
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield from _functions(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _functions(child, prefix)


def _shape(reporter: Any) -> dict[str, object]:
    excluded, exits, source = reporter.excluded_lines(), reporter.exit_counts(), reporter.source()
    branches = [(a, str(b)) for a, b in sorted(reporter.arcs()) if exits.get(a, 0) > 1 and b not in excluded]
    firsts = ((line, min(reporter.translate_lines([line]))) for line in range(1, source.count("\n") + 2))
    # Python passes a `with` line again on the way out, which coverage.py shows as one jump.
    detours = getattr(reporter.parser, "_with_jump_fixers", {})
    return {
        "lines": sorted(reporter.lines()),
        "branches": branches,
        "functions": list(_functions(getattr(reporter.parser, "_ast_root", None) or ast.parse(source))),
        "first_lines": [(line, first) for line, first in firsts if line != first],
        "detours": [(arc, next(iter(reporter.translate_arcs([arc])), None)) for arc in detours],
        "waived": sorted(reporter.no_branch_lines()),
    }


def main(plan_file: str, sources: str, folder: str) -> None:
    # Analysis makes many objects and little garbage, and the answer may be waiting for it.
    gc.disable()
    plan, journal = covledger_measure.load(plan_file), Journal(folder, "trace")
    measurer, _ = covledger_measure.configure(plan, parallel=False)
    from coverage.exceptions import CoverageException
    from coverage.python import PythonFileReporter

    measurer._init()
    for file in json.loads(Path(sources).read_bytes()):
        if _in_scope(measurer.config, plan.folder, file):
            try:
                journal.record("shape", path=file, id="", **_shape(PythonFileReporter(file, measurer)))
            except (CoverageException, SyntaxError, ValueError, OSError):
                continue


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)
