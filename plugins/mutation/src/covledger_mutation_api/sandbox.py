"""The system's sandbox, for a toolchain's processes."""

import json
import os
import runpy
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

IN_PROCESS = Path(__file__).with_name("in-process")
"""Holds the module `covledger_confine`, for a process that confines itself."""
_SCRIPT = str(IN_PROCESS / "covledger_confine.py")


@cache
def holds_files_and_network() -> bool:
    """Whether it can contain a program that has no guard of its own."""
    return bool(runpy.run_path(_SCRIPT)["landlock_version"]() >= 4)


def launcher(writable: Iterable[Path], programs: Iterable[Path] | None = None, *, connects: bool = True) -> list[str]:
    """The words to put before a command. Without `programs`, it may start any."""
    rules = {"writable": list(writable), "programs": programs and list(programs), "connects": connects}
    return [sys.executable, "-I", "-S", "-B", _SCRIPT, json.dumps(rules, default=os.fspath)]
