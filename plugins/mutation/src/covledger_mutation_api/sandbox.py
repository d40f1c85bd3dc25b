"""The system's sandbox, for a toolchain's processes."""

import json
import os
import runpy
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from attrs import asdict, frozen

IN_PROCESS = Path(__file__).with_name("in-process")
"""Holds the module `covledger_confine`, for a process that confines itself."""
_SCRIPT = str(IN_PROCESS / "covledger_confine.py")


@cache
def holds_files_and_network() -> bool:
    """Whether it can contain a program that has no guard of its own."""
    return bool(runpy.run_path(_SCRIPT)["landlock_version"]() >= 4)


@frozen
class Sandbox:
    writable: Sequence[Path]
    programs: Sequence[Path] | None = None
    """The only ones that may be started."""
    ports: Sequence[int] | None = None
    """The only ones that may be connected to."""
    has_own_network: bool = False
    """Where the system allows that, it gets one in the place of `ports`, with only the servers that it starts."""
    seconds: float = 0
    """SIGALRM comes after that long."""
    busy_seconds: int = 0
    """SIGKILL comes after computing for that long."""

    def launcher(self) -> list[str]:
        """The words to put before a command."""
        return [sys.executable, "-I", "-S", "-B", _SCRIPT, json.dumps(asdict(self), default=os.fspath)]
