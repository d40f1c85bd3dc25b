import shutil

import pytest

from covledger.api import CovledgerError
from covledger_evidence_api import Annotation, Evidence


def forget(person, host, **arguments):
    asked = person(host, "project_forget", **arguments)
    return person(host, "project_forget", forgetting=asked["forgetting"], **arguments)


def test_the_command_asks_first(cli, repo):
    repo.commit({"a.py": "one = 1\n"})
    cli.run("import", repo.lcov({"a.py": {1: 1}}))

    declined = cli.run("forget", stdin="n\n")
    assert (declined.code, "its 1 snapshot" in declined.stderr) == (1, True)
    assert len(cli.run("projects", "list", "--json").json()["data"]) == 1

    assert cli.run("forget", "--yes").stdout.startswith("Forgot the project ")
    assert cli.run("projects", "list", "--json").json()["data"] == []


def test_nothing_of_the_project_is_left_and_others_are_whole(
    make_host, repo, make_repo, person, measure, history, scratch_home, tmp_path
):
    host, other = make_host(repo), make_repo()
    measure(host, repo, 1), measure(host, other, 2)
    repo.git("worktree", "add", "--quiet", str(linked := tmp_path / "linked"))
    for folder, body in ((repo.path, "our secret"), (linked, "our secret"), (other.path, "their note")):
        (context := host.context()).select(str(folder))
        context.service(Evidence).index(context)
        context.service(Evidence).annotate(context, Annotation("note:1", "me", body, "note", "2026-01-01T00:00:00Z"))
    person(host, "store_backup", file=str(tmp_path / "b.zip"))
    person(host, "store_restore", file=str(tmp_path / "b.zip"))
    theirs = history(host, other)

    forgotten = forget(person, host, project=str(linked))

    assert (forgotten["repo_key"], forgotten["warnings"]) == (str(repo.path), [])
    assert list(scratch_home.rglob(f"{forgotten['id']}*")) == []
    assert len(list(scratch_home.glob("evidence/*/index.duckdb"))) == 1
    kept = (scratch_home / "evidence" / "access.sqlite").read_bytes()
    assert (b"our secret" in kept, b"their note" in kept) == (False, True)
    assert [each["repo_key"] for each in make_host(repo).call("project_list")] == [str(other.path)]
    host = make_host(repo)
    assert (history(host, repo), history(host, other)) == ({}, theirs)


@pytest.mark.parametrize("by", ["id", "repo_key"])
def test_a_deleted_repository_with_a_damaged_store_is_forgotten(make_host, repo, make_repo, person, measure, by):
    host, inner = make_host(repo), make_repo("repo/inner")
    measure(host, repo, 1), measure(host, inner, 2)
    outer, entry = host.call("project_list")
    host = make_host(repo)
    (host.context().settings.project_folder(entry["repo_key"]) / "coverage.duckdb").write_bytes(b"junk")
    shutil.rmtree(inner.path)

    assert forget(person, host, project=entry[by])["snapshots"] is None

    assert host.call("project_list") == [outer]
    with pytest.raises(CovledgerError, match="has no project"):
        forget(person, host, project=entry[by])


def test_a_repository_with_no_store_is_not_said_to_be_forgotten(make_host, repo, make_repo, person, measure):
    host = make_host(repo)
    measure(host, make_repo(), 1)

    done = host.reply("project_forget", as_command=True, forgetting=person(host, "project_forget")["forgetting"])

    assert done.text.startswith(f"No history was deleted, since {repo.path} has no store.")
