import contextlib
import hashlib
import http.client
import itertools
import json
import os
import random
import resource
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from covledger.api import Cache, CovledgerError, Migration, hookimpl
from covledger.testing import wait_until

OFF = {"COVLEDGER_COMPACTION_ENABLED": "false"}
READERS = ["lcov", "snapshots", "baselines", "review", "incremental", "duplicates", "composite", "runs", "commands"]
PATHS = ("a.py", "b/é.py")

# Few values, so that blobs are shared between old, new and protected snapshots.
counts = st.dictionaries(st.integers(1, 3), st.sampled_from([0, 1, 2**70]), min_size=1)
steps = st.fixed_dictionaries(
    {
        "runs": st.dictionaries(
            st.tuples(st.sampled_from(["", "t1", "t2"]), st.sampled_from(PATHS)), counts, min_size=1
        ),
        "edit": st.sampled_from([None, "", "# é\n", "y = 2\n"]),
        "days": st.sampled_from([40, 40, 1]),
        "retention": st.sampled_from(["default", "default", "incremental_base"]),
        "then_compact": st.booleans(),
    }
)
PLAIN = {"runs": {("t1", "a.py"): {1: 1, 2: 0}}, "edit": "# é\n", "days": 40, "retention": "default"}


def lcov(runs):
    return "".join(
        f"TN:{test}\nSF:{path}\nFN:1,f\nFNDA:{lines.get(1, 0)},f\nBRDA:1,0,0,{lines.get(2, 0)}\n"
        + "".join(f"DA:{line},{hits}\n" for line, hits in lines.items())
        + "end_of_record\n"
        for (test, path), lines in runs.items()
    )


def timeless(value):
    """Without ages, and without `detail_source`, which is there to say whether a side is compacted."""
    if isinstance(value, dict):
        return {k: timeless(item) for k, item in value.items() if "age" not in k.split("_") and k != "detail_source"}
    return [timeless(item) for item in value] if isinstance(value, list) else value


def forgotten():
    """A restart also loses what plugins remember by snapshot id, which in this process would answer for the store."""
    known = {}

    def get(cache, key, compute):
        if (cache, key) not in known:
            known[cache, key] = compute()
        return known[cache, key]

    return mock.patch.object(Cache, "get", get)


def answers(host):
    snapshots, found = host.context().project.snapshots, []

    def ask(operation, **arguments):
        try:
            found.append(timeless(host.call(operation, **arguments)))
        except CovledgerError as error:
            if error.status >= 500:
                raise
            found.append(error.code)

    history = snapshots.all()
    for snapshot, other in zip(history, [*history[1:], history[0]], strict=True):
        files, revision = list(snapshots.files(snapshot).values()), snapshots.revision(snapshot)
        found += [files, list(snapshots.coverage(files)), list(snapshots.tests(files)), snapshots.test_names(snapshot)]
        found += [revision.edited_text(path) for path, _ in revision.edits]
        ask("snapshot_export", snapshot_id=snapshot.id)
        ask("snapshot_compare", snapshot_id=snapshot.id, baseline_snapshot_id=other.id)
        ask("source_lines", snapshot_id=snapshot.id, file_path="a.py", start=1, end=3)
        baseline = {"kind": "explicit", "snapshot_id": other.id}
        ask("coverage_review", task="all", measurement={"snapshot_id": snapshot.id}, baseline=baseline, max_words=5000)
        ask("incremental_review", snapshot_id=snapshot.id, baseline_snapshot_id=other.id, max_words=5000)
        for view in ("duplicates", "contained", "minimal"):
            ask("find_duplicate_coverage_tests", snapshot_id=snapshot.id, view=view)
    for path in PATHS:
        ask("line_history", file_path=path, line_number=2, max_words=5000)
    return found


@settings(max_examples=4, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(history=st.lists(steps, min_size=2, max_size=5))
@example(history=[PLAIN | {"then_compact": True}] * 3)
def test_every_query_answers_the_same_after_compaction_and_a_restart(make_host, make_repo, store_aged, history):
    repo, text = make_repo(), "x = 1\nx = 2\nx = 3\n"
    repo.commit(dict.fromkeys(PATHS, text))
    host = make_host(repo, **OFF)
    for number, step in enumerate(history, 1):
        if step["edit"] is not None:
            repo.write("a.py", step["edit"] + text)
        store_aged(host, repo.write("lcov.info", lcov(step["runs"])), step["days"], retention=step["retention"])
        if step["then_compact"] and number < len(history):
            host.call("project_compact")
    before = answers(host)

    host.call("project_compact", older_than_days=0)

    figures = host.call("project_show")["compaction"]
    assert figures["inventory_consistent"]
    assert figures["compacted_snapshots"] == sum(step["retention"] == "default" for step in history)
    assert answers(host) == before
    with forgotten():
        assert answers(make_host(repo, READERS)) == before


def test_a_composite_answers_the_same_once_its_snapshots_are_compacted(make_host, repo):
    text = "x = 1\nx = 2\nx = 3\n"
    repo.commit({"a.py": text, ".gitignore": "*.info\n"})
    entry = {"logical_source_id": "a", "path": "a.py", "role": "production", "variants": ["v"], "regions": [1, 2, 3]}
    entry["source_hash"] = hashlib.sha256(text.encode()).hexdigest()
    repo.write("inventory.json", json.dumps({"mapping_version": "1", "source_revision": "r", "entries": [entry]}))
    host, ids = make_host(repo, **OFF), []
    part = {"component_id": "c", "package_variant": "v", "inventory_artifact": "inventory.json"}
    command = {"command": "cp next.info out.info", "artifact_paths": {"v": {"path": "out.info", "composite": part}}}
    host.call("register_test_command", name="all", human_approved=True, approved_by="me", approval_note="y", **command)
    for hits in ({1: 1, 2: 0, 3: 1}, {1: 1, 2: 1, 3: 0}):
        repo.write("next.info", lcov({("t1", "a.py"): hits}))
        ids.append(host.call("run_test", command_ref="all", wait=True, reuse_if_unchanged=False)["composite"]["id"])

    def asked(host):
        new = {"composite_snapshot_id": ids[1]}
        pair = new | {"baseline_composite_snapshot_id": ids[0]}
        alone = [host.call(f"composite_{name}", **new) for name in ("show", "regions", "insights")]
        return [*alone, host.call("composite_compare", **pair), host.call("incremental_review", **pair)]

    before = asked(host)

    assert host.call("project_compact", older_than_days=0)["compacted_snapshots"] == 2
    assert before[-1]["incremental"]["attribution"]["affected_test_ids"] == ["t1"]
    assert asked(host) == before
    assert asked(make_host(repo, READERS)) == before


def test_a_report_that_is_imported_again_is_the_same_version_of_its_files(make_host, repo, store_aged):
    repo.commit({"a.py": "x = 1\nx = 2\n"})
    host = make_host(repo, **OFF)
    for lines in ({1: 5}, {1: 0, 2: 1}, {1: 5}, {1: 0, 2: 1}):
        store_aged(host, repo.lcov({"a.py": lines}), 40)
        host.call("project_compact")

    snapshots = make_host(repo).context().project.snapshots
    files = [snapshots.files(each)["a.py"] for each in snapshots.all()]
    assert [each.lines for each in snapshots.coverage(files)] == [{1: 0, 2: 1}, {1: 5}] * 2
    assert [each.version for each in files] == [2, 1, 2, 1]


def exported(host):
    return {each.id: host.call("snapshot_export", snapshot_id=each.id)["text"] for each in history_of(host)}


def history_of(host):
    return host.context().project.snapshots.all()


def folder_bytes(host):
    return sum(file.stat().st_size for file in host.context().project.folder.iterdir())


@pytest.fixture
def aged(make_host, repo, drift, store_aged):
    """Id -> LCOV, of a closed store whose snapshots are all old."""
    host = make_host(repo, **OFF)
    host.call("project_show")
    for _ in range(12):
        store_aged(host, drift(), 40)
    texts = exported(host)
    make_host(repo, [])
    return texts


def test_the_saved_bytes_are_those_that_left_the_disk(make_host, repo, aged):
    host = make_host(repo)
    before = folder_bytes(host)

    done = host.call("project_compact")

    assert done["saved_bytes"] == before - folder_bytes(host) > before / 4
    assert not host.call("project_compact")["rewritten"]
    host = make_host(repo)
    assert host.call("project_show")["compaction"]["saved_bytes"] == before - folder_bytes(host)


def test_a_plugins_tables_keep_their_rows_in_order_even_while_it_is_disabled(make_host, repo, aged):
    class Notes:
        @hookimpl
        def covledger_migrations(self):
            yield Migration("notes", "CREATE TABLE notes AS SELECT hash(range) AS n FROM range(300000)")

    def notes():
        with make_host(repo, [Notes()]).context().project.database.read() as session:
            return session.rows("FROM notes")

    before = notes()
    assert make_host(repo).call("project_compact")["rewritten"]
    assert notes() == before


def test_reads_and_imports_go_on_during_passes(make_host, repo, aged, drift):
    host, stop, report = make_host(repo), threading.Event(), drift()

    def until_stopped(work):
        return list(itertools.takewhile(lambda _: not stop.is_set(), (work(id) for id in itertools.cycle(aged))))

    with ThreadPoolExecutor() as pool:
        reads = pool.submit(until_stopped, lambda id: host.call("snapshot_export", snapshot_id=id)["text"] == aged[id])
        imports = pool.submit(until_stopped, lambda _: host.call("coverage_import", report_path=report)["id"])
        try:
            host.call("project_update", compaction_batch_size=4)
            passes = [host.call("project_compact") for _ in range(3)]
        finally:
            stop.set()

    assert [each["rewritten"] for each in passes] == [True] * 3
    assert set(reads.result()) == {True}
    host = make_host(repo)
    assert {*imports.result()} <= {each.id for each in history_of(host)}
    assert host.call("project_show")["compaction"]["inventory_consistent"]


def test_a_reader_that_stays_makes_the_pass_busy_and_a_later_one_returns_the_space(make_host, repo, aged):
    host = make_host(repo, COVLEDGER_DB_ACQUIRE_TIMEOUT_MS="100")
    with host.context().project.database.read(), pytest.raises(CovledgerError, match=r"\[busy\]"):
        host.call("project_compact")

    assert host.call("project_show")["compaction"]["last_pass"]["status"] == "failed"
    assert host.call("project_compact")["saved_bytes"] > 0


def test_a_copy_that_cannot_be_written_loses_nothing(make_host, repo, aged, drift):
    host = make_host(repo)
    project, limits = host.context().project, resource.getrlimit(resource.RLIMIT_FSIZE)
    list(project.snapshots.repacker.repack(history_of(host)))
    # To the writer, this limit is a full disk.
    resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, limits[1]))
    try:
        with pytest.raises(CovledgerError, match="disk-full"):
            host.call("project_compact")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert list(project.folder.glob("coverage.duckdb.new*")) == []
    assert exported(host) == aged
    host.call("coverage_import", report_path=drift())
    assert host.call("project_compact")["rewritten"]
    assert len(history_of(make_host(repo))) == len(aged) + 1


@pytest.mark.second_tier
def test_a_kill_at_any_moment_of_a_pass_loses_nothing(cli, make_host, repo, aged, scratch_home, tmp_path):
    rng, folder = random.Random(0), next(scratch_home.glob("projects/*"))
    make_host(repo, []).close()
    shutil.copytree(folder, tmp_path / "before")

    def ask(port):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            headers = {"Authorization": f"Bearer {cli.token}", "x-coverage-mcp-repo": str(repo.path)}
            with contextlib.suppress(OSError, http.client.HTTPException):
                connection.request("POST", "/api/projects/project/compact", "{}", headers)
                connection.getresponse()

    # While repacking, while copying, and around the swap.
    for sign in ("coverage.duckdb.wal", "coverage.duckdb.new", "coverage.duckdb.new.wal", "swap"):
        shutil.rmtree(folder)
        shutil.copytree(tmp_path / "before", folder)
        acknowledged = cli.http("POST", "/api/ingest", {"report_path": "lcov.info"}).json()["data"]["id"]
        lease, log = cli.daemon(), folder / "coverage.duckdb.wal"
        logged = log.stat().st_size
        with ThreadPoolExecutor() as pool:
            asked = pool.submit(ask, lease.port)
            with contextlib.suppress(FileNotFoundError):
                while not asked.done():
                    # The log goes when the old file is closed for the swap, and `stat` then ends the wait.
                    if log.stat().st_size > logged and (folder / sign).exists():
                        time.sleep(rng.uniform(0, 0.01))
                        break
            os.kill(lease.pid, signal.SIGKILL)
        wait_until(lambda: cli.run("daemon", "status").code == 1)

        host = make_host(repo)
        assert exported(host) == aged | {acknowledged: next(iter(aged.values()))}
        assert list(folder.glob("coverage.duckdb.new*")) == []
        host.call("project_compact")
        figures = host.call("project_show")["compaction"]
        assert (figures["compacted_snapshots"], figures["inventory_consistent"]) == (len(aged), True)
        host.close()
