"""Index a clone of a real repository and time every evidence tool. Exits 1 if a target is missed."""

import argparse
import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from run import BIN, HELLO, timed


def watched(argv, folder, env):
    """(seconds, peak megabytes of the process and its children, with shared pages counted once)"""
    started, peak, quiet = time.perf_counter(), 0, subprocess.DEVNULL
    with psutil.Popen(argv, cwd=folder, env=env, stdout=quiet, stderr=quiet, stdin=quiet) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(each.memory_full_info().pss for each in (process, *process.children(True))))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.2)
    assert not process.returncode, argv
    return time.perf_counter() - started, peak / 1e6


class Clone:
    def __init__(self, source, scratch):
        self.path = scratch / "clone"
        subprocess.run(["git", "clone", "-q", source, self.path], check=True, capture_output=True)
        self.env = {**os.environ, "COVLEDGER_HOME": str(scratch / "home")}

    def git(self, *arguments):
        who = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0"]
        return subprocess.check_output(["git", *who, *arguments], cwd=self.path, text=True, stderr=subprocess.DEVNULL)

    def index(self, *arguments, **env):
        return watched([BIN / "covledger", "evidence", "index", *arguments], self.path, self.env | env)

    def refresh(self):
        """After a commit that adds a function to the Python file which has changed most of late."""
        names = [n for n in self.git("log", "-100", "--format=", "--name-only").split("\n") if n.endswith(".py")]
        with (self.path / max((n for n in names if (self.path / n).exists()), key=names.count)).open("a") as file:
            file.write(f"\n\ndef added_{time.time_ns()}(n):\n    if n < 0:\n        return 0\n    return n\n")
        self.git("commit", "-qm", "Add a function", file.name)
        return self.index()[0]

    @contextlib.contextmanager
    def serve(self):
        argv, pipe = [BIN / "covledger", "evidence"], subprocess.PIPE
        subprocess.run([*argv, "enable"], cwd=self.path, env=self.env, check=True, capture_output=True)
        with subprocess.Popen([*argv, "serve"], cwd=self.path, env=self.env, stdin=pipe, stdout=pipe) as server:

            def ask(method, params):
                message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
                server.stdin.write(json.dumps(message).encode() + b"\n")
                server.stdin.flush()
                return json.loads(server.stdout.readline())["result"]

            def call(tool, arguments):
                found = ask("tools/call", {"name": tool, "arguments": arguments})["structuredContent"]
                assert found.get("error", {}).get("code") in (None, "bounded_no_path"), (tool, arguments, found)
                return found.get("data", {}).get("data")

            ask("initialize", HELLO)
            yield call


def requests(call, head):
    """Tool -> a function that draws its arguments from the repository's own nodes, releases and rules."""
    pick, now = random.Random(0).choice, {"kind": "revision", "revision": head}
    kinds = {"node_kinds": ["function", "method", "class"]}
    nodes = [
        hit["node"]
        for word in ("get", "parse", "run", "e")
        for hit in call("graph_query", {"query": word, "filter": kinds, "limit": 100})["hits"]
    ]
    nodes += call("graph_query", {})["nodes"]
    tags = [each["tag"] for each in call("history_list_releases", {"limit": 10})["releases"] if each["interval"]]
    rules = [each["rule_id"] for each in call("archaeology_list_rules", {"limit": 100})["items"]]
    spans = {
        id: call("archaeology_get_rule", {"rule_id": id})["clauses"][0]["evidence_span_ids"][0] for id in rules[:20]
    }
    events = [
        each["id"]
        for each in call("history_search", {"query": "fix", "history_filter": {"kinds": ["commit"]}, "limit": 100})[
            "items"
        ]
    ]

    def release():
        return {"kind": "release", "tag": pick(tags)}

    def node():
        return pick(nodes)["id"]

    def cited():
        rule, span = pick(list(spans.items()))
        return {"rule_id": rule, "evidence": [{"kind": "span", "evidence_id": span}]}

    return {
        "graph_query": lambda: {"query": pick(nodes)["label"]},
        "graph_get_node": lambda: {"node": node()},
        "graph_get_neighbors": lambda: {"node": node()},
        "graph_path": lambda: {"from": node(), "to": node()},
        "graph_impact": lambda: {"node": node(), "direction": "incoming"},
        "history_list_releases": dict,
        "history_list_landmarks": dict,
        "history_list_contributors": lambda: {"contributor_scope": release() | {"kind": "release_cycle_through"}},
        "history_search": lambda: {"query": pick(nodes)["label"]},
        "history_get_state": lambda: {"reference": release()},
        "history_lineage": lambda: {"entity": node(), "reference": now},
        "history_explain": lambda: {"entity": node(), "reference": now},
        "history_trace": lambda: {"selector": pick([release(), {"kind": "entity", "entity_id": node()}])},
        "history_compare": lambda: {"before": release(), "after": pick([release(), now])},
        "history_get_evidence": lambda: {"ids": list({pick(events) for _ in range(10)})},
        "review_list_manifests": dict,
        "archaeology_list_rules": lambda: {"filter": {"query": pick(nodes)["label"]}},
        "archaeology_list_domains": dict,
        "archaeology_get_rule": lambda: {"rule_id": pick(rules)},
        "archaeology_reverse_source": lambda: {"source": {"kind": "span", "span_id": pick(list(spans.values()))}},
        "archaeology_list_relations": lambda: {"rule_id": pick(rules)},
        "archaeology_compare_temporal": lambda: {"before": release(), "after": release()},
        "archaeology_hydrate_evidence": cited,
    }


def figures(clone, options):
    """(what, measured, at most, detail)"""
    seconds, megabytes = clone.index("--commits=1", "--releases=0", COVLEDGER_DISABLE="history")
    detail = f"{len(clone.git('ls-files').splitlines())} files"
    yield "the head's graph and rules, s", seconds, 15, detail
    yield "the head's graph and rules, MB", megabytes, 500, "with its workers"
    (seconds, _), refresh = clone.index(), clone.refresh()
    head_only = f"{refresh:.2f} s / {seconds:.1f} s with one snapshot"
    seconds, megabytes = clone.index("--full", "--commits=250", f"--releases={options.releases}")
    refresh = clone.refresh()
    yield (
        "refresh / full index",
        refresh / seconds,
        0.2,
        f"{refresh:.2f} s / {seconds:.1f} s and {megabytes:.0f} MB; {head_only}",
    )
    with clone.serve() as call:
        for tool, draw in requests(call, clone.git("rev-parse", "HEAD").strip()).items():
            times = sorted(timed(lambda tool=tool, asked=draw(): call(tool, asked)) * 1000 for _ in range(40))  # noqa: B008
            yield f"{tool}: p95, ms", times[37], 100, f"median {times[20]:.0f}, slowest {times[-1]:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="a Python repository with history and release tags")
    parser.add_argument("--releases", type=int, default=100_000, help="the newest that get a snapshot; at least 10")
    options, missed = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as scratch:
        for what, measured, most, detail in figures(Clone(options.checkout, Path(scratch)), options):
            missed |= measured > most
            print(
                f"{'MISSED' if measured > most else 'ok':6}  {what}: {measured:.3g}, at most {most} ({detail})",
                flush=True,
            )
    sys.exit(missed)


if __name__ == "__main__":
    main()
