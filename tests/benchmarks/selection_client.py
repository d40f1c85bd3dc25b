"""Asks covledger as a user does, and turns whatever comes back into an answer that a stage can count."""

import json
from collections import defaultdict
from dataclasses import dataclass

from run import Daemon
from selection_checkout import UNSET, execute

FULL_TIMEOUT = 300


@dataclass
class Answer:
    data: dict
    seconds: float
    problem: str = ""

    @property
    def verdict(self):
        return self.data.get("verdict")

    @property
    def selection(self):
        return self.data.get("selection") or {}

    def __str__(self):
        ran, total, reason = map(self.selection.get, ("ran", "total", "reason"))
        return self.problem or f"{self.verdict}, ran {ran} of {total} in {self.seconds:.2f} s ({reason})"


class Client(Daemon):
    def __init__(self, project, program):
        super().__init__(project)
        self._program = program
        self.env = {name: value for name, value in self.env.items() if name not in UNSET}

    def run(self, *arguments):
        if (done := self.command(*arguments)).status != 0:
            raise RuntimeError(f"covledger {' '.join(arguments)} failed\n{done.err}")
        return done.out

    def command(self, *arguments, timeout=FULL_TIMEOUT):
        return execute([self._program, *arguments], self.workload.path, self.env, timeout + 60)

    def verify(self, *flags, timeout=FULL_TIMEOUT):
        arguments = ["--base", "HEAD", "--json", "--timeout", str(timeout), *flags]
        done = self.command("verify", *arguments, timeout=timeout)
        try:
            data = json.loads(done.out)["data"]
            if "verdict" in data and done.status in (0, 1, 2):
                return Answer(data, done.seconds)
        except (ValueError, KeyError, TypeError):
            pass
        return Answer(
            {}, done.seconds, f"no answer, exit {done.status}: {' '.join((done.out + done.err).split())[:400]}"
        )

    def baseline(self):
        """A full run of the clean commit. No figure means anything unless it ran the tests and they passed."""
        answer = self.verify("--full")
        if answer.verdict == "failing" or not answer.selection.get("ran"):
            raise RuntimeError(f"verify --full on the clean commit: {answer}")
        return answer

    def coverage(self, answer):
        """{(path, line): its line and branch records}, each as run or not. None if there is nothing to export."""
        if not (snapshot := answer.data.get("snapshot_id")):
            return None
        done = self.command("export", "--format", "lcov", "--snapshot", str(snapshot))
        return read_lcov(done.out) if done.status == 0 else None


def read_lcov(text):
    found, path = defaultdict(set), None
    for record in text.splitlines():
        kind, _, value = record.partition(":")
        if kind == "SF":
            path = value
        elif kind in ("DA", "BRDA"):
            line, *rest = value.split(",")
            name, hits = ("line", rest[0]) if kind == "DA" else (f"branch {','.join(rest[:-1])}", rest[-1])
            found[path, int(line)].add(f"{name} {'missed' if hits in ('0', '-') else 'ran'}")
    return dict(found)


def differing(one, other):
    return {key for key in one.keys() | other.keys() if one.get(key) != other.get(key)}
