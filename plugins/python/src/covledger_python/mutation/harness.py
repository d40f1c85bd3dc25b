"""Tries mutants in forks of a process that has loaded the tests. `covledger_forks` is that process's side."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from covledger_mutation_api import Batch, Ending, Rig, Site, Trial
from covledger_mutation_api.server import Server

# The server stops a late trial itself. This is for one that hangs as it loads the tests.
_GRACE_SECONDS = 1


@contextmanager
def open_rig(batch: Batch) -> Iterator[Rig]:
    rig = _Forks(batch)
    try:
        yield rig
    finally:
        rig.close(at_once=False)


class _Forks:
    def __init__(self, batch: Batch) -> None:
        self._batch, self._server = batch, cast("Server | None", None)
        mutated = {each.path for each in batch.sites}
        # The fields of `covledger_trial.Plan`.
        plan = {
            "root": str(batch.root),
            "free": list(map(str, batch.free)),
            "texts": {self._place(path): text.decode() for path, text in batch.texts.items()},
            "probed": {self._place(path): batch.rewritten(path, _probed) for path in mutated},
        }
        self._plan = batch.scratch / "plan.json"
        self._plan.write_text(json.dumps(plan), "utf-8")

    def _place(self, path: str) -> str:
        return str((self._batch.root / path).resolve())

    def run(self, trial: Trial) -> Ending:
        # The fields of `covledger_trial.Trial`.
        described = {
            "plan": str(self._plan),
            "tests": list(trial.tests),
            "edit": None if trial.mutant is None else self._edit(trial.mutant),
            "log": str(trial.log),
            "allowed": trial.allowed and list(trial.allowed),
            "is_fresh": trial.is_fresh,
            "busy_seconds": trial.busy_seconds,
            "deadline": time.time() + trial.seconds,
        }
        file = self._batch.scratch / "trial.json"
        file.write_text(json.dumps(described, default=list), "utf-8")
        self._server = self._server or Server(self._batch, {"COVLEDGER_MUTANTS": str(self._plan)})
        reply = self._server.ask({"trial": str(file)}, trial.seconds + _GRACE_SECONDS)
        if reply in ("timeout", "died"):
            self.close(at_once=True)
        return cast("Ending", {"late": "timeout", "killed": "died"}.get(reply, reply))

    def _edit(self, mutant: int) -> tuple[str, int, int, str]:
        """Its text keeps the original's count of lines, by which loaded functions are known."""
        site = self._batch.site_of[mutant]
        original, replacement = self._batch.texts[site.path][site.start : site.end].decode(), site.replacements[mutant]
        padding = "\n" * (original.count("\n") - replacement.count("\n"))
        if site.is_statement:
            text = replacement + padding
        elif "\n" in replacement:
            text = f"({replacement}{padding})"
        else:
            # A loaded function takes only code that has the same variables from around it.
            text = f"(({replacement}) if 1 else ({original}))"
        return self._place(site.path), site.start, site.end, text

    def close(self, *, at_once: bool) -> None:
        if self._server:
            self._server.close(at_once=at_once)
            self._server = None


def _probed(site: Site, text: str) -> str:
    if site.is_statement:
        return f"__covledger__({site.number}, None); {text}"
    return f"__covledger__({site.number}, ({text}))"
