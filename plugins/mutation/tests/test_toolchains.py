"""The same change in each language and runner."""

from pathlib import Path

import pytest

from covledger.testing import need

MATRIX = Path(__file__).parents[3] / ".venv" / "matrix"
LATER = pytest.mark.second_tier
SOURCE = """
const FEE = 5;
function refund(paid, days) {
  if (days > 30) {
    return 0;
  }
  return paid - FEE;
}
const later = (value) =>
  new Promise((resolve) => {
    resolve(value);
  });
"""
TESTS = """
describe('refunds', () => {
  let early;
  beforeEach(() => { early = refund(100, 3); });
  it('are early', async () => { assert.strictEqual(await later(early), 95); });
  it('are late', () => { refund(100, 40); });
});
"""
COMMON = "const assert = require('node:assert');\nconst { later, refund } = require('./fee');\n"
MODULES = "import assert from 'node:assert';\nimport { later, refund } from './fee.js';\n"


@pytest.mark.parametrize(
    "install",
    ["jest/30", "vitest/5", "mocha/12", "nodetest"]
    + [pytest.param(each, marks=LATER) for each in ("jest/29", "vitest/3", "vitest/4")],
)
def test_a_script_has_its_unchecked_statement_found(node_project, install):
    is_module = install.startswith(("vitest", "nodetest"))
    shop = node_project(install, type="module" if is_module else "commonjs")
    exports = "export { later, refund };\n" if is_module else "module.exports = { later, refund };\n"
    imports = "import { beforeEach, describe, it } from 'node:test';\n" if install == "nodetest" else ""

    answer = shop.verify(
        {"fee.js": SOURCE + exports, "fee.test.js": imports + (MODULES if is_module else COMMON) + TESTS}
    )

    assert shop.faults(answer) == ["fee.js:4 0 -> 1"]
    assert answer["gaps"][0]["nearest_test"].endswith("are late")
    assert answer["statements"]["checked"] >= 4


@pytest.mark.parametrize("install", ["jest/30", "vitest/5"])
def test_what_one_pass_leaves_in_a_module_does_not_decide_the_next(node_project, install):
    shop = node_project(install)
    source = """
        const names = [];
        let last;
        function add(name) {
          names.push(name);
          return names.length;
        }
        function once() {
          last ??= compute();
          return last;
        }
        function compute() {
          return 7;
        }
        function unchecked() {
          return 1;
        }
    """
    tests = """
        it('adds', () => { expect(shop.add('a')).toBe(1); shop.unchecked(); });
        it('warms', () => { shop.once(); });
        it('remembers', () => { expect(shop.once()).toMatchInlineSnapshot(`7`); });
    """
    exports, imports = "module.exports = { add, once, unchecked };\n", "const shop = require('./shop');\n"
    if "vitest" in install:
        exports, imports = "export { add, once, unchecked };\n", "import * as shop from './shop.js';\n"

    answer = shop.verify({"shop.js": source.lstrip("\n") + exports, "shop.test.js": imports + tests})

    assert (shop.faults(answer), shop.counts(answer)) == (["shop.js:15 1 -> 2"], ("untested", 5, 1, 0))


@pytest.mark.parametrize("install", ["vitest/5", pytest.param("jest/typescript", marks=LATER)])
def test_a_weakened_test_of_typescript_is_named(node_project, install):
    imports = "import { expect, it } from '@jest/globals';\n" if "jest" in install else ""
    files = {
        "fee.ts": "export function fee(size: number): number {\n  return (size as number) * 5;\n}\n",
        "fee.test.ts": imports + "import { fee } from './fee';\nit('is 5', () => {\n  expect(fee(1)).toBe(5);\n});\n",
        "tsconfig.json": '{"compilerOptions": {"strict": true, "module": "commonjs"}}',
    }
    shop = node_project(install, files, jest={"preset": "ts-jest"})
    shop.edit("fee.test.ts", "toBe(5)", "toBeDefined()")

    [gap] = shop.verify()["gaps"]

    assert (gap["path"], gap["nearest_test"], gap["weakened"]) == ("fee.ts", "fee.test.ts::is 5", True)


def test_go_compiles_its_mutants_once_and_contains_them(go_project, tmp_path):
    shop = go_project()
    (precious := tmp_path / "precious").write_text("kept")
    source = """
        package shop

        import (
            "errors"
            "os"
        )

        func Refund(paid, days int) (int, error) {
            if days < 0 {
                return 0, errors.New("early")
            }
            fee := days * 2
            return paid - fee, nil
        }

        func Name() string {
            return "shop"
        }

        func Tidy(file string, really bool) {
            _ = really && os.Remove(file) == nil
        }

        func Keep(file string) {
            really := false
            Tidy(file, really) // covledger: ignore it does nothing
        }
    """
    tests = f"""
        package shop

        import "testing"

        func TestRefund(t *testing.T) {{
            t.Run("late", func(t *testing.T) {{
                if got, _ := Refund(100, 3); got != 94 {{
                    t.Fatal(got)
                }}
            }})
            if _, err := Refund(100, -1); err == nil {{
                t.Fatal("no error")
            }}
            Name()
            Keep("{precious}")
        }}
    """

    answer = shop.verify({"shop.go": source, "shop_test.go": tests})

    assert shop.faults(answer)[0] == 'shop.go:17 return "shop" -> return "XX"'
    assert (answer["statements"]["checked"], precious.read_text()) == (4, "kept")


@LATER
def test_rust_compiles_its_mutants_once_in_a_copy(rust_project, repo):
    shop = rust_project()
    source = """
        #![deny(warnings)]
        pub fn refund(paid: i32, days: i32) -> Result<i32, String> {
            if days < 0 {
                return Err(format!("{days} is early"));
            }
            let fee = days * 2;
            Ok(paid - fee)
        }

        pub fn add(names: &mut Vec<String>, name: String) -> usize {
            names.push(name);
            names.len()
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn refunds() {
                assert_eq!(refund(100, 3), Ok(94));
                assert!(refund(100, -1).is_err());
            }

            #[test]
            fn adds() {
                let mut names = vec![];
                add(&mut names, "a".into());
                assert!(names == ["a"], "it is not there");
            }
        }
    """

    answer = shop.verify({"src/lib.rs": source})

    assert shop.faults(answer) == ["src/lib.rs:12 names.len() -> names.len() + 1"]
    assert (shop.counts(answer), answer["gaps"][0]["nearest_test"]) == (
        ("untested", 4, 1, 0),
        "src/lib.rs::tests::adds",
    )
    assert repo.git("status", "--short").split() == ["M", "src/lib.rs"]


@LATER
@pytest.mark.parametrize(
    "versions", [pytest.param("pytest7", marks=LATER), pytest.param("pytest8", marks=LATER), "newest"]
)
def test_each_python_and_pytest_forks_its_trials(project, versions):
    need((python := MATRIX / versions / "bin/python").exists(), "the environments that scripts/pythons.py makes")
    shop = project({"pytest.ini": "[pytest]\naddopts = -n 2 --cov --reruns 1\n"})
    source = "FEE = 5\ndef fee():\n    return FEE\ndef name():\n    return 'a'\n"
    tests = "import fee\ndef test_fee():\n    assert fee.fee() == 5 and fee.name()\n"

    answer = shop.verify({"fee.py": source, "test_fee.py": tests}, python=str(python))

    assert shop.counts(answer) == ("untested", 2, 1, 0)


PYTEST_DJANGO = "[pytest]\naddopts = -n 1\nDJANGO_SETTINGS_MODULE = shop.settings\npython_files = tests.py\n"
DJANGO = {
    "manage.py": """
        import os, sys
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")
        from django.core.management import execute_from_command_line
        execute_from_command_line(sys.argv)
    """,
    "shop/__init__.py": "",
    "shop/settings.py": """
        SECRET_KEY, INSTALLED_APPS, DEFAULT_AUTO_FIELD = "x", ["shop"], "django.db.models.AutoField"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "development.db"}}
    """,
    "shop/models.py": "from django.db import models\nclass Item(models.Model):\n    name = models.TextField()\n",
}


@pytest.mark.parametrize("files", [{}, {"pytest.ini": PYTEST_DJANGO}], ids=["django", "pytest-django"])
def test_django_sets_its_database_up_once(project, repo, tmp_path, files):
    python = MATRIX / ("pytest-django" if files else "django5") / "bin/python"
    need(python.exists(), "the environments that scripts/pythons.py makes")
    counter = f"""
        from django.db.models.signals import post_migrate
        post_migrate.connect(lambda **_: print(1, file=open({str(tmp_path / "migrated")!r}, "a")), weak=False)
    """
    shop = project(DJANGO | files | {"shop/__init__.py": counter})
    source = "from .models import Item\ndef stock():\n    Item.objects.create(name='pen')\n    return 1\n"
    tests = """
        from django.test import TestCase
        from .models import Item
        from .stock import stock
        class Items(TestCase):
            def test_stock(self):
                stock()
                self.assertEqual(Item.objects.count(), 1)
    """

    answer = shop.verify({"shop/stock.py": source, "shop/tests.py": tests}, python=str(python))

    assert (shop.faults(answer), shop.counts(answer)) == (["shop/stock.py:4 1 -> 2"], ("untested", 1, 1, 0))
    assert (tmp_path / "migrated").read_text().split() == ["1", "1"]
    assert not (repo.path / "development.db").exists()
