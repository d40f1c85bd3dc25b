"""Tries each mutant in a run of its own, for a runner whose tests cannot run twice in one process."""

import signal
from contextlib import AbstractContextManager, nullcontext

from attrs import evolve, frozen

from covledger_mutation_api import Batch, Ending, Rig, Trial

from .switching import Prepared, describe, prepare


def open_rig(batch: Batch) -> AbstractContextManager[Rig]:
    return nullcontext(_Afresh(batch, prepare(batch)))


@frozen
class _Afresh:
    batch: Batch
    prepared: Prepared

    def run(self, trial: Trial) -> Ending:
        describe(self.batch, trial)
        launcher = evolve(self.prepared.sandbox, seconds=trial.seconds).launcher()
        exit = self.batch.runner.run(self.batch.job(trial.tests, self.prepared.variables, launcher)).exit
        return "timeout" if exit.stopped or exit.code == -signal.SIGALRM else "ended"
