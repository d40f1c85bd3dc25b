"""A seeded sample of `covledger mutate`'s mutants, each written into the source and given to the bare suite.

CLONE is a scratch clone, with its packages installed: this edits its sources, and puts them back.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

SECONDS = 25


def written(source, mutant):
    lines = source.split("\n")

    def offset(position):
        return sum(len(each) + 1 for each in lines[: position["line"] - 1]) + position["column"] - 1

    start, end = offset(mutant["location"]["start"]), offset(mutant["location"]["end"])
    return source[:start] + mutant["replacement"] + source[end:], source[start:end]


def passes(command, clone):
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        f"ulimit -d 4000000; {command}", shell=True, cwd=clone, env=env, process_group=0, **quiet
    ) as run:
        try:
            return run.wait(SECONDS) == 0
        except subprocess.TimeoutExpired:
            os.killpg(run.pid, signal.SIGKILL)
            return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covledger")
    parser.add_argument("clone", type=Path)
    parser.add_argument("command", help="the bare suite")
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--count", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        argv = [options.covledger, "mutate", *options.paths, "--report", f"{scratch}/report.json"]
        said = subprocess.run(argv, cwd=options.clone, capture_output=True, text=True).stdout.splitlines()
        print(*(line for line in said if not line.startswith(("survived", "UNCHECKED"))), sep="\n")
        files = json.loads(Path(scratch, "report.json").read_text())["files"]
    assert passes(options.command, options.clone), "the bare suite fails with no mutant"
    judged = [(path, each) for path, file in files.items() for each in file["mutants"]]
    judged = [pair for pair in judged if pair[1]["status"] in ("Killed", "Timeout", "Survived")]
    counts = Counter()
    for path, mutant in random.Random(1).sample(judged, min(options.count, len(judged))):
        file = options.clone / path
        saved, (text, original) = file.read_bytes(), written(files[path]["source"], mutant)
        file.write_text(text)
        try:
            agrees = passes(options.command, options.clone) == (mutant["status"] == "Survived")
        finally:
            file.write_bytes(saved)
        counts[mutant["status"], agrees] += 1
        if not agrees:
            place = f"{path}:{mutant['location']['start']['line']}"
            print(
                "DIFFERS",
                place,
                repr(original[:60]),
                "->",
                repr(mutant["replacement"][:60]),
                mutant["status"],
                flush=True,
            )
    agreeing = sum(count for (_, agrees), count in counts.items() if agrees)
    print(f"{agreeing} of {counts.total()} agree: {dict(counts)}")
    return int(agreeing < 0.99 * counts.total())


if __name__ == "__main__":
    sys.exit(main())
