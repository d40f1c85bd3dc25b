"""`covledger plugins`: listing and switching them."""

import click
from attrs import asdict, evolve

from .._daemon.launching import verified_health
from .._daemon.lease import read_lease
from .._errors import CovledgerError, invalid_argument
from .._plugins.declarations import Operation
from .._settings import Settings, load_settings
from .._text import printable, quote
from .derived import declared_commands
from .output import print_json, say
from .session import Session, common_options


def _names(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    return sorted({plugin.name for plugin in context.obj.plugins if plugin.name.startswith(typed)})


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
    for name in sorted(session.settings.named_plugins - {plugin.name for plugin in states}):
        click.echo(f"covledger: {quote(name)} is in the settings, but no installed plugin has that name.", err=True)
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
@click.argument("name", shell_complete=_names)
@click.pass_obj
def enable(session: Session, name: str) -> None:
    """Switch a plugin on, in config.toml."""
    _switch(session, name, on=True)


@plugins.command(params=common_options(calls=False))
@click.argument("name", shell_complete=_names)
@click.pass_obj
def disable(session: Session, name: str) -> None:
    """Switch a plugin off, in config.toml. Its data stays."""
    _switch(session, name, on=False)


def _switch(session: Session, name: str, *, on: bool) -> None:
    settings, known = session.settings, sorted({plugin.name for plugin in session.plugins})
    if name not in known and name not in (settings.disabled_by_file if on else settings.only or ()):
        raise invalid_argument(f"No installed plugin is named {quote(name)}.", f"The plugins are: {', '.join(known)}.")
    settings.make_home()
    is_language = any(plugin.is_language for plugin in session.plugins if plugin.name == name)
    _write_switch(settings, name, on=on, is_language=is_language)
    session.settings = load_settings()
    if on and session.settings.is_disabled(name):
        cause = f"{name} is enabled in config.toml, but COVLEDGER_DISABLE still switches it off."
        raise CovledgerError("invalid-setting", cause, f"Remove {name} from COVLEDGER_DISABLE.")
    text, applied = f"{name} is {'enabled' if on else 'disabled'}.", True
    if read_lease(settings.home):
        try:
            session.client().attach()
        except CovledgerError as error:
            text, applied = f"{text} The running daemon has not followed: {error}", False
    say(session.json, text, {"name": name, "enabled": on, "applied": applied})


def _write_switch(settings: Settings, name: str, *, on: bool, is_language: bool) -> None:
    import tomlkit

    file = settings.config_file
    config = tomlkit.parse(file.read_text("utf-8-sig") if file.exists() else "")
    if settings.only is not None:
        config["only"] = sorted(settings.only | {name} if on else settings.only - {name})
    if settings.only is None or is_language or "disable" in config:
        config["disable"] = sorted(settings.disabled_by_file - {name} if on else settings.disabled_by_file | {name})
    draft = file.with_suffix(".new")
    draft.write_text(tomlkit.dumps(config), "utf-8")
    draft.replace(file)
