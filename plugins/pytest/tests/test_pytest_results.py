"""One project with every kind of result, on each version of Python and pytest."""

import pytest

RICH = {
    "pytest.ini": """
        [pytest]
        addopts = -q --doctest-modules --junitxml=report.xml --cov=shop --cov-report=html --cov-report=xml --basetemp=t
        log_file = tests.log
    """,
    "shop/__init__.py": '''
        def total():
            """
            >>> total()
            20.0
            """
            return 19.0

        def price(name):
            try:
                return {}[name]
            except KeyError as error:
                raise ValueError("bad") from error
    ''',
    "tests/test_skipped.py": "import pytest\npytest.importorskip('no_such_module')\n",
    "tests/test_all.py": """
        import sys, unittest
        import pytest
        from shop import price, total

        def test_passes(tmp_path): pass

        def test_total():
            print("three items")
            print("a warning", file=sys.stderr)
            assert total() == 20.0

        def test_chained(): price("tea")

        @pytest.mark.parametrize("text", ["a::b", "x] [y", "two words", "new\\nline", "é", "-k", "@file"])
        def test_odd(text): assert not text

        @pytest.fixture
        def leaky():
            yield
            raise OSError("left open")

        @pytest.fixture
        def broken(): raise RuntimeError("no database")

        def test_call_and_teardown(leaky): assert 1 == 2
        def test_teardown(leaky): pass
        def test_setup(broken): pass
        def test_unknown_fixture(nothing): pass

        @pytest.mark.skip(reason="not today")
        def test_skip(): pass
        @pytest.mark.xfail
        def test_xfail(): assert False
        @pytest.mark.xfail
        def test_xpass(): pass
        @pytest.mark.xfail(strict=True, reason="known bug")
        def test_strict(): pass

        tries = []
        @pytest.mark.flaky(reruns=2)
        def test_retried():
            tries.append(1)
            assert len(tries) == 2

        def test_subtests(subtests):
            for n in range(3):
                with subtests.test(n=n):
                    assert n == 1

        class Case(unittest.TestCase):
            def test_subtests(self):
                for n in range(3):
                    with self.subTest(n=n):
                        self.assertEqual(n, 1)
    """,
}


def by_name(answer):
    return {failure["id"].partition("::")[2]: failure for failure in answer["failures"]}


@pytest.mark.parametrize("versions", ["pytest7", "pytest8", "pytest9"])
def test_every_kind_of_result_is_reported_once_and_can_be_run_again(project, matrix, litter, versions):
    host = project(RICH, PYTEST_DISABLE_PLUGIN_AUTOLOAD="")

    answer = host.call("run_tests", python=matrix(versions))

    counts = {"passed": 2, "failed": 14, "error": 3, "skipped": 2, "xfailed": 1, "xpassed": 1, "collection_errors": 0}
    assert answer["summary"] == {**counts, "total": 23}
    assert (answer["outcome"], answer["problems"]) == ("failed", [])
    assert answer["flaky"] == ["tests/test_all.py::test_retried"]
    failures = by_name(answer)
    total, chained, both = failures["test_total"], failures["test_chained"], failures["test_call_and_teardown"]
    assert total["message"] == "assert 19.0 == 20.0\n +  where 19.0 = total()"
    assert (total["stdout"], total["stderr"]) == ("three items", "a warning")
    assert chained["message"] == "ValueError: bad\nCaused by KeyError: 'tea' (at shop/__init__.py:10)"
    assert [(each["file"], each["in"]) for each in chained["frames"]] == [
        ("tests/test_all.py", "test_chained"),
        ("shop/__init__.py", "price"),
    ]
    assert (both["kind"], both["message"]) == ("failure", "assert 1 == 2")
    assert [(each["phase"], each["message"]) for each in both["other_causes"]] == [("teardown", "OSError: left open")]
    assert [(failures[name]["kind"], failures[name]["phase"]) for name in ("test_setup", "test_teardown")] == [
        ("error", "setup"),
        ("error", "teardown"),
    ]
    assert failures["test_unknown_fixture"]["message"] == "fixture 'nothing' not found"
    assert failures["test_strict"]["message"] == "[XPASS(strict)] known bug"
    assert failures["shop.total"]["location"] == "shop/__init__.py:3"
    assert "Expected:\n    20.0\nGot:\n    19.0" in failures["shop.total"]["message"]
    for name in ("test_subtests", "Case::test_subtests"):
        causes = [failures[name], *failures[name]["other_causes"]]
        assert [each["phase"] for each in causes] == ["subtest (n=0)", "subtest (n=2)"]
    assert {"test_odd[a::b]", "test_odd[x] [y]", "test_odd[new\\nline]", "test_odd[\\xe9]"} <= failures.keys()

    again = host.call("rerun_failed")

    assert (by_name(again).keys(), again["summary"]["total"]) == (failures.keys(), 17)
    assert litter() == ""


def test_what_fails_to_load_is_listed_apart_and_runs_once_it_is_fixed(project, repo):
    good = "def test_a(): pass\n"
    host = project(
        {
            "test_import.py": "import no_such_module\n",
            "test_syntax.py": "\ndef test_a(): pass\ndef (\n",
            "test_good.py": good,
            "deep/conftest.py": "raise KeyError('setting')\n",
            "deep/test_deep.py": good,
        }
    )

    answer = host.call("run_tests")

    assert (answer["outcome"], answer["failures"], answer["summary"]["not_run"]) == ("error", [], 1)
    assert {each["id"]: (each["message"].split(":")[0], each["location"]) for each in answer["collection_errors"]} == {
        "deep/conftest.py": ("KeyError", "deep/conftest.py:1"),
        "test_import.py": ("ModuleNotFoundError", "test_import.py:1"),
        "test_syntax.py": ("SyntaxError", "test_syntax.py:2"),
    }

    repo.commit({"deep/conftest.py": "", "test_import.py": good})
    again = host.call("rerun_failed")

    assert (again["summary"]["passed"], again["summary"]["collection_errors"]) == (2, 1)
    assert not again.get("missing")


def test_vanished_ids_and_files_are_dropped_and_more_than_an_argument_holds_run(project, repo):
    many = "import pytest\n@pytest.mark.parametrize('n', [f'{n:0800}' for n in range(300)])\ndef test_n(n): pass\n"
    # A hook fails them, since pytest takes long to format a real traceback.
    failing = """
        import pytest
        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport(call):
            report = (yield).get_result()
            if call.when == "call":
                report.outcome, report.longrepr = "failed", "no"
    """
    files = {"test_many.py": many + "def test_old(): pass\n", "test_gone.py": "def test_a(): pass\n"}
    files["pytest.ini"] = "[pytest]\naddopts = --tb=no -rN -p no:logging --capture=no\n"
    host = project({**files, "conftest.py": failing, "[id]/test_odd.py": "def test_a(): pass\n"})
    assert host.call("run_tests")["summary"]["failed"] == 303
    (repo.path / "test_gone.py").unlink()
    repo.commit({"conftest.py": "", "test_many.py": many + "def test_new(): assert False\n"})

    again = host.call("rerun_failed")

    assert (again["outcome"], again["summary"]["passed"]) == ("passed", 301)
    assert again["missing"] == ["test_gone.py::test_a", "test_many.py::test_old"]


@pytest.mark.parametrize("version", ["pytest7", "pytest8"])
def test_a_folder_and_something_in_it_run_each_test_once(project, matrix, version):
    failing = "def test_a(): assert 0\ndef test_b(): assert 0\n"
    host = project(dict.fromkeys(["d/test_x.py", "d/[id]/test_y.py"], failing))

    chosen = host.call("run_tests", selector=["d/test_x.py::test_a", "./d/"], python=matrix(version))
    again = host.call("rerun_failed", python=matrix(version))

    assert (chosen["summary"]["failed"], again["summary"]["failed"], again.get("missing") or []) == (4, 4, [])


def test_ids_start_at_the_folder_whatever_pytests_rootdir(project):
    host = project(
        {
            "conftest.py": "",
            "requirements.txt": "pytest",
            "inner/pytest.ini": "",
            "inner/test_a.py": "def test_a(): assert False\n",
        }
    )

    answer = host.call("run_tests", selector="inner")

    assert [failure["id"] for failure in answer["failures"]] == ["inner/test_a.py::test_a"]


def test_listing_runs_nothing_and_explaining_shows_locals(project, litter):
    source = """
        import pytest

        class Hostile:
            def __repr__(self): raise SystemExit

        @pytest.mark.parametrize("text", ["a::b [c]"])
        def test_a(text):
            hostile, long = Hostile(), "x" * 10**6
            assert list(range(30)) == [*range(29), 0]

        def test_b(): open("ran", "w")
    """
    host, test = project({"test_a.py": source}), "test_a.py::test_a[a::b [c]]"

    assert host.call("list_tests")["tests"] == [test, "test_a.py::test_b"]
    (failure,) = host.call("explain_failure", test_id=test)["failures"]

    values = failure["frames"][0]["locals"]
    assert (values["text"], values["hostile"]) == ("'a::b [c]'", "<Hostile, whose repr() raised SystemExit>")
    assert "Full diff" in failure["traceback"]
    assert litter() == ""
