import os
import signal
import time
from pathlib import Path

import attrs
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covledger.api import CovledgerError, Environment
from covledger.testing import is_alive, wait_until
from covledger_runs._capture import Capture
from covledger_runs._secrets.concealing import Concealer


@pytest.fixture
def host(make_host, repo):
    repo.commit({"a.py": "x = 1\n"})
    return make_host(repo)


def start(host, command, name="job", artifacts=None, **arguments):
    approval = {"human_approved": True, "approved_by": "me", "approval_note": "ok"}
    host.call("register_test_command", name=name, command=command, artifact_paths=artifacts, **approval)
    return host.call("run_test", command_ref=name, **arguments)


def ended(host, run):
    return host.call("run_review", run_id=run["id"], wait=True, detailed=True)


def status(host, run):
    return host.call("run_review", run_id=run["id"])["status"]


def family(file):
    """A command with a child, a child in its own session, and an orphan in its own session with no environment."""
    note = f"echo $$ >> {file}; exec sleep 100"
    return (
        f"sh -c '{note}' & setsid sh -c '{note}' & (setsid env -i /bin/sh -c '{note}' &); "
        f"until [ $(cat {file} | wc -l) = 3 ]; do sleep 0.01; done; echo $$ >> {file}"
    )


def members(file):
    wait_until(lambda: file.exists() and len(file.read_text().split()) == 4)
    return [int(pid) for pid in file.read_text().split()]


@pytest.mark.parametrize(
    ("command", "expected"),
    [("true", ("passed", 0)), ("exit 3", ("failed", 3)), ("kill -SEGV $$", ("failed", -11)), ("read x", ("failed", 1))],
)
def test_a_run_ends_as_its_command_did_and_has_no_input(host, command, expected):
    run = start(host, command, wait=True)

    assert (run["status"], run["exit_code"]) == expected
    assert (run["terminal"], run["poll_after_ms"]) == (True, None)
    assert host.reply("run_review", run_id=run["id"], wait=True).exit_code == (expected[0] != "passed")


@pytest.mark.parametrize("end", ["passed", "timeout", "cancelled", "interrupted"])
def test_no_process_outlives_a_run(make_host, repo, host, tmp_path, end):
    file = tmp_path / "pids"
    run = start(host, family(file) + "; sleep 100" * (end != "passed"), timeout_seconds=2 if end == "timeout" else None)
    pids = members(file)

    if end == "cancelled":
        cancelled = host.call("cancel_run", run_id=run["id"])
        assert (cancelled["status"], cancelled["cancellation_requested"]) == ("cancelled", True)
    elif end == "interrupted":
        host = make_host(repo)

    assert ended(host, run)["status"] == end
    assert [pid for pid in pids if is_alive(pid)] == []


def test_a_run_whose_keeper_is_killed_fails_and_is_cleared_away(host, tmp_path):
    run = start(host, f"setsid sleep 100 & echo $! $PPID > {tmp_path}/pids; sleep 100")
    wait_until(lambda: (tmp_path / "pids").exists() and (tmp_path / "pids").read_text())
    sleeper, keeper = map(int, (tmp_path / "pids").read_text().split())

    os.kill(keeper, signal.SIGKILL)

    assert ended(host, run)["status"] == "failed"
    wait_until(lambda: not is_alive(sleeper), 5)


def test_the_limit_is_shared_by_all_projects_and_the_queue_is_first_come(make_host, repo, make_repo, tmp_path):
    host, other = make_host(repo, COVLEDGER_RUN_CONCURRENCY="1"), {"repo_path": str(make_repo().path)}
    first = start(host, f"until [ -e {tmp_path}/go ]; do sleep 0.01; done; echo 1 >> {tmp_path}/order")
    approval = {"human_approved": True, "approved_by": "me", "approval_note": "ok"}
    host.call("register_test_command", name="far", command=f"echo 2 >> {tmp_path}/order", **approval, **other)
    second = host.call("run_test", command_ref="far", **other)
    dropped, last = (start(host, f"echo {n} >> {tmp_path}/order") for n in (3, 4))
    wait_until(lambda: status(host, first) == "running")

    assert (second["status"], second["queue_position"]) == ("queued", 1)
    assert [(run["status"], run["queue_position"]) for run in host.call("run_queue")] == [
        ("running", None),
        ("queued", 1),
        ("queued", 2),
    ]
    assert host.call("cancel_run", run_id=dropped["id"])["status"] == "cancelled"
    (tmp_path / "go").touch()
    assert ended(host, last)["status"] == "passed"
    assert (tmp_path / "order").read_text().split() == ["1", "2", "4"]


def test_runs_that_write_the_same_artifact_take_turns(host, tmp_path):
    command = f"mkdir {tmp_path}/held && sleep 0.2 && rmdir {tmp_path}/held"

    runs = [start(host, command, name, {"log": "out.txt"}) for name in "abc"]

    assert [ended(host, run)["status"] for run in runs] == ["passed"] * 3


def test_a_restart_interrupts_what_ran_and_starts_what_waited(make_host, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "correct horse")
    host = make_host(repo, COVLEDGER_RUN_CONCURRENCY="1")
    running, waiting = start(host, "sleep 100"), start(host, f"echo $PATH > {tmp_path}/path")
    plain, host.environment = host.environment, make_environment(host, allow_env=("DB_PASSWORD",))
    needy = start(host, f"touch {tmp_path}/needy")
    wait_until(lambda: status(host, running) == "running")
    monkeypatch.setenv("PATH", f"/elsewhere:{os.environ['PATH']}")

    host = make_host(repo)

    wait_until(lambda: (tmp_path / "path").exists())
    assert [ended(host, run)["status"] for run in (running, waiting, needy)] == ["interrupted", "passed", "interrupted"]
    assert (tmp_path / "path").read_text().strip() == plain.basics["PATH"]
    assert "never stored" in ended(host, needy)["error"]
    assert not (tmp_path / "needy").exists()


def make_environment(host, **changes):
    return type(host.environment).here(attrs.evolve(host.context().settings, **changes))


def test_an_allowed_secret_reaches_the_run_and_is_stored_nowhere(make_host, repo, monkeypatch, scratch_home):
    monkeypatch.chdir(repo.path)
    repo.write("pg/setup.sql", "")
    monkeypatch.setenv("DATABASE", "pg://me:s3cr3t-word@db")
    host = make_host(repo, COVLEDGER_ALLOW_ENV="DATABASE")

    run = start(host, 'echo "${#DATABASE} $DATABASE"; echo $DATABASE >&2; false', wait=True)

    assert run["output_tail"] == ["22 ***", "***"]
    make_host(repo)
    assert [file for file in scratch_home.rglob("*") if file.is_file() and b"s3cr3t" in file.read_bytes()] == []


def test_a_wait_ends_with_the_run_or_with_the_callers_patience(make_host, repo):
    host = make_host(repo, COVLEDGER_RUN_WAIT_SECONDS="1")

    reply = host.reply("run_review", run_id=start(host, "sleep 100", wait=True)["id"], wait=True)

    assert (reply.envelope["data"]["status"], reply.envelope["data"]["poll_after_ms"]) == ("running", 1000)
    assert f'run_review {{"run_id": "{reply.envelope["data"]["id"]}", "wait": true}}' in reply.text


def test_only_the_newest_runs_of_a_command_are_kept_with_their_logs(make_host, repo):
    host = make_host(repo, COVLEDGER_RUN_RETENTION="2")
    other, first = start(host, "true", "other", wait=True), start(host, "echo hi", wait=True, detailed=True)

    later = [host.call("run_test", command_ref="job", wait=True, reuse_if_unchanged=False) for _ in range(2)]

    assert [run["id"] for run in host.call("run_list")] == [later[1]["id"], later[0]["id"], other["id"]]
    assert not Path(first["stdout_path"]).parent.exists()
    assert host.call("run_latest", command_ref="other")["id"] == other["id"]
    with pytest.raises(CovledgerError, match="run-not-found"):
        status(host, first)


def test_a_hundred_megabytes_of_output_leave_their_start_and_end(make_host, repo):
    host, memory = make_host(repo, COVLEDGER_RUN_LOG_MAX_BYTES="100000"), psutil.Process().memory_info().rss

    run = start(host, "echo first; yes filler | head -c 100000000; echo; echo last", wait=True, detailed=True)

    assert (run["status"], run["truncated"], run["parsed_summary"]["truncated"]) == ("passed", True, True)
    assert 90_000 < Path(run["stdout_path"]).stat().st_size <= 100_000
    found = host.reply("run_review", run_id=run["id"], view="logs", query=["first", "last"], context_lines=0)
    assert [match["text"] for match in found.envelope["data"]["matches"]] == ["first", "last"]
    assert "not kept" in found.text
    assert psutil.Process().memory_info().rss - memory < 80 << 20


def test_logs_are_searched_for_literal_text(host):
    run = start(
        host, r"printf 'a\n\033[31mFAILED x.*y\033[0m\nb\nfailed z\n'; echo Failed >&2", wait=True, detailed=True
    )

    def search(query, **more):
        return host.call("run_review", run_id=run["id"], view="logs", query=query, **more)

    assert search("x.*y", context_lines=1)["matches"] == [
        {
            "stream": "stdout",
            "line_number": 2,
            "text": "FAILED x.*y",
            "context": [{"line_number": n, "text": text} for n, text in enumerate(["a", "FAILED x.*y", "b"], 1)],
        }
    ]
    assert [(m["stream"], m["line_number"]) for m in search("failed")["matches"]] == [
        ("stdout", 2),
        ("stdout", 4),
        ("stderr", 1),
    ]
    assert search("F.*D")["match_count"] == 0
    assert search("failed", case_sensitive=True)["match_count"] == search("failed", stream="stderr")["match_count"] == 1
    assert (search("failed", max_matches=1)["match_count"], len(search("failed", max_matches=1)["matches"])) == (3, 1)
    assert run["parsed_summary"]["counters"] == {"passed": 0, "failed": 3, "error": 0, "warning": 0}


def test_a_running_commands_log_can_be_read(host):
    run = start(host, "echo started; sleep 100")

    wait_until(lambda: host.call("run_review", run_id=run["id"], view="logs", query="started")["match_count"] == 1)
    assert status(host, run) == "running"


def test_bad_requests_are_refused(host):
    run = start(host, "true", wait=True)

    for operation, arguments, said in [
        ("cancel_run", {"run_id": run["id"]}, "has ended already, as passed"),
        ("cancel_run", {"run_id": "nope"}, "run-not-found"),
        ("run_review", {"run_id": run["id"], "view": "logs"}, "query"),
        ("run_review", {"run_id": run["id"], "view": "logs", "query": [" "]}, "not blank"),
        ("run_review", {"run_id": run["id"], "view": "logs", "query": 3}, "must be a string"),
    ]:
        with pytest.raises(CovledgerError, match=said):
            host.call(operation, **arguments)


def test_a_run_that_cannot_start_is_failed_with_the_reason(host, repo):
    approval = {"human_approved": True, "approved_by": "me", "approval_note": "ok"}
    host.call("register_test_command", name="odd", command="true", shell="/no/shell", **approval)

    run = host.call("run_test", command_ref="odd", wait=True)

    assert (run["status"], run["exit_code"]) == ("failed", None)
    assert "/no/shell is not a program" in run["error"]


def test_the_context_shows_ten_active_runs_and_says_that_there_are_more(make_host, repo):
    host = make_host(repo, COVLEDGER_RUN_CONCURRENCY="1")
    runs = [start(host, "sleep 100", f"job{n}") for n in range(11)]

    reply = host.reply("project_context")

    context = reply.envelope["data"]
    assert [run["id"] for run in context["active_runs"]] == [run["id"] for run in runs[:10]]
    assert (context["active_runs_truncated"], context["latest_run"]["id"]) == (True, runs[-1]["id"])
    assert (context["project"]["command_count"], context["project"]["run_count"], len(context["commands"])) == (
        11,
        11,
        8,
    )
    assert len(host.call("project_context", cursor=reply.envelope["page"]["next_cursor"])["commands"]) == 3


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from([b"secret-value", b"secret", b"-value", b"s", b"x" * 300, b"\n"]), max_size=30),
    st.integers(1, 400),
)
def test_a_capture_is_the_same_however_its_stream_is_cut(tmp_path_factory, pieces, step):
    stream, file = b"".join(pieces), tmp_path_factory.getbasetemp() / f"capture{time.time_ns()}"
    concealer = Concealer(Environment({}, secrets=("secret-value",)))
    capture, clean = Capture(file, 1024, concealer), stream.replace(b"secret-value", b"***")

    for at in range(0, len(stream), step):
        capture.write(stream[at : at + step])
    capture.close()

    kept = file.read_bytes()
    assert capture.truncated == (len(clean) > 1024)
    assert len(kept) <= 1024
    assert (kept[:150], kept[-700:]) == (clean[:150], clean[-700:])
    assert capture.truncated or kept == clean


def test_the_output_is_read_whole_a_stretch_at_a_time(cli):
    cli.run("commands", "register", "job", "seq 1500; echo wrong >&2")
    id = cli.http("POST", "/api/runs/profiled", {"command_ref": "job", "wait": True}).json()["data"]["id"]

    first = cli.http("GET", f"/api/runs/{id}/logs/lines?start=1").json()["data"]
    *rest, note = cli.run("runs", "output", id, "--start", str(first["next_start"])).stdout.splitlines()

    assert [each["text"] for each in first["lines"]] + rest == [*map(str, range(1, 1501)), "wrong"]
    assert note.startswith("These are 501 of 1501 lines")


def test_the_output_of_a_run_that_has_outgrown_its_log_is_followed_to_its_last_line(host):
    run = start(host, "head -c 12000000 /dev/zero | tr '\\0' x | fold -w 3000; echo; echo last; sleep 100")

    def last():
        return [each["text"] for each in host.call("run_log_lines", run_id=run["id"])["lines"][-1:]]

    wait_until(lambda: last() == ["last"])
    assert status(host, run) == "running"
    host.call("cancel_run", run_id=run["id"])
    assert (last(), host.call("run_log_lines", run_id=run["id"])["truncated"]) == (["last"], True)
