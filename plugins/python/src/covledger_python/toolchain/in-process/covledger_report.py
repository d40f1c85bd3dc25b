"""Turns what `covledger_measure` saved into coverage.py's JSON. Arguments: the plan, the job, sources, the report."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

import covledger_job
import covledger_measure


class NoReport(Exception):
    pass


def write(plan: covledger_measure.Plan, journal: covledger_job.Journal, sources: list[str], report: Path) -> None:
    unsaved = [file.read_text("utf-8") for file in Path(plan.data).glob("unsaved.*")]
    if not any(Path(plan.data).glob("lines.*")):
        raise NoReport(max(unsaved, default="") or "no process saved any data")
    measurer, scoped = covledger_measure.configure(plan, parallel=False)
    measurer.combine([plan.data])
    if not scoped and not sources:
        raise NoReport("the folder has no Python source besides tests")
    draft = report.with_suffix(".draft")
    measurer.json_report(None if scoped else sources, outfile=str(draft), ignore_errors=True)
    document = json.loads(draft.read_bytes())
    document["files"] = {os.path.abspath(name): file for name, file in document["files"].items()}
    if not any(file["summary"]["covered_lines"] for file in document["files"].values()):
        raise NoReport(
            "the tests ran no line of the measured sources. Check coverage.py's `source` setting, and that the "
            "project is installed as editable rather than as a copy"
        )
    report.write_text(json.dumps(document), "utf-8")

    if unsaved:
        why = max(unsaved) or "killed, crashed or still running"
        message = (
            f"{len(unsaved)} of the run's Python processes saved no coverage ({why}); what they ran shows as missed."
        )
        journal.record("note", message=message)
    left_out = [] if scoped else [file for file in sources if file not in document["files"] and not _parses(file)]
    if left_out:
        message = f"Coverage leaves out {len(left_out)} of the files as not valid Python, such as "
        journal.record("note", message=f"{message}{os.path.relpath(left_out[0])}.")


def _parses(file: str) -> bool:
    try:
        compile(Path(file).read_bytes(), file, "exec", dont_inherit=True)
    except (OSError, SyntaxError, ValueError):
        return False
    return True


def main(plan: str, job: str, sources: str, report: str) -> None:
    journal = covledger_job.load(job).journal
    try:
        write(covledger_measure.load(plan), journal, json.loads(Path(sources).read_bytes()), Path(report))
    except Exception as error:
        journal.record("problem", message=f"No coverage data: {str(error).rstrip('.') or type(error).__name__}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
