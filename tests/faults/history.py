"""A repository, what its user has been told was stored, and the check that all of it is."""

import itertools
import random

from .scale import SEED

APPROVAL = {"human_approved": True, "approved_by": "me", "approval_note": "yes"}


def counts_in(lcov):
    found = {}
    for line in lcov.splitlines():
        if line.startswith("SF:"):
            lines = found[line[3:]] = {}
        elif line.startswith("DA:"):
            number, hits = line[3:].split(",")
            lines[int(number)] = int(hits)
    return found


def listed(host, operation, **arguments):
    cursor = None
    while True:
        envelope = host.reply(operation, max_words=5000, cursor=cursor, **arguments).envelope
        yield from envelope["data"]
        if not (cursor := envelope["page"]["next_cursor"]):
            return


class History:
    def __init__(self, repo, files=20, lines=40):
        self.repo, self.rng = repo, random.Random(SEED)
        self.acknowledged, self.offered = {}, {}
        self._paths, self._lines, self._numbers = [f"m{n}.py" for n in range(files)], lines, itertools.count()
        repo.commit({".gitignore": "*.info\n", **dict.fromkeys(self._paths, "x = 1\n" * lines)})

    def report(self):
        """Writes one that is unlike any other, and does not compress away."""
        counts = {path: {n + 1: self.rng.getrandbits(30) for n in range(self._lines)} for path in self._paths}
        name = self.repo.lcov(counts, f"{next(self._numbers)}.info")
        self.offered[name] = counts
        return name

    def store(self, host, report=None):
        report = report or self.report()
        self.acknowledged[host.call("coverage_import", report_path=report)["id"]] = self.offered[report]

    def check(self, host):
        """Every count of each acknowledged snapshot is there. Returns the others, each of which is a whole report."""
        stored = {
            each["id"]: counts_in(host.call("snapshot_export", snapshot_id=each["id"])["text"])
            for each in listed(host, "snapshot_list")
        }
        lost = sorted(self.acknowledged.keys() - stored.keys())
        assert not lost, f"lost {lost}"
        altered = [id for id, counts in self.acknowledged.items() if stored[id] != counts]
        assert not altered, f"altered {altered}"
        others = {id: counts for id, counts in stored.items() if id not in self.acknowledged}
        assert all(counts in self.offered.values() for counts in others.values()), "half a snapshot"
        return others
