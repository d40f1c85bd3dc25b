"""What each earlier version stored still opens, and gives the answers of the story in make_fixture.py."""

import contextlib
import sqlite3
import tarfile

import duckdb
import pytest

from covledger._settings import load_settings
from covledger.testing import Repo
from covledger_evidence._service import scope_of
from covledger_evidence_api import Evidence
from covledger_testrun_api import Outcomes
from covledger_verify.ledger.store import Ledgers

from .history import counts_in
from .stores import FIXTURES, MADE_IN, formats

ARCHIVES = sorted(FIXTURES.glob("*.tar.xz"))


def move_paths(store, old, new):
    with duckdb.connect(store) as connection:
        columns = "SELECT table_name, column_name FROM duckdb_columns() WHERE data_type = 'VARCHAR' AND NOT internal"
        for table, column in connection.execute(columns).fetchall():
            change = f'"{column}" = replace("{column}", $1, $2) WHERE contains("{column}", $1)'
            connection.execute(f"UPDATE {table} SET {change}", (old, new))


def unpack(archive, folder, home):
    """Only its paths are changed, since a project is known by its repository's."""
    with tarfile.open(archive) as packed:
        packed.extraction_filter = getattr(tarfile, "data_filter", None)  # New in 3.11.4.
        packed.extractall(folder)
    (folder / "home").replace(home)
    repo, (old,) = Repo(folder / "shop", init=False), (home / "projects").iterdir()
    new = old.rename(load_settings().project_folder(str(repo.path)))
    move_paths(new / "coverage.duckdb", str(MADE_IN / "shop"), str(repo.path))
    with duckdb.connect(home / "common.duckdb") as connection:
        connection.execute("UPDATE projects SET id = ?, repo_key = ?", (new.name, str(repo.path)))
    for access in home.glob("evidence/access.sqlite"):
        with contextlib.closing(sqlite3.connect(access)) as connection, connection:
            connection.execute("UPDATE scopes SET root = ?", (bytes(repo.path),))
    return repo


def exported(host, id):
    return host.call("snapshot_export", snapshot_id=id)["text"]


def check_snapshots(host):
    plain, named = (host.call("snapshot_list", suite=suite)[0]["id"] for suite in ("plain", "named"))
    assert counts_in(exported(host, plain)) == {"cart.py": {1: 1, 2: 2**70, 3: 0, 4: 2**70}}
    assert {"FNDA:2,total", "BRH:1", "BRF:2", "DA:5,0"} <= set(exported(host, named).split())
    assert "RATE = 1" in host.reply("source_lines", file_path="cart.py", start=5, end=5, snapshot_id=named).text
    assert "first" in (twins := host.reply("find_duplicate_coverage_tests", snapshot_id=named).text)
    assert "twin" in twins
    assert [each["repo_key"] for each in host.call("project_list")] == [str(host.repo.path)]
    return named


def check_plugins(host):
    context, runs = host.context(), host.call("run_list")
    verified, tested, copied = (run["id"] for run in runs)
    assert [run["status"] for run in runs] == ["failed", "failed", "passed"]
    assert "test_wrong" in host.reply("verify_change", run_id=verified).text
    assert "1 != 2" in host.reply("run_tests", run_id=tested).text
    assert [each.outcome for each in context.service(Outcomes).of_run(tested)] == ["passed", "failed"]
    assert "warned" in host.reply("run_logs", run_id=copied, query="warn").text
    assert "echo copied" in host.reply("command_show", command_ref="copy").text
    ledgers = Ledgers(context.project)
    assert "test_cart.Cart.test_sum" in ledgers.load(ledgers.all()[0]).units

    (composite,) = host.call("composite_list")
    regions = host.call("composite_regions", composite_snapshot_id=composite["id"])["regions"]
    assert (len(regions), [each["start_line"] for each in regions if each["state"] != "covered"]) == (4, [3])
    assert [each["name"] for each in host.call("worktree_list")] == ["mine"]
    compaction = host.call("project_show")["compaction"]
    assert (compaction["compacted_snapshots"], compaction["last_pass"]["status"]) == (2, "completed")
    assert (compaction["compaction_after_days"], compaction["inventory_consistent"]) == (36500, True)

    scope, evidence = scope_of(context), context.service(Evidence)
    assert ([each.body for each in scope.annotations()], scope.state()[1]) == (["Sums the prices."], True)
    assert [row.operation for row in scope.audit()] == ["graph_query"]
    evidence.index(context)
    manifests = evidence.ask(context, "review_list_manifests", {})["data"]["data"]["items"]
    assert ["cart.py"] in [[unit["file_path"] for unit in each["units"]] for each in manifests]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_a_stored_fixture_gives_its_answers(archive, make_host, tmp_path, scratch_home):
    host = make_host(repo := unpack(archive, tmp_path, scratch_home))

    named = check_snapshots(host)

    if archive.name == "1.tar.xz":
        host.call("project_compact", older_than_days=0, all=True)
        check_snapshots(make_host(repo))
        return
    check_plugins(host)
    text, host = exported(host, named), make_host(repo, COVLEDGER_HOME=str(tmp_path / "empty"))
    (tmp_path / "saved").rename(repo.path / "out/saved")
    assert exported(host, host.call("coverage_import", report_path="out/saved")["id"]) == text
    restored = host.reply("store_restore", as_command=True, file=str(tmp_path / "backup"), all=True).envelope["data"]
    assert ([each["snapshots"] for each in restored["projects"]], restored["annotations"]) == ([4], 1)


def test_a_verification_goes_on_from_the_first_releases_store(make_host, tmp_path, scratch_home):
    host = make_host(unpack(FIXTURES / "2.tar.xz", tmp_path, scratch_home))

    answer = host.call("verify_change")

    assert (answer["verdict"], answer["selection"]["reason"]) == ("failing", "the last run was made by covledger 0.1.0")


def test_no_migration_is_edited_and_each_format_has_a_fixture(make_host, repo):
    now = formats(make_host(repo).registry)
    stored = {
        line
        for archive in ARCHIVES
        for line in archive.with_name(f"{archive.name.split('.')[0]}.txt").read_text().splitlines()
    }
    superseded = ("access.sqlite ", "saved-snapshot ", "backup ")

    assert {line for line in stored - now if not line.startswith(superseded)} == set(), "append a migration instead"
    assert now - stored == set(), "run `python -m faults.make_fixture` in tests/"
