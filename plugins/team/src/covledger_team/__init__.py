"""The `team` plugin: CI's runs in a shared store."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from covledger.api import Extension, Operation, Setting, Worker, hookimpl

STORE = Setting(
    "shared_store", "The team's store: a folder's absolute path, or an `s3://`, `gs://` or `az://` URL.", ""
)
PUSH = Setting(
    "shared_push",
    "Whose runs of a commit go there: those of CI on the default branch, anyone's, or none.",
    "ci",
    choices=("ci", "always", "never"),
)


@hookimpl
def covledger_settings() -> Iterator[Setting[Any]]:
    yield from (STORE, PUSH)


@hookimpl
def covledger_extensions() -> Iterator[Extension]:
    from covledger_verify_api.sharing import Exchange

    def visit(occasion: Any) -> Any:
        return (
            import_module(".visit", __name__).StoreVisit(occasion)
            if occasion.context.environment.setting(STORE)
            else None
        )

    yield Exchange("team", visit)


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from .operations import OPERATIONS

    yield from OPERATIONS


@hookimpl
def covledger_workers() -> Iterator[Worker]:
    from covledger_verify_api.sharing import Parcels

    yield Worker("team-history", 300, lambda project: import_module(".history", __name__).catch_up(project), (Parcels,))
