"""The `history` plugin: releases, contributors, lineage and episodes, as a part of the evidence index."""

from collections.abc import Iterator

from covledger.api import Service, hookimpl


def _history(_: object) -> object:
    from ._part import History

    return History()


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_evidence_api import CodeGraph, CodeHistory

    yield Service(CodeHistory, _history, needs=(CodeGraph,), stateless=True)
