"""Running git the same way whatever the environment says."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .._errors import CovledgerError
from .._platform.children import finish_child, start_child
from .._text import decode

# Other GIT_* variables point at another repository or reshape the output. These only say where git and its
# configuration are, and safe.directory may be in there.
_KEPT = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_")
_KEPT_TOO = ("GIT_CONFIG_VALUE_", "GIT_EXEC_PATH", "GIT_TEST_ASSUME_DIFFERENT_OWNER")
_FIXED = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
_OVERRIDES = ("core.fsmonitor=false", "core.splitIndex=false", "core.hooksPath=/dev/null", "log.showSignature=false")


def run_git(
    root: Path, arguments: Sequence[str | bytes], stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_KEPT + _KEPT_TOO)}
    argv = ["git", *(part for override in _OVERRIDES for part in ("-c", override)), *map(os.fsdecode, arguments)]
    try:
        child = start_child(argv, cwd=root, env=inherited | _FIXED | dict(env or {}))
    except OSError as error:
        if not root.is_dir():
            cause = f"The repository {root} has been deleted or moved."
            raise CovledgerError("no-repository", cause, "Put it back at that path.") from None
        raise CovledgerError(
            "no-git",
            f"git could not be run ({error}).",
            "Install git, or put it on PATH and run `covledger daemon stop`.",
        ) from None
    return finish_child(child, stdin)


def git_output(
    root: Path, arguments: Sequence[str | bytes], stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> bytes:
    """The output of a git command, for code that has no `Checkout`. It raises if that fails."""
    done = run_git(root, arguments, stdin, env)
    if done.returncode:
        from .._faults import disk_full

        # A diff of the working tree is made in the temporary folder.
        if full := disk_full(RuntimeError(decode(done.stderr))):
            raise full
        cause = f"`git {os.fsdecode(arguments[0])}` failed in {root}: {complaint(done)}."
        raise CovledgerError("git-failed", cause, "Check the repository with `git status` and `git fsck`.")
    return done.stdout


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = decode(done.stderr).strip().split("\n")
    return next((line for line in lines if line.startswith("fatal: ")), lines[0]).removeprefix("fatal: ").rstrip(".")
