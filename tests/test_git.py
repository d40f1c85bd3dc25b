"""Diffs, whatever the names, the content and git's configuration."""

import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covledger.api import CovledgerError, Revision

TEN = "".join(f"line_{n} = {n}\n" for n in range(1, 11))


@pytest.fixture
def host(make_host, repo):
    return make_host(repo, [])


def changes(host, base="HEAD", **options):
    checkout = host.context().checkout
    return checkout.diff(Revision(base and checkout.commit(base)), checkout.working_revision(), **options)


def added(host, base="HEAD", **options):
    return {change.path: change.added_lines() for change in changes(host, base, **options) if change.path}


@pytest.mark.parametrize(
    "name",
    ["é ü.py", "a b/c.py", 'q"uote\\.py', "tab\there.py", "new\nline.py", "-dash.py", ":(glob)*.py", "x b/y b/z.py"],
)
def test_odd_names_are_read_whether_edited_untracked_or_committed(host, repo, name):
    base = repo.commit({name: "a\n"})
    repo.write(name, "a\nb\n")
    repo.write(f"new/{name}", "c\n")

    assert added(host) == {name: [2], f"new/{name}": [1]}
    repo.commit()
    assert added(host, base) == {name: [2], f"new/{name}": [1]}


def test_a_name_that_is_not_utf_8_is_read_as_latin_1(host, repo):
    file = repo.path / os.fsdecode(b"caf\xe9.py")
    file.write_text("a\n")
    repo.commit()
    file.write_text("a\nb\n")

    assert added(host) == {"café.py": [2]}


def test_no_configuration_or_inherited_variable_changes_the_diff(host, repo, make_repo, monkeypatch):
    repo.commit({"src/a.py": TEN, "src/old.py": TEN.replace("line", "other"), ".gitattributes": "*.py diff=upper\n"})
    repo.write("src/a.py", TEN.replace("= 2", "= 0").replace("= 5", "= 0"))
    repo.git("mv", "src/old.py", "src/new.py")
    for setting in [
        "diff.noprefix=true",
        "diff.mnemonicPrefix=true",
        "diff.relative=true",
        "diff.external=false",
        "diff.upper.textconv=tac",
        "color.ui=always",
        "diff.interHunkContext=9",
        "diff.context=9",
        "diff.renames=false",
        "status.showUntrackedFiles=no",
        "diff.suppressBlankEmpty=true",
        "core.abbrev=4",
        "core.splitIndex=true",
    ]:
        repo.git("config", *setting.split("="))
    elsewhere = make_repo()
    variables = {
        "GIT_DIR": elsewhere.path / ".git",
        "GIT_INDEX_FILE": "none",
        "GIT_DIFF_OPTS": "-u9",
        "GIT_EXTERNAL_DIFF": "false",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    repo.write("src/untracked.py", "z\n")

    assert added(host) == {"src/a.py": [2, 5], "src/new.py": [], "src/untracked.py": [1]}


def test_content_that_looks_like_a_header_is_content(host, repo):
    repo.commit({"a.py": "-- a/x\nkeep\nlast"})
    repo.write("a.py", "++ b/x\n@@ -1 +99,5 @@\ndiff --git a/y b/y\nindex 0..1\nkeep\nBinary files differ")

    [change] = changes(host)

    assert (change.added_lines(), change.readable) == ([1, 2, 3, 4, 6], True)


def test_only_lf_ends_a_line(host, repo):
    odd = "a\r\nb\x0cc\u2028d\re\n".encode() + b"\xff\xfe\n"
    repo.commit({"a.py": odd})
    repo.write("a.py", odd + b"new\n")

    assert added(host) == {"a.py": [4]}


def test_whitespace_only_changes_can_be_ignored(host, repo):
    repo.commit({"a.py": "a = 1\nb = 2\nc = 3\n"})
    repo.write("a.py", "a  =  1\nb = 2\r\nc = 4\n")

    assert added(host) == {"a.py": [1, 2, 3]}
    assert added(host, ignore_whitespace=True) == {"a.py": [3]}


def test_line_endings_that_git_converts_are_no_change(host, repo):
    repo.commit({"a.py": TEN, ".gitattributes": "*.py text eol=crlf\n"})
    repo.write("a.py", (TEN + "new = 1\n").replace("\n", "\r\n"))

    assert added(host) == {"a.py": [11]}


def test_renames_deletions_modes_and_binaries(host, repo):
    files = {"moved.py": TEN, "gone.py": "gone\n", "mode.py": "m\n", "blob.py": b"\0a", "hidden.py": "h\n"}
    repo.commit(files | {".gitattributes": "hidden.py -diff\n"})
    (repo.path / "moved.py").unlink()
    (repo.path / "gone.py").unlink()
    (repo.path / "mode.py").chmod(0o755)
    for name, content in (
        ("pkg/there.py", TEN + "more = 1\n"),
        ("blob.py", b"\0b"),
        ("hidden.py", "i\n"),
        ("huge.py", b"x\n" * 9_000_000),
    ):
        repo.write(name, content)

    assert {(c.old_path, c.path, *c.added_lines(), c.readable) for c in changes(host)} == {
        ("moved.py", "pkg/there.py", 11, True),
        ("gone.py", None, True),
        ("blob.py", "blob.py", False),
        ("hidden.py", "hidden.py", False),
        ("huge.py", "huge.py", False),
    }


def test_staged_unstaged_and_untracked_make_one_diff_and_nothing_is_written(host, repo):
    repo.commit({"a.py": "a\n", ".gitignore": "ignored.py\n"})
    repo.write("a.py", "a\nstaged\nundone\n")
    repo.git("add", "a.py")
    for name, content in (("a.py", "unstaged\na\nstaged\n"), ("new.py", "1\n2\n"), ("ignored.py", "x\n")):
        repo.write(name, content)

    def everything():
        return {path: path.stat().st_mtime_ns for path in repo.path.rglob("*") if path.is_file()}

    before = everything()
    assert added(host) == {"a.py": [1, 3], "new.py": [1, 2]}
    assert everything() == before


def test_before_the_first_commit_everything_is_new(host, repo):
    repo.write("a.py", "a\n")

    assert added(host, None) == {"a.py": [1]}


def test_a_sha256_repository_works(make_host, make_repo):
    repo = make_repo(init=False)
    repo.git("init", "--object-format=sha256")
    repo.commit({"a.py": "a\n", "b.py": "b\n"})
    repo.write("a.py", "a\nb\n")
    (repo.path / "b.py").unlink()

    assert added(make_host(repo, [])) == {"a.py": [2]}


def test_a_submodule_bump_or_a_link_is_no_source_line(host, repo, make_repo):
    library = make_repo("repo/lib.js")
    library.commit({"x.py": "1\n"})
    base = repo.commit()
    library.commit({"x.py": "2\n"})
    (repo.path / "link.py").symlink_to("lib.js/x.py")

    assert added(host) == {}
    repo.commit()
    assert added(host, base) == {}


def test_dubious_ownership_is_named_with_its_remedy(host, repo, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")

    with pytest.raises(CovledgerError, match=r"dubious ownership.*safe\.directory.*no-git"):
        changes(host)


def test_a_missing_git_is_named(host, monkeypatch):
    monkeypatch.setenv("PATH", "")

    with pytest.raises(CovledgerError, match="Install git"):
        changes(host)


def test_a_ref_is_never_an_option(host, repo):
    repo.commit({"a.py": ""})

    with pytest.raises(CovledgerError, match="unknown-ref"):
        changes(host, "--output=owned")


def test_a_watched_checkout_shows_every_change_at_once(host, repo):
    repo.commit({"src/a.py": "a\n", ".gitignore": "build/\n*.log\n"})
    repo.write("build/x.o", "")
    (repo.path / "empty").mkdir()
    repo.write("logs/x.log", "")

    def after(step):
        for _ in range(3):
            added(host)
        step()
        return added(host)

    assert after(lambda: repo.write("src/a.py", "b\n")) == {"src/a.py": [1]}
    assert after(lambda: repo.write("src/a.py", "a\n")) == {}
    for name in ("empty/b.py", "logs/c.py", "new/deep/d.py", "new/deep/e.py"):
        assert name in after(lambda name=name: repo.write(name, name))
    assert "build/f.py" not in after(lambda: repo.write("build/f.py", "f\n"))
    assert "build/f.py" in after(lambda: repo.write(".gitignore", ""))
    assert after(lambda: repo.write("build/f.py", "f\ng\n"))["build/f.py"] == [1, 2]
    assert after(repo.commit) == {}
    assert "empty/b.py" in after(lambda: repo.git("update-ref", "refs/heads/main", "HEAD^"))


LINES = st.lists(st.sampled_from(["a", "b", "c", "", "+", "-- x", "@@ -1 +1 @@"]), max_size=12)


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck), database=None)
@given(LINES, LINES)
def test_every_new_line_is_either_added_or_mapped_from_an_equal_old_one(host, old, new):
    host.repo.commit({"a.py": "".join(f"{line}\n" for line in ["top", *old])})
    host.repo.write("a.py", "".join(f"{line}\n" for line in ["top", *new, "end"]))

    [change] = changes(host)

    kept = {n: moved for n in range(1, len(old) + 2) if (moved := change.line_mapper()(n))}
    assert all(["top", *old][n - 1] == ["top", *new][moved - 1] for n, moved in kept.items())
    assert sorted([*kept.values(), *change.added_lines()]) == list(range(1, len(new) + 3))


@pytest.mark.parametrize("clean", ["tr a-z n-za-m", "base64"])
def test_a_source_under_a_filter_is_compared_as_it_is_checked_out(make_host, repo, clean):
    repo.git("config", "filter.secret.clean", clean)
    repo.git("config", "filter.secret.smudge", "base64 -d" if clean == "base64" else clean)
    base = Revision(repo.commit({"a.py": TEN, ".gitattributes": "*.py filter=secret\n"}))
    repo.write("a.py", TEN + "untested = 1\n")
    host = make_host(repo, [])

    def added(end):
        checkout = host.context().checkout.again()
        [change] = checkout.diff(base, end(checkout))
        return change.added_lines(), checkout.texts(base, ["a.py"])["a.py"].decode()

    assert added(lambda checkout: checkout.working_revision()) == ([11], TEN)
    repo.git("add", "a.py")
    assert added(lambda checkout: checkout.staged_revision()) == ([11], TEN)
    head = Revision(repo.commit())
    assert added(lambda checkout: head) == ([11], TEN)
