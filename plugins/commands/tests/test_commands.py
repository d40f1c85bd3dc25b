import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covledger.api import CovledgerError
from covledger.testing import wait_until
from covledger_commands._shell import with_arguments

APPROVAL = {"human_approved": True, "approved_by": "me", "approval_note": "ok"}
REPORT = {"cov": {"path": "lcov.info", "coverage_format": "lcov"}}


def writes(path="a.py", hits=(1, 0), to="lcov.info"):
    lines = "".join(f"DA:{line},{count}\\n" for line, count in enumerate(hits, 1))
    return f"printf 'SF:{path}\\n{lines}end_of_record\\n' > {to}"


@pytest.fixture
def host(make_host, repo):
    repo.commit({"a.py": "x = 1\n", "b.py": "y = 1\n", "data.txt": "one\n"})
    repo.write("a.py", "x = 1\nz = 2\n")
    return make_host(repo)


def register(host, command, name="unit", **more):
    return host.call("register_test_command", name=name, command=command, **APPROVAL | more)


def run(host, name="unit", **more):
    return host.call("run_test", command_ref=name, wait=True, **more)


def refusal(action, *arguments, **more):
    """Its error, or nothing if it was accepted."""
    try:
        action(*arguments, **more)
    except CovledgerError as error:
        return f"[{error.code}] {error}"
    return ""


def printed(host, name="unit", **more):
    return Path(run(host, name, detailed=True, **more)["stdout_path"]).read_text()


def test_a_run_imports_its_report_and_reviews_the_change(host, repo):
    command = register(host, writes(), artifact_paths=REPORT)
    head = repo.commit({"data.txt": "two\n"})

    reply = host.reply("run_test", command_ref=command["id"], wait=True)

    done = reply.envelope["data"]
    [id] = done["coverage_ingest"]["snapshot_ids"]
    snapshot = host.call("snapshot_show", snapshot_id=id)
    assert done["coverage_ingest"]["status"] == "ingested"
    assert (snapshot["suite"], snapshot["freshness"], snapshot["commit_sha"], snapshot["run_id"]) == (
        "unit",
        "verified",
        head,
        done["id"],
    )
    assert done["coverage_review"]["change"]["changed_code"]["files"] == [{"p": "a.py", "r": [[2, 2, "!"]]}]
    assert "a.py:2 untested" in reply.text
    assert host.call("coverage_review", measurement={"run_id": done["id"]})["measurement"]["id"] == id
    assert host.call("artifact_latest", kind="cov")["snapshot_id"] == id
    repo.write("a.py", "x = 1\nz = 3\n")
    assert host.call("run_review", run_id=done["id"])["coverage_review"]["claim_status"] == "stale"


def test_a_failing_runs_coverage_is_stored_and_marked(host):
    register(host, writes() + "; echo 1 failed; seq 20 >&2; exit 1", artifact_paths=REPORT)

    done = run(host)

    snapshot = host.call("snapshot_latest")
    assert (done["status"], done["output_tail"][:1], snapshot["run_status"]) == ("failed", ["1 failed"], "failed")
    assert "The run that measured this failed" in host.reply("coverage_review").text


@pytest.mark.parametrize(
    ("command", "status", "own", "said"),
    [
        ("true", "stale", "skipped_stale", "this run did not write it"),
        ("rm lcov.info", "failed", "missing", "is missing"),
        ("echo junk > lcov.info", "failed", "failed", "could not be imported"),
        (writes() + "; sleep 100", "partial", "skipped_run_status", "the run was stopped"),
        ("rm lcov.info; mkfifo lcov.info", "failed", "failed", "not a regular file"),
    ],
)
def test_a_report_that_the_run_did_not_finish_is_never_imported(host, repo, command, status, own, said):
    repo.lcov({"a.py": {1: 1, 2: 1}})
    register(host, command, artifact_paths=REPORT)

    done = run(host, timeout_seconds=1 if "sleep" in command else None, detailed=True)

    assert (done["coverage_ingest"]["status"], done["artifact_paths"][0]["ingest_status"]) == (status, own)
    assert said in done["warnings"][0]
    assert host.call("snapshot_list") == []
    with pytest.raises(CovledgerError, match="stored no such snapshot"):
        host.call("coverage_review", measurement={"run_id": done["id"]})


@pytest.mark.parametrize("last", ["x = 1\nz = 3\n", "x = 1\nz = 2\n"])
def test_a_source_edited_during_the_run_is_stale_even_if_put_back(host, repo, tmp_path, last):
    command = f"touch {tmp_path}/began; until [ -e {tmp_path}/go ]; do sleep 0.01; done; {writes()}"
    register(host, command, artifact_paths=REPORT)
    started = host.call("run_test", command_ref="unit")
    wait_until((tmp_path / "began").exists)

    repo.write("a.py", "x = 1\nz = 3\n")
    repo.write("a.py", last)
    (tmp_path / "go").touch()

    assert host.call("run_review", run_id=started["id"], wait=True)["coverage_review"]["claim_status"] == "stale"
    assert run(host)["submission_reused"] is False


def test_several_reports_are_each_a_snapshot_and_together_the_latest(host):
    reports = {name: {"path": f"{name}.info", "coverage_format": "auto"} for name in "ab"}
    register(host, f"{writes(to='a.info')}; {writes('b.py', [1], 'b.info')}", artifact_paths=reports | {"log": "x.log"})

    ingest = run(host)["coverage_ingest"]

    assert (ingest["configured"], ingest["ingested"], len(ingest["snapshot_ids"])) == (2, 2, 2)
    latest = host.call("snapshot_latest")
    assert (latest["id"], latest["file_count"]) == (ingest["combined_snapshot_id"], 2)


def test_a_run_with_arguments_is_a_subset_unless_it_says_otherwise(host):
    register(host, f"true {{{{args}}}}; {writes()}", artifact_paths=REPORT)
    whole = run(host)["coverage_ingest"]["snapshot_ids"]

    run(host, arguments=["-k", "one"])
    assert [host.call("snapshot_latest")["id"]] == whole
    verbose = run(host, arguments=["-v"], execution={"mode": "full"})["coverage_ingest"]["snapshot_ids"]
    assert [host.call("snapshot_latest")["id"]] == verbose


def test_an_unchanged_dirty_tree_reuses_its_run_and_any_change_does_not(host, repo, make_repo):
    inner = make_repo("inner")
    inner.commit({"lib.py": "a = 1\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(inner.path), "vendor")
    (repo.path / "link").symlink_to("a.py")
    repo.commit({".gitignore": "ignored\n", "hidden.txt": "a"})
    repo.git("update-index", "--assume-unchanged", "hidden.txt")
    register(host, f"mkdir -p __pycache__; date +%N > __pycache__/a.pyc; {writes()}", artifact_paths=REPORT)
    first = run(host)
    repo.write("a.py", (repo.path / "a.py").read_text())

    again = run(host)

    assert (again["id"], again["submission_reused"], again["reuse_reason"]) == (first["id"], True, "unchanged_checkout")
    changes = [
        lambda: repo.write("a.py", "x = 1\nz = 9\n"),
        lambda: repo.write("data.txt", "two\n"),
        lambda: repo.write("new.json", "{}"),
        lambda: repo.write("ignored", "x"),
        lambda: repo.write("ignored", "y"),
        lambda: repo.write(".venv/lib/python3/site-packages/pad-1.dist-info/RECORD", ""),
        lambda: repo.write("node_modules/.package-lock.json", "{}"),
        lambda: (repo.path / "b.py").chmod(0o755),
        lambda: (repo.path / "b.py").unlink(),
        lambda: repo.write("vendor/lib.py", "a = 2\n"),
        lambda: repo.write("hidden.txt", "b"),
        lambda: ((repo.path / "link").unlink(), (repo.path / "link").symlink_to("data.txt")),
        lambda: (repo.path / "lcov.info").unlink(),
        lambda: repo.commit({"data.txt": "two\n"}),
        lambda: host.environment.basics.update(PATH=f"/other:{os.environ['PATH']}"),
    ]
    for number, change in enumerate(changes):
        change()
        assert (number, run(host)["submission_reused"], run(host)["submission_reused"]) == (number, False, True)
    assert run(host, reuse_if_unchanged=False)["submission_reused"] is False
    assert run(host, idempotency_key="new")["submission_reused"] is False


@pytest.mark.parametrize("command", ["false", "true"])
def test_a_failure_or_a_run_without_its_required_artifact_is_not_reused(host, command):
    register(host, command, artifact_paths={"junit": {"path": "junit.xml", "required": True}})

    assert run(host)["id"] != run(host)["id"]


def test_an_idempotency_key_gives_the_first_run_of_its_command_and_case(make_host, repo, host):
    register(host, "true")
    register(host, "true", "other")
    first = host.call("run_test", command_ref="unit", idempotency_key="k")

    again = run(host, idempotency_key="k")

    assert (again["id"], again["reuse_reason"]) == (first["id"], "idempotency_key")
    assert run(host, "other", idempotency_key="k")["id"] != first["id"]
    assert run(host, idempotency_key="k", arguments=["x"])["id"] != first["id"]
    assert run(make_host(repo), idempotency_key="k")["id"] == first["id"]
    with pytest.raises(CovledgerError, match="200 bytes"):
        run(make_host(repo), idempotency_key="é" * 101)


def test_arguments_replace_the_placeholder_or_are_appended(host):
    register(host, "bash t.sh -c {{args}} | cat", "script")
    register(host, ": ${#x} $#; printf '[%s]' {{args}} end")
    register(host, "echo \"it's $(echo '#')\" 2>&1 && printf '[%s]' \n", "appended")
    words = ["a b", "", "$(touch x)", "it's", "{{args}}", "-n"]

    assert printed(host, arguments=words) == "".join(f"[{word}]" for word in [*words, "end"])
    assert printed(host) == "[end]"
    assert printed(host, "appended", arguments=words) == "it's #\n" + "".join(f"[{word}]" for word in words)


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.lists(st.text("ab '\"\\$`(){};&|<>#*~=!\n\té", max_size=8), min_size=1, max_size=4))
def test_any_argument_arrives_as_one_plain_word(words):
    command = with_arguments("(printf '%s\\0' {{args}})", "/bin/bash", words)

    assert subprocess.check_output(["/bin/bash", "-c", command]).decode().split("\0")[:-1] == words


BAD_PLACEHOLDERS = [
    'echo "{{args}}"',
    "sh -c 'pytest {{args}}'",
    "echo `echo {{args}}`",
    "echo ${{args}}",
    "echo \\{{args}}",
    "echo $(( {{args}} ))",
    "true # {{args}}",
    "cat <<END\n{{args}}\nEND",
    "true; {{args}}",
    "A=1 {{args}}",
    "eval echo {{args}}",
    "bash -lc {{args}}",
    "echo > {{args}}",
    "timeout 5 bash -c -- {{args}}",
    "2>/dev/null env -i {{args}}",
    "pytest {{ args }}",
    "a {{args}} {{args}}",
]


def test_a_placeholder_where_an_argument_could_become_code_is_refused(host):
    accepted = [each for each in BAD_PLACEHOLDERS if "args" not in refusal(register, host, each)]

    assert accepted == []


BAD_ENDINGS = [
    "pytest # all of them",
    "pytest;",
    "make &&",
    "cat <<E\nx\nE",
    "pytest | tee log",
    "pytest || true",
    "(cd x && pytest)",
    "if a; then b; fi",
    "sh -c 'pytest'",
]


def test_arguments_are_not_appended_where_they_could_become_code(host):
    for command in BAD_ENDINGS:
        register(host, command)
        assert "Appended arguments" in refusal(run, host, arguments=["x\ntouch y"]), command


def test_a_name_means_its_newest_registration(host):
    old, new = register(host, "echo old"), register(host, "echo new")

    assert (printed(host), printed(host, old["id"])) == ("new\n", "old\n")
    assert [each["id"] for each in host.call("command_list")] == [new["id"]]
    assert host.call("command_show", command_ref="unit")["duration_sample_count"] == 1
    assert "command" not in new


def test_a_command_runs_in_the_worktree_that_asks(host, repo, tmp_path):
    repo.commit({"sub/c.py": ""})
    linked = tmp_path.resolve() / "linked"
    repo.git("worktree", "add", "--quiet", str(linked))
    register(host, "pwd", cwd="sub")
    register(host, "pwd", "pinned", cwd=str(linked))

    assert printed(host) == f"{repo.path}/sub\n"
    assert printed(host, repo_path=str(linked)) == f"{linked}/sub\n"
    assert printed(host, "pinned") == f"{linked}\n"
    assert f"\nCheckout: {linked}" in host.reply("run_test", command_ref="pinned", wait=True).text


BAD_REGISTRATIONS = [
    ({"human_approved": False}, "must be true"),
    ({"approved_by": " "}, "not blank"),
    ({"cwd": ".."}, "outside the repository"),
    ({"cwd": "nowhere"}, "not a folder"),
    ({"artifact_paths": {"a": {"path": "x", "coverage_format": "nope"}}}, "unknown-format"),
    ({"artifact_paths": {"a": {"required": True}}}, "artifact_paths.a.path is required"),
    ({"artifact_paths": ["x"]}, "must be an object"),
]


def test_a_bad_registration_is_refused(host):
    for arguments, said in BAD_REGISTRATIONS:
        assert said in refusal(register, host, "true", **arguments)
    assert "command-not-found" in refusal(run, host)


def test_under_confirm_only_a_person_at_the_command_line_releases_a_command(cli, tmp_path):
    cli.env["COVLEDGER_APPROVAL"] = "confirm"
    body = {"name": "unit", "command": f"touch {tmp_path}/ran", **APPROVAL}
    held = cli.http("POST", "/api/commands/register", body).json()["data"]
    forged = json.dumps({"command_ref": "unit", "approving": held["id"]})

    assert held["enabled"] is False
    assert "Only a person" in cli.run("call", "command_approve", forged).stderr
    assert cli.run("commands", "approve", "unit").code == cli.run("commands", "approve", "unit", stdin="n\n").code == 1
    # A client without the setting cannot lift the daemon's.
    assert f"commands approve {held['id']}" in cli.run("commands", "run", "unit", COVLEDGER_APPROVAL="agent").stderr
    assert cli.http("POST", "/api/runs/profiled", {"command_ref": "unit"}).status == 403
    assert not (tmp_path / "ran").exists()

    assert f"$ touch {tmp_path}/ran" in cli.run("commands", "approve", "unit", stdin="y\n").stderr
    assert (cli.run("commands", "run", "unit").code, (tmp_path / "ran").exists()) == (0, True)
    cli.http("POST", "/api/commands/register", body)
    assert cli.run("commands", "run", "unit").code == 2


def test_a_rejected_command_runs_for_nobody_under_any_name_until_it_is_approved(cli):
    def post(path, **body):
        return cli.http("POST", path, body)

    post("/api/commands/register", name="unit", command="true", **APPROVAL)
    assert "Only a person" in cli.run("call", "command_reject", '{"command_ref": "unit"}').stderr
    assert "It was rejected" in cli.run("commands", "reject", "unit").stdout
    again = post("/api/commands/register", name="other", command="true", **APPROVAL).json()["data"]
    refused = [post("/api/runs/profiled", command_ref=name) for name in ("unit", "other")]

    assert (again["enabled"], again["rejected"]) == (False, True)
    assert [(each.status, b"has rejected" in each.body) for each in refused] == [(403, True)] * 2
    cli.run("commands", "approve", "unit", stdin="y\n")
    assert post("/api/runs/profiled", command_ref="unit", wait=True).json()["data"]["status"] == "passed"


def test_the_routes_answer(cli):
    cli.http(
        "POST",
        "/api/commands/register",
        {"name": "unit", "command": "echo hi | tee o", "artifact_paths": {"out": "o"}, **APPROVAL},
    )

    first, second = (
        cli.http("POST", "/api/runs/profiled", {"command_ref": "unit", "wait": True}).json()["data"] for _ in "12"
    )

    def get(path):
        return cli.http("GET", f"/api/{path}").json()["data"]

    assert first["id"] != second["id"]
    assert get("runs/latest?command_ref=unit")["id"] == get("artifacts/latest?kind=out")["run_id"] == second["id"]
    assert get(f"runs/{first['id']}/logs/search?query=hi&query=ho")["match_count"] == 1
    assert (get(f"runs/{first['id']}")["status"], get("runs/queue")) == ("passed", [])
    assert get("commands")[0]["id"] == get("commands/unit")["id"]
    assert cli.http("POST", f"/api/runs/{first['id']}/cancel").status == 400
