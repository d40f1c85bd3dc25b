"""Time a composite of a million regions: building its inventory, composing it, and reading it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FILES, LINES = 2000, 500


def report(folder, name, every):
    block = "".join(f"DA:{line},{int(line % every == 0)}\n" for line in range(1, LINES + 1))
    extra = "".join(f"SF:src/m{n}.py\n{block}DA:{n % LINES + 1},{n}\nend_of_record\n" for n in range(FILES))
    (folder / name).write_text(extra)


def main(scratch):
    repo, env = scratch / "repo", os.environ | {"COVLEDGER_HOME": str(scratch / "home"), "COVLEDGER_PORT": "0"}
    env.pop("CI", None)
    (repo / "src").mkdir(parents=True)
    for n in range(FILES):
        (repo / f"src/m{n}.py").write_text(f"x = {n}\n" * LINES)
    (repo / ".gitignore").write_text("*.info\n")
    for arguments in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=b", "-c", "user.email=b@b", "commit", "-qm", "b"],
    ):
        subprocess.run(["git", *arguments], cwd=repo, check=True)

    def call(label, *arguments):
        start, argv = time.perf_counter(), [sys.executable, "-m", "covledger", *arguments, "--json"]
        output = subprocess.run(argv, cwd=repo, env=env, check=True, capture_output=True).stdout
        print(f"{label:32}{time.perf_counter() - start:6.2f} s")
        return json.loads(output)

    report(repo, "lcov.info", 2)
    try:
        regions = call("inventory build", "inventory", "build", "lcov.info")["total_regions"]
        call("register", "commands", "register", "all", "touch lcov.info", "--inventory", "coverage-inventory.json")
        old = call("run, import and compose", "commands", "run", "all")["data"]["composite_snapshot_id"]
        report(repo, "lcov.info", 3)
        new = call("the same, all files differing", "commands", "run", "all", "lcov.info")["data"]["composite"]["id"]
        call("show", "composites", "show", new)
        call("a page of regions", "composites", "regions", new)
        call("insights", "composites", "insights", new)
        call("incremental review", "review", "incremental", "--composite", new, "--base-composite", old)
    finally:
        subprocess.run([sys.executable, "-m", "covledger", "daemon", "stop"], env=env, capture_output=True)
    size = sum(file.stat().st_size for file in (scratch / "home").rglob("coverage.duckdb*"))
    print(f"{regions} regions; the store, with both child snapshots, is {size / 1e6:.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
