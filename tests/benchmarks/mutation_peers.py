"""What mutants add to `verify` on one commit, and how many `mutate` judges a second, beside the mutation tools.

CLONE is a scratch clone, with the peers installed: irradiate, mutmut and catchscore in its .venv, or Stryker and its
Vitest runner in its node_modules. The commit is made an uncommitted change. Each peer is given both cores, and as
little of the code as it can be.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mutation_commits import CODE, TEST, git

LITTER = (".irradiate", "mutants", ".stryker-tmp", "reports", "setup.cfg")


def timed(argv, clone, env=None):
    began = time.monotonic()
    done = subprocess.run(argv, cwd=clone, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return time.monotonic() - began, done.stdout + done.stderr


def ours(covledger, clone):
    """Each round has a new home, so that no result is kept."""
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {"COVLEDGER_HOME": home, "COVLEDGER_PORT": "0"}
        verify = [covledger, "verify", "--base=HEAD", "--quick"]
        timed([*verify, "--no-mutants"], clone, env)
        plain, checked = timed([*verify, "--no-mutants"], clone, env)[0], timed(verify, clone, env)[0]
        warm = timed([covledger, "mutate", "--base=HEAD"], clone, env)[0]
        timed([covledger, "daemon", "stop"], clone, env)
    # A peer's time includes its start and its first run of the tests, so a cold one of ours does too.
    with tempfile.TemporaryDirectory() as home:
        argv = [covledger, "mutate", "--base=HEAD", "--json", "--no-daemon"]
        seconds, said = timed(argv, clone, os.environ | {"COVLEDGER_HOME": home})
    answer = json.loads(said)["data"]
    return checked - plain, answer["killed"] + answer["survived"], seconds, warm


def changed_lines(clone):
    path = None
    for line in git(clone, "diff", "-U0", "HEAD").splitlines():
        if line.startswith("+++ b/"):
            path = line.removeprefix("+++ b/")
        elif (hunk := re.match(r"@@ \S+ \+(\d+)(?:,(\d+))?", line)) and path.endswith(CODE) and not TEST.search(path):
            first, count = int(hunk[1]), int(hunk[2] or 1)
            yield from [(path, first, first + count - 1)] if count else []


def python_peers(clone, functions):
    programs, paths = clone / ".venv" / "bin", sorted({path for path, *_ in changed_lines(clone)})
    seconds, said = timed([programs / "catchscore", "--jobs=2"], clone)
    yield "catchscore", seconds, int(re.search(r"Injected (\d+)", said)[1])
    top = paths[0].partition("/")[0]
    seconds, said = timed([programs / "irradiate", "run", top, "--diff=HEAD", "--no-cache", "--workers=2"], clone)
    yield "irradiate", seconds, sum(map(int, re.findall(r"(?i)(?:killed|survived):\s+(\d+)", said)))
    shutil.rmtree(clone / "mutants", ignore_errors=True)
    tests = next(filter(TEST.search, git(clone, "diff", "--name-only", "HEAD").split()))
    settings = f"source_paths={top}\nonly_mutate={paths[0]}\npytest_add_cli_args_test_selection={tests}"
    (clone / "setup.cfg").write_text(f"[mutmut]\n{settings}\n")
    seconds, said = timed([programs / "mutmut", "run", "--max-children=2", *functions], clone)
    yield "mutmut", seconds, int(re.findall(r"(\d+)/\d+ +🎉", said)[-1])


def stryker(clone):
    ranges = ",".join(f"{path}:{first}-{last}" for path, first, last in changed_lines(clone))
    argv = ["npx", "stryker", "run", "--testRunner=vitest", "--concurrency=2", "--reporters=json", f"--mutate={ranges}"]
    seconds, _ = timed(argv, clone)
    files = json.loads((clone / "reports/mutation/mutation.json").read_text())["files"].values()
    states = [each["status"] for file in files for each in file["mutants"]]
    yield "Stryker", seconds, sum(each in ("Killed", "Survived", "Timeout") for each in states)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covledger")
    parser.add_argument("clone", type=lambda text: Path(text).resolve())
    parser.add_argument("commit")
    parser.add_argument("functions", nargs="*", help="mutmut's patterns for the changed functions")
    options = parser.parse_args()
    clone = options.clone
    git(clone, "checkout", "-qf", options.commit)
    git(clone, "reset", "-q", "HEAD^")
    rounds = [ours(options.covledger, clone) for _ in range(3)]
    added, judged, cold, warm = map(statistics.median, zip(*rounds, strict=True))
    try:
        peers = list(python_peers(clone, options.functions) if (clone / ".venv").exists() else stryker(clone))
    finally:
        git(clone, "clean", "-fdxq", "--", *LITTER)
    for name, took, count in peers:
        print(f"{name}: {count} mutants in {took:.1f} s, {count / took:.1f} a second")
    fastest, best = min(took for _, took, _ in peers), max(count / took for _, took, count in peers)
    print(f"verify adds {added:.2f} s: {added / fastest:.2f} of the fastest peer's time (target 0.2)")
    for name, took in ("cold", cold), ("after verify", warm):
        print(
            f"mutate, {name}: {judged} mutants in {took:.1f} s, {judged / took / best:.2f} of the best rate (target 1)"
        )
    return int(added > fastest / 5 or judged / cold < best)


if __name__ == "__main__":
    sys.exit(main())
