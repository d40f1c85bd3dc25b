"""Real Vitest, through the tools."""

import json
import shutil

import psutil
import pytest

from covledger.api import CovledgerError
from covledger.testing import need, wait_until

ODD = "(group)/[id].test.js"


def later(*values):
    return pytest.param(*values, marks=pytest.mark.second_tier)


def counts(answer):
    return {name: count for name, count in answer["summary"].items() if count}


def by_id(entries):
    return {entry["id"]: entry for entry in entries}


def configured(**test):
    return {"vitest.config.mjs": f"export default {json.dumps({'test': {'globals': True, **test}})};"}


@pytest.mark.parametrize("version", [later("3"), later("4"), "5", later("latest")])
def test_every_kind_of_result_is_told_apart_and_nothing_is_written(mixed, repo, version):
    answer = mixed(version).call("coverage_summary")

    assert answer["outcome"] == "failed"
    assert counts(answer) == {"passed": 11, "failed": 5, "skipped": 5, "total": 21, "collection_errors": 1}
    failures = by_id(answer["failures"])
    tax = failures["cart.test.js::cart adds tax"]
    assert '-   "total": 20,\n+   "total": 19,' in tax["message"]
    assert (tax["location"], tax["stdout"].strip(), tax["stderr"].strip()) == (
        "cart.test.js:8",
        "three items",
        "no rate",
    )
    refunds = failures["cart.test.js::cart refunds"]
    assert refunds["message"] == "RangeError: nothing to refund\nCaused by: empty cart"
    assert [(frame["file"], frame["line"]) for frame in refunds["frames"]] == [("cart.test.js", 10), ("src/cart.ts", 5)]
    assert "process.exit" in failures["cart.test.js::exits"]["message"]
    assert "none is written" in failures["cart.test.js::new snapshot"]["message"]
    assert "Cannot find module './absent'" in by_id(answer["collection_errors"])["broken.test.js"]["message"]
    assert answer["problems"] == [
        "hooks.test.js failed outside its tests at hooks.test.js:12: cannot clean up",
        '"database" in hooks.test.js failed outside its tests at hooks.test.js:3: no database',
        "Unhandled Rejection at hooks.test.js:8: nobody listens",
    ]
    assert answer["flaky"] == [f"{ODD}::second time"]
    assert answer["notes"] == [
        "Not run from the test script: `eslint .`.",
        ".only in only.test.js left out 1 test, counted as skipped.",
    ]
    percents = {file["path"]: file["percent"] for file in answer["files"]}
    assert (percents["src/cart.ts"], percents["src/unused.js"]) == (100, 0)
    assert repo.git("status", "--porcelain") == ""
    assert not list(repo.path.glob("node_modules/.*"))


def test_paths_and_names_are_never_patterns(mixed):
    host = mixed()

    answer = host.call("run_tests", selector=[f"{ODD}::a+b (c) [d] $1::e", "cart.test.js::cart adds"])
    assert (answer["outcome"], counts(answer)) == ("passed", {"passed": 2, "total": 2, "deselected": 14})

    answer = host.call("run_tests", selector="cart")
    assert answer["outcome"] == "error"
    assert "finds no test file at cart" in answer["problems"][0]

    answer = host.call("run_tests", selector="hooks.test.js", extra_args=["-t", "no such name"])
    assert (answer["outcome"], counts(answer)) == ("no_tests", {"deselected": 2})

    answer = host.call("run_tests", selector="cart.test.js", extra_args=["-t", "^cart > adds$"])
    assert (answer["outcome"], answer["summary"]["passed"]) == ("passed", 1)


def test_listing_runs_no_test_or_hook(mixed):
    listed = mixed().call("list_tests", selector=["hooks.test.js", "broken.test.js"])

    assert listed["tests"] == ["hooks.test.js::database reads", "hooks.test.js::passes"]
    assert (list(by_id(listed["collection_errors"])), listed["problems"]) == (["broken.test.js"], [])


@pytest.mark.parametrize(("version", "workspace"), [later("3", True), ("5", False)])
def test_ids_name_the_project_and_vitest_may_be_hoisted(install, repo, make_host, version, workspace):
    projects = [
        {"test": {"name": "web", "globals": True, "runner": "./runner.ts"}},
        {"test": {"name": "api", "globals": True, "pool": "threads"}},
    ]
    files = {"vitest.workspace.json": json.dumps(projects)} if workspace else configured(projects=projects)
    files["package.json"] = "{}"
    files["a.test.js"] = "test('is web', () => expect(globalThis.web).toBe(true)); test('goes', () => {});"
    base = "{ VitestTestRunner as Base } from 'vitest/runners'" if workspace else "{ TestRunner as Base } from 'vitest'"
    files["runner.ts"] = f"""
        import {base};
        export default class extends Base {{ onBeforeRunFiles(): void {{ globalThis.web = true; }} }}
    """
    install(version)
    repo.commit({f"packages/shop/{name}": text for name, text in files.items()})
    host = make_host(repo)

    both = host.call("run_tests", path="packages/shop")
    assert (both["summary"]["passed"], list(by_id(both["failures"]))) == (3, ["a.test.js::[api] is web"])
    assert counts(host.call("rerun_failed", path="packages/shop")) == {"failed": 1, "total": 1, "deselected": 1}
    one = host.call("run_tests", path="packages/shop", extra_args=["--project", "api"])
    assert (one["summary"]["total"], list(by_id(one["failures"]))) == (2, ["a.test.js::[api] is web"])


def test_the_test_script_gives_its_flags_variables_and_configuration(project):
    host = project(
        {
            "unit.config.mjs": "export default { test: { include: ['**/*.check.js'] } };",
            "unit/a.check.js": "test('shop', () => expect(process.env.SHOP).toMatchSnapshot());",
            "unit/__snapshots__/a.check.js.snap": 'exports[`shop 1`] = `"open"`;\nexports[`old 1`] = `1`;\n',
            "unit/b.check.js": "throw new Error('excluded');",
            "slow/c.check.js": "throw new Error('not in the script');",
        },
        scripts={"test": "cross-env SHOP=open vitest watch unit -c unit.config.mjs --globals --exclude '**/b.*'"},
    )
    # Under CI, Vitest itself fails for an obsolete snapshot.
    host.environment.basics.pop("CI", None)

    answer = host.call("run_tests")

    assert (answer["outcome"], counts(answer)) == ("passed", {"passed": 1, "total": 1})
    assert "obsolete snapshots" in answer["notes"][0]


def test_a_threshold_fails_the_run_and_a_leftover_report_is_left_alone(project, repo):
    coverage = {"enabled": True, "include": ["a.js"], "thresholds": {"functions": 100, "lines": 1, "autoUpdate": True}}
    host = project(
        {
            **configured(coverage=coverage),
            "a.js": "export const f = () => 1;",
            "b.js": "export const g = 1;",
            "a.test.js": "import './a'; import './b'; test('loads', () => {});",
            "coverage/coverage-final.json": "{}",
        }
    )

    whole = host.call("run_tests")
    part = host.call("coverage_summary", selector="a.test.js")

    assert whole["outcome"] == "error"
    assert "does not meet global threshold" in whole["problems"][0]
    assert (part["outcome"], [file["path"] for file in part["files"]]) == ("passed", ["a.js"])
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"vitest.config.mjs": "throw new Error('bad configuration');"}, "bad configuration"),
        ({**configured(globalSetup="up.js"), "up.js": "export default () => { throw Error('no db'); };"}, "no db"),
    ],
    ids=["configuration", "global setup"],
)
def test_a_failure_before_the_tests_gives_its_reason(project, repo, files, reason):
    answer = project({"a.test.js": "test('a', () => {});", **files}).call("run_tests")

    assert answer["outcome"] == "error"
    assert reason in answer["problems"][0]
    assert not list(repo.path.glob("node_modules/.*"))


@pytest.mark.parametrize(
    "setting",
    [
        "reporters: ['default', ['junit', { outputFile: 'out.xml' }], { onTestRunEnd() { process.exitCode = 1; } }]",
        "onConsoleLog(text) { throw new Error(text); }",
    ],
)
def test_a_reporter_or_listener_that_can_fail_the_run_is_kept(project, repo, setting):
    configuration = f"export default {{ test: {{ globals: true, {setting} }} }};"
    host = project({"vitest.config.mjs": configuration, "a.test.js": "test('a', () => console.log('noise'));"})

    assert (host.call("run_tests")["outcome"], repo.git("status", "--porcelain")) == ("error", "")


def test_type_tests_count(project, repo):
    host = project(
        {
            **configured(typecheck={"enabled": True, "checker": str(repo.path / "checker")}),
            "tsconfig.json": "{}",
            "checker": "#!/bin/sh\necho 'a.test-d.ts(3,3): error TS2322: Not a number.'\n",
            "a.test-d.ts": "test('right', () => {});\ntest('wrong', () => {\n  const n: number = '';\n});\n",
        }
    )
    (repo.path / "checker").chmod(0o755)

    answer = host.call("run_tests")

    assert (counts(answer), answer["problems"]) == ({"passed": 1, "failed": 1, "total": 2}, [])
    failure = by_id(answer["failures"])["a.test-d.ts::wrong"]
    assert ("Not a number" in failure["message"], failure["location"]) == (True, "a.test-d.ts:3")


def stopping(statement):
    tests = f"test('before', () => {{}}); test('skips', (t) => t.skip()); test('stops', () => {{ {statement} }});"
    return {**configured(), "a.test.js": tests}


def test_an_endless_loop_is_named(project, repo, make_host):
    project(stopping("console.log('looping'); while (true) {}"))
    host = make_host(repo, COVLEDGER_RUN_WAIT_SECONDS="1")
    run = {"run_id": host.call("run_tests")["run_id"]}
    wait_until(lambda: host.call("run_logs", query="looping", **run)["match_count"], 60)

    host.call("cancel_run", **run)

    answer = host.call("run_tests", **run)
    assert (answer["outcome"], answer["running_when_stopped"]) == ("cancelled", "a.test.js::stops")
    assert answer["finished_before_stop"] == {"passed": 1, "skipped": 1}


def test_a_dead_worker_is_blamed_on_its_test(project):
    answer = project(stopping("process.kill(process.pid, 'SIGKILL');")).call("run_tests")

    assert counts(answer) == {"passed": 1, "skipped": 1, "error": 1, "total": 3}
    assert "worker process died" in by_id(answer["failures"])["a.test.js::stops"]["message"]


def test_a_flood_an_open_handle_and_a_child_do_not_hold_the_run_up(project):
    test = """import { spawn } from 'node:child_process';
    test('floods', () => {
        const child = spawn(process.execPath, ['-e', 'setInterval(() => {}, 99)']);
        for (let n = 0; n < 1e4; n++) console.log('x'.repeat(1e4));
        console.log('the end');
        throw new Error(child.pid);
    }, 60000);"""

    answer = project({**configured(), "a.test.js": test}).call("run_tests", timeout=60)

    (failure,) = answer["failures"]
    assert (answer["outcome"], failure["stdout"].rstrip()[-7:]) == ("failed", "the end")
    assert len(str(answer)) < 10_000
    assert not psutil.pid_exists(int(failure["message"]))


@pytest.mark.parametrize("provider", ["v8", "istanbul"])
def test_a_missing_provider_gives_the_command_with_the_matching_version(repo, make_host, provider):
    repo.commit(
        {
            "vitest.config.ts": f"export default {{ test: {{ coverage: {{ provider: '{provider}' }} }} }};",
            "pnpm-lock.yaml": "",
            "node_modules/vitest/package.json": '{"version": "4.0.3"}',
        }
    )
    host = make_host(repo)
    need(host.call("detect_runner")["versions"]["node"], "node")

    with pytest.raises(CovledgerError, match=f"`pnpm add --save-dev @vitest/coverage-{provider}@4.0.3`") as raised:
        host.call("coverage_summary")

    assert raised.value.code == "coverage-unavailable"


@pytest.mark.parametrize(
    ("package", "said"),
    [
        ({"version": "5.0.0", "engines": {"node": "^98.12.0 || >=99"}}, "needs Node 98.12.0 or later"),
        ({"version": "99.0.0", "exports": {}}, "knows vitest up to version 5, and could not run 99.0.0"),
    ],
)
def test_a_vitest_that_cannot_be_driven_is_no_failure(repo, make_host, package, said):
    need(shutil.which("node"), "node")
    repo.commit({"vitest.config.js": "", "node_modules/vitest/package.json": json.dumps(package)})

    host = make_host(repo)

    problem = host.call("detect_runner").get("problem") or host.call("run_tests")["problems"][0]

    assert (said in problem, "[runner-unavailable]" in problem) == (True, True)


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_of_two_installed_runners_the_test_script_decides(repo, make_host, runner):
    manifest = {"scripts": {"test": f"{runner} --silent"}, "devDependencies": {"jest": "*", "vitest": "*"}}
    repo.commit({"package.json": json.dumps(manifest), "jest.config.js": "", "vitest.config.js": ""})

    assert make_host(repo).call("detect_runner")["runner"] == runner


def test_benchmarks_are_no_suite(repo, make_host):
    repo.commit({"package.json": json.dumps({"scripts": {"test": "vitest bench --run && vitest run unit"}})})

    assert make_host(repo).call("detect_runner")["command"] == "npx vitest run unit"
