"""Shards and their merge, beside one run."""

import json
import shutil
from pathlib import Path

import pytest

from covledger.api import CovledgerError
from covledger.testing import need

SAME = ("verdict", "changed_lines", "untested_lines", "failures", "gaps", "thin", "coverage")


def command(shop, **arguments):
    return shop.host.reply("verify_change", as_command=True, **{"base": "HEAD", **arguments}).envelope["data"]


def shards(shop, count, numbers=None):
    return [command(shop, shard=f"{number}/{count}") for number in numbers or range(1, count + 1)]


def told(answer):
    return {key: answer[key] for key in SAME}


def test_the_merge_gives_the_answer_and_the_coverage_of_one_run(project, shop_files):
    shop = project(shop_files, watched=True)
    shop.verify()
    [every] = shop.processes()
    shop.edit(
        "shop/cart.py", "        amount -= 1\n", "        amount -= 1\n    if amount > 99:\n        amount = 99\n"
    )
    shop.edit("tests/test_cart.py", "def test_box", "def no_box")

    parts = shards(shop, 3)
    ran = shop.processes()
    merged, coverage = command(shop, merge=True), shop.lcov()

    assert [each["verdict"] for each in parts] == ["unconfirmed"] * 3
    assert sorted(name for each in ran for name in each) == sorted(set(every) - {"test_box"})
    assert shop.processes() == []
    assert merged["selection"]["ran"] == len(every) - 1
    one = shop.verify(full=True)
    assert coverage == shop.lcov()
    assert told(merged) == told(one)
    assert merged["gaps"]
    assert merged["thin"]


def test_a_shard_that_is_missing_damaged_or_of_other_files_gives_unknown(project, cart_files):
    shop = project(cart_files)
    shards(shop, 3, [1, 3])
    missing = command(shop, merge=True)
    (shop.repo.path / "covledger-shards/2-of-3.shard").write_bytes(b"")
    damaged = command(shop, merge=True)
    shards(shop, 3, [2])
    assert command(shop, merge=True)["verdict"] == "tested"
    shop.edit("shop/cart.py", "RATE = 2", "RATE = 3")
    stale = command(shop, merge=True)

    assert [each["verdict"] for each in (missing, damaged, stale)] == ["unknown"] * 3
    assert missing["reasons"] == ["1 shard of 3 did not arrive: 2."]
    assert "2-of-3.shard cannot be read" in damaged["reasons"][0]
    assert "is of other files than this checkout has" in stale["reasons"][0]


def test_shards_that_knew_different_times_are_not_merged(project):
    tests = {f"test_{name}.py": f"def test_{name}(): pass\n" for name in "abc"}
    shop = project(tests | {"test_d.py": "import time\ndef test_d(): time.sleep(0.1)\ndef test_e(): pass\n"})
    shards(shop, 2, [1])
    shop.verify()
    shards(shop, 2, [2])

    assert "divided the tests differently" in command(shop, merge=True)["reasons"][0]


@pytest.mark.parametrize(("value", "verdict"), [("1", "tested"), ("2", "failing")])
def test_a_failure_in_a_shard_counts_only_if_it_fails_with_the_rest(project, value, verdict):
    files = {"state.py": "seen = []\n", "test_a.py": "import state\ndef test_a(): state.seen.append(1)\n"}
    shop = project(files | {"test_b.py": f"import state\ndef test_b(): assert state.seen == [{value}]\n"})

    assert sorted(each["verdict"] for each in shards(shop, 2)) == ["unconfirmed", "unknown"]
    assert command(shop, merge=True)["verdict"] == verdict


def test_what_one_files_import_does_to_the_tests_of_another_shard_is_seen(project):
    tests = {f"test_{name}.py": f"import shop\ndef test_{name}(): assert shop.MOST == 1\n" for name in "ab"}
    shop = project(tests | {"shop.py": "MOST = 1\n", "test_z.py": "import shop\nshop.MOST = 2\ndef test_z(): pass\n"})
    shards(shop, 3)

    assert command(shop, merge=True)["failure_count"] == 2


def test_unittests_shards_run_each_test_once(project):
    case = "import unittest\nclass Case(unittest.TestCase):\n    def test_a(self): pass\n    def test_b(self): pass\n"
    shop = project({"pytest.ini": None, "test_one.py": case, "test_two.py": case})

    assert [each["selection"]["ran"] for each in shards(shop, 2)] == [2, 2]
    assert command(shop, merge=True)["selection"]["ran"] == 4


def test_vitests_shards_merge_and_its_threshold_holds_for_the_whole(project, repo):
    modules = Path(__file__).parents[2] / "vitest/tests/installs/3/node_modules"
    need(shutil.which("node") and modules.exists(), "node and vitest; run scripts/nodes.py")
    repo.link_packages(modules)
    files = {
        "pytest.ini": None,
        "package.json": json.dumps({"scripts": {"test": "vitest run --globals --coverage"}}),
        "vitest.config.mjs": "export default {test: {coverage: {include: ['fee.js'], thresholds: {lines: 100}}}};",
        "fee.js": "export default (days) => {\n  if (days > 9) {\n    return 2;\n  }\n  return 1;\n};\n",
        "long.test.js": "import fee from './fee.js';\ntest('long', () => expect(fee(10)).toBe(2));\n",
        "short.test.js": "import fee from './fee.js';\ntest('short', () => expect(fee(1)).toBe(1));\n",
    }
    shop = project(files)

    assert [each["selection"]["ran"] for each in shards(shop, 3)] == [1, 1, 0]
    merged = command(shop, merge=True)

    assert (merged["verdict"], merged["coverage"]["covered_lines"]) == ("tested", merged["coverage"]["total_lines"])
    assert "threshold" in merged["selection"]["reason"]


@pytest.mark.parametrize("arguments", [{"shard": "0/2"}, {"shard": "3/2"}, {"shard": "1/2", "merge": True}])
def test_a_wrong_shard_is_refused(project, arguments):
    with pytest.raises(CovledgerError, match="invalid-argument"):
        command(project({}), **arguments)


def test_only_the_command_writes_files(project, tmp_path):
    with pytest.raises(CovledgerError, match="only the command"):
        project({}).verify(junit_out=str(tmp_path / "junit.xml"))
