"""CI and laptops are clones at different paths, each with a home of its own."""

import shutil
import socket
from pathlib import Path

import pytest
import zstandard

from covledger.testing import need

BROKEN = "import os\ndef test_old():\n    assert 0, open('.env').read() + __file__\n"


def objects(store):
    return sorted(each for each in store.rglob("*") if each.is_file())


def test_a_fresh_clone_has_cis_base_for_selection_thin_runs_lost_coverage_and_old_failures(machine, repo, store):
    repo.commit({"test_old.py": BROKEN})
    ci, laptop = machine("ci"), machine("laptop")
    for each in ci, laptop:
        each.repo.write(".env", "PASSWORD=correct-horse\n")
    ci.repo.write("notes-of-the-runner.txt", "untracked")

    pushed = ci.verify(CI="true", SHOP_RATE="seven-per-cent", SHOP_TOKEN="t0k3n-Of-CI-0123456789")
    laptop.edit("cart.py", "a + 1", "1 + a")
    quick = laptop.verify("--quick", SHOP_RATE="seven-per-cent")

    assert pushed["notes"][0].endswith("is in the shared store.")
    assert (quick["selection"]["ran"], quick["selection"]["total"]) == (2, 5)
    assert ([each["id"] for each in quick["old_failures"]], quick["failures"]) == (["test_old.py::test_old"], [])
    laptop.repo.write("conftest.py", "def pytest_collection_modifyitems(items):\n    del items[-1]\n")
    thinner = laptop.verify(SHOP_RATE="seven-per-cent")
    assert [(each["id"], each["state"]) for each in thinner["thin"]] == [("test_tax.py::test_high", "deselected")]
    assert thinner["lost"] == [{"path": "tax.py", "ranges": [[3, 3]]}]
    [parcel] = objects(store)
    content = zstandard.decompress(parcel.read_bytes()).decode()
    for private in "correct-horse", "seven-per-cent", "t0k3n", "notes-of-the-runner", str(ci.repo.path):
        assert private not in content


def test_only_ci_on_the_default_branch_pushes_and_only_what_is_committed(machine, store):
    ci = machine("ci")
    ci.verify()
    ci.verify(CI="true", GITHUB_BASE_REF="main")
    ci.edit("tax.py", "> 9", ">= 10")
    ci.verify(CI="true", COVLEDGER_SHARED_PUSH="always")
    ci.repo.git("checkout", "--quiet", "-b", "topic")
    ci.repo.commit()
    ci.verify(CI="true")
    assert objects(store) == []

    ci.verify(COVLEDGER_SHARED_PUSH="always")

    assert [each.parent.name for each in objects(store)] == [ci.repo.git("rev-parse", "HEAD")]


def test_the_nearest_ancestor_serves_for_selection_but_not_under_other_variables(machine, repo):
    machine("ci").verify(CI="true")
    repo.commit({"tax.py": (repo.path / "tax.py").read_text().replace("return 2", "return 1 + 1")})
    repo.commit({"README.md": "The shop"})

    same, other = machine("same").verify("--quick"), machine("other").verify("--quick", SHOP_RATE="8")

    assert (same["verdict"], same["selection"]["ran"]) == ("unconfirmed", 1)
    assert (other["selection"]["ran"], other["selection"]["reason"]) == (4, "the variable SHOP_RATE changed")


def test_a_secret_that_tests_use_is_neither_pushed_nor_taken_to_be_the_same(machine, repo, store):
    keys = "import os, pytest\n@pytest.mark.parametrize('row', open('.env').read().split())\ndef test_row(row):\n"
    repo.commit({"test_keys.py": keys + "    os.environ['SHOP_TOKEN']\n"})
    ci, laptop = machine("ci", CI="true", SHOP_TOKEN="one-T0ken-0123"), machine("laptop", SHOP_TOKEN="an0ther-T0ken")
    ci.repo.write(".env", "API_KEY=correct-horse\n")
    assert "cannot be shared" in ci.verify()["notes"][0]
    assert objects(store) == []

    for each in ci, laptop:
        each.repo.write(".env", "COLOUR=green\n")
    ci.verify()

    assert laptop.verify("--quick")["selection"]["reason"] == "the variable SHOP_TOKEN changed"


def test_a_laptop_starts_from_the_run_of_vitest_in_ci(machine, repo):
    modules = Path(__file__).parents[2] / "vitest/tests/installs/3/node_modules"
    need(shutil.which("node") and modules.exists(), "node and vitest; run scripts/nodes.py")
    repo.git("rm", "--quiet", "*.py", "pytest.ini")
    files = {"package.json": '{"scripts": {"test": "vitest run --globals"}}', ".gitignore": "node_modules\n"}
    for name in "ab":
        files[f"{name}.js"] = "export default () => 1;\n"
        files[f"{name}.test.js"] = f"import f from './{name}.js';\ntest('{name}', () => expect(f()).toBe(1));\n"
    repo.commit(files)
    ci, laptop = machine("ci"), machine("laptop")
    for each in ci, laptop:
        (each.repo.path / "node_modules").symlink_to(modules)
    ci.verify(CI="true")
    laptop.edit("a.js", "1", "2 - 1")

    assert laptop.verify("--quick")["selection"]["ran"] == 1


def test_a_test_that_only_this_machine_skips_is_not_thin(machine, repo):
    skipping = (
        "import os, pytest\n@pytest.mark.skipif(not os.environ.get('SHOP_DB'), reason='no db')\ndef test_db(): pass\n"
    )
    repo.commit({"test_db.py": skipping})
    machine("ci").verify(CI="true", SHOP_DB="there")
    laptop = machine("laptop")
    laptop.edit("cart.py", "a + 1", "1 + a")

    assert laptop.verify()["verdict"] == "tested"


def test_a_damaged_object_or_a_silent_store_only_costs_a_fuller_run(machine, store):
    machine("ci").verify(CI="true")
    [parcel] = objects(store)
    parcel.write_bytes(parcel.read_bytes()[:-9])

    damaged = machine("one").verify()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        keys = {"AWS_ACCESS_KEY_ID": "shop", "AWS_SECRET_ACCESS_KEY": "shop", "AWS_ALLOW_HTTP": "true"}
        keys |= {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{silent.getsockname()[1]}", "CI": "true"}
        unheard = machine("two").verify(COVLEDGER_SHARED_STORE="s3://bucket", **keys)

    assert [(each["verdict"], each["selection"]["ran"]) for each in (damaged, unheard)] == [("tested", 4)] * 2
    assert damaged["notes"][0].endswith("is not used: it is damaged.")
    assert unheard["notes"][0].startswith("The shared store cannot be used: it does not answer.")


def test_the_teams_history_and_flaky_tests_are_pulled_and_old_objects_pruned(machine, repo, store, tmp_path):
    repo.commit(
        {"test_moody.py": f"import os\ndef test_moody():\n    assert os.path.exists({str(tmp_path / 'calm')!r})\n"}
    )
    machine("first").verify("--full", CI="true")
    (tmp_path / "calm").touch()
    machine("second").verify("--full", CI="true")
    laptop = machine("laptop")

    assert [laptop.call("team", "pull")["new_runs"] for _ in range(2)] == [2, 0]

    overview = laptop.call("call", "dashboard_overview")
    assert [each["commit_sha"] for each in overview["history"]] == [repo.git("rev-parse", "HEAD")] * 2
    passed, failed = overview["runs"]["recent"]
    assert (passed["marks"], failed["status"]) == (["flaky"], "failed")
    assert laptop.call("call", "verify_change", f'{{"run_id": "{passed["id"]}"}}')["flaky"] == [
        "test_moody.py::test_moody"
    ]
    (store / "v1" / "not-ours.txt").write_text("")
    assert laptop.call("team", "prune")["deleted"] == 0
    assert laptop.call("team", "prune", "--older-than-days", "0")["deleted"] == 2
    assert [each.name for each in objects(store)] == ["not-ours.txt"]


@pytest.mark.second_tier
def test_through_s3_a_fresh_clone_runs_the_tests_that_the_pusher_would(machine, s3):
    variables, _ = s3
    ci, laptop = machine("ci", **variables), machine("laptop", **variables)
    ci.verify(CI="true")
    for each in ci, laptop:
        each.edit("tax.py", "return 2", "return 3")

    theirs, ours = (each.verify("--quick") for each in (ci, laptop))

    assert (ours["selection"], ours["next"]) == (theirs["selection"], theirs["next"])
    assert ours["selection"]["ran"] < 4
