"""Real Jest, through the tools."""

import json

import psutil
import pytest

from covledger.testing import wait_until

# Babel takes most of the time of a short run.
NO_BABEL = {"jest.config.json": '{"transform": {}}'}
ODD = "(group)/[id].test.js"


def counts(answer):
    return {name: count for name, count in answer["summary"].items() if count}


def by_id(entries):
    return {entry["id"]: entry for entry in entries}


@pytest.mark.parametrize(
    "version", ["30", *(pytest.param(each, marks=pytest.mark.second_tier) for each in ("29", "latest"))]
)
def test_every_kind_of_result_is_told_apart_and_nothing_is_written(mixed, repo, version):
    answer = mixed(version).call("coverage_summary")

    assert answer["outcome"] == "failed"
    assert counts(answer) == {"passed": 11, "failed": 6, "skipped": 3, "total": 20, "collection_errors": 1}
    failures = by_id(answer["failures"])
    tax = failures["cart.test.js::cart adds tax"]
    assert "Expected: 20\nReceived: 19" in tax["message"]
    assert (tax["location"], tax["stdout"].strip(), tax["stderr"].strip()) == (
        "cart.test.js:8",
        "three items",
        "no rate",
    )
    refunds = failures["cart.test.js::cart refunds"]
    assert refunds["message"] == "RangeError: nothing to refund\nCaused by: empty cart"
    assert [(frame["file"], frame["line"]) for frame in refunds["frames"]] == [("cart.test.js", 10), ("src/cart.js", 5)]
    assert failures["cart.test.js::asserts"]["location"] == "cart.test.js:18"
    assert failures["cart.test.js::waits"]["location"] == "cart.test.js:19"
    assert "not written" in failures["cart.test.js::new snapshot"]["message"]
    assert failures["hooks.test.js::database reads"]["phase"] == "beforeAll"
    assert "Cannot find module './absent'" in by_id(answer["collection_errors"])["broken.test.js"]["message"]
    assert answer["problems"] == ["afterAll failed in hooks.test.js at hooks.test.js:9: cannot clean up"]
    assert answer["flaky"] == [f"{ODD}::second time"]
    assert answer["notes"] == [
        "Not run from the test script: `eslint .`.",
        ".only in only.test.js left out 1 test, counted as skipped.",
    ]
    assert {file["path"]: file["percent"] for file in answer["files"]} == {"src/cart.js": 100, "src/unused.js": 0}
    assert repo.git("status", "--porcelain") == ""
    assert not list(repo.path.glob("node_modules/.*"))


def test_paths_and_names_are_never_patterns(mixed):
    host = mixed()

    answer = host.call("run_tests", selector=[f"{ODD}::a+b (c) [d] $1::e", "cart.test.js::cart adds"])
    assert (answer["outcome"], counts(answer)) == ("passed", {"passed": 2, "total": 2, "deselected": 13})

    answer = host.call("run_tests", selector=["(group)", "cart.test.js::cart add", "src/cart.js", "only"])
    assert (answer["outcome"], answer["summary"]["passed"]) == ("error", 4)
    assert [problem.partition(" names nothing")[0] for problem in answer["problems"]] == [
        "'cart.test.js::cart add'",
        "'src/cart.js'",
        "'only'",
    ]

    answer = host.call("run_tests", selector="only.test.js", extra_args=["-t", "no such name"])
    assert (answer["outcome"], counts(answer)) == ("no_tests", {"deselected": 2})


def test_a_rerun_takes_more_ids_than_are_described_and_reports_the_vanished(project, repo):
    many = "for (let n = 0; n < 210; n++) test(`number ${n}`, () => { if (%s) throw 'no'; });"
    twin = "test('number 1', () => {}); test('%s', () => { throw 'no'; });"
    host = project({"a.test.js": many % "true", "b.test.js": twin % "old", "c.test.js": "test('c', () => {"})
    first = host.call("run_tests")
    assert first["collection_errors"][0]["message"].startswith("SyntaxError")
    repo.commit({"a.test.js": many % "false", "b.test.js": twin % "new", "c.test.js": "test('c', () => {})"})

    answer = host.call("rerun_failed")

    assert counts(answer) == {"passed": 211, "total": 211, "deselected": 2}
    assert answer["missing"] == ["b.test.js::old"]


def test_listing_runs_no_test_or_hook_and_explaining_gives_the_stack(mixed):
    host = mixed()

    listed = host.call("list_tests", selector=["hooks.test.js", "cart.test.js::cart", "broken.test.js"])
    assert sorted(listed["tests"]) == [
        *(f"cart.test.js::cart {name}" for name in ("adds", "adds tax", "refunds")),
        *(f"hooks.test.js::{name}" for name in ("database reads", "passes")),
    ]
    assert (list(by_id(listed["collection_errors"])), listed["problems"]) == (["broken.test.js"], [])

    (failure,) = host.call("explain_failure", test_id="cart.test.js::cart refunds")["failures"]
    assert "src/cart.js:5:9" in failure["traceback"]


def test_the_test_script_gives_its_flags_variables_and_configuration(project):
    host = project(
        {
            "config/unit.json": '{"rootDir": "..", "transform": {}, "testMatch": ["**/*.check.js"]}',
            "unit/a.check.js": """
                import { test, expect } from '@jest/globals';
                test('is a module', () => expect(import.meta.url).toMatch('a.check.js'));
                test('has variables', () => expect([process.env.SHOP, process.title]).toEqual(['a b', 'shop']));
            """,
            "slow/b.check.js": "throw new Error('not in the script');",
        },
        type="module",
        scripts={
            "test": "tsc --noEmit && cross-env SHOP='a b' npm run unit -- unit/",
            "unit": 'NODE_OPTIONS="$NODE_OPTIONS --title=shop" node --experimental-vm-modules '
            "node_modules/jest/bin/jest.js -c config/unit.json",
        },
    )

    answer = host.call("run_tests")

    assert (answer["outcome"], counts(answer)) == ("passed", {"passed": 2, "total": 2})
    assert answer["notes"] == ["Not run from the test script: `tsc --noEmit`."]


def test_ids_name_the_project_and_jest_may_be_hoisted(project):
    projects = [{"displayName": name, "globals": {"WEB": name == "web"}, "transform": {}} for name in ("web", "api")]
    host = project(
        {
            "packages/shop/package.json": json.dumps({"jest": {"projects": projects}}),
            "packages/shop/a.test.js": "test('is web', () => expect(WEB).toBe(true));",
        }
    )

    def run(**arguments):
        return host.call("run_tests", path="packages/shop", **arguments)

    both = run(selector="a.test.js::is web")
    assert (both["summary"]["passed"], list(by_id(both["failures"]))) == (1, ["a.test.js::[api] is web"])
    assert counts(run(selector="a.test.js::[web] is web")) == {"passed": 1, "total": 1}
    one = run(extra_args=["--selectProjects", "api"])
    assert (one["summary"]["total"], list(by_id(one["failures"]))) == (1, ["a.test.js::[api] is web"])


def test_a_threshold_fails_the_whole_suite_but_not_a_part(project, repo):
    host = project(
        {"a.js": "exports.f = () => 1;", "a.test.js": "require('./a'); test('loads', () => {});"},
        jest={"collectCoverage": True, "coverageThreshold": {"global": {"functions": 100}}},
    )

    whole = host.call("run_tests")

    assert whole["outcome"] == "error"
    assert "threshold" in whole["problems"][0]
    assert host.call("run_tests", selector="a.test.js")["outcome"] == "passed"
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"jest.config.js": "throw new Error('bad configuration');"}, "bad configuration"),
        (
            {
                "jest.config.json": '{"globalSetup": "./up.js"}',
                "up.js": "module.exports = () => { throw new Error('no database'); };",
            },
            "no database",
        ),
        ({"__snapshots__/gone.test.js.snap": ""}, "Obsolete snapshots"),
        ({"a.test.js": "test('a', () => { Promise.reject(new Error('nobody listens')); });"}, "nobody listens"),
    ],
    ids=["configuration", "global setup", "obsolete snapshot", "unhandled rejection"],
)
def test_a_failure_outside_the_tests_gives_its_reason(project, files, reason):
    answer = project({"a.test.js": "test('a', () => {});", **files}).call("run_tests")

    assert answer["outcome"] in ("error", "crashed")
    assert reason in answer["problems"][-1]


def test_only_a_reporter_that_can_fail_the_run_is_kept(project, repo):
    files = {
        "a.test.js": "test('a', () => {});",
        "strict.js": "module.exports = class { getLastError() { return new Error('too few tests'); } };",
        "writer.js": "module.exports = class { onRunComplete() { require('fs').writeFileSync('out.xml', ''); } };",
    }

    answer = project(files, jest={"reporters": ["default", "./strict.js", "./writer.js"], "transform": {}}).call(
        "run_tests"
    )

    assert (answer["outcome"], repo.git("status", "--porcelain")) == ("error", "")


def test_a_test_runner_other_than_circus_is_kept(project):
    runner = """module.exports = async () => ({
        ...require('@jest/test-result').createEmptyTestResult(),
        numFailingTests: 1,
        testResults: [{ ancestorTitles: ['lint'], title: 'tabs', status: 'failed', failureMessages: ['no tabs'] }],
    });"""

    answer = project({"runner.js": runner, "a.test.js": ""}, jest={"testRunner": "./runner.js"}).call("run_tests")

    assert [(each["id"], each["message"]) for each in answer["failures"]] == [("a.test.js::lint tabs", "no tabs")]


def stopping(statement):
    return {
        **NO_BABEL,
        "a.test.js": f"test('before', () => {{}}); test('stops', () => {{ {statement} }}); test('after', () => {{}});",
        "b.test.js": "test('other', () => {});",
    }


def test_an_endless_loop_in_a_worker_is_named(project, repo, make_host):
    project(stopping("console.log('looping'); while (true) {}"))
    host = make_host(repo, COVLEDGER_RUN_WAIT_SECONDS="1")
    run = {"run_id": host.call("run_tests", extra_args=["-w2"])["run_id"]}
    wait_until(lambda: host.call("run_logs", query="looping", **run)["match_count"], 60)
    wait_until(lambda: "1 of 4 done" in host.reply("run_review", **run).text, 60)

    host.call("cancel_run", **run)

    answer = host.call("run_tests", **run)
    assert (answer["outcome"], answer["running_when_stopped"]) == ("cancelled", "a.test.js::stops")
    assert answer["finished_before_stop"] == {"passed": 2}
    assert "looping" in answer["output_tail"]


def test_an_exit_in_band_is_a_crash_even_with_status_0(project):
    answer = project(stopping("process.exit(0);")).call("run_tests", selector="a.test.js")

    assert (answer["outcome"], answer["running_when_stopped"]) == ("crashed", "a.test.js::stops")
    assert answer["finished_before_stop"] == {"passed": 1}


@pytest.mark.parametrize("statement", ["process.exit(1);", "process.kill(process.pid, 'SIGKILL');"])
def test_a_dead_worker_is_blamed_on_its_test_and_nothing_counts_twice(project, statement):
    answer = project(stopping(statement)).call("run_tests", extra_args=["-w2"])

    assert counts(answer) == {"passed": 2, "error": 1, "total": 3, "not_run": 1}
    assert "worker process died" in by_id(answer["failures"])["a.test.js::stops"]["message"]


def test_a_flood_an_open_handle_and_a_child_do_not_hold_the_run_up(project):
    test = """test('floods', () => {
        const child = require('child_process').spawn(process.execPath, ['-e', 'setInterval(() => {}, 99)']);
        for (let n = 0; n < 1e4; n++) console.log('x'.repeat(1e4));
        console.log('the end');
        throw new Error(child.pid);
    });"""

    answer = project({"a.test.js": test, **NO_BABEL}).call("run_tests", timeout=60)

    (failure,) = answer["failures"]
    assert (answer["outcome"], failure["stdout"].rstrip()[-7:]) == ("failed", "the end")
    assert len(str(answer)) < 10_000
    assert "left something open" in answer["notes"][0]
    assert not psutil.pid_exists(int(failure["message"]))
