"""`covledger setup`: a client's configuration, to paste. Teams commit it, so it holds no checkout's own path."""

import fnmatch
import json
import os
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from covledger.api import Client, find_worktree, invalid_argument, own_command, printable, quote

from ._bridge import REPO_HEADER, path_for
from ._clients import FORMATS, WORKSPACE, Format

_Server = dict[str, str | list[str] | dict[str, str]]
_DEFAULT_TOOLSET = "verify"
_IN_UV_CACHE = "This covledger is in uv's cache, which may be cleared. `uv tool install` gives it a lasting path."
# Codex gives a server a dozen variables, and those that its entry names.
_OF_TOOLCHAINS = "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT", "GOPATH", "CARGO_HOME", "RUSTUP_HOME"


def print_setup(client: Client, name: str, toolsets: Sequence[str], *, http: bool) -> None:
    form, toolsets = FORMATS[name], _toolsets(client, toolsets)
    server: _Server = {"type": "http" if http else "stdio"} if form.typed else {}
    server |= _direct(client, toolsets, form) if http else _launched(client, name, toolsets, own_command())
    if form.file.endswith(".toml"):
        lines = [f"[{form.table}.covledger]", *(f"{key} = {_toml(value)}" for key, value in server.items())]
    else:
        lines = [json.dumps({form.table: {"covledger": server}}, indent=2, ensure_ascii=False)]
    # The file must be UTF-8, whatever the terminal's encoding is.
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode(errors="surrogateescape"))
    sys.stdout.flush()
    where = f"Put this in {Path(client.repo, form.file)}, beside any other {form.table} there."
    print(where + " --write does that." * (not http), *_advice(client, name, server), sep="\n", file=sys.stderr)


def write_setup(client: Client, name: str, toolsets: Sequence[str], *, hooks: bool) -> None:
    from ._writing import FIND, write_files

    server: _Server = {"type": "stdio"} if FORMATS[name].typed else {}
    server |= _launched(client, name, _toolsets(client, toolsets), ("/bin/sh", "-c", f'exec {FIND} "$@"', "covledger"))
    # Every client runs its hooks in the project's folder.
    limits = [_portable(word, client, os.curdir) for word in _limits(client)]
    for file, is_new in write_files(client, name, server, limits, hooks=hooks):
        print(printable(f"Wrote {file}." if is_new else f"{file} has it already."))
    print("Restart the client. A teammate who has your commit of this needs only to install covledger.")
    if (worktree := find_worktree(client.repo)) is None:
        print("This folder is in no git repository, so nothing can be verified until you run `git init`.")
    elif worktree.root != Path(client.repo).resolve():
        top = f"If you open it at {worktree.root}, run this there instead."
        print(printable(f"A client reads these files only when it is opened in this folder. {top}"))
    if copied := server.get("env"):
        print(f"It has this shell's {', '.join(copied)}. Before you commit it, check that the team can use the same.")
    if name == "codex":
        print("Codex reads it only in a project that you trust.")
    if name == "codex" and hooks:
        print("It runs the hooks once you have trusted them, with /hooks.")
    if _is_in_uv_cache():
        print(_IN_UV_CACHE)


def _toolsets(client: Client, asked: Sequence[str]) -> Sequence[str]:
    if unknown := set(asked) - (known := client.toolsets()):
        cause = f"No loaded plugin has the toolset {quote(min(unknown))}."
        raise invalid_argument(cause, f"The toolsets are: {', '.join(sorted(known))}.")
    return asked or [_DEFAULT_TOOLSET] * (_DEFAULT_TOOLSET in known)


def _is_in_uv_cache() -> bool:
    return "/archive-v" in own_command()[0]


def _limits(client: Client) -> list[str]:
    settings = client.settings
    lists = {"--allow-env": settings.allow_env, "--withhold-env": settings.withhold_env, "--dir": settings.dir}
    named = [(flag, value) for flag, values in lists.items() for value in values]
    return [word for pair in named for word in pair] + ["--inherit-env"] * settings.inherit_env


def _portable(word: str, client: Client, project: str) -> str:
    """A path inside the checkout, as each worktree's own."""
    worktree = find_worktree(client.repo)
    if not Path(os.path.normpath(word)).is_relative_to(worktree.root if worktree else client.repo):
        return word
    relative = os.path.relpath(word, client.repo)
    return project if relative == os.curdir else f"{project}/{relative}"


def _launched(client: Client, client_name: str, toolsets: Sequence[str], command: Sequence[str]) -> _Server:
    words, form = [*command, "connect"], FORMATS[client_name]
    # An editor may start a server in any folder. The others' `connect` finds the project by itself.
    if form.project == WORKSPACE:
        words += ["--repo", WORKSPACE]
    words += [*(word for name in toolsets for word in ("--toolset", name)), "--lean", *_limits(client)]
    program, *arguments = (_portable(word, client, form.project) for word in words)
    server: _Server = {"command": program, "args": arguments}
    # An editor does not start it from this shell, and with other settings it would not share this shell's daemon.
    flagged = {"allow_env", "withhold_env", "dir", "inherit_env"}
    names = {"home", *client.setting_names()} - flagged
    variables = sorted(f"{prefix}_{name.upper()}" for name in names for prefix in ("COVLEDGER", "COVERAGE_MCP"))
    env = {name: os.environ[name] for name in variables if os.environ.get(name)}
    if "COVLEDGER_HOME" in env:
        env["COVLEDGER_HOME"] = _portable(str(client.settings.home), client, form.project)
    if client_name == "codex":
        server["env_vars"] = list(dict.fromkeys([*_OF_TOOLCHAINS, *_allowed(client)]))
    return server | ({"env": env} if env else {})


def _allowed(client: Client) -> Iterator[str]:
    """By name, so a pattern stands for the variables that this shell has."""
    patterns = ["*"] if client.settings.inherit_env else client.settings.allow_env
    for pattern in patterns:
        yield from sorted(fnmatch.filter(os.environ, pattern)) if "*" in pattern else [pattern]


def _direct(client: Client, toolsets: Sequence[str], form: Format) -> _Server:
    if (found := client.direct()) is None:
        cause = "--http needs the daemon's token and port, which are settled when it starts."
        raise invalid_argument(cause, "Run `covledger daemon start`, then this again.")
    headers = {name: value for name, value in found[1].items() if name != REPO_HEADER}
    if form.project == WORKSPACE:
        headers[REPO_HEADER] = WORKSPACE
    return {"url": found[0] + path_for(toolsets, lean=True), form.headers: headers}


def _toml(value: str | list[str] | Mapping[str, str]) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    # JSON's strings are TOML's, as long as no surrogate pair is written.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _advice(client: Client, name: str, server: _Server) -> Iterator[str]:
    form = FORMATS[name]
    if name == "codex":
        yield "Codex reads that file only in a project that you trust."
    if "url" in server:
        yield "It holds your token, which lets anyone on this machine run commands as you. Do not commit it."
        yield "The client does not start the daemon: keep it up with `covledger daemon start`."
        if form.project != WORKSPACE:
            yield "This client cannot name its folder over HTTP, so each call must give repo_path."
        if not client.settings.port:
            yield "The port is 0, so this address lasts only until the daemon stops."
        if limits := _limits(client):
            yield f"Over HTTP, tests run with the daemon's settings. Give `covledger serve` {shlex.join(limits)}."
    elif _is_in_uv_cache():
        yield _IN_UV_CACHE
    elif server["command"] != own_command()[0]:
        yield "This covledger is inside the checkout, so each worktree needs its own. `uv tool install` serves all."
    if name != "codex" and "${" in json.dumps(server).replace(form.project, ""):
        yield "A path here has `${`, which the client will take for a variable. Rename that folder."
