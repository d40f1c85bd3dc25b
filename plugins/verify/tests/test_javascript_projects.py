"""JavaScript projects: coverage across the members of a workspace, and thresholds that a wrapper checks."""

import json
import os
import shutil
from pathlib import Path

import pytest

from covledger.testing import need

PLUGINS = Path(__file__).parents[2]
ESBUILD = PLUGINS / "mocha/tests/installs/12/node_modules/.bin/esbuild"
RUNNERS = {
    "jest": ("jest/tests/installs/30", "jest", ""),
    "vitest": ("vitest/tests/installs/5", "vitest run --globals", ""),
    "mocha": ("mocha/tests/installs/12", "mocha", ""),
    "node": ("mocha/tests/installs/12", "node --test", "const { it } = require('node:test');"),
}
TYPED = """\
interface Order { size: number }
export function rate({ size }: Order): number {
  if (size > 99) {
    return 0;
  }
  return 10;
}
"""
PLAIN = "exports.used = () => {\n  return 1;\n};\nexports.idle = () => {\n  return 2;\n};\n"


def gaps(answer):
    return sorted((gap["path"], first) for gap in answer["gaps"] for first, _ in gap["ranges"])


@pytest.fixture
def workspace(project, repo, monkeypatch):
    """Only `app` tests `built`, through its bundle, and `plain`, which has a suite that does not."""

    def make(runner, flags="--sourcemap"):
        install, script, imports = RUNNERS[runner]
        programs = PLUGINS / "javascript/tests/installs/22/node_modules/.bin"
        need(shutil.which("npm") and programs.exists() and ESBUILD.exists(), "Node's packages; run scripts/nodes.py")
        monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
        repo.link_packages(PLUGINS / install / "node_modules")
        for name in "built", "plain":
            (repo.path / "node_modules" / name).symlink_to(f"../{name}")
        build = f"cd built && {ESBUILD} src/index.ts --bundle --format=cjs --outdir=dist {flags}"
        manifests = {
            ".": {"workspaces": ["*"], "scripts": {"test": f"{build} && cd .. && npm test -ws --if-present"}},
            "built": {"name": "built", "main": "dist/index.js"},
            "plain": {"name": "plain", "main": "src/index.js", "scripts": {"test": script}},
            "app": {"name": "app", "scripts": {"test": script}},
        }
        total = "require('built').rate({ size: 1 }) + require('plain').used()"
        files = {
            "pytest.ini": None,
            ".gitignore": "node_modules\ndist\n",
            "built/src/index.ts": TYPED,
            "plain/src/index.js": PLAIN,
            "plain/test/a.test.js": f"{imports} it('nothing', () => {{}});",
            "app/test/a.test.js": f"{imports} it('total', () => require('assert').equal({total}, 11));",
        }
        return project(files | {f"{at}/package.json": json.dumps(each) for at, each in manifests.items()})

    return make


def later(*values):
    return pytest.param(*values, marks=pytest.mark.second_tier)


@pytest.mark.parametrize("runner", [later("jest"), later("vitest"), "mocha", later("node")])
def test_a_test_counts_for_another_members_source_and_for_what_was_built_from_it(workspace, runner):
    made = workspace(runner)
    made.edit("built/src/index.ts", "return 10", "return 5 + 5")
    made.edit("plain/src/index.js", "return 1", "return 2 - 1")
    answer = made.verify()
    assert (answer["verdict"], answer["selection"]["ran"]) == ("tested", 2)

    made.edit("built/src/index.ts", "return 0", "return -1")
    made.edit("plain/src/index.js", "return 2;", "return 3;")
    assert gaps(made.verify()) == [("built/src/index.ts", 4), ("plain/src/index.js", 5)]


def test_a_build_with_no_source_map_is_unknown_and_no_gap(workspace):
    made = workspace("node", flags="")
    made.edit("built/src/index.ts", "return 10", "return 5 + 5")

    answer = made.verify()

    assert (answer["verdict"], answer["gaps"], "source maps" in str(answer)) == ("unknown", [], True)


@pytest.mark.parametrize(
    "script",
    ["c8 --100 mocha", later("c8 mocha && c8 check-coverage --lines 100"), later("nyc --check-coverage mocha")],
)
def test_the_threshold_of_c8_or_nyc_counts(project, repo, script):
    modules = PLUGINS / "mocha/tests/installs" / ("10" if "nyc" in script else "12") / "node_modules"
    need(shutil.which("node") and modules.exists(), "node and mocha; run scripts/nodes.py")
    repo.link_packages(modules)
    (repo.path / "node_modules" / ".bin").symlink_to(modules / ".bin")
    files = {"pytest.ini": None, "package.json": json.dumps({"scripts": {"test": script}}), "a.js": PLAIN}
    test = "const a = require('../a');\nit('a', () => { a.used(); a.idle(); });\n"
    made = project({**files, ".gitignore": "node_modules\ncoverage\n.nyc_output\n", "test/a.js": test})
    assert made.verify()["verdict"] == "tested"

    made.edit("test/a.js", "a.idle(); ", "")
    answer = made.verify()

    assert (answer["verdict"], "threshold" in str(answer)) == ("failing", True)


def members(*names, pretest):
    """Each has a test of node:test, which reads what its own build writes."""
    files = {"pytest.ini": None, ".gitignore": "dist\n"}
    files["package.json"] = json.dumps({"workspaces": names, "scripts": {"test": "npm test --workspaces"}})
    twins = "const { it } = require('node:test'); require('../dist/a.js'); it('a', () => {}); it('a', () => {});"
    for name in names:
        scripts = {"pretest": pretest, "test": "node --test"}
        files |= {f"{name}/package.json": json.dumps({"name": name, "scripts": scripts}), f"{name}/test/a.js": twins}
    return files


def test_each_members_build_runs_once_and_tests_of_one_title_count_apart(project):
    need(shutil.which("npm"), "npm")
    files = members("a", "b", pretest="node ../build.js")
    files["build.js"] = (
        "fs = require('fs'); fs.mkdirSync('dist', { recursive: true }); fs.appendFileSync('dist/a.js', ';');"
    )
    made = project(files)

    answer = made.verify()

    assert (answer["verdict"], answer["selection"]["ran"]) == ("tested", 4), answer


def test_a_package_manager_that_refuses_the_machine_is_no_failure(project):
    need(shutil.which("npm"), "npm")
    refusal = " ERR_PNPM_UNSUPPORTED_ENGINE  Unsupported environment (bad pnpm and/or Node.js version)"
    made = project(
        members("a", pretest="node ../build.js") | {"build.js": f"console.log('{refusal}'); process.exit(1)"}
    )

    answer = made.verify()

    assert (answer["verdict"], "cannot start: ERR_PNPM" in str(answer["reasons"])) == ("unknown", True), answer


@pytest.mark.parametrize("has_base", [False, True])
def test_a_member_whose_tests_no_longer_run_is_not_tested(project, repo, has_base):
    """The workspace requires mocha, so that is tried, and finds no test."""
    need(shutil.which("npm") and ESBUILD.exists(), "Node's packages; run scripts/nodes.py")
    repo.link_packages(ESBUILD.parents[1])
    top = {"workspaces": ["a", "b"], "scripts": {"test": "npm test --workspaces"}, "devDependencies": {"mocha": "12"}}
    files = {"pytest.ini": None, ".gitignore": "node_modules\n", "package.json": json.dumps(top)}
    for name in "ab":
        files[f"{name}/package.json"] = json.dumps({"name": name, "scripts": {"test": "node --test"}})
        files[f"{name}/test/a.test.js"] = "require('node:test').it('a', () => {});"
    made = project(files)
    if has_base:
        made.verify()
    made.edit("b/package.json", "node --test", "echo later")

    answer = made.verify()

    assert answer["verdict"] == ("thin" if has_base else "unknown"), answer


@pytest.mark.parametrize(
    ("left", "script", "verdict"),
    [
        ("setTimeout(() => { throw new Error('late'); }, 900)", "mocha", "failing"),
        later("setInterval(() => {}, 900)", "mocha", "unknown"),
        later("setInterval(() => {}, 900)", "mocha --exit", "tested"),
    ],
)
def test_what_a_mocha_test_leaves_open_counts_as_in_a_bare_run(project, repo, left, script, verdict):
    need(shutil.which("node") and ESBUILD.exists(), "node and mocha; run scripts/nodes.py")
    repo.link_packages(ESBUILD.parents[1])
    files = {
        "pytest.ini": None,
        "package.json": json.dumps({"scripts": {"test": script}}),
        ".gitignore": "node_modules",
    }

    answer = project({**files, "test/a.js": f"it('a', () => {{ {left}; }});"}).verify()

    assert answer["verdict"] == verdict, answer
