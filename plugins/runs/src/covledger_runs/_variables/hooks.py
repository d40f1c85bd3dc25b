"""Getting the hooks into a run's processes, even past a script that overwrites what loads them."""

import os
import re
import shlex
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from covledger_runs_api.runtimes import Hook

# It leaves PATH, where a version manager would find it again. A hook may put it back for the scripts that it starts.
_SHIM = """#!/bin/sh
ours={ours} shims={shims}:
case "${variable}" in *"$ours"*) ;; *) export {variable}="$ours${{{variable}:+{separator}${variable}}}" ;; esac
while case "$PATH" in *"$shims"*) ;; *) false ;; esac; do PATH="${{PATH%%"$shims"*}}${{PATH#*"$shims"}}"; done
exec {program} "$@"
"""


def hooked(hooks: Collection[Hook], variables: Mapping[str, str], folder: Path) -> dict[str, str]:
    found = {**variables, "COVLEDGER_LOOKUPS": str(folder)}
    for hook in hooks:
        found[hook.variable] = hook.separator.join(filter(None, [hook.value, variables.get(hook.variable)]))
    if (folder / "shims").exists():
        found["PATH"] = f"{folder / 'shims'}:{variables.get('PATH', os.defpath)}"
    return found


def write_shims(overwritten: Collection[Hook], folder: Path, path: str | None) -> None:
    """For each variable that the project overwrites, programs that mend it and then start the real ones."""
    shims = folder / "shims"
    for hook in overwritten:
        words = {"ours": shlex.quote(hook.value), "shims": shlex.quote(str(shims))}
        for program in hook.programs:
            if shutil.which(program, path=path):
                shims.mkdir(exist_ok=True)
                script = _SHIM.format(variable=hook.variable, separator=hook.separator, program=program, **words)
                (shims / program).write_text(script)
                (shims / program).chmod(0o700)


def keeping_hooks(hooks: Collection[Hook], command: str) -> str:
    """`VARIABLE=value path/to/program` passes no shim."""
    for hook in hooks:
        ours = hook.value + hook.separator
        # What needs no quoting holds no backslash either.
        if shlex.quote(ours) == ours:
            command = re.sub(rf"(?<![^\s;&(]){hook.variable}=(?=\S)", rf"\g<0>{ours}", command)
    return command
