"""Suites that the repository lists, and registered commands as suites."""

import sys

import pytest
from attrs import evolve

from covledger.api import CovledgerError

APPROVAL = {"human_approved": True, "approved_by": "me", "approval_note": "ok"}
MARKED = {
    "pytest.ini": None,
    "api/pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\nmarkers = integration\n",
    "api/rate.py": "def rate():\n    return 1\n",
    "api/test_rate.py": "import pytest, rate\ndef test_rate(): assert rate.rate() == 1\n"
    "@pytest.mark.integration\ndef test_server(): assert False\n",
}
LISTED = '[[suites]]\nfolder = "api"\nrunner = "pytest"\nargs = ["-m", "not integration"]\nrequires = ["SHOP_MODE"]\n'

# A runner for a language that no plugin knows: it traces a shell script, and writes LCOV and JUnit.
RUN = r"""
    (PS4='+${BASH_SOURCE}:${LINENO}:'; set -x; . tests/fee.sh) >cases.txt 2>trace.txt; status=$?
    { echo SF:fee.sh; grep -n '^ ' fee.sh | cut -d: -f1 | while read -r n; do
      echo "DA:$n,$(grep -c "fee.sh:$n:e" trace.txt)"; done; echo end_of_record; } >lcov.info
    echo "<testsuite name='fee'>$(cat cases.txt)</testsuite>" >junit.xml
    rm cases.txt trace.txt; exit $status
"""
SHELL = {
    "pytest.ini": None,
    "fee.sh": "fee() {\n  echo 5\n}\nrefund() {\n  echo 0\n}\n",
    "tests/run.sh": RUN,
    "tests/fee.sh": """
        . ./fee.sh
        [ "$(fee)" = 5 ] && echo "<testcase classname='fee' name='five'/>" && exit
        echo "<testcase classname='fee' name='five'><failure message='not five'/></testcase>"; exit 1
    """,
}


def register(made, command="bash tests/run.sh", **others):
    artifacts = {"coverage": {"path": "lcov.info", "coverage_format": "auto"}, **others}
    made.host.call("register_test_command", name="unit", command=command, artifact_paths=artifacts, **APPROVAL)


def test_a_listed_suite_has_its_flags_and_needs_its_variables(project):
    made = project(MARKED)
    made.write(".covledger.toml", LISTED)
    made.edit("api/rate.py", "1", "2 - 1")
    unset = made.verify()
    made.host.environment = evolve(made.host.environment, withheld=("SHOP_MODE",))
    withheld = made.verify()
    with pytest.raises(CovledgerError, match="--allow-env SHOP_MODE"):
        made.host.call("run_tests", path="api")
    made.host.environment = evolve(made.host.environment, withheld=(), admitted={"SHOP_MODE": "test"})

    answer = made.verify()

    assert (unset["verdict"], "requires SHOP_MODE" in unset["reasons"][0]) == ("unknown", True)
    assert (withheld["verdict"], "--allow-env SHOP_MODE" in withheld["reasons"][0]) == ("unknown", True)
    assert (answer["verdict"], made.ran(answer)) == ("tested", ["test_rate"])
    assert [(each["subject"], each["is_new"]) for each in answer["waivers"]] == [
        ("pytest:api runs with -m 'not integration'", True)
    ]
    assert made.host.call("run_tests", path="api")["summary"]["deselected"] == 1

    made.write(".covledger.toml", '[[suites]]\nfolder = "api"\n')
    assert made.verify()["verdict"] == "failing"


@pytest.mark.parametrize(
    ("listed", "said"),
    [
        ('folder = "api"\nargs = "-p evil"', "may not hold"),
        ('folder = "api"\nrunner = "nose"', "no runner of a loaded plugin"),
        ('folder = "web"', "no folder"),
        ('folder = "../api"', "outside it"),
        ('command = "rm -rf ."', "not registered"),
        ('folders = "api"', "knows only"),
        ('folder = "api"\nname = "a"\nargs = "-x"\n[[suites]]\nfolder = "api"\nname = "a"', "twice"),
    ],
)
def test_a_wrong_listing_is_explained(project, listed, said):
    made = project(MARKED | {".covledger.toml": f"[[suites]]\n{listed}\n"})
    try:
        reason = made.verify()["reasons"][0]
    except CovledgerError as error:
        reason = str(error)

    assert said in reason


def test_a_list_cannot_leave_a_folder_of_tests_out_unseen(project):
    test = "def test_it(): pass\n"
    made = project({"tests/unit/test_a.py": test, "tests/slow/test_b.py": test})
    made.edit("tests/unit/test_a.py", "pass", "assert True")
    made.write(".covledger.toml", listed := '[[suites]]\nfolder = "tests/unit"\nrunner = "pytest"\n')
    narrowed = made.verify()
    made.write(".covledger.toml", f'not_run = {{ "tests/slow/" = "nightly" }}\n{listed}')
    waived = made.verify()

    assert (narrowed["verdict"], "tests/slow/test_b.py" in narrowed["reasons"][0]) == ("unknown", True)
    assert (waived["verdict"], {each["subject"] for each in waived["waivers"]}) == (
        "tested",
        {"tests/slow/ did not run", "pytest:tests/unit runs in place of what is detected"},
    )


def test_a_suite_that_goes_with_its_last_test_is_thin_and_one_that_is_renamed_is_not(project, repo):
    files = {f"{name}/pyproject.toml": f'[project]\nname = "{name}"\n' for name in "ab"}
    files |= {f"{name}/tests/test_{name}.py": f"def test_{name}(): assert '{name}'\n" for name in "ab"}
    made = project({"pytest.ini": None, **files})
    assert made.verify()["selection"]["total"] == 2

    made.write(".covledger.toml", 'suites = [{ folder = "a", name = "first" }, { folder = "b" }]\n')
    assert made.verify()["verdict"] == "tested"

    (repo.path / ".covledger.toml").unlink()
    (repo.path / "b/tests/test_b.py").unlink()
    assert [(each["id"], each["state"]) for each in made.verify()["thin"]] == [("tests/test_b.py::test_b", "gone")]


def test_the_options_cannot_start_a_command_that_was_approved_for_something_else(project):
    made = project(SHELL | {".covledger.toml": '[[suites]]\ncommand = "release"\n'})
    made.host.call("register_test_command", name="release", command="touch released", **APPROVAL)

    assert "no coverage report" in made.verify()["reasons"][0]
    assert not (made.repo.path / "released").exists()


def test_a_command_runs_again_when_a_variable_changes(project):
    made, verdicts = project(SHELL), []
    register(made, 'bash tests/run.sh && [ "$SHOP_MODE" = a ]', junit="junit.xml")
    for mode in "ab":
        made.host.environment = evolve(made.host.environment, admitted={"SHOP_MODE": mode})
        verdicts.append(made.verify()["verdict"])

    assert verdicts == ["tested", "failing"]


def test_a_commands_accepted_failure_covers_nothing(project):
    made = project(SHELL | {".covledger.toml": '[old_failures]\n"fee::five" = "known"\n'})
    register(made, junit="junit.xml")
    made.edit("fee.sh", "echo 5", "echo 6")
    made.edit("tests/fee.sh", ". ./fee.sh", ". ./fee.sh; echo \"<testcase name='other'/>\"")

    answer = made.verify()

    assert (answer["verdict"], "only fee::five" in answer["reasons"][0]) == ("unknown", True)


def test_a_registered_command_gives_any_language_a_verdict(project):
    made = project(SHELL)
    assert "commands register" in made.verify()["reasons"][0]
    register(made, junit="junit.xml")
    answers = [made.verify()]
    for path, old, new in [
        ("fee.sh", "echo 5", "echo $((5))"),
        ("fee.sh", "echo 0", "echo 1"),
        ("fee.sh", "echo 5", "echo 6"),
        ("tests/fee.sh", "name='five'/>", "name='five'><skipped/></testcase><testcase name='six'/>"),
        ("tests/fee.sh", "name='five'/>", "name='five'/><testcase name='six'><skipped/></testcase>"),
    ]:
        made.edit(path, old, new)
        answers.append(made.verify())
        made.undo()

    assert [each["verdict"] for each in answers] == ["tested", "tested", "untested", "failing", "thin", "thin"]
    assert [(each["id"], each["message"]) for each in answers[3]["failures"]] == [("fee::five", "not five")]


def test_a_commands_new_skipped_test_is_thin_with_no_run_of_the_base(project):
    made = project(SHELL)
    register(made, junit="junit.xml")
    made.edit("tests/fee.sh", "name='five'/>", "name='five'/><testcase name='six'><skipped/></testcase>")

    assert [(each["id"], each["state"]) for each in made.verify()["thin"]] == [("six", "skipped")]


def test_a_command_in_a_known_language_raises_no_false_alarm(project):
    command = f"{sys.executable} -m coverage run -m pytest api -m 'not integration' --junitxml=junit.xml"
    made = project(MARKED | {".covledger.toml": '[[suites]]\ncommand = "unit"\n', ".gitignore": ".coverage\n*.pyc\n"})
    register(made, f"{command} && {sys.executable} -m coverage lcov -o lcov.info", junit="junit.xml")
    made.edit("api/rate.py", "return 1\n", "return 1\ndef fee():\n    return 2\n")
    made.edit("api/test_rate.py", "def test_rate", "def test_fee(): assert rate.fee() == 2\ndef test_rate")
    added = made.verify()
    made.edit("api/test_rate.py", "def test_rate", "@pytest.mark.skip\ndef test_tax(): pass\ndef test_rate")

    assert (added["verdict"], added["reasons"], added["thin"]) == ("tested", [], [])
    assert made.verify()["verdict"] == "thin"


def test_a_command_that_says_too_little_is_not_tested(project):
    made = project(SHELL)
    made.edit("fee.sh", "echo 5", "echo $((5))")
    register(made, "bash tests/run.sh && rm junit.xml")
    no_results = [made.verify(), made.verify()]
    register(made, "echo '<testcase name=\"a\"/>' >junit.xml", junit="junit.xml")
    old_report = made.verify()
    register(made, "no-such-runner", junit="junit.xml")
    missing = made.verify()
    register(made, "bash tests/run.sh && ./fee.sh", junit="junit.xml")
    refused = made.verify()
    register(made, junit="junit.xml", more="second.xml")
    half = made.verify()

    assert {each["verdict"] for each in (*no_results, old_report, missing, refused, half)} == {"unknown"}
    assert ("Permission denied" in refused["reasons"][0], "second.xml" in half["reasons"][0]) == (True, True)
    assert "--junit" in no_results[1]["reasons"][0]
    assert "no coverage report" in old_report["reasons"][0]
    assert "no-such-runner" in missing["reasons"][0]
