"""Replay a project's last commits as working-tree changes, and print what `covledger verify` says of each.

Give a scratch clone whose tests are installed and pass: it is checked out anew for each commit. A commit is taken if it
changes a file under one of --under. Whether a maintainer would dismiss a finding is for the reader to judge.
"""

import argparse
import json
import os
import subprocess
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

from run import BIN
from selection_client import Client

BRANCH = "covledger-replay"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=lambda text: Path(text).resolve())
    parser.add_argument("--until", default="origin/HEAD", metavar="REF")
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--under", action="append", default=[], metavar="PATH")
    parser.add_argument("--covledger", type=os.path.abspath, default=BIN / "covledger", metavar="PATH")
    options = parser.parse_args()

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=options.clone, text=True)

    listing = git("log", "--first-parent", f"-{options.count}", "--format=%h %s", options.until, "--", *options.under)
    verdicts = Counter()
    with Client(SimpleNamespace(path=options.clone), options.covledger) as client:
        for line in reversed(listing.splitlines()):
            commit = line.split()[0]
            git("checkout", "-qfB", BRANCH, commit)
            git("reset", "-q", f"{commit}^")
            answer = client.verify()
            verdicts[answer.verdict] += 1
            print(f"{answer.verdict or answer.problem:9} {line[:100]}", flush=True)
            for key in ("reasons", "failures", "gaps", "thin", "waivers"):
                for each in answer.data.get(key) or ():
                    print(f"{'':12}{key}: {json.dumps(each)[:400]}")
            git("reset", "-q", "--hard", commit)
    print(dict(verdicts))


if __name__ == "__main__":
    main()
