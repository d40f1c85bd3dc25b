"""Which plugins are installed, learnt without importing any."""

import contextlib
import functools
import importlib
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib.machinery import PathFinder
from pathlib import Path

from attrs import field, frozen

from .._settings import Settings


@frozen
class Installed:
    name: str
    target: str
    package: str
    """Its distribution and version."""
    module: object = field(default=None, eq=False)
    """Set for a plugin that a test passes as an object."""
    commands: tuple[str, ...] = field(default=(), eq=False)
    """Those that the entry-point group `covledger.commands` says it has."""
    requires: tuple[str, ...] = field(default=(), eq=False)
    """The versions of covledger that its distribution asks for, such as `>=0.1`."""

    def load(self) -> object:
        if self.module is not None:
            return self.module
        module, _, attribute = self.target.partition(":")
        return functools.reduce(getattr, filter(None, attribute.split(".")), importlib.import_module(module))


def installed_plugins() -> list[Installed]:
    """The standard plugins first, so that a stranger's loses a name clash."""
    found = [plugin for read in _distributions() for plugin in _declared(read)]
    found.sort(key=lambda plugin: (not plugin.package.startswith("covledger "), plugin.package))
    # In a workspace, the root and the plugin's own distribution both declare each standard plugin.
    unique: dict[tuple[str, str], Installed] = {}
    for plugin in found:
        unique.setdefault((plugin.name, plugin.target), plugin)
    return list(unique.values())


def _distributions() -> Iterator[Callable[[str], str | None]]:
    """A reader of each one's metadata. Importing `importlib.metadata` would take a fifth of a command's time."""
    finders = [each for each in sys.meta_path if each is not PathFinder and hasattr(each, "find_distributions")]
    if finders or any(Path(entry).is_file() or entry.endswith(".egg") for entry in sys.path):
        from importlib import metadata

        yield from (each.read_text for each in {p.dist for p in metadata.entry_points(group="covledger")} if each)
        return
    seen = set()
    for entry in sys.path:
        with contextlib.suppress(OSError):
            for name in sorted(os.listdir(entry or ".")):  # noqa: PTH208 (few of the names become paths)
                if not name.endswith((".dist-info", ".egg-info")):
                    continue
                if (project := re.sub(r"[_.]+", "_", name.rpartition(".")[0].partition("-")[0]).lower()) not in seen:
                    seen.add(project)
                    yield functools.partial(_read, Path(entry, name))


def _read(folder: Path, name: str) -> str | None:
    try:
        return (folder / name).read_text("utf-8", "replace")
    except OSError:
        return None


def _declared(read: Callable[[str], str | None]) -> list[Installed]:
    if not (points := _group(listing := read("entry_points.txt") or "", "covledger")):
        return []
    text = (read("METADATA") or read("PKG-INFO") or "").partition("\n\n")[0]
    fields = [re.search(rf"^{name}: *(\S+)", text, re.MULTILINE) for name in ("Name", "Version")]
    package = " ".join(found[1] if found else "unknown" for found in fields)
    commands = _group(listing, "covledger.commands")
    requires = () if package.startswith("covledger ") else _required(text)
    return [
        Installed(name, target, package, None, tuple(each for each, owner in commands if owner == target), requires)
        for name, target in points
    ]


def _required(fields: str) -> tuple[str, ...]:
    """Those with a marker are left out, since it is nearly always an extra's."""
    found = re.findall(r"(?mi)^Requires-Dist: *covledger *(?:\[[^]]*\])? *\(?([<>=!~][^;)\n]*)\)?\s*$", fields)
    return tuple("".join(each.split()) for each in found)


def _group(listing: str, name: str) -> list[tuple[str, str]]:
    if name not in listing:
        return []
    group = re.search(rf"(?ms)^\s*\[{re.escape(name)}\]\s*$(.*?)(?=^\s*\[|\Z)", listing)
    return re.findall(r"(?m)^\s*([^#=\s][^=\n]*?)\s*=\s*(.*\S)", group[1]) if group else []


def fingerprint(plugins: Iterable[Installed], settings: Settings) -> tuple[str, ...]:
    """What a client and the daemon must agree on."""
    return tuple(sorted(f"{p.name} ({p.package})" for p in plugins if not settings.is_disabled(p.name)))
