"""The caller's variables in a run of pytest: which it depends on, and that their values stay out of sight."""

import os
import sys
import tempfile
import textwrap
import types

import attrs
import pytest

from covledger.api import CovledgerError, Environment, Service, hookimpl
from covledger.api.services import Section
from covledger_runs_api import Ending, Order, Runs
from covledger_testrun_api import Suites

TOKEN = "ghp_Zq7Xk2LmN9pQr4StUv8WxYz1AbCdEf3GhJ56"
BASICS = {"PATH": os.environ["PATH"], "VIRTUAL_ENV": sys.prefix}


class Errand:
    """A kind of run that hands its turn to the test."""

    def __init__(self, project):
        self.project, self.work, self.outcome = project, None, None

    def execute(self, turn):
        context, suites = self.project.context(turn.run.order.checkout_path), self.project.service(Suites)
        try:
            self.outcome = self.work(suites, context, turn, suites.find(context, context.checkout.sources().paths)[0])
        except CovledgerError as error:
            self.outcome = error
        return Ending("passed", 0)

    def describe(self, context, run, detailed):
        return Section(None, ())


@pytest.fixture
def restart(make_host, repo):
    repo.commit({"pytest.ini": "[pytest]\n", ".gitignore": ".env\n*.log\n"})
    plugin = types.ModuleType("errand")
    plugin.covledger_services = hookimpl(lambda: [Service(Errand, Errand)])
    return lambda: make_host(repo, ["runs", "testrun", "pytest", plugin])


@pytest.fixture
def host(restart):
    return restart()


def calling(host, *, typed=True, **variables):
    basics = {**BASICS, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    settings = attrs.evolve(host.context().settings, allow_env=("PYTEST_DISABLE_PLUGIN_AUTOLOAD",))
    host.environment = Environment.here(settings, basics | variables, typed=typed)


def in_a_run(host, work):
    context, root = host.context(), str(host.repo.path)
    errand, runs = context.project.service(Errand), context.project.service(Runs)
    errand.work = work
    order = Order(Service(Errand, Errand).name, "errand", "errand", "", root, root, "{}")
    assert runs.wait(context, runs.submit(order, host.environment)[0].id).error is None
    return errand.outcome


def run_suite(host, **more):
    return in_a_run(host, lambda suites, context, turn, suite: suites.run(context, turn, suite, "run", **more))


def test_a_look_up_by_a_library_stops_every_kind_of_run_with_the_same_words(host, repo, tmp_path):
    (tmp_path / "library.py").write_text("import os\ndef url(): return os.environ.get('DATABASE_URL', 'dev.db')\n")
    test = f"import sys\nsys.path.append({str(tmp_path)!r})\nimport library\ndef test_a(): open(library.url(), 'w')\n"
    repo.commit({"test_a.py": test})
    calling(host, typed=False, DATABASE_URL="scratch.db")

    error, answer = run_suite(host), host.call("run_tests")

    assert (error.code, "--withhold-env DATABASE_URL" in error.remedy) == ("variable-withheld", True)
    assert (answer["outcome"], answer["problems"]) == ("error", [str(error)])
    assert not (repo.path / "dev.db").exists()


def test_results_depend_on_what_was_looked_up_named_or_read_natively_and_on_nothing_else(host, repo):
    test = """
        import os, subprocess, tempfile
        def test_a(monkeypatch, tmp_path):
            monkeypatch.setenv("mine".upper(), "1")
            subprocess.run(["/bin/sh", "-c", ":"], env={**os.environ})
            tempfile.gettempdir(), os.getenv("set".upper()), os.getenv("unset".upper()), os.getenv("editor".upper())
        def never(): return os.environ["NAMED_ONLY"]
    """
    repo.commit({"test_a.py": textwrap.dedent(test)})
    idle = {
        "LANG": "en_GB.UTF-8",
        "USER": "me",
        "TMPDIR": tempfile.gettempdir(),
        "COLUMNS": "80",
        "IDLE": "1",
        "MINE": "0",
    }
    calling(host, SET="1", EDITOR="vi", NAMED_ONLY="1", TZ="UTC", PYTHONHASHSEED="1", SHLVL="2", **idle)

    def work(suites, context, turn, suite):
        looked_up = suites.run(context, turn, suite, "run").looked_up
        return suites.used(context, suite, [*suites.stamps(context, turn), "UNSET"], looked_up)

    wanted = ["EDITOR", "NAMED_ONLY", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTHONHASHSEED", "SET", "TZ", "UNSET"]
    assert in_a_run(host, work) == wanted


def test_stamps_last_over_a_restart_and_follow_the_value(restart):
    def stamps(**variables):
        calling(host := restart(), **variables)
        return in_a_run(host, lambda suites, context, turn, _: suites.stamps(context, turn))

    first, second = stamps(A="1", B="1", SHLVL="1"), stamps(A="1", B="2", SHLVL="2", PATH="/elsewhere")

    assert {name for name, _ in first.items() ^ second.items()} == {"B"}


def test_a_secret_is_in_no_answer_or_file_and_its_tests_can_still_be_chosen(host, restart, repo, scratch_home):
    test = """
        import os, pytest
        TOKEN = os.environ["API_TOKEN"]
        @pytest.mark.parametrize("value", [TOKEN, TOKEN[:20], os.environ["DB_PASSWORD"]])
        def test_a(value):
            assert {"a": [value] * 3} == {"a": value[:-3]}
    """
    repo.commit({"test_a.py": textwrap.dedent(test)})
    calling(host, API_TOKEN=TOKEN, DB_PASSWORD="pä55\\w0rd-Xq9")

    first, again = host.call("run_tests"), host.call("rerun_failed")
    ids = [failure["id"] for failure in again["failures"]]
    explained = host.call("explain_failure", test_id=f"test_a.py::test_a[{TOKEN}]")
    skipping = run_suite(host, skip=ids[1:])

    assert (len(set(ids)), again["summary"]["failed"], explained["summary"]["failed"]) == (3, 3, 1)
    assert ([each.id for each in skipping.results], sorted(skipping.kept)) == (ids[:1], sorted(ids[1:]))
    assert skipping.conceal_id(f"test_a.py::test_a[{TOKEN}]") == "test_a.py::test_a[***API_TOKEN***]"
    restart()
    kept = [file.read_bytes() for file in scratch_home.rglob("*") if file.is_file() and file.suffix != ".pyc"]
    for piece in (TOKEN[:7], TOKEN[12:20], TOKEN[-7:], "w0rd-Xq9"):
        assert not any(piece.encode() in data for data in [*kept, str((first, again, explained)).encode()]), piece


def test_a_fix_in_an_ignored_file_is_no_flakiness_but_noise_and_output_hide_none(host, repo):
    test = "import os\ndef test_a():\n    open(f'{os.getpid()}.log', 'w').close()\n"
    test += "    assert os.path.exists(open('.env').read())\n"
    repo.commit({"test_a.py": test})
    outside = repo.path.parent / "outside"

    def flaky(**noise):
        calling(host, **noise)
        answer = host.call("run_tests")
        return answer["outcome"], answer.get("flaky")

    repo.write(".env", "/")
    assert flaky() == ("passed", None)
    repo.write(".env", str(outside))
    assert flaky(SHLVL="1") == ("failed", None)
    outside.touch()
    assert flaky(SHLVL="2") == ("passed", ["test_a.py::test_a"])
