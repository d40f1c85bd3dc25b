"""What each page asks of the operations. Its template has the same name."""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable, Mapping

from attrs import frozen

from covledger.api import Call, CovledgerError
from covledger_composite_api import COMPOSITE_LIST
from covledger_review_api import COVERAGE_REVIEW, FILE_SOURCE
from covledger_runs_api.logs import RUN_LOGS
from covledger_snapshots_api import PROJECT_SHOW, SNAPSHOT_FUNCTIONS, SNAPSHOT_SHOW, FunctionRecord

from . import _calls as calls
from . import _charts, _layout
from ._calls import Json
from ._verdicts import unchecked_lines, verdict
from ._visits import Panel, Visit

Values = dict[str, object]
_ROOMY = {"max_words": 5000}
_FILES_WITH_CARDS, _JUDGED_SNAPSHOTS, _PATIENCE_SECONDS = 20, 50, 0.15
_background: set[asyncio.Future[Panel[calls.Dependencies]]] = set()


@frozen
class Page:
    title: str
    needs: Call[Json]
    """The operation without which the page is absent."""
    load: Callable[[Visit], Awaitable[Values]]
    under: str | None = None
    """The tab that it belongs to, if it is not one itself."""
    needs_baseline: bool = False

    def is_offered(self, visit: Visit) -> bool:
        return visit.has(self.needs.name) and (not self.needs_baseline or visit.has_baseline("default"))


async def _chosen(visit: Visit) -> Values:
    """The snapshots to choose from, and the chosen one."""
    known = await visit.ask(calls.SNAPSHOTS)
    listed = known["snapshots"]
    id = visit.asked.get("snapshot") or known["current_id"] or next((each["id"] for each in listed), None)
    snapshot = next((each for each in listed if each["id"] == id), None)
    if id and not snapshot:
        snapshot = (await visit.reply(SNAPSHOT_SHOW.name, snapshot_id=id)).envelope["data"]
    # Without a current snapshot the newest stands in, and links must name it to show the same one.
    pinned = id if id != known["current_id"] else visit.asked.get("snapshot")
    return {"snapshots": listed, "snapshot": snapshot, "snapshot_count": known["snapshot_count"], "pinned": pinned}


async def _latest(visit: Visit) -> Panel[calls.Latest]:
    """`verify`'s answer for the working tree, or for the chosen snapshot."""
    if "snapshot" not in visit.asked:
        return await visit.maybe(calls.LATEST, base=visit.asked.get("base"))
    if "base" in visit.asked:
        return Panel()
    shown = (await visit.reply(SNAPSHOT_SHOW.name, snapshot_id=visit.asked["snapshot"])).envelope["data"]
    return await visit.maybe(calls.LATEST, run_id=shown["run_id"]) if shown.get("run_id") else Panel()


async def _change(visit: Visit) -> Values:
    panel = await _latest(visit)
    latest = panel.data or calls.Latest()
    id = visit.asked.get("snapshot") or (latest.verification and latest.verification.snapshot_id)
    ref = visit.asked.get("base") or latest.asked_base
    limits = {"max_files": 20, "max_regions": 40, "max_words": 5000, "max_bytes": 500_000}
    asked = {
        "measurement": {"snapshot_id": visit.asked.get("snapshot")},
        "baseline": {"ref": ref},
        "representation": "audit",
    }
    reply = await visit.reply(COVERAGE_REVIEW.name, limits=limits, **asked)
    review = COVERAGE_REVIEW.read(reply)
    # Another suite's report may be newer than the run that gave the verdict.
    if is_other := bool(id and review.measurement and review.measurement.id != id):
        reply = await visit.reply(COVERAGE_REVIEW.name, limits=limits, **asked | {"measurement": {"snapshot_id": id}})
        review = COVERAGE_REVIEW.read(reply)
    pinned = id if is_other else visit.asked.get("snapshot")
    diff = await visit.maybe(calls.CHANGE_DIFF, snapshot_id=pinned, ref=ref, start=visit.number("start"))
    return {
        **await _chosen(visit),
        "review": reply.envelope["data"],
        "diff": diff.shown,
        "latest": panel.shown if latest.verification else None,
        "running_id": latest.running_id,
        "pinned": pinned,
        "unchecked": unchecked_lines(latest),
        "verdict": verdict(review, latest),
    }


async def _files(visit: Visit) -> Values:
    values = await _chosen(visit)
    snapshot: Json = values["snapshot"]
    if snapshot:
        asked = {"snapshot_id": snapshot["id"], "path": visit.asked.get("path"), "query": visit.asked.get("q")}
        values["tree"] = tree = await visit.ask(calls.TREE, **asked)
        entries = tree["files"] or tree["entries"]
        values["maps"] = {name: _charts.treemap(entries, width) for name, width in _charts.WIDTHS.items()}
    return values


async def _file(visit: Visit) -> Values:
    path, line = visit.asked.get("path"), visit.number("line")
    asked: Values = {"snapshot_id": visit.asked.get("snapshot"), "working": "working" in visit.asked}
    reply = await visit.reply(FILE_SOURCE.name, file_path=path, line=line or 1, **asked)
    file = FILE_SOURCE.read(reply)
    values: Values = {**await _chosen(visit), "file": reply.envelope["data"], "line": line}
    if line and file.metrics:
        ranges = [{"file_path": path, "start": line, "end": line}]
        asked = {"measurement": {"snapshot_id": file.snapshot_id}, "source": {"ranges": ranges}}
        limits = {"max_test_ids": 1000, "max_words": 5000, "max_bytes": 200_000}
        values["tests"] = (await visit.maybe(COVERAGE_REVIEW, task="tests", limits=limits, **asked)).shown
        place = {"file_path": path, "line_number": line, "snapshot_id": file.snapshot_id}
        values["past"] = (await visit.maybe(calls.LINE_HISTORY, limit=10, **place)).shown
        if not visit.asked.get("snapshot") and (latest := await visit.maybe(calls.LATEST)).data:
            values["latest"] = latest.shown
    return values


def _of_commits(snapshots: list[Json]) -> list[Json]:
    """The newest of each commit, without edited trees, failed runs and subsets."""
    found: dict[str, Json] = {}
    for each in snapshots:
        if not each["dirty"] and each.get("run_status") != "failed" and each["scope"] == "complete":
            found.setdefault(each["commit_sha"] or each["id"], each)
    return list(found.values())


async def _history(visit: Visit) -> Values:
    values = await _chosen(visit)
    listed: Json = values["snapshots"]
    current: Json = values["snapshot"]
    suite, branch = visit.asked.get("suite") or (current and current["suite"]), visit.asked.get("branch")
    shown = [each for each in listed if each["suite"] == suite and branch in (None, each["branch"])]
    hidden = 0
    if "all" not in visit.asked and (commits := _of_commits(shown)):
        shown, hidden = commits, len(shown) - len(commits)
    whole = [each for each in shown if each["scope"] == "complete" and each["file_count"]]
    # Telling whether two totals are comparable reads both lists of files, so older steps only link to the comparison.
    judged = [each["id"] for each in shown[:_JUDGED_SNAPSHOTS]] if visit.has(calls.SCOPE_BREAKS.name) else []
    return values | {
        "suite": suite,
        "shown": shown,
        "whole": whole,
        "hidden": hidden,
        "charts_by_width": {name: _charts.progression(whole[::-1], width) for name, width in _charts.WIDTHS.items()},
        "judged": judged,
        "breaks": await visit.ask(calls.SCOPE_BREAKS, snapshot_ids=judged) if judged else [],
    }


async def _compare(visit: Visit) -> Values:
    old, new = visit.asked.get("old"), visit.asked.get("new")
    asked = {"baseline_snapshot_id": old, "snapshot_id": new, "cursor": visit.asked.get("cursor")}
    reply = await visit.reply(calls.SNAPSHOT_COMPARE.name, **asked, **_ROOMY) if old and new else None
    return {
        **await _chosen(visit),
        "comparison": reply and reply.envelope["data"],
        "more": reply and reply.envelope["page"],
    }


async def _runs(visit: Visit) -> Values:
    runs, commands = await visit.ask(calls.RUNS), await visit.every(calls.COMMAND_LIST, detailed=True, **_ROOMY)
    marked = [run for run in runs["recent"] if run["marks"]][:5]
    doubts = [(run, (await visit.maybe(calls.RUN_REVIEW, run_id=run["id"], **_ROOMY)).shown) for run in marked]
    return {"runs": runs, "commands": commands, "doubts": doubts}


async def _run(visit: Visit) -> Values:
    id, query = visit.asked.get("id"), visit.asked.get("q")
    roomy = {**_ROOMY, "max_bytes": 500_000}
    reply = await visit.reply(calls.RUN_REVIEW.name, run_id=id, detailed=True, **roomy)
    run, latest = reply.envelope["data"], await visit.maybe(calls.LATEST, run_id=id)
    values: Values = {"run": run, "text": reply.lines[1:]}
    if latest.data and latest.data.verification:
        values |= {"latest": latest.shown, "pinned": latest.data.verification.snapshot_id}
    elif run.get("tests"):
        # A status has only the first few failures. Given a finished run, this starts nothing.
        values["tests"] = run["tests"]
        with contextlib.suppress(CovledgerError):  # Its folder is gone.
            whole = await visit.reply(calls.TEST_RESULT.name, run_id=run["id"], cursor=visit.asked.get("cursor"))
            values |= {"tests": whole.envelope["data"], "more": whole.envelope["page"]}
    if not query:
        return values | {
            "log": (await visit.maybe(calls.LOG_LINES, run_id=id, start=visit.number("from") or None)).shown
        }
    logs = await visit.maybe(RUN_LOGS, run_id=id, query=query, max_matches=50, context_lines=2, **roomy)
    matches = logs.data.matches if logs.data else ()
    found = {(match.stream, each.line_number): each.text for match in matches for each in match.context or [match]}
    hits = {(match.stream, match.line_number) for match in matches}
    lines = [{"stream": at[0], "line_number": at[1], "text": text, "hit": at in hits} for at, text in found.items()]
    return values | {"logs": logs.shown, "log": {"lines": lines}}


async def _duplicates(visit: Visit) -> Values:
    values = await _chosen(visit)
    snapshot: Json = values["snapshot"]
    if snapshot:
        reply = await visit.reply(
            calls.DUPLICATES.name,
            snapshot_id=snapshot["id"],
            view=visit.asked.get("view"),
            ignore_test_files="ignore" in visit.asked,
            cursor=visit.asked.get("cursor"),
            max_groups=50,
            max_tests_per_group=1000 if "every" in visit.asked else None,
            max_bytes=2_000_000,
            **_ROOMY,
        )
        values |= {"found": reply.envelope["data"], "more": reply.envelope["page"]}
    return values


async def _incremental(visit: Visit) -> Values:
    asked = {"snapshot_id": visit.asked.get("snapshot"), "baseline_snapshot_id": visit.asked.get("base")}
    overview: Json = (await visit.maybe(calls.OVERVIEW, history_limit=2, **asked)).shown
    values: Values = {**await _chosen(visit), "overview": overview}
    if overview.get("incremental"):
        ends = {"snapshot_id": overview["current"]["id"], "baseline_snapshot_id": overview["baseline"]["id"]}
        limits = {"max_files": 50, "max_regions": 100, "max_test_ids": 100, **_ROOMY}
        reply = await visit.reply(calls.INCREMENTAL_REVIEW.name, cursor=visit.asked.get("cursor"), **ends, **limits)
        values |= {"review": reply.envelope["data"], "more": reply.envelope["page"]}
    return values


async def _production(visit: Visit) -> Values:
    listed = await visit.reply(COMPOSITE_LIST.name, **_ROOMY)
    if not (id := visit.asked.get("composite") or next((each.id for each in COMPOSITE_LIST.read(listed)), None)):
        return {"composites": []}
    base, asked = visit.asked.get("base"), {"composite_snapshot_id": id, **_ROOMY}
    return {
        "composites": listed.envelope["data"],
        "composite": await visit.ask(calls.COMPOSITE_SHOW, **asked),
        "insights": await visit.reply(calls.COMPOSITE_INSIGHTS.name, cursor=visit.asked.get("cursor"), **asked),
        "union": base
        and (await visit.maybe(calls.INCREMENTAL_REVIEW, baseline_composite_snapshot_id=base, **asked)).shown,
    }


async def _graph(visit: Visit) -> Values:
    values = await _chosen(visit)
    snapshot: Json = values["snapshot"]
    has_imports = visit.has(calls.DEPENDENCIES.name)
    values["mode"] = mode = "imports" if visit.asked.get("mode") == "imports" and has_imports else "functions"
    if not snapshot:
        return values
    return values | await (_imports if mode == "imports" else _functions)(visit, snapshot["id"])


async def _functions(visit: Visit, snapshot_id: str) -> Values:
    tree = await visit.ask(calls.TREE, snapshot_id=snapshot_id, path=visit.asked.get("path"))
    if tree["file_count"] <= _FILES_WITH_CARDS:
        tree |= {"entries": tree["files"], "entry_count": tree["file_count"]}
    start = visit.number("start")
    files = [each for each in tree["entries"] if not each["is_folder"]]
    files = [each for each in files if visit.asked.get("file") in (None, each["path"])]
    page, cards = files[start : start + _FILES_WITH_CARDS], dict[str, list[FunctionRecord]]()
    if page:
        found = await visit.ask(
            SNAPSHOT_FUNCTIONS, snapshot_id=snapshot_id, file_path=[each["path"] for each in page], limit=5000
        )
        for each in found.functions:
            cards.setdefault(each.file_path, []).append(each)
    following = start + len(page) if start + len(page) < len(files) else None
    return {"tree": tree, "files": page, "cards": cards, "following": following, "file_total": len(files)}


async def _imports(visit: Visit, snapshot_id: str) -> Values:
    files = await visit.ask(calls.TREE, snapshot_id=snapshot_id, flat=True, limit=25_000)
    # Parsing a large project takes seconds the first time, so the page shows its files and then asks again.
    reading = asyncio.ensure_future(visit.maybe(calls.DEPENDENCIES, snapshot_id=snapshot_id, limit=100_000))
    if "wait" in visit.asked:
        await reading
    await asyncio.wait([reading], timeout=_PATIENCE_SECONDS)
    _background.add(reading)
    reading.add_done_callback(_background.discard)
    found = reading.result() if reading.done() else Panel()
    edges = [(each.source, each.target) for each in found.data.edges] if found.data else []
    drawing = await asyncio.to_thread(
        _layout.draw, files["entries"], edges, visit.asked.get("path", ""), visit.asked.get("file"), visit.roles
    )
    return {"drawing": drawing, "tree": files, "pending": not reading.done(), "imports": found.shown or {}}


async def _settings(visit: Visit) -> Values:
    project = await visit.maybe(PROJECT_SHOW, detailed=True)
    evidence = await visit.maybe(calls.EVIDENCE_ACCESS)
    return {
        "plugins": (await visit.ask(calls.PLUGINS))["plugins"],
        "compaction": project.data and project.data.compaction,
        "evidence": evidence.shown,
        "configuration": evidence.data and json.dumps(evidence.data.configuration, indent=2).split("\n"),
    }


PAGES: Mapping[str, Page] = {
    "change": Page("Change", COVERAGE_REVIEW, _change, needs_baseline=True),
    "files": Page("Files", calls.TREE, _files),
    "file": Page("File", FILE_SOURCE, _file, "files"),
    "history": Page("History", calls.SNAPSHOTS, _history),
    "compare": Page("Compare", calls.SNAPSHOT_COMPARE, _compare, "history"),
    "runs": Page("Runs", calls.RUN_REVIEW, _runs),
    "run": Page("Run", calls.RUN_REVIEW, _run, "runs"),
    "duplicates": Page("Duplicates", calls.DUPLICATES, _duplicates),
    "incremental": Page("Incremental", calls.INCREMENTAL_REVIEW, _incremental),
    "production": Page("Production", COMPOSITE_LIST, _production),
    "graph": Page("Graph", SNAPSHOT_FUNCTIONS, _graph),
    "settings": Page("Settings", calls.PLUGINS, _settings),
}


def no_such_page(name: str) -> CovledgerError:
    return CovledgerError(
        "unknown-route", f"There is no page {name!r}, or its plugin is disabled.", "Choose a tab.", 404
    )
