"""`setup --write`: a client's files, in a form that names no path of this machine."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from covledger.api import Client, find_worktree, invalid_argument, own_command

from ._clients import FORMATS
from ._merging import Update, merged

# It has no `${`, which a client would expand, and leaves PATH as it is for the tests.
FIND = (
    '"$(PATH="$COVLEDGER_HOME/launch:$HOME/.covledger/launch:$PATH:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin"; '
    'command -v covledger || echo covledger)"'
)
_START_SECONDS, _STOP_SECONDS = 90, 1800
_OF_THE_SYSTEM = "/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"


def write_files(
    client: Client, name: str, server: Mapping[str, Any], hook_words: Sequence[str], *, hooks: bool
) -> list[tuple[Path, bool]]:
    """Each file, and whether it has changed. None is written unless all can be read."""
    form, folder = FORMATS[name], Path(client.repo)
    updates: dict[str, dict[tuple[str, ...], Update]] = {form.file: {(form.table, "covledger"): _joining(server)}}
    # Hooks that are there already must run the tests as the server does.
    if hooks or _has_hooks(folder / form.hooks_file):
        updates[form.hooks_file] = _hooks(name, hook_words, server.get("env", {}))
    texts = {folder / file: merged(folder / file, wanted) for file, wanted in updates.items()}
    launcher = client.settings.home / "launch/covledger"
    _write(launcher, _launcher(client, _folders_in(launcher)), 0o700)
    launcher.chmod(0o755)
    return [(file, _write(file, text, 0o777)) for file, text in texts.items()]


def _has_hooks(file: Path) -> bool:
    try:
        return b'covledger)\\" hook ' in file.read_bytes()
    except OSError:
        return False


def _joining(server: Mapping[str, Any]) -> Update:
    """What a person has added to the entry stays, unless it is for the other transport."""

    def update(old: Any) -> dict[str, Any]:
        old = old if isinstance(old, dict) else {}
        entry = {key: value for key, value in old.items() if key not in ("url", "headers", "http_headers")}
        entry |= server
        if "env" in server and isinstance(old.get("env"), dict):
            entry["env"] = old["env"] | server["env"]
        if isinstance(old.get("env_vars"), list):
            entry["env_vars"] = list(dict.fromkeys([*old["env_vars"], *server.get("env_vars", ())]))
        return entry

    return update


def _hooks(name: str, words: Sequence[str], env: Mapping[str, str]) -> dict[tuple[str, ...], Update]:
    form, settings = FORMATS[name], "".join(f"export {key}={shlex.quote(value)}; " for key, value in env.items())

    def adding(moment: str, seconds: int) -> Update:
        own = f'covledger)" hook {moment} '
        hook = {
            "type": "command",
            "command": f"{settings}{FIND} hook {moment} {shlex.join([name, *words])}",
            "timeout": seconds,
        }

        def is_ours(entry: Any) -> bool:
            return isinstance(entry, dict) and own in str(entry.get("command"))

        def update(old: Any) -> list[Any]:
            if not isinstance(old, list | None):
                raise ValueError("a hook's event has no list")
            kept = []
            for entry in old or ():
                inner = entry.get("hooks") if isinstance(entry, dict) else None
                if isinstance(inner, list) and any(map(is_ours, inner)):
                    kept += [entry | {"hooks": rest}] if (rest := [each for each in inner if not is_ours(each)]) else []
                elif not is_ours(entry):
                    kept.append(entry)
            return [*kept, {"hooks": [hook]} if form.groups_hooks else hook]

        return update

    start, stop = form.events
    updates: dict[tuple[str, ...], Update] = {
        ("hooks", stop): adding("stop", _STOP_SECONDS),
        ("hooks", start): adding("start", _START_SECONDS),
    }
    if name == "cursor":
        updates["version",] = lambda old: old or 1
    return updates


def _folders_in(launcher: Path) -> list[str]:
    """One launcher serves every project, so it keeps the folders that an earlier shell had."""
    text = os.fsdecode(launcher.read_bytes()) if launcher.is_file() else ""
    listed = re.findall(r"(?ms)^for folder in (.*?); do$", text)
    return [each for each in shlex.split("".join(listed)) if Path(each).is_dir()]


def _launcher(client: Client, earlier: Sequence[str]) -> bytes:
    """An editor that is started from the desktop has a bare PATH, with neither covledger nor the project's tools."""
    worktree = find_worktree(client.repo)
    own = [
        worktree.root if worktree else client.repo,
        *filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))),
    ]
    folders = [Path(each) for each in os.environ.get("PATH", "").split(os.pathsep)]
    general = [str(each) for each in folders if each.is_absolute() and not any(map(each.is_relative_to, own))]
    # A system's tool must not hide the version that the shell has, nor the shell's one that the client has.
    ordered = sorted(dict.fromkeys([*general, *earlier]), key=lambda each: each in _OF_THE_SYSTEM)
    lines = [
        "#!/bin/sh",
        "# Written by `covledger setup --write`, for the clients that it has set up.",
        "ahead= rest=${PATH:+$PATH:}",
        'while [ -n "$rest" ]; do',
        f'  case "${{rest%%:*}}" in {"|".join(_OF_THE_SYSTEM)}) break ;; esac',
        '  ahead="$ahead${rest%%:*}:" rest=${rest#*:}',
        "done",
        f"for folder in {shlex.join(ordered)}; do",
        '  case ":$ahead" in *":$folder:"*) ;; *) ahead="$ahead$folder:" ;; esac',
        "done",
        "PATH=$ahead$rest",
        'export PATH="${PATH%:}"',
        f'exec {shlex.join(own_command())} "$@"',
    ]
    return os.fsencode("\n".join([*lines, ""]))


def _write(file: Path, data: bytes, folder_mode: int) -> bool:
    try:
        if file.exists() and file.read_bytes() == data:
            return False
        file.parent.parent.mkdir(mode=folder_mode, parents=True, exist_ok=True)
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(data)
    except OSError as error:
        raise invalid_argument(f"{file} cannot be written: {error.strerror}.", "Paste what `setup` prints.") from None
    return True
