"""Time each dashboard page in Chromium, on a million lines with 200 snapshots. Exits 1 if one takes over a second."""

import argparse
import random
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright
from run import Daemon, Workload

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
APPROVAL = {"human_approved": True, "approved_by": "benchmark", "approval_note": "its own command"}


def fill(daemon, count):
    """Each snapshot has a commit that edits a few files and changes what is covered in them. Returns their ids."""
    workload, rng, ids = daemon.workload, random.Random(0), []
    report = workload.path / workload.report
    sections = report.read_text().split("end_of_record\n")
    with daemon.connect() as call:
        for _ in range(count):
            for index in rng.sample(range(len(sections) - 1), 5):
                with (workload.path / re.search("SF:(.*)", sections[index])[1]).open("a") as source:
                    source.write("# edited\n")
                redrawn = re.sub(r"(?m)^(DA:\d+),\d+", lambda m: f"{m[1]},{rng.randrange(9)}", sections[index])
                sections[index] = re.sub(r"LH:\d+\n", "", redrawn)
            workload.git("commit", "-qam", "edit")
            report.write_text("end_of_record\n".join(sections))
            ids.append(call("coverage_import", report_path=workload.report)["id"])
        call("register_test_command", name="count", command="seq 100000", **APPROVAL)
        run = call("run_test", command_ref="count", wait=True)["id"]
    return ids, run


def pages(workload, ids, run):
    largest = max(workload.path.glob("src/*/*.py"), key=lambda path: path.stat().st_size).relative_to(workload.path)
    return {
        "change": "change",
        "files": "files",
        "files, filtered": "files?q=mod1",
        "the largest file, with a line's history": f"file?path={largest}&line=1",
        "history": "history",
        "compare, neighbours": f"compare?old={ids[-2]}&new={ids[-1]}",
        "compare, first and last": f"compare?old={ids[0]}&new={ids[-1]}",
        "runs": "runs",
        "a run": f"run?id={run}",
        "duplicates": "duplicates",
        "incremental": "incremental",
        "production": "production",
        "function hierarchy": "graph?path=src/pkg3",
        "settings": "settings",
        "file dependencies, before their arrows": "graph?mode=imports",
    }


def measure(link, addresses):
    """(page, seconds until it has loaded for the first time, and for the second)"""
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET) as browser,
    ):
        page = browser.new_page()
        page.goto(re.sub("next=.*", "next=/%3Fall%3D1", link))
        base = link.partition("/sign-in")[0] + page.get_attribute("main a", "href")
        for name, address in addresses.items():
            times = []
            for _ in range(2):
                started = time.perf_counter()
                page.goto(base + address)
                page.wait_for_function("() => Boolean(document.querySelector('main'))")
                times.append(time.perf_counter() - started)
                assert page.get_attribute("main", "data-revision"), page.inner_text("main")
                page.goto("about:blank")
            yield name, *times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--snapshots", type=int, default=200)
    options, missed = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as scratch, Daemon(workload := Workload(Path(scratch))) as daemon:
        addresses = pages(workload, *fill(daemon, options.snapshots))
        for name, first, again in measure(daemon.run("dashboard", "--no-open").decode().split()[0], addresses):
            missed |= first > 1
            print(
                f"{'MISSED' if first > 1 else 'ok':6}  {name}: {first:.2f} s, at most 1 (again {again:.2f} s)",
                flush=True,
            )
    sys.exit(missed)


if __name__ == "__main__":
    main()
