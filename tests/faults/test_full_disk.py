"""A full disk is named as the cause, costs nothing that was stored, and needs no restart."""

import contextlib
import resource
import subprocess
import time

import pytest

from covledger.testing import wait_until
from covledger_evidence_api import Evidence

from .history import APPROVAL, History
from .scale import FULL


class SmallDisk:
    def __init__(self, home):
        self._filler = home / "filler"

    @contextlib.contextmanager
    def full(self, leaving=0):
        try:
            with self._filler.open("wb", buffering=0) as filler:
                with contextlib.suppress(OSError):
                    while filler.write(bytes(1 << 20)):
                        pass
                filler.truncate(filler.tell() - leaving)
            yield
        finally:
            self._filler.unlink()


class SizeLimit:
    """For a user who cannot mount. It holds for this process and for what it starts."""

    @contextlib.contextmanager
    def full(self, leaving=0):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (leaving, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(autouse=True, params=["tmpfs", "limit"] if FULL else ["either"])
def disk(request, scratch_home):
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs", scratch_home]
    if request.param != "limit" and subprocess.run(mount, capture_output=True).returncode == 0:
        yield SmallDisk(scratch_home)
        subprocess.run(["umount", "--lazy", scratch_home], check=True)
    elif request.param == "tmpfs":
        pytest.skip("this user cannot mount")
    else:
        yield SizeLimit()


def is_clear(error):
    return "[disk-full]" in str(error) and "Free some space" in str(error)


def test_an_import_is_refused_whole_while_reading_goes_on(disk, make_host, make_repo, history, refusal):
    host, other = make_host(history.repo), History(make_repo())
    history.store(host)
    large, first = History(history.repo, files=60).report(), other.report()

    for leaving in (0, 4096):
        with disk.full(leaving):
            assert is_clear(refusal(host.call, "coverage_import", report_path=large))
            assert is_clear(refusal(host.call, "coverage_import", report_path=first, repo_path=str(other.repo.path)))
            assert history.check(host) == {}

    history.store(host)
    host.repo = other.repo
    other.store(host, first)
    assert other.check(host) == history.check(make_host(history.repo)) == {}


def test_a_checkpoint_that_finds_no_room_leaves_the_store_usable(disk, make_host, repo, scratch_home):
    history, host = History(repo, files=2, lines=2), make_host(repo)
    history.store(host)
    database = host.context().project.database
    for number in range(12):
        with database.write() as session:
            session.rows(f"CREATE TABLE ballast{number} AS SELECT ?", history.rng.randbytes(90_000))

    with disk.full():
        time.sleep(1.2)  # The checkpoint follows a large write by a second, and fails.
        with database._gate:
            assert next(scratch_home.glob("projects/*/*.wal")).stat().st_size > 1 << 20
        history.check(host)

    history.store(host)
    history.check(make_host(repo))


def test_stores_close_and_open_on_a_full_disk_and_a_plugin_migrates_later(disk, make_host, history, refusal):
    host = make_host(history.repo, ["lcov", "snapshots"])
    history.store(host)

    with disk.full():
        history.check(make_host(history.repo, ["lcov", "snapshots"]))
        host = make_host(history.repo)
        assert is_clear(refusal(host.call, "run_list"))

    assert host.call("run_list") == []
    history.check(host)


def test_a_run_whose_log_has_no_room_fails_with_that_cause(disk, make_host, history, refusal):
    host, gate = make_host(history.repo, COVLEDGER_RUN_CONCURRENCY="1"), history.repo.path / "gate.info"
    host.call(
        "register_test_command",
        name="loud",
        command="until [ -d gate.info ]; do sleep .01; done; seq 999999",
        **APPROVAL,
    )
    runs = [host.call("run_test", command_ref="loud", reuse_if_unchanged=False)["id"] for _ in range(2)]
    wait_until(lambda: list(host.context().project.folder.glob("runs/*/stderr.log")))

    def ends():
        return [host.call("run_review", run_id=id, wait=True, detailed=True) for id in runs]

    with disk.full():
        gate.mkdir()
        told = ends()
        assert [(run["status"], is_clear(run["error"])) for run in told] == [("failed", True)] * 2

    assert host.call("run_test", command_ref="loud", wait=True)["status"] == "passed"
    host = make_host(history.repo)
    assert [(run["status"], run["error"]) for run in ends()] == [(run["status"], run["error"]) for run in told]


def test_compaction_stops_and_is_taken_up_again(disk, make_host, history, refusal):
    host = make_host(history.repo)
    for _ in range(8):
        history.store(host)
    host = make_host(history.repo)
    host.call("project_show")

    # No room to repack, and then none for the copy.
    for leaving in (0, 100_000):
        with disk.full(leaving):
            assert is_clear(refusal(host.call, "project_compact", older_than_days=0, all=True))
            history.check(host)

    assert host.call("project_compact", older_than_days=0, all=True)["rewritten"]
    history.check(make_host(history.repo))


def test_indexing_fails_while_the_last_index_serves(disk, make_host, repo, refusal, scratch_home):
    repo.commit({"cart.py": "def total():\n    return 0\n"})
    host = make_host(repo, ["graph", "evidence"])
    evidence = host.context().service(Evidence)

    def found(name):
        return evidence.ask(host.context(), "graph_query", {"query": name})["data"]["data"]["hits"]

    evidence.index(host.context())
    repo.commit({"tax.py": "def levy():\n    return 0\n"})
    for leaving in (0, next(scratch_home.glob("evidence/*/index.duckdb")).stat().st_size + 4096):
        with disk.full(leaving):
            assert is_clear(refusal(evidence.index, host.context()))
            assert (bool(found("total")), found("levy")) == (True, [])

    evidence.index(host.context())
    assert found("levy")


def test_a_daemon_that_cannot_start_says_why_though_its_log_has_no_room(disk, lean, scratch_home):
    (scratch_home / "daemon.log").write_text('{"code": "port-taken", "cause": "Long ago.", "remedy": ""}\n'.rjust(4096))

    with disk.full():
        refused = [lean.run("snapshots", "list", flag) for flag in ("--daemon", "--no-daemon")]

    assert [(done.code, is_clear(done.stderr)) for done in refused] == [(2, True)] * 2, refused
    assert lean.run("snapshots", "list", "--daemon" if FULL else "--no-daemon").code == 0
