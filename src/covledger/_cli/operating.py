"""The host's own commands: call, serve, daemon and completion."""

import contextlib
import gc
import json
import os
import sys

import click

from .._daemon.launching import LOST_RACE, NO_ROOM, stop_daemon, verified_health
from .._daemon.lease import read_lease
from .._errors import CovledgerError, invalid_argument
from .._plugins.declarations import Operation
from .._settings import home_folder
from .output import print_json, progress, say
from .plugins import plugins
from .session import Session, common_options


def _operation_names(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    operations = context.obj.registry(Operation).declared(Operation).values()
    return [
        each.name for each in operations if each.name.startswith(typed) and not (each.command and each.command.local)
    ]


@click.command(params=common_options(runs=True))
@click.argument("operation", shell_complete=_operation_names)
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
    session.flags |= {"host": host, "port": port}
    try:
        serving.serve(session.settings, session.plugins, auth=not no_auth, on_demand=on_demand)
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
        say(session.json, text, {"running": True, **health})
        return
    hangs = lease and f"The daemon (pid {lease.pid}) does not answer; `covledger daemon stop` ends it."
    say(session.json, hangs or "The daemon is not running.", {"running": False})
    sys.exit(1)


@daemon.command(params=common_options(calls=False))
@click.pass_obj
def stop(session: Session) -> None:
    """Stop the daemon, after the calls that it is serving. Running tests are interrupted."""
    # Not through the settings: stopping must work when they are wrong.
    lease = stop_daemon(home_folder())
    text = f"Stopped the daemon (pid {lease.pid})." if lease else "The daemon is not running."
    say(session.json, text, {"stopped": lease is not None})


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script. Use it as: eval "$(covledger completion bash)"."""
    from click.shell_completion import get_completion_class

    if script := get_completion_class(shell):
        click.echo(script(context.find_root().command, {}, "covledger", "_COVLEDGER_COMPLETE").source())


COMMANDS = {command.name: command for command in (call, completion, serve, daemon, plugins)}
