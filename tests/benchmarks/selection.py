"""Measure `covledger verify` on five real projects, and exit 1 if a target is missed.

  prepare  clones and installs the projects, seeds edits, and caches the bare runner's verdict on each
  select   verdicts beside the bare runner's, what --quick misses, its coverage, and the time to tested
  race     the time to failing beside testmon's, on the breaking edits of one line
  cost     the time with nothing changed, the size of an answer, and the first run beside pytest-cov

Example: selection.py prepare --work ~/selection && selection.py select --work ~/selection
"""

import argparse
import compileall
import importlib.util
import os
import sys
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

from run import BIN
from selection_checkout import Python
from selection_cost import cost
from selection_edits import seed
from selection_projects import PROJECTS
from selection_race import race
from selection_select import select


def prepare(project, options):
    project.set_up(dict(options.source).get(project.name))
    clean = project.bare(timeout=300)
    if clean.status != 0:
        raise RuntimeError(f"the clean suite fails\n{clean.out[-2000:]}{clean.err[-2000:]}")
    if isinstance(project, Python):
        project.record_testmon()
    state = seed(project, clean.seconds)
    edits = state["edits"]
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(edit["kind"] for edit in edits).items())
    failing = f"{sum(edit['fails'] for edit in edits)} fail; {len(state['passed_over'])} left out, as harmless or slow"
    yield len(edits) >= project.count, f"{len(edits)} edits ({kinds}); {failing}"


STAGES = {"prepare": prepare, "select": select, "race": race, "cost": cost}
MARKS = {True: "ok", False: "MISSED", None: ""}


def source(text):
    name, _, path = text.partition("=")
    if name not in PROJECTS or not path:
        raise argparse.ArgumentTypeError(f"give NAME=PATH, where NAME is one of {', '.join(PROJECTS)}")
    return name, Path(path).expanduser().resolve()


def compile_covledger():
    """The peers are installed with bytecode, and an editable install may have none."""
    for package in ("covledger", *(point.module for point in metadata.entry_points(group="covledger"))):
        compileall.compile_dir(Path(importlib.util.find_spec(package).origin).parent, quiet=1)


def rows(project, options):
    """(whether a target is met, or None for a remark; text). One project's trouble does not cost the others' rows."""
    try:
        with project.held():
            if options.stage != "prepare" and not project.edits():
                raise RuntimeError("run the stage `prepare` first")
            yield from STAGES[options.stage](project, options)
    except Exception:
        yield False, traceback.format_exc()


def report(project, options):
    """Prints a project's rows as they come, and returns those that have a target."""
    print(f"{project}\n", end="", flush=True)
    targets = []
    for met, text in rows(project, options):
        print(f"{MARKS[met]:6}  {project.name:9}  {text}\n", end="", flush=True)  # One write, as projects take turns.
        if met is not None:
            targets.append((met, f"{project.name}: {text.strip().splitlines()[-1]}"))
    return targets


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stage", choices=STAGES)
    parser.add_argument("--work", required=True, type=lambda text: Path(text).resolve(), metavar="DIR")
    parser.add_argument(
        "--source", action="append", default=[], type=source, metavar="NAME=PATH", help="A local clone."
    )
    parser.add_argument("--only", action="append", choices=PROJECTS)
    parser.add_argument("--limit", type=int, metavar="N", help="select, race: only each project's first N edits.")
    parser.add_argument(
        "--covledger", type=os.path.abspath, metavar="PATH", help="The command to measure. Default: this Python's."
    )
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="How many projects run at a time.")
    parser.add_argument(
        "--sample",
        type=float,
        default=0.2,
        metavar="SHARE",
        help="select: the edits to time, and to compare with --full.",
    )
    parser.add_argument("--edit", action="append", metavar="ID", help="select, race: replay this edit.")
    parser.add_argument("--rounds", type=int, default=3, help="cost: how many first runs to time.")
    options = parser.parse_args()
    projects = [PROJECTS[name](options.work) for name in options.only or PROJECTS]
    if options.edit:
        owners = {edit["id"]: project for project in projects for edit in project.edits()}
        if unknown := [each for each in options.edit if each not in owners]:
            parser.error(f"no such edit: {', '.join(unknown)}")
        projects = list(dict.fromkeys(owners[each] for each in options.edit))
    if options.covledger is None and options.stage != "prepare":
        options.covledger = BIN / "covledger"
        compile_covledger()
    # With one job it stays in this thread, where Ctrl-C reaches it.
    with ThreadPoolExecutor(options.jobs) as pool:
        reports = (pool.map if options.jobs > 1 else map)(lambda project: report(project, options), projects)
        table = [row for targets in reports for row in targets]
    if (
        options.stage in ("prepare", "select")
        and len(projects) == len(PROJECTS)
        and not (options.limit or options.edit)
    ):
        edits = [edit for project in projects for edit in project.edits()]
        failing = sum(edit["fails"] for edit in edits)
        table.append(
            (len(edits) >= 400 and failing >= 200, f"{len(edits)} edits, {failing} of which fail the full run")
        )
    print("", *(f"{MARKS[met]:6}  {text}" for met, text in table), sep="\n")
    sys.exit(not all(met for met, _ in table))


if __name__ == "__main__":
    main()
