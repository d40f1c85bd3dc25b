"""How a project's `test` script starts one runner: the package's own script, or that of a workspace above it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import Factory, frozen

from covledger.api.services import RunnerStart, Site

from ._commands import Command, commands_of
from ._packages import up_to
from ._starts import RUNNERS, start_of


@frozen
class Plan:
    """All that one `test` script does."""

    commands: tuple[Command, ...]
    starts: Mapping[Command, RunnerStart]
    """The commands that start a runner. Identical ones are the same start."""

    def count(self, runner: str, package: Path) -> int:
        return len({each for each in self.starts.values() if (each.runner, each.folder) == (runner, package)})


@frozen
class Script:
    plan: Plan
    folder: Path
    """Where the runner starts."""
    start: Command | None = None
    variables: Mapping[str, str] = Factory(dict)
    wrapper: Sequence[str] = ()
    node_flags: Sequence[str] = ()
    arguments: Sequence[str] = ()

    @property
    def found(self) -> bool:
        return self.start is not None

    def command(self, package: str) -> tuple[str, ...]:
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        program = ["node", *self.node_flags, f"node_modules/.bin/{package}"] if self.node_flags else ["npx", package]
        return (*(["env", *variables] if variables else []), *program, *self.arguments)


def read_script(site: Site, package: str) -> Script:
    plan, wanted = plan_for(site, package), RunnerStart(package, site.folder, site.start)
    for command, each in plan.starts.items():
        if each == wanted and (start := start_of(package, command.words, command.folder)):
            variables = {**command.variables, **start.variables}
            return Script(plan, command.folder, command, variables, start.wrapper, start.node_flags, start.arguments)
    return Script(plan, site.folder)


def plan_for(site: Site, runner: str) -> Plan:
    """That of the outermost package whose script comes to this runner here, or else the site's own."""
    plans = [plan_of(site, folder, runner) for folder in up_to(site.root, site.folder)]
    return next((each for each in reversed(plans) if each.count(runner, site.folder)), plans[0])


def plan_of(site: Site, package: Path, runner: str) -> Plan:
    """`runner` may be a plugin's that is not among the known ones."""
    commands = commands_of(site, package)

    def find() -> Plan:
        starts, distinct = dict[Command, RunnerStart](), dict[tuple[str, Path], list[object]]()
        for command in (leaf for each in commands for leaf in each.leaves()):
            started = (name for name in (*RUNNERS, runner) if start_of(name, command.words, command.folder))
            if name := next(started, None):
                seen, way = (
                    distinct.setdefault((name, command.package), []),
                    (command.words, command.variables, command.folder),
                )
                if way not in seen:
                    seen.append(way)
                starts[command] = RunnerStart(name, command.package, seen.index(way))
        return Plan(commands, starts)

    return site.remember(("starts", commands, runner), find)


def variables_for(root: Path, folder: Path, own: Mapping[str, str], environment: Mapping[str, str]) -> dict[str, str]:
    """What a command with the variables `own` gets over `environment`."""
    # As under `npm test`, it can call the programs that the project's packages bring.
    programs = [str(at / "node_modules" / ".bin") for at in up_to(root, folder)]
    variables = {**own, "PATH": os.pathsep.join([*programs, own.get("PATH", environment.get("PATH", ""))])}
    inherited = environment.get("NODE_OPTIONS", "")
    if "NODE_OPTIONS" in own and inherited not in own["NODE_OPTIONS"]:
        variables["NODE_OPTIONS"] = f"{inherited} {own['NODE_OPTIONS']}"
    return variables
