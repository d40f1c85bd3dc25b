"""Clients of one daemon, each of which knows the right answer to all that it asks."""

import json
import random
import time
from collections import Counter

from covledger.testing import Cli

from .history import APPROVAL
from .scale import SEED

LINES, CHANGED = 100, 20
ROUTES = {
    "coverage_import": "/api/ingest",
    "coverage_review": "/api/review",
    "register_test_command": "/api/commands/register",
    "run_test": "/api/runs/profiled",
}


class Busy(Exception):
    pass


def prepare(repo, files):
    """The first lines of m0.py are the change."""
    repo.commit({".gitignore": "*.info\n", **{f"m{n}.py": "x = 1\n" * LINES for n in range(files)}})
    repo.write("m0.py", "y = 2\n" * CHANGED + "x = 1\n" * (LINES - CHANGED))


def _refused(text):
    raise Busy if "[busy]" in text else AssertionError(text)


def over_rest(cli):
    def call(operation, **arguments):
        response = cli.http("POST", ROUTES[operation], arguments)
        return response.json()["data"] if response.status < 300 else _refused(response.body.decode())

    return call


def over_mcp(bridge):
    def call(operation, **arguments):
        answer = bridge.call(operation, **arguments)
        if "error" in answer or answer["result"].get("isError"):
            _refused(json.dumps(answer))
        return answer["result"]["structuredContent"]["data"]

    return call


def by_command(cli):
    def call(operation, **arguments):
        done = cli.run("call", operation, json.dumps(arguments))
        return _refused(done.stderr) if done.code else done.json()["data"]

    return call


def in_repo(cli, repo):
    return Cli(cli.home, repo.path, cli.env)


class Client:
    def __init__(self, name, call, repo):
        self.name, self.call, self.repo, self.done = name, call, repo, Counter()
        self.stored, self.review_seconds, self._rng = {}, [], random.Random(f"{SEED} {name}")

    def report(self, files):
        """Writes a new one. Returns how many of its lines ran, and how many of the changed ones."""
        hits = [[self._rng.choice((0, 1, self._rng.getrandbits(20))) for _ in range(LINES)] for _ in range(files)]
        self.repo.lcov({f"m{n}.py": dict(enumerate(each, 1)) for n, each in enumerate(hits)}, f"{self.name}.info")
        return sum(LINES - each.count(0) for each in hits), CHANGED - hits[0][:CHANGED].count(0)

    def register(self):
        artifacts = {"report": {"path": f"{self.name}.out.info", "coverage_format": "lcov"}}
        command = f"cp {self.name}.info {self.name}.out.info"
        self.call("register_test_command", name=self.name, command=command, artifact_paths=artifacts, **APPROVAL)

    def store(self, files=20):
        right = self.report(files)
        snapshot = self.call("coverage_import", report_path=f"{self.name}.info", suite=self.name)
        assert (snapshot["covered_lines"], snapshot["total_lines"]) == (right[0], files * LINES)
        self.stored[snapshot["id"]] = right

    def store_large(self):
        """Large enough for the worker process."""
        self.store(500)

    def run(self):
        right = self.report(20)
        run = self.call("run_test", command_ref=self.name, wait=True, reuse_if_unchanged=False)
        assert run["status"] == "passed", run
        (id,) = run["coverage_ingest"]["snapshot_ids"]
        self.stored[id] = right

    def review(self):
        id, started = self._rng.choice(list(self.stored)[-5:]), time.monotonic()
        review = self.call("coverage_review", task="change", measurement={"snapshot_id": id})
        self.review_seconds.append(time.monotonic() - started)
        (covered, changed), counts = self.stored[id], review["change"]["changed_code"]["line_counts"]
        found = review["measurement"]["covered_lines"], counts["covered"], counts["uncovered"], review["claim_status"]
        assert found == (covered, changed, CHANGED - changed, "supported"), review

    def work(self, seconds, large):
        """One of each kind, and then a mix until the time is up."""
        deadline, first = time.monotonic() + seconds, [self.register, self.store, self.run, self.review]
        mix = {self.review: 60, self.store: 25, self.run: 14, self.store_large: large}
        while first or time.monotonic() < deadline:
            step = first[0] if first else self._rng.choices(list(mix), list(mix.values()))[0]
            try:
                step()
            except Busy:
                self.done["busy"] += 1
                assert time.monotonic() < deadline + 120
            else:
                self.done[step.__name__] += 1
                del first[:1]
