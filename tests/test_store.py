import contextlib
import http.client
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from covledger.api import CovledgerError
from covledger.testing import wait_until


@pytest.fixture
def store(make_host, repo, scratch_home):
    """The path of a closed store with one snapshot."""
    repo.commit({"a.py": "x = 1\n"})
    make_host(repo).call("coverage_import", report_path=repo.lcov({"a.py": {1: 1}}))
    make_host(repo, [])
    return next(scratch_home.glob("projects/*/coverage.duckdb"))


def newer(store):
    with duckdb.connect(store) as connection:
        connection.execute("INSERT INTO covledger_migrations VALUES ('covledger', 'from the future')")


def foreign(store):
    store.unlink()
    with duckdb.connect(store) as connection:
        connection.execute("CREATE TABLE snapshots AS SELECT 1")


@pytest.mark.parametrize(
    ("spoil", "code"),
    [(newer, "store-newer"), (foreign, "store-foreign"), (lambda store: store.write_text("junk"), "store-damaged")],
)
def test_a_store_that_is_newer_or_not_ours_is_refused_untouched(make_host, repo, store, spoil, code):
    spoil(store)
    before = store.read_bytes()

    with pytest.raises(CovledgerError, match=code):
        make_host(repo).call("coverage_import", report_path="lcov.info")
    assert store.read_bytes() == before


def test_a_store_that_another_program_holds_is_busy(make_host, repo, store):
    code = f"import duckdb; held = duckdb.connect({str(store)!r}); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        host = make_host(repo)
        with pytest.raises(CovledgerError, match=r"\[busy\]"):
            host.call("snapshot_list")
        holder.communicate(b"\n")

    assert len(host.call("snapshot_list")) == 1


def test_unchanged_files_are_stored_once_and_each_snapshot_keeps_its_counts(make_host, repo, store):
    host = make_host(repo)
    for hits in (1, 7, 0):
        host.call("coverage_import", report_path=repo.lcov({"a.py": {1: hits}}))

    assert [point["hits"] for point in make_host(repo).call("line_history", file_path="a.py", line_number=1)] == [
        0,
        7,
        1,
        1,
    ]
    make_host(repo, [])
    with duckdb.connect(store) as connection:
        counts = connection.execute(
            "SELECT (SELECT count(*) FROM file_versions), (SELECT count(*) FROM blobs)"
        ).fetchone()
    assert counts == (2, 4)


def test_a_snapshot_reads_the_same_after_a_restart(make_host, repo):
    repo.commit({"a.py": "x = 1\n"})
    repo.write("a.py", "x = 2\ny = 3\n")
    host = make_host(repo)
    stored = host.call("coverage_import", report_path=repo.lcov({"a.py": {1: 1, 2: 0, 3: 0}}), execution={"label": "é"})

    def everything(host):
        shown = host.call("snapshot_show", snapshot_id=stored["id"], detailed=True) | {"age": 0, "age_seconds": 0}
        return shown, host.call("snapshot_files", snapshot_id=stored["id"]), host.call("coverage_review")["change"]

    assert everything(host) == everything(make_host(repo))


def test_a_much_used_store_is_opened_anew_and_its_users_notice_nothing(make_host, repo, store):
    database, written = make_host(repo).context().project.database, itertools.count()
    with database.write() as session:
        session.rows("CREATE TABLE kept (n BIGINT)")
        session.rows("SET GLOBAL pivot_limit = 7")
    deadline = time.monotonic() + 30

    def use_until_renewed(writes):
        while time.monotonic() < deadline:
            with database.write() if writes else database.read() as session:
                if writes:
                    session.rows("INSERT INTO kept VALUES (?)", next(written))
                if session.rows("SELECT current_setting('pivot_limit')") != [(7,)]:
                    return True
        return False

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(use_until_renewed, [True, False, False])) == [True] * 3
    with database.read() as session:
        assert session.rows("SELECT count(*) FROM kept") == [(next(written),)]


@pytest.mark.usefixtures("quick_daemon")
@pytest.mark.second_tier
def test_killing_the_daemon_during_imports_loses_nothing_acknowledged_and_leaves_no_half(cli, repo):
    rng, acknowledged = random.Random(0), []
    paths = [f"m{n}.py" for n in range(300)]
    repo.commit(dict.fromkeys(paths, "x = 1\n" * 40))
    reports = [
        repo.lcov({p: {n: rng.randrange(10**6) for n in range(1, 41)} for p in paths}, f"{k}.info") for k in range(9)
    ]

    def import_until_killed(port, token):
        for report in itertools.cycle(reports):
            body = json.dumps({"repo_path": str(repo.path), "report_path": report})
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                try:
                    connection.request("POST", "/api/ingest", body, {"Authorization": f"Bearer {token}"})
                    acknowledged.append(json.loads(connection.getresponse().read())["data"]["id"])
                except (OSError, http.client.HTTPException):
                    return

    for _ in range(6):
        lease, before = cli.daemon(), len(acknowledged)
        with ThreadPoolExecutor() as pool:
            # With three at once, one is nearly always inside its transaction.
            clients = [pool.submit(import_until_killed, lease.port, cli.token) for _ in range(3)]
            try:
                wait_until(lambda before=before: len(acknowledged) > before)
                time.sleep(rng.uniform(0, 0.4))
            finally:
                os.kill(lease.pid, signal.SIGKILL)
        assert [client.result() for client in clients] == [None] * 3
        wait_until(lambda: cli.run("daemon", "status").code == 1)

    stored = [each["id"] for each in cli.http("GET", "/api/snapshots?max_words=5000").json()["data"]]
    assert set(acknowledged) <= set(stored)
    for id in stored:
        assert cli.http("GET", f"/api/export?snapshot_id={id}").json()["data"]["text"].count("\nDA:") == 12_000
