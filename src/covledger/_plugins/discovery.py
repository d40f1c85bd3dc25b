"""Which plugins are installed, learnt without importing any."""

import functools
import importlib
import re
from collections.abc import Iterable
from importlib import metadata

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

    def load(self) -> object:
        if self.module is not None:
            return self.module
        module, _, attribute = self.target.partition(":")
        return functools.reduce(getattr, filter(None, attribute.split(".")), importlib.import_module(module))


def installed_plugins() -> list[Installed]:
    """The standard plugins first, so that a stranger's loses a name clash."""
    packages: dict[object, str] = {}
    found = []
    for point in metadata.entry_points(group="covledger"):
        if point.dist not in packages:
            packages[point.dist] = _package(point.dist)
        found.append(Installed(point.name, point.value, packages[point.dist]))
    found.sort(key=lambda plugin: (not plugin.package.startswith("covledger "), plugin.package))
    # In a workspace, the root and the plugin's own distribution both declare each standard plugin.
    unique: dict[tuple[str, str], Installed] = {}
    for plugin in found:
        unique.setdefault((plugin.name, plugin.target), plugin)
    return list(unique.values())


def _package(distribution: metadata.Distribution | None) -> str:
    # `Distribution.metadata` parses the whole README as an e-mail, which start-up cannot afford.
    text = distribution and (distribution.read_text("METADATA") or distribution.read_text("PKG-INFO"))
    fields = [re.search(rf"^{name}: *(\S+)", text or "", re.MULTILINE) for name in ("Name", "Version")]
    return " ".join(found[1] if found else "unknown" for found in fields)


def fingerprint(plugins: Iterable[Installed], settings: Settings) -> tuple[str, ...]:
    """What a client and the daemon must agree on."""
    return tuple(sorted(f"{p.name} ({p.package})" for p in plugins if p.name not in settings.disabled))
