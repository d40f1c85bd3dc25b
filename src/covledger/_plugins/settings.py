"""Checking the settings that belong to plugins, while importing as few of them as can be."""

from collections.abc import Sequence

from .._errors import CovledgerError
from .._settings import NAMES, Setting, Settings
from .._text import quote
from .discovery import Installed
from .registry import Registry


def setting_names(plugins: Sequence[Installed]) -> list[str]:
    return ["disable", "only", *NAMES, *(name for plugin in plugins for name in plugin.settings)]


def check_settings(settings: Settings, plugins: Sequence[Installed]) -> None:
    """Refuse a wrong value, and a key of the file that no plugin has. A disabled plugin's values are not looked at."""
    listed = setting_names(plugins)
    # A variable of ours may be no setting at all, as COVLEDGER_HOME is none.
    in_file = [name for name, (source, _) in settings.others.items() if source.endswith(str(settings.config_file))]
    unlisted = [name for name in in_file if name not in listed]
    if owners := [each for each in plugins if unlisted or not settings.others.keys().isdisjoint(each.settings)]:
        declared = Registry(owners, settings, (Setting,)).declared(Setting)
        for setting in declared.values():
            settings.of(setting)
        listed += declared
    if unknown := [name for name in unlisted if name not in listed]:
        cause = f"{settings.config_file} has the unknown setting {quote(unknown[0])}."
        raise CovledgerError("invalid-setting", cause, f"The settings are {', '.join(dict.fromkeys(listed))}.")
