"""SIGKILL at seeded moments. Each round says where its kill landed, from what it left on disk.

The tests of the store, of compaction and of the evidence index each have a short kill of their own.
"""

import contextlib
import shutil
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from covledger_evidence._service import scope_of
from covledger_evidence_api import Annotation, Evidence

from .history import APPROVAL, History, listed
from .killing import Daemon, check_gone, kill, size, watch, watch_changes
from .scale import FULL, full_only, unhurried
from .stores import make_first_version

KILLS, MISSED = 20 if FULL else 1, "outside the work"
pytestmark = unhurried


@pytest.fixture
def repeat(tell):
    def until_enough(one_round):
        landed = Counter()
        while landed.total() - landed[MISSED] < KILLS:
            assert landed[MISSED] < KILLS + 5, landed
            landed[one_round()] += 1
        tell(", ".join(f"{count} {where}" for where, count in landed.most_common()))

    return until_enough


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as threads:
        yield threads


@pytest.fixture
def reopened(make_host, repo):
    return lambda: contextlib.closing(make_host(repo))


@pytest.fixture
def store(reopened):
    with reopened() as host:
        return host.context().project.database.path


def log_of(store):
    return store.with_suffix(".duckdb.wal")


@full_only
def test_imports(lean, repo, store, reopened, repeat, pool):
    # At this size a report is read by the worker process, and the log is folded in every few imports.
    history = History(repo, 160, 200)

    def one_round():
        daemon, reports = Daemon(lean), [history.report() for _ in range(4)]
        sent = [pool.submit(daemon.post, "/api/ingest", report_path=report) for report in reports]
        # Anywhere in the parsing and the first transaction, or just as the log is written.
        changes = history.rng.choice((0, history.rng.randint(1, 3)))
        watch_changes(log_of(store), changes, lambda: all(each.done() for each in sent))
        time.sleep(0 if changes else history.rng.uniform(0, 1))
        check_gone(daemon.kill())
        answers = {report: each.result() for report, each in zip(reports, sent, strict=True)}
        history.acknowledged |= {data["id"]: history.offered[report] for report, data in answers.items() if data}
        with reopened() as host:
            unacknowledged = history.check(host)
        history.acknowledged |= unacknowledged
        if all(answers.values()):
            return MISSED
        return "between a commit and its answer" if unacknowledged else "before a commit"

    repeat(one_round)


def test_runs(lean, history, store, reopened, repeat, tmp_path):
    rng, told, started = history.rng, {}, tmp_path / "started"
    # Each notes its start, leaves a process in a session of its own, and writes the report that it is given.
    script = f"echo $1 >> {started}; setsid sleep 600 & echo ran $1; sleep .1; cp $1 out.info\n"
    history.repo.commit({"job.sh": script})
    artifacts = {"report": {"path": "out.info", "coverage_format": "lcov"}}
    with reopened() as host:
        host.call("register_test_command", name="job", command="sh job.sh", artifact_paths=artifacts, **APPROVAL)

    def one_round():
        daemon, reports = Daemon(lean), [history.report() for _ in range(3)]
        order = {"command_ref": "job", "execution": {"mode": "full"}}
        first = daemon.post("/api/runs/profiled", arguments=reports[:1], wait=True, **order)
        history.acknowledged[first["coverage_ingest"]["snapshot_ids"][0]] = history.offered[reports[0]]
        queued = [daemon.post("/api/runs/profiled", arguments=[each], wait=False, **order) for each in reports[1:]]
        time.sleep(rng.uniform(0, first["duration_ms"] / 1000))
        check_gone(daemon.kill())
        ids = [run["id"] for run in (first, *queued)]
        with reopened() as host:
            runs = [host.call("run_review", run_id=id, wait=True, detailed=True) for id in ids]
            assert runs[0]["status"] == first["status"] == "passed"
            for run, report in zip(runs, reports, strict=True):
                assert run["status"] in ("passed", "interrupted")
                assert started.read_text().split().count(report) in ((1,) if run["status"] == "passed" else (0, 1))
                if run["status"] == "passed":
                    assert (store.parent / "runs" / run["id"] / "stdout.log").read_text() == f"ran {report}\n"
                    history.acknowledged[run["coverage_ingest"]["snapshot_ids"][0]] = history.offered[report]
                told[run["id"]] = run["status"]
            assert {run["id"]: run["status"] for run in listed(host, "run_list")} == told
            history.check(host)
        return "with a run going" if any(run["status"] == "interrupted" for run in runs) else MISSED

    repeat(one_round)


@full_only
def test_compaction(lean, repo, store, reopened, repeat, pool):
    history, draft = History(repo, 60, 100), store.with_suffix(".duckdb.new")

    def one_round():
        with reopened() as host:
            for _ in range(3):
                history.store(host)
        daemon, report = Daemon(lean), history.report()
        history.acknowledged[daemon.post("/api/ingest", report_path=report)["id"]] = history.offered[report]
        logged, moment = size(log_of(store)), history.rng.choice(("repacking", "copying", "swapping"))
        sent = pool.submit(daemon.post, "/api/projects/project/compact", older_than_days=0, all=True)
        if moment == "repacking":
            watch_changes(log_of(store), history.rng.randint(1, 2), sent.done)
        else:
            watch(lambda: (draft.exists() and (moment == "copying" or not log_of(store).exists())) or sent.done())
            time.sleep(history.rng.uniform(0, 0.02 if moment == "copying" else 0.005))
        check_gone(daemon.kill())
        drafted, now = draft.exists(), size(log_of(store))
        with reopened() as host:
            assert history.check(host) == {}
            assert host.call("project_show")["compaction"]["inventory_consistent"]
        assert not draft.exists()
        if sent.result() or now == logged:
            return MISSED
        return "while repacking" if now and not drafted else "while copying" if now else "around the swap"

    repeat(one_round)


def test_migration(lean, history, store, reopened, repeat, pool, tmp_path):
    with reopened() as host:
        for _ in range(3):
            history.store(host)
        total = migrations_in(host)
    make_first_version(store)
    old = store.read_bytes()

    def one_round():
        store.write_bytes(old)
        daemon = Daemon(lean)
        sent = pool.submit(daemon.post, "/api/review")
        # The first growth of the log is the host's migration being committed, and each later one a plugin's.
        if commits := history.rng.choice((0, history.rng.randint(1, total - 3))):
            watch_changes(log_of(store), commits, sent.done)
        else:
            watch(lambda: log_of(store).exists() or sent.done())
        check_gone(daemon.kill())
        begun = log_of(store).exists()
        for file in store.parent.glob("coverage.duckdb*"):
            shutil.copy(file, tmp_path)
        with duckdb.connect(tmp_path / store.name) as copy:
            applied = len(copy.execute("FROM covledger_migrations").fetchall())
        with reopened() as host:
            assert history.check(host) == {}
            assert (migrations_in(host), host.call("run_list"), host.call("worktree_list")) == (total, [], [])
        if not begun or applied == total:
            return MISSED
        return {1: "before the host's committed", 2: "after the host's, before any plugin's"}.get(
            applied, "among the plugins'"
        )

    repeat(one_round)


def migrations_in(host):
    with host.context().project.database.read() as session:
        return len(session.rows("FROM covledger_migrations"))


@full_only
def test_indexing(lean, history, make_host, repeat, scratch_home):
    repo, host = history.repo, make_host(history.repo, ["graph", "history", "rules", "evidence"])
    evidence, notes = host.context().service(Evidence), []

    def grow():
        name = f"f{len(notes)}x"
        text = "".join(f"def {name}{n}(a):\n    if a > {n}:\n        raise ValueError\n" for n in range(20))
        repo.commit({f"{name}{n}.py": text for n in range(30)})

    def answer():
        found = evidence.ask(host.context(), "graph_query", {"query": "f0x1", "limit": 100})
        return found["freshness"]["structural"]["indexed_head"], found["data"]["data"]["hits"]

    def index():
        started = time.monotonic()
        evidence.index(host.context())
        assert answer()[0] == repo.git("rev-parse", "HEAD")
        return time.monotonic() - started

    grow()
    seconds = [index()]

    def one_round():
        before = answer()
        notes.append(f"note {len(notes)}")
        note = Annotation(
            f"annotation:{len(notes):016x}", "me", notes[-1], "note", "2026-01-01T00:00:00Z", None, None, None
        )
        evidence.annotate(host.context(), note)
        grow()
        with lean.start("evidence", "index") as indexing:
            watch(lambda: any(scratch_home.glob("evidence/*/index.draft")) or indexing.poll() is not None)
            time.sleep(history.rng.uniform(0, seconds[-1]))
            check_gone(kill(indexing.pid) if indexing.poll() is None else [])
        inside = any(scratch_home.glob("evidence/*/index.draft"))
        assert answer() == before if inside else answer()[0] == repo.git("rev-parse", "HEAD")
        seconds.append(index() if inside else seconds[-1])
        assert [each.body for each in scope_of(host.context()).annotations()] == notes
        return "with a draft being written" if inside else MISSED

    repeat(one_round)


def test_the_checks_notice_a_lost_write_a_wrong_count_and_a_process_left(history, store, reopened):
    with reopened() as host:
        history.store(host), history.store(host)
    whole = store.read_bytes()

    for noticed, harm in {
        "lost": "DELETE FROM snapshots WHERE number = 2",
        "altered": "UPDATE snapshot_files SET hits = (SELECT min(hits) FROM snapshot_files) WHERE snapshot = 2",
    }.items():
        store.write_bytes(whole)
        with duckdb.connect(store) as connection:
            connection.execute(harm)
        with reopened() as host, pytest.raises(AssertionError, match=noticed):
            history.check(host)

    with subprocess.Popen(["sh", "-c", "sleep 600 & echo; wait"], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        with pytest.raises(AssertionError, match="left behind"):
            check_gone(kill(parent.pid), 0.05)
