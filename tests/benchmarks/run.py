"""Measure covledger beside diff-cover, and exit 1 if a target is missed. docs/benchmarks.md explains each figure."""

import argparse
import compileall
import contextlib
import importlib.util
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from importlib import metadata
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
EVERYTHING = {"max_files": 50, "max_regions": 100, "max_words": 5000, "max_bytes": 200_000}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


class Workload:
    def __init__(self, scratch, format="lcov", scale=1, tests=0):
        self.path = scratch / f"{format}-{scale}-{tests}"
        argv = [sys.executable, Path(__file__).with_name("workload.py"), self.path, f"--format={format}"]
        self.answers = json.loads(subprocess.check_output([*argv, f"--scale={scale}", f"--named-tests={tests}"]))
        self.report = Path(self.answers["report"]).name
        # Git rehashes files as new as its index on every look, for both tools. A user's checkout is older.
        time.sleep(1.1)
        self.git("status")

    def git(self, *arguments):
        who = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0"]
        subprocess.run(["git", *who, *arguments], cwd=self.path, check=True, capture_output=True)

    def diff_cover(self):
        argv = [BIN / "diff-cover", self.report, "--compare-branch=main"]
        subprocess.run(argv, cwd=self.path, check=True, capture_output=True)

    def check(self, review):
        """A fast wrong answer is worth nothing."""
        found = {
            file["p"]: [line for start, end, sign in file["r"] if sign == "!" for line in range(start, end + 1)]
            for file in review["change"]["changed_code"]["files"]
        }
        expected = self.answers["changed_uncovered"]
        assert review["claim_status"] == "supported", review["reasons"]
        assert {p: n for p, n in found.items() if n} == {p: n for p, n in expected.items() if n}


class Daemon:
    """A started daemon with an empty home."""

    def __init__(self, workload):
        self.workload = workload
        self._home = tempfile.TemporaryDirectory()
        self.home = Path(self._home.name)
        self.env = {**os.environ, "COVLEDGER_HOME": str(self.home), "COVLEDGER_PORT": "0", "CI": ""}

    def __enter__(self):
        self.process = psutil.Process(json.loads(self.run("daemon", "start", "--json"))["pid"])
        time.sleep(1)
        return self

    def __exit__(self, *_):
        self.run("daemon", "stop")
        self._home.cleanup()

    def run(self, *arguments):
        return subprocess.check_output([BIN / "covledger", *arguments], cwd=self.workload.path, env=self.env)

    def by_commands(self):
        self.run("import", self.workload.report)
        self.workload.check(json.loads(self.run("review", "--json"))["data"])

    def by_tools(self, call):
        call("coverage_import", report_path=self.workload.report)
        self.workload.check(call("coverage_review", limits=EVERYTHING))

    @contextlib.contextmanager
    def connect(self):
        pipe = subprocess.PIPE
        argv = [BIN / "covledger", "connect"]
        with subprocess.Popen(argv, cwd=self.workload.path, env=self.env, stdin=pipe, stdout=pipe) as bridge:

            def ask(method, params):
                request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
                bridge.stdin.write(json.dumps(request).encode() + b"\n")
                bridge.stdin.flush()
                return json.loads(bridge.stdout.readline())["result"]

            ask("initialize", HELLO)
            yield lambda name, /, **given: ask("tools/call", {"name": name, "arguments": given})["structuredContent"][
                "data"
            ]

    def resident(self):
        total = 0
        for process in (self.process, *self.process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                # Between fork and exec, a child shows all of its parent's memory again.
                if process is self.process or process.cmdline() != process.parent().cmdline():
                    total += process.memory_info().rss
        return total


def import_and_review(workload, rounds):
    peer, commands, tools = [], [], []
    workload.diff_cover()
    for _ in range(rounds):
        peer.append(timed(workload.diff_cover))
        with Daemon(workload) as daemon:
            commands.append(timed(daemon.by_commands))
        with Daemon(workload) as daemon, daemon.connect() as call:
            tools.append(timed(lambda daemon=daemon, call=call: daemon.by_tools(call)))
    return map(min, (peer, commands, tools))


def megabytes(workload, work):
    """The idle daemon's, and the peak of it and its children."""
    with Daemon(workload) as daemon:
        idle = peak = daemon.process.memory_info().rss
        thread = threading.Thread(target=work, args=(daemon,))
        thread.start()
        while thread.is_alive():
            peak = max(peak, daemon.resident())
            time.sleep(0.005)
    return idle / 1e6, peak / 1e6


def added_megabytes(workload):
    idle, peak = megabytes(workload, Daemon.by_commands)
    return peak - idle


def named_figures(workload, rounds):
    peer, ours = [], []
    for _ in range(min(rounds, 3)):
        peer.append(timed(workload.diff_cover))
        with Daemon(workload) as daemon:
            ours.append(timed(lambda daemon=daemon: daemon.run("import", workload.report)))
    yield "100,000 tests: import / diff-cover", min(ours) / min(peer), 1, f"{min(ours):.2f} s / {min(peer):.2f} s"
    _, peak = megabytes(workload, lambda daemon: daemon.run("import", workload.report))
    yield "100,000 tests: peak memory, MB", peak, 400, "the whole daemon and its children"
    with Daemon(workload) as daemon, daemon.connect() as call:
        call("coverage_import", report_path=workload.report)
        paths = random.Random(0).sample(sorted(workload.path.glob("src/*/*.py")), 50)
        ranges = [{"file_path": str(path.relative_to(workload.path)), "start": 1, "end": 25} for path in paths]
        for what, times in (
            ("a page of groups", [timed(lambda: call("find_duplicate_coverage_tests")) for _ in ranges]),
            (
                "tests for lines",
                [timed(lambda r=r: call("coverage_review", task="tests", source={"ranges": [r]})) for r in ranges],
            ),
        ):
            detail = f"the first {times[0] * 1000:.0f} ms, the median {statistics.median(times) * 1000:.0f} ms"
            yield f"100,000 tests: {what}, slowest of 50, ms", max(times) * 1000, 100, detail
        groups, more = [], []
        while not groups or more:
            page = json.loads(daemon.run("duplicates", "--json", "--max-groups=1000", *more))
            groups += [group["tests"] for group in page["data"]["duplicate_test_groups"]]
            more = ["--cursor", cursor] if (cursor := page["page"]["next_cursor"]) else []
        assert sorted(groups) == sorted(map(sorted, workload.answers["duplicate_groups"]))


def repeated_review(workload):
    with Daemon(workload) as daemon, daemon.connect() as call:
        daemon.by_tools(call)
        return statistics.median(timed(lambda: call("coverage_review", task="change")) for _ in range(200))


def history_megabytes(workload):
    """Each snapshot has a commit that edits 1% of the files and changes what is covered in them."""
    rng, report = random.Random(0), workload.path / workload.report
    sections = report.read_text().split("end_of_record\n")
    with Daemon(workload) as daemon, daemon.connect() as call:
        for _ in range(30):
            call("coverage_import", report_path=workload.report)
            for index in rng.sample(range(len(sections) - 1), len(sections) // 100):
                with (workload.path / re.search("SF:(.*)", sections[index])[1]).open("a") as source:
                    source.write("# edited\n")
                redrawn = re.sub(r"(?m)^(DA:\d+),\d+", lambda m: f"{m[1]},{rng.randrange(9)}", sections[index])
                sections[index] = re.sub(r"LH:\d+\n", "", redrawn)
            workload.git("commit", "-qam", "edit")
            report.write_text("end_of_record\n".join(sections))
        return sum(file.stat().st_size for file in (daemon.home / "projects").rglob("*") if file.is_file()) / 1e6


def connect_and_peer(workload, rounds):
    ours, peer = [], []
    with Daemon(workload) as daemon:
        for _ in range(rounds * 3):
            started = time.perf_counter()
            with daemon.connect():
                ours.append(time.perf_counter() - started)
            peer.append(timed(lambda: subprocess.run([sys.executable, "-c", "import mcp.server"], check=True)))
    return min(ours), min(peer)


def one_import(workload):
    with Daemon(workload) as daemon, daemon.connect() as call:
        return timed(lambda: daemon.by_tools(call))


def cold(argv, folder):
    """(seconds, peak megabytes, output) of a command with no daemon and no home."""
    env = {**os.environ, "COVLEDGER_HOME": str(folder / "absent")}
    started = time.perf_counter()
    with subprocess.Popen(argv, cwd=folder, env=env, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, argv
    return time.perf_counter() - started, usage.ru_maxrss / 1000, output


def check_figures(name, workload, most, rounds):
    ours = [BIN / "covledger", "check", "--coverage", workload.report, "--compare-branch=main", "--json"]
    peer = [BIN / "diff-cover", workload.report, "--compare-branch=main"]
    runs = [(cold(ours, workload.path), cold(peer, workload.path)) for _ in range(rounds)]
    found = {file["path"]: file["coverage"]["uncoveredLines"] for file in json.loads(runs[0][0][2])["files"]}
    expected = workload.answers["changed_uncovered"]
    assert {p: n for p, n in found.items() if n} == {p: n for p, n in expected.items() if n}
    for what, index, unit, limit in (("time", 0, "s", most), ("memory", 1, "MB", 1)):
        a, b = (min(each[side][index] for each in runs) for side in (0, 1))
        yield f"{name}: cold check / diff-cover, {what}", a / b, limit, f"{a:.3g} {unit} / {b:.3g} {unit}"


def figures(scratch, parts, rounds):
    """(what, measured, at most, detail)"""
    lcov = Workload(scratch)
    for format, most in (("lcov", 1), ("cobertura", 1.5)):
        if format in parts:
            workload = lcov if format == "lcov" else Workload(scratch, format)
            peer, commands, tools = import_and_review(workload, rounds)
            yield (
                f"{format}: import and review over MCP / diff-cover",
                tools / peer,
                most,
                f"{tools:.2f} s / {peer:.2f} s",
            )
            yield f"{format}: the same by two commands", commands / peer, most, f"{commands:.2f} s / {peer:.2f} s"
            yield f"{format}: added memory, MB", added_megabytes(workload), 150, "daemon and its children"
    if "check" in parts:
        yield from check_figures("lcov", lcov, 0.2, rounds)
        yield from check_figures("cobertura", Workload(scratch / "check", "cobertura"), 0.5, rounds)
        yield next(check_figures("50 files", Workload(scratch, scale=0.01), 1, rounds * 2))
    if "named" in parts:
        yield from named_figures(Workload(scratch, tests=100_000), rounds)
    if "repeat" in parts:
        ours, peer = repeated_review(lcov), min(timed(lcov.diff_cover) for _ in range(rounds))
        yield "repeated review over MCP / diff-cover", ours / peer, 0.01, f"{ours * 1000:.1f} ms / {peer:.2f} s"
    if "connect" in parts:
        ours, peer = connect_and_peer(lcov, rounds)
        yield "connect to initialize / import mcp.server", ours / peer, 0.2, f"{ours:.3f} s / {peer:.3f} s"
    if "scale" in parts:
        workloads = lcov, Workload(scratch, scale=10)
        small, large = (min(one_import(each) for _ in range(3)) for each in workloads)
        yield "ten times the input / once", large / small, 12, f"{large:.1f} s / {small:.2f} s"
    if "history" in parts:
        yield "30 snapshots, MB", history_megabytes(lcov), 10, "the project's folder, daemon running"


def main():
    known = ["lcov", "cobertura", "check", "named", "repeat", "connect", "scale", "history"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=known)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    # pip compiles what it installs, but an editable install may have no bytecode.
    for package in ("covledger", *(point.module for point in metadata.entry_points(group="covledger"))):
        compileall.compile_dir(Path(importlib.util.find_spec(package).origin).parent, quiet=1)
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        for what, measured, most, detail in figures(Path(scratch), options.only or known, options.rounds):
            missed |= measured > most
            print(
                f"{'MISSED' if measured > most else 'ok':6}  {what}: {measured:.3g}, at most {most} ({detail})",
                flush=True,
            )
    sys.exit(missed)


if __name__ == "__main__":
    main()
