"""The other parts of a `test` script: the builds that come before a runner, and what checks beside it."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve

from covledger.api.services import RunnerStart, Site, Step

from ._checks import can_fail, checker_argv, only_checks, rewrites_sources
from ._commands import Command
from ._delegation import MANAGERS
from ._packages import manager_of
from ._script import Plan, Script, plan_of, variables_for
from ._starts import METERS, RUNNERS, has_own_threshold
from ._workspaces import workspace_of

# These install, publish, wait for edits, or start something that must outlast them.
_NEVER_RUN = re.compile(
    r"(?:install|i|ci|add|link|update|publish|docker|docker-compose|podman|pm2|forever|nohup|sudo|semantic-release)$"
)
# A package manager refuses the machine's own version or Node's, or cannot fetch the version that the project names.
_CANNOT_START = (
    r"Refusing to run pnpm|Failed to switch pnpm|ERR_PNPM_(?:UNSUPPORTED_ENGINE|BAD_PM_VERSION)|EBADDEVENGINES"
    r'|This project is configured to use|The engine "\w+" is incompatible|corepack/dist/|Corepack must currently be'
)
_WATCHES = re.compile(r"--watch(?:All)?$")
_UPDATES = re.compile(r"(?:-u|--update)(?:=|$)")


def script_steps(site: Site, script: Script, runner: str) -> Iterator[Step]:
    if script.start is None:
        # Its commands may be another way of running the same tests.
        leaves = (leaf for each in script.plan.commands for leaf in each.leaves())
        yield from (_check(site, each) or _named(script.plan, each) for each in leaves if can_fail(each))
    else:
        yield from _Steps(site, script).of(script.plan.commands)
    top = workspace_of(site, site.folder)
    if top and top != site.folder and not (outer := plan_of(site, top, runner)).starts:
        # It runs its members' tests in some way that we cannot follow, or none of them.
        yield from _Steps(site, Script(outer, top)).of(outer.commands)


class _Steps:
    def __init__(self, site: Site, script: Script) -> None:
        self._site, self._script, self._plan, self._start = site, script, script.plan, script.start
        leaves = (leaf for each in script.plan.commands for leaf in each.leaves())
        self._order = {leaf: at for at, leaf in enumerate(leaves)}

    def of(self, commands: Sequence[Command]) -> Iterator[Step]:
        """Those of one script."""
        for at, command in enumerate(commands):
            if command is self._start:
                yield from self._own_start(command)
            elif command in self._plan.starts:
                yield from self._other_start(command)
            elif any(leaf in self._plan.starts for leaf in command.leaves()):
                yield from self.of(command.parts)
            else:
                yield from self._step(command, is_build=self._is_build(command), following=commands[at + 1 :])

    def _own_start(self, start: Command) -> Iterator[Step]:
        """Our run has no wrapper and writes no report, so a threshold needs the whole command as it is written."""
        script = self._script
        wrapper = evolve(start, words=tuple(script.wrapper))
        is_metered = bool(wrapper.words) and wrapper.words[0] in METERS
        writes_report = is_metered or any("coverage" in word for word in (*script.node_flags, *script.arguments))
        later = (each for each, at in self._order.items() if at > self._order[start] and each not in self._plan.starts)
        if wrapper.words and not is_metered and can_fail(wrapper):
            # It prepares what our run then lacks.
            yield Step(shlex.join(wrapper.words), folder=wrapper.folder)
        elif (
            (is_metered and can_fail(wrapper))
            or has_own_threshold(script.node_flags)
            or (writes_report and any(_reads_report(each) for each in later if each.package == start.package))
        ):
            yield evolve(self._as_written(start), starts=None)

    def _other_start(self, command: Command) -> Iterator[Step]:
        starts = self._plan.starts
        if starts[command] != starts[self._start or command]:
            yield evolve(self._as_written(command), starts=starts[command])

    def _as_written(self, command: Command) -> Step:
        step = _shell(self._site, command) if _may_run(command) else _named(self._plan, command)
        # Nothing else keeps every runner from watching, and from writing new snapshots.
        return evolve(step, variables={**step.variables, "CI": "true"})

    def _is_build(self, command: Command) -> bool:
        """It comes before our runner, and before one of its own package or of a package below."""
        if self._start is None:
            return "build" in command.text or command.text.endswith("pretest")
        place, start = self._order[next(command.leaves())], self._order[self._start]
        later = (each for each in self._plan.starts if place < self._order[each] <= start)
        return any(each.package.is_relative_to(command.package) for each in later)

    def _step(self, command: Command, *, is_build: bool, following: Sequence[Command]) -> Iterator[Step]:
        leaves = list(command.leaves())
        does_work = any(map(_does_work, leaves))
        # Such as `rimraf dist` before a build, which would otherwise find the output of deleted sources.
        prepares = is_build and not any(map(can_fail, leaves)) and self._has_build(following)
        if (does_work or prepares) and _may_run(command):
            if is_build or command.decisive:
                step = _shell(self._site, command)
                # `node build.js` is no start of Node's own runner.
                program = Path(leaves[0].words[0]).name
                starts = None if leaves[1:] or program in RUNNERS else RunnerStart(program, command.package)
                yield evolve(step, is_build=is_build, starts=starts)
        elif command.parts:
            for at, part in enumerate(command.parts):
                yield from self._step(part, is_build=is_build, following=command.parts[at + 1 :])
        elif can_fail(command):
            yield _check(self._site, command) or _named(self._plan, command)

    def _has_build(self, commands: Sequence[Command]) -> bool:
        leaves = (leaf for each in commands for leaf in each.leaves() if leaf not in self._plan.starts)
        return any(_does_work(leaf) and self._is_build(leaf) for leaf in leaves)


def _does_work(command: Command) -> bool:
    return can_fail(command) and not only_checks(command)


def _reads_report(command: Command) -> bool:
    return _does_work(command) and (Path(command.words[0]).name in METERS or "cov" in command.text)


def _may_run(command: Command) -> bool:
    """As the project wrote it, and apart from the rest of its script."""
    return command.certain and command.then not in ("|", "&") and not any(map(_is_harmful, command.leaves()))


def _is_harmful(command: Command) -> bool:
    program, arguments = Path(command.words[0]).name, command.words[1:]
    installs = command.words == (program,) and program in MANAGERS
    updates = program in ("jest", "vitest") and any(map(_UPDATES.match, arguments))
    lasts = command.then == "&" or any(map(_WATCHES.match, arguments))
    return bool(_NEVER_RUN.match(program)) or installs or updates or lasts or rewrites_sources(command)


def _shell(site: Site, command: Command) -> Step:
    manager = manager_of(site.root, command.folder)
    variables = variables_for(site.root, command.folder, command.variables, site.environment)
    # Nothing may be installed on the way.
    variables |= {"npm_config_yes": "false", "npm_config_update_notifier": "false"}
    if manager == "pnpm":
        variables["pnpm_config_verify_deps_before_run"] = "false"
    return Step(
        command.text,
        ("/bin/sh", "-c", command.text if command.decisive else f"{command.text} || true"),
        command.folder,
        variables,
        only_checks=False,
        remedy=f"Put the project's {manager} and Node on the PATH, and run `{manager} install` in {command.package}.",
        cannot_start=_CANNOT_START,
    )


def _check(site: Site, command: Command) -> Step | None:
    if not (command.certain and (argv := checker_argv(site, command))):
        return None
    variables = variables_for(site.root, command.folder, command.variables, site.environment)
    return Step(command.text, argv, command.folder, variables)


def _named(plan: Plan, command: Command) -> Step:
    return Step(command.text, folder=command.folder, starts=plan.starts.get(command))
