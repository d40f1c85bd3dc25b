"""Real Jest and Vitest, selected by test file. Each run holds many edits, since starting one is slow."""

import json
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
def shop(project, repo):
    def make(runner, version, files=SHOP):
        modules = PLUGINS / runner / "tests" / "installs" / version / "node_modules"
        need(shutil.which("node") and (modules / runner).exists(), f"node and {runner}; run scripts/nodes.py")
        repo.link_packages(modules)
        # Stopping at the first failure would hide the others.
        script = "jest --bail" if runner == "jest" else "vitest run --globals --bail=1"
        if runner == "jest":
            files = {path: for_jest(path, text) for path, text in files.items()}
        return project({**files, "pytest.ini": None, "package.json": json.dumps({"scripts": {"test": script}})})

    return make


def failed(answer):
    return sorted(each["id"].rpartition("::")[2] for each in answer["failures"])


@pytest.mark.parametrize(("runner", "version"), [("jest", "30"), ("vitest", "4")])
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


@pytest.mark.parametrize(("runner", "version"), [("jest", "29"), ("jest", "30"), ("vitest", "3"), ("vitest", "4")])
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


@pytest.mark.parametrize(("runner", "version"), [("jest", "30"), ("vitest", "4")])
def test_a_new_file_fails_the_test_that_looked_for_it_in_vain(shop, runner, version):
    load = "require" if runner == "jest" else "import"
    optional = f"test('optional', () => expect((async () => {load}('./src/local.js'))()).rejects.toThrow());\n"
    made = shop(runner, version, {".gitignore": "node_modules\n", "optional.test.js": optional})
    assert not made.verify(full=True)["failures"]

    made.write("src/local.js", "console.log(1);\n")
    assert failed(made.verify(quick=True)) == ["optional"]
