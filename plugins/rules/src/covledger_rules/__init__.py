"""The `rules` plugin: the evidence index's business rules, joined to coverage."""

from collections.abc import Iterator

from covledger.api import Service, hookimpl


def _rules(_: object) -> object:
    from ._part import Rules

    return Rules()


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_evidence_api import BusinessRules, CodeGraph

    yield Service(BusinessRules, _rules, stateless=True, needs=(CodeGraph,))
