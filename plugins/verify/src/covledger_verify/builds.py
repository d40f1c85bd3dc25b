"""The project's own build steps, which run before any test and before the tree is taken to be the one tested."""

from collections.abc import Mapping, Sequence

from attrs import Factory, define

from covledger.api import CovledgerError
from covledger.api.services import Setup, Step
from covledger_testrun_api import Suite
from covledger_verify_api import Ledger

from .bench import REFUSALS, Bench
from .ledger.conditions import outdated
from .options import NOT_RUN


@define
class Built:
    commands: list[str] = Factory(list)
    failure: str | None = None
    refused: dict[Suite, str] = Factory(dict)
    """The suites whose build cannot start or is held, and why. Their tests would see old output."""


def builds_of(bench: Bench, setup: Setup) -> list[Step]:
    waived = bench.context.options.of(NOT_RUN)
    return [step for step in setup.steps if step.is_build and step.argv and step.command not in waived]


def is_built(bench: Bench, suite: Suite, setup: Setup, earlier: Sequence[Ledger]) -> bool:
    """Whether the last verification confirmed these very files, with what was built from them."""
    return any(
        ledger.is_confirmed
        and not bench.changed(ledger)
        and ledger.ignored == bench.ignored
        and not outdated(bench.context, bench.turn, suite, ledger, bench.blank(suite, setup))
        for ledger in earlier[:1]
    )


def build(bench: Bench, setups: Mapping[Suite, Setup]) -> Built:
    built = Built()
    for suite, setup in setups.items():
        try:
            for step in builds_of(bench, setup):
                if failure := bench.run_step(suite, step):
                    return Built(built.commands, failure)
                built.commands.append(step.command)
        except CovledgerError as error:
            if error.code not in REFUSALS:
                raise
            built.refused[suite] = str(error)
    return built
