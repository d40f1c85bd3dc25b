"""A project's own build, before its tests."""

import json
import shutil
from pathlib import Path

import pytest

from covledger.testing import need

MODULES = Path(__file__).parents[2] / "jest/tests/installs/30/node_modules"
BUILD = """
    const fs = require('fs');
    fs.mkdirSync('dist', { recursive: true });
    fs.copyFileSync('src/rate.js', 'dist/rate.js');
"""
WORKSPACE = {
    "pytest.ini": None,
    ".gitignore": "node_modules\ndist\n",
    "package.json": json.dumps(
        {
            "workspaces": ["core", "app"],
            "scripts": {"pretest": "npm run build -w core", "test": "npm test --workspaces"},
        }
    ),
    "core/package.json": json.dumps({"name": "core", "scripts": {"build": "node build.js", "test": "jest"}}),
    "core/build.js": BUILD,
    "core/src/rate.js": "exports.rate = () => 10;\n",
    "core/rate.test.js": "test('rate', () => expect(require('./src/rate').rate()).toBeGreaterThan(0));\n",
    "app/package.json": json.dumps({"name": "app", "scripts": {"test": "jest"}}),
    "app/total.test.js": "test('total', () => expect(require('../core/dist/rate').rate()).toBe(10));\n",
}


@pytest.fixture
def workspace(project, repo):
    need(shutil.which("npm") and MODULES.exists(), "npm and jest; run scripts/nodes.py")
    repo.link_packages(MODULES)
    return lambda **settings: project(WORKSPACE, **settings)


def test_members_are_tested_against_what_is_built_from_the_change(workspace):
    made = workspace()
    first, again = made.verify(), made.verify()
    made.edit("core/src/rate.js", "10", "20")
    broken = made.verify()

    assert (first["verdict"], first["selection"]["ran"], first["notes"][0]) == (
        "tested",
        2,
        "Built first: `npm run pretest`.",
    )
    assert (again["verdict"], again["selection"]["ran"], "Built" in str(again)) == ("tested", 0, False)
    assert (broken["verdict"], [each["id"] for each in broken["failures"]]) == ("failing", ["total.test.js::total"])

    made.undo()
    ran = made.host.call("run_tests", path="app")
    assert (ran["outcome"], "Built first" in ran["notes"][0]) == ("passed", True)


def test_a_build_that_fails_cannot_start_or_never_settles(workspace):
    made, answers = workspace(), []
    for path, old, new in [
        ("core/build.js", "src/rate.js", "src/gone.js"),
        ("core/package.json", "node build.js", "no-such-bundler"),
        ("core/build.js", "fs.mkdirSync", "fs.writeFileSync('stamp.txt', String(Math.random()));\nfs.mkdirSync"),
    ]:
        made.edit(path, old, new)
        answers.append(made.verify())
        made.undo()

    assert [(each["verdict"], each["selection"]["ran"]) for each in answers] == [
        ("failing", 0),
        ("unknown", 0),
        ("unknown", 0),
    ]
    assert [
        said in each["reasons"][0]
        for said, each in zip(("the build", "npm install", "stamp.txt"), answers, strict=True)
    ] == [True] * 3


def test_a_build_is_held_until_a_person_approves_it(workspace, repo):
    made = workspace(COVLEDGER_APPROVAL="confirm")

    held = made.verify()
    [command] = made.host.call("command_list")

    assert (held["verdict"], (repo.path / "core/dist").exists()) == ("unknown", False)
    assert f"covledger commands approve {command['id']}" in held["reasons"][0]
    made.host.reply("command_approve", as_command=True, command_ref=command["id"], approving=command["id"])
    assert made.verify()["verdict"] == "tested"
