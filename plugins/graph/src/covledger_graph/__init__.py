"""A structural graph of the code, for the evidence index."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from covledger.api import Operation, Service, hookimpl


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_evidence_api import CodeGraph

    yield Service(CodeGraph, lambda _: import_module("._part", __name__).Part(), stateless=True)


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from ._route import OPERATION

    yield OPERATION
