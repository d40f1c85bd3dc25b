import duckdb
import pytest

from covledger.api import CovledgerError
from covledger.testing import wait_until
from covledger_compaction_api import Compaction

OFF = {"COVLEDGER_COMPACTION_ENABLED": "false"}
NAMES = ("compaction_enabled", "compaction_after_days", "compaction_interval_seconds", "compaction_batch_size")


def health(host):
    return host.call("project_show")["compaction"]


def policy(host):
    return tuple(map(health(host).get, NAMES))


@pytest.fixture
def report(repo):
    repo.commit({"a.py": "x = 1\n"})
    return lambda hits: repo.lcov({"a.py": {1: hits}})


def test_a_project_keeps_the_defaults_that_it_began_with(make_host, make_repo, repo, report, scratch_home):
    make_host(repo).call("coverage_import", report_path=report(1))
    (scratch_home / "config.toml").write_text("compaction_enabled = false\ncompaction_batch_size = 7\n")
    later = {"COVERAGE_MCP_COMPACTION_AFTER_DAYS": "14", "COVLEDGER_COMPACTION_INTERVAL_SECONDS": "900"}

    assert policy(make_host(repo, **later)) == (True, 30, 3600, 100)
    assert policy(make_host(make_repo(), **later)) == (False, 14, 900, 7)
    with pytest.raises(CovledgerError, match="from 1 to 36500"):
        make_host(repo, COVLEDGER_COMPACTION_AFTER_DAYS="0")


def test_a_wrong_policy_changes_nothing(make_host, repo):
    host = make_host(repo)
    host.call("project_add", repo_path=str(repo.path), compaction_after_days=5, compaction={"compaction_batch_size": 2})
    for wrong in (
        {"compaction_after_days": 0},
        {"compaction_after_days": 36501},
        {"compaction_interval_seconds": 86401},
        {"compaction": {"compaction_batch_size": 10001}},
        {"compaction_batch_size": 3, "compaction": {"compaction_batch_size": 4}},
        {"compaction_after_days": "9"},
        {"project_id": "0123456789ab"},
    ):
        with pytest.raises(CovledgerError, match=r"invalid-argument|project-not-found"):
            host.call("project_update", compaction_enabled=False, **wrong)

    assert policy(make_host(repo)) == (True, 5, 3600, 2)


def test_a_pass_takes_the_oldest_batch_and_never_a_protected_base(make_host, repo, report, store_aged):
    host = make_host(repo, **OFF, COVLEDGER_COMPACTION_BATCH_SIZE="2")
    store_aged(host, report(1), 400, retention="incremental_base")
    ids = [store_aged(host, report(days), days) for days in (31, 90, 60, 29)]
    snapshots = host.context().project.snapshots

    def compacted(**arguments):
        remaining = host.call("project_compact", **arguments)["remaining_snapshots"]
        return [snapshots.is_compacted(snapshots.get(id)) for id in ids], remaining

    assert host.call("project_context")["project"]["compaction"]["eligible_snapshots"] == 3
    assert compacted() == ([False, True, True, False], 1)
    assert compacted(all=True) == ([True, True, True, False], 0)
    assert compacted(older_than_days=0) == ([True] * 4, 0)
    counts = [health(host)[f"{kind}_snapshots"] for kind in ("compacted", "relational", "protected", "eligible")]
    assert counts == [4, 1, 1, 0]
    assert health(host)["compaction_after_days"] == 30


def test_the_worker_follows_the_policy_and_leaves_a_file_with_little_to_return(make_host, repo, report, store_aged):
    host = make_host(repo, **OFF)
    for hits in range(3):
        store_aged(host, report(hits), 40)
    project = host.context().project
    service, inode = project.service(Compaction), project.database.path.stat().st_ino
    service.tick()
    assert health(host)["last_pass"] is None

    host.call("project_update", compaction_enabled=True, compaction_batch_size=2)
    wait_until(lambda: health(host)["last_pass"])
    service.tick()
    assert (health(host)["compacted_snapshots"], health(host)["last_pass"]["trigger"]) == (2, "background")

    host.call("project_update", compaction_interval_seconds=1)
    wait_until(lambda: health(host)["last_pass"]["compacted_snapshots"] == 1)
    assert project.database.path.stat().st_ino == inode


def test_the_worker_returns_space_that_is_worth_it(make_host, repo, drift, store_aged):
    host = make_host(repo, **OFF)
    for _ in range(12):
        store_aged(host, drift(), 40)
    host = make_host(repo)
    host.call("project_update", compaction_enabled=True)

    wait_until(lambda: health(host)["last_pass"])
    assert health(host)["last_pass"]["rewritten"]
    assert health(host)["saved_bytes"] > 0


@pytest.mark.parametrize("damage", ["DELETE FROM packs", "DELETE FROM snapshot_files", "DELETE FROM snapshots"])
def test_a_damaged_store_is_called_inconsistent(make_host, repo, report, store_aged, damage):
    host = make_host(repo, **OFF)
    store_aged(host, report(1), 40)
    host.call("project_compact")
    assert health(host)["inventory_consistent"]
    path = host.context().project.database.path
    make_host(repo, [])
    with duckdb.connect(path) as connection:
        connection.execute(damage)

    host = make_host(repo)
    assert not health(host)["inventory_consistent"]
    assert "The store is inconsistent" in host.reply("project_show").text
    if "packs" in damage:
        with pytest.raises(CovledgerError, match="store-damaged"):
            host.call("snapshot_export")


def test_without_the_plugin_a_policy_is_refused_and_the_context_has_none(make_host, repo):
    host = make_host(repo, ["snapshots"])

    assert "compaction" not in host.call("project_add", repo_path=str(repo.path))
    with pytest.raises(CovledgerError, match="plugin-unavailable"):
        host.call("project_add", repo_path=str(repo.path), compaction_after_days=3)


def test_the_routes_and_commands(cli, repo, report):
    made = cli.http("POST", "/api/projects", {"repo_path": str(repo.path), "compaction_after_days": 9}).json()["data"]
    route, anonymous = f"/api/projects/{made['id']}", {"x-coverage-mcp-repo": None}
    cli.http("POST", "/api/ingest", {"report_path": report(1)})

    assert cli.http("PATCH", route, {"compaction": {"compaction_batch_size": 5}}, anonymous).status == 200
    assert "is off: snapshots older than 9 days, up to 5 every" in cli.run("compaction", "--disable").stdout
    assert cli.http("POST", "/api/projects/project/compact").json()["data"]["compacted_snapshots"] == 0
    assert cli.run("compact", "--older-than-days", "0").stdout.startswith("1 snapshot compacted")
    assert cli.http("GET", route, headers=anonymous).json()["data"]["compaction"]["compacted_snapshots"] == 1
