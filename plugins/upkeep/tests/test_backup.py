import json
import shutil
import threading
import zipfile
from pathlib import Path

import pytest

from covledger.api import CovledgerError
from covledger.testing import wait_until
from covledger_evidence_api import Annotation, Evidence

APPROVED = {"human_approved": True, "approved_by": "me", "approval_note": "yes"}


def test_a_live_store_is_backed_up_and_restored_by_the_commands(cli, repo, tmp_path):
    repo.commit({".gitignore": "*.info\n", "a.py": "one = 1\n"})
    first = cli.run("import", repo.lcov({"a.py": {1: 7}}), "--json").json()["data"]["id"]
    pid, file = cli.daemon().pid, tmp_path / "it's a backup.zip"

    assert cli.run("backup", str(file)).stdout.startswith(f"Saved 1 project with 1 snapshot to {file}")
    cli.run("import", repo.lcov({"a.py": {1: 0}}))
    restored = cli.run("restore", str(file))

    assert restored.stdout.startswith(f"Restored {repo.path} as of 20")
    assert [each["id"] for each in cli.run("snapshots", "list", "--json").json()["data"]] == [first]
    assert "DA:1,7" in cli.run("export").stdout
    assert (cli.daemon().pid, file.stat().st_mode & 0o777) == (pid, 0o600)
    assert "Run `covledger restore FILE`" in cli.run("call", "store_restore", json.dumps({"file": str(file)})).stderr


def test_a_backup_taken_during_imports_has_each_earlier_one_whole(make_host, repo, person, measure, history, tmp_path):
    host, stop = make_host(repo), threading.Event()
    acknowledged = [measure(host, repo, 1)]

    def keep_importing():
        while not stop.is_set():
            acknowledged.append(
                host.call("coverage_import", report_path=repo.lcov({"a.py": {1: len(acknowledged)}}))["id"]
            )

    (importer := threading.Thread(target=keep_importing)).start()
    try:
        wait_until(lambda: len(acknowledged) > 2)
        before = set(acknowledged)
        person(host, "store_backup", file=str(tmp_path / "b.zip"))
        count = len(acknowledged)
        wait_until(lambda: len(acknowledged) > count + 1)
    finally:
        stop.set()
        importer.join()
    whole = history(host, repo)
    person(host, "store_restore", file=str(tmp_path / "b.zip"))

    restored = history(host, repo)
    assert before <= restored.keys() < whole.keys()
    assert restored.items() <= whole.items()


def test_everything_comes_back_in_an_empty_home(make_host, repo, make_repo, person, measure, history, tmp_path):
    host, other, gone = make_host(repo), make_repo(), make_repo()
    for hits, each in enumerate((repo, other, gone), 1):
        measure(host, each, hits)
    host.call("register_test_command", name="say", command="echo said it", **APPROVED)
    run = host.call("run_test", command_ref="say", wait=True)["id"]
    host.call("project_compact", older_than_days=0)
    context = host.context()
    context.service(Evidence).annotate(context, Annotation("note:1", "me", "why", "note", "2026-01-01T00:00:00Z"))
    before = [history(host, each) for each in (repo, other)], host.call("run_logs", run_id=run, query=["said"])
    shutil.rmtree(gone.path)
    assert person(host, "store_backup", file=str(tmp_path / "b.zip"))["projects"] == 3

    host = make_host(repo, COVLEDGER_HOME=str(tmp_path / "new home"))
    restored, again = (person(host, "store_restore", file=str(tmp_path / "b.zip"), all=True) for _ in range(2))

    assert [(each["snapshots"], each["replaced"]) for each in restored["projects"]] == [(1, None)] * 3
    assert (restored["annotations"], again["annotations"]) == (1, 0)
    assert (
        [history(host, each) for each in (repo, other)],
        host.call("run_logs", run_id=run, query=["said"]),
    ) == before
    assert "said it" in json.dumps(before[1])


def test_a_damaged_store_is_named_then_restored_alone(make_host, repo, make_repo, person, measure, history, tmp_path):
    host, other = make_host(repo), make_repo()
    measure(host, repo, 1), measure(host, other, 2)
    person(host, "store_backup", file=str(tmp_path / "good.zip"))
    measure(host, other, 3)
    before, store = (history(host, repo), history(host, other)), host.context().project.database.path
    host = make_host(repo)
    store.write_bytes(b"junk" * 5000)

    partial = host.reply("store_backup", as_command=True, file=str(tmp_path / "partial.zip"))
    [restored] = person(host, "store_restore", file=str(tmp_path / "good.zip"))["projects"]

    assert (partial.exit_code, partial.envelope["data"]["projects"]) == (1, 1)
    assert f"Not saved: {repo.path}: The store {store} is damaged" in partial.text
    assert f"--project {store.parent.name}`" in partial.text
    assert f"`covledger forget {store.parent.name}`" in partial.text
    assert (history(host, repo), history(host, other)) == before
    assert Path(restored["replaced"], store.name).read_bytes() == b"junk" * 5000


def test_runs_that_had_not_ended_are_not_started_again(make_host, repo, person, tmp_path):
    host = make_host(repo, COVLEDGER_RUN_CONCURRENCY="1")
    go, ran = tmp_path / "go", tmp_path / "ran"
    repo.commit({"a.py": ""})
    command = f"until [ -e {go} ]; do sleep 0.02; done; echo >> {ran}"
    host.call("register_test_command", name="wait", command=command, **APPROVED)
    runs = [host.call("run_test", command_ref="wait", wait=False, reuse_if_unchanged=False)["id"] for _ in range(2)]
    person(host, "store_backup", file=str(tmp_path / "b.zip"))

    with pytest.raises(CovledgerError, match="has a run that is queued or going on"):
        person(host, "store_restore", file=str(tmp_path / "b.zip"))
    go.touch()
    wait_until(lambda: not host.context().project.busy)
    person(host, "store_restore", file=str(tmp_path / "b.zip"))

    assert [host.call("run_review", run_id=id)["status"] for id in runs] == ["interrupted"] * 2
    assert ran.read_text() == "\n\n"


def repacked(file, change):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    store = next(name for name in members if name.endswith(".duckdb"))
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in change(members, store).items():
            archive.writestr(name, data)


def flipped(data):
    return data[:13000] + bytes(each ^ 1 for each in data[13000:])


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (Path.unlink, "backup-unusable"),
        (lambda file: file.write_bytes(file.read_bytes()[:-100]), "backup-unusable"),
        (
            lambda file: file.write_bytes(file.read_bytes()[:200] + b"\0" * 50 + file.read_bytes()[250:]),
            "backup-unusable",
        ),
        (lambda file: repacked(file, lambda members, _: members | {"manifest.json": "[]"}), "backup-unusable"),
        (lambda file: repacked(file, lambda members, store: members | {f"{store}/../../../x": ""}), "backup-unusable"),
        (
            lambda file: repacked(file, lambda members, store: members | {store: flipped(members[store])}),
            "store-damaged",
        ),
        (lambda file: repacked(file, lambda members, _: {"manifest.json": members["manifest.json"]}), "store-damaged"),
        (
            lambda file: repacked(file, lambda *_: {"manifest.json": '{"format": "covledger-backup", "version": 2}'}),
            "store-newer",
        ),
    ],
)
def test_a_bad_backup_changes_nothing(make_host, repo, person, measure, history, scratch_home, tmp_path, spoil, code):
    host, file = make_host(repo), tmp_path / "b.zip"
    measure(host, repo, 1)
    person(host, "store_backup", file=str(file))
    measure(host, repo, 2)
    before = history(host, repo), set(scratch_home.rglob("*"))
    spoil(file)

    with pytest.raises(CovledgerError) as refusal:
        person(host, "store_restore", file=str(file))

    assert refusal.value.code == code
    assert (history(host, repo), set(scratch_home.rglob("*"))) == before


def test_a_backup_replaces_no_file_and_restores_no_other_project(make_host, repo, make_repo, person, measure, tmp_path):
    host, file = make_host(repo), str(tmp_path / "b.zip")
    measure(host, repo, 1)
    person(host, "store_backup", file=file)

    with pytest.raises(CovledgerError, match="a backup replaces nothing"):
        person(host, "store_backup", file=file)
    with pytest.raises(CovledgerError, match=f"It has: .*{repo.path}"):
        person(host, "store_restore", file=file, repo_path=str(make_repo().path))


@pytest.mark.parametrize("old_was_moved", [False, True])
def test_a_restore_that_was_killed_leaves_one_whole_store(make_host, repo, measure, history, old_was_moved):
    host = make_host(repo)
    measure(host, repo, 1)
    older, folder = history(host, repo), host.context().project.folder
    host = make_host(repo)
    shutil.copytree(folder, folder.with_name("copy"))
    measure(host, repo, 2)
    newer, host = history(host, repo), make_host(repo)
    folder.with_name("copy").rename(folder.with_suffix(".next"))
    if old_was_moved:
        shutil.rmtree(folder)

    assert history(host, repo) == (older if old_was_moved else newer)
    assert list(folder.parent.iterdir()) == [folder]


def test_a_store_that_the_list_has_lost_is_not_left_out_in_silence(make_host, repo, measure, scratch_home, tmp_path):
    measure(host := make_host(repo), repo, 1)
    host.close()
    (scratch_home / "common.duckdb").unlink()
    host = make_host(repo)

    partial = host.reply("store_backup", as_command=True, file=str(tmp_path / "partial.zip"))
    host.call("project_context")
    whole = host.reply("store_backup", as_command=True, file=str(tmp_path / "whole.zip"))

    assert (partial.exit_code, "is not in the list of projects. Run `covledger context`" in partial.text) == (1, True)
    assert (whole.exit_code, whole.envelope["data"]["snapshots"]) == (0, 1)
