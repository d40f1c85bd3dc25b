"""Tells a run that failed for want of a package from one that the project's code made fail."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from attrs import frozen

from covledger.api.services import Site, TestJob

from ._installing import Installer
from ._interpreters import OWN, Interpreter
from ._packages import own_packages
from ._probing import probe
from ._requirements import Declared

_NO_MODULE = re.compile(r"""(?:ModuleNotFoundError|ImportError): [^\n]*?No module named ['"]([\w.]+)""")
_NO_NAME = re.compile(r"ImportError: cannot import name '\w+' from '([\w.]+)' \([^)]*-packages")
_NO_SETTINGS = re.compile(r"ImproperlyConfigured: Requested .*, but settings are not configured")
# The packages whose names do not show what is imported from them.
_PROVIDERS = {
    "pil": "pillow",
    "bs4": "beautifulsoup4",
    "cv2": "opencv",
    "sklearn": "scikitlearn",
    "skimage": "scikitimage",
    "mysqldb": "mysqlclient",
    "pkgresources": "setuptools",
    "google": "protobuf",
    "googleprotobuf": "protobuf",
    "crypto": "pycryptodome",
    "fitz": "pymupdf",
    "bson": "pymongo",
}


@frozen
class _Cause:
    message: str | None = None


@frozen
class _Entry:
    event: str
    id: str = ""
    outcome: str | None = None
    message: str = ""
    causes: tuple[_Cause, ...] | None = None
    package: str | None = None
    name: str | None = None


@frozen
class _Shortage:
    cause: str
    remedy: str


def report_shortage(job: TestJob, interpreter: Interpreter) -> None:
    """The run cannot start if that is all that went wrong. Beside other results it is a note."""
    entries = list(_entries(job.journal))
    failures = [each for each in entries if each.causes or each.event == "problem"]
    if not failures or any(each.event == "unavailable" for each in entries):
        return
    finder = _Finder(job.site, interpreter)
    hinted = {each.id: found for each in entries if each.event == "lacks" and (found := finder.hinted(each))}
    shortages = [hinted.get(each.id) or finder.shown_by(each) for each in failures]
    if (first := next(filter(None, shortages), None)) is None:
        return
    has_passes = any(each.outcome == "passed" for each in entries)
    if not has_passes or (job.exhaustive and (all(shortages) or interpreter.reason == OWN)):
        job.record("unavailable", message=first.cause, remedy=first.remedy)
    else:
        job.record("note", message=f"{first.cause} {first.remedy}")


def _entries(journal: Path) -> Iterator[_Entry]:
    decode = msgspec.json.Decoder(_Entry).decode
    for file in sorted(journal.glob("*.jsonl")):
        for line in file.read_bytes().splitlines():
            try:
                yield decode(line)
            except ValueError:
                continue


def _squeezed(name: str) -> str:
    return re.sub(r"[-_.]", "", name.lower())


def _provider(module: str, among: Iterable[Declared]) -> Declared | None:
    """The package that a module most likely comes from, such as PyYAML for `yaml`."""
    word = _PROVIDERS.get(_squeezed(module), _squeezed(module))
    fitting = (each for each in among if word.removesuffix("s") in _imported_as(each.name))
    return min(fitting, key=lambda each: len(each.name), default=None)


def _imported_as(package: str) -> set[str]:
    """Without a plural's `s`."""
    parts = package.split("-")
    starts = {"".join(parts[:count]) for count in range(1, len(parts) + 1)}
    bare = {re.sub(r"^(?:python|pytest|django|py)", "", each) for each in starts}
    cores = {re.sub(r"(?:python|py|io|lib)$", "", each) for each in (*starts, *bare)}
    return {each.removesuffix("s") for each in (*starts, *bare, *cores) if each}


class _Finder:
    def __init__(self, site: Site, interpreter: Interpreter) -> None:
        self._site, self._interpreter = site, interpreter
        self._installer = Installer(site, interpreter, probe(site, interpreter))
        self._modules: dict[str, _Shortage | None] = {}

    def hinted(self, entry: _Entry) -> _Shortage | None:
        """By a runner's `lacks` entry."""
        if entry.package:
            is_absent = entry.package not in self._installer.installed
            return self._absent(entry.package, entry.message) if is_absent else None
        # pytest-mock gives `mocker`, and requests-mock `requests_mock`.
        guess = _squeezed(entry.name or "")
        fitting = (
            each.name
            for each in self._installer.absent
            if guess.startswith(_squeezed(each.name)) or guess == _squeezed(f"pytest{each.name}")
        )
        package = next(fitting, None)
        return self._absent(package, entry.message) if package else None

    def shown_by(self, entry: _Entry) -> _Shortage | None:
        said = "\n".join([entry.message, *(each.message or "" for each in entry.causes or ())])
        for module in _NO_MODULE.findall(said):
            if module not in self._modules:
                self._modules[module] = self._of_module(module)
            if self._modules[module]:
                return self._modules[module]
        if (found := _NO_NAME.search(said)) and (shortage := self._outdated(found[1])):
            return shortage
        if _NO_SETTINGS.search(said):
            remedy = "Set DJANGO_SETTINGS_MODULE, or give the project a manage.py or pytest-django's configuration."
            return _Shortage("The tests need Django's settings, and nothing says which they are.", remedy)
        return None

    def _of_module(self, module: str) -> _Shortage | None:
        installer, (top, _, rest) = self._installer, module.partition(".")
        why = f"The tests import {module}"
        if own := [each for each in own_packages(self._site) if Path(each).name.removesuffix(".py") == top]:
            return self._ignored(f"{own[0]}/{rest.replace('.', '/')}.py") if rest else self._uninstalled(own, why)
        if top in sys.stdlib_module_names:
            return None
        if (declared := _provider(module, installer.absent)) and declared.name not in installer.local:
            return self._absent(declared.name, why)
        if rest:
            return self._outdated(module)
        # In covledger's own environment, which package has the module makes no difference.
        needed = [each for each in installer.absent if each.kind == "main"] if self._interpreter.reason == OWN else []
        return self._absent(needed[0].name, why) if needed else None

    def _absent(self, package: str, why: str) -> _Shortage:
        cause = f"{why}, and {package} is not installed for {self._interpreter}."
        return _Shortage(cause, self._installer.remedy(package))

    def _outdated(self, module: str) -> _Shortage | None:
        if (declared := _provider(module.partition(".")[0], self._installer.outdated)) is None:
            return None
        version = self._installer.installed[declared.name]
        cause = f"The project needs {declared.requirement}, and {self._interpreter} has {version}."
        return _Shortage(cause, self._installer.remedy(declared.name))

    def _uninstalled(self, sources: list[str], why: str) -> _Shortage | None:
        """The package is in the checkout, where Python finds it only if its project is installed."""
        for source in (self._site.root / each for each in sources):
            owners = {top: name for name, top in self._installer.local.items() if top in source.parents}
            if owners and (name := owners[max(owners)]) not in self._installer.installed:
                return self._absent(name, why)
        return None

    def _ignored(self, file: str) -> _Shortage | None:
        """Such as local settings, or a version file that the build writes."""
        place = self._site.root / file
        if place.exists() or self._site.ask(["git", "check-ignore", "--quiet", str(place)]).returncode:
            return None
        cause = f"The tests import {file}, which git ignores and this checkout lacks."
        return _Shortage(cause, "Make it as the project's instructions say, or install the project again.")
