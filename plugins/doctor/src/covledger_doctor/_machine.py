"""The checks that need no store: the home folder, git, the plugins, the daemon and its port."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator

from covledger.api import Context, CovledgerError, DaemonState, plural, some

from ._findings import Finding, from_error

_LOW_DISK = 200 << 20


def home(context: Context) -> Finding:
    folder = context.settings.home
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        fix = "Point COVLEDGER_HOME at a folder of your own."
        return Finding("home", "problem", f"{nearest} is not a folder that you can write to.", fix)
    free = shutil.disk_usage(nearest).free
    if free < _LOW_DISK:
        fix = "Free some space. `covledger compact` and `covledger forget` shrink the stores."
        return Finding("home", "warning" if free > 1 << 20 else "problem", f"{folder} has {free >> 20} MB free.", fix)
    unmade = "" if nearest == folder else ", and is made on first use"
    return Finding("home", "ok", f"{folder} has {free / (1 << 30):.1f} GB free{unmade}.")


def git(context: Context) -> Iterator[Finding]:
    if (program := shutil.which("git")) is None:
        yield Finding("git", "problem", "git is not on PATH.", "Install git.", "no-git")
        return
    said = subprocess.run([program, "--version"], capture_output=True, stdin=subprocess.DEVNULL, check=False)
    if (version := re.search(rb"\d+\.\d+\S*", said.stdout)) is None:
        yield Finding("git", "problem", f"{program} does not say its version.", "Install git again.", "no-git")
        return
    yield Finding("git", "ok", f"{version[0].decode(errors='replace')}, at {program}.")
    try:
        if context.checkout.git_problem:
            raise context.checkout.git_problem
        context.checkout.status()
        ignored = context.options.warnings
    except CovledgerError as error:
        yield from_error("repository", error, "warning" if error.code == "no-git" else "problem")
        return
    yield from (Finding("repository", "warning", each, "Correct or remove the option.") for each in ignored)
    yield from [] if ignored else [Finding("repository", "ok", f"{context.checkout.root}.")]


def plugins(context: Context, daemon: DaemonState) -> Iterator[Finding]:
    states = context.registry.plugins()
    off, loaded = ([each.name for each in states if each.state == state] for state in ("disabled", "loaded"))
    yield Finding("plugins", "ok", f"{len(loaded)} loaded{f'; disabled: {some(off, 6)}' if off else ''}.")
    for plugin in states:
        if plugin.state == "set_aside":
            enable = f"Enable the plugin that it needs, or run `covledger plugins disable {plugin.name}`."
            repair = f"Install a release of it that works here, or run `covledger plugins disable {plugin.name}`."
            lacks = bool(off) and "provides the service" in str(plugin.reason)
            detail = f"{plugin.name} is set aside: {str(plugin.reason).rstrip('.')}."
            yield Finding("plugins", "warning" if lacks else "problem", detail, enable if lacks else repair)
        elif plugin.state == "loaded" and plugin.name in daemon.set_aside:
            detail = f"{plugin.name} is set aside in the running daemon; daemon.log says why."
            yield Finding("plugins", "problem", detail, "Run `covledger daemon stop`, and the next one tries again.")
    if unknown := sorted(context.settings.named_plugins - {each.name for each in states}):
        detail = f"The settings name {plural(len(unknown), 'unknown plugin')}: {some(unknown)}."
        yield Finding("plugins", "warning", detail, "`covledger plugins` lists the names.")


def daemon(context: Context, state: DaemonState) -> Iterator[Finding]:
    if not (context.settings.daemon or state.pid or state.problem):
        yield Finding("daemon", "ok", "Switched off, so no port is needed.")
        return
    taken = state.problem is not None and state.problem.code == "port-taken"
    if state.problem and not taken:
        yield from_error("daemon", state.problem)
    elif state.pid:
        yield Finding("daemon", "ok", f"Running as pid {state.pid}.")
    else:
        yield Finding("daemon", "ok", "Not running; a command starts it when it is needed.")
    for difference in state.differences:
        fix = "Run `covledger daemon stop`, and the next command starts one like itself."
        yield Finding("daemon", "warning", difference, fix)
    if state.problem and taken:
        yield from_error("port", state.problem)
    elif not state.problem:
        free = f"{state.port} is free." if state.port else "Any free one will be taken."
        yield Finding("port", "ok", f"{state.port} is the daemon's." if state.pid else free)
    if state.open_to_all:
        detail = "The daemon asks for no token, so any local user or program can run commands as you."
        yield Finding("port", "warning", detail, "Start it without --no-auth.")
