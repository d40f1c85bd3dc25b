"""`tested` needs the whole suite to pass, and a failure or a gap must not come of how the tests were run."""

from pathlib import Path

import pytest

from covledger.api import CovledgerError
from covledger.testing import need

CALC = {
    "calc.py": "def add(a, b):\n    return a + b\n\n\ndef double(a):\n    return a * 2\n",
    "test_calc.py": "import calc\ndef test_add(): assert calc.add(1, 2) == 3\n"
    "def test_double(): assert calc.double(2) == 4\n",
}
# The second test sees what the first has left in a library, and runs none of its code.
MODE = {
    "mode.py": "import logging\ndef set_up():\n    logging.root.name = 'plain'\n",
    "test_a.py": "import mode\ndef test_sets(): mode.set_up()\n",
    "test_b.py": "import logging\ndef test_reads(): assert logging.root.name != 'debug'\n",
}


def names(failures):
    return [each["id"].rpartition("::")[2] for each in failures]


def test_a_failure_is_answered_at_once_and_a_pass_only_after_the_rest(project):
    calc = project(CALC, slow=True)
    calc.verify()
    calc.processes()

    calc.edit("calc.py", "a + b", "a - b")
    assert (calc.verify()["verdict"], calc.processes()) == ("failing", [["test_add"]])
    calc.edit("calc.py", "a - b", "b + a")
    assert calc.verify()["verdict"] == "tested"
    assert calc.processes() == [["test_add"], ["test_add", "test_double", "test_slow"]]
    assert (calc.verify()["verdict"], calc.processes()) == ("tested", [])


def test_a_gap_and_a_new_failing_test_do_not_wait_for_slow_tests(project):
    calc = project(CALC, slow=True)
    calc.verify()
    calc.processes()

    calc.edit("calc.py", "    return a + b", "    if a > 9:\n        return 0\n    return a + b")
    assert calc.verify()["verdict"] == "untested"
    calc.write("test_z.py", "def test_new(): assert 0")
    assert names(calc.verify()["failures"]) == ["test_new"]

    assert not any("test_slow" in each for each in calc.processes())


def test_a_quick_suite_runs_once_and_whole(project):
    calc = project(CALC, watched=True)
    calc.verify()
    calc.edit("calc.py", "a + b", "b + a")

    assert (calc.verify()["verdict"], calc.processes()[1:]) == ("tested", [["test_add", "test_double"]])


def test_quick_is_unconfirmed_until_a_plain_verify_of_that_tree(project):
    mode = project(MODE, slow=True)
    mode.verify()
    mode.edit("mode.py", "'plain'", "'debug'")

    quick = mode.host.reply("verify_change", base="HEAD", quick=True)
    plain = mode.verify()

    assert (quick.envelope["data"]["verdict"], quick.exit_code, quick.text[:11]) == ("unconfirmed", 0, "Unconfirmed")
    assert (plain["verdict"], names(plain["failures"])) == ("failing", ["test_reads"])
    with pytest.raises(CovledgerError, match="Give one of them"):
        mode.verify(quick=True, full=True)


def test_a_quick_run_of_every_test_carries_no_import_that_has_stopped_happening(project):
    early = "def load():\n    ready = True\n    assert ready\n    import late\n"
    tests = "import early\ndef test_a(): early.load()\n"
    made = project({"early.py": early, "late.py": "A = 1\nB = 2\n", "test_a.py": tests})
    made.verify()
    made.edit("early.py", "True", "False")

    quick, full = made.verify(quick=True), made.verify(full=True)

    assert (quick["verdict"], quick["coverage"]) == ("failing", full["coverage"])


def test_a_failure_that_only_a_whole_run_shows_stays_until_a_whole_run_passes(project):
    mode = project(MODE | CALC, slow=True)
    mode.verify()
    mode.edit("mode.py", "'plain'", "'debug'")
    assert names(mode.verify()["failures"]) == ["test_reads"]

    # Neither a gap elsewhere nor --quick ends the run early.
    mode.write("extra.py", "x = 1")
    again = mode.verify(quick=True)
    assert [(each["id"], each["whole_only"]) for each in again["failures"]] == [("test_b.py::test_reads", True)]
    mode.undo()
    assert mode.verify()["verdict"] == "tested"


def test_a_crash_is_never_followed_by_an_older_pass(project, tmp_path):
    crashes = f"import os\ndef test_native():\n    if os.path.exists({str(tmp_path / 'crash')!r}): os._exit(139)\n"
    calc = project(CALC | {"test_native.py": crashes})
    assert calc.verify()["verdict"] == "tested"
    (tmp_path / "crash").touch()

    verdicts = [calc.verify(full=True)["verdict"], calc.verify(quick=True)["verdict"]]
    calc.repo.git("worktree", "add", "--quiet", str(tmp_path / "linked"))
    verdicts.append(calc.verify(repo_path=str(tmp_path / "linked"))["verdict"])
    (tmp_path / "crash").unlink()

    assert [*verdicts, calc.verify()["verdict"]] == ["failing", "failing", "failing", "tested"]


def test_the_last_failures_run_again_with_no_edit_and_test_failed_knows_them(project, tmp_path):
    service = project({"test_up.py": f"import os\ndef test_up(): assert os.path.exists({str(tmp_path / 'up')!r})\n"})
    assert service.verify()["verdict"] == "failing"

    assert names(service.host.call("rerun_failed")["failures"]) == ["test_up"]
    (tmp_path / "up").touch()
    assert service.verify()["verdict"] == "tested"


COUNTER = "count = 0\ndef step():\n    global count\n    count += 1\ndef read():\n    return count\n"
TAKES = "import itertools\nnumbers = itertools.count(1)\ndef first():\n    next(numbers)\n"
TAKES += "def take():\n    return next(numbers)\n"
# The files, and a harmless edit that selects a test which needs another to have run or been imported.
DEPENDENT = {
    "a module's variable": (
        {
            "lib.py": COUNTER,
            "test_a.py": "import lib\ndef test_steps(): lib.step()\n",
            "test_b.py": "import lib\ndef test_reads(): assert lib.read() == 1\n",
        },
        ("lib.py", "return count", "return count + 0"),
    ),
    "a count that a second try would satisfy": (
        {
            "lib.py": TAKES,
            "test_a.py": "import lib\ndef test_first(): lib.first()\n",
            "test_b.py": "import lib\ndef test_second(): assert lib.take() == 2\n",
        },
        ("lib.py", "return next(numbers)", "return 0 + next(numbers)"),
    ),
    "state that the edit begins to use": (
        {
            "lib.py": "known = {}\ndef add():\n    known['a'] = 1\ndef one():\n    return 1\n",
            "test_a.py": "import lib\ndef test_adds(): lib.add()\n",
            "test_b.py": "import lib\ndef test_one(): assert lib.one() == 1\n",
        },
        ("lib.py", "return 1", "return known['a']"),
    ),
    "a slow test's work on a fixture": (
        {
            "tests/conftest.py": "import io, pytest\n@pytest.fixture(scope='session')\n"
            "def log(): return io.StringIO()\n",
            "tests/test_a.py": "import time\ndef test_writes(log): time.sleep(1.1); log.write('a')\n",
            "tests/test_b.py": "def test_idle(): pass\n",
        },
        ("tests/test_b.py", "pass\n", "pass\ndef test_new(log): assert log.getvalue()\n"),
    ),
    "a subclass that another file imports": (
        {
            "lib.py": "class Base: pass\ndef kinds():\n    return Base.__subclasses__()\n",
            "kind.py": "import lib\nclass Kind(lib.Base): pass\n",
            "test_a.py": "import kind\ndef test_idle(): pass\n",
            "test_b.py": "import lib\ndef test_kinds(): assert lib.kinds()\n",
        },
        ("lib.py", "Base.__subclasses__()", "list(Base.__subclasses__())"),
    ),
    "another file's import": (
        {
            "lib.py": "known = {}\nLIMIT = 1\ndef find():\n    return known['a']\n",
            "test_a.py": "import os\nos.environ['READY'] = '1'\ndef test_idle(): pass\n",
            "test_b.py": "import os, lib\ndef test_ready(): assert os.environ['READY'] and lib.LIMIT\n",
        },
        ("lib.py", "LIMIT = 1", "LIMIT = 2"),
    ),
    "rows in a shared database": (
        {
            "lib.py": "def read(db):\n    return [row[0] for row in db.execute('select * from t')]\n",
            "test_a.py": "import sqlite3, pytest, lib\n@pytest.fixture(scope='module')\n"
            "def db(): return sqlite3.connect(':memory:')\n"
            "def test_create(db): db.executescript('create table t(a); insert into t values (1)')\n"
            "def test_read(db): assert lib.read(db) == [1]\n",
        },
        ("test_a.py", "== [1]", "== [2 - 1]"),
    ),
    "a branch that only the other test opens": (
        {
            "lib.py": "import os\ndef greet():\n    if 'NAME_SET' in os.environ:\n        return 1\n    return 2\n",
            "test_a.py": "import os, lib\ndef test_before(): assert lib.greet()\n"
            "def test_sets(): os.environ['NAME_SET'] = '1'\n",
            "test_b.py": "import lib\ndef test_after(): assert lib.greet()\n",
        },
        ("lib.py", "return 1", "return 3"),
    ),
}


@pytest.mark.parametrize("kind", DEPENDENT)
def test_what_appears_only_when_tests_run_alone_is_not_reported(project, kind):
    files, edit = DEPENDENT[kind]
    made = project(files, slow=True)
    made.verify()
    made.edit(*edit)

    answer = made.verify(quick=True)

    assert (answer["verdict"], answer["failures"], answer["gaps"]) == ("unconfirmed", [], [])


def test_a_test_that_fails_alone_beside_a_real_failure_is_no_failure_once_that_is_mended(project):
    files, edit = DEPENDENT["a module's variable"]
    made = project(files | CALC, slow=True)
    made.verify()
    made.edit(*edit)
    made.edit("calc.py", "a + b", "a - b")
    assert names(made.verify()["failures"]) == ["test_add"]

    made.edit("calc.py", "a - b", "b + a")

    assert made.verify()["verdict"] == "tested"


def test_a_failure_that_only_tracing_causes_is_not_reported(project):
    minds = (
        "import sys, calc\ndef test_untraced():\n    assert sys.gettrace() is None\n    assert calc.double(1) == 2\n"
    )
    calc = project(CALC | {"test_minds.py": minds})
    calc.edit("calc.py", "a + b", "b + a")

    answer = calc.verify()

    assert (answer["verdict"], "test_untraced" in answer["notes"][0]) == ("tested", True)


def test_an_environment_that_a_test_empties_stays_empty(project):
    empties = """
        import os
        from unittest import mock
        @mock.patch.dict(os.environ, clear=True)
        def test_empty():
            import calc
            assert os.environ == {}
    """
    answer = project({"calc.py": CALC["calc.py"], "test_empty.py": empties}).verify()

    assert (answer["verdict"], answer["notes"]) == ("tested", [])


def test_a_test_that_skips_itself_under_a_tracer_still_runs(project):
    skips = "import sys, pytest\n@pytest.mark.skipif(sys.gettrace(), reason='slow')\ndef test_fast(): assert 0\n"

    assert names(project({"test_skips.py": skips} | CALC).verify()["failures"]) == ["test_fast"]


def test_a_check_that_rewrites_a_tracked_file_as_it_fails_is_not_tried_again(project):
    check = "import pathlib\ndef test_fresh():\n    file = pathlib.Path('schema.txt')\n    was = file.read_text()\n"
    check += "    file.write_text('new')\n    assert was == 'new'\n"

    assert names(project({"schema.txt": "old", "test_fresh.py": check}).verify()["failures"]) == ["test_fresh"]


def test_the_quick_tests_before_an_affected_one_run_with_it(project):
    tests = "import decimal, lib\ndef test_sets(): decimal.getcontext().prec = 3\n"
    tests += "def test_reads(): assert lib.precision() == 3\n"
    lib = "import decimal\ndef precision():\n    return decimal.getcontext().prec\n"
    made = project({"lib.py": lib, "test_a.py": tests}, slow=True)
    made.verify()
    made.edit("lib.py", ".prec\n", ".prec + 0\n")

    assert made.verify()["verdict"] == "tested"


def test_a_failure_of_the_base_is_old_and_hides_no_gap(project):
    broken = "import calc\ndef test_double(): assert calc.double(2) == 5\n"
    calc = project(
        {
            "calc.py": CALC["calc.py"],
            "test_old.py": broken,
            "test_add.py": "import calc\ndef test_add(): assert calc.add(1, 2)\n",
        }
    )
    calc.verify()
    calc.edit("calc.py", "a * 2", "2 * a")
    calc.edit("calc.py", "a + b", "b + a")

    reply = calc.host.reply("verify_change", base="HEAD")

    answer = reply.envelope["data"]
    assert (answer["verdict"], answer["failures"], names(answer["old_failures"])) == ("failing", [], ["test_double"])
    assert [(gap["ranges"], gap["why"]) for gap in answer["gaps"]] == [([[6, 6]], "failing_test")]
    assert ("ALREADY FAILED" in reply.text, "ran changed" in reply.text) == (True, False)


def test_one_cause_is_printed_once(project):
    tests = "import pytest\n@pytest.fixture\ndef db(): raise OSError('no database')\n"
    tests += "@pytest.mark.parametrize('n', range(30))\ndef test_a(db, n): pass\ndef test_other(): assert 0\n"

    text = project({"test_a.py": tests}).host.reply("verify_change", base="HEAD").text

    assert (text.count("no database"), "and 29 more with this cause" in text, "test_other" in text) == (1, True, True)


def test_a_module_that_a_library_finds_by_listing_its_folder_runs_the_tests(project):
    finds = (
        "import importlib, pkgutil, steps\ndef test_steps():\n    for each in pkgutil.iter_modules(steps.__path__):\n"
    )
    finds += "        assert importlib.import_module(f'steps.{each.name}').OK\n"
    steps = project({"steps/__init__.py": "", "steps/one.py": "OK = True\n", "test_steps.py": finds}, slow=True)
    steps.verify()
    steps.write("steps/two.py", "OK = False")

    assert names(steps.verify(quick=True)["failures"]) == ["test_steps"]
    steps.return_to_base()
    steps.edit("steps/one.py", "True", "False")
    assert names(steps.verify(quick=True)["failures"]) == ["test_steps"]


@pytest.mark.parametrize(
    "settings",
    [
        {"pytest.ini": "[pytest]\naddopts = --cov=calc --cov-fail-under=100\n"},
        {"pytest.ini": "[pytest]\naddopts = --cov=calc\n", ".coveragerc": "[report]\nfail_under = 100\n"},
    ],
    ids=["flag", "configuration"],
)
def test_the_projects_own_coverage_threshold_counts(project, settings):
    python = Path(__file__).parents[3] / ".venv/matrix/pytest9/bin/python"
    need(python.exists(), "the environment pytest9, which scripts/pythons.py makes")
    calc = project(CALC | settings)
    assert calc.verify(python=str(python))["verdict"] == "tested"
    calc.edit("test_calc.py", "calc.double(2) == 4", "True")

    answer = calc.verify(python=str(python))

    assert (answer["verdict"], "under the 100% that pytest-cov requires" in answer["reasons"][0]) == ("failing", True)
