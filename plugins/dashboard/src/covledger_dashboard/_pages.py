"""What each page asks of the operations. Its template has the same name."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping

from attrs import frozen

from covledger.api import CovledgerError

from . import _charts, _layout
from ._verdicts import verdict
from ._visits import Json, Visit

Values = dict[str, object]
_ROOMY = {"max_words": 5000}
_FILES_WITH_CARDS, _JUDGED_SNAPSHOTS, _PATIENCE_SECONDS = 20, 50, 0.15
_background: set[asyncio.Future[Json]] = set()


@frozen
class Page:
    title: str
    needs: str
    """The operation without which the page is absent."""
    load: Callable[[Visit], Awaitable[Values]]
    under: str | None = None
    """The tab that it belongs to, if it is not one itself."""
    needs_baseline: bool = False

    def is_offered(self, visit: Visit) -> bool:
        return visit.has(self.needs) and (not self.needs_baseline or visit.has_baseline("default"))


async def _chosen(visit: Visit) -> Values:
    """The snapshots to choose from, and the chosen one."""
    known = await visit.ask("dashboard_snapshots")
    listed = known["snapshots"]
    id = visit.asked.get("snapshot") or known["current_id"] or next((each["id"] for each in listed), None)
    snapshot = next((each for each in listed if each["id"] == id), None)
    if id and not snapshot:
        snapshot = await visit.ask("snapshot_show", snapshot_id=id)
    # Without a current snapshot the newest stands in, and links must name it to show the same one.
    pinned = id if id != known["current_id"] else visit.asked.get("snapshot")
    return {"snapshots": listed, "snapshot": snapshot, "snapshot_count": known["snapshot_count"], "pinned": pinned}


async def _verification(visit: Visit, measured: Json) -> Json:
    """The newest that rests on this snapshot, since a later one may have reused it."""
    if not (measured and measured["suite"] == "verify" and visit.has("run_review")):
        return None
    latest = [run["id"] for run in (await visit.ask("dashboard_runs"))["recent"] if run["name"] == "verify"][:1]
    for id in dict.fromkeys(filter(None, (*latest, measured.get("run_id")))):
        found = (await visit.maybe("run_review", run_id=id, **_ROOMY)).get("verification")
        if found and found.get("snapshot_id") == measured["id"]:
            return found
    return None


async def _change(visit: Visit) -> Values:
    id, ref = visit.asked.get("snapshot"), visit.asked.get("base")
    limits = {"max_files": 20, "max_regions": 40, "max_words": 5000, "max_bytes": 500_000}
    asked = {"measurement": {"snapshot_id": id}, "baseline": {"ref": ref}, "representation": "audit"}
    review = await visit.ask("coverage_review", limits=limits, **asked)
    diff = await visit.maybe("change_diff", snapshot_id=id, ref=ref, start=visit.number("start"))
    verification = await _verification(visit, review["measurement"])
    return {
        **await _chosen(visit),
        "review": review,
        "diff": diff,
        "verification": verification,
        "verdict": verdict(review, verification),
    }


async def _files(visit: Visit) -> Values:
    values = await _chosen(visit)
    snapshot: Json = values["snapshot"]
    if snapshot:
        asked = {"snapshot_id": snapshot["id"], "path": visit.asked.get("path"), "query": visit.asked.get("q")}
        values["tree"] = tree = await visit.ask("dashboard_tree", **asked)
        values["tiles"] = _charts.treemap(tree["files"] or tree["entries"])
    return values


async def _file(visit: Visit) -> Values:
    path, line = visit.asked.get("path"), visit.number("line")
    file = await visit.ask("file_source", file_path=path, snapshot_id=visit.asked.get("snapshot"), line=line or 1)
    values: Values = {**await _chosen(visit), "file": file, "line": line}
    if line and file["metrics"]:
        ranges = [{"file_path": path, "start": line, "end": line}]
        asked = {"measurement": {"snapshot_id": file["snapshot_id"]}, "source": {"ranges": ranges}}
        limits = {"max_test_ids": 50, "max_words": 5000, "max_bytes": 200_000}
        values["tests"] = await visit.maybe("coverage_review", task="tests", limits=limits, **asked)
        values["past"] = await visit.maybe(
            "line_history", file_path=path, line_number=line, snapshot_id=file["snapshot_id"], limit=10
        )
    return values


async def _history(visit: Visit) -> Values:
    values = await _chosen(visit)
    listed: Json = values["snapshots"]
    current: Json = values["snapshot"]
    suite, branch = visit.asked.get("suite") or (current and current["suite"]), visit.asked.get("branch")
    shown = [each for each in listed if each["suite"] == suite and branch in (None, each["branch"])]
    whole = [each for each in shown if each["scope"] == "complete" and each["file_count"]]
    # Telling whether two totals are comparable reads both lists of files, so older steps only link to the comparison.
    judged = [each["id"] for each in shown[:_JUDGED_SNAPSHOTS]] if visit.has("snapshot_scope_breaks") else []
    return values | {
        "suite": suite,
        "shown": shown,
        "whole": whole,
        "chart": _charts.progression(whole[::-1]),
        "judged": judged,
        "breaks": await visit.ask("snapshot_scope_breaks", snapshot_ids=judged) if judged else [],
    }


async def _compare(visit: Visit) -> Values:
    old, new = visit.asked.get("old"), visit.asked.get("new")
    asked = {"baseline_snapshot_id": old, "snapshot_id": new, "cursor": visit.asked.get("cursor")}
    reply = await visit.reply("snapshot_compare", **asked, **_ROOMY) if old and new else None
    return {
        **await _chosen(visit),
        "comparison": reply and reply.envelope["data"],
        "more": reply and reply.envelope["page"],
    }


async def _runs(visit: Visit) -> Values:
    runs, commands = await visit.ask("dashboard_runs"), await visit.maybe("command_list", detailed=True, **_ROOMY)
    marked = [run for run in runs["recent"] if run["marks"]][:5]
    doubts = [(run, await visit.maybe("run_review", run_id=run["id"], **_ROOMY)) for run in marked]
    return {"runs": runs, "commands": commands if isinstance(commands, list) else [], "doubts": doubts}


async def _run(visit: Visit) -> Values:
    id, query = visit.asked.get("id"), visit.asked.get("q")
    roomy = {**_ROOMY, "max_bytes": 500_000}
    reply = await visit.reply("run_review", run_id=id, detailed=True, **roomy)
    logs = await visit.maybe("run_logs", run_id=id, query=query, max_matches=50, context_lines=2, **roomy)
    found = {
        (match["stream"], each["line_number"]): each["text"]
        for match in logs.get("matches", ())
        for each in match["context"] or [match]
    }
    hits = {(match["stream"], match["line_number"]) for match in logs.get("matches", ()) if query}
    lines = [(stream, number, text, (stream, number) in hits) for (stream, number), text in found.items()]
    return {"run": reply.envelope["data"], "text": reply.lines[1:], "logs": logs, "log_lines": lines}


async def _duplicates(visit: Visit) -> Values:
    values = await _chosen(visit)
    snapshot: Json = values["snapshot"]
    if snapshot:
        reply = await visit.reply(
            "find_duplicate_coverage_tests",
            snapshot_id=snapshot["id"],
            view=visit.asked.get("view"),
            ignore_test_files="own" not in visit.asked,
            cursor=visit.asked.get("cursor"),
            max_groups=40,
            max_bytes=500_000,
            **_ROOMY,
        )
        values |= {"found": reply.envelope["data"], "more": reply.envelope["page"]}
    return values


async def _incremental(visit: Visit) -> Values:
    asked = {"snapshot_id": visit.asked.get("snapshot"), "baseline_snapshot_id": visit.asked.get("base")}
    return {**await _chosen(visit), "overview": await visit.maybe("dashboard_overview", history_limit=2, **asked)}


async def _production(visit: Visit) -> Values:
    listed = await visit.ask("composite_list", **_ROOMY)
    if not (id := visit.asked.get("composite") or next((each["id"] for each in listed), None)):
        return {"composites": []}
    base, asked = visit.asked.get("base"), {"composite_snapshot_id": id, **_ROOMY}
    return {
        "composites": listed,
        "composite": await visit.ask("composite_show", **asked),
        "insights": await visit.reply("composite_insights", **asked),
        "union": base and await visit.maybe("incremental_review", baseline_composite_snapshot_id=base, **asked),
    }


async def _graph(visit: Visit) -> Values:
    values = await _chosen(visit)
    snapshot: Json = values["snapshot"]
    has_imports = visit.has("snapshot_dependencies")
    values["mode"] = mode = "imports" if visit.asked.get("mode") == "imports" and has_imports else "functions"
    if not snapshot:
        return values
    return values | await (_imports if mode == "imports" else _functions)(visit, snapshot["id"])


async def _functions(visit: Visit, snapshot_id: str) -> Values:
    tree = await visit.ask("dashboard_tree", snapshot_id=snapshot_id, path=visit.asked.get("path"))
    if tree["file_count"] <= _FILES_WITH_CARDS:
        tree |= {"entries": tree["files"], "entry_count": tree["file_count"]}
    start = visit.number("start")
    files = [each for each in tree["entries"] if not each["is_folder"]]
    files = [each for each in files if visit.asked.get("file") in (None, each["path"])]
    page, cards = files[start : start + _FILES_WITH_CARDS], dict[str, list[Json]]()
    if page:
        found = await visit.ask(
            "snapshot_functions", snapshot_id=snapshot_id, file_path=[each["path"] for each in page], limit=5000
        )
        for each in found["functions"]:
            cards.setdefault(each["file_path"], []).append(each)
    following = start + len(page) if start + len(page) < len(files) else None
    return {"tree": tree, "files": page, "cards": cards, "following": following, "file_total": len(files)}


async def _imports(visit: Visit, snapshot_id: str) -> Values:
    files = await visit.ask("dashboard_tree", snapshot_id=snapshot_id, flat=True, limit=25_000)
    # Parsing a large project takes seconds the first time, so the page shows its files and then asks again.
    reading = asyncio.ensure_future(visit.maybe("snapshot_dependencies", snapshot_id=snapshot_id, limit=100_000))
    if "wait" in visit.asked:
        await reading
    await asyncio.wait([reading], timeout=_PATIENCE_SECONDS)
    _background.add(reading)
    reading.add_done_callback(_background.discard)
    found = reading.result() if reading.done() else {}
    edges = [(each["source"], each["target"]) for each in found.get("edges", ())]
    drawing = await asyncio.to_thread(
        _layout.draw, files["entries"], edges, visit.asked.get("path", ""), visit.asked.get("file")
    )
    return {"drawing": drawing, "tree": files, "pending": not reading.done(), "imports": found}


async def _settings(visit: Visit) -> Values:
    project = await visit.maybe("project_show", detailed=True)
    evidence = await visit.maybe("evidence_access")
    return {
        "plugins": (await visit.ask("dashboard_plugins"))["plugins"],
        "compaction": project and project.get("compaction"),
        "evidence": evidence,
        "configuration": evidence and json.dumps(evidence.get("configuration"), indent=2).split("\n"),
    }


PAGES: Mapping[str, Page] = {
    "change": Page("Change", "coverage_review", _change, needs_baseline=True),
    "files": Page("Files", "dashboard_tree", _files),
    "file": Page("File", "file_source", _file, "files"),
    "history": Page("History", "dashboard_snapshots", _history),
    "compare": Page("Compare", "snapshot_compare", _compare, "history"),
    "runs": Page("Runs", "run_review", _runs),
    "run": Page("Run", "run_review", _run, "runs"),
    "duplicates": Page("Duplicates", "find_duplicate_coverage_tests", _duplicates),
    "incremental": Page("Incremental", "incremental_review", _incremental),
    "production": Page("Production", "composite_list", _production),
    "graph": Page("Graph", "snapshot_functions", _graph),
    "settings": Page("Settings", "dashboard_plugins", _settings),
}


def no_such_page(name: str) -> CovledgerError:
    return CovledgerError(
        "unknown-route", f"There is no page {name!r}, or its plugin is disabled.", "Choose a tab.", 404
    )
