"""Which plugins are installed, learnt without importing any."""

import functools
import importlib
import re
from collections.abc import Iterable, Iterator
from importlib import metadata

from attrs import field, frozen

from .._settings import Settings

# One with a marker is left out, since it is nearly always an extra's.
_REQUIREMENT = re.compile(r"(?i)covledger *(?:\[[^]]*\])? *\(?([<>=!~][^;)]*)\)?\s*")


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
    is_language: bool = field(default=False, eq=False)
    """It is in the entry-point group `covledger.languages` too."""
    settings: tuple[str, ...] = field(default=(), eq=False)
    """Those that the entry-point group `covledger.settings` says it has."""

    def load(self) -> object:
        if self.module is not None:
            return self.module
        module, _, attribute = self.target.partition(":")
        return functools.reduce(getattr, filter(None, attribute.split(".")), importlib.import_module(module))

    def is_disabled(self, settings: Settings) -> bool:
        """`only` leaves languages on: they serve nothing, and every answer is the worse without them."""
        if self.is_language:
            return self.name in settings.disabled_by_file | settings.disabled_by_environment
        return settings.is_disabled(self.name)


def installed_plugins() -> list[Installed]:
    """The standard plugins first, so that a stranger's loses a name clash."""
    distributions = dict.fromkeys(point.dist for point in metadata.entry_points(group="covledger"))
    found = [plugin for each in distributions if each for plugin in _declared(each)]
    found.sort(key=lambda plugin: (not plugin.package.startswith("covledger "), plugin.package))
    # The root and a standard plugin's own distribution both declare it.
    unique: dict[tuple[str, str], Installed] = {}
    for plugin in found:
        unique.setdefault((plugin.name, plugin.target), plugin)
    return list(unique.values())


def _declared(distribution: metadata.Distribution) -> Iterator[Installed]:
    points, about = distribution.entry_points, distribution.metadata
    commands, languages = points.select(group="covledger.commands"), points.select(group="covledger.languages").names
    settings = points.select(group="covledger.settings")
    needs = map(_REQUIREMENT.fullmatch, about.get_all("Requires-Dist") or ())
    requires = tuple("".join(each[1].split()) for each in needs if each)
    for point in points.select(group="covledger"):
        yield Installed(
            point.name,
            point.value,
            f"{about['Name']} {about['Version']}",
            commands=tuple(each.name for each in commands if each.value == point.value),
            requires=requires,
            is_language=point.name in languages,
            settings=tuple(each.name for each in settings if each.value == point.value),
        )


def fingerprint(plugins: Iterable[Installed], settings: Settings) -> tuple[str, ...]:
    """What a client and the daemon must agree on."""
    return tuple(sorted(f"{p.name} ({p.package})" for p in plugins if not p.is_disabled(settings)))
