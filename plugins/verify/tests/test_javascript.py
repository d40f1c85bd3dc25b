"""Real Jest and Vitest, selected by test file. Each run holds many edits, since starting one is slow."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from covledger.testing import need

PLUGINS = Path(__file__).parents[2]

# As ES modules. Each test is named after its file, so the names say which files ran.
SHOP = {
    ".gitignore": "node_modules\n",
    "src/cart.js": """
        export default function total(amount, coupon) {
          if (coupon) {
            return amount - 1;
          }
          return amount;
        }
    """,
    "src/tax.js": "export default (amount) => (amount > 9 ? 2 : 1);\n",
    "src/mail.js": "export default () => 'sent';\n",
    "src/__mocks__/mail.js": "export default () => 'kept';\n",
    "src/unused.js": "export default () => 0;\n",
    "bin/greet.mjs": "import word from './word.mjs';\nconsole.log(word, process.env.NODE_OPTIONS);\n",
    "bin/word.mjs": "export default 'hello';\n",
    "bin/thread.cjs": "require('node:worker_threads').parentPort.postMessage(require('./size.cjs'));\n",
    "bin/size.cjs": "module.exports = 4;\n",
    "data/rate.txt": "7",
    "cart.test.js": """
        import total from './src/cart.js';
        import tax from './src/tax.js';
        test('cart', () => expect(total(5) + tax(5)).toBe(6));
    """,
    "tax.test.js": """
        import tax from './src/tax.js';
        test('tax', () => expect(tax(10)).toBe(2));
    """,
    "data.test.js": """
        import fs from 'node:fs';
        test('data', () => {
          const spy = vi.spyOn(fs, 'readFileSync').mockReturnValue('0');
          expect(fs.readFileSync('data/rate.txt')).toBe('0');
          spy.mockRestore();
          expect(fs.readFileSync('data/rate.txt', 'utf8')).toBe('7');
        });
    """,
    "mock.test.js": """
        import send from './src/mail.js';
        vi.mock('./src/mail.js');
        test('mock', () => {
          vi.resetModules();
          expect(send()).toBe('kept');
        });
    """,
    "child.test.js": """
        import children from 'node:child_process';
        import threads from 'node:worker_threads';
        test('child', () => {
          const env = { PATH: process.env.PATH };
          expect(String(children.execSync('node bin/greet.mjs', { env }))).toBe('hello undefined\\n');
        });
        test('thread', async () => {
          expect(await new Promise((done) => new threads.Worker('./bin/thread.cjs').on('message', done))).toBe(4);
        });
    """,
}


def for_jest(path, text):
    if not path.endswith(".js"):
        return text
    text = re.sub(r"import (\w+) from ('.*');", r"const \1 = require(\2);", text)
    # Jest lifts `jest.mock` above imports, but not above `require`.
    text = re.sub(r"(?m)^( *const .*\n)( *vi\.mock.*\n)", r"\2\1", text)
    return text.replace("export default", "module.exports =").replace("vi.", "jest.")


@pytest.fixture
def shop(project, repo, monkeypatch):
    def make(runner, version, files=SHOP):
        if node := {"5": "22", "latest": "latest"}.get(version):
            programs = PLUGINS / "javascript" / "tests" / "installs" / node / "node_modules" / ".bin"
            need(programs.exists(), f"Node {node}; run scripts/nodes.py")
            monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
        modules = PLUGINS / runner / "tests" / "installs" / version / "node_modules"
        need(shutil.which("node") and (modules / runner).exists(), f"node and {runner}; run scripts/nodes.py")
        repo.link_packages(modules)
        # Stopping at the first failure would hide the others.
        script = "jest --bail" if runner == "jest" else "vitest run --globals --bail=1"
        if runner == "jest":
            files = {path: for_jest(path, text) for path, text in files.items()}
        return project({**files, "pytest.ini": None, "package.json": json.dumps({"scripts": {"test": script}})})

    return make


def later(*values):
    """Other versions than the current one run only what differs between versions."""
    return pytest.param(*values, marks=pytest.mark.second_tier)


def failed(answer):
    return sorted(each["id"].rpartition("::")[2] for each in answer["failures"])


@pytest.mark.parametrize(("runner", "version"), [("jest", "30"), ("vitest", "5")])
def test_a_test_file_runs_when_anything_that_it_loaded_or_read_changes(shop, runner, version):
    made = shop(runner, version)
    assert made.ran(made.verify(full=True)) == ["cart", "child", "data", "mock", "tax", "thread"]

    made.edit("bin/word.mjs", "hello", "bye")
    made.edit("src/__mocks__/mail.js", "kept", "lost")
    answer = made.verify(quick=True)
    assert (made.ran(answer), failed(answer)) == (["child", "mock", "thread"], ["child", "mock"])

    made.undo()
    made.edit("data/rate.txt", "7", "8")
    made.edit("bin/size.cjs", "4", "5")
    answer = made.verify(quick=True)
    assert (answer["verdict"], failed(answer)) == ("failing", ["data", "thread"])
    assert not {"cart", "tax"}.intersection(made.ran(answer))
    assert made.repo.git("status", "--porcelain").split() == ["M", "bin/size.cjs", "M", "data/rate.txt"]


TYPED = {
    ".gitignore": "node_modules\n",
    "fee.ts": "export function fee(days: number): number {\n  if (days > 9) {\n    return 2;\n  }\n  return 1;\n}\n",
    "short.test.ts": "import { fee } from './fee';\ntest('short', () => expect(fee(1)).toBe(1));\n",
    "long.test.ts": "import { fee } from './fee';\ntest('long', () => expect(fee(10)).toBe(2));\n",
}


def test_an_edit_of_comments_or_types_runs_nothing_and_moves_the_coverage(shop):
    made = shop("vitest", "5", TYPED)
    made.verify(full=True)
    made.edit("fee.ts", "export function", "type Days = number;\n\n/** @param days late */\nexport function")
    made.edit("fee.ts", "days: number", "days: Days")
    made.edit("fee.ts", "    return 2;", "    // Late.\n    return 2 as const;")

    answer = made.verify()

    assert (answer["verdict"], answer["selection"]["ran"], answer["lost"]) == ("tested", 0, [])
    made.edit("short.test.ts", "fee(1)", "fee(2)")
    assert made.ran(made.verify(quick=True)) == ["short"]
    moved = made.lcov()
    made.verify(full=True)
    assert moved == made.lcov()
    made.edit("fee.ts", "// Late.", "/* v8 ignore next */")
    assert made.ran(made.verify()) == ["long", "short"]


def test_a_comment_counts_for_a_test_that_reads_its_source(shop):
    reader = (
        "import fs from 'node:fs';\ntest('tidy', () => expect(fs.readFileSync('fee.ts', 'utf8')).not.toMatch('TODO'));"
    )
    made = shop("vitest", "5", TYPED | {"tidy.test.ts": reader})
    made.verify(full=True)
    made.edit("fee.ts", "export", "// TODO\nexport")

    assert failed(made.verify()) == ["tidy"]


@pytest.mark.parametrize(
    ("runner", "version"),
    [
        ("jest", "30"),
        ("vitest", "5"),
        *(later("jest", each) for each in ("29", "latest")),
        *(later("vitest", each) for each in ("3", "4", "latest")),
    ],
)
def test_coverage_after_a_selected_run_equals_a_full_runs(shop, runner, version):
    made = shop(runner, version, {path: text for path, text in SHOP.items() if re.search(r"git|cart|tax|unused", path)})
    made.verify(full=True)

    made.edit("src/cart.js", "    return amount - 1;", "    const off = 2;\n    return amount - off;")
    made.edit("cart.test.js", "total(5) + tax(5)", "tax(5) + total(5)")
    made.write("src/fresh.js", "(function fresh() {\n  return 1;\n})();\n")
    answer = made.verify(quick=True)
    assert (answer["verdict"], made.ran(answer)) == ("untested", ["cart"])
    assert {gap["path"] for gap in answer["gaps"]} == {"src/cart.js", "src/fresh.js"}
    selected = made.lcov()
    assert "SF:src/unused.js" in selected

    assert made.ran(made.verify(full=True)) == ["cart", "tax"]
    assert made.lcov() == selected


def test_a_program_that_leaves_no_record_runs_after_any_change(shop):
    unseen = """
        import children from 'node:child_process';
        test('unseen', () => expect(String(children.execFileSync('cat', ['src/unused.js']))).toContain('0'));
    """
    files = {path: text for path, text in SHOP.items() if re.search(r"git|tax|unused", path)}
    made = shop("jest", "30", {**files, "unseen.test.js": unseen})
    made.verify(full=True)

    made.edit("src/unused.js", "0", "1")
    answer = made.verify(quick=True)
    assert (made.ran(answer), failed(answer)) == (["unseen"], ["unseen"])


@pytest.mark.parametrize(("runner", "version"), [("jest", "30"), ("vitest", "5"), later("vitest", "4")])
def test_a_new_file_fails_the_test_that_looked_for_it_in_vain(shop, runner, version):
    load = "require" if runner == "jest" else "import"
    optional = f"test('optional', () => expect((async () => {load}('./src/local.js'))()).rejects.toThrow());\n"
    made = shop(runner, version, {".gitignore": "node_modules\n", "optional.test.js": optional})
    assert not made.verify(full=True)["failures"]

    made.write("src/local.js", "console.log(1);\n")
    assert failed(made.verify(quick=True)) == ["optional"]


def scripted(made, script, **manifest):
    made.repo.commit({"package.json": json.dumps({"scripts": {"test": script}, **manifest})})


TAX = {path: text for path, text in SHOP.items() if re.search(r"git|tax", path)}
BOTH = pytest.mark.parametrize(("runner", "version"), [("jest", "30"), later("vitest", "5")])
RUN = {"jest": "jest", "vitest": "vitest run --globals"}


def node_test(name, body):
    modules = "const fs = require('node:fs'), children = require('node:child_process');"
    return {f"{name}.test.js": f"{modules} test('{name}', async () => {{ {body} }});"}


@BOTH
def test_the_rest_of_the_test_script_is_run_or_named(shop, runner, version):
    late = "import tax from '../src/tax.js';\ntest('late', () => expect(tax(5)).toBe(1));\n"
    made = shop(runner, version, {**TAX, "e2e/late.test.js": late})
    scripted(made, f"{RUN[runner]} tax && {RUN[runner]} e2e --coverage")
    made.write("tax.test.js", (made.repo.path / "tax.test.js").read_text() + "test('low', () => { tax(1); });\n")
    made.edit("src/tax.js", ": 1", ": 0")

    answer = made.verify()
    assert (answer["verdict"], "late" in str(answer)) == ("failing", True)
    assert made.repo.git("status", "--porcelain").split() == ["M", "src/tax.js", "M", "tax.test.js"]

    made.edit("src/tax.js", ": 0", ": 2 - 1")
    assert made.verify()["verdict"] == "tested"

    scripted(made, f"docker compose up -d && {RUN[runner]}")
    answer = made.verify()
    assert (answer["verdict"], "docker compose up" in str(answer)) == ("unknown", True)

    scripted(made, f"docker compose up -d && {RUN[runner]} && node -e 'process.exit(1)'")
    answer = made.verify()
    assert (answer["verdict"], "did not run, which may be why" in str(answer)) == ("unknown", True)


@BOTH
def test_a_missed_threshold_of_the_projects_own_prevents_tested(shop, runner, version):
    made = shop(
        runner,
        version,
        {
            **TAX,
            "src/tax.js": "export default (amount) => {\n  if (amount < 0) {\n    return 0;\n  }\n  return 2;\n};\n",
        },
    )
    limit = (
        """--coverageThreshold='{"global":{"lines":100}}'""" if runner == "jest" else "--coverage.thresholds.lines=100"
    )
    scripted(made, f"{RUN[runner]} {limit} {'--coverage' if runner == 'jest' else '--coverage.enabled'}")
    made.edit("src/tax.js", "return 2", "return 1 + 1")

    answer = made.verify()

    assert (answer["verdict"], "threshold" in str(answer)) == ("failing", True)


@BOTH
def test_a_test_file_is_chosen_for_what_reaches_it_by_a_side_door(shop, runner, version):
    files = {
        **TAX,
        **node_test("linked", "expect(fs.readFileSync('node_modules/rates/rate.txt', 'utf8')).toBe('7');"),
        **node_test("piped", "expect(String(children.execSync('cat src/piped.js | node -'))).toBe('1\\n');"),
        **node_test("fixture", "expect(require('./fixture/use.cjs')).toBe(1);"),
        **node_test("optional", "expect(children.spawnSync('node', ['bin/optional.mjs']).status).toBe(1);"),
        **node_test("absent", "expect(() => require('./late.cjs')).toThrow();"),
        "packages/rates/rate.txt": "7",
        "src/piped.js": "console.log(1);",
        "fixture/use.cjs": "module.exports = require('dependency');",
        "fixture/node_modules/dependency/index.js": "module.exports = 1;",
        "bin/optional.mjs": "import './local.mjs';",
        ".gitignore": "/node_modules\n",
    }
    made = shop(runner, version, files)
    (made.repo.path / "node_modules" / "rates").symlink_to("../packages/rates")
    assert not made.verify(full=True)["failures"]

    made.edit("packages/rates/rate.txt", "7", "8")
    made.edit("src/piped.js", "1", "2")
    made.edit("fixture/node_modules/dependency/index.js", "1", "2")
    made.write("bin/local.mjs", "void 0;\n")
    answer = made.verify(quick=True)

    assert made.ran(answer, "failed") == ["fixture", "linked", "optional", "piped"]
    assert "tax" not in made.ran(answer)

    made.write("late.cjs", "void 0;\n")
    assert "absent" in made.ran(made.verify(quick=True), "failed")


@pytest.mark.parametrize(
    ("runner", "version", "flags", "more", "is_left_out"),
    [
        ("jest", "30", "", {}, True),
        ("jest", "30", "", node_test("leak", "require('node:path').shop = 1;"), False),
        (
            "jest",
            "30",
            "",
            node_test("give", "fs.writeFileSync('a.db', '');") | node_test("take", "fs.existsSync('a.db');"),
            False,
        ),
        ("vitest", "5", "", {}, True),
        ("vitest", "5", "--no-isolate", {}, False),
        later("vitest", "3", "--poolOptions.forks.singleFork", {}, False),
    ],
)
def test_only_an_isolated_test_file_is_left_out_of_the_confirmation(shop, runner, version, flags, more, is_left_out):
    slow = node_test("slow", "await new Promise((done) => setTimeout(done, 1200));")
    made = shop(runner, version, {**TAX, **slow, **more, "src/tax.js": "export default () => 2;\n"})
    scripted(made, f"{RUN[runner]} {flags}")
    made.verify(full=True)

    made.edit("src/tax.js", "2", "1 + 1")
    answer = made.verify()

    assert (answer["verdict"], "slow" not in made.ran(answer)) == ("tested", is_left_out)


def test_a_test_file_that_uses_what_nobody_watches_runs_after_any_change(shop, tmp_path):
    left = json.dumps(str(tmp_path / "left.txt"))
    serve = "const server = require('node:net').createServer(); await new Promise((done) => server.listen(%s, done));"
    connect = "await new Promise((done) => require('node:net').connect(%s).on('close', done).on('error', done).end());"
    own, other = (json.dumps(name) for name in ("own.sock", "other.sock"))
    files = {
        **TAX,
        "src/tax.js": "export default () => 2;\n",
        **node_test("leftover", f"fs.existsSync({left});"),
        **node_test("native", "children.execFileSync('node', ['--no-warnings', '-e', 'require(`wasi`)']);"),
        **node_test("client", connect % other),
        **node_test("server", f"{serve % own} {connect % own} server.close();"),
        **node_test("temporary", f"fs.readdirSync(fs.mkdtempSync({left}));"),
    }
    made = shop("jest", "30", files)
    made.verify(full=True)

    made.edit("src/tax.js", "2", "1 + 1")

    assert made.ran(made.verify(quick=True)) == ["client", "leftover", "native", "tax"]


def test_what_the_tests_write_is_not_taken_for_an_edit(shop):
    output = """
        fs.mkdirSync('out/deep', { recursive: true }); fs.writeFileSync('out/deep/a.txt', String(Math.random()));
        await fs.promises.appendFile('log.txt', 'a'); fs.chmodSync('src/tax.js', 0o644);
        children.execFileSync('node', ['-e', 'fs.writeFileSync(`child.txt`, ``)']);
    """
    made = shop(
        "vitest",
        "5",
        {**TAX, **node_test("output", output), "log.txt": "", "src/tax.js": "export default () => 2;\n"},
    )
    made.edit("src/tax.js", "2", "1 + 1")

    assert made.verify()["verdict"] == "tested"


def test_an_installed_copy_of_a_changed_package_is_named(shop):
    package = {"lib/package.json": '{"name": "lib", "version": "1.0.0"}', "lib/index.js": "exports.rate = 7;\n"}
    made = shop("jest", "30", {**TAX, **package, **node_test("copy", "expect(require('lib').rate).toBe(7);")})
    scripted(made, RUN["jest"], dependencies={"lib": "file:lib"})
    shutil.copytree(made.repo.path / "lib", made.repo.path / "node_modules" / "lib")
    made.edit("lib/index.js", "7", "8")

    answer = made.verify()

    assert (answer["verdict"], "installed copy of lib" in str(answer)) == ("unknown", True)


def test_a_test_file_reads_the_types_that_ts_jest_checks_it_with(project, repo):
    modules = PLUGINS / "jest" / "tests" / "installs" / "typescript" / "node_modules"
    need(shutil.which("node") and (modules / "ts-jest").exists(), "node and ts-jest; run scripts/nodes.py")
    repo.link_packages(modules)
    files = {
        "pytest.ini": None,
        "package.json": json.dumps({"jest": {"preset": "ts-jest"}}),
        "tsconfig.json": json.dumps({"compilerOptions": {"types": [], "lib": ["es5"], "esModuleInterop": True}}),
        "src/env.d.ts": "declare const test: any;",
        "src/a.ts": "export type { Size } from './b';",
        "src/b.ts": "export type Size = number;",
        "size.test.ts": "import type { Size } from './src/a'; export const size: Size = 1; test('size', () => {});",
        "other.test.ts": "export {}; test('other', () => {});",
    }
    made = project(files)
    made.verify(full=True)

    made.edit("src/b.ts", "number", "string")
    answer = made.verify(quick=True)

    assert failed(answer) == ["size.test.ts"]


def test_a_file_that_reads_what_an_affected_one_now_writes_is_not_left_out(shop):
    slow = "await new Promise((done) => setTimeout(done, 700)); expect(fs.existsSync('out.txt')).toBe(false);"
    made = shop("jest", "30", {".gitignore": "node_modules\n", **node_test("reads", slow), **node_test("writes", "0;")})
    made.verify()
    made.edit("writes.test.js", "0;", "fs.writeFileSync('out.txt', '');")

    assert failed(made.verify()) == ["reads"]


def test_a_new_file_with_a_packages_name_runs_everything(shop):
    made = shop("vitest", "5", TAX)
    scripted(made, RUN["vitest"], devDependencies={"vitest": "5"})
    made.verify()
    made.write("src/vitest.js", "")

    assert "may take the place of another module" in made.verify(quick=True)["selection"]["reason"]


def test_code_that_only_a_child_runs_is_unknown_and_no_gap(shop):
    child = node_test("child", "children.execFileSync('node', ['src/tool.js']);")
    made = shop("jest", "30", {**TAX, **child, "src/tool.js": "console.log(1);\n"})
    made.edit("src/tool.js", "1", "2")

    answer = made.verify()

    assert (answer["verdict"], answer["gaps"], "src/tool.js:1" in answer["reasons"][0]) == ("unknown", [], True)


def gaps(answer):
    return {
        (gap["path"], line)
        for gap in answer["gaps"]
        for first, last in gap["ranges"]
        for line in range(first, last + 1)
    }


GUARDS = """\
import tax from './tax.js';
export default function total(amount) {
  if (amount < 0)
    throw new Error('negative');
  if (amount > 99) throw new Error('large');
  if (amount === 7) return 0; // a week; free
  [].map((each) => each + 1);
  /* c8 ignore next */
  if (amount === 8) throw new Error('hidden');
  /* c8 ignore next 2 -- it cannot happen */
  if (amount === 9)
    throw new Error('waived');
  if (amount) {
    return amount + tax(amount);
  } else {
    return -1;
  }
}
"""


@pytest.mark.parametrize(("runner", "version"), [("jest", "30"), later("vitest", "3")])
def test_a_statement_that_no_block_of_v8_ran_is_a_gap(shop, runner, version):
    calling = "import total from './src/cart.js';\ntest('a', () => { total(%s); total(0); });\n"
    files = {path: SHOP[path] for path in (".gitignore", "src/tax.js")}
    files |= {"src/cart.js": "export default () => 1;\n", "a.test.js": calling % 1, "b.test.js": calling % 7}
    made = shop(runner, version, files | {"jest.config.json": '{"coverageProvider": "v8"}'})

    made.write("src/cart.js", for_jest("cart.js", GUARDS) if runner == "jest" else GUARDS)
    answer = made.verify()

    assert gaps(answer) == {("src/cart.js", line) for line in (4, 5, 7, 9)}
    assert [each["reason"] for each in answer["waivers"]] == ["it cannot happen"]
    made.edit("src/cart.js", "each + 1", "each + 2")
    assert "outside any test" not in made.verify(quick=True)["selection"]["reason"]


@BOTH
def test_a_test_that_may_fail_or_skips_itself_covers_nothing(shop, runner, version):
    failing = "test.failing" if runner == "jest" else "test.fails"
    skipping = "test.skip('c', () => {});" if runner == "jest" else "test('c', ({ skip }) => { sums[2](); skip(); });"
    sums = "export default [\n" + "  () => {\n    return 1;\n  },\n" * 3 + "];\n"
    tests = f"""
        import sums from './src/sums.js';
        test('a', () => expect(sums[0]()).toBe(1));
        {failing}('b', () => expect(sums[1]()).toBe(2));
        {skipping}
    """
    made = shop(runner, version, {".gitignore": "node_modules\n", "src/sums.js": sums, "sums.test.js": tests})

    made.write("src/sums.js", (made.repo.path / "src/sums.js").read_text().replace("return 1", "return 3 - 2"))

    assert gaps(made.verify()) == {("src/sums.js", 6), ("src/sums.js", 9)}


@pytest.mark.parametrize(("runner", "version"), [later("jest", "typescript"), ("vitest", "5")])
def test_a_changed_re_export_is_tested_only_if_a_test_loads_it(shop, runner, version):
    barrel = "export { a } from './both';\n"
    files = {
        ".gitignore": "node_modules\n",
        "jest.config.json": json.dumps({"transform": {"ts$": ["ts-jest", {"diagnostics": False}]}}),
        "src/both.ts": "export const a = 1;\nexport const b = 2;\n",
        "src/index.ts": barrel,
        "src/unloaded.ts": barrel,
        "a.test.ts": "import { a } from './src/index';\ntest('a', () => expect(a).toBe(1));\n",
    }
    made = shop(runner, version, files)

    made.write("src/index.ts", barrel + "export { b } from './both';\n")
    assert made.verify()["verdict"] == "tested"

    made.write("src/unloaded.ts", barrel + "export * from './both';\n")
    answer = made.verify()
    assert (answer["verdict"], gaps(answer)) == ("untested", {("src/unloaded.ts", 2)})


def test_a_file_with_an_accepted_failure_covers_nothing(shop):
    tests = SHOP["tax.test.js"].replace("toBe(2));", "toBe(9)); // covledger: ignore the rate is in dispute")
    tests += "test('other', () => {});\n"
    made = shop("vitest", "5", {".gitignore": "node_modules\n", "src/tax.js": SHOP["src/tax.js"], "tax.test.js": tests})

    made.write("src/tax.js", "export default (amount) => amount / 5;\n")
    answer = made.verify()

    assert (answer["verdict"], answer["waiver_count"], answer["gaps"][0]["why"]) == ("untested", 1, "failing_test")
