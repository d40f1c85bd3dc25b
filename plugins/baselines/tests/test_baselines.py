import pytest

from covledger.api import BaselineResolver, CovledgerError
from covledger.api.services import BaselineQuery, BaselineSelector


@pytest.fixture
def host(make_host, repo):
    return make_host(repo)


def resolve(host, kind="default", dirty=False, **selector):
    context = host.context()
    checkout, snapshot = context.checkout, context.project.snapshots.current(context.checkout)
    query = BaselineQuery(
        BaselineSelector(kind, **selector), snapshot, checkout.working_revision(), checkout.status().branch, dirty
    )
    return context.registry.declared(BaselineResolver)[kind].resolve(context, query)


def base(host, *arguments, **more):
    return resolve(host, *arguments, **more).revision.commit


def commits(repo, count):
    return [
        repo.commit({"a.py": f"x = {repo.path.name!r}, {n}, {len(repo.git('log', '--all'))}\n"}) for n in range(count)
    ]


def measure(host, **arguments):
    return host.call("coverage_import", report_path=host.repo.lcov({"a.py": {1: 1}}), **arguments)["id"]


def clone(make_repo, origin, *flags):
    copy = make_repo(init=False)
    copy.git("clone", *flags, f"file://{origin.path}", ".")
    return copy


@pytest.mark.parametrize("default", ["main", "master", "trunk"])
def test_a_branch_is_compared_with_its_merge_base_although_the_base_has_moved_on(host, repo, default):
    [fork] = commits(repo, 1)
    repo.git("branch", "-m", default)
    repo.git("branch", "feature")
    commits(repo, 1)
    repo.git("checkout", "feature")
    commits(repo, 2)

    assert base(host) == base(host, dirty=True) == base(host, "ref", ref=default) == fork
    assert resolve(host).description == f"the merge base with {default} ({fork[:8]})"
    repo.git("checkout", "--detach")
    assert base(host) == fork


def test_on_the_default_branch_it_is_head_then_the_upstream_then_the_parent(make_host, make_repo, repo):
    first, pushed = commits(repo, 2)
    repo.git("branch", "-m", "release")
    copy = clone(make_repo, repo)
    host = make_host(copy)
    assert base(host) == first

    _, head = commits(copy, 2)

    assert base(host, dirty=True) == head
    assert (base(host), resolve(host).description) == (pushed, f"the upstream origin/release ({pushed[:8]})")


def test_a_branch_from_unpushed_commits_does_not_include_them(make_host, make_repo, repo):
    commits(repo, 1)
    copy = clone(make_repo, repo)
    [unpushed] = commits(copy, 1)
    copy.git("checkout", "-b", "feature")
    commits(copy, 1)

    assert base(make_host(copy)) == unpushed


def test_with_no_commit_or_no_parent_it_is_the_empty_tree(host, repo):
    assert base(host) is base(host, "ref", ref="HEAD") is None
    commits(repo, 1)
    repo.git("branch", "-m", "only")
    assert base(host) is base(host, "parent_commit") is None


def test_an_unknown_default_branch_is_not_guessed_but_can_be_set(host, repo):
    [fork] = commits(repo, 1)
    repo.git("branch", "-m", "stable")
    repo.git("checkout", "-b", "feature")
    commits(repo, 2)

    with pytest.raises(CovledgerError, match=r"git fetch origin main.*no-merge-base"):
        base(host)
    repo.write(".covledger.toml", 'default_branch = "stable"\n')
    assert base(host) == fork


def test_a_shallow_clone_gets_the_fetch_command(make_host, make_repo, repo):
    commits(repo, 2)
    repo.git("checkout", "-b", "feature")
    commits(repo, 2)
    repo.git("checkout", "main")
    copy = clone(make_repo, repo, "--depth=1", "--no-single-branch")
    host = make_host(copy)

    with pytest.raises(CovledgerError, match="git fetch --deepen=1"):
        base(host)
    copy.git("checkout", "feature")
    with pytest.raises(CovledgerError, match="git fetch --unshallow"):
        base(host)


@pytest.mark.parametrize(
    "said",
    [
        {"GITHUB_BASE_REF": "develop", "GITHUB_REF": "refs/pull/1/merge"},
        {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "develop", "CI_MERGE_REQUEST_EVENT_TYPE": "merged_result"},
    ],
)
def test_in_a_pull_request_it_is_the_target_branch(make_host, make_repo, repo, monkeypatch, said):
    repo.commit({"a.py": "a = 1\n"})
    repo.git("switch", "-qc", "develop")
    target = repo.commit({"b.py": "b = 1\n"})
    repo.git("switch", "-qc", "feature")
    repo.commit({"c.py": "c = 1\n"})
    for name, value in said.items():
        monkeypatch.setenv(name, value)
    assert base(make_host(repo), dirty=True) == target

    repo.git("switch", "-qc", "merged", "develop")
    repo.git("merge", "-q", "--no-ff", "-m", "merge", "feature")
    shallow = make_repo()
    shallow.git("fetch", "-q", "--depth=2", f"file://{repo.path}", "merged")
    shallow.git("switch", "-q", "--detach", "FETCH_HEAD")
    assert base(make_host(shallow)) == target


def test_a_commits_snapshot_is_a_complete_clean_one_of_the_same_suite(host, repo):
    commits(repo, 1)
    wanted = measure(host)
    measure(host, suite="other")
    measure(host, execution={"mode": "incremental"})
    repo.write("a.py", "edited = 1\n")
    measure(host)
    commits(repo, 1)
    measure(host)

    assert resolve(host, "parent_commit").snapshot.id == wanted


def test_snapshots_as_baselines_bring_the_sources_that_they_measured(host, repo):
    commits(repo, 1)
    repo.write("a.py", "edited = 1\n")
    first = measure(host)
    assert resolve(host, "previous_snapshot").revision is None
    measure(host, branch="elsewhere")
    measure(host)

    previous = resolve(host, "previous_snapshot")

    assert previous.snapshot.id == resolve(host, "explicit", snapshot_id=first).snapshot.id == first
    assert previous.revision.edited_text("a.py") == b"edited = 1\n"
    assert resolve(host, "none").revision is None


@pytest.mark.parametrize(
    ("kind", "selector", "code"),
    [
        ("ref", {}, "invalid-argument"),
        ("ref", {"ref": "nope"}, "unknown-ref"),
        ("explicit", {}, "invalid-argument"),
        ("explicit", {"snapshot_id": "nope"}, "snapshot-not-found"),
        ("worktree_base", {"worktree_id": "nope"}, "worktree-not-found"),
    ],
)
def test_a_missing_or_unknown_selector_is_refused(host, repo, kind, selector, code):
    commits(repo, 1)

    with pytest.raises(CovledgerError, match=code):
        resolve(host, kind, **selector)


def test_a_registered_worktree_keeps_its_base_and_finds_the_main_checkouts_snapshot(make_host, make_repo, host, repo):
    [fork] = commits(repo, 1)
    linked = make_repo("linked", init=False)
    repo.git("worktree", "add", "-b", "feature", str(linked.path))
    registered = host.call("worktree_register", path=str(linked.path), base_ref="main")
    snapshot = measure(host)
    commits(repo, 1)
    linked.git("merge", "main")
    host = make_host(linked)
    measure(host)

    assert (
        registered.items()
        >= {"name": "linked", "branch": "feature", "base_sha": fork, "baseline_snapshot_id": None}.items()
    )
    assert host.call("worktree_list") == [registered | {"baseline_snapshot_id": snapshot}]
    assert resolve(host, "worktree_base", worktree_id=registered["id"]).snapshot.id == snapshot
    assert base(host, "worktree_base") == fork
    with pytest.raises(CovledgerError, match="is not a worktree of"):
        host.call("worktree_register", path=str(make_repo().path), base_ref="main")


def test_a_worktree_is_registered_by_command(cli, repo):
    [head] = commits(repo, 1)

    assert cli.run("worktrees", "register", "--base", "main", "--json", CI="true").json()["data"]["base_sha"] == head
