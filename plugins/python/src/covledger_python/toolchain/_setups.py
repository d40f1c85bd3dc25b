"""Whether the chosen interpreter can run a runner, and what to do if not."""

import shlex
import sys

from covledger.api import CovledgerError
from covledger.api.services import Setup, Site

from . import _lending
from ._interpreters import OWN, Interpreter, choose
from ._inventory import inventory
from ._probing import Facts, probe

_OLDEST = {"pytest": 7, "coverage": 6}


def inspect(site: Site, runner: str) -> Setup:
    interpreter = choose(site)
    command = (str(interpreter.path), "-m", runner)
    needed = () if runner in sys.stdlib_module_names else (runner,)
    try:
        facts = probe(site, interpreter, *needed, "coverage", "pip")
    except CovledgerError as error:
        return Setup(str(interpreter), command, {"python": None}, "", error, error)
    versions = {"python": facts.release, **{name: facts.packages.get(name) for name in (*needed, "coverage")}}

    problem = coverage_problem = None
    if facts.version < (3, 9):
        cause = f"{interpreter} is Python {facts.release}, and covledger's reporters need 3.9 or later."
        problem = CovledgerError("runner-unavailable", cause, "Name a newer interpreter with `python`.")
    elif needed and (lack := _lack(interpreter, facts, runner)):
        problem = CovledgerError("runner-unavailable", *lack)
    if lent := _lending.version_for(facts):
        versions["coverage"] = f"{lent} (lent by covledger)"
    elif lack := _lack(interpreter, facts, "coverage"):
        coverage_problem = CovledgerError("coverage-unavailable", *lack)
    found = inventory(facts, site)
    return Setup(
        str(interpreter), command, versions, found.fingerprint, problem, coverage_problem, packages=found.packages
    )


def _lack(interpreter: Interpreter, facts: Facts, package: str) -> tuple[str, str] | None:
    """The cause and the remedy, if a package is absent or too old."""
    version, wanted = facts.packages.get(package), package
    if version is None:
        cause = f"{package} is not installed for {interpreter}."
    elif (major := version.partition(".")[0]).isdigit() and 0 < int(major) < _OLDEST.get(package, 0):
        cause, wanted = f"{interpreter} has {package} {version}, which is too old.", f"{package}>={_OLDEST[package]}"
    else:
        return None
    if interpreter.reason == OWN:
        make = shlex.join(["python3", "-m", "venv", ".venv"])
        install = shlex.join([".venv/bin/python", "-m", "pip", "install", wanted])
        return cause, f"Name the project's interpreter with `python`, or give it a virtualenv: `{make} && {install}`."
    path = str(interpreter.path)
    installer = (
        [path, "-m", "pip", "install"] if "pip" in facts.packages else ["uv", "pip", "install", "--python", path]
    )
    return cause, f"Run `{shlex.join([*installer, wanted])}`, or name another interpreter with `python`."
