"""Printing for people and for programs."""

import contextlib
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import click

from .._errors import CovledgerError
from .._text import printable

if TYPE_CHECKING:
    from .._wire.replies import Styled

_COLOURS = {"good": "green", "bad": "red", "warn": "yellow"}


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2 if sys.stdout and sys.stdout.isatty() else None))


def say(as_json: bool, text: str, data: object) -> None:
    if as_json:
        print_json(data)
    else:
        click.echo(printable(text))


def print_text(lines: Iterable["Styled"], *, err: bool = False) -> None:
    for line in lines:
        styled = click.style(line.text, fg=_COLOURS.get(line.tone), dim=line.tone == "dim" or None)
        click.echo(line.text if os.environ.get("NO_COLOR") else styled, err=err or line.tone == "aside")


def print_error(error: CovledgerError, *, as_json: bool) -> None:
    click.echo(f"covledger: {error}", err=True)
    if as_json:
        print_json(error.to_json())


@contextlib.contextmanager
def progress(what: str) -> Iterator[Callable[[str], None]]:
    """On a terminal, show that work which takes over a second is still going, or the latest that it said."""
    done, started, said = threading.Event(), time.monotonic(), [""]

    def tick() -> None:
        while not done.wait(1):
            text = printable(said[0]) or f"{what}: working, {time.monotonic() - started:.0f} s"
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            click.echo(f"\r{text[: width - 1]}\x1b[K", err=True, nl=False)
        click.echo("\r\x1b[K", err=True, nl=False)

    ticker = threading.Thread(target=tick, daemon=True) if sys.stderr.isatty() else None
    if ticker:
        ticker.start()
    try:
        yield lambda text: said.__setitem__(0, text)
    finally:
        done.set()
        if ticker:
            ticker.join()
