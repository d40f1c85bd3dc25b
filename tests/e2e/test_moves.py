"""A store follows its repository, and what was kept for a worktree goes with it."""

import shutil

from covledger.testing import Repo

APPROVAL = {"human_approved": True, "approved_by": "me", "approval_note": "ok"}
SHOP = {"a.py": "def f():\n    return 1\n", "test_a.py": "import unittest, a\nclass A(unittest.TestCase):\n"}
SHOP["test_a.py"] += "    def test_f(self): assert a.f() == 1\n"


def lived_in(make_host, repo):
    repo.commit(SHOP)
    host = make_host(repo)
    host.call("register_test_command", name="job", command="pwd", **APPROVAL)
    return host, host.call("verify_change", no_mutants=True)["snapshot_id"]


def commands(host):
    return [each["name"] for each in host.call("command_list")]


def test_a_moved_repository_keeps_its_history_and_a_stranger_in_its_place_inherits_nothing(make_host, repo, tmp_path):
    host, snapshot = lived_in(make_host, repo)
    repo.path.rename(tmp_path / "moved")
    Repo(repo.path).commit({"other.py": ""})

    assert (commands(host), host.call("snapshot_list")) == ([], [])

    host.repo = Repo(tmp_path / "moved", init=False)
    assert (commands(host), host.call("snapshot_latest")["id"]) == (["job"], snapshot)
    assert host.call("verify_change", no_mutants=True)["selection"]["ran"] == 0
    assert sorted(each["repo_key"] for each in host.call("project_list")) == [str(host.repo.path), str(repo.path)]


def test_a_new_clone_at_the_same_path_keeps_the_history_and_a_copy_begins_its_own(make_host, repo, tmp_path):
    lived_in(make_host, repo)
    copy = Repo(shutil.copytree(repo.path, tmp_path / "copy"), init=False)
    assert commands(make_host(copy)) == []
    shutil.rmtree(repo.path)
    copy.git("clone", "--quiet", ".", str(repo.path))

    assert commands(make_host(repo)) == ["job"]


def test_a_removed_worktrees_caches_go_with_the_next_verification(make_host, repo, tmp_path):
    host, _ = lived_in(make_host, repo)
    repo.git("worktree", "add", "--quiet", "-b", "topic", str(tmp_path / "topic"))
    host.call("verify_change", repo_path=str(tmp_path / "topic"), full=True, no_mutants=True)
    caches = host.context().project.folder / "cache"
    assert len(list(caches.iterdir())) == 2
    repo.git("worktree", "remove", "--force", str(tmp_path / "topic"))

    host.call("verify_change", no_mutants=True)

    assert len(list(caches.iterdir())) == 1
