"""Many clients at once, for minutes. The daemon is the test's own, and every loop ends by itself."""

import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait

import psutil

from .clients import Client, by_command, in_repo, over_mcp, over_rest, prepare
from .history import listed
from .scale import FULL, full_only, unhurried

pytestmark = unhurried


def p95(seconds):
    return statistics.quantiles(seconds, n=20)[-1] * 1000


def usage(daemon):
    return daemon.memory_info().rss / 1e6, daemon.num_threads(), daemon.num_fds()


def test_sixteen_clients_get_right_answers_from_a_daemon_that_does_not_grow(cli, connect, make_host, make_repo, tell):
    repos = [make_repo() for _ in range(3)]
    for repo in repos:
        prepare(repo, 500 if FULL else 20)
    daemon, clients = psutil.Process(cli.daemon().pid), []
    for number, kind in enumerate("mmmmmmrrrrrrrrcc" if FULL else "mmrrrrrrrrrrrrrc"):
        repo = repos[number % 3]
        if kind == "m":
            call = over_mcp(connect("--repo", str(repo.path)))
        else:
            call = (over_rest if kind == "r" else by_command)(in_repo(cli, repo))
        clients.append(Client(f"{kind}{number}", call, repo))

    with ThreadPoolExecutor(len(clients)) as pool:
        working, samples = [pool.submit(each.work, 300 if FULL else 1, int(FULL)) for each in clients], []
        while wait(working, 1).not_done:
            samples.append(usage(daemon))

    assert [each.exception() for each in working if each.exception()] == []
    assert cli.daemon().pid == daemon.pid
    assert "Traceback" not in (cli.home / "daemon.log").read_text()
    cli.run("daemon", "stop")
    for repo in repos:
        stored = {each["id"]: each["covered_lines"] for each in listed(make_host(repo), "snapshot_list")}
        assert stored == {id: right[0] for each in clients if each.repo is repo for id, right in each.stored.items()}
    if FULL:
        fifth = len(samples) // 5
        minutes = [[*map(statistics.median, zip(*samples[n * fifth :][:fifth], strict=True))] for n in range(5)]
        done, reviews = sum((each.done for each in clients), Counter()), [c.review_seconds for c in clients[:14]]
        tell(f"{dict(done)}; review p95 {p95([each for some in reviews for each in some]):.0f} ms")
        tell("MB, threads and descriptors by minute: " + "; ".join("{:.0f} {:.0f} {:.0f}".format(*m) for m in minutes))
        # The first minute fills the caches.
        assert [last <= second * 1.1 + 8 for second, last in zip(minutes[1], minutes[4], strict=True)] == [True] * 3


@full_only
def test_an_import_does_not_double_the_time_of_a_review(cli, repo, tell):
    """In turns, so that whatever else the machine does falls on both alike."""
    prepare(repo, 5000)
    reviewer, call, idle, during = Client("small", over_rest(cli), repo), over_rest(cli), [], []
    importer = Client("large", call, repo)
    reviewer.store(500), reviewer.review()

    def review_while(condition):
        reviewer.review_seconds = []
        while condition():
            reviewer.review()
            time.sleep(0.01)
        return reviewer.review_seconds

    with ThreadPoolExecutor() as pool:
        for _ in range(12):
            importer.report(5000)
            time.sleep(2)  # The last import's checkpoint, and its next worker's start.
            idle += review_while(lambda: len(reviewer.review_seconds) < 50)
            importing = pool.submit(call, "coverage_import", report_path="large.info", suite="large")
            during += review_while(lambda importing=importing: not importing.done())
            assert importing.result()["total_lines"] == 500_000

    tell(f"p95 {p95(idle):.1f} ms of {len(idle)} idle, and {p95(during):.1f} ms of {len(during)} during imports")
    assert p95(during) <= 2 * p95(idle)
