"""The project's addopts, and the caller's flags."""

import pytest

THREE = "def test_a(): pass\ndef test_b(): assert False\ndef test_c(): pass\n"


def ini(addopts):
    return {"pytest.ini": f"[pytest]\naddopts = {addopts}\n"}


def test_stopping_early_counts_what_did_not_run(project):
    answer = project({**ini("-qq -x -p no:cacheprovider --strict-config"), "test_a.py": THREE}).call("run_tests")

    assert [answer["summary"][name] for name in ("passed", "failed", "not_run")] == [1, 1, 1]
    assert answer["notes"] == ["pytest stopped early: stopping after 1 failures"]


@pytest.mark.parametrize(("flag", "left_out"), [("--lf", 3), ("--sw", 1)])
def test_tests_left_out_by_the_last_run_are_counted_and_explained(project, repo, litter, flag, left_out):
    host = project({**ini(flag), "test_a.py": THREE, "test_z.py": "def test_z(): pass\n"})
    host.call("run_tests")
    repo.commit({"test_a.py": THREE.replace("False", "True")})

    answer = host.call("run_tests")

    assert (answer["summary"]["passed"], answer["summary"]["deselected"]) == (4 - left_out, left_out)
    assert answer["notes"] == [f"pytest is configured with {flag}, and this run left out {left_out} of the tests."]
    assert litter() == ""


def test_a_missed_threshold_is_no_pass_but_does_not_fail_one_test(project, matrix, litter):
    files = {"shop.py": "def f():\n    return 1\n", "test_a.py": "import shop\ndef test_a(): pass\n"}
    host = project({**ini("-p pytest_cov --cov=shop --cov-fail-under=90"), **files})

    answer = host.call("run_tests", python=matrix("pytest9"))

    assert answer["outcome"] == "error"
    assert answer["problems"] == ["Coverage is 50%, under the 90% that pytest-cov requires."]
    assert host.call("flaky_check", test_id="test_a.py::test_a", n=2)["pattern"] == "PP"
    assert litter() == ""


def test_usage_errors_give_their_reason(project, repo):
    host = project({"test_a.py": THREE})

    (unknown,) = host.call("run_tests", selector="test_a.py::test_x")["problems"]
    repo.commit(ini("--no-such-flag"))
    (refused,) = host.call("run_tests")["problems"]

    assert unknown.startswith("pytest refused to run: not found: test_a.py::test_x")
    assert refused.startswith("pytest refused to run: unrecognized arguments: --no-such-flag")


def test_a_broken_top_conftest_is_a_collection_error(project, repo):
    host = project({"conftest.py": "import no_such_module\n", "test_a.py": THREE})

    (error,) = host.call("run_tests")["collection_errors"]
    repo.commit({"conftest.py": ""})

    assert (error["id"], error["location"]) == ("conftest.py", "conftest.py:1")
    assert host.call("rerun_failed")["summary"]["total"] == 3


def test_flags_reach_pytest_and_a_filter_that_leaves_nothing_is_no_pass(project):
    host = project({"test_a.py": THREE + "def test_d():\n    import warnings; warnings.warn('old')\n"})
    flags = [
        "-k",
        "not test_c",
        "-m",
        "not slow",
        "--deselect",
        "test_a.py::test_b",
        "-W",
        "error",
        "--maxfail=5",
        "-l",
    ]

    answer = host.call("run_tests", extra_args=flags)

    assert [failure["message"] for failure in answer["failures"]] == ["UserWarning: old"]
    assert (answer["summary"]["passed"], answer["summary"]["deselected"]) == (1, 2)
    assert host.call("run_tests", extra_args=["-k", "nothing"])["outcome"] == "no_tests"


def test_xdist_gives_each_result_once_and_names_the_test_that_killed_a_worker(project):
    dies = "import os\ndef test_dies(): os._exit(1)\n"
    skipped = "import pytest\npytest.skip('no', allow_module_level=True)\n"
    files = {"test_a.py": THREE, "test_b.py": dies, "test_c.py": skipped}
    host = project({**ini("-p xdist.plugin -n auto"), **files}, PYTEST_XDIST_AUTO_NUM_WORKERS="2")

    answer = host.call("run_tests")

    assert [answer["summary"][name] for name in ("passed", "failed", "skipped", "total")] == [2, 2, 1, 5]
    messages = {failure["id"]: failure["message"] for failure in answer["failures"]}
    assert messages["test_a.py::test_b"] == "assert False"
    assert "crashed while running" in messages["test_b.py::test_dies"]
    assert answer["problems"] == []


def test_xdist_names_every_test_that_was_running_at_a_stop(project, stop_when):
    hangs = """
        import time, pytest
        @pytest.fixture
        def server(): open("b", "w"), time.sleep(60)
        def test_a(): open("a", "w"), time.sleep(60)
        def test_b(server): pass
    """

    answer = stop_when(project({**ini("-p xdist.plugin -n 2"), "test_a.py": hangs}), "a", "b")

    assert {answer["running_when_stopped"], *answer["also_running"]} == {"test_a.py::test_a", "test_a.py::test_b"}
