"""Runs against their baselines."""

from collections.abc import Iterable, Mapping, Sequence

from covledger_checks_api import shortfall

from ._model import COUNTING, Compared, Coverage, ScenarioRun

Baselines = Mapping[str, Sequence[str]]


def compare(runs: Iterable[ScenarioRun], baselines: Baselines) -> list[Compared]:
    """Each run by itself, so that a full run of a scenario does not hide a thin one."""

    def coverage(run: ScenarioRun) -> Coverage:
        found = shortfall(baselines[run.key], run.rows, COUNTING)
        return Coverage(found.expected, found.met, tuple(found.missing), found.unexpected)

    ordered = sorted(runs, key=lambda run: run.key)
    return [Compared(run, coverage(run) if run.key in baselines else None) for run in ordered]


def absent(runs: Iterable[ScenarioRun], baselines: Baselines) -> list[str]:
    """The keys that have a baseline and left no results."""
    return sorted(baselines.keys() - {run.key for run in runs})
