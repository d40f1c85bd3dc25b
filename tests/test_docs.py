"""The docs and the snapshots of the public surface say what the code does."""

import re
import subprocess
import sys
from pathlib import Path

from covledger._plugins.hookspecs import RECORD_TYPES

ROOT = Path(__file__).parents[1]


def test_the_reference_is_current_and_no_promise_is_broken():
    done = subprocess.run(
        [sys.executable, "-m", "scripts.surface", "--check"], cwd=ROOT, capture_output=True, text=True
    )

    assert (done.returncode, done.stderr) == (0, "")


def test_every_hook_has_a_test():
    tests = "".join(
        file.read_text("utf-8") for file in (*ROOT.glob("tests/test_*.py"), *ROOT.glob("plugins/*/tests/test_*.py"))
    )

    assert [
        hook
        for hook in RECORD_TYPES
        if f"{hook.removeprefix('covledger_')}=" not in tests and f"def {hook}" not in tests
    ] == []


def test_links_lead_to_a_file_and_a_heading_and_every_page_is_in_an_index():
    def anchors(file):
        headings = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8"))
        return {"", *(re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings)}

    docs = list(ROOT.glob("docs/**/*.md"))
    patterns = "README.md", "CHANGELOG.md", "plugins/*/README.md", "examples/*.md", "examples/*/README.md"
    others = [file for pattern in patterns for file in ROOT.glob(pattern)]
    links = [
        (file, (file.parent / (target or file.name)).resolve(), anchor)
        for file in (*docs, *others)
        for target, anchor in re.findall(r"\]\(([^)#: ]*)#?([^): ]*)\)", file.read_text("utf-8"))
    ]

    assert [link for link in links if not link[1].exists() or (link[2] and link[2] not in anchors(link[1]))] == []
    indexes = {ROOT / "README.md"}
    indexes |= {target for file, target, _ in links if file in indexes and target.name == "README.md"}
    assert set(docs) - {target for file, target, _ in links if file in indexes} == set()
