"""Runs a compiled test binary in a trial. It has no guard of its own, so the system's sandbox is all that holds it.

In a control, COVLEDGER_CONTROL names the log. Otherwise COVLEDGER_MUTANT has the mutant's number.
"""

import math
import re
import signal
import time
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import frozen

from . import sandbox
from .trials import Batch, Ending, Trial, Unfit

_REFUSED = re.compile(r"(?i)permission ?denied|network ?(?:is )?unreachable")
_MOST_LINES = 100_000


@frozen
class Ran:
    printed: str
    seconds: float
    ending: Ending | None
    """`None` if the trial goes on."""


def require_contained(batch: Batch, language: str) -> None:
    if not batch.may_start_programs:
        raise Unfit(f"this system has no sandbox for {language}'s mutants, so only `covledger mutate` runs them")


def execute(
    batch: Batch,
    trial: Trial,
    argv: Sequence[str],
    folder: Path,
    seconds: float,
    programs: Path,
    variables: Mapping[str, str],
) -> Ran:
    """`programs` is the binary, or a folder of those that it may start."""
    is_control, lines = trial.allowed is None, deque[str](maxlen=_MOST_LINES)
    loaders = [each for top in Path("/").glob("lib*") for each in top.glob("ld-*.so*")]
    busy = 0 if is_control else math.ceil(trial.busy_seconds)
    rules = sandbox.Sandbox(
        batch.free, [programs, *loaders], (), has_own_network=True, seconds=max(seconds, 0.1), busy_seconds=busy
    )
    own = {"COVLEDGER_CONTROL": str(trial.log)} if is_control else {"COVLEDGER_MUTANT": str(trial.mutant)}
    began = time.monotonic()
    exit = batch.job((), {**variables, **own}, rules.launcher()).execute(argv, cwd=folder, output=lines.append)
    printed, took = "\n".join(lines), time.monotonic() - began
    if exit.stopped or took >= seconds:
        return Ran(printed, took, "timeout")
    if exit.code == -signal.SIGKILL:
        trial.record("looped")
    elif exit.code and not is_control and _REFUSED.search(printed):
        trial.record("refused")
    return Ran(printed, took, "ended" if exit.code and not is_control else None)
