"""Getting the hooks into a run's Python and Node processes, even past a script that overwrites what loads them."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

_HOOKS = Path(__file__).with_name("in-process")
_PRELOAD = f"--require {json.dumps(str(_HOOKS / 'covledger_lookups.cjs'), ensure_ascii=False)}"
# The variable, what it needs in front, what separates its parts, and the programs that read it.
_LOADERS = (
    ("PYTHONPATH", str(_HOOKS), os.pathsep, ("python", "python3", "pytest", "coverage", "uv", "poetry", "pipenv")),
    ("NODE_OPTIONS", _PRELOAD, " ", ("node",)),
)
# It leaves PATH, where a version manager would find it again. The hook in Node puts it back for npm's scripts.
_SHIM = """#!/bin/sh
ours={ours} shims={shims}:
case "${variable}" in *"$ours"*) ;; *) export {variable}="$ours${{{variable}:+{separator}${variable}}}" ;; esac
while case "$PATH" in *"$shims"*) ;; *) false ;; esac; do PATH="${{PATH%%"$shims"*}}${{PATH#*"$shims"}}"; done
exec {program} "$@"
"""


def hooked(variables: Mapping[str, str], folder: Path) -> dict[str, str]:
    found = {**variables, "COVLEDGER_LOOKUPS": str(folder)}
    for variable, ours, separator, _ in _LOADERS:
        found[variable] = separator.join(filter(None, [ours, variables.get(variable)]))
    if (folder / "shims").exists():
        found["PATH"] = f"{folder / 'shims'}:{variables.get('PATH', os.defpath)}"
    return found


def write_shims(folder: Path, overwritten: Collection[str], path: str | None) -> None:
    """For each variable that the project overwrites, programs that mend it and then start the real ones."""
    shims = folder / "shims"
    for variable, ours, separator, programs in _LOADERS:
        for program in programs if variable in overwritten else ():
            if shutil.which(program, path=path):
                words = {"ours": shlex.quote(ours), "shims": shlex.quote(str(shims))}
                shims.mkdir(exist_ok=True)
                (shims / program).write_text(
                    _SHIM.format(variable=variable, separator=separator, program=program, **words)
                )
                (shims / program).chmod(0o700)


def keeping_hooks(command: str) -> str:
    """`PYTHONPATH=src .venv/bin/pytest` passes no shim."""
    if shlex.quote(str(_HOOKS)) != str(_HOOKS):
        return command
    return re.sub(r"(?<![^\s;&(])PYTHONPATH=(?=\S)", lambda found: f"{found[0]}{_HOOKS}:", command)
