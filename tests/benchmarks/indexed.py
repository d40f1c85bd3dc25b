"""A checkout's evidence index, built in a scratch home and asked in this process."""

import contextlib
import os
import tempfile

from covledger._host import Host
from covledger._operations.context import Context
from covledger._plugins.discovery import installed_plugins
from covledger._plugins.registry import Registry
from covledger._settings import load_settings
from covledger_evidence_api import Evidence


@contextlib.contextmanager
def context_of(checkout):
    with tempfile.TemporaryDirectory() as home:
        os.environ["COVLEDGER_HOME"] = home
        settings = load_settings()
        with contextlib.closing(Host(settings, Registry(installed_plugins(), settings), resident=False)) as host:
            yield Context(host, str(checkout), "call")


@contextlib.contextmanager
def indexed(checkout, **depth):
    """Gives a function that yields the data of each page of a tool's answer."""
    with context_of(checkout) as context:
        evidence = context.service(Evidence)
        evidence.index(context, **depth)

        def pages(tool, **arguments):
            while True:
                yield (data := evidence.ask(context, tool, {"limit": 100} | arguments)["data"]["data"])
                if not (cursor := data.get("next_cursor")):
                    return
                arguments["cursor"] = cursor

        yield pages
