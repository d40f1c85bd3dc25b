"""The variables that a suite's results depend on."""

import re
from collections.abc import Collection, Mapping

from covledger.api import Context, Environment, is_key
from covledger_runs_api import Variables
from covledger_testrun_api import Suite
from covledger_testrun_api.suites import SECRET

_LANGUAGE, _ENCODING = "the locale's language", "the locale's encoding"


def stamps(environment: Environment) -> dict[str, str]:
    return _with_locale(environment.stamps(), environment.variables)


def values(environment: Environment) -> dict[str, str]:
    variables = environment.variables

    def is_secret(name: str) -> bool:
        return variables[name] in environment.secrets or is_key(name, variables[name])

    return _with_locale({name: SECRET if is_secret(name) else variables[name] for name in variables}, variables)


def _with_locale(found: dict[str, str], variables: Mapping[str, str]) -> dict[str, str]:
    """A terminal sets LANG and cron does not, yet both mostly get English in UTF-8. Only a departure counts."""
    found.pop("PATH", None)

    def decisive(category: str) -> str:
        return next((name for name in ("LC_ALL", category, "LANG") if variables.get(name)), "")

    speaks, encodes = decisive("LC_MESSAGES"), decisive("LC_CTYPE")
    if speaks and not re.match(r"(?:C|POSIX|en_US)\b", variables[speaks]):
        found[_LANGUAGE] = found[speaks]
    if encodes and not re.search(r"(?i)utf-?8|^(?:C|POSIX)$", variables[encodes]):
        found[_ENCODING] = found[encodes]
    return found


def used(context: Context, suite: Suite, names: Collection[str], looked_up: Collection[str]) -> list[str]:
    if suite.command:
        # Nothing says what its programs look up.
        return sorted(names)
    variables, suffixes = context.project.service(Variables), suite.runner.suffixes
    required = suite.listed.requires if suite.listed else ()
    known = {_ENCODING, *required, *looked_up, *variables.native(context, suffixes, names)}
    if variables.follows_locale(context, suffixes):
        known.add(_LANGUAGE)
    known.update(variables.named(context, [name for name in names if name not in known]))
    # A name may be that of a family, as for settings that nest.
    families = tuple(name.removesuffix("*") for name in looked_up if name.endswith("*"))
    return sorted(name for name in names if name in known or name.upper().startswith(families))
