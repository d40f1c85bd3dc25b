"""A taken port and a deleted repository."""

import shutil
import socket

from covledger.testing import wait_until

from .history import APPROVAL, History


def test_a_taken_port_and_then_a_deleted_repository_cost_nothing(cli, make_host, make_repo, history, tmp_path):
    """One test, since a daemon's start is most of its time."""
    cli.env["COVLEDGER_DISABLE"] = "mcp"
    other = History(make_repo(), files=1)
    for each in (other, history):
        each.store(host := make_host(each.repo))
    project = host.context().project.id
    host.close()

    with socket.create_server(("127.0.0.1", 0)) as stranger:
        cli.env["COVLEDGER_PORT"] = port = str(stranger.getsockname()[1])
        refused = cli.run("snapshots", "list")
    assert refused.code == 2
    assert all(words in refused.stderr for words in ("[port-taken]", port, "COVLEDGER_PORT"))
    assert cli.daemon().port == int(port)
    assert cli.http("GET", "/api/review").status == 200

    shutil.copytree(history.repo.path, tmp_path / "kept")
    shutil.rmtree(history.repo.path)
    unselected = {"x-coverage-mcp-repo": None}
    for path in ("/api/review", "/api/snapshots", "/api/context", f"/api/projects/{project}"):
        error = cli.http("GET", path).json()
        assert (error["code"], "deleted or moved" in error["cause"]) == ("no-repository", True)
        assert "covledger forget" in error["remedy"]
    listed = cli.http("GET", "/api/projects", headers=unselected).json()["data"]
    assert [each.get("missing") for each in listed] == [None, True]
    assert cli.http("GET", "/", headers=unselected).body.count(b"deleted or moved") == 1
    assert b"has been deleted or moved" in cli.http("GET", f"/p/{project}/change", headers=unselected).body
    assert cli.http("GET", "/api/review", headers={"x-coverage-mcp-repo": str(other.repo.path)}).status == 200
    assert not history.repo.path.exists()

    (tmp_path / "kept").rename(history.repo.path)
    assert [each["id"] for each in cli.http("GET", "/api/snapshots").json()["data"]] == list(history.acknowledged)


def test_runs_end_with_the_cause_when_their_repository_goes(make_host, history, tmp_path):
    repo, host = history.repo, make_host(history.repo, COVLEDGER_RUN_CONCURRENCY="1")
    history.store(host)
    command = f"touch {tmp_path}/begun; while [ -d {repo.path} ]; do sleep .01; done"
    report = {"lcov": {"path": "new.info", "coverage_format": "lcov"}}
    host.call("register_test_command", name="job", command=command, artifact_paths=report, **APPROVAL)
    runs = [host.call("run_test", command_ref="job", reuse_if_unchanged=False)["id"] for _ in range(2)]
    project = host.context().project
    wait_until((tmp_path / "begun").exists)

    shutil.copytree(repo.path, tmp_path / "kept")
    shutil.rmtree(repo.path)
    wait_until(lambda: not project.busy)
    assert not repo.path.exists()
    (tmp_path / "kept").rename(repo.path)

    ended = [host.call("run_review", run_id=id, detailed=True) for id in runs]
    assert [(run["status"], "deleted or moved" in (run["error"] or "")) for run in ended] == [("failed", True)] * 2
    history.store(host)
    history.check(host)
