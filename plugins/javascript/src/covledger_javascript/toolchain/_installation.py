"""Which Node and which copy of the runner would run a project's tests."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from covledger.api import CovledgerError
from covledger.api.services import Setup, Site
from covledger_javascript_api import Node, NodeTool, Package

from ._installed import survey
from ._packages import find_package, install_command, section, up_to
from ._script import Script, read_script
from ._steps import script_steps

# Anything smaller is a version manager's shim, whose answer can change while the file does not.
_REAL_NODE_BYTES = 20_000_000
_versions: dict[tuple[str, int], str] = {}


def find_node(site: Site) -> Node | None:
    if (found := shutil.which("node", path=site.environment.get("PATH", ""))) is None:
        return None
    path = Path(found).absolute()
    return Node(path, _version(site, str(path)))


def find_coverage(tool: NodeTool, runner: Package | None, folder: Path) -> dict[str, Package]:
    starts = [folder, runner.folder] if runner else [folder]
    return {name: found for name in tool.coverage for start in starts if (found := find_package(name, start))}


def inspect(site: Site, tool: NodeTool) -> Setup:
    script = read_script(site, tool.package)
    found = find_node(site)
    node, version = (str(found.path), found.version) if found else (None, None)
    runner = find_package(tool.package, script.folder) if tool.is_installed else None
    providers = find_coverage(tool, runner, script.folder)
    interpreter = f"{node} (Node {version or 'of unknown version'}, first on PATH)" if node else "node (not on PATH)"
    versions = {"node": version}
    if tool.is_installed:
        versions[tool.package] = runner.version if runner else None
    versions |= {name: each.version for name, each in providers.items()} or dict.fromkeys(tool.coverage[:1])

    coverage_problem = None
    if runner and tool.coverage and not providers:
        command = install_command(site.root, script.folder, tool.coverage[0], runner.version)
        cause = (
            f"{tool.package} {runner.version} needs {tool.coverage[0]} to measure coverage, and it is not installed."
        )
        coverage_problem = CovledgerError("coverage-unavailable", cause, f"Run `{command}` in {script.folder}.")

    installed = survey(site, script.folder)
    return Setup(
        interpreter=interpreter,
        command=script.command(tool.package) if tool.is_installed else _own_command(script, tool.package),
        versions=versions,
        fingerprint=hashlib.sha256(repr((sorted(versions.items()), installed.digest)).encode()).hexdigest(),
        problem=_problem(site, tool, script.folder, node, version, runner),
        coverage_problem=coverage_problem,
        steps=tuple(script_steps(site, script, tool.package)),
        packages=installed.versions,
    )


def _own_command(script: Script, name: str) -> tuple[str, ...]:
    words = [*script.node_flags, *script.arguments] or (["--test"] if name == "node" else [])
    variables = [f"{name}={value}" for name, value in script.variables.items()]
    return (*(["env", *variables] if variables else []), "node", *words)


def _problem(
    site: Site, tool: NodeTool, folder: Path, node: str | None, version: str | None, runner: Package | None
) -> CovledgerError | None:
    name = tool.package
    install = "" if runner or not tool.is_installed else f"`{install_command(site.root, folder, name)}` in {folder}"
    if node is None:
        cause = f"{name} needs Node, and there is no `node` on the caller's PATH."
        remedy = "Install Node 20 or later and put it on PATH" + (f", then run {install}." if install else ".")
    elif version is None:
        cause, remedy = f"`{node} --version` failed.", "Repair it, or put another Node first on PATH."
    elif not tool.is_installed and _numbers(version) < [tool.oldest]:
        cause = f"covledger needs Node {tool.oldest} or later for {name}, and {node} is Node {version}."
        remedy = f"Put a newer Node first on PATH, as `nvm install {tool.oldest}` does."
    elif not tool.is_installed:
        return None
    elif runner is None and any((at / ".pnp.cjs").exists() for at in up_to(site.root, folder)):
        cause = f"{node} cannot find {name}, because this project uses Yarn Plug'n'Play and has no node_modules."
        remedy = "Run `yarn config set nodeLinker node-modules && yarn install`, or register the test command."
    elif runner is None:
        cause, remedy = f"{name} is not in any node_modules that {node} (Node {version}) can see.", f"Run {install}."
    elif (major := runner.version.partition(".")[0]).isdecimal() and int(major) < tool.oldest:
        cause = f"{name} {runner.version} is installed for {node}, and covledger needs {tool.oldest} or later."
        remedy = "Upgrade it, or register the project's test command with `covledger commands register`."
    elif (least := _least_node(runner)) and _numbers(version) < _numbers(least):
        cause = f"{name} {runner.version} needs Node {least} or later, and {node} is Node {version}."
        remedy = f"Put a newer Node first on PATH, as `nvm install {_numbers(least)[0]}` does."
    else:
        return None
    return CovledgerError("runner-unavailable", cause, remedy)


def _least_node(package: Package) -> str | None:
    """Only the lowest counts. A range leaves out odd releases, on which the package runs all the same."""
    ranges = section(package.folder, "engines").get("node", "").split("||")
    starts = [re.match(r"[\s^~>=v]*(\d{1,4}(?:\.\d{1,4}){0,2})", each) for each in ranges]
    return min((found[1] for found in starts if found), key=_numbers) if all(starts) else None


def _numbers(version: str) -> list[int]:
    return list(map(int, re.findall(r"\d{1,4}", version)[:3]))


def _version(site: Site, node: str) -> str | None:
    status = Path(node).stat()
    key = (os.path.realpath(node), status.st_mtime_ns)
    if key in _versions:
        return _versions[key]
    asked = site.ask([node, "--version"], seconds=10)
    version = asked.stdout.decode(errors="replace").strip().removeprefix("v")
    if asked.returncode or not version:
        return None
    if status.st_size > _REAL_NODE_BYTES:
        _versions[key] = version
    return version
