import re
import textwrap
import types

import pytest

from covledger.api import CovledgerError, Runner, hookimpl
from covledger.api.services import Detection, Setup
from covledger.api.services import TestsRan as Ran

BANK = {
    "bank/__init__.py": "",
    "bank/fees.py": """
        def fee(amount):
            return rounded(amount / 10)


        def rounded(value):
            return round(value)


        def refund(amount):
            return amount
    """,
    "bank/rates.py": "def rate(years):\n    base = 1\n    return base + years\n",
    "tests/test_fees.py": """
        from bank import fees, rates


        def test_fee():
            assert fees.fee(20) == 2


        def test_refund():
            assert fees.refund(5) == 5


        def test_rate():
            assert rates.rate(1) == 2


        def test_fee_and_rate():
            assert rates.rate(0) and fees.fee(30) == 3
    """,
}
FEES, RATES, TESTS = "bank/fees.py", "bank/rates.py", "tests/test_fees.py"


def test_two_failures_and_gaps_in_three_files_are_one_short_answer(project):
    bank = project(BANK)
    bank.verify()
    bank.edit(RATES, "    base = 1\n", "    base = 2 - 1\n    if years > 9:\n        base = 0\n")
    bank.edit(FEES, "rounded(amount / 10)", "amount / 5")
    bank.edit(
        FEES, "    return amount\n", "    return +amount\n\n\ndef waive(amount):\n    kept = 0\n\n    return kept\n"
    )
    bank.edit(TESTS, "def test_refund", "import pytest\n@pytest.mark.skip\ndef test_refund")
    bank.write("bank/loans.py", "def lend():\n    return 1\n")

    reply = bank.host.reply("verify_change")

    answer = reply.envelope["data"]
    assert (answer["verdict"], reply.exit_code, len(reply.text.encode()) <= 2000) == ("failing", 1, True)
    assert [
        (each["id"][20:], [(p["path"], p["ranges"]) for p in each["changed_lines"]]) for each in answer["failures"]
    ] == [
        ("test_fee", [(FEES, [[2, 2]])]),
        ("test_fee_and_rate", [(FEES, [[2, 2]]), (RATES, [[2, 3]])]),
    ]
    assert sorted(
        (g["path"], g["ranges"], g["function"], g["why"], g["nearest_test"][20:]) for g in answer["gaps"]
    ) == [
        (FEES, [[10, 10]], "refund", "skipped_test", "test_refund"),
        (FEES, [[14, 16]], "waive", "function_never_called", "test_fee"),
        ("bank/loans.py", [[1, 2]], None, "module_never_imported", "test_rate"),
        (RATES, [[3, 4]], "rate", "branch_not_taken", "test_rate"),
    ]
    assert answer["lost"] == [{"path": FEES, "ranges": [[6, 6]]}]
    assert [(each["id"], each["state"]) for each in answer["thin"]] == [(f"{TESTS}::test_refund", "skipped")]
    assert "starting at bank/fees.py:2" in answer["next"]


def test_each_verdict_has_its_exit_status(project):
    bank = project(BANK)

    def verdict():
        reply = bank.host.reply("verify_change", base="HEAD")
        return reply.envelope["data"]["verdict"], reply.exit_code, re.split(r" since|\. The base", reply.text)[0]

    assert verdict() == ("tested", 0, "No change")
    bank.edit(FEES, "rounded(amount / 10)", "round(amount / 10)")
    assert verdict() == ("tested", 0, "Tested: 1 changed line covered")
    assert bank.verify()["lost"] == [{"path": FEES, "ranges": [[6, 6]]}]
    bank.write("tool.go", "package main\n\nfunc main() { run() }\n")
    assert verdict() == ("unknown", 2, "Unknown: it cannot be told whether the change is tested")
    bank.edit(TESTS, "def test_rate():\n    assert rates.rate(1) == 2\n", "")
    assert verdict()[:2] == ("thin", 1)
    bank.edit(RATES, "    base = 1\n", "    base = 1\n    if years < 0:\n        return 0\n")
    assert verdict() == ("untested", 1, "Untested: 2 of 4 changed lines not fully run, fewer tests than before")


def test_lost_and_thin_are_against_the_base_and_never_the_previous_verification(project, repo):
    bank = project(BANK)
    bank.edit(FEES, "rounded(amount / 10)", "round(amount / 10)")

    unrecorded = bank.host.reply("verify_change")
    assert (unrecorded.envelope["data"]["not_measured"], "Verifying that commit" in unrecorded.text) == (
        ["lost", "thin"],
        True,
    )

    # The run that was made before the commit stands for it.
    repo.commit()
    bank.edit(RATES, "base + years", "base + years\n\n\ndef same(x):\n    return x")
    bank.edit("pytest.ini", "autoload", "autoload -k 'not refund'")
    for _ in range(2):
        answer = bank.verify()
        assert ([each["state"] for each in answer["thin"]], answer["lost"]) == (
            ["deselected"],
            [{"path": FEES, "ranges": [[10, 10]]}],
        )
        bank.edit(RATES, "base = 1", "base = 1 ")


def test_a_test_that_fails_at_the_base_fails_again_once_its_fix_is_undone(project):
    bank = project(BANK | {RATES: BANK[RATES].replace("+", "-")})
    bank.verify()
    bank.edit(RATES, "-", "+")
    assert bank.verify()["verdict"] == "tested"
    bank.undo()
    bank.edit(FEES, "return amount", "return +amount")

    answer = bank.verify(quick=True)

    assert (answer["verdict"], bank.ran(answer)) == ("failing", ["test_rate", "test_refund"])


def test_failures_that_are_too_many_to_show_are_all_counted(project):
    failing = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): self.fail()\n"
    bank = project({"pytest.ini": None, "test_a.py": failing} | {f"test_{n}.py": "import absent\n" for n in range(22)})

    assert bank.verify()["failure_count"] == 23


def test_a_hang_is_a_failure_that_names_its_test(project):
    bank = project(BANK)
    bank.verify()
    bank.edit(FEES, "    return amount\n", "    import time\n    time.sleep(60)\n")

    answer = bank.verify(timeout=4)

    assert (answer["verdict"], answer["failures"][0]["kind"], answer["failures"][0]["id"]) == (
        "failing",
        "timeout",
        f"{TESTS}::test_refund",
    )
    assert (answer["gaps"], answer["thin"], answer.get("snapshot_id")) == ([], [], None)


def test_the_tests_that_a_crash_left_unrun_are_in_the_total(project):
    tests = "import os\ndef test_a(): pass\ndef test_b(): os._exit(3)\ndef test_c(): pass\n"

    answer = project({"test_a.py": tests}).verify()

    assert (answer["verdict"], answer["selection"]["ran"], answer["selection"]["total"]) == ("failing", 1, 3)


@pytest.mark.parametrize(
    ("path", "text", "step"),
    [("pytest.ini", "[pytest\n", "Fix what pytest reports"), ("conftest.py", "import nope\n", "Fix the first failure")],
)
def test_a_runner_that_cannot_start_shows_no_gap_no_dropped_test_and_no_coverage(project, path, text, step):
    bank = project(BANK)
    bank.verify()
    bank.edit("bank/rates.py", "base = 1", "base = 2 - 1")
    bank.write(path, text)

    answer = bank.verify()

    assert (answer["verdict"], answer["next"][: len(step)]) == ("failing", step)
    assert [answer.get(key) or None for key in ("gaps", "thin", "lost", "snapshot_id")] == [None] * 4


def test_a_source_edited_during_the_run_is_unknown_and_output_files_are_no_change(project):
    writes = "import pathlib, time\ndef test_a():\n    pathlib.Path('out.txt').write_text(str(time.time()))\n"
    bank = project({"lib.py": "x = 1\n", "test_a.py": writes})
    bank.verify()
    assert bank.verify()["selection"]["ran"] == 0

    bank.edit("test_a.py", "'out.txt'", "'lib.py'")
    answer = bank.verify()

    assert (answer["verdict"], "changed during the run" in answer["reasons"][0], answer.get("snapshot_id")) == (
        "unknown",
        True,
        None,
    )


@pytest.mark.parametrize(
    ("name", "text"), [("test_late.py", "def test_late(): assert 0"), (".pytest.ini", "[pytest]\naddopts = --nope")]
)
def test_a_test_or_setting_that_is_saved_during_a_run_counts_in_the_next(project, name, text):
    saves = f"import os\ndef test_a():\n    os.path.exists({name!r}) or open({name!r}, 'w').write({text!r})\n"
    bank = project({"pytest.ini": None, "pyproject.toml": "", "test_a.py": saves})
    bank.host.environment.basics["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"

    assert [bank.verify()["verdict"] for _ in range(2)] == ["tested", "failing"]


def test_without_a_runner_or_a_test_nothing_is_called_tested(project):
    bank = project({"pytest.ini": None, "lib.py": "x = 1\n"})
    unchanged = bank.host.reply("verify_change", base="HEAD")
    assert (unchanged.exit_code, unchanged.text.startswith("Unknown")) == (2, True)
    bank.edit("lib.py", "1", "2")

    assert "No test runner was detected" in bank.verify()["reasons"][0]
    bank.write("pytest.ini", "[pytest]\naddopts = --disable-plugin-autoload\n")
    assert [each["why"] for each in bank.verify()["gaps"]] == ["module_never_imported"]
    assert bank.verify(python="/no/python")["verdict"] == "unknown"
    with pytest.raises(CovledgerError, match="unknown-ref"):
        bank.verify(base="nope")


def test_a_runner_that_cannot_trace_gets_full_runs(project):
    def run(job):
        job.record("result", id="all", outcome="failed" if (job.site.folder / "broken").exists() else "passed")
        job.record("finished")
        (job.scratch / "a.info").write_text("SF:main.go\nDA:1,1\nDA:2,0\nend_of_record\n")
        return Ran(job.execute(["true"]), (job.scratch / "a.info",))

    plugin = types.ModuleType("go")
    runner = Runner("go", "", (".go",), lambda site: Detection(3, ()), lambda site: Setup("go", (), {}, ""), run)
    plugin.covledger_runners = hookimpl(lambda: [runner])
    bank = project(
        {"pytest.ini": None, "main.go": "a()\nb()\n"}, ["verify", "runs", "testrun", "baselines", "lcov", plugin]
    )
    bank.verify()
    bank.edit("main.go", "a()", "c()")
    assert bank.verify()["verdict"] == "tested"
    bank.edit("main.go", "b()", "d()")

    answer = bank.verify()

    assert (answer["verdict"], answer["selection"]["reason"]) == ("untested", "go does not say what each test ran")
    assert [gap["why"] for gap in answer["gaps"]] == ["not_run"]
    assert bank.verify()["selection"]["ran"] == 0
    bank.write("broken", "")
    said = bank.host.reply("verify_change", base="HEAD").text
    assert ("FAILED all" in said, "no changed line" in said) == (True, False)


def test_the_command_keeps_its_ledger_between_processes(repo, cli):
    files = BANK | {"pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n"}
    repo.commit({path: textwrap.dedent(text) for path, text in files.items()})
    assert cli.run("verify", "--base", "HEAD", CI="true").stdout.startswith("No change since")
    repo.write(RATES, BANK[RATES].replace("+", "-"))

    done = cli.run("verify", "--quick", CI="true")

    assert (done.code, "Ran 2 of 4 tests" in done.stdout) == (1, True)
