"""What holds for every runner, shown with a scripted one and with pytest."""

import json
import shutil
import sys
import types

import attrs
import pytest

from covledger.api import CovledgerError, Runner, hookimpl
from covledger.api.services import Detection, RunnerOption, Setup
from covledger.api.services import TestsRan as Ran
from covledger.testing import wait_until

FINISHED = {"event": "finished"}


def result(id, outcome="passed", **more):
    return {"event": "result", "id": id, "outcome": outcome, **more}


class Script:
    """A runner whose journal and shell command the test dictates."""

    def __init__(self):
        self.jobs, self.events, self.command = [], [result("a"), FINISHED], "true"
        options = (
            RunnerOption(("-x", "--stop"), selects=True),
            RunnerOption(("-k",), "text", selects=True),
            RunnerOption(("--skip",), "path", selects=True),
            RunnerOption(("--most",), "number"),
        )
        runner = Runner(
            "script", "", (".t",), self.detect, self.inspect, self.run, options, project_files=("setup.cfg",)
        )
        self.plugin = types.ModuleType("script")
        self.plugin.covledger_runners = hookimpl(lambda: [runner])

    def detect(self, site):
        return Detection(3, ("setup.cfg exists",)) if (site.folder / "setup.cfg").exists() else None

    def inspect(self, site):
        return Setup("sh (the only one)", ("sh",), {"sh": "1"}, "same")

    def run(self, job):
        self.jobs.append(job)
        for event in self.events:
            job.record(**event)
        exit = job.execute(["sh", "-c", self.command, str(job.scratch), str(job.journal)])
        return Ran(exit, tuple(job.scratch.glob("*.info")))


@pytest.fixture
def script():
    return Script()


@pytest.fixture
def restart(make_host, repo, script):
    repo.commit({"setup.cfg": "", "a.t": "", "sub/b.t": "", "lib.py": "x = 1\n\ny = 2\nz = 3\n", "other.py": "x = 1\n"})
    return lambda **settings: make_host(repo, ["runs", "testrun", "lcov", "snapshots", script.plugin], **settings)


@pytest.fixture
def host(restart):
    return restart()


@pytest.mark.parametrize(
    ("events", "command", "outcome", "said"),
    [
        ([result("a"), result("b", "xfailed"), FINISHED], "true", "passed", "Passed: 1 passed, 1 xfailed"),
        ([result("a", "failed"), FINISHED], "true", "failed", "FAILED a"),
        ([FINISHED], "true", "no_tests", "No tests ran"),
        ([result("a", "skipped", reason="no db"), FINISHED], "true", "no_tests", "Skipped because: no db"),
        ([result("a"), FINISHED], "echo why; exit 3", "error", "status 3, although no test failed.\n  | why"),
        ([result("a"), {"event": "problem", "message": "too low"}, FINISHED], "true", "error", "too low"),
        ([result("a"), {"event": "collection_error", "id": "b.t"}, FINISHED], "true", "error", "CANNOT LOAD b.t"),
        (
            [{"event": "collected", "ids": ["a", "b"]}, result("a"), FINISHED],
            "true",
            "error",
            "1 selected test not run",
        ),
        ([result("a"), {"event": "started", "id": "b"}], "true", "crashed", "Running then: b"),
        ([result("a"), FINISHED], "kill -ABRT $$", "crashed", "killed by SIGABRT"),
        ([], "echo usage >&2; exit 4", "error", "| usage"),
        ([result("a"), FINISHED], 'echo "{" > $1/x.jsonl', "error", "cannot be read"),
        ([result("a"), result("b", "great"), FINISHED], "true", "error", "cannot be read"),
    ],
)
def test_a_pass_needs_a_test_that_ran_and_an_orderly_exit(host, script, events, command, outcome, said):
    script.events, script.command = events, command

    reply = host.reply("run_tests")

    assert (reply.envelope["data"]["outcome"], reply.exit_code == 0) == (outcome, outcome == "passed")
    assert said in reply.text
    assert host.call("run_latest")["status"] == ("passed" if outcome == "passed" else "failed")


def test_a_timeout_names_the_running_test_which_is_then_rerun(host, script):
    script.events = [{"event": "started", "id": "a.t", "part": True}, result("a"), {"event": "started", "id": "b"}]
    script.command = "echo waiting; sleep 100"

    answer = host.call("run_tests", timeout=1)

    assert (answer["outcome"], answer["running_when_stopped"]) == ("timeout", "b")
    assert (answer["finished_before_stop"], answer["output_tail"]) == ({"passed": 1}, "waiting")
    script.events, script.command = [result("b"), FINISHED], "true"
    assert "ended before all its tests had run" in host.reply("rerun_failed").text
    assert script.jobs[-1].tests == ("b",)


@pytest.mark.parametrize("filler", ["word ", "é漢\x07\nab", "\ud800"])
def test_two_failures_take_at_most_two_kilobytes_whatever_they_hold(host, repo, script, filler):
    long = filler * 3000
    frames = [{"file": str(repo.path / "lib.py"), "line": n, "code": long} for n in range(1, 50)]
    causes = [{"message": long, "frames": frames, "phase": long}] * 2
    script.events = [
        result(f"a.t::{n}{filler * 200}", "failed", causes=causes, stdout=long, stderr=long, seconds=9) for n in "12"
    ]
    script.events += [{"event": "note", "message": long}, FINISHED]

    text = host.reply("run_tests").text

    assert len(text.encode()) <= 2000
    assert ("FAILED a.t::1" in text, "FAILED a.t::2" in text, "lib.py:49" in text) == (True, True, True)


def test_only_the_projects_frames_are_shown(host, repo, script):
    files = ["/usr/lib/runner.py", "a.t", ".venv/lib/site-packages/x.py", *["lib.py"] * 9, "node_modules/y.js"]
    frames = [{"file": str(repo.path / file), "line": 3, "function": "f"} for file in files]
    script.events = [result("a", "failed", causes=[{"message": "\x1b[31mboom\x1b[0m", "frames": frames}]), FINISHED]

    [failure] = host.call("run_tests")["failures"]

    assert (failure["message"], failure["location"]) == ("boom", "lib.py:3")
    assert failure["frames"] == [
        {"file": "a.t", "line": 3, "in": "f"},
        {"file": "lib.py", "line": 3, "in": "f", "code": "y = 2"},
    ]


def test_many_failures_are_paged_without_running_again(host, script):
    script.events = [*(result(f"t{n}", "failed", seconds=n) for n in range(30)), FINISHED]

    first = host.reply("run_tests").envelope
    rest = host.call("run_tests", cursor=first["page"]["next_cursor"])

    assert [each["id"] for each in first["data"]["failures"] + rest["failures"]] == [f"t{n}" for n in range(30)]
    assert (len(first["data"]["failures"]), len(script.jobs)) == (20, 1)
    assert first["data"]["slowest"][0] == {"id": "t29", "seconds": 29}


def test_a_long_run_hands_back_its_id_to_go_on_waiting(restart, script, make_repo, tmp_path):
    host = restart(COVLEDGER_RUN_WAIT_SECONDS="1")
    script.command = f"until [ -e {tmp_path}/go ]; do sleep 0.01; done"

    other = make_repo()
    other.commit({"setup.cfg": ""})

    pending = host.call("run_tests", path=str(other.path))

    where = {"run_id": pending["run_id"], "repo_path": str(other.path)}
    assert (pending["outcome"], pending["run_id"] in pending["next"]) == ("running", True)
    assert "1 done, 0 failed" in host.reply("run_review", **where).text
    (tmp_path / "go").touch()
    wait_until(lambda: host.call("run_tests", run_id=pending["run_id"])["outcome"] == "passed")
    assert host.call("run_review", **where)["tests"]["summary"]["passed"] == len(script.jobs) == 1


def test_the_last_run_survives_a_restart_and_other_tools(restart, script):
    host = restart()
    with pytest.raises(CovledgerError, match="No tests have been run"):
        host.call("rerun_failed")
    script.events = [result("a"), result("b", "failed"), {"event": "collection_error", "id": "c.t"}, FINISHED]
    host.call("run_tests", extra_args=["--most", "3"])
    script.events = [result("b"), {"event": "missing", "ids": ["c.t"]}, FINISHED]
    host.call("explain_failure", test_id="b")
    assert script.jobs[-1].options == (("--most", "3"),)
    events, script.events = script.events, [FINISHED]
    host.call("run_tests", extra_args=["-k", "typo"])
    script.events = events
    host = restart()

    again = host.reply("rerun_failed")

    assert (script.jobs[-1].tests, script.jobs[-1].options) == (("b", "c.t"), (("--most", "3"),))
    assert "Gone, so not run: c.t" in again.text
    assert (host.call("rerun_failed")["outcome"], len(script.jobs)) == ("no_tests", 4)


def test_a_test_that_passed_and_failed_on_the_same_sources_is_flaky(host, repo, script):
    def flaky(outcome, **arguments):
        script.events = [result("a", outcome), result("twin"), result("twin", "failed"), FINISHED]
        return host.call("run_tests", **arguments).get("flaky")

    script.command = "date +%N > counter.txt"
    assert [flaky("failed"), flaky("failed"), flaky("passed", extra_args=["-x"])] == [None, None, ["a"]]
    assert host.call("rerun_failed")["flaky"] == ["a"]
    assert flaky("passed", extra_args=["--most=1"]) is None
    for name in ("lib.py", "fixture.json"):
        flaky("failed")
        repo.write(name, "fixed")
        assert flaky("passed") is None
        repo.write(name, "broken again")
    script.command = "date +%N > lib.py"
    assert [flaky("failed"), flaky("passed")] == [None, None]


def test_flags_are_allow_listed(host, script):
    host.call("run_tests", extra_args=["-xkone", "-k", "a or b", "--most=2", "--skip", "sub/../sub"])

    assert script.jobs[0].options == (
        ("--stop", None),
        ("-k", "one"),
        ("-k", "a or b"),
        ("--most", "2"),
        ("--skip", "sub"),
    )
    for words in (["-p", "x"], ["-xp"], ["--stop=1"], ["--sto"], ["a.t"], ["--"]):
        with pytest.raises(CovledgerError, match="script allows: -x/--stop, -k TEXT, --skip PATH, --most NUMBER"):
            host.call("run_tests", extra_args=words)
    for words in (["-k"], ["-k", "-p"], ["-k", "@file"], ["--most", "x"], ["--skip", "/etc"]):
        with pytest.raises(CovledgerError, match=r"cannot take|outside"):
            host.call("run_tests", extra_args=words)
    assert len(script.jobs) == 1


def test_selectors_stay_inside_the_project(host, repo, script, tmp_path):
    (repo.path / "out").symlink_to(tmp_path)
    repo.write("-p.t", "")

    for selector in ("-p", " -p", "@args", "./-p.t", "../x.t", "/etc/passwd", "out/x.t::a", "sub/../../x", "::a"):
        with pytest.raises(CovledgerError, match=r"outside the project|must begin with"):
            host.call("run_tests", selector=selector)
    host.call("run_tests", selector=f"{repo.path}/sub/b.t::x[../y]")
    host.call("run_tests", path="sub", selector=["b.t", "a.t"])
    host.call("run_tests", path=str(repo.path / "sub"))
    assert [job.selectors for job in script.jobs] == [("sub/b.t::x[../y]",), ("sub/b.t", "a.t"), ("sub",)]
    assert {job.site.folder for job in script.jobs} == {repo.path}


def test_dir_confines_the_projects_that_can_be_tested(host, repo, make_repo):
    other = make_repo()
    other.commit({"setup.cfg": ""})
    (repo.path / "link").symlink_to(other.path)
    assert host.reply("run_tests", path=str(other.path)).envelope["context"]["checkout_path"] == str(other.path)

    host.environment = attrs.evolve(host.environment, dirs=(str(repo.path),))

    for tool, path in [("run_tests", str(other.path)), ("detect_runner", "link"), ("list_tests", "..")]:
        with pytest.raises(CovledgerError, match="outside-sandbox"):
            host.call(tool, path=path)
    assert host.call("run_tests")["outcome"] == "passed"


def test_a_folder_without_a_runner_names_the_projects_below_it(host, make_repo):
    top = make_repo()
    top.commit({"packages/api/setup.cfg": ""})

    detected = host.call("detect_runner", path=str(top.path))

    assert (detected["runner"], detected["ready"]) == (None, False)
    with pytest.raises(CovledgerError, match="as path: packages/api"):
        host.call("run_tests", path=str(top.path))
    assert host.call("run_tests", path=str(top.path), selector="packages/api/a.t")["path"] == f"{top.path}/packages/api"


def test_without_git_the_project_is_found_above_the_folder(host, make_repo):
    plain = make_repo(init=False)
    plain.write("setup.cfg", "")
    plain.write("tests/a.t", "")

    assert host.call("run_tests", path=f"{plain.path}/tests")["path"] == str(plain.path)


def test_a_different_failure_is_not_hidden_by_many_alike(host, script):
    alike = [result(f"t{n}", "error", causes=[{"message": "no db"}]) for n in range(300)]
    script.events = [*alike, result("other", "failed", causes=[{"message": "1 != 2"}]), FINISHED]

    assert [each["id"] for each in host.call("run_tests")["failures"][:3]] == ["t0", "other", "t1"]


def test_coverage_is_stored_and_a_part_of_the_suite_is_never_the_latest(host, script):
    report = "SF:lib.py\nDA:1,0\nDA:3,0\nDA:4,1\nBRDA:4,0,0,0\nend_of_record\nSF:other.py\nDA:1,1\nend_of_record\n"
    script.command = f"printf '{report}' > $0/a.info"

    whole = host.call("coverage_summary")
    part = host.call("coverage_summary", selector="a.t", files=["other.py", "nothing.py"])

    assert [(f["path"], f["percent"], f["uncovered"], f["partial"]) for f in whole["files"]] == [
        ("lib.py", 33.3, [[1, 3]], [4]),
        ("other.py", 100, [], []),
    ]
    assert ([f["path"] for f in part["files"]], part["not_measured"], part["scope"]) == (
        ["other.py"],
        ["nothing.py"],
        "subset",
    )
    latest = host.call("snapshot_latest")
    assert (latest["id"], latest["freshness"], whole["percent"]) == (whole["snapshot_id"], "verified", 50)
    script.command = "true"
    assert (host.call("coverage_summary")["outcome"], len(host.call("snapshot_list"))) == ("error", 2)


def test_coverage_of_test_files_alone_is_no_result(host, repo, script):
    repo.commit({"tests/test_lib.py": "x = 1\n"})
    script.command = "printf 'SF:tests/test_lib.py\nDA:1,1\nend_of_record\n' > $0/a.info"

    answer = host.call("coverage_summary")

    assert (answer["outcome"], host.call("snapshot_list")) == ("error", [])
    assert "No source was measured" in answer["problems"][0]


def test_flaky_check_gives_the_pattern_of_fresh_runs(host, script, tmp_path):
    passed, failed = (json.dumps(result("a", outcome)) for outcome in ("passed", "failed"))
    script.events = [FINISHED]
    third = f"echo >> {tmp_path}/n; [ $(wc -l < {tmp_path}/n) = 3 ]"
    script.command = f"if {third}; then echo '{failed}'; else echo '{passed}'; fi > $1/r.jsonl"

    first, second = host.call("flaky_check", test_id="a"), host.call("flaky_check", test_id="a", n=2)

    assert (first["pattern"], first["verdict"], first["failure_rate"], first["outcome"]) == (
        "PPFPP",
        "flaky",
        0.2,
        "failed",
    )
    assert (second["pattern"], second["verdict"], second["flaky"]) == ("PP", "stable_pass", ["a"])
    script.command = "true"
    assert host.call("flaky_check", test_id="a")["verdict"] == "inconclusive"
    script.events = [result("a", "xfailed"), FINISHED]
    assert host.call("flaky_check", test_id="a", n=2)["verdict"] == "stable_fail"


def test_the_command_line_runs_real_tests_and_exits_by_their_outcome(cli, repo):
    quick = {"pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n"}
    repo.commit({"test_a.py": "def test_good(): pass\ndef test_bad(): assert 1 == 2\n", **quick})
    python = ("--python", sys.executable)

    failed, passed = cli.run("test", *python, CI="true"), cli.run("test", "test_a.py", "-k", "good", *python, "--json")

    assert (failed.code, failed.stdout.split(" in ")[0]) == (1, "Failed: 1 failed, 1 passed")
    assert passed.json()["data"]["summary"]["deselected"] == 1
    assert cli.run("test", "-C", str(repo.path), "list", "--filter", "BAD").stdout.endswith("\n  test_a.py::test_bad\n")
    assert cli.run("test", "--", "-p", "x").code == 2
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_the_text_names_the_checkout_while_there_are_several(host, repo, tmp_path):
    def said(tool, **arguments):
        return host.reply(tool, **arguments).text

    assert "Checkout:" not in said("run_tests")
    repo.git("worktree", "add", "--quiet", str(linked := tmp_path.resolve() / "linked"))
    for tool in ("run_tests", "rerun_failed", "list_tests"):
        assert f"\nCheckout: {repo.path}\n" in said(tool)
    assert f"\nCheckout: {linked}\n" in said("run_tests", repo_path=str(linked))
    shutil.rmtree(linked)
    assert "Checkout:" not in said("run_tests")
