"""Run the tests. Other arguments go to pytest."""

import argparse
import os
import shutil
import subprocess
import sys

import nodes
import pythons
from environment import BIN, ROOT, activated, install


def run(*argv: object) -> int:
    return subprocess.call([BIN / "python", "-m", *map(str, argv)], cwd=ROOT, env=activated())


def measured(pytest: list[str]) -> int:
    shutil.rmtree(ROOT / ".coverage.data", ignore_errors=True)
    (ROOT / "coverage.lcov").unlink(missing_ok=True)
    os.environ["MEASURED_CHECKOUT"] = str(ROOT)
    sources = ",".join(map(str, [ROOT / "src", *ROOT.glob("plugins/*/src")]))
    return (
        run("coverage", "run", "-m", *pytest)
        # This adds the files that no test has loaded.
        or run("coverage", "run", f"--source={sources}", "-m", "string")
        or run("coverage", "combine", "--quiet")
        or run("coverage", "lcov", "-o", "coverage.lcov")
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--coverage", action="store_true", help="measure them, with subprocesses, into coverage.lcov")
    parser.add_argument("--lowest", action="store_true", help="use the lowest allowed version of each dependency")
    parser.add_argument("--all", action="store_true", help="add the second tier: version matrices and heavy toolchains")
    flags, others = parser.parse_known_args()
    install(development=True, lowest=flags.lowest)
    node = ROOT / "tests/e2e/node"
    if shutil.which("npm") and not (node / "node_modules/axe-core").exists():
        # Without them some tests skip, or under CI fail.
        subprocess.call(["npm", "install", "--no-package-lock", "--no-audit", "--no-fund", "--silent"], cwd=node)
    nodes.prepare()
    pythons.prepare()
    tier = [] if flags.all else ["-m", "not second_tier"]
    # One more than the cores, since many tests wait for a process.
    pytest = ["pytest", "-n", str(min((os.cpu_count() or 1) + 1, 6)), "--dist=worksteal", *tier, *others]
    sys.exit(measured(pytest) if flags.coverage else run(*pytest))
