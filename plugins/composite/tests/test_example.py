import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from covledger.testing import need

ROOT = Path(__file__).parents[3]
MODULES = ROOT / "plugins/jest/tests/installs/30/node_modules"
REPORTS = ["target/standard.json", "target/express.json", "target/python.json", "target/web/coverage-final.json"]


def has_llvm_tools():
    def rustc(*arguments):
        return subprocess.run(["rustc", *arguments], capture_output=True, text=True).stdout.strip()

    version = re.search(r"LLVM version: (\d+)", rustc("-vV"))
    own = Path(rustc("--print", "target-libdir")).parent / "bin/llvm-cov"
    return version and (own.exists() or shutil.which(f"llvm-cov-{version[1]}"))


def test_one_run_of_three_languages_is_a_composite_whose_denominator_holds(repo, cli):
    need(shutil.which("rustc") and has_llvm_tools(), "rustc, and llvm-cov of its LLVM version")
    need(shutil.which("node") and MODULES.exists(), "Node.js and Jest")
    repo.commit_folder(ROOT / "examples/composite")
    (repo.path / "node_modules").symlink_to(MODULES)
    cli.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{cli.env['PATH']}"
    subprocess.run(["bash", "measure.sh"], cwd=repo.path, env=cli.env, check=True, capture_output=True)

    def data(*arguments):
        return cli.run(*arguments, "--json").json()["data"]

    total = cli.run("inventory", "build", *REPORTS, "--json").json()["total_regions"]
    data("commands", "register", "all", "bash measure.sh", "--inventory", "coverage-inventory.json")
    whole = data("commands", "run", "all")["composite"]
    (repo.path / "target/express.json").unlink()
    failed = cli.run("commands", "run", "all", "standard", "python", "web", "--json")
    short = json.loads(failed.stdout)["data"]["composite"]

    assert (whole["status"], whole["total_regions"], whole["states"]["uncovered"]) == ("complete", total, 3)
    assert sorted(whole["components"]) == ["javascript", "python", "rust"]
    assert (failed.code, short["status"], short["total_regions"]) == (1, "incomplete", total)
    assert short["covered_regions"] < whole["covered_regions"]
    assert [name for name, each in short["components"].items() if each["status"] == "incomplete"] == ["rust"]
    assert "rust/express" in short["blocking_reasons"][0]
    assert [each["id"] for each in data("composites", "list")] == [short["id"], whole["id"]]
    gaps = data("composites", "insights", whole["id"])["insight"]["items"]
    assert {each["file_path"] for each in gaps} == {"rust/lib.rs", "python/pricing/__init__.py", "web/label.js"}
