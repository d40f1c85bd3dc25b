import os
import time

import pytest

from covledger.api import CovledgerError

TWO = "x = 1\ny = 2\n"


@pytest.fixture
def host(make_host, repo):
    repo.commit({"a.py": TWO, "b.py": TWO})
    return make_host(repo)


def store(host, files=None, **arguments):
    return host.call("coverage_import", report_path=host.repo.lcov(files or {"a.py": {1: 1, 2: 0}}), **arguments)


def freshness(host, **arguments):
    snapshot = host.call("coverage_import", report_path="lcov.info", **arguments)
    return {file["file_path"]: file["freshness"] for file in host.call("snapshot_files", snapshot_id=snapshot["id"])}


def test_an_import_records_where_and_what_it_measured(host, repo):
    reply = host.reply("coverage_import", report_path=repo.lcov({"a.py": {1: 1, 2: 0}}), suite="unit", base_ref="main")

    head = repo.git("rev-parse", "HEAD")
    assert reply.envelope["context"] == {
        "repo_key": str(repo.path),
        "checkout_path": str(repo.path),
        "suite": "unit",
        "schema_revision": 16,
    }
    wanted = {
        "branch": "main",
        "commit_sha": head,
        "format": "lcov",
        "base_ref": "main",
        "line_rate": 0.5,
        "warnings": [],
    }
    assert reply.envelope["data"].items() >= wanted.items()
    assert "lines 1/2 (50.0%)" in reply.text
    assert repo.git("status", "--porcelain", "--ignored") == "?? lcov.info"


@pytest.mark.parametrize(
    "path", ["../outside.info", "sub/../lcov.info", "/etc/hostname", "C:\\lcov.info", "link.info", "up/outside.info"]
)
def test_a_report_path_cannot_leave_the_repository(host, repo, tmp_path, path):
    (tmp_path / "outside.info").write_text("SF:a.py\nDA:1,1\nend_of_record\n")
    (repo.path / "link.info").symlink_to(tmp_path / "outside.info")
    (repo.path / "up").symlink_to(tmp_path)

    with pytest.raises(CovledgerError, match="path-outside-repository"):
        host.call("coverage_import", report_path=path)


def test_a_source_modified_after_the_report_is_stale_whether_or_not_it_was_then_committed(host, repo):
    repo.write("b.py", TWO + "z = 3\n")
    repo.lcov({"a.py": {1: 1}, "b.py": {1: 1}})
    assert freshness(host) == {"a.py": "assumed", "b.py": "assumed"}

    repo.write("a.py", "z = 0\n" + TWO)
    assert freshness(host) == {"a.py": "stale", "b.py": "assumed"}
    repo.commit()
    assert freshness(host) == {"a.py": "stale", "b.py": "assumed"}


def test_a_source_that_was_only_checked_out_after_the_report_is_not_stale(host, repo):
    repo.lcov({"a.py": {1: 1}})
    written = (repo.path / "lcov.info").stat().st_mtime
    os.utime(repo.path / "lcov.info", (written + 5, written + 5))
    os.utime(repo.path / "a.py", (written + 9, written + 9))

    assert freshness(host) == {"a.py": "assumed"}


def test_a_declared_commit_outranks_times_and_does_not_displace_heads_snapshot(host, repo):
    old = repo.git("rev-parse", "HEAD")
    repo.commit({"a.py": "x = 1\n"})
    current = store(host, {"a.py": {1: 1}})

    baseline = store(host, commit_sha=old[:8])

    assert (baseline["commit_sha"], baseline["freshness"], baseline["total_lines"]) == (old, "declared", 2)
    assert host.call("project_context")["project"]["latest_snapshot_id"] == current["id"]
    with pytest.raises(CovledgerError, match="unknown-ref"):
        store(host, commit_sha="0badc0de")


def test_the_context_says_not_measured_then_fresh_then_stale(host, repo):
    def project():
        return host.call("project_context")["project"]

    assert (project()["freshness"], project()["line_rate"]) == ("not_measured", None)
    store(host)
    assert (project()["freshness"], project()["line_rate"], project()["snapshot_count"]) == ("assumed", 0.5, 1)
    repo.write("a.py", "changed\n")
    assert project()["freshness"] == "stale"
    assert "stale for a.py" in host.reply("project_context").text


def test_a_subset_never_becomes_the_latest(host):
    full = store(host)

    assert store(host, execution={"mode": "incremental"})["scope"] == "subset"
    assert (
        host.call("snapshot_latest")["id"]
        == host.call("project_context")["project"]["latest_snapshot_id"]
        == full["id"]
    )


def test_worktrees_share_a_store_and_keep_their_latest_apart(host, repo, tmp_path):
    linked = tmp_path / "linked"
    repo.git("worktree", "add", "-b", "feature", str(linked))
    ours = store(host)
    (linked / "lcov.info").write_text("SF:b.py\nDA:1,1\nend_of_record\n")

    theirs = host.reply("coverage_import", report_path="lcov.info", repo_path=str(linked)).envelope

    assert (theirs["context"]["repo_key"], theirs["context"]["checkout_path"]) == (str(repo.path), str(linked))
    assert [each["id"] for each in host.call("snapshot_list")] == [theirs["data"]["id"], ours["id"]]
    assert host.call("snapshot_latest")["id"] == ours["id"]
    assert len(host.call("project_list")) == 1


def test_import_works_without_git_and_on_a_detached_head(make_host, make_repo, host, repo):
    repo.git("checkout", "--detach")
    assert store(host)["branch"] is None

    plain = make_repo(init=False)
    plain.write("a.py", TWO)
    host = make_host(plain)
    assert store(host).items() >= {"commit_sha": None, "total_lines": 2}.items()
    plain.write("a.py", "other\n")
    assert host.call("project_context")["project"]["freshness"] == "stale"


def test_a_project_is_found_by_its_id(host, make_repo):
    added = host.call("project_add", repo_path=str(make_repo().path))

    assert host.reply("project_show", project_id=added["id"]).envelope["context"]["repo_key"] == added["repo_key"]
    assert host.call("project_show")["id"] != added["id"]
    with pytest.raises(CovledgerError, match="project-not-found"):
        host.call("project_show", project_id="/etc")


def test_an_export_has_repository_paths_and_reads_back_the_same(host, repo):
    records = "FN:1,f\nFN:2,f\nFNDA:3,f\nFNDA:0,f\nBRDA:1,0,left,3\nBRDA:1,0,right,0\nBRDA:2,0,0,-\nDA:1,3\nDA:2,0\n"
    first = host.call(
        "coverage_import",
        report_path=repo.write("ci.info", f"SF:/ci/a.py\n{records}end_of_record\nSF:/ci/b.py\nend_of_record\n"),
    )

    text = host.call("snapshot_export")["text"]
    second = host.call("coverage_import", report_path=repo.write("back.info", text))

    assert text.startswith("SF:a.py\n")
    assert {k: v for k, v in second.items() if k.startswith(("total", "covered", "warn"))}.items() <= first.items()
    repo.write("a.py", "changed\n")
    assert "stale for a.py" in host.reply("snapshot_export").text


def test_the_command_finds_the_newest_usual_report_or_takes_any_file(cli, repo, tmp_path):
    cli.env["CI"] = "true"
    repo.commit({"a.py": TWO})
    assert "no report under a usual name (lcov.info" in cli.run("import").stderr
    repo.lcov({"a.py": {1: 0}})
    repo.lcov({"a.py": {1: 1}}, "coverage/lcov.info")
    (tmp_path / "shard.info").write_text("SF:a.py\nDA:2,1\nend_of_record\n")

    assert "The newest report, coverage/lcov.info, was read, and not lcov.info" in cli.run("import").stdout
    assert cli.run("import", "lcov.info", "../shard.info").code == 0
    assert cli.run("export").stdout == "SF:a.py\nDA:1,0\nDA:2,1\nLF:2\nLH:1\nend_of_record\n"
    assert cli.run("export", "-o", "out.info").stdout == ""
    assert (repo.path / "out.info").read_text().startswith("SF:a.py\n")


@pytest.mark.parametrize("step", [("switch", "other"), ("stash",)])
def test_a_source_that_git_replaced_after_the_report_is_stale(host, repo, step):
    repo.git("switch", "-c", "other")
    repo.commit({"a.py": "other = 1\n"})
    repo.git("switch", "main")
    if step == ("stash",):
        repo.write("a.py", "edited = 1\n")
    # Git's times are in whole seconds.
    time.sleep(1.05)
    repo.lcov({"a.py": {1: 1}, "b.py": {1: 1}})
    time.sleep(0.02)
    repo.git(*step)

    assert freshness(host) == {"a.py": "stale", "b.py": "assumed"}


def test_the_snapshot_that_fits_the_working_tree_is_the_current_one(host, repo):
    repo.write("a.py", "edited = 1\n")
    ours = store(host, {"a.py": {1: 1}})["id"]
    store(host, commit_sha="HEAD")

    assert host.call("project_context")["project"]["latest_snapshot_id"] == ours
    repo.commit({"a.py": "edited = 1\n"})
    store(host, commit_sha="HEAD^")
    assert host.call("project_context")["project"]["latest_snapshot_id"] == ours


def test_a_report_of_test_files_alone_is_refused(make_host, repo):
    repo.commit({"cart.py": "total = 0\n", "tests/test_cart.py": "import cart\n"})

    with pytest.raises(CovledgerError, match=r"No source was measured.*tests/test_cart\.py"):
        make_host(repo).call("coverage_import", report_path=repo.lcov({"tests/test_cart.py": {1: 1}}))
