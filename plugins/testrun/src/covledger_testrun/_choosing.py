"""Which folder is the project, and which runner is its own."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from attrs import frozen

from covledger.api import Context, CovledgerError, Runner, invalid_argument, quote, some
from covledger.api.services import Detection
from covledger_testrun_api.listing import SUITES, Listed

from ._job import ProjectSite

_TOP = 2
LISTED = "the repository's options list it"


def project_files(context: Context) -> tuple[str, ...]:
    runners = context.registry.declared(Runner).values()
    return tuple(name for runner in runners for name in runner.project_files)


@frozen
class Choice:
    asked: Path
    folder: Path
    """`asked`, or the project's top above it."""
    detected: tuple[tuple[Runner, Detection], ...]
    """Strongest first."""
    listed: tuple[tuple[Runner, Listed], ...] = ()
    """What the repository's options say of `folder`."""

    def runner_for(self, selectors: Sequence[str]) -> Runner | None:
        files = [selector.partition("::")[0] for selector in selectors]
        fitting = [runner for runner, _ in self.detected if any(file.endswith(runner.suffixes) for file in files)]
        # A folder is the runner's whose files it holds.
        folders = [self.folder / file for file in files if os.path.isdir(self.folder / file)]  # noqa: PTH112
        if folders and not fitting and len(self.detected) > 1:
            held = [name for _, _, names in islice(os.walk(folders[0]), 200) for name in names]
            fitting = [runner for runner, _ in self.detected if any(name.endswith(runner.suffixes) for name in held)]
        return next(iter(fitting or [runner for runner, _ in self.detected]), None)

    def others(self, chosen: Runner) -> list[str]:
        """Runners of other languages, whose tests `chosen` does not run."""
        seen, names = set(chosen.suffixes), []
        for runner, detection in self.detected:
            if detection.strength >= _TOP and seen.isdisjoint(runner.suffixes):
                seen.update(runner.suffixes)
                names.append(runner.name)
        return names


def locate(context: Context, path: str | None) -> Path:
    """The folder that `path` means. The call turns to its repository."""
    if path is None or not (given := Path(os.path.expanduser(path))).is_absolute():  # noqa: PTH111 (it never raises)
        base = Path(context.repo) if context.repo and Path(context.repo).is_absolute() else context.checkout.root
        given = base / (path or "")
    folder = Path(os.path.realpath(given))
    context.environment.require_inside(folder)
    if not os.path.isdir(folder):  # noqa: PTH112 (it never raises)
        remedy = "Give the project's folder as path, and a file as selector."
        raise invalid_argument(f"path {quote(str(given), 200)} is not a folder.", remedy)
    if path is not None:
        context.select(str(folder))
    if not context.checkout.has_git:
        # Nothing else says where the project ends.
        above = (each for each in (folder, *folder.parents[:4]) if each != Path.home() and _allowed(context, each))
        tops = (each for each in above if any(map(os.path.lexists, map(each.joinpath, project_files(context)))))
        context.select(str(next(tops, folder)))
    return folder


def _allowed(context: Context, folder: Path) -> bool:
    return not context.environment.dirs or any(map(folder.is_relative_to, context.environment.dirs))


def choose(context: Context, asked: Path, name: str | None, selectors: Sequence[str] = ()) -> Choice:
    runners = context.registry.declared(Runner)
    if name is not None and name not in runners:
        remedy = f"Use one of: {', '.join(runners)}. {context.registry.missing()}"
        raise invalid_argument(f"runner {quote(name)} is no runner of a loaded plugin.", remedy.strip())
    candidates = [runners[name]] if name else list(runners.values())
    nearest = detect_in(context, candidates, asked)
    # In a repository of several projects, the selector says which.
    named = Path(os.path.realpath(asked / selectors[0].partition("::")[0])) if selectors else asked
    below = [each for each in (named, *named.parents) if asked in each.parents and os.path.isdir(each)]  # noqa: PTH112
    for folder in (asked, *asked.parents, *below):
        if not (folder.is_relative_to(context.checkout.root) and _allowed(context, folder)):
            continue
        if listed := tuple(each for each in _listed_in(context, folder) if each[0] in candidates):
            return Choice(asked, folder, tuple((runner, Detection(4, (LISTED,))) for runner, _ in listed), listed)
        detected = nearest if folder == asked else detect_in(context, candidates, folder)
        if detected and detected[0][1].strength >= _TOP:
            return Choice(asked, folder, detected)
    if name and not nearest:
        nearest = ((runners[name], Detection(1, ("it was asked for",))),)
    return Choice(asked, asked, nearest)


def _listed_in(context: Context, folder: Path) -> list[tuple[Runner, Listed]]:
    here = (each for each in context.options.of(SUITES) if context.checkout.root / each.folder == folder)
    return [(listed_runner(context, each), each) for each in here if not each.command]


def listed_runner(context: Context, listed: Listed) -> Runner:
    runners, folder = context.registry.declared(Runner), context.checkout.root / listed.folder
    if listed.runner and listed.runner in runners:
        return runners[listed.runner]
    if listed.runner is None and (detected := detect_in(context, list(runners.values()), folder)):
        return detected[0][0]
    cause = (
        f"{quote(listed.runner)} is no runner of a loaded plugin" if listed.runner else "no runner is detected there"
    )
    remedy = f"Give one of these as its runner: {', '.join(runners)}. {context.registry.missing()}"
    raise CovledgerError("no-runner", f"`suites` lists {quote(listed.folder or '.')}, and {cause}.", remedy.strip())


def detect_in(context: Context, runners: Sequence[Runner], folder: Path) -> tuple[tuple[Runner, Detection], ...]:
    site = ProjectSite(context, folder, context.environment, None)
    found = [(runner, detection) for runner in runners if (detection := runner.detect(site))]
    return tuple(sorted(found, key=lambda each: (-each[1].strength, each[0].name)))


def undetected(context: Context, folder: Path) -> CovledgerError:
    runners, root = list(context.registry.declared(Runner).values()), context.checkout.root
    names = project_files(context)
    marked = {(root / path).parent for path in context.checkout.sources().paths if path.endswith(names)}
    below = (each for each in sorted(marked) if each != folder and each.is_relative_to(folder))
    inner = [str(each.relative_to(folder)) for each in islice(below, 50) if detect_in(context, runners, each)]
    remedy = (
        f"Give one of its projects as path: {some(inner, 8)}."
        if inner
        else "Give the project's folder as path, name a runner, or register a command with register_test_command."
    )
    cause = f"{folder} has no tests of {', '.join(runner.name for runner in runners) or 'any loaded runner'}."
    return CovledgerError("no-runner", cause, f"{remedy} {context.registry.missing()}".strip())
