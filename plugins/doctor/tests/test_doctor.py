import json
import os
import shutil
import signal
import socket

import pytest

from covledger.testing import need

TEST = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): assert 1\n"


def examine(cli, **env):
    """The exit status, and check -> its worst finding."""
    done = cli.run("doctor", "--json", **env)
    order = ["ok", "skipped", "warning", "problem"]
    checks = sorted(json.loads(done.stdout)["checks"], key=lambda each: order.index(each["state"]))
    assert all(each.get("fix") for each in checks if each["state"] in ("warning", "problem"))
    return done.code, {each["check"]: each for each in checks}


@pytest.fixture(autouse=True)
def project(repo):
    repo.commit({".gitignore": "*.info\n.venv\n", "a.py": "one = 1\n", "test_a.py": TEST})


def test_a_sound_installation_passes_and_no_daemon_is_started(cli):
    done = cli.run("doctor")

    assert (done.code, done.stdout.splitlines()[-1]) == (0, "No problem found.")
    checks = [line.split()[1] for line in done.stdout.splitlines()[:-1]]
    assert checks == ["home", "git", "repository", "plugins", "daemon", "port", "stores", "suite", "runner", "coverage"]
    assert cli.run("daemon", "status").code == 1


def test_a_taken_port_a_missing_runner_and_a_misspelt_plugin(cli, repo):
    repo.commit({"web/package.json": '{"scripts": {"test": "jest"}}'})
    with socket.create_server(("127.0.0.1", 0)) as taken:
        disabled = cli.env["COVLEDGER_DISABLE"] + ",graph,typo"
        code, checks = examine(cli, COVLEDGER_PORT=str(taken.getsockname()[1]), COVLEDGER_DISABLE=disabled)

    assert code == 1
    assert (checks["port"]["code"], checks["runner"]["code"]) == ("port-taken", "runner-unavailable")
    assert "typo" in checks["plugins"]["detail"]
    assert checks["stores"]["state"] == "ok"


def test_a_missing_coverage_tool_comes_with_its_install_command(make_host, repo):
    need(shutil.which("node"), "Node.js")
    repo.commit({".gitignore": "node_modules\n", "package.json": '{"scripts": {"test": "vitest"}}'})
    repo.write("node_modules/vitest/package.json", '{"name": "vitest", "version": "4.1.0"}')

    [found] = [each for each in make_host(repo).call("doctor_projects") if each["state"] == "problem"]

    assert (found["check"], found["code"]) == ("coverage", "coverage-unavailable")
    assert "npm install --save-dev @vitest/coverage-v8" in found["fix"]


def test_damage_that_no_query_has_met_is_found(cli, repo, make_host, make_repo):
    host, gone = make_host(repo), make_repo()
    host.call("coverage_import", report_path=repo.lcov({"a.py": {1: 1}}), suite="marked-suite")
    host.call("project_add", repo_path=str(gone.path))
    store = host.context().project.database.path
    host.close()
    shutil.rmtree(gone.path)
    cli.run("evidence", "index")
    assert "covledger forget" in examine(cli)[1]["stores"]["fix"]

    store.write_bytes(store.read_bytes().replace(b"marked-suite", b"marked-suitE"))
    next(cli.home.glob("evidence/*/index.duckdb")).write_bytes(b"junk")
    code, checks = examine(cli)

    assert (code, checks["stores"]["code"], checks["evidence"]["code"]) == (1, "store-damaged", "store-damaged")
    assert "covledger restore" in checks["stores"]["fix"]


@pytest.mark.second_tier
def test_a_daemon_that_differs_or_hangs_is_reported_and_left_alone(cli):
    pid = cli.daemon().pid

    assert examine(cli)[1]["daemon"]["detail"] == f"Running as pid {pid}."
    assert "run_retention is 100" in examine(cli, COVLEDGER_RUN_RETENTION="5")[1]["daemon"]["detail"]
    _, checks = examine(cli, COVLEDGER_DISABLE=cli.env["COVLEDGER_DISABLE"] + ",lcov")
    assert ("only the daemon has lcov" in checks["daemon"]["detail"], checks["stores"]["state"]) == (True, "skipped")
    os.kill(pid, signal.SIGSTOP)
    try:
        code, checks = examine(cli)
    finally:
        os.kill(pid, signal.SIGCONT)
    assert (code, checks["daemon"]["fix"]) == (1, "`covledger daemon stop` ends it.")
    assert cli.daemon().pid == pid


def test_outside_a_repository_no_project_is_looked_for_or_made(cli, repo):
    cli.folder = repo.path.parent

    code, checks = examine(cli)

    assert (code, checks["repository"]["code"], checks["runner"]["state"]) == (0, "no-git", "skipped")
    assert not (cli.home / "projects").exists()


def test_without_git_or_a_home_it_still_answers(cli, tmp_path):
    (tmp_path / "file").touch()

    code, checks = examine(cli, PATH=str(tmp_path), COVLEDGER_HOME=str(tmp_path / "file" / "home"))

    assert (code, checks["git"]["state"], checks["home"]["state"]) == (1, "problem", "problem")


def test_a_store_that_the_list_has_lost_is_named(make_host, repo, make_repo, scratch_home):
    (host := make_host(repo)).call("project_add", repo_path=str(make_repo().path))
    host.close()
    (scratch_home / "common.duckdb").unlink()

    [found] = [each for each in make_host(repo).call("doctor_projects") if each["check"] == "stores"]

    assert (found["state"], "is not in the list of projects" in found["detail"]) == ("warning", True)
