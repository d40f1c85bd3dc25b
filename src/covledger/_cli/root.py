"""The top-level command, which loads no more than the named command needs."""

import os
import sys

import click

from .. import __version__
from .._errors import CovledgerError
from .._plugins.declarations import Operation, Transport
from .._plugins.owners import CommandOwners
from .._plugins.registry import HOST_COMMANDS, Registry
from .._text import quote
from .derived import declared_commands
from .output import print_error
from .session import Session, common_options


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        # Help asks for each command next, and need not load the plugins again for every one.
        self.commands = declared_commands(ctx.obj.registry(Transport, Operation))
        return sorted({*HOST_COMMANDS, *self.commands})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name in HOST_COMMANDS:
            from .operating import COMMANDS

            return COMMANDS[cmd_name]
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        session: Session = ctx.obj
        owners = CommandOwners(session.settings, session.plugins)
        if command := declared_commands(Registry(owners.of(cmd_name), session.settings, (Transport, Operation))).get(
            cmd_name
        ):
            return command
        registry = session.registry()
        owners.remember(registry)
        if command := declared_commands(registry).get(cmd_name):
            return command
        # Not those of `list_commands`, which is quick because it does not ask whether a plugin has its services.
        names = ", ".join(sorted({*HOST_COMMANDS, *declared_commands(registry)}))
        remedy = f"The commands are: {names}. {registry.missing()}".strip()
        if any(each.name == cmd_name and each.state == "disabled" for each in registry.plugins()):
            remedy = f"The plugin {cmd_name} is disabled: {session.settings.enabling(cmd_name)}."
        raise CovledgerError("unknown-command", f"No loaded plugin has the command {quote(cmd_name)}.", remedy)


def root_command() -> click.Command:
    root = _Root(
        "covledger",
        params=common_options(),
        help="Is my change tested? `covledger verify` runs the tests that it needs, and answers.",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    return click.version_option(__version__, message="%(prog)s %(version)s")(root)


def run() -> None:
    session = Session()
    try:
        root_command().main(prog_name="covledger", obj=session)
    except CovledgerError as error:
        # A message would land in the middle of the line that is being typed.
        if "_COVLEDGER_COMPLETE" not in os.environ:
            print_error(error, as_json=session.json)
        sys.exit(2)
    except OSError as error:
        from .._faults import disk_full

        cause = f"{error.filename or 'The output or the working folder'} cannot be used: {error.strerror}."
        failed = disk_full(error) or CovledgerError("io-failed", cause, "Check that it exists, and its permissions.")
        print_error(failed, as_json=False)
        sys.exit(2)
