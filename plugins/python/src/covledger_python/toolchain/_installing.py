"""What a project declares and its interpreter lacks, and the command that installs it."""

import re
import shlex
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.utils import canonicalize_name

from covledger.api.services import Site

from ._interpreters import OWN, Interpreter
from ._layout import project_tops, upward
from ._managers import Manager
from ._probing import Facts
from ._requirements import Declared, declared_in, project_name

OTHERWISE = "or name another interpreter with `--python`."


def installed_versions(facts: Facts) -> dict[str, str]:
    found = (re.match(r"([^-]+)(?:-([^-]+))?", path.stem) for path in facts.installed() if path.suffix != ".pth")
    return {canonicalize_name(each[1]): each[2] or "" for each in found if each}


def sync_remedy(manager: Manager, flags: Iterable[str] = ()) -> str:
    return f"Run `{' '.join([manager.command, *flags])}` in {manager.folder}, {OTHERWISE}"


class Installer:
    def __init__(self, site: Site, interpreter: Interpreter, facts: Facts) -> None:
        self._site, self._interpreter, self._facts = site, interpreter, facts
        self.installed = installed_versions(facts)

    @cached_property
    def _tops(self) -> set[Path]:
        return project_tops(self._site)

    @cached_property
    def local(self) -> dict[str, Path]:
        """The checkout's own packages. A registry may have a stranger's under the same name."""
        return {name: top for top in sorted(self._tops) if (name := project_name(top))}

    @cached_property
    def declared(self) -> list[Declared]:
        """By the project, by those around it and by those in it."""
        inside = sorted(top for top in self._tops if self._site.folder in top.parents)
        every = (each for folder in (*upward(self._site), *inside) for each in declared_in(folder))
        return list(filter(self._applies, every))

    def _applies(self, declared: Declared) -> bool:
        release, marker = self._facts.release, declared.requirement.marker
        versions = {"python_full_version": release, "python_version": release.rpartition(".")[0], "extra": ""}
        try:
            return marker is None or marker.evaluate(versions)
        except (UndefinedComparison, UndefinedEnvironmentName):
            return False

    @property
    def absent(self) -> list[Declared]:
        return [each for each in self.declared if each.name not in self.installed]

    @property
    def outdated(self) -> list[Declared]:
        """What the project always needs, and has in a version that it rules out."""
        versions = ((each, self.installed.get(each.name)) for each in self.declared if each.kind == "main")
        return [
            each
            for each, version in versions
            if version and not each.requirement.specifier.contains(version, prereleases=True)
        ]

    def remedy(self, wanted: str) -> str:
        """It installs that requirement, and the rest of what the tests are declared to need."""
        name = canonicalize_name(re.split(r"[<>=]", wanted)[0])
        places = [each for each in self.declared if each.name == name]
        declared = min(places, key=lambda each: not each.is_for_tests, default=None)
        manager = self._interpreter.manager
        if manager and (name in self.local or (declared and _reads(manager, declared.file))):
            flag = {"main": "", "extra": manager.extra, "group": manager.group}[declared.kind] if declared else ""
            return sync_remedy(manager, [flag, shlex.quote(declared.part)] if declared and flag else [])
        lacking = [each for each in (*self.absent, *self.outdated) if each.is_for_tests]
        words = [self._argument(each) for each in (*lacking, *filter(None, [declared]))]
        if not declared or wanted != name:
            words.append(self._editable(name) or shlex.quote(wanted))
        arguments = " ".join(dict.fromkeys(words))
        if self._interpreter.reason == OWN:
            make = f"python3 -m venv .venv && .venv/bin/python -m pip install {arguments}"
            return f"Name the project's interpreter with `--python`, or give it a virtualenv: `{make}`."
        path = shlex.quote(str(self._interpreter.path))
        installer = f"{path} -m pip install" if "pip" in self.installed else f"uv pip install --python {path}"
        return f"Run `{installer} {arguments}`, {OTHERWISE}"

    def _argument(self, declared: Declared) -> str:
        if declared.file.suffix == ".txt":
            return f"-r {shlex.quote(str(declared.file))}"
        return self._editable(declared.name) or shlex.quote(str(declared.requirement))

    def _editable(self, name: str) -> str | None:
        return f"-e {shlex.quote(str(self.local[name]))}" if name in self.local else None


def _reads(manager: Manager, file: Path) -> bool:
    return file.stem == {"conda": "environment", "Pipenv": "Pipfile"}.get(manager.name, "pyproject")
