"""Whether a folder's tests are a runner's."""

from pathlib import Path

from covledger.api.services import Detection, Site
from covledger_javascript_api import NodeTool

from ._checks import can_fail
from ._packages import manifest, requires, up_to
from ._script import Plan, plan_for, plan_of
from ._workspaces import members, packages_below


def detect(site: Site, tool: NodeTool) -> Detection | None:
    folder, name = site.folder, tool.package
    evidence = [f"{file.name} exists" for pattern in tool.configurations for file in sorted(folder.glob(pattern))]
    if tool.is_installed and name in manifest(folder):
        evidence.append(f'package.json has a "{name}" section')
    is_configured, plan = bool(evidence), plan_for(site, name)
    if tool.is_installed and requires(folder, name):
        evidence.append(f"package.json requires {name}")
    if starts := plan.count(name, folder):
        return Detection(4, (f"the test script runs {name}", *evidence), _included(site, plan, name), starts)
    # The top of a workspace often only holds the packages and the settings of its members' tests.
    if any(each.folder != folder for each in plan.starts.values()) or (members(site, folder) and not is_configured):
        return None if plan.starts or _has_tested_member(site, name) else _by_evidence(evidence)
    if evidence:
        return Detection(3, tuple(evidence), _included(site, plan, name))
    is_hoisted = tool.is_installed and manifest(folder) and any(requires(at, name) for at in up_to(site.root, folder))
    if is_hoisted and not _runs_something(plan) and _has_tests(site):
        return Detection(2, (f"the workspace's package.json requires {name}",))
    return None


def _by_evidence(evidence: list[str]) -> Detection | None:
    return Detection(3, tuple(evidence)) if evidence else None


def _has_tested_member(site: Site, runner: str) -> bool:
    return any(plan_of(site, each, runner).starts for each in members(site, site.folder))


def _runs_something(plan: Plan) -> bool:
    return any(can_fail(leaf) for each in plan.commands for leaf in each.leaves())


def _has_tests(site: Site) -> bool:
    prefix = "" if site.folder == site.root else f"{site.folder.relative_to(site.root).as_posix()}/"
    return any(path.startswith(prefix) and site.roles.is_test(path) for path in site.files())


def _included(site: Site, plan: Plan, runner: str) -> tuple[str, ...]:
    """A runner takes every test file below it, unless its package is run apart or has another runner."""
    apart = {each.folder for each in plan.starts.values()}

    def is_included(package: Path) -> bool:
        own = {each.runner for each in plan_of(site, package, runner).starts.values()}
        return package not in apart and (not own or runner in own)

    return tuple(
        each.relative_to(site.folder).as_posix() for each in packages_below(site, site.folder) if is_included(each)
    )
