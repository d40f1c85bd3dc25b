"""Writes what can be covered in each source, by coverage.py's own analysis.

Arguments: the plan, the journal, and a file that maps each project's folder to its sources. A file
that is listed twice is the first project's whose settings measure it.
"""

from __future__ import annotations

import ast
import gc
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import covledger_measure
from covledger_job import Journal

_CHOICES = ("If", "While", "For", "AsyncFor", "ExceptHandler", "match_case")


class _Scope:
    """The files that coverage.py would measure and report, by its own matchers. Make it in the project's folder."""

    def __init__(self, config: Any) -> None:
        from coverage import files

        # coverage.py 6 has the second.
        glob: Any = getattr(files, "GlobMatcher", None) or vars(files)["FnmatchMatcher"]
        sources = list(config.source or ())
        folders = [*filter(os.path.isdir, sources), *(getattr(config, "source_dirs", None) or ())]
        modules = [*(each for each in sources if each not in folders), *(config.source_pkgs or ())]
        self._has_sources = bool(folders or modules)
        self._folders = files.TreeMatcher([files.abs_file(each) for each in folders], "source")
        self._modules = files.ModuleMatcher(modules, "source_pkgs")
        # A run with sources ignores its `include`.
        includes = (None if self._has_sources else config.run_include), config.report_include
        self._includes = [glob(files.prep_patterns(each), "include") for each in includes if each]
        self._omits = [
            glob(files.prep_patterns(each), "omit") for each in (config.run_omit, config.report_omit) if each
        ]

    def holds(self, file: str) -> bool:
        # Any folder above it may be on the import path.
        parts = os.path.splitext(os.path.relpath(file))[0].split(os.sep)
        names = (".".join(parts[start:]) for start in range(len(parts)))
        if self._has_sources and not (self._folders.match(file) or any(map(self._modules.match, names))):
            return False
        return all(each.match(file) for each in self._includes) and not any(each.match(file) for each in self._omits)


def _functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, int, int, str]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield prefix + child.name, child.lineno, child.end_lineno or child.lineno, ""
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield from _functions(child, f"{prefix}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _functions(child, prefix)


def _counts_more_than_choices() -> bool:
    """Older releases take the ways out of `with` and `finally` for branches, and `sys.monitoring` shows no such way."""
    import coverage

    return hasattr(sys, "monitoring") and coverage.version_info < (7, 7)


def _shape(reporter: Any) -> dict[str, object]:
    excluded, exits, source = reporter.excluded_lines(), reporter.exit_counts(), reporter.source()
    branches = [(a, str(b)) for a, b in sorted(reporter.arcs()) if exits.get(a, 0) > 1 and b not in excluded]
    tree = getattr(reporter.parser, "_ast_root", None) or ast.parse(source)
    if _counts_more_than_choices():
        choices = {getattr(node, "pattern", node).lineno for node in ast.walk(tree) if type(node).__name__ in _CHOICES}  # type: ignore[union-attr]
        branches = [each for each in branches if each[0] in choices]
    firsts = ((line, min(reporter.translate_lines([line]))) for line in range(1, source.count("\n") + 2))
    # Python passes a `with` line again on the way out, which coverage.py shows as one jump.
    detours = getattr(reporter.parser, "_with_jump_fixers", {})
    return {
        "lines": sorted(reporter.lines()),
        "branches": branches,
        "functions": list(_functions(tree)),
        "first_lines": [(line, first) for line, first in firsts if line != first],
        "detours": [(arc, next(iter(reporter.translate_arcs([arc])), None)) for arc in detours],
        "waived": sorted(reporter.no_branch_lines()),
    }


def main(plan_file: str, folder: str, sources: str) -> None:
    # Analysis makes many objects and little garbage, and the answer may be waiting for it.
    gc.disable()
    plan, journal = covledger_measure.load(plan_file), Journal(folder, "trace")
    shaped: set[str] = set()
    for project, files in json.loads(Path(sources).read_bytes()).items():
        os.chdir(project)
        for file, shape in _shapes(plan._replace(folder=project), [each for each in files if each not in shaped]):
            journal.record("shape", path=file, id="", **shape)
            shaped.add(file)


def _shapes(plan: covledger_measure.Plan, files: list[str]) -> Iterator[tuple[str, dict[str, object]]]:
    measurer, _ = covledger_measure.configure(plan, parallel=False)
    from coverage.exceptions import CoverageException
    from coverage.python import PythonFileReporter

    measurer._init()
    scope = _Scope(measurer.config)
    for file in files:
        if scope.holds(file):
            try:
                yield file, _shape(PythonFileReporter(file, measurer))
            except (CoverageException, SyntaxError, ValueError, OSError):
                continue


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)
