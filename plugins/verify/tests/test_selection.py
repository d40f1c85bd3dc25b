"""Which tests run after an edit. Each edit is made on the same recorded base, and then undone."""

import subprocess
import sys
from difflib import ndiff
from pathlib import Path

import pytest

from covledger.testing import need

ROOT = Path(__file__).parents[3]
CART, CACHES = "shop/cart.py", "shop/caches.py"
IN_CART = ["test_box", "test_coupon", "test_empty_label", "test_label", "test_late_first", "test_late_second"]
USE_CART = sorted([*IN_CART, "test_total"])

# The edit, the test that a full run would fail, and all that should run.
BREAKING = {
    "a line": ((CART, "amount -= 1", "amount -= 2"), "test_coupon", ["test_coupon"]),
    "a deleted line": (
        (CART, "    if coupon:\n        amount -= 1\n", ""),
        "test_coupon",
        ["test_coupon", "test_total"],
    ),
    "an inserted line": (
        (CART, "    return 0", "    text += 1\n    return 0"),
        "test_empty_label",
        ["test_empty_label", "test_label"],
    ),
    "a name made local": (
        (CART, "    return 0", "    len = 0\n    return len"),
        "test_label",
        ["test_empty_label", "test_label"],
    ),
    "a generator": ((CART, "    return 0", "    yield 0"), "test_label", ["test_empty_label", "test_label"]),
    "a constant": ((CART, "RATE = 2", "RATE = 3"), "test_rate", [*USE_CART, "test_rate"]),
    "a rename": ((CART, "def label(", "def caption("), "test_label", USE_CART),
    "a signature": (
        (CART, "def label(text)", "def label(text, more)"),
        "test_label",
        ["test_empty_label", "test_label"],
    ),
    "a special method": (
        (CART, "class Box:\n", "class Box:\n    def __eq__(self, o):\n        return True\n\n"),
        "test_box",
        USE_CART,
    ),
    "a late import": (
        ("shop/late.py", "return 7", "return 9"),
        "test_late_second",
        ["test_late_first", "test_late_second"],
    ),
    "lru_cache": ((CACHES, "return 5", "return 4"), "test_cached", ["test_cached", "test_warm"]),
    "a dict cache": ((CACHES, "return 6", "return 4"), "test_remembered", ["test_remembered", "test_warm"]),
    "a decorator's cache": ((CACHES, "return 8", "return 4"), "test_wrapped", ["test_warm", "test_wrapped"]),
    "a cached file": (("settings.json", "1", "2"), "test_settings", ["test_child", "test_settings", "test_warm"]),
    "a file": (("prices.txt", "3", "4"), "test_prices", ["test_child", "test_prices"]),
    "a shared fixture": (
        ("shop/stock.py", "load():\n    return [1, 2]", "load():\n    return [1]"),
        "test_second",
        ["test_first", "test_second"],
    ),
    "parameters": (
        ("shop/stock.py", "cases():\n    return [1, 2]", "cases():\n    return [1, 3]"),
        "test_case[3]",
        ["test_case[1]", "test_case[3]", "test_first", "test_prices", "test_second"],
    ),
    "a subprocess": (("shop/cli.py", "hello", "bye"), "test_child", ["test_child"]),
    "a test": (("tests/test_cart.py", '"ab") == 2', '"ab") == 3'), "test_label", ["test_label"]),
    "a new test": (
        ("tests/test_rate.py", "== 2\n", "== 2\n\n\ndef test_new():\n    assert 0\n"),
        "test_new",
        ["test_new"],
    ),
}


def rounds():
    """Edits that should run different tests share a run. A test that one of them misses is still missed."""
    found = []
    for edit, failing, ran in BREAKING.values():
        free = (each for each in found if all(not {*ran} & {*other} for _, _, other in each))
        if (joined := next(free, None)) is None:
            found.append(joined := [])
        joined.append((edit, failing, ran))
    return found


def test_a_breaking_edit_runs_the_test_that_fails_and_few_others(project, shop_files):
    shop = project(shop_files, watched=True)
    shop.verify()
    shop.processes()

    for together in rounds():
        edits, failing, ran = zip(*together, strict=True)
        for edit in edits:
            shop.edit(*edit)
        answer = shop.verify(quick=True)
        assert answer["verdict"] == "failing", edits
        assert set(failing) <= set(shop.ran(answer, "failed")), edits
        assert shop.processes()[0] == sorted(test for tests in ran for test in tests), edits
        shop.return_to_base()


def test_coverage_after_a_series_of_selected_runs_equals_a_full_runs(project, shop_files):
    shop = project(shop_files)
    shop.verify()
    edits = [
        (CART, "RATE = 2\n", "# A comment moves every line.\n\nRATE = 2\n"),
        (
            CART,
            "        amount -= 1\n",
            "        with open('prices.txt'):\n            if amount:\n                amount -= 1\n",
        ),
        (CART, "def lazy():", "def unused(a):\n    return a\n\n\ndef lazy():"),
        ("tests/test_cart.py", '    assert cart.label("") == 0', "    pass"),
        ("tests/test_caches.py", "assert caches.cached() and caches.remembered() and ", "assert "),
        ("tests/test_child.py", "def test_child", "def no_longer"),
    ]
    for edit in edits:
        shop.edit(*edit)
        # Each edit is committed first, so that no gap makes more tests run.
        shop.repo.commit()
        answer = shop.verify(quick=True)
        assert answer["selection"]["ran"] <= 5, answer["selection"]
    carried, snapshot = shop.lcov(), shop.host.call("snapshot_latest")

    assert shop.verify(full=True)["selection"]["carried"] == 0
    assert [line for line in ndiff(carried.split(), shop.lcov().split()) if line[0] in "+-"] == []
    assert snapshot["carried_tests"] == answer["selection"]["carried"] == answer["selection"]["total"]
    ran = shop.host.call(
        "coverage_review",
        task="tests",
        measurement={"snapshot_id": snapshot["id"]},
        source={"ranges": [{"file_path": CART, "start": 11, "end": 11}]},
    )
    assert "test_coupon" in str(ran["tests"])


def test_what_cannot_be_attributed_runs_everything_and_says_why(project, shop_files, tmp_path):
    shop = project(
        {
            name: shop_files[name]
            for name in ("shop/__init__.py", CART, "tests/test_rate.py", "authors.csv", "README.md")
        }
        | {".gitignore": "local.py\n", "conftest.py": "import local\n"}
    )
    shop.write("local.py", "")

    def reason():
        selection = shop.verify()["selection"]
        return selection["ran"], selection["reason"]

    assert reason() == (1, "this is the first run")
    assert reason() == (0, "nothing has changed since the last run")
    shop.edit("README.md", "Shop", "The shop")
    assert reason() == (0, "no test can be affected by what changed")
    for change, said in [
        (lambda: shop.edit("authors.csv", "a", "b"), "every test must pass before a change is called tested"),
        (lambda: shop.write("shop/rates.csv", "1"), "no test is known to read shop/rates.csv"),
        (lambda: shop.edit("pytest.ini", "autoload", "autoload -q"), "pytest.ini is configuration"),
        (lambda: shop.write("local.py", "x = 1"), "which git does not list"),
        (lambda: shop.host.environment.basics.update(TZ="Asia/Tokyo"), "the variable TZ changed"),
        (lambda: shop.edit(CART, "RATE = 2", "RATE = 2\nprint(RATE)"), "runs when shop/cart.py is imported"),
    ]:
        change()
        ran, why = reason()
        assert (ran, said in why) == (1, True), why


def test_lists_of_packages_and_other_tools_settings_wait_for_the_confirmation(project, cart_files):
    shop = project(cart_files | {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n'})
    shop.verify()
    shop.edit("pyproject.toml", '"1"', '"2"\n[tool.ruff]')
    for path in "docs/requirements.txt", ".pre-commit-config.yaml", "Makefile":
        shop.write(path, "")
    shop.edit(CART, "return 1", "return 2 - 1")

    assert shop.ran(shop.verify(quick=True)) == ["test_box"]
    confirmed = shop.verify()["selection"]
    assert confirmed["ran"] == confirmed["total"]
    shop.edit("pyproject.toml", "[tool.ruff]", "[tool.coverage.run]\nomit = ['shop/late.py']")
    assert shop.verify(quick=True)["selection"]["reason"] == "pyproject.toml is configuration"


def test_a_gap_after_a_guess_is_checked_by_the_whole_suite(project):
    files = {
        "limits.py": "MOST = 1\n",
        "rules.py": "import limits\nLARGE = limits.MOST > 1\n",
        "shop.py": "def size(is_large):\n    if is_large:\n        return 2\n    return 1\n",
        "test_a.py": "import shop\ndef test_small():\n    assert shop.size(False) == 1\n",
        "test_b.py": "import limits, rules, shop\ndef test_any():\n    for is_large in vars(rules).values():\n"
        "        if is_large is True:\n            assert shop.size(True) == 3\n",
        "test_c.py": "import limits\ndef test_most():\n    assert limits.MOST\n",
    }
    shop = project(files)
    shop.verify()
    shop.edit("limits.py", "1", "2")
    shop.edit("shop.py", "return 2", "return 3")

    assert shop.verify(quick=True)["gaps"] == []


def test_the_last_failures_always_run_again(project, cart_files):
    shop = project(cart_files)
    shop.edit(CART, "amount -= 1", "amount -= 2")
    shop.verify()

    again = shop.verify(quick=True)
    shop.edit(CART, "return 1", "return 2 - 1")

    assert (again["verdict"], again["selection"]["ran"], len(again["failures"])) == ("failing", 1, 1)
    assert shop.ran(shop.verify(quick=True)) == ["test_box", "test_coupon"]


def test_after_an_edit_to_data_is_undone_the_commits_ledger_is_used(project, cart_files):
    shop = project(cart_files)
    shop.verify()
    shop.edit("authors.csv", "a", "b")
    shop.verify()
    shop.undo()
    shop.edit(CART, "return 1", "return 2 - 1")

    assert shop.ran(shop.verify(quick=True)) == ["test_box"]


def test_a_child_that_cannot_be_traced_always_runs(project):
    child = """
        import subprocess, sys
        def test_child():
            subprocess.check_call([sys.executable, "-B", "-c", "import lib; lib.f()"], env={})
        def test_other():
            pass
    """
    shop = project({"lib.py": "def f():\n    return 1\n", "test_a.py": child}, watched=True)
    shop.verify()
    shop.edit("lib.py", "return 1", "raise OSError")

    answer = shop.verify(quick=True)

    assert (answer["verdict"], shop.processes()[1]) == ("failing", ["test_child"])


def test_a_broken_file_and_its_repair_lose_no_test(project, cart_files):
    shop = project(cart_files)
    total = shop.verify()["selection"]["total"]
    shop.edit(CART, "def label(text):", "def label(text:")
    broken = shop.verify()
    shop.edit(CART, "def label(text:", "def label(text, more=0):")

    repaired = shop.verify()

    assert (broken["verdict"], broken["failures"][0]["kind"], broken["thin"]) == ("failing", "collection_error", [])
    assert (repaired["verdict"], repaired["selection"]["total"]) == ("tested", total)


def test_selection_works_under_xdist(project, shop_files):
    shop = project(
        shop_files | {"pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload -p xdist -n 2 -x\n"}, watched=True
    )
    shop.verify()
    shop.processes()
    shop.edit(*BREAKING["a shared fixture"][0])
    shop.edit(*BREAKING["a subprocess"][0])

    answer = shop.verify(quick=True)

    workers = shop.processes()[:2]
    assert (answer["failure_count"], sorted(sum(workers, []))) == (2, ["test_child", "test_first", "test_second"])  # noqa: RUF017


def test_unittest_selects_by_test_and_by_shared_fixture(project):
    tests = """
        import unittest
        import lib


        class Shared(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.value = lib.a()

            def test_one(self):
                self.assertTrue(self.value)

            def test_two(self):
                self.assertEqual(self.value, 1)


        class Plain(unittest.TestCase):
            def test_three(self):
                self.assertEqual(lib.b(), 2)

            def test_four(self):
                pass
    """
    shop = project(
        {"pytest.ini": None, "lib.py": "def a():\n    return 1\n\n\ndef b():\n    return 2\n", "test_lib.py": tests}
    )
    shop.verify()

    shop.edit("lib.py", "return 2", "return 1 + 1")
    passing = shop.verify(quick=True)
    shop.edit("lib.py", "return 1\n", "return 3\n")
    failing = shop.verify(quick=True)

    assert (passing["verdict"], shop.ran(passing), passing["selection"]["total"]) == ("unconfirmed", ["test_three"], 4)
    assert (shop.ran(failing), failing["failures"][0]["changed_lines"]) == (
        ["test_one", "test_two"],
        [{"path": "lib.py", "ranges": [[2, 2]]}],
    )


def test_a_linked_worktree_tests_its_own_sources_with_the_main_environment(project, repo, tmp_path):
    shop = project(
        {
            ".gitignore": ".venv\n",
            "src/lib.py": "def f():\n    return 1\n",
            "pytest.ini": None,
            "setup.cfg": "",
            "tests/test_a.py": "import unittest, lib\nclass T(unittest.TestCase):\n def test(_): assert lib.f() == 1",
        }
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    next(repo.path.glob(".venv/lib/*/site-packages")).joinpath("lib.pth").write_text(str(repo.path / "src"))
    shop.verify()
    repo.git("worktree", "add", "--quiet", str(linked := tmp_path / "linked"))
    (linked / "src/lib.py").write_text("def f():\n    return 2\n")

    answer = shop.verify(repo_path=str(linked))

    assert (answer["verdict"], answer["not_measured"]) == ("failing", [])
    assert shop.verify()["selection"]["ran"] == 0


@pytest.mark.parametrize("environment", ["pytest7", "pytest9"])
def test_other_pythons_select_alike_and_count_as_coverage_py_does(project, shop_files, environment):
    python = ROOT / ".venv" / "matrix" / environment / "bin" / "python"
    need(python.exists(), f"the environment {environment}, which scripts/pythons.py makes")
    shop = project(shop_files | {"pytest.ini": "[pytest]\n"}, watched=True)
    shop.verify(python=str(python))
    shop.edit(
        CART,
        "        amount -= 1\n",
        "        with open('prices.txt'):\n            if amount:\n                amount -= 1\n",
    )

    answer = shop.verify(python=str(python), quick=True)

    first = shop.processes()[1]
    theirs = shop.host.call("coverage_summary", python=str(python))
    assert (answer["verdict"], first) == ("untested", ["test_coupon"])
    assert answer["coverage"] == {key: theirs[key] for key in answer["coverage"]}


def test_a_repository_of_two_languages_runs_the_suite_that_the_edit_is_in(project, repo):
    modules = ROOT / "plugins/jest/tests/installs/30/node_modules"
    need(modules.is_dir(), "Jest, which scripts/nodes.py installs")
    shop = project(
        {
            ".gitignore": "node_modules\n",
            "lib.py": "def f():\n    return 1\n",
            "test_lib.py": "import lib\ndef test_f(): assert lib.f() == 1\n",
            "web/package.json": '{"scripts": {"test": "jest"}}',
            "web/lib.js": "exports.f = () => 1;\n",
            "web/lib.test.js": "test('f', () => expect(require('./lib').f()).toBe(1));\n",
        }
    )
    (repo.path / "web/node_modules").symlink_to(modules)
    assert shop.verify()["selection"]["total"] == 2

    shop.edit("lib.py", "return 1", "return 2 - 1")
    python = shop.verify()
    shop.edit("web/lib.js", "1", "2")
    javascript = shop.verify()

    assert (python["verdict"], shop.ran(python), shop.ran(javascript)) == ("tested", ["test_f"], ["f"])
    assert javascript["failures"][0]["changed_lines"] == [{"path": "web/lib.js", "ranges": [[1, 1]]}]
    assert shop.host.call("snapshot_latest")["file_count"] == 2
