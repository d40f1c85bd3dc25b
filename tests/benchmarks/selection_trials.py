"""One seeded edit, given to `covledger verify`."""

import random
from dataclasses import dataclass

from selection_checkout import TIMEOUT
from selection_client import FULL_TIMEOUT, Answer, differing
from selection_edits import applied


@dataclass
class Trial:
    edit: dict
    plain: Answer | None = None
    quick: Answer | None = None
    full: Answer | None = None
    differences: list | None = None
    """Between the coverage after `quick` and after `full`, if either has any."""
    fails_again: bool | None = None
    """The bare runner's second verdict, where verify disagrees with its first."""
    after_revert: str | None = None
    """A wrong answer about the clean tree."""

    @property
    def agrees(self):
        return not self.plain.problem and (self.plain.verdict == "failing") == self.edit["fails"]

    def __str__(self):
        said = [f"{self.edit['id']} {'fails' if self.edit['fails'] else 'passes'}: {str(self.plain)[:160]}"]
        for name, answer in (("quick", self.quick), ("full", self.full)):
            if answer:
                said.append(f"{name} {answer.verdict} in {answer.seconds:.2f} s")
        if self.differences:
            said.append("coverage differs")
        return "; ".join(said)


class Bench:
    """Two daemons, each with a ledger of the clean commit. What the spare one learns cannot speed up the main one."""

    def __init__(self, project, main, spare, share):
        self._project, self._main, self._spare, self._share = project, main, spare, share
        self.unsteady = differing(*(each.coverage(each.baseline()) or {} for each in (main, spare)))

    def try_edit(self, edit):
        trial = Trial(edit)
        sampled = not edit["hangs"] and random.Random(edit["id"]).random() < self._share
        with self._changed(edit):
            if edit["fails"] and not edit["hangs"] and not sampled:
                trial.quick = self._main.verify("--quick")
            trial.plain = self._main.verify(timeout=TIMEOUT if edit["hangs"] else FULL_TIMEOUT)
            if not trial.agrees:
                trial.fails_again = self._project.bare().status != 0
        self._return_to_clean(self._main, trial)
        if sampled:
            self._measure(trial)
        return trial

    def _changed(self, edit):
        """Written afresh for each daemon, so that each has to compile the edited file."""
        return self._project.changed(applied(self._project, edit))

    def _return_to_clean(self, client, trial):
        """Otherwise this edit's failures, or its ledger, would shape the next edit's figures."""
        if (clean := client.verify()).verdict in ("failing", None):
            trial.after_revert = str(clean)

    def _measure(self, trial):
        edit = trial.edit
        with self._changed(edit):
            trial.quick = self._spare.verify("--quick")
            trial.full = self._spare.verify("--full")
            trial.differences = _differences(self._spare, trial, _shifted(self.unsteady, edit))
        self._return_to_clean(self._spare, trial)


def _shifted(lines, edit):
    added = -1 if edit["new"] is None else edit["new"].count("\n")
    return {(path, line + added if path == edit["path"] and line > edit["line"] else line) for path, line in lines}


def _differences(client, trial, unsteady):
    quick, full = trial.quick, trial.full
    if full.problem:
        return [f"the full run: {full}"]
    ours, theirs = client.coverage(quick), client.coverage(full)
    if not ours or not theirs:
        return [f"only the {'quick' if ours else 'full'} run has coverage"] if ours or theirs else None
    if quick.data["snapshot_id"] == full.data["snapshot_id"] and not full.selection.get("ran"):
        return ["--full ran nothing, so there is nothing independent to compare with"]
    keys = differing(ours, theirs)
    found = [
        f"{key[0]}:{key[1]}: quick {sorted(ours.get(key, ()))}, full {sorted(theirs.get(key, ()))}"
        for key in sorted(keys - unsteady)
    ]
    if not keys and quick.data.get("coverage") != full.data.get("coverage"):
        found.append(f"the answers' totals: quick {quick.data.get('coverage')}, full {full.data.get('coverage')}")
    return found
