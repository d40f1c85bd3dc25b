"""`covledger setup`: a client's configuration, to paste. Teams commit it, so it holds no checkout's own path."""

import json
import os
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import urlencode

from attrs import frozen

from covledger.api import Client, find_worktree, invalid_argument, own_command, quote

from ._bridge import REPO_HEADER

_Server = dict[str, str | list[str] | dict[str, str]]
_WORKSPACE = "${workspaceFolder}"


@frozen
class _Format:
    file: str
    """In the project."""
    table: str
    typed: bool
    """Whether an entry names its transport."""
    headers: str = "headers"
    project: str = _WORKSPACE
    """How the file says "the folder that is open"."""


_FORMATS = {
    "claude": _Format(".mcp.json", "mcpServers", typed=True, project="${CLAUDE_PROJECT_DIR:-.}"),
    "cursor": _Format(".cursor/mcp.json", "mcpServers", typed=False),
    "codex": _Format(".codex/config.toml", "mcp_servers", typed=False, headers="http_headers", project="."),
    "vscode": _Format(".vscode/mcp.json", "servers", typed=True),
}


def print_setup(client: Client, name: str, toolsets: Sequence[str], *, http: bool) -> None:
    if toolsets and (unknown := set(toolsets) - (known := client.toolsets())):
        cause = f"No loaded plugin has the toolset {quote(min(unknown))}."
        raise invalid_argument(cause, f"The toolsets are: {', '.join(sorted(known))}.")
    form = _FORMATS[name]
    server: _Server = {"type": "http" if http else "stdio"} if form.typed else {}
    server |= _direct(client, toolsets, form) if http else _launched(client, toolsets, form)
    if form.file.endswith(".toml"):
        lines = [f"[{form.table}.covledger]", *(f"{key} = {_toml(value)}" for key, value in server.items())]
    else:
        lines = [json.dumps({form.table: {"covledger": server}}, indent=2, ensure_ascii=False)]
    # The file must be UTF-8, whatever the terminal's encoding is.
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode(errors="surrogateescape"))
    sys.stdout.flush()
    print(*_advice(client, name, server), sep="\n", file=sys.stderr)


def _limits(client: Client) -> list[str]:
    settings = client.settings
    lists = {"--allow-env": settings.allow_env, "--withhold-env": settings.withhold_env, "--dir": settings.dir}
    named = [(flag, value) for flag, values in lists.items() for value in values]
    return [word for pair in named for word in pair] + ["--inherit-env"] * settings.inherit_env


def _portable(word: str, client: Client, form: _Format) -> str:
    """A path inside the checkout, as each worktree's own."""
    worktree = find_worktree(client.repo)
    if not Path(os.path.normpath(word)).is_relative_to(worktree.root if worktree else client.repo):
        return word
    relative = os.path.relpath(word, client.repo)
    return form.project if relative == os.curdir else f"{form.project}/{relative}"


def _launched(client: Client, toolsets: Sequence[str], form: _Format) -> _Server:
    words = [*own_command(), "connect"]
    # An editor may start a server in any folder. The others' `connect` finds the project by itself.
    if form.project == _WORKSPACE:
        words += ["--repo", _WORKSPACE]
    words += [*(word for name in toolsets for word in ("--toolset", name)), *_limits(client)]
    program, *arguments = (_portable(word, client, form) for word in words)
    server: _Server = {"command": program, "args": arguments}
    # An editor does not start it from this shell, and with other settings it would not share this shell's daemon.
    flagged = {"allow_env", "withhold_env", "dir", "inherit_env"}
    names = {"home", *client.setting_names()} - flagged
    variables = sorted(f"{prefix}_{name.upper()}" for name in names for prefix in ("COVLEDGER", "COVERAGE_MCP"))
    env = {name: os.environ[name] for name in variables if os.environ.get(name)}
    if "COVLEDGER_HOME" in env:
        env["COVLEDGER_HOME"] = _portable(str(client.settings.home), client, form)
    return server | ({"env": env} if env else {})


def _direct(client: Client, toolsets: Sequence[str], form: _Format) -> _Server:
    if (found := client.direct()) is None:
        cause = "--http needs the daemon's token and port, which are settled when it starts."
        raise invalid_argument(cause, "Run `covledger daemon start`, then this again.")
    query = f"?{urlencode({'toolset': ','.join(toolsets)})}" if toolsets else ""
    headers = {name: value for name, value in found[1].items() if name != REPO_HEADER}
    if form.project == _WORKSPACE:
        headers[REPO_HEADER] = _WORKSPACE
    return {"url": f"{found[0]}/mcp/{query}", form.headers: headers}


def _toml(value: str | list[str] | Mapping[str, str]) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    # JSON's strings are TOML's, as long as no surrogate pair is written.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _advice(client: Client, name: str, server: _Server) -> Iterator[str]:
    form = _FORMATS[name]
    yield f"Put this in {Path(client.repo, form.file)}, beside any other {form.table} there."
    if name == "codex":
        yield "Codex reads that file only in a project that you trust."
    if "url" in server:
        yield "It holds your token, which lets anyone on this machine run commands as you. Do not commit it."
        yield "The client does not start the daemon: keep it up with `covledger daemon start`."
        if form.project != _WORKSPACE:
            yield "This client cannot name its folder over HTTP, so each call must give repo_path."
        if not client.settings.port:
            yield "The port is 0, so this address lasts only until the daemon stops."
        if limits := _limits(client):
            yield f"Over HTTP, tests run with the daemon's settings. Give `covledger serve` {shlex.join(limits)}."
    elif "/archive-v" in own_command()[0]:
        yield "This covledger is in uv's cache, which may be cleared. `uv tool install` gives it a lasting path."
    elif server["command"] != own_command()[0]:
        yield "This covledger is inside the checkout, so each worktree needs its own. `uv tool install` serves all."
    if name != "codex" and "${" in json.dumps(server).replace(form.project, ""):
        yield "A path here has `${`, which the client will take for a variable. Rename that folder."
