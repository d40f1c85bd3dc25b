"""Whether the chosen interpreter can run a runner, and what to do if not."""

import hashlib
import sys

from covledger.api import CovledgerError
from covledger.api.services import Setup, Site

from . import _lending
from ._installing import Installer, installed_versions, sync_remedy
from ._interpreters import Interpreter, choose
from ._inventory import inventory
from ._probing import Facts, probe
from ._requirements import project_name

_OLDEST = {"pytest": 7, "coverage": 6, "django": 4}


def inspect(site: Site, runner: str) -> Setup:
    interpreter = choose(site)
    command = (str(interpreter.path), "-m", runner)
    needed = () if runner in sys.stdlib_module_names else (runner,)
    try:
        facts = probe(site, interpreter, *needed, "coverage")
    except CovledgerError as error:
        return Setup(str(interpreter), command, {"python": None}, "", error, error)
    versions = {"python": facts.release, **{name: facts.packages.get(name) for name in (*needed, "coverage")}}

    problem = coverage_problem = None
    if (manager := interpreter.manager) and not manager.environment and not _has_project(site, facts):
        cause = f"{manager.name} has made no environment for {manager.folder}, and covledger makes none."
        problem = CovledgerError("runner-unavailable", cause, sync_remedy(manager))
    elif facts.version < (3, 9):
        cause = f"{interpreter} is Python {facts.release}, and covledger's reporters need 3.9 or later."
        problem = CovledgerError("runner-unavailable", cause, "Name a newer interpreter with `--python`.")
    elif needed and (lack := _lack(site, interpreter, facts, runner)):
        problem = CovledgerError("runner-unavailable", *lack)
    if lent := _lending.version_for(facts):
        versions["coverage"] = f"{lent} (lent by covledger)"
    elif lack := _lack(site, interpreter, facts, "coverage"):
        coverage_problem = CovledgerError("coverage-unavailable", *lack)
    found = inventory(facts, site)
    variables = ascii(interpreter.variables).replace(str(site.root), "").encode()
    fingerprint = found.fingerprint + (hashlib.sha256(variables).hexdigest() if interpreter.variables else "")
    return Setup(str(interpreter), command, versions, fingerprint, problem, coverage_problem, packages=found.packages)


def _has_project(site: Site, facts: Facts) -> bool:
    """As in a container, where the project and covledger are installed side by side."""
    return project_name(site.folder) in installed_versions(facts)


def _lack(site: Site, interpreter: Interpreter, facts: Facts, package: str) -> tuple[str, str] | None:
    """The cause and the remedy, if a package is absent or too old."""
    version, wanted = facts.packages.get(package), package
    if version is None:
        cause = f"{package} is not installed for {interpreter}."
    elif (major := version.partition(".")[0]).isdigit() and 0 < int(major) < _OLDEST.get(package, 0):
        cause, wanted = f"{interpreter} has {package} {version}, which is too old.", f"{package}>={_OLDEST[package]}"
    else:
        return None
    return cause, Installer(site, interpreter, facts).remedy(wanted)
