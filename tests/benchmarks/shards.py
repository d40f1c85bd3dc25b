"""Four shards and their merge beside one run, on a project's commit, with the times that its parent recorded.

CLONE is a scratch clone, with its packages installed: this checks commits out in it and discards edits.
Each step has a home of its own, as on CI's machines, and they share a folder as their store. It needs the plugin team.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAME = ("verdict", "changed_lines", "untested_lines", "statements", "failure_count", "gaps", "thin", "lost", "coverage")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covledger")
    parser.add_argument("clone", type=Path)
    parser.add_argument("commit")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:

        def verify(commit, *flags, push="never"):
            subprocess.run(["git", "checkout", "-qf", commit], cwd=options.clone, check=True)
            env = {"COVLEDGER_HOME": tempfile.mkdtemp(dir=scratch), "COVLEDGER_DAEMON": "false"}
            env |= {"COVLEDGER_SHARED_STORE": f"{scratch}/store", "COVLEDGER_SHARED_PUSH": push}
            began, argv = time.perf_counter(), [options.covledger, "verify", "--json", "--base=HEAD^", *flags]
            done = subprocess.run(argv, cwd=options.clone, env=os.environ | env, capture_output=True, text=True)
            return json.loads(done.stdout)["data"], time.perf_counter() - began

        verify(f"{options.commit}^", "--full", "--no-mutants", push="always")
        one, whole = verify(options.commit, "--full")
        shards = [verify(options.commit, f"--shard={number}/4") for number in range(1, 5)]
        merged, merging = verify(options.commit, "--merge")
    shutil.rmtree(options.clone / "covledger-shards")
    seconds = [each for _, each in shards]
    differing = {key: (one.get(key), merged.get(key)) for key in SAME if one.get(key) != merged.get(key)}
    slowest = max(seconds) / statistics.mean(seconds)
    print(f"One run: {one['verdict']}, {one['selection']['total']} tests, {whole:.1f} s")
    print("Shards:", *(f"{answer['selection']['ran']} tests in {each:.1f} s;" for answer, each in shards))
    print(f"Merge: {merged['selection']}, {merging:.1f} s. It differs in: {differing or 'nothing'}")
    print(f"The slowest shard against the mean: {slowest:.2f} (target 1.3)")
    return int(bool(differing) or slowest > 1.3)


if __name__ == "__main__":
    sys.exit(main())
