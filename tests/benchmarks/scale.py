"""`verify` on generated suites of two sizes, beside the bare runner, testmon, coverage.py and SlipCover.

VENV has pytest alone. PEERS is a virtualenv of the same Python with pytest, pytest-testmon, coverage and slipcover.
With --project, it measures only what tracing costs on that clone, whose .venv has pytest, coverage and slipcover.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil
from generated import EDITED, generate

PYTEST = ["-m", "pytest", "-q"]
missed = []


def show(name, value, most=None):
    missed.extend([name] * (most is not None and value > most))
    print(f"{name}: {value:.2f}" + (f" (target {most})" if most else ""), flush=True)


def seconds(argv, folder, expected=0):
    began = time.perf_counter()
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    assert done.returncode == expected, done.stdout[-2000:] + done.stderr[-2000:]
    return time.perf_counter() - began


@contextmanager
def daemon(covledger):
    """Gives a list whose one item is the peak memory, in MB, of the daemon with its children."""
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(COVLEDGER_HOME=home, COVLEDGER_PORT="0")
        subprocess.run([covledger, "daemon", "start"], check=True, capture_output=True)
        process = psutil.Process(int(re.search(r'"pid": *(\d+)', Path(home, "daemon.lock").read_text())[1]))
        peak, done = [0], threading.Event()

        def watch():
            while not done.wait(0.25):
                with suppress(psutil.Error):
                    every = [process, *process.children(recursive=True)]
                    peak[0] = max(peak[0], sum(each.memory_info().rss for each in every) / 1e6)

        threading.Thread(target=watch).start()
        try:
            yield peak, done
        finally:
            done.set()
            subprocess.run([covledger, "daemon", "stop"], capture_output=True)


def compare(commands, rounds):
    """Each one's median, of rounds in which they alternate, after one to warm the caches."""
    times = [[each() for each in commands.values()] for _ in range(rounds + 1)][1:]
    return dict(zip(commands, map(statistics.median, zip(*times, strict=True)), strict=True))


def tracing(options, ours, theirs, label, source):
    python, peer = ours / ".venv/bin/python", theirs / ".venv/bin/python"
    plain = [*PYTEST, "-p", "no:pytest-testmon"]
    commands = {
        "bare": lambda: seconds([python, *PYTEST], ours),
        "verify --full": lambda: seconds([options.covledger, "verify", "--full", "--no-mutants", "--base=HEAD"], ours),
        "coverage.py": lambda: seconds(
            [peer, "-m", "coverage", "run", "--branch", f"--source={source}", *plain], theirs
        ),
        "SlipCover": lambda: seconds([peer, "-m", "slipcover", "--branch", f"--source={source}", *plain], theirs),
    }
    times = compare(commands, options.rounds)
    is_monitored = subprocess.call([python, "-c", "import sys; sys.exit(hasattr(sys, 'monitoring'))"])
    show(f"{label}, bare, seconds", times["bare"])
    for name in list(commands)[1:]:
        most = (1.3 if is_monitored else 1.7) if name.startswith("verify") else None
        show(f"{label}, {name} against bare", times[name] / times["bare"], most)


def one_size(options, tests, scratch):
    ours, theirs, label, turns = scratch / f"ours{tests}", scratch / f"theirs{tests}", f"{tests} tests", count(1)
    generate(ours, tests, options.venv)
    generate(theirs, tests, options.peers)
    testmon = [theirs / ".venv/bin/python", *PYTEST, "--testmon"]

    def after_edit(argv, folder):
        text = (folder / EDITED).read_text()
        (folder / EDITED).write_text(re.sub(r"\+ \d+  # edit", f"+ {next(turns)}  # edit", text))
        return seconds(argv, folder, expected=1)

    with daemon(options.covledger) as (peak, watched):
        first = seconds([options.covledger, "verify"], ours)
        watched.set()
        show(f"{label}, first verify, seconds", first)
        show(f"{label}, first verify, MB", peak[0])
        show(f"{label}, testmon's first run, seconds", seconds(testmon, theirs))
        if options.rounds:
            tracing(options, ours, theirs, label, "app")
        commands = {"verify": lambda: after_edit([options.covledger, "verify"], ours)}
        edits = compare(commands | {"testmon": lambda: after_edit(testmon, theirs)}, 7)
    show(f"{label}, a one-line edit, seconds", edits["verify"])
    show(f"{label}, a one-line edit against testmon", edits["verify"] / edits["testmon"], 1)
    return first, peak[0], edits["verify"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covledger", type=os.path.abspath)
    parser.add_argument("venv", type=os.path.abspath, nargs="?")
    parser.add_argument("peers", type=os.path.abspath, nargs="?")
    parser.add_argument("--sizes", type=int, nargs="+", default=[2000, 20_000])
    parser.add_argument("--rounds", type=int, default=3, help="of whole runs")
    parser.add_argument("--project", nargs=2, metavar=("CLONE", "SOURCE"))
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if options.project:
        with daemon(options.covledger) as (_, watched):
            watched.set()
            tracing(options, clone := Path(options.project[0]).resolve(), clone, clone.name, options.project[1])
        return int(bool(missed))
    with tempfile.TemporaryDirectory() as scratch:
        figures = [one_size(options, tests, Path(scratch)) for tests in options.sizes]
    names = {"time of a first run": 12, "memory of a first run": 12, "time after an edit": 3}
    for (name, most), small, large in zip(names.items(), *figures[:2], strict=True) if figures[1:] else ():
        show(f"Growth of the {name}", large / small, most)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
