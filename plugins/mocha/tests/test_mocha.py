"""Real mocha, through the tools."""

import json

import pytest

from covledger.testing import RunnerContract

MIXED = {
    ".mocharc.json": json.dumps({"require": ["./setup.js"], "reporter": "xunit", "reporter-option": "output=out.xml"}),
    "setup.js": "exports.mochaHooks = { beforeEach() { this.rate = 7; } };",
    "src/cart.js": """
        exports.total = (prices) => prices.reduce((sum, each) => sum + each, 0);
        exports.refund = () => {
          throw new RangeError('nothing to refund');
        };
        exports.idle = () => {
          return 1;
        };
    """,
    "src/unused.js": "module.exports = 1;",
    "src/torn.mjs": "export const a = 1;\nexport const = 2;\n",
    "test/_helper.js": "globalThis.assert = require('node:assert');",
    "test/broken.mjs": "import '../src/torn.mjs';",
    "test/cart.js": """
        const { refund, total } = require('../src/cart');
        describe('cart', () => {
          context('sums', () => it('adds', function () { assert.equal(total([this.rate, 1]), 8); }));
          it('refunds', () => { console.log('one item'); refund(); });
          it('later');
          it.skip('skipped', () => {});
          it('skips itself', function () { this.skip(); });
          let tries = 0;
          it('second time', function () { this.retries(1); assert(tries++); });
          it('throws late', (done) => { setTimeout(() => { throw new Error('late'); }); });
        });
    """,
    "test/hooks.js": """
        describe('database', () => {
          before(() => { throw new Error('no database'); });
          it('reads', () => {});
          it('writes', () => {});
        });
        describe('files', () => {
          after(() => { throw new Error('cannot clean up'); });
          it('opens', () => { setInterval(() => {}, 99); });
        });
    """,
}


def counts(answer):
    return {name: count for name, count in answer["summary"].items() if count}


def by_id(entries):
    return {entry["id"]: entry for entry in entries}


@pytest.mark.parametrize(
    ("version", "script"),
    [
        ("12", "c8 --reporter lcov mocha --watch"),
        pytest.param("12", "mocha --parallel -j 2 -r ./test/_helper.js --exit", marks=pytest.mark.second_tier),
        pytest.param("10", "nyc mocha --node-option no-warnings", marks=pytest.mark.second_tier),
    ],
)
def test_every_kind_of_result_is_told_apart_and_nothing_is_written(project, repo, version, script):
    answer = project(MIXED, script, version).call("coverage_summary")

    assert counts(answer) == {"passed": 2, "failed": 2, "error": 2, "skipped": 4, "total": 10, "collection_errors": 1}
    failures = by_id(answer["failures"])
    refunds = failures["test/cart.js::cart refunds"]
    assert (refunds["message"], refunds["stdout"].strip()) == ("RangeError: nothing to refund", "one item")
    assert [(frame["file"], frame["line"]) for frame in refunds["frames"]] == [("test/cart.js", 4), ("src/cart.js", 3)]
    assert "no database" in failures["test/hooks.js::database reads"]["message"]
    assert "cannot clean up" in failures["test/hooks.js::files opens"]["message"]
    assert by_id(answer["collection_errors"])["test/broken.mjs"]["location"] == "src/torn.mjs:2"
    assert (answer["flaky"], answer["problems"]) == (["test/cart.js::cart second time"], [])
    uncovered = {file["path"]: file["uncovered"] for file in answer["files"]}
    assert (uncovered["src/cart.js"], uncovered["src/unused.js"]) == ([[6, 6]], [[1, 1]])
    assert repo.git("status", "--porcelain") == ""


def test_a_selection_keeps_the_helpers_and_goes_past_a_focus_elsewhere(project):
    focused = "describe('a', () => { it.only('focused', () => {}); it('left out', () => {}); });"
    files = {**MIXED, "test/only.js": focused, "slow/far.js": "it('far', () => assert(true));"}
    host = project(files, "mocha --no-forbid-only")

    answer = host.call("run_tests", selector=["test/cart.js::cart sums", "slow/far.js"])
    assert (answer["outcome"], counts(answer)) == ("passed", {"passed": 2, "total": 2, "deselected": 6})

    answer = host.call("run_tests", selector="test/only.js")
    assert (counts(answer), answer["notes"]) == (
        {"passed": 1, "total": 1, "deselected": 1},
        [".only left out 1 test, counted as deselected."],
    )

    answer = host.call("run_tests", selector="test/cart.js", extra_args=["-g", "refunds|late|time", "--invert"])
    assert counts(answer) == {"passed": 1, "skipped": 2, "total": 3, "deselected": 4}


def test_a_test_that_ends_the_process_is_named(project):
    answer = project({"test/a.js": "it('before', () => {}); it('exits', () => process.exit(0));"}).call("run_tests")

    assert (answer["outcome"], answer["running_when_stopped"]) == ("crashed", "test/a.js::exits")


def test_a_configuration_that_reads_the_arguments_sees_no_file_of_ours(project):
    given = "require('node:util').parseArgs({ strict: false }).positionals"
    settings = f"module.exports = {{ spec: {given}.length ? {given} : ['checks/*.js'] }};"

    answer = project({".mocharc.cjs": settings, "checks/a.js": "it('a', () => {});"}).call("run_tests")

    assert counts(answer) == {"passed": 1, "total": 1}


def test_a_package_that_is_not_installed_is_no_failure(project):
    host = project({"test/a.js": "it('a', () => {});"}, "mocha -r absent/register", devDependencies={"absent": "1"})

    [problem] = host.call("run_tests")["problems"]

    assert ("need absent" in problem, "`npm install`" in problem, "[runner-unavailable]" in problem) == (True,) * 3


@pytest.mark.second_tier
def test_nyc_brings_the_compiler(project):
    files = {
        ".nycrc": json.dumps({"require": ["ts-node/register"]}),
        "tsconfig.json": json.dumps({"compilerOptions": {"target": "es5", "types": [], "lib": ["es5"]}}),
        "src/a.ts": "export function f(n?: number) {\n  if (n) {\n    return 1;\n  }\n  return n ?? 2;\n}\n",
        "test/a.ts": "import { f } from '../src/a';\ndeclare const it: any;\nit('a', () => { f(); });\n",
        "test/b.ts": "export const a = 1;\nexport const b: string = 2;\n",
    }

    answer = project(files, "nyc mocha 'test/*.ts'", "10").call("coverage_summary")

    assert [(file["path"], file["uncovered"]) for file in answer["files"]] == [("src/a.ts", [[3, 3]])]
    assert (answer["summary"]["passed"], answer["collection_errors"][0]["location"]) == (1, "test/b.ts:2")


class TestContract(RunnerContract):
    files = {
        "package.json": '{"devDependencies": {"mocha": "*"}}',
        "cart.js": "exports.total = () => 1;",
        "test/good.js": "it('total', () => require('../cart').total());",
        "test/bad.js": "it('sum', () => require('node:assert').equal(2, 3));",
    }
    passing, failing = "test/good.js::total", "test/bad.js::sum"

    @pytest.fixture(autouse=True)
    def _packages(self, install):
        install()
