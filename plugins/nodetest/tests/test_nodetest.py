"""Real node:test, through the tools."""

import json
import shutil

import pytest

from covledger.testing import RunnerContract, need, wait_until

IMPORTS = "import assert from 'node:assert'; import { after, before, describe, it, test } from 'node:test';"
MIXED = {
    "src/cart.js": """
        export const total = (prices) => prices.reduce((sum, each) => sum + each, 0);
        export function refund() {
          throw new RangeError('nothing to refund');
        }
        export function idle() {
          return 1;
        }
    """,
    "src/torn.js": "export const a = 1;\nexport const = 2;\n",
    "test/broken.js": "import '../src/torn.js';",
    "test/plain.js": "import assert from 'node:assert'; assert(true);",
    "test/cart.js": f"""
        {IMPORTS} import {{ refund, total }} from '../src/cart.js';
        describe('cart', () => {{
          describe('sums', () => it('adds', () => assert.equal(total([1, 2]), 3)));
          it('refunds', () => {{ console.log('one item'); refund(); }});
          it.skip('skipped', () => {{}});
          it.todo('later', () => assert.fail());
          it('skips itself', (t) => t.skip('not today'));
        }});
        test('tax', async (t) => {{
          await t.test('low', () => {{}});
          await t.test('high', () => assert.equal(1, 2));
        }});
        test('tax low', () => {{}});
    """,
    "test/hooks.js": f"""
        {IMPORTS}
        describe('database', () => {{
          before(() => {{ throw new Error('no database'); }});
          it('reads', () => {{}});
        }});
        describe('files', () => {{
          after(() => {{ throw new Error('cannot clean up'); }});
          it('opens', () => {{}});
        }});
    """,
    "test/late.js": f"{IMPORTS} test('leaves', () => {{ setTimeout(() => {{ throw new Error('late'); }}, 9); }});",
}


def later(*values):
    return pytest.param(*values, marks=pytest.mark.second_tier)


NODES = pytest.mark.parametrize("node", [None, later("22"), later("24"), later("latest")])


def counts(answer):
    return {name: count for name, count in answer["summary"].items() if count}


def by_id(entries):
    return {entry["id"]: entry for entry in entries}


@NODES
def test_every_kind_of_result_is_told_apart_and_selected(project, repo, node):
    host = project(MIXED, "node --test --test-reporter junit --test-reporter-destination out.xml", node)

    answer = host.call("coverage_summary")

    assert counts(answer) == {"passed": 6, "failed": 3, "error": 1, "skipped": 3, "total": 13, "collection_errors": 1}
    failures = by_id(answer["failures"])
    refunds = failures["test/cart.js::cart refunds"]
    assert (refunds["message"], refunds["stdout"].strip()) == ("RangeError: nothing to refund", "one item")
    assert [(frame["file"], frame["line"]) for frame in refunds["frames"]] == [("test/cart.js", 4), ("src/cart.js", 3)]
    assert failures["test/cart.js::tax > high"]["location"] == "test/cart.js:11"
    assert "no database" in failures["test/hooks.js::database reads"]["message"]
    broken = by_id(answer["collection_errors"])["test/broken.js"]
    assert (broken["location"], broken["message"][:11]) == ("src/torn.js:2", "SyntaxError")
    assert [("cannot clean up" in each, "late" in each) for each in sorted(answer["problems"])] == [
        (True, False),
        (False, True),
    ]
    assert {file["path"]: file["uncovered"] for file in answer["files"]}["src/cart.js"] == [[6, 6]]
    assert repo.git("status", "--porcelain") == ""

    chosen = ["test/cart.js::tax > low", "test/cart.js::cart sums", "test/plain.js"]
    answer = host.call("run_tests", selector=chosen)
    assert (answer["outcome"], counts(answer)) == ("passed", {"passed": 4, "total": 4, "deselected": 6})

    answer = host.call("run_tests", selector="test/cart.js", extra_args=["--test-name-pattern", "^adds$"])
    assert (answer["outcome"], counts(answer)) == ("passed", {"passed": 1, "total": 1, "deselected": 6})

    listed = host.call("list_tests", selector="test/hooks.js")
    assert (listed["outcome"], listed["tests"][0]) == ("listed", "test/hooks.js::database reads")


@pytest.mark.parametrize(
    ("script", "node"),
    [
        ("tsx --test test/*.ts", None),
        later("node --experimental-strip-types --test 'test/*.ts'", "22"),
        later("node --import tsx --test", "24"),
        later("c8 node test/a.ts", "24"),
    ],
)
def test_typescript_is_measured_through_the_projects_loader(project, script, node):
    source = """
        interface Shape { size: number }
        export class Box {
          static made: number = 0;
          label = 'é😀'; size = 1;
        }
        export function area({ size }: Shape): number {
          const unit = '😀'; if (size < 0) throw new Error(unit);
          /* c8 ignore next */
          if (size > 99) return 0;
          const never = () => 1;
          return size
            ? size * size
            : never();
        }
    """
    test = (
        f"{IMPORTS} import {{ area }} from '../src/a.ts';\ntest('a', (): void => assert.equal(area({{ size: 2 }}), 4));"
    )
    host = project({"src/a.ts": source, "test/a.ts": test}, script, node)

    answer = host.call("coverage_summary")

    [file] = answer["files"]
    assert (counts(answer), file["uncovered"], file["partial"]) == ({"passed": 1, "total": 1}, [[4, 4]], [7, 11])
    assert (answer["covered_functions"], answer["total_functions"]) == (1, 2)


def test_an_endless_loop_is_named(project, repo, make_host):
    loop = "fs.writeFileSync('looping', ''); while (true);"
    project(
        {"a.test.js": f"{IMPORTS} import fs from 'fs'; test('before', () => {{}}); test('loops', () => {{ {loop} }});"}
    )
    host = make_host(repo, COVLEDGER_RUN_WAIT_SECONDS="1")
    run = {"run_id": host.call("run_tests")["run_id"]}
    wait_until((repo.path / "looping").exists, 60)

    host.call("cancel_run", **run)

    answer = host.call("run_tests", **run)
    assert (answer["running_when_stopped"], answer["finished_before_stop"]) == ("a.test.js::loops", {"passed": 1})


def test_a_flag_that_this_node_lacks_is_no_failure(project):
    [problem] = project({}, "node --of-tomorrow --test").call("run_tests")["problems"]

    assert ("does not know --of-tomorrow" in problem, "[runner-unavailable]" in problem) == (True, True)


def test_the_script_is_read_for_nodes_own_runner(repo, make_host):
    cases = {
        "node -r ./setup.js --test test/": "node --require=./setup.js --test test/",
        "tsx --tsconfig a.json --test": "env TSX_TSCONFIG_PATH=a.json node --import=tsx --test",
        "node build.js && c8 --reporter lcov npm run unit": "node --conditions=dev test/index.js",
        "glob -c 'node --test' 'test/**/*.js'": "node --test test/a.js test/index.js",
        "borp": "node --test",
    }
    repo.commit({"test/index.js": "import './a.js';", "test/a.js": IMPORTS})
    host, found = make_host(repo), {}
    for script in cases:
        repo.write("package.json", json.dumps({"scripts": {"test": script, "unit": "node -C dev test/index.js"}}))
        found[script] = host.call("detect_runner")["command"]

    assert found == cases


class TestContract(RunnerContract):
    files = {
        "package.json": "{}",
        "cart.js": "exports.total = () => 1;",
        "good.test.js": "require('node:test')('total', () => require('./cart').total());",
        "bad.test.js": "require('node:test')('sum', () => require('node:assert').equal(2, 3));",
    }
    passing, failing = "good.test.js::total", "bad.test.js::sum"

    def prepare(self, repo, host):
        need(shutil.which("node"), "node")
