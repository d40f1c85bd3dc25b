"""A long run ends soon after a new failure, and loses nothing by it."""

import pytest

SLOW = "import time\n" + "".join(f"def test_{number}(): time.sleep(0.15)\n" for number in range(6))
# An edit of a call on import selects every test.
FILES = {
    "rates.py": "globals().update(RATE=int('2'))\n",
    "test_a.py": "import rates\ndef test_rate(): assert rates.RATE == 2\n",
    "test_m.py": "import rates\n" + SLOW,
    "test_z.py": "import rates\ndef test_last(): assert rates.RATE < 3\n",
}
FOR_UNITTEST = """
    import time, unittest, rates
    class Rates(unittest.TestCase):
        def test_a(self): self.assertEqual(rates.RATE, 2)
        def test_b(self): time.sleep(0.3)
        def test_c(self): time.sleep(0.3)
        def test_d(self): self.assertLess(rates.RATE, 3)
"""


def names(failures):
    return [each["id"].rpartition("::")[2] for each in failures]


def test_a_long_run_stops_at_a_failure_with_its_fixtures_torn_down(project, tmp_path):
    closed = tmp_path / "closed"
    fixture = f"""
        import pytest
        @pytest.fixture(scope="session", autouse=True)
        def database():
            yield
            open({str(closed)!r}, "w").close()
    """
    made = project(FILES | {"conftest.py": fixture})
    made.verify()
    closed.unlink()
    made.edit("rates.py", "'2'", "'3'")

    answer = made.verify()

    assert (answer["verdict"], names(answer["failures"]), closed.exists()) == ("failing", ["test_rate"], True)
    assert (answer["selection"]["ran"], answer["selection"]["total"]) == (2, 8)
    assert answer["notes"] == ["pytest stopped at the first failures, before 6 tests. `--full` runs them all."]
    assert (answer["gaps"], answer["thin"]) == ([], [])
    assert names(made.verify(full=True)["failures"]) == ["test_rate", "test_last"]
    made.edit("rates.py", "'3'", "'02'")
    assert made.verify()["verdict"] == "tested"


@pytest.mark.parametrize(
    "files",
    [
        {"pytest.ini": None, "rates.py": FILES["rates.py"], "tests/__init__.py": "", "tests/test_it.py": FOR_UNITTEST},
        FILES | {"pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload -p xdist.plugin -n 1\n"},
    ],
    ids=["unittest", "xdist"],
)
def test_other_ways_of_running_stop_too(project, files):
    made = project(files)
    made.verify()
    made.edit("rates.py", "'2'", "'3'")

    answer = made.verify()

    assert (answer["verdict"], answer["failure_count"], answer["reasons"]) == ("failing", 1, [])
    assert answer["selection"]["ran"] < answer["selection"]["total"]


def test_a_commit_runs_to_its_end_and_its_failures_stop_no_later_run(project):
    made = project(FILES)
    made.verify()
    made.repo.commit({"test_a.py": "import rates\ndef test_rate(): assert 0\n", "setup.cfg": ""})
    assert made.verify()["selection"]["ran"] == 8

    made.edit("rates.py", "'2'", "'3'")
    answer = made.verify()

    assert (names(answer["old_failures"]), names(answer["failures"])) == (["test_rate"], ["test_last"])


def test_a_failure_of_tracing_alone_costs_no_coverage(project):
    made = project(FILES | {"late.py": "def one():\n    return 1\n"})
    made.verify()
    made.write("setup.cfg", "")
    made.write("test_0.py", "import sys\ndef test_untraced(): assert sys.gettrace() is None\n")
    made.write("test_zz.py", "import late\ndef test_late(): assert late.one()\n")
    made.edit("late.py", "1", "2")

    answer = made.verify()

    assert (answer["verdict"], answer["changed_lines"]) == ("tested", 1)


def test_a_failure_that_a_stopped_whole_run_showed_stays_until_a_whole_run_passes(project):
    files = {
        "mode.py": "import logging\ndef set_up():\n    logging.root.name = 'plain'\n",
        "test_a.py": "import mode\ndef test_sets(): mode.set_up()\n",
        "test_b.py": "import logging\ndef test_reads(): assert logging.root.name != 'debug'\n",
        "test_m.py": SLOW,
    }
    made = project(files)
    made.verify()
    made.edit("mode.py", "plain", "debug")

    verdicts = [made.verify()["verdict"], made.verify(quick=True)["verdict"], made.verify(quick=True)["verdict"]]

    assert verdicts == ["failing"] * 3
