"""The standard plugins, loaded in a scratch home, and what each transport makes of them."""

import contextlib
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click
from attrs import frozen

from covledger._cli.root import root_command
from covledger._cli.session import Session
from covledger._daemon.browsers import SIGN_IN_PATH
from covledger._daemon.gateway import Gateway
from covledger._daemon.lease import CALL_PATH, HANDOFF_PATH
from covledger._host import Host
from covledger._operations.context import Context
from covledger._plugins.discovery import installed_plugins
from covledger._plugins.registry import Registry
from covledger._settings import load_settings
from covledger.api import Operation, Service, Transport, services
from covledger_evidence._access import Scope
from covledger_evidence._answering import Answerer
from covledger_evidence_api import EvidenceTool
from covledger_rest._openapi import document

ROOT = Path(__file__).resolve().parents[2]
Schema = dict[str, Any]


@frozen
class Product:
    registry: Registry
    operations: list[Operation[Any, Any]]
    evidence_tools: list[EvidenceTool]
    evidence_resources: list[str]
    commands: Mapping[str, click.Command]
    """By the words after `covledger`."""
    openapi: Schema
    paths: list[str]
    """Every path that the daemon serves."""

    @property
    def shared_services(self) -> list[Service]:
        return [each for each in self.registry.declared(Service).values() if _is_contracted(each.protocol)]

    @property
    def extension_classes(self) -> set[type]:
        """Those of a contract that a standard plugin asks the registry for."""
        sources = "".join(file.read_text("utf-8") for file in ROOT.glob("plugins/*/src/**/*.py"))
        found = (getattr(services, name, None) for name in set(re.findall(r"\.declared\((\w+)\)", sources)))
        return {each for each in found if each and _is_contracted(each)}


def _is_contracted(kind: type) -> bool:
    return kind.__module__.partition(".")[0].endswith("_api")


@contextlib.contextmanager
def loaded() -> Iterator[Product]:
    with tempfile.TemporaryDirectory() as home:
        session = Session()
        session.settings = load_settings({"COVLEDGER_HOME": home})
        session.plugins = [each for each in installed_plugins() if each.package.startswith("covledger ")]
        with contextlib.closing(Host(session.settings, session.registry())) as host:
            if missing := host.registry.missing():
                raise SystemExit(missing)
            gateway = Gateway(host, "")
            evidence = Answerer(Context(host, home, "cli"), Scope(Path(home), ""))
            handlers = [h for each in host.registry.declared(Transport).values() for h in each.mount(gateway).handlers]
            mounted = {path for handler in handlers for path in handler.paths if not path.startswith("/static/")}
            root = root_command()
            yield Product(
                registry=host.registry,
                operations=sorted(gateway.operations.values(), key=lambda each: each.name),
                evidence_tools=[tool for _, tool in evidence.tools.values()],
                evidence_resources=list(evidence.resources),
                commands=dict(_commands("", root, click.Context(root, obj=session))),
                openapi=document(gateway),
                paths=sorted({"/health", SIGN_IN_PATH, CALL_PATH, HANDOFF_PATH, *mounted}),
            )


def _commands(name: str, command: click.Command, context: click.Context) -> Iterator[tuple[str, click.Command]]:
    yield name, command
    if isinstance(command, click.Group):
        for word in command.list_commands(context):
            yield from _commands(f"{name} {word}".strip(), command.get_command(context, word), context)
