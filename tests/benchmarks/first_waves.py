"""How many tests `verify --quick` runs for each of a project's last commits, from a whole run of its parent.

CLONE is a scratch clone, with its packages installed: this checks commits out in it and discards edits.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covledger")
    parser.add_argument("clones", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=10, help="commits of each")
    parser.add_argument("--under", default=".", help="take only commits that touch this pathspec")
    options = parser.parse_args()
    whole = total = 0
    for clone in options.clones:

        def run(*argv, clone=clone):
            return subprocess.run(argv, cwd=clone, capture_output=True, text=True).stdout

        def verify(commit, flag):
            run("git", "checkout", "-qf", commit)
            answer = run(options.covledger, "verify", "--json", "--no-mutants", "--base=HEAD^", flag)
            return json.loads(answer)["data"]

        listing = ["log", "--first-parent", f"-{options.count}", "--format=%h", "origin/HEAD", "--", options.under]
        for commit in reversed(run("git", *listing).split()):
            verify(f"{commit}^", "--full")
            answer = verify(commit, "--quick")
            ran, every, reason = (answer["selection"][key] for key in ("ran", "total", "reason"))
            whole, total = whole + (ran == every > 0), total + (every > 0)
            print(f"{clone.name} {commit} {answer['verdict']}: {ran} of {every}, {reason}", flush=True)
        run("git", "checkout", "-qf", "origin/HEAD")
    print(f"{whole} of {total} first waves ran every test")
    return int(whole >= total / 4)


if __name__ == "__main__":
    sys.exit(main())
