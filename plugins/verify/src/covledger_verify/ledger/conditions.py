"""What a ledger depends on besides the files that git lists: the interpreter, packages, variables and other files."""

import hashlib
import os
import shutil
import stat
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

from covledger.api import Contents, Context, some
from covledger.api.services import Setup
from covledger_runs_api import Turn
from covledger_testrun_api import Suite, Suites
from covledger_verify_api import Conditions, Ledger

from .traces import Traces

_ABSENT, _LARGEST_HASHED = "absent", 1 << 20


def conditions_of(setup: Setup, variables: Mapping[str, str]) -> Conditions:
    versions = {**setup.packages, **{name: version for name, version in setup.versions.items() if version}}
    return Conditions(setup.fingerprint, versions, dict(variables))


def outdated(context: Context, turn: Turn, suite: Suite, ledger: Ledger, blank: Ledger) -> str | None:
    """Why the ledger's results do not hold today, whatever the sources."""
    then, now = ledger.conditions, blank.conditions
    if then is None or now is None:
        return "the last run was made by covledger 0.1.0"
    if then.fingerprint != now.fingerprint or ledger.traces != blank.traces:
        names = sorted({name for name, _ in then.versions.items() ^ now.versions.items()})
        moves = [_move(name, then.versions.get(name), now.versions.get(name)) for name in names]
        if not moves and (suite.command or suite.options):
            return "the suite's command is not that of the last run"
        return some(moves, 2) if moves else "the interpreter or a package was replaced by another of the same version"
    differing = sorted({name for name, _ in then.variables.items() ^ now.variables.items()})
    if differing and (used := context.project.service(Suites).used(context, suite, differing, then.looked_up)):
        return f"the {'variables' if used[1:] else 'variable'} {some(used, 3)} changed"
    for name, file in find_programs(turn, then.programs).items():
        if file != then.programs[name]:
            return f"{name}, which tests start, is {file or 'not found'} now"
    for path, stamp in ledger.outside.items():
        if stamp_file(context.checkout.root / path) != stamp:
            return f"{path}, which git does not list, changed"
    return None


def find_programs(turn: Turn, names: Collection[str]) -> dict[str, str]:
    path = turn.environment.variables.get("PATH", "")
    return {name: os.path.realpath(found) if (found := shutil.which(name, path=path)) else "" for name in names}


def _move(name: str, then: str | None, now: str | None) -> str:
    if then and now:
        return f"{name} went from {then} to {now}"
    return f"{name} was {'installed' if now else 'removed'}"


def stamp_outside(context: Context, turn: Turn, contents: Contents, traces: Traces) -> dict[str, str]:
    """The ignored files that a run used, and those that are neither in the checkout nor installed."""
    prefix, own = f"{context.checkout.root}{os.sep}", (str(context.project.folder), str(turn.scratch), sys.base_prefix)
    stamps = {}
    for whole in traces.used:
        path = whole.removeprefix(prefix)
        if path in contents.ids or whole.endswith("/") or whole.startswith(own) or "/.git/" in f"{whole}/":
            continue
        stamp = stamp_file(Path(whole), contents.taken_ns)
        if stamp and (stamp != _ABSENT or path != whole):
            stamps[path] = stamp
    return stamps


def stamp_file(file: Path, began_ns: int | None = None) -> str:
    """Empty for a folder, and for what the tests have written since they began. A copy in a worktree has the same."""
    try:
        about = file.stat()
        if not stat.S_ISREG(about.st_mode) or (began_ns and about.st_mtime_ns > began_ns):
            return ""
        if about.st_size > _LARGEST_HASHED:
            return f"{about.st_size} {about.st_mtime_ns}"
        return hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    except OSError:
        return _ABSENT
