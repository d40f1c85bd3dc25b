"""One run of the command line: its common options, and its way to an operation."""

import contextlib
import gc
import os
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .._errors import CovledgerError, busy
from .._plugins.discovery import Installed, installed_plugins
from .._plugins.registry import Registry
from .._plugins.settings import check_settings
from .._settings import Settings, in_ci, load_settings
from .._text import printable

if TYPE_CHECKING:
    from .._daemon.client import Client
    from .._wire.replies import Reply

_LEASE_WAIT_SECONDS = 600
_HERE = Path()


class Session:
    def __init__(self) -> None:
        self.repo = _HERE
        self.json = False
        self.flags: dict[str, object] = {}
        """Settings given as options."""

    @cached_property
    def settings(self) -> Settings:
        settings = load_settings(flags=self.flags)
        check_settings(settings, self.plugins)
        return settings

    @cached_property
    def plugins(self) -> list[Installed]:
        return installed_plugins()

    @cached_property
    def in_process(self) -> bool:
        return in_ci() or not self.settings.daemon

    def registry(self, *only: type) -> Registry:
        return Registry(self.plugins, self.settings, only or None)

    def client(self, *, must_wait: bool = False, typed: bool = False) -> "Client":
        from .._daemon.client import Client

        named = self.repo is not _HERE
        return Client(self.folder(), self.settings, self.plugins, must_wait=must_wait, typed=typed, repo_is_named=named)

    def folder(self) -> str:
        folder = str(self.repo.resolve())
        if printable(folder) != folder:
            cause = f"The path {folder} is not UTF-8, or has a control character."
            raise CovledgerError("no-repository", cause, "Rename the folder.")
        return folder

    def locate(self, path: str) -> str:
        """A path as typed: from the --repo folder, as git would take it, or failing that from here."""
        found = next((each for each in (self.repo / path, Path(path)) if os.path.lexists(each)), self.repo / path)
        return str(found.absolute().parent.resolve() / found.absolute().name)

    def call(self, operation: str, arguments: object, *, own_command: bool, progress: Callable[[str], None]) -> "Reply":
        from .._daemon.lease import read_lease, take_lease

        deadline = time.monotonic() + _LEASE_WAIT_SECONDS
        while self.in_process and read_lease(self.settings.home) is None:
            self.settings.make_home()
            if lock := take_lease(self.settings.home, wait=0.1):
                with contextlib.ExitStack() as held:
                    held.callback(lock.release)
                    from .._caller import Caller, Environment
                    from .._host import Host

                    gc.enable()
                    host = held.enter_context(contextlib.closing(Host(self.settings, self.registry())))
                    caller = Caller(Environment.here(self.settings, typed=True), None, must_wait=True, report=progress)
                    return host.call(operation, arguments, self.folder(), "cli" if own_command else "call", caller)
            if time.monotonic() > deadline:
                raise busy(f"Another command has held {self.settings.home} for {_LEASE_WAIT_SECONDS} s.")
        return self.client(must_wait=self.in_process, typed=True).call(
            operation, arguments, own_command=own_command, progress=progress
        )


def common_options(
    *, calls: bool = True, runs: bool = False, repo_alias: tuple[str, ...] = ()
) -> list[click.Parameter]:
    """They set the session, so they work before or after the command's name."""

    def option(attribute: str, *names: str, **more: Any) -> click.Option:
        def remember(context: click.Context, _: click.Parameter, value: object) -> None:
            if value is not None:
                setattr(context.find_object(Session), attribute, value)

        return click.Option(names, callback=remember, expose_value=False, default=None, **more)

    def setting(name: str, text: str, **more: Any) -> click.Option:
        def remember(context: click.Context, _: click.Parameter, value: object) -> None:
            if value and (session := context.find_object(Session)):
                earlier = session.flags.get(name)
                session.flags[name] = (
                    earlier + value if isinstance(earlier, tuple) and isinstance(value, tuple) else value
                )
                session.__dict__.pop("settings", None)

        flag = f"--{name.replace('_', '-')}"
        return click.Option([flag], callback=remember, expose_value=False, help=text, hidden=not runs, **more)

    folder = click.Path(exists=True, file_okay=False, path_type=Path)
    daemon = "Serve the command in this process, unless a daemon is up. The default when CI is set."
    return [
        option(
            "repo",
            "-C",
            "--repo",
            *repo_alias,
            type=folder,
            metavar="DIR",
            help="The repository. Default: the current folder.",
        ),
        option("json", "--json", is_flag=True, help="Print JSON."),
        option("in_process", "--no-daemon/--daemon", help=daemon, hidden=not calls),
        setting("clean_env", "On the command line too, give the tests only a short list of variables.", is_flag=True),
        setting("allow_env", "Add this variable to the short list. May be repeated.", multiple=True, metavar="NAME"),
        setting("withhold_env", "Run the tests without this variable. May be repeated.", multiple=True, metavar="NAME"),
        setting("inherit_env", "Over MCP and REST too, give the tests the whole environment.", is_flag=True),
        setting(
            "dir",
            "Run tests only inside this folder. May be repeated.",
            multiple=True,
            type=click.Path(exists=True, file_okay=False),
        ),
    ]
