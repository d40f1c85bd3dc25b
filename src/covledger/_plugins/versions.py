"""Telling a plugin that was built for another covledger from one that is broken."""

import re
from pathlib import Path

from .. import __version__
from .._lazy import homes_in
from .discovery import Installed

_LACKING = re.compile(
    r"cannot import name '(?P<name>\w+)' from 'covledger\.api"
    r"|No module named '(?P<module>covledger\.api\.[\w.]+)'"
    r"|covledger\.api[\w.]* has no '(?P<attribute>\w+)'"
)
_FIELD = re.compile(r"(\w+)\.__init__\(\) got an unexpected keyword argument '(\w+)'")


def unmet_requirement(plugin: Installed) -> str | None:
    for wanted in plugin.requires:
        # Importing `packaging` would slow every command of everyone who has a plugin.
        plain = re.fullmatch(r">=([\d.]+) ([\d.]+)", f"{wanted} {__version__}")
        if plain and _release(plain[1]) <= _release(plain[2]):
            continue
        from packaging.specifiers import SpecifierSet

        if not SpecifierSet(wanted).contains(__version__, prereleases=True):
            return f"it needs covledger{wanted}, and this is {__version__}; {_remedy(plugin, 'such a covledger')}"
    return None


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part]


def unknown_to_us(error: BaseException) -> str | None:
    """What a plugin did that only a later API could allow, if that is what `error` says."""
    if isinstance(error, ImportError | AttributeError) and (found := _LACKING.search(str(error))):
        return f"it uses {found[found.lastindex or 0]}, which covledger.api does not have"
    if isinstance(error, TypeError) and (found := _FIELD.search(str(error))):
        stubs = Path(__file__).parents[1].glob("api/*.pyi")
        if any(found[1] in homes_in(stub) for stub in stubs):
            return f"it gives {found[1]} the field {found[2]}, which that record does not have"
    return None


def probably_newer(plugin: Installed, what: str) -> str:
    return f"{what}, so it was probably built for a newer covledger than {__version__}; {_remedy(plugin, 'that')}"


def _remedy(plugin: Installed, host: str) -> str:
    return f"install {host}, or a release of {plugin.package.partition(' ')[0]} for this one"
