"""From the suites that a repository's options list to those that can be run."""

import os
import shlex
from collections import Counter
from pathlib import Path

from attrs import evolve

from covledger.api import Context, CovledgerError, Environment, quote, some
from covledger_testrun_api import Suite
from covledger_testrun_api.listing import SUITES, Listed

from ._checking import allowed_options
from ._choosing import LISTED, Choice, listed_runner
from ._command_suites import command_suite, registered


def listed_suites(context: Context) -> list[Suite]:
    suites = [evolve(_resolve(context, each), listed=each, evidence=(LISTED,)) for each in context.options.of(SUITES)]
    counts = Counter(each.name for each in suites)
    labelled = [evolve(each, label=_label(each.listed, is_needed=counts[each.name] > 1)) for each in suites]
    if twice := [name for name, count in Counter(each.name for each in labelled).items() if count > 1]:
        cause = f"`suites` lists {quote(twice[0])} twice."
        raise CovledgerError("no-runner", cause, "Give each a name of its own in the repository's options.")
    return labelled


def _label(listed: Listed | None, *, is_needed: bool) -> str:
    assert listed
    return listed.name or (shlex.join(listed.args) if is_needed else "")


def _resolve(context: Context, listed: Listed) -> Suite:
    if listed.command:
        command = next((each for each in registered(context) if each.name == listed.command), None)
        # One that was approved for another purpose, such as a release, is not the repository's to start.
        if command and command.reports:
            return command_suite(context, command)
        fault = "was registered with no coverage report" if command else "is not registered here"
        cause = f"`suites` lists the command {quote(listed.command)}, which {fault}."
        remedy = f"Run `covledger commands register {shlex.quote(listed.command)} COMMAND --report PATH --junit PATH`."
        raise CovledgerError("command-not-found", cause, remedy, 404)
    folder = context.checkout.root / listed.folder
    if not (os.path.isdir(folder) and Path(os.path.realpath(folder)).is_relative_to(context.checkout.root)):  # noqa: PTH112 (it never raises)
        cause = f"`suites` lists {quote(listed.folder)}, which is no folder of the repository."
        raise CovledgerError("no-runner", cause, "Correct it in the repository's options.")
    runner = listed_runner(context, listed)
    try:
        options = allowed_options(runner, Choice(folder, folder, ()), listed.args)
    except CovledgerError as error:
        raise CovledgerError(
            error.code, error.cause.replace("extra_args", "`args` in `suites`"), error.remedy
        ) from None
    return Suite(runner, listed.folder, options=options)


def lacking_variables(listed: Listed | None, environment: Environment) -> CovledgerError | None:
    missing = [name for name in (listed.requires if listed else ()) if not environment.variables.get(name)]
    if not missing:
        return None
    if withheld := [name for name in missing if name in environment.withheld]:
        cause = f"The suite requires {some(withheld)}, which covledger withholds from tests."
        flags = " ".join(f"--allow-env {name}" for name in withheld)
        return CovledgerError("variable-withheld", cause, f"Whoever starts covledger can let it in with {flags}.")
    cause = f"The suite requires {some(missing)}, which the tests' environment lacks."
    return CovledgerError("runner-unavailable", cause, f"Set {some(missing)}, then try again.")
