"""Scopes, limits and exit statuses."""

import shlex

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covledger.api import SourceTree
from covledger_testgap._patches import read_patch


def test_exit_statuses(cli, repo, change):
    expected = {
        "gate": 0,
        "gate --threshold proceed": 1,
        "gate --fail-under 66": 0,
        "gate --fail-under 66.7": 1,
        "check --fail-under 67": 1,
        "gate --no-coverage": 1,
        "gate --no-coverage --fail-under 0": 1,
        "check --no-coverage": 0,
        "gate --staged --threshold proceed": 0,
        "gate --staged --range a..b": 64,
        "check --json --sarif": 64,
        "gate --threshold never": 64,
        f"gate --range {'0' * 40}..HEAD": 64,
        "gate --compare-branch nowhere": 2,
        "gate --path . --diff-file absent.diff": 2,
    }

    assert {line: cli.run(*line.split()).code for line in expected} == expected


def test_stale_and_unmeasured_sources_fail_whatever_the_limit(cli, repo, change):
    def failure():
        done = cli.run("gate", "--fail-under", "0")
        return done.code, done.stdout.splitlines()[-1]

    repo.write("settings.yml", "a: 1\n")
    assert failure()[0] == 0
    repo.write("src/new.py", "x = 1\n")
    assert failure() == (1, "Failed: No report measures src/new.py. Add it to the coverage settings, or use --exclude.")
    (repo.path / "src/new.py").unlink()
    repo.write("src/cart.py", "a = 1\nb = 2\nc = 4\n# why\nd = 4\n")
    assert failure()[1].startswith("Failed: The report is stale for src/cart.py.")


def test_a_cut_off_report_fails_and_an_empty_source_does_not(cli, repo, change):
    repo.write("src/__init__.py", "# Nothing.\n")
    assert cli.run("gate", "--fail-under", "50").code == 0

    repo.write(change, "SF:src/cart.py\nDA:1,1\nDA:2,1\n")
    assert "Failed: The report is cut off" in cli.run("gate", "--fail-under", "50").stdout


def test_a_hook_scores_what_commit_all_will_commit(cli, repo, change):
    repo.write(".git/hooks/pre-commit", f"#!/bin/sh\nexec {shlex.join(cli.argv)} gate --staged --fail-under 90\n")
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)

    with pytest.raises(AssertionError, match="2/3 changed lines covered"):
        repo.git("commit", "-am", "change")


def test_in_ci_a_generated_file_does_not_hide_the_last_commit(repo, checked, change):
    repo.git("commit", "-qam", "change")
    repo.write("src/_version.py", "v = 1\n")

    assert set(checked(CI="true")["by_path"]) == {"src/cart.py", "src/_version.py"}


def test_a_report_of_another_project_fails_with_the_remedy(cli, repo, change):
    repo.lcov({"/elsewhere/x.py": {1: 1}})

    done = cli.run("gate", "--threshold", "block", "--fail-under", "0")

    assert (done.code, "None of the 1 reported paths" in done.stderr, "path_map" in done.stdout) == (1, True, True)


def test_each_scope_has_its_change(repo, checked):
    base = repo.commit({"a.py": "a = 1\n", "old.py": "x = 1\ny = 2\nz = 3\n"})
    repo.git("switch", "-qc", "feature")
    repo.git("mv", "old.py", "moved.py")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.commit({"ahead.py": "a = 1\n"})
    repo.git("switch", "-q", "feature")
    assert (checked()["files"], set(checked(CI="true")["by_path"])) == ([], {"moved.py"})
    repo.git("add", repo.write("staged.py", "s = 1\n"))
    repo.git("add", "-N", repo.write("noted.py", "s = 1\n"))
    repo.write("a.py", "a  =  1\n")

    def paths(*flags):
        return {path.removesuffix(".py") for path in checked(*flags)["by_path"]}

    assert paths() == {"a", "staged", "noted"}
    assert paths("--ignore-whitespace") == {"staged", "noted"}
    assert paths("--staged") == {"staged"}
    assert paths("--range", "main...feature") == paths("--range", f"{base}..") == {"moved"}
    assert paths("--range", "main..feature") == {"moved", "ahead"}
    assert paths("--compare-branch", "main") == {"a", "staged", "noted", "moved"}


def test_a_report_counts_only_for_the_text_that_it_measured(repo, checked, change):
    repo.git("add", "src")
    assert checked("--staged")["files"][0]["coverage"]["state"] == "measured"
    repo.git("commit", "-qm", "change")
    repo.write("src/cart.py", "other = 1\n")

    states = [
        checked("--range", "HEAD^!", *flags)["files"][0]["coverage"]["state"] for flags in ([], ["--commit", "HEAD"])
    ]

    assert states == ["stale", "measured"]


def test_a_shallow_clone_says_how_to_get_its_merge_base(cli, repo, make_repo):
    repo.commit({"a.py": "a = 1\n"})
    repo.git("branch", "feature")
    repo.commit({"a.py": "a = 2\n"})
    clone = make_repo(init=False)
    clone.git("clone", "-q", "--depth=1", "--no-single-branch", "--branch=feature", repo.path.as_uri(), ".")

    done = cli.run("gate", "-C", str(clone.path), CI="true")

    assert (done.code, "git fetch --unshallow" in done.stderr) == (2, True)


def test_globs_are_of_whole_paths(repo, checked):
    repo.commit({".covledger.toml": 'exclude = ["made/"]\n'})
    for name in ("a.py", "src/a.py", "src/x/ab.py", "made/m.py"):
        repo.write(name, "x = 1\n")

    assert checked("--exclude", "*.py", "src/?.py")["excludedPaths"] == ["a.py", "made/m.py", "src/a.py"]
    assert checked("--exclude", "**/a.py", "--no-exclude")["excludedPaths"] == ["a.py", "src/a.py"]
    assert set(checked("--include", "src/**")["by_path"]) == {"src/a.py", "src/x/ab.py"}


def test_no_drop_compares_with_a_report_or_a_snapshot(cli, repo, change, tmp_path):
    def gate(*flags):
        return cli.run("gate", "--no-drop", "--no-daemon", "--compare-branch=main", *flags, CI="true")

    (whole := tmp_path / "whole.info").write_text("SF:src/cart.py\nDA:1,1\nend_of_record\n")
    (half := tmp_path / "half.info").write_text("SF:src/cart.py\nDA:1,1\nend_of_record\nSF:src/other.py\nDA:1,0\n")
    assert gate("--baseline-report", str(half)).code == 0
    assert "fell from 100% (1/1) to 80.0% (4/5)" in gate("--baseline-report", str(whole)).stdout
    assert gate("--baseline-report", str(whole), "--exclude", "**").code == 1
    assert (gate().code, "--baseline-report" in gate().stderr) == (2, True)

    stored = cli.run("import", str(whole), "--commit", "HEAD", "--json", CI="true").json()["data"]["id"]
    assert (gate().code, gate("--baseline-snapshot", stored).code) == (1, 1)


def test_a_diff_file_is_scored_only_if_it_leads_to_these_files(cli, repo, checked, change, tmp_path):
    (patch := tmp_path / "a.diff").write_text(repo.git("diff") + "\n")
    assert checked("--diff-file", str(patch))["by_path"] == checked()["by_path"]

    assert cli.run("gate", "--diff-file", "-", stdin=patch.read_text().replace("\n", "\r")).code == 2

    repo.write("src/cart.py", "a = 1\n")
    done = cli.run("gate", "--diff-file", "-", stdin=patch.read_text())
    assert (done.code, "src/cart.py:2 is not in the working tree" in done.stderr) == (2, True)


LINES = st.lists(st.sampled_from(["a", "b", "", "++ b/x", "-- a/x", "@@ -1 +1 @@", "\f", "\\ n"]), max_size=7)


@pytest.mark.parametrize("name", ["b/a b.py", 'é".py'])
@settings(derandomize=True, deadline=None, max_examples=15, suppress_health_check=list(HealthCheck), database=None)
@given(old=LINES, new=LINES, flags=st.sampled_from(["-U0", "-U3", "--no-prefix"]))
def test_a_diff_file_gives_as_many_lines_as_git_counts(repo, name, old, new, flags):
    repo.commit({name: "\n".join(["top", *old, "end"])})
    repo.write(name, "\n".join(["head", *new, "end"]))

    change = read_patch(repo.git("diff", flags).encode(), SourceTree(repo.path, [name]), False)

    [found] = change.files
    assert change.old_texts([name]) == {name: "\n".join(["top", *old, "end"]).encode()}
    assert (found.path, len(found.added_lines())) == (name, int(repo.git("diff", "--numstat").split()[0]))
