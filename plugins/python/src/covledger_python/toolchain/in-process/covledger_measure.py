"""Starts coverage.py in each Python process of a run: the runner, its workers, and what the tests start."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import sys
from typing import TYPE_CHECKING, NamedTuple, NoReturn

if TYPE_CHECKING:
    from coverage import Coverage


class Plan(NamedTuple):
    folder: str
    data: str
    """A folder for each process's `lines.*`. `unsaved.<pid>` is there until the process has saved, or says why not."""
    lent: str | None
    """Holds our coverage.py, for an interpreter that has none."""


def load(file: str) -> Plan:
    with open(file, encoding="utf-8") as stream:
        fields = json.load(stream)
    return Plan(*(fields[name] for name in Plan._fields))


def configure(plan: Plan, *, parallel: bool) -> tuple[Coverage, bool]:
    """coverage.py as the project sets it up, and whether that says what to measure. Call it in the project's folder."""
    if plan.lent:
        sys.path.append(plan.lent)
    try:
        import coverage
    finally:
        if plan.lent:
            sys.path.remove(plan.lent)

    measurer = coverage.Coverage(data_file=os.path.join(plan.data, "lines"), branch=True)
    config = measurer.config
    config.parallel, config.relative_files = parallel, False
    # These would start a second measurement in a child, with the project's own data file.
    config.concurrency = [name for name in config.concurrency or () if name != "multiprocessing"]
    config.patch = [name for name in getattr(config, "patch", ()) if name == "execv"]
    # A warning would be an error to some projects, and stray output to a test that reads a child's.
    measurer._warn = lambda *args, **kwargs: None  # type: ignore[method-assign]
    scoped = bool(config.source or config.run_include)
    scoped = scoped or any(getattr(config, name, None) for name in ("source_pkgs", "source_dirs"))
    if not scoped:
        config.source = [plan.folder]
    return measurer, scoped


def start(plan_file: str) -> None:
    try:
        plan = load(plan_file)
    except OSError:
        # The run is over, and this process has outlived it.
        return
    try:
        measurer = start_in_folder(plan)
    except Exception as error:
        _mark_unsaved(plan, f"{type(error).__name__}: {error}")
        return
    _mark_unsaved(plan)
    leave, remove, pid = os._exit, os.remove, os.getpid

    def save() -> None:
        with contextlib.suppress(Exception):
            measurer.stop()
            measurer.save()
            remove(os.path.join(plan.data, f"unsaved.{pid()}"))

    def save_and_leave(status: int) -> NoReturn:
        save()
        leave(status)

    atexit.register(save)
    # multiprocessing's forked children end this way, without running `atexit`.
    os._exit = save_and_leave
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: _mark_unsaved(plan))


def start_in_folder(plan: Plan, everything_in: str | None = None, *, greenlets: bool = False) -> Coverage:
    """The configuration, its relative paths and its plugins are found from the project's folder."""
    here = os.getcwd()
    os.chdir(plan.folder)
    sys.path.append(plan.folder)
    try:
        measurer, _ = configure(plan, parallel=True)
        if everything_in:
            config = measurer.config
            config.source, config.source_pkgs, config.source_dirs, config.run_include = [everything_in], [], [], []
            config.run_omit = ["*/site-packages/*", "*/in-process/covledger_*"]
            # sys.monitoring reports each line only the first time, whichever test runs it.
            config.core, config.dynamic_context, config.plugins = "ctrace", None, []
            config.concurrency = ["thread", "greenlet"] if greenlets else ["thread"]
        measurer.start()
    finally:
        sys.path.pop()
        os.chdir(here)
    return measurer


def _mark_unsaved(plan: Plan, reason: str = "") -> None:
    with contextlib.suppress(OSError), open(os.path.join(plan.data, f"unsaved.{os.getpid()}"), "wb") as stream:
        stream.write(reason.encode(errors="replace"))
