"""The arguments of `check` and `gate`."""

from collections.abc import Sequence
from typing import Annotated, Literal

from attrs import frozen

from covledger.api import Arg, Line

Partial = Literal["covered", "half", "uncovered"]
Verdict = Literal["proceed", "review", "block"]


@frozen
class Request:
    staged: Annotated[bool, Arg("Score what is staged.")] = False
    range: Annotated[str | None, Arg("Score commits, as `git diff` takes them: a..b or a...b.")] = None
    compare_branch: Annotated[str | None, Arg("Score the working tree against its merge base with this.")] = None
    diff_file: Annotated[str | None, Arg("Score a unified diff that leads to the working tree; - is stdin.")] = None
    ignore_whitespace: Annotated[bool, Arg("Leave out lines whose change is whitespace alone.")] = False
    include: Annotated[tuple[str, ...], Arg("Score only the paths that match.")] = ()
    exclude: Annotated[tuple[str, ...], Arg("Leave out the paths that match. * is within a folder, ** across.")] = ()
    no_exclude: Annotated[bool, Arg("Drop the configured excludes.")] = False
    config: Annotated[str | None, Arg("Read the repository's options from this file.")] = None
    no_config: Annotated[bool, Arg("Read no options.")] = False
    coverage: Annotated[tuple[str, ...], Arg("A report; may be repeated. Default: one under a usual name.")] = ()
    no_coverage: Annotated[bool, Arg("Look for no report.")] = False
    commit: Annotated[str | None, Arg("The commit that the reports measured, if not the working tree.")] = None
    partial: Annotated[Partial, Arg("How a line with an untaken branch counts.")] = "covered"
    branch_coverage: Annotated[bool, Arg("The same as --partial uncovered.")] = False
    fail_under: Annotated[float | None, Arg("Fail if less of the change is covered, in percent.", 0, 100)] = None
    no_drop: Annotated[bool, Arg("Fail if total line coverage is below the baseline's.")] = False
    baseline_report: Annotated[tuple[str, ...], Arg("For --no-drop: a report of the base commit.")] = ()
    baseline_snapshot: Annotated[str | None, Arg("For --no-drop: a snapshot. Default: the base commit's.")] = None
    threshold: Annotated[Verdict, Arg("The verdict from which the gate fails.")] = "review"
    verbose: Annotated[bool, Arg("Show every file and every untested line.")] = False
    json: bool = False
    markdown: Annotated[bool, Arg("Print Markdown for a pull request.")] = False
    sarif: Annotated[bool, Arg("Print SARIF 2.1.0.")] = False
    github: Annotated[bool, Arg("Print GitHub Actions annotations before the text.")] = False
    sarif_out: Annotated[str | None, Arg("Write SARIF to this file.")] = None
    html_out: Annotated[str | None, Arg("Write a page with the untested lines in their context to this file.")] = None


@frozen
class Printed:
    lines: Sequence[Line]
