"""The `mutation` plugin: breaks statements, and sees whether a test notices."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from covledger.api import Extension, Operation, Service, Setting, hookimpl

BUDGET = Setting(
    "mutation_budget_seconds",
    "The time that `verify` may spend on mutants. With 0, it is 10 s or one run of the suites, whichever is more.",
    0,
    0,
    86400,
)


class Mutations:
    """Names the executor, so that declaring it imports nothing."""


@hookimpl
def covledger_settings() -> Iterator[Setting[Any]]:
    yield BUDGET


@hookimpl
def covledger_services() -> Iterator[Service]:
    from covledger_runs_api import Runs
    from covledger_verify_api import Measuring

    yield Service(
        Mutations, lambda project: import_module(".executor", __name__).Mutator(project), needs=(Runs, Measuring)
    )


@hookimpl
def covledger_operations() -> Iterator[Operation[Any, Any]]:
    from .operation import OPERATION

    yield OPERATION


@hookimpl
def covledger_extensions() -> Iterator[Extension]:
    from covledger_verify_api import Check

    yield Check("mutation", lambda verifying: import_module(".check", __name__).check(verifying), uses_mutants=True)
