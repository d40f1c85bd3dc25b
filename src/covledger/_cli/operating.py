"""The host's own commands: call, serve, daemon and plugins."""

import contextlib
import gc
import json
import os
import sys
from pathlib import Path
from typing import Any

import click
from attrs import asdict, evolve

from .._daemon.launching import LOST_RACE, NO_ROOM, stop_daemon, verified_health
from .._daemon.lease import read_lease
from .._errors import CovledgerError, invalid_argument
from .._plugins.declarations import Operation
from .._settings import home_folder, load_settings
from .._text import printable, quote
from .derived import declared_commands
from .output import print_json, progress
from .session import Session, common_options


@click.command(params=common_options(runs=True))
@click.argument("operation")
@click.argument("arguments", metavar="[JSON]", default="{}")
@click.pass_obj
def call(session: Session, operation: str, arguments: str) -> None:
    """Run any operation by its tool name, and print the envelope. JSON may be -, for standard input."""
    session.json = True
    try:
        decoded = json.loads(sys.stdin.buffer.read() if arguments == "-" else arguments)
    except (ValueError, RecursionError) as error:
        raise invalid_argument(
            f"The arguments are not JSON: {error}.", """Write them like '{"task": "change"}'."""
        ) from None
    with progress(operation) as show:
        reply = session.call(operation, decoded, own_command=False, progress=show)
    print_json(reply.envelope)


@click.command(params=common_options(calls=False, runs=True))
@click.option("--host", help="A loopback address.")
@click.option("--port", help="The port; 0 takes any free one.")
@click.option("--no-auth", is_flag=True, help="Ask for no token. Any local user or program can then call the daemon.")
@click.option("--on-demand", is_flag=True, hidden=True)
@click.pass_obj
def serve(session: Session, host: str | None, port: str | None, no_auth: bool, on_demand: bool) -> None:
    """Run the daemon in the foreground."""
    from .._daemon import serving

    gc.enable()
    try:
        serving.serve(
            load_settings(flags={**session.flags, "host": host, "port": port}), session.plugins, auth=not no_auth
        )
    except CovledgerError as error:
        if not on_demand:
            raise
        if error.code == "daemon-running":
            sys.exit(LOST_RACE)
        # The client that started us reads the log's last line, for which a full disk may have no room.
        with contextlib.suppress(OSError):
            os.write(2, json.dumps({"code": error.code, "cause": error.cause, "remedy": error.remedy}).encode() + b"\n")
        sys.exit(NO_ROOM if error.code == "disk-full" else 2)


@click.group(params=common_options(calls=False))
def daemon() -> None:
    """Start, inspect or stop the daemon."""


@daemon.command(params=common_options(calls=False))
@click.pass_context
def start(context: click.Context) -> None:
    """Start the daemon in the background, unless it is running."""
    context.obj.client().attach()
    context.invoke(status)


@daemon.command(params=common_options(calls=False))
@click.pass_obj
def status(session: Session) -> None:
    """Say whether the daemon is running. Exits 1 if it is not."""
    lease = read_lease(session.settings.home)
    health = lease and verified_health(lease, 10)
    if lease and health:
        text = f"covledger {lease.version} is running: pid {lease.pid}, {lease.host} port {lease.port}."
        _say(session, text, {"running": True, **health})
        return
    hangs = lease and f"The daemon (pid {lease.pid}) does not answer; `covledger daemon stop` ends it."
    _say(session, hangs or "The daemon is not running.", {"running": False})
    sys.exit(1)


@daemon.command(params=common_options(calls=False))
@click.pass_obj
def stop(session: Session) -> None:
    """Stop the daemon, after the calls that it is serving. Running tests are interrupted."""
    # Not through the settings: stopping must work when they are wrong.
    lease = stop_daemon(home_folder())
    text = f"Stopped the daemon (pid {lease.pid})." if lease else "The daemon is not running."
    _say(session, text, {"stopped": lease is not None})


class _OpenGroup(click.Group):
    """Plugins may add commands to it. Its own load no plugin, so that a broken one can always be disabled."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        added = declared_commands(ctx.obj.registry(Operation)).get(str(self.name))
        self.commands = {**added.commands, **self.commands} if isinstance(added, click.Group) else self.commands
        return super().list_commands(ctx)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands or cmd_name in self.list_commands(ctx):
            return self.commands[cmd_name]
        cause = f"No loaded plugin has the command {quote(f'{self.name} {cmd_name}')}."
        remedy = f"The commands are: {', '.join(self.commands)}. {ctx.obj.registry(Operation).missing()}"
        raise CovledgerError("unknown-command", cause, remedy.strip())


@click.group(cls=_OpenGroup, invoke_without_command=True, params=common_options(calls=False))
@click.pass_context
def plugins(context: click.Context) -> None:
    """List the plugins and their state, switch one, or write one."""
    if context.invoked_subcommand:
        return
    session: Session = context.obj
    states = sorted(session.registry().plugins(), key=lambda plugin: plugin.name)
    for name in sorted(session.settings.disabled - {plugin.name for plugin in states}):
        click.echo(f"covledger: {quote(name)} is disabled, but no installed plugin has that name.", err=True)
    lease = read_lease(session.settings.home)
    in_daemon = ((lease and verified_health(lease, 10)) or {}).get("set_aside", ())
    there = "in the running daemon, as daemon.log says; `covledger daemon stop` makes it try again"
    states = [
        evolve(p, state="set_aside", reason=there) if p.state == "loaded" and p.name in in_daemon else p for p in states
    ]
    if session.json:
        print_json([asdict(plugin) for plugin in states])
        return
    width = max((len(plugin.name) for plugin in states), default=0)
    for plugin in states:
        state, reason = plugin.state.replace("_", " "), f": {plugin.reason}" if plugin.reason else ""
        click.echo(printable(f"{plugin.name:{width}}  {state:9}  {plugin.package}{reason}"))


@plugins.command(params=common_options(calls=False))
@click.argument("name")
@click.pass_obj
def enable(session: Session, name: str) -> None:
    """Switch a plugin on, in config.toml."""
    _switch(session, name, on=True)


@plugins.command(params=common_options(calls=False))
@click.argument("name")
@click.pass_obj
def disable(session: Session, name: str) -> None:
    """Switch a plugin off, in config.toml. Its data stays."""
    _switch(session, name, on=False)


def _switch(session: Session, name: str, *, on: bool) -> None:
    settings, known = session.settings, sorted({plugin.name for plugin in session.plugins})
    if name not in known and not (on and name in settings.disabled_by_file):
        raise invalid_argument(f"No installed plugin is named {quote(name)}.", f"The plugins are: {', '.join(known)}.")
    settings.make_home()
    _write_disabled(settings.config_file, (settings.disabled_by_file - {name}) | (set() if on else {name}))
    session.settings = load_settings()
    if on and name in session.settings.disabled:
        cause = f"{name} is enabled in config.toml, but COVLEDGER_DISABLE still switches it off."
        raise CovledgerError("invalid-setting", cause, f"Remove {name} from COVLEDGER_DISABLE.")
    text, applied = f"{name} is {'enabled' if on else 'disabled'}.", True
    if read_lease(settings.home):
        try:
            session.client().attach()
        except CovledgerError as error:
            text, applied = f"{text} The running daemon has not followed: {error}", False
    _say(session, text, {"name": name, "enabled": on, "applied": applied})


def _write_disabled(file: Path, names: frozenset[str]) -> None:
    import tomlkit

    config = tomlkit.parse(file.read_text("utf-8-sig") if file.exists() else "")
    config["disable"] = sorted(names)
    draft = file.with_suffix(".new")
    draft.write_text(tomlkit.dumps(config), "utf-8")
    draft.replace(file)


def _say(session: Session, text: str, data: dict[str, Any]) -> None:
    if session.json:
        print_json(data)
    else:
        click.echo(printable(text))


COMMANDS = {command.name: command for command in (call, serve, daemon, plugins)}
